//! `until_null`: a table of pointers that ends with a null one, as `argv` does. The null is no element.

use std::marker::PhantomData;

use super::counted::Elements;
use super::{Array, BarePointer, HostCounts, Length, Lent, Rows, Values, describe};
use crate::error::Walk;
use crate::image::pack::Items;
use crate::image::unpack::Reader;
use crate::image::{Counts, Element, RowLengths, Sink, Slot, Source};
use crate::layout::{Holder, Kind, LengthRule, Type, WORD};
use crate::types::DevicePointer;

/// The scheme of such a table.
pub struct UntilNull<const RAW: bool, Elements>(PhantomData<fn(Elements)>);

/// Elements that a table with this `RAW` can have. Those of a raw one are raw pointers.
pub trait Pointers<const RAW: bool, T>: Elements<T> {
    const TYPE: &'static Type;
}

impl<T: Element> Pointers<false, T> for Values {
    const TYPE: &'static Type = T::MARSHAL_TYPE;
}

impl<P: BarePointer<S>, S> Pointers<false, P> for Rows<S> {
    const TYPE: &'static Type = P::TYPE;
}

impl<T, S> Pointers<true, *mut T> for Rows<S>
where
    *mut T: BarePointer<S>,
{
    const TYPE: &'static Type = <*mut T>::TYPE;
}

impl<T, S> Pointers<true, *const T> for Rows<S>
where
    *const T: BarePointer<S>,
{
    const TYPE: &'static Type = <*const T>::TYPE;
}

const fn checked(element: &'static Type) -> &'static Type {
    assert!(
        element.size == WORD && matches!(element.kind, Kind::Pointer(pointer, _) if !pointer.is_nullable()),
        "with `until_null`, each element must be a pointer that is never null: a `CString`, a `Box`, or one with `rows(...)`"
    );
    element
}

// SAFETY: the contracts of `Array` and `Elements` add up to this one.
unsafe impl<A, const RAW: bool, E> BarePointer<UntilNull<RAW, E>> for A
where
    A: Array<RAW>,
    E: Pointers<RAW, A::Item>,
{
    const TYPE: &'static Type =
        &describe(LengthRule::UntilNull, A::HOLDER, false, || const { checked(E::TYPE) });

    type Shape = A::Shape<E::Shape>;
    type Path = E::Path;
    type Address = DevicePointer<E::Stored>;

    unsafe fn pack<'v>(
        this: &'v A,
        host: HostCounts<impl Length>,
        slot: &Slot,
        sink: &mut impl Sink<'v>,
    ) -> Walk
    where
        UntilNull<RAW, E>: 'v,
    {
        const { checked(E::TYPE) };
        // SAFETY: the caller vouches for this pointer and its rows, and `Pointers` for their type.
        let items = unsafe { this.before_null().and_then(|items| E::items::<true>(items, host.rows)) };
        sink.point(slot, WithNull(items.map_err(|reason| sink.refuse(slot, reason))?))
    }

    unsafe fn unpack<'v>(
        this: &'v mut A,
        host: HostCounts<impl Length>,
        device: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> Walk
    where
        UntilNull<RAW, E>: 'v,
    {
        let room = match A::HOLDER {
            Holder::RawConst => return Ok(()),
            // SAFETY: as in `pack`.
            Holder::RawMut => {
                unsafe { this.before_null() }.map_err(|reason| reader.refuse(source, reason))?.len()
            }
            Holder::Owned => 0,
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

/// A table, and one more slot that stays zero.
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
    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> Walk {
        if row < self.0.len() { self.0.pack(row, slot, sink) } else { Ok(()) }
    }
}
