//! Wrappers around any bare pointer: an `Option`, `nullable`, or an array.

use std::marker::PhantomData;

use super::path::{ArrayPath, NullablePath};
use super::{Array, BarePointer, HostCounts, Length};
use crate::error::{BoxedResult, Step};
use crate::image::unpack::{Reader, dismantle};
use crate::image::{Counts, Element, Sink, Slot, Source};
use crate::layout::{Bare, HostPointer, Kind, Pointer, Type};

const fn nullable(ty: &'static Type) -> Type {
    assert!(
        matches!(ty.kind, Kind::Pointer(Pointer::Bare(Bare { nullable: false, .. }), _)),
        "only a pointer can be null, so an `Option` must be directly around one"
    );
    Type::option(ty)
}

/// Packs a pointer that must not be null. An empty array gets an address, or it would be read back as absent.
///
/// # Safety
///
/// As [`BarePointer::pack`].
#[inline]
pub(super) unsafe fn pack_present<'v, P: BarePointer<S>, S: 'v>(
    pointer: &'v P,
    host: HostCounts<impl Length>,
    slot: &Slot,
    sink: &mut impl Sink<'v>,
) -> BoxedResult {
    // SAFETY: the caller's promise is the same.
    unsafe { P::pack(pointer, host, slot, sink) }?;
    let is_counted = const {
        matches!(P::TYPE.kind, Kind::Pointer(Pointer::Bare(bare), _) if !bare.length.is_terminated())
    };
    let is_empty = is_counted && host.count.try_into().ok() == Some(0);
    if is_empty { sink.point(slot, "") } else { Ok(()) }
}

// SAFETY: `P` is an `Element`, so `Option<P>` is `Send + Sync`.
unsafe impl<P: BarePointer<S> + Element + Default, S> BarePointer<S> for Option<P> {
    const TYPE: &'static Type = &nullable(P::TYPE);

    type Shape = P::Shape;
    type Path = NullablePath<P::Address, P::Path>;
    type Address = P::Address;

    #[inline]
    unsafe fn pack<'v>(
        this: &'v Self,
        host: HostCounts<impl Length>,
        slot: &Slot,
        sink: &mut impl Sink<'v>,
    ) -> BoxedResult
    where
        S: 'v,
    {
        // SAFETY: the caller's promise is the same.
        this.as_ref().map_or(Ok(()), |array| unsafe { pack_present(array, host, slot, sink) })
    }

    #[inline]
    unsafe fn unpack<'v>(
        this: &'v mut Self,
        host: HostCounts<impl Length>,
        device: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        S: 'v,
    {
        if source.word(0) == 0 {
            dismantle(this.as_mut_slice(), &mut reader.placeholders);
            *this = None;
            return Ok(());
        }
        // SAFETY: the caller's promise is the same.
        unsafe { P::unpack(this.get_or_insert_default(), host, device, source, reader) }
    }
}

/// The scheme of a raw pointer that is either null or stored as `Scheme` says.
pub struct Nullable<Scheme>(PhantomData<fn(Scheme)>);

macro_rules! nullable {
    ($($pointer:ty),*) => {$(
        // SAFETY: the same type is a `BarePointer` for `S`, and the contract does not depend on the scheme.
        unsafe impl<T, S> BarePointer<Nullable<S>> for $pointer where Self: BarePointer<S> {
            const TYPE: &'static Type = &nullable(<Self as BarePointer<S>>::TYPE);

            type Shape = <Self as BarePointer<S>>::Shape;
            type Path = NullablePath<<Self as BarePointer<S>>::Address, <Self as BarePointer<S>>::Path>;
            type Address = <Self as BarePointer<S>>::Address;

            #[inline]
            unsafe fn pack<'v>(this: &'v Self, host: HostCounts<impl Length>, slot: &Slot, sink: &mut impl Sink<'v>) -> BoxedResult
            where
                Nullable<S>: 'v,
            {
                // SAFETY: the caller's promise is the same.
                if this.addr() == 0 { Ok(()) } else { unsafe { pack_present::<Self, S>(this, host, slot, sink) } }
            }

            #[inline]
            unsafe fn unpack<'v>(
                this: &'v mut Self,
                host: HostCounts<impl Length>,
                device: Counts,
                source: &Source,
                reader: &mut Reader<'v, '_>,
            ) -> BoxedResult
            where
                Nullable<S>: 'v,
            {
                match (source.word(0), this.addr()) {
                    _ if <Self as Array<true>>::HOST == HostPointer::RawConst => Ok(()),
                    (0, _) => Ok(()),
                    (_, 0) => Err(reader.refuse(source, "the device has an array here, but the host pointer is null")),
                    // SAFETY: the caller's promise is the same.
                    _ => unsafe { <Self as BarePointer<S>>::unpack(this, host, device, source, reader) },
                }
            }
        }
    )*};
}

nullable!(*mut T, *const T);

// SAFETY: the array holds nothing but `BarePointer`s.
unsafe impl<P: BarePointer<S>, S, const N: usize> BarePointer<S> for [P; N] {
    const TYPE: &'static Type = {
        assert!(N > 0, "an array of no pointers needs no length; give it `#[device(skip)]`");
        &Type::array(P::TYPE, N)
    };

    type Shape = P::Shape;
    type Path = ArrayPath<[P::Address; N], P::Path>;
    type Address = [P::Address; N];

    #[inline]
    unsafe fn pack<'v>(
        this: &'v Self,
        host: HostCounts<impl Length>,
        slot: &Slot,
        sink: &mut impl Sink<'v>,
    ) -> BoxedResult
    where
        S: 'v,
    {
        this.iter().enumerate().try_for_each(|(index, pointer)| {
            // SAFETY: the caller vouches for each.
            unsafe {
                P::pack(pointer, host, &slot.part(index * P::TYPE.size, Some(Step::Index(index))), sink)
            }
        })
    }

    #[inline]
    unsafe fn unpack<'v>(
        this: &'v mut Self,
        host: HostCounts<impl Length>,
        device: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        S: 'v,
    {
        this.iter_mut().enumerate().try_for_each(|(index, pointer)| {
            let source = source.part(index * P::TYPE.size, P::TYPE, Some(Step::Index(index)));
            // SAFETY: the caller vouches for each.
            unsafe { P::unpack(pointer, host, device, &source, reader) }
        })
    }
}
