//! `len = ...`: the length is an expression over the fields beside the pointer.

use std::marker::PhantomData;

use super::length::HostRows;
use super::{Array, BarePointer, HostCounts, Length, Rule, describe};
use crate::error::BoxedResult;
use crate::image::pack::Items;
use crate::image::route::{At, Path};
use crate::image::unpack::Reader;
use crate::image::{Counts, Element, Sink, Slot, Source};
use crate::layout::{HostPointer, Region, Type};
use crate::types::DevicePointer;

/// The scheme of an array whose length is given by `Owner`'s [`Rule<K>`].
pub struct Counted<const RAW: bool, Owner, const K: usize, Elements>(PhantomData<fn(Owner, Elements)>);

/// How the elements of a counted array are stored, if the host has them as `T`.
///
/// # Safety
///
/// `T` is `Send + Sync`, or a [`BarePointer`]. Callers of `items` and `follow` make the promises of
/// [`BarePointer::pack`] and [`BarePointer::unpack`] for each element.
#[diagnostic::on_unimplemented(
    message = "`{T}` cannot be an element of this array",
    note = "an element needs `#[derive(DeviceDeep)]`; one that is a pointer needs `rows(...)`, as in `unsafe(len = n, rows(len = m))`"
)]
#[allow(clippy::missing_safety_doc, reason = "the trait's covers them")]
pub unsafe trait Elements<T> {
    type Shape;
    type Path: Path;
    /// What a field path gives for one of them.
    type Stored: Element;

    fn ty() -> &'static Type;

    /// With `NEVER_NULL`, an element that is an empty row gets an address.
    unsafe fn items<'v, const NEVER_NULL: bool>(
        items: &'v [T],
        host: HostRows,
    ) -> Result<impl Items<'v> + use<'v, Self, T, NEVER_NULL>, String>
    where
        Self: 'v;

    unsafe fn follow<'v>(
        target: (Region, &'v mut [T]),
        host: HostRows,
        device: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        Self: 'v;
}

/// Elements that are stored as they are anywhere else.
pub struct Values;

// SAFETY: an `Element` is `Send + Sync`.
unsafe impl<T: Element> Elements<T> for Values {
    type Shape = T::MarshalShape;
    type Path = At<[T]>;
    type Stored = T;

    #[inline(always)]
    fn ty() -> &'static Type {
        T::MARSHAL_TYPE
    }

    #[inline(always)]
    unsafe fn items<'v, const NEVER_NULL: bool>(
        items: &'v [T],
        _: HostRows,
    ) -> Result<impl Items<'v> + use<'v, T, NEVER_NULL>, String>
    where
        Self: 'v,
    {
        Ok(items)
    }

    #[inline(always)]
    unsafe fn follow<'v>(
        (region, items): (Region, &'v mut [T]),
        _: HostRows,
        _: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        Self: 'v,
    {
        reader.follow(source, region, items)
    }
}

// SAFETY: by `Array`, it is an owned array or a raw pointer. By `Elements`, what it leads to is `Send + Sync`
// or a `BarePointer`.
unsafe impl<A, const RAW: bool, Owner, const K: usize, E> BarePointer<Counted<RAW, Owner, K, E>> for A
where
    A: Array<RAW>,
    Owner: Rule<K>,
    E: Elements<A::Item>,
{
    const TYPE: &'static Type = &describe(Owner::RULE, A::HOST, false, E::ty);

    type Shape = A::Shape<E::Shape>;
    type Path = E::Path;
    type Address = DevicePointer<E::Stored>;

    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn pack<'v>(
        this: &'v A,
        host: HostCounts<impl Length>,
        slot: &Slot,
        sink: &mut impl Sink<'v>,
    ) -> BoxedResult
    where
        Counted<RAW, Owner, K, E>: 'v,
    {
        // SAFETY: the caller vouches for this pointer and for its rows.
        let items = unsafe { this.counted(host.count).and_then(|items| E::items::<false>(items, host.rows)) };
        sink.point(slot, items.map_err(|reason| sink.refuse(slot, reason))?)
    }

    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn unpack<'v>(
        this: &'v mut A,
        host: HostCounts<impl Length>,
        device: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        Counted<RAW, Owner, K, E>: 'v,
    {
        let len = device.len(Owner::RULE).map_err(|reason| reader.refuse(source, reason))?;
        if A::HOST == HostPointer::RawConst {
            return Ok(());
        }
        // SAFETY: the caller vouches for this pointer and for its rows.
        unsafe {
            E::follow(
                this.receive(host.count, E::ty(), len, source, reader)?,
                host.rows,
                device,
                source,
                reader,
            )
        }
    }
}
