//! Bare pointers to arrays that only the device has: `len` on a `Scratch`, and `scratch` on a raw pointer.

use std::marker::PhantomData;

use super::length::agree;
use super::{Array, BarePointer, Counted, HostCounts, Length, Rule, Values, describe};
use crate::error::BoxedResult;
use crate::image::route::At;
use crate::image::shape::{Owned, Raw};
use crate::image::unpack::Reader;
use crate::image::{Counts, Element, Sink, Slot, Source, type_of};
use crate::layout::{HostPointer, LengthRule, Type};
use crate::types::{DevicePointer, Scratch};

/// The checked length of the device's array.
fn device_len<T: Element>(
    rule: LengthRule,
    device: Counts,
    source: &Source,
    reader: &Reader,
) -> BoxedResult<usize> {
    let len = device.len(rule).map_err(|reason| reader.refuse(source, reason))?;
    reader.check_scratch(source, T::MARSHAL_TYPE, len).map(|()| len)
}

// SAFETY: `Scratch<T>` is an `Element`, and so `Send + Sync`.
unsafe impl<T: Element, Owner: Rule<K>, const K: usize> BarePointer<Counted<false, Owner, K, Values>>
    for Scratch<T>
{
    const TYPE: &'static Type = &describe(Owner::RULE, HostPointer::Owned, true, type_of::<T>);

    type Shape = Owned<()>;
    type Path = At<[T]>;
    type Address = DevicePointer<T>;

    unsafe fn pack<'v>(
        this: &'v Self,
        host: HostCounts<impl Length>,
        slot: &Slot,
        sink: &mut impl Sink<'v>,
    ) -> BoxedResult {
        agree(this.len(), host.count).map_err(|reason| sink.refuse(slot, reason))?;
        this.clone().point(slot, sink)
    }

    unsafe fn unpack<'v>(
        this: &'v mut Self,
        _: HostCounts<impl Length>,
        device: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        Counted<false, Owner, K, Values>: 'v,
    {
        *this = Self::zeroed(device_len::<T>(Owner::RULE, device, source, reader)?);
        Ok(())
    }
}

/// The scheme of a raw pointer whose host value is never looked at.
pub struct DeviceOnly<Owner, const K: usize>(PhantomData<fn(Owner)>);

// SAFETY: it is a raw pointer to `Element`s, which are `Send + Sync`.
unsafe impl<A: Array<true, Item: Element>, Owner: Rule<K>, const K: usize> BarePointer<DeviceOnly<Owner, K>>
    for A
{
    const TYPE: &'static Type = &describe(Owner::RULE, A::HOST, true, type_of::<A::Item>);

    type Shape = Raw<()>;
    type Path = At<[A::Item]>;
    type Address = DevicePointer<A::Item>;

    unsafe fn pack<'v>(
        _: &'v A,
        host: HostCounts<impl Length>,
        slot: &Slot,
        sink: &mut impl Sink<'v>,
    ) -> BoxedResult {
        let len = host.count.elements().map_err(|reason| sink.refuse(slot, reason))?;
        Scratch::<A::Item>::zeroed(len).point(slot, sink)
    }

    unsafe fn unpack<'v>(
        _: &'v mut A,
        _: HostCounts<impl Length>,
        device: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        DeviceOnly<Owner, K>: 'v,
    {
        device_len::<A::Item>(Owner::RULE, device, source, reader).map(drop)
    }
}
