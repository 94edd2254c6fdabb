//! `until_null`: a table of pointers that ends with a null one, as `argv` does. The null is no element.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::sync::Arc;

use super::counted::Elements;
use super::{Array, BarePointer, HostCounts, Length, Lent, Rows, Values, describe};
use crate::error::BoxedResult;
use crate::image::pack::Items;
use crate::image::unpack::Reader;
use crate::image::{Counts, Element, RowLengths, Sink, Slot, Source};
use crate::layout::{HostPointer, LengthRule, Type, WORD};
use crate::types::DevicePointer;
use crate::types::slice::OwnedSlice;

/// The scheme of an `until_null` table.
pub struct UntilNull<const RAW: bool, Elements>(PhantomData<fn(Elements)>);

/// Elements that are each one pointer on the device, and never a null one. With `RAW`, the host's are raw pointers.
#[diagnostic::on_unimplemented(
    message = "`until_null` does not apply to an array of `{T}`",
    note = "each element must be a pointer that is never null: a `CString`, `Box`, `Arc` or reference, or an array with `rows(...)`"
)]
pub trait Pointers<const RAW: bool, T>: Elements<T> {}

impl Pointers<false, CString> for Values {}
impl Pointers<false, Box<CStr>> for Values {}
impl Pointers<false, &CStr> for Values {}
impl<T: Element> Pointers<false, Box<T>> for Values {}
impl<T: Element> Pointers<false, Arc<T>> for Values {}
impl<T: Element> Pointers<false, &T> for Values {}
impl<V: OwnedSlice + BarePointer<S>, S> Pointers<false, V> for Rows<S> {}
impl<T, S> Pointers<true, *mut T> for Rows<S> where *mut T: BarePointer<S> {}
impl<T, S> Pointers<true, *const T> for Rows<S> where *const T: BarePointer<S> {}

// SAFETY: by `Array`, it is an owned array or a raw pointer. By `Elements`, what it leads to is `Send + Sync`
// or a `BarePointer`.
unsafe impl<A, const RAW: bool, E> BarePointer<UntilNull<RAW, E>> for A
where
    A: Array<RAW>,
    E: Pointers<RAW, A::Item>,
{
    const TYPE: &'static Type = &describe(LengthRule::UntilNull, A::HOST, false, E::ty);

    type Shape = A::Shape<E::Shape>;
    type Path = E::Path;
    type Address = DevicePointer<E::Stored>;

    unsafe fn pack<'v>(
        this: &'v A,
        host: HostCounts<impl Length>,
        slot: &Slot,
        sink: &mut impl Sink<'v>,
    ) -> BoxedResult
    where
        UntilNull<RAW, E>: 'v,
    {
        // SAFETY: the caller vouches for this pointer and its rows. With `RAW`, `Pointers` is implemented
        // only for thin raw pointers, as `before_null` requires.
        let items = unsafe { this.before_null().and_then(|items| E::items::<true>(items, host.rows)) };
        sink.point(slot, WithNull(items.map_err(|reason| sink.refuse(slot, reason))?))
    }

    unsafe fn unpack<'v>(
        this: &'v mut A,
        host: HostCounts<impl Length>,
        device: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        UntilNull<RAW, E>: 'v,
    {
        let room = match A::HOST {
            HostPointer::RawConst => return Ok(()),
            HostPointer::RawMut => {
                // SAFETY: as in `pack`.
                unsafe { this.before_null() }.map_err(|reason| reader.refuse(source, reason))?.len()
            }
            HostPointer::Owned => 0,
        };
        let lengths = if room == 0 { Ok(RowLengths::NONE) } else { (host.rows)(room) };
        let lengths = lengths.map_err(|reason| reader.refuse(source, reason))?;
        let (table, device) = (Lent(this), device.hold());
        // The search takes the pointers as numbers, so that the table is not counted as reached twice.
        reader.follow_terminated(
            source,
            u64::MARSHAL_TYPE,
            LengthRule::UntilNull,
            move |source, bytes, reader| {
                // SAFETY: `room` and `lengths` are the host's own, and the caller vouches for the table and its rows.
                unsafe {
                    let target =
                        table.into_inner().receive(room, E::ty(), bytes.len() / WORD - 1, source, reader)?;
                    E::follow(target, &|_| Ok(lengths.clone()), device.get(), source, reader)
                }
            },
        )
    }
}

/// A table of pointers, followed by the null that ends it.
struct WithNull<I>(I);

impl<'v, I: Items<'v>> Items<'v> for WithNull<I> {
    const TYPE: &'static Type = I::TYPE;

    fn len(&self) -> usize {
        self.0.len() + 1
    }

    fn address(&self) -> usize {
        self.0.address()
    }

    #[inline]
    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        if row < self.0.len() { self.0.pack(row, slot, sink) } else { Ok(()) }
    }
}
