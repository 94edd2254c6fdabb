//! Fields that are bare pointers on the device: `len`, `until`, `c_str`, `rows` and their like.
//!
//! The derive spells a field's attributes as a type, its *scheme*. `len = n, rows(len = m)` on a field
//! of `S` is `Counted<false, S, 0, Rows<Counted<false, S, 1, Values>>>`, where `S` implements
//! [`Rule<0>`] and [`Rule<1>`]. [`BarePointer`] joins a scheme to a host type.

mod array;
mod counted;
mod inner;
mod length;
mod null_terminated;
mod operand;
mod path;
mod rows;
mod scratch;
mod terminated;
mod wrappers;

pub use array::{Array, Pointee};
pub use counted::{Counted, Values};
pub use inner::Inner;
pub use length::{HostCounts, Length, each_row, no_rows, peek, peek_all, same_rows, slice_of};
pub use null_terminated::UntilNull;
pub use operand::Operand;
pub use rows::Rows;
pub use scratch::DeviceOnly;
pub use terminated::{NulTerminated, Terminator, Until, find_terminator};
pub use wrappers::Nullable;

use crate::error::BoxedResult;
use crate::image::route::Path;
use crate::image::unpack::Reader;
use crate::image::{Counts, Element, Sink, Slot, Source};
use crate::layout::{Bare, HostPointer, LengthRule, Pointer, Target, Type};

/// Where the length of a derived type's `K`th bare pointer comes from.
pub trait Rule<const K: usize> {
    const RULE: LengthRule;
}

/// A host type that is stored as `Scheme` says.
///
/// # Safety
///
/// It is implemented only here, for types that are `Send + Sync` or are raw pointers that lead to such.
#[diagnostic::on_unimplemented(
    message = "this attribute does not apply to `{Self}`",
    note = "`len`, `until`, `until_null` and `rows` apply to a `Vec<T>` or `Box<[T]>`, `len` also to a `Scratch<T>`, and all to an `Option` of one",
    note = "a raw pointer takes them inside `unsafe(...)`, as in `#[device(unsafe(len = n))]`"
)]
pub unsafe trait BarePointer<Scheme> {
    /// As `Element`'s.
    const MARSHAL_IS_SUPPORTED: bool = true;
    const TYPE: &'static Type;

    /// As [`Element::MarshalShape`].
    type Shape;
    type Path: Path;
    /// What a field path gives for the pointer itself.
    type Address: Element;

    /// # Safety
    ///
    /// Each raw pointer that is not null leads to as many valid elements as `host` or its terminator
    /// says, and nothing changes them during `'v`.
    unsafe fn pack<'v>(
        this: &'v Self,
        host: HostCounts<impl Length>,
        slot: &Slot,
        sink: &mut impl Sink<'v>,
    ) -> BoxedResult
    where
        Scheme: 'v;

    /// Copies back through `*mut` pointers and leaves `*const` ones alone. An owned array ignores `host`.
    ///
    /// # Safety
    ///
    /// As [`pack`](Self::pack), and nothing else reads the elements of a `*mut` pointer during `'v`.
    unsafe fn unpack<'v>(
        this: &'v mut Self,
        host: HostCounts<impl Length>,
        device: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        Scheme: 'v;
}

pub(super) const fn describe(
    length: LengthRule,
    host: HostPointer,
    is_scratch: bool,
    target: Target,
) -> Type {
    let ty = Type::pointer(Pointer::Bare(Bare { length, host, nullable: false, is_scratch }), target);
    if matches!(host, HostPointer::Owned) { ty } else { ty.borrowed() }
}

/// Makes a borrow of bare pointers `Send + Sync`, even of raw ones, so that a transfer's threads can use it.
struct Lent<P>(P);

// SAFETY: it only ever wraps a reference to a `BarePointer` or a slice of them, which by that trait's
// contract lead only to `Send + Sync` elements. For a raw pointer, the user's promise covers a transfer's
// threads.
unsafe impl<P> Send for Lent<P> {}
// SAFETY: as for `Send`.
unsafe impl<P> Sync for Lent<P> {}

impl<P> Lent<P> {
    /// For closures: one that used `.0` would capture only the field, which is not `Send`.
    fn into_inner(self) -> P {
        self.0
    }
}
