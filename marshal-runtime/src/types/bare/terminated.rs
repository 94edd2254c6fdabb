//! `until = ...` and `c_str`: the array ends with a terminator, which is its last element.

use std::ffi::CStr;
use std::marker::PhantomData;

use super::{Array, BarePointer, HostCounts, Length, Lent, Rule, describe};
use crate::error::BoxedResult;
use crate::image::route::At;
use crate::image::shape::PointerFree;
use crate::image::unpack::{Reader, find_flat};
use crate::image::{Counts, Element, Sink, Slot, Source};
use crate::layout::{HostPointer, LengthRule, Type};
use crate::types::DevicePointer;

/// The `until` of a derived type's `K`th bare pointer.
pub trait Terminator<T, const K: usize> {
    fn is_terminator(element: &T) -> bool;
}

/// The function in a [`LengthRule::Until`]: the index of the first terminator in the device's `bytes`.
pub fn find_terminator<T: PointerFree, Owner: Terminator<T, K>, const K: usize>(
    bytes: &[u8],
) -> Result<Option<usize>, String> {
    find_flat(bytes, Owner::is_terminator)
}

/// The scheme of an array that ends as rule `K` of `Owner` says.
pub struct Until<const RAW: bool, Owner, const K: usize>(PhantomData<fn(Owner)>);

// SAFETY: it is an owned array of, or a raw pointer to, `Element`s, which are `Send + Sync`.
unsafe impl<A, const RAW: bool, Owner, const K: usize> BarePointer<Until<RAW, Owner, K>> for A
where
    A: Array<RAW, Item: Element>,
    Owner: Rule<K> + Terminator<A::Item, K>,
{
    const TYPE: &'static Type = &describe(Owner::RULE, A::HOST, false, || {
        const { assert!(A::Item::MARSHAL_TYPE.size > 0, "a terminator must have a size") };
        A::Item::MARSHAL_TYPE
    });

    type Shape = A::Shape<<A::Item as Element>::MarshalShape>;
    type Path = At<[A::Item]>;
    type Address = DevicePointer<A::Item>;

    #[inline]
    unsafe fn pack<'v>(
        this: &'v A,
        _: HostCounts<impl Length>,
        slot: &Slot,
        sink: &mut impl Sink<'v>,
    ) -> BoxedResult {
        // SAFETY: the caller's promise is the same.
        let items = unsafe { this.terminated(Owner::is_terminator) };
        sink.point(slot, items.map_err(|reason| sink.refuse(slot, reason))?)
    }

    #[inline]
    unsafe fn unpack<'v>(
        this: &'v mut A,
        _: HostCounts<impl Length>,
        _: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        Until<RAW, Owner, K>: 'v,
    {
        // SAFETY: the caller's promise is the same.
        unsafe { follow(this, Owner::RULE, Owner::is_terminator, source, reader) }
    }
}

/// An element of a C string.
#[diagnostic::on_unimplemented(message = "`c_str` applies to a pointer to `c_char`, not to `{Self}`")]
pub trait Char: Element + Default + PartialEq {}

impl Char for i8 {}
impl Char for u8 {}

fn is_nul<C: Char>(char: &C) -> bool {
    *char == C::default()
}

/// The scheme of a raw C string.
pub struct NulTerminated;

// SAFETY: it is an owned array of, or a raw pointer to, `Element`s, which are `Send + Sync`.
unsafe impl<A: Array<true, Item: Char>> BarePointer<NulTerminated> for A {
    const TYPE: &'static Type = &describe(LengthRule::Nul, A::HOST, false, || Type::C_CHAR);

    type Shape = A::Shape<()>;
    type Path = At<CStr>;
    type Address = DevicePointer<A::Item>;

    #[inline]
    unsafe fn pack<'v>(
        this: &'v A,
        _: HostCounts<impl Length>,
        slot: &Slot,
        sink: &mut impl Sink<'v>,
    ) -> BoxedResult {
        // SAFETY: the caller's promise is the same.
        let chars = unsafe { this.terminated(is_nul) };
        sink.point(slot, chars.map_err(|reason| sink.refuse(slot, reason))?)
    }

    #[inline]
    unsafe fn unpack<'v>(
        this: &'v mut A,
        _: HostCounts<impl Length>,
        _: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        NulTerminated: 'v,
    {
        // SAFETY: the caller's promise is the same.
        unsafe { follow(this, LengthRule::Nul, is_nul, source, reader) }
    }
}

/// # Safety
///
/// As [`BarePointer::unpack`].
#[inline]
unsafe fn follow<'v, A: Array<RAW, Item: Element>, const RAW: bool>(
    array: &'v mut A,
    rule: LengthRule,
    is_terminator: fn(&A::Item) -> bool,
    source: &Source,
    reader: &mut Reader<'v, '_>,
) -> BoxedResult {
    let room = match A::HOST {
        HostPointer::RawConst => return Ok(()),
        HostPointer::RawMut => {
            // SAFETY: the caller vouches for the elements up to the host's terminator.
            unsafe { array.terminated(is_terminator) }.map_err(|reason| reader.refuse(source, reason))?.len()
        }
        HostPointer::Owned => 0,
    };
    let (array, ty) = (Lent(array), A::Item::MARSHAL_TYPE);
    reader.follow_terminated(source, ty, rule, move |source, bytes, reader| {
        // SAFETY: `room` is the host's own length, and the caller vouches that nothing else uses the
        // elements. The last one written is a terminator, so the host's array still has one.
        let (_, items) =
            unsafe { array.into_inner().receive(room, ty, bytes.len() / ty.size, source, reader) }?;
        reader.records(&source.trail, bytes, items, Some(0))
    })
}
