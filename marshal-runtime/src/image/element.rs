//! The trait that the derive implements.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use super::pack::{Holder, Items, Lock, Referent};
use super::route::Path;
use super::unpack::{DropStack, Placeholders, Reader};
use crate::error::{BoxedResult, Error, FieldPath, Step, Trail};
use crate::layout::{HostLayout, Kind, Member, Pointer, Type, WORD};

/// The most pointers that can lie between a value's root and any part of it.
pub const MOST_LEVELS: usize = 1 << 24;

pub fn too_deep() -> String {
    format!("it is nested more than {MOST_LEVELS} levels deep, which is the limit")
}

/// A type with a device layout. Its items have a prefix and no `self` because they are in scope
/// wherever users write `T: DeviceDeep`, beside those of their own traits.
///
/// # Safety
///
/// - What `MARSHAL_PACKS_AS_IS`, `MARSHAL_HOST_LAYOUT` and `MARSHAL_ZERO_IS_VALID` say holds. The defaults say nothing.
/// - `marshal_placeholder` initialises its place, or panics.
/// - If `MARSHAL_TYPE` is flat, `marshal_unpack` leaves no borrow of the value with the reader.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device",
    label = "this type has no device layout",
    note = "a type of your own needs `#[derive(DeviceDeep)]`; a field that kernels do not use can take `#[device(skip)]`",
    note = "a crate's feature is for one version of it: `glam` 0.34, `glam-033`, `glam-032`, `nalgebra` 0.35, `ndarray` 0.17, `hashbrown` 0.17, and the others that the manual lists",
    note = "any other type or version takes `#[device(pod = ...)]` or `#[device(with = ...)]`; in a `cpp` struct, a union takes `#[device(unsafe(opaque))]`"
)]
pub unsafe trait Element: Send + Sync {
    const MARSHAL_TYPE: &'static Type;
    /// What derived code asks a field's type, to get one error if that has no impl.
    const MARSHAL_IS_SUPPORTED: bool = true;
    /// The Rust value is its device image byte for byte, has no padding, and any bytes are valid.
    const MARSHAL_PACKS_AS_IS: bool = false;
    const MARSHAL_HOST_LAYOUT: &'static HostLayout =
        if Self::MARSHAL_PACKS_AS_IS { &HostLayout::AsIs } else { &HostLayout::Other };
    /// Memory that is all zeros holds a valid value, which can serve as a placeholder.
    const MARSHAL_ZERO_IS_VALID: bool = false;

    /// A marker whose auto traits tell which kinds of pointer the type holds (see shape.rs).
    type MarshalShape;
    /// The accessors of one such value in a field path. It is in public signatures, so it has no prefix.
    type DevicePath: Path;
    /// The accessors of an array of such values that is stored as columns.
    type MarshalColumns: Path;

    /// Gives `sink` every scalar and pointer. A flat type must give its scalars in the order of their
    /// offsets. Bytes that are not written are zero.
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult;

    /// Overwrites `this` from `source`. `reader` may keep a pointer's target to fill it later. The default
    /// does nothing, which suits references.
    fn marshal_unpack<'v>(
        _this: &'v mut Self,
        _source: &Source,
        _reader: &mut Reader<'v, '_>,
    ) -> BoxedResult {
        Ok(())
    }

    /// `marshal_pack` for member `index` of `record`. An optimised build inlines it, so that the offset is a
    /// constant. A debug build must not: each field would get stack slots of its own, and a recursion through
    /// a wide struct would overflow the stack.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn marshal_pack_member<'v, S: Sink<'v>>(
        this: &'v Self,
        members: &[Member],
        index: usize,
        record: &Slot,
        sink: &mut S,
    ) -> BoxedResult {
        Self::marshal_pack(this, &record.member_at(members, index), sink)
    }

    /// `marshal_unpack` for member `index` of `record`, inlined as `marshal_pack_member` is.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn marshal_unpack_member<'v>(
        this: &'v mut Self,
        members: &[Member],
        index: usize,
        record: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult {
        let source = &record.member_at(members, index);
        if const { is_read_apart(Self::MARSHAL_TYPE) } {
            unpack_apart(this, source, reader)
        } else {
            Self::marshal_unpack(this, source, reader)
        }
    }

    /// Writes any valid value, for `marshal_unpack` to overwrite. It is written in place because it may be
    /// too large for the stack. Callers first ask [`Placeholders::can_create`].
    fn marshal_placeholder(_place: &mut MaybeUninit<Self>, _placeholders: &mut Placeholders)
    where
        Self: Sized,
    {
        unreachable!("a type that holds a reference or raw pointer is never created")
    }

    /// [`Placeholders::value`], for derived code, where a missing impl must give no error of its own.
    #[inline(always)]
    fn marshal_placeholder_value(placeholders: &mut Placeholders) -> Self
    where
        Self: Sized,
    {
        placeholders.value()
    }

    /// Moves the deeply nested targets of `this` to `drop_stack`, so that dropping `this` will not recurse far.
    fn marshal_detach_children<'v>(_this: &mut Self, _drop_stack: &mut DropStack<'v, '_>)
    where
        Self: 'v,
    {
    }
}

/// Whether a member's code is long, and does enough to hide a call. A tree's speed depends on its boxes being inlined.
const fn is_read_apart(ty: &Type) -> bool {
    !ty.flat && !matches!(ty.kind, Kind::Pointer(Pointer::One { .. }, _))
}

/// One copy of a type's `marshal_unpack` for all the structs that have such a member.
#[inline(never)]
fn unpack_apart<'v, T: Element + ?Sized>(
    this: &'v mut T,
    source: &Source,
    reader: &mut Reader<'v, '_>,
) -> BoxedResult {
    T::marshal_unpack(this, source, reader)
}

pub fn type_of<T: Element + ?Sized>() -> &'static Type {
    T::MARSHAL_TYPE
}

/// The output of `marshal_pack`. One sink measures and another writes, so both see the same traversal.
pub trait Sink<'v>: Sized {
    /// False if the sink looks only at pointers.
    const WRITES: bool;

    fn put(&mut self, offset: usize, bytes: &[u8]);

    /// Adds `items` to the image and writes their address to `slot`, or null if they need no room.
    fn point<I: Items<'v>>(&mut self, slot: &Slot, items: I) -> BoxedResult;

    /// As `point` for an `Arc`: all pointers to one host address get one copy in the image.
    #[inline(always)]
    fn share<H: Holder>(&mut self, slot: &Slot, holder: &'v H) -> BoxedResult {
        self.point(slot, holder.items())
    }

    /// Packs a value that was computed from the one being uploaded, such as an adapter's result.
    fn temporary<T: Element + 'v>(&mut self, slot: &Slot, value: T) -> BoxedResult;

    /// Writes the address of `referent` to `slot`, without adding it to the image.
    fn refer(&mut self, slot: &Slot, referent: Referent) -> BoxedResult;

    /// Packs what is behind `lock`.
    fn locked<L: Lock>(&mut self, slot: &Slot, lock: &'v L) -> BoxedResult;

    /// The error for the value in `slot`. Unless a sink keeps paths, it names only the last step.
    #[inline(always)]
    fn refuse(&self, slot: &Slot, reason: String) -> Box<Error> {
        Error::value(&FieldPath::ending(&slot.trail), reason).into()
    }

    #[inline(always)]
    fn put_word(&mut self, offset: usize, word: usize) {
        self.put(offset, &word.to_le_bytes());
    }
}

/// Where a value goes in a sink.
pub struct Slot<'p> {
    pub offset: usize,
    pub trail: Trail<'p>,
}

impl Slot<'_> {
    #[inline(always)]
    pub fn at(offset: usize) -> Slot<'static> {
        Slot { offset, trail: Trail::START }
    }

    #[inline(always)]
    pub fn part(&self, offset: usize, step: Option<Step>) -> Slot<'_> {
        Slot { offset: self.offset + offset, trail: self.trail.then(step) }
    }

    /// As `part`, but it adds no step to the field path in errors.
    #[inline(always)]
    pub fn inner(&self, offset: usize) -> Slot<'_> {
        Slot { offset: self.offset + offset, trail: self.trail }
    }

    #[inline(always)]
    pub fn member(&self, member: Member) -> Slot<'_> {
        self.part(member.offset, Some(Step::Name(member.name)))
    }

    #[inline(always)]
    pub fn member_at(&self, members: &[Member], index: usize) -> Slot<'_> {
        self.member(members[index])
    }
}

/// The device's bytes of one value.
pub struct Source<'p> {
    pub bytes: &'p [u8],
    pub trail: Trail<'p>,
}

impl Source<'_> {
    #[inline(always)]
    pub fn new(bytes: &[u8]) -> Source<'_> {
        Source { bytes, trail: Trail::START }
    }

    #[inline(always)]
    pub fn part(&self, offset: usize, ty: &Type, step: Option<Step>) -> Source<'_> {
        Source { bytes: &self.bytes[offset..][..ty.size], trail: self.trail.then(step) }
    }

    /// As `part`, but it adds no step to the field path in errors.
    #[inline(always)]
    pub fn inner(&self, offset: usize, ty: &Type) -> Source<'_> {
        Source { bytes: &self.bytes[offset..][..ty.size], trail: self.trail }
    }

    #[inline(always)]
    pub fn member(&self, member: Member) -> Source<'_> {
        self.part(member.offset, member.ty, Some(Step::Name(member.name)))
    }

    #[inline(always)]
    pub fn member_at(&self, members: &[Member], index: usize) -> Source<'_> {
        self.member(members[index])
    }

    #[inline(always)]
    pub fn word(&self, index: usize) -> usize {
        bytemuck::pod_read_unaligned(&self.bytes[index * WORD..][..WORD])
    }
}

/// The memory of `items` as bytes, if that is already their device image.
#[inline(always)]
pub fn as_bytes<T: Element>(items: &[T]) -> Option<&[u8]> {
    // SAFETY: `MARSHAL_PACKS_AS_IS` promises that there is no padding, so every byte is initialised.
    T::MARSHAL_PACKS_AS_IS
        .then(|| unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) })
}

/// As [`as_bytes`], for one value.
#[inline(always)]
pub fn one_as_bytes<V: Element + ?Sized>(value: &V) -> Option<&[u8]> {
    let address = std::ptr::from_ref(value).cast();
    // SAFETY: as in `as_bytes`.
    V::MARSHAL_PACKS_AS_IS.then(|| unsafe { std::slice::from_raw_parts(address, size_of_val(value)) })
}

/// As [`as_bytes`]; gives `items` back if they must be unpacked one by one.
#[inline(always)]
pub fn as_bytes_mut<T: Element>(items: &mut [T]) -> Result<&mut [u8], &mut [T]> {
    if !T::MARSHAL_PACKS_AS_IS {
        return Err(items);
    }
    // SAFETY: `MARSHAL_PACKS_AS_IS` promises no padding, and that whatever bytes are written make a valid `T`.
    Ok(unsafe { std::slice::from_raw_parts_mut(items.as_mut_ptr().cast(), size_of_val(items)) })
}
