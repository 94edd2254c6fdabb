//! The trait that the derive implements.

use super::route::Path;
use super::unpack::Reader;
use crate::error::{Error, Step, Trail, Walk};
use crate::layout::{Form, Member, Type, WORD};

/// A type with a device layout. Its items have no `self` and unusual names because they are in
/// scope wherever users write `T: DeviceDeep`.
///
/// # Safety
///
/// `PACKS_AS_IS` and `ZERO_IS_VALID` must be true only when what they say holds.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device",
    label = "this type has no device layout",
    note = "add `#[derive(DeviceDeep)]` to a type of your own, or `#[device(skip)]` to the field",
    note = "a raw pointer needs `#[device(unsafe(len = ...))]`; in place of `dyn Trait`, use an enum"
)]
pub unsafe trait Element: Send + Sync {
    const DEVICE_TYPE: &'static Type;
    /// The Rust value is its device image byte for byte, has no padding, and any bytes are valid.
    const PACKS_AS_IS: bool = false;
    /// Memory that is all zeros holds a valid value, equal to the blank one.
    const ZERO_IS_VALID: bool = false;

    /// See shape.rs.
    type DeviceShape;
    /// The accessors of one such value in a field path.
    type DevicePath: Path;
    /// The accessors of a transposed array of them.
    type DeviceColumns: Path;

    /// Gives `sink` every scalar and pointer; scalars alone come in the order of their offsets.
    /// What it does not write is zero.
    fn pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> Walk;

    /// Makes `this` what `source` holds. `reader` may keep a pointer's target to fill it later.
    /// The default leaves it alone, for what the host has only lent.
    fn unpack<'v>(_this: &'v mut Self, _source: &Source, _reader: &mut Reader<'v, '_>) -> Walk {
        Ok(())
    }

    /// Any value, for `unpack` to overwrite, with enums nested at most `enums` deep.
    fn blank(_enums: u32) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }
}

pub fn type_of<T: Element + ?Sized>() -> &'static Type {
    T::DEVICE_TYPE
}

/// What `pack` feeds: one sink measures and another writes, so both see the same walk.
pub trait Sink<'v>: Sized {
    /// False if the sink looks only at pointers.
    const WRITES: bool;

    fn put(&mut self, offset: usize, bytes: &[u8]);

    /// Takes `items` into the image and puts their address, null if there are none, in `slot`.
    fn point<T: Element>(&mut self, slot: &Slot, items: &'v [T], form: Form) -> Walk;

    fn refuse(&self, slot: &Slot, reason: String) -> Box<Error>;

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

    #[inline(always)]
    pub fn member(&self, member: Member) -> Slot<'_> {
        self.part(member.offset, Some(Step::Name(member.name)))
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

    #[inline(always)]
    pub fn member(&self, member: Member) -> Source<'_> {
        self.part(member.offset, member.ty, Some(Step::Name(member.name)))
    }

    #[inline(always)]
    pub fn word(&self, index: usize) -> usize {
        bytemuck::pod_read_unaligned(&self.bytes[index * WORD..][..WORD])
    }
}

/// The image of `items`, if that is their own memory.
#[inline(always)]
pub fn as_bytes<T: Element>(items: &[T]) -> Option<&[u8]> {
    // SAFETY: `PACKS_AS_IS` promises that there is no padding, so every byte is initialised.
    T::PACKS_AS_IS.then(|| unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) })
}

/// As [`as_bytes`]; gives `items` back if they must be unpacked one by one.
#[inline(always)]
pub fn as_bytes_mut<T: Element>(items: &mut [T]) -> Result<&mut [u8], &mut [T]> {
    if !T::PACKS_AS_IS {
        return Err(items);
    }
    // SAFETY: `PACKS_AS_IS` promises no padding, and that whatever bytes are written make a valid `T`.
    Ok(unsafe { std::slice::from_raw_parts_mut(items.as_mut_ptr().cast(), size_of_val(items)) })
}
