//! How `with`, `pod` and `sequence` store a type that is no [`Element`]: it is cast to a stand-in that is one.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::{ptr, slice};

use crate::image::Element;
use crate::image::unpack::Placeholders;

/// A way to store a `T`.
///
/// # Safety
///
/// `StandIn` has the layout and the valid values of `T`, and dropping either does the same.
pub unsafe trait Encoding<T> {
    type StandIn: Element;
    /// An ordinary type with the stand-in's device layout, which field paths give.
    type Stored: Element;
    /// False if it is known only from sizes that the encoding does not apply.
    const FITS: bool = true;

    #[inline(always)]
    fn cast(value: &T) -> &Self::StandIn {
        // SAFETY: by the trait's contract, as are the casts below.
        unsafe { &*ptr::from_ref(value).cast() }
    }

    #[inline(always)]
    fn cast_mut(value: &mut T) -> &mut Self::StandIn {
        // SAFETY: as above.
        unsafe { &mut *ptr::from_mut(value).cast() }
    }

    #[inline(always)]
    fn cast_place(place: &mut MaybeUninit<T>) -> &mut MaybeUninit<Self::StandIn> {
        // SAFETY: as above.
        unsafe { &mut *ptr::from_mut(place).cast() }
    }

    #[inline(always)]
    fn cast_slice(items: &[T]) -> &[Self::StandIn] {
        // SAFETY: as above.
        unsafe { slice::from_raw_parts(items.as_ptr().cast(), items.len()) }
    }

    #[inline(always)]
    fn cast_slice_mut(items: &mut [T]) -> &mut [Self::StandIn] {
        // SAFETY: as above.
        unsafe { slice::from_raw_parts_mut(items.as_mut_ptr().cast(), items.len()) }
    }

    fn cast_vec(items: Vec<T>) -> Vec<Self::StandIn> {
        // SAFETY: as above.
        unsafe { transmute_vec(items) }
    }

    fn uncast_vec(items: Vec<Self::StandIn>) -> Vec<T> {
        // SAFETY: as above.
        unsafe { transmute_vec(items) }
    }

    /// As [`Placeholders::value`].
    #[inline(always)]
    fn placeholder(placeholders: &mut Placeholders) -> T {
        let mut place = MaybeUninit::uninit();
        Element::marshal_placeholder(Self::cast_place(&mut place), placeholders);
        // SAFETY: by `Element`'s contract the place holds a stand-in, which is a valid `T`.
        unsafe { place.assume_init() }
    }
}

/// # Safety
///
/// `A` and `B` have the same layout, and every `A` is a valid `B`.
unsafe fn transmute_vec<A, B>(items: Vec<A>) -> Vec<B> {
    let mut items = ManuallyDrop::new(items);
    // SAFETY: the parts are a vector's that is not dropped, and the caller vouches for the elements.
    unsafe { Vec::from_raw_parts(items.as_mut_ptr().cast(), items.len(), items.capacity()) }
}

/// Stores an `Element` as itself.
pub struct Plain;

// SAFETY: the stand-in is the type itself.
unsafe impl<T: Element> Encoding<T> for Plain {
    type StandIn = T;
    type Stored = T;
}

/// Stores a container, whose elements `E` encodes.
pub struct Each<E>(PhantomData<E>);

// SAFETY: a box of a sized type is guaranteed to be one pointer, and `E` vouches for its target.
unsafe impl<T, E: Encoding<T>> Encoding<Box<T>> for Each<E> {
    type StandIn = Box<E::StandIn>;
    type Stored = Box<E::Stored>;
    const FITS: bool = E::FITS;
}

// SAFETY: an array is its elements in order, and `E` vouches for each.
unsafe impl<T, E: Encoding<T>, const N: usize> Encoding<[T; N]> for Each<E> {
    type StandIn = [E::StandIn; N];
    type Stored = [E::Stored; N];
    const FITS: bool = E::FITS;
}

/// Implements `Element` for a type by way of the stand-in that an encoding has for it. `$named` is that encoding, as
/// a public impl may name it.
#[doc(hidden)]
#[macro_export]
macro_rules! __encoded {
    ([$($generics:tt)*] $ty:ty as $encoding:ty, named: $named:ty, columns: $columns:ty, $($bounds:tt)*) => {
        const _: () = {
            use ::core::mem::MaybeUninit as __MaybeUninit;
            use ::core::primitive::bool as __bool;

            use $crate::__private as __m;

            // SAFETY: by `Encoding`'s contract, all that holds for the stand-in holds for the type.
            #[automatically_derived]
            unsafe impl $($generics)* __m::Element for $ty $($bounds)* {
                const MARSHAL_TYPE: &'static __m::Type = <__m::StandIn<$encoding, Self> as __m::Element>::MARSHAL_TYPE;
                const MARSHAL_PACKS_AS_IS: __bool = <__m::StandIn<$encoding, Self> as __m::Element>::MARSHAL_PACKS_AS_IS;
                const MARSHAL_ZERO_IS_VALID: __bool = <__m::StandIn<$encoding, Self> as __m::Element>::MARSHAL_ZERO_IS_VALID;

                type MarshalShape = <__m::StandIn<$named, Self> as __m::Element>::MarshalShape;
                type DevicePath = <__m::StandIn<$named, Self> as __m::Element>::DevicePath;
                type MarshalColumns = $columns;

                #[inline(always)]
                fn marshal_pack<'__v, __S: __m::Sink<'__v>>(__this: &'__v Self, __slot: &__m::Slot<'_>, __sink: &mut __S) -> __m::BoxedResult {
                    __m::Element::marshal_pack(<$encoding as __m::Encoding<Self>>::cast(__this), __slot, __sink)
                }

                #[inline(always)]
                fn marshal_unpack<'__v>(__this: &'__v mut Self, __source: &__m::Source<'_>, __reader: &mut __m::Reader<'__v, '_>) -> __m::BoxedResult {
                    __m::Element::marshal_unpack(<$encoding as __m::Encoding<Self>>::cast_mut(__this), __source, __reader)
                }

                #[inline]
                fn marshal_placeholder(__place: &mut __MaybeUninit<Self>, __placeholders: &mut __m::Placeholders) {
                    __m::Element::marshal_placeholder(<$encoding as __m::Encoding<Self>>::cast_place(__place), __placeholders);
                }

                #[inline]
                fn marshal_detach_children<'__v>(__this: &mut Self, __drop_stack: &mut __m::DropStack<'__v, '_>) where Self: '__v {
                    __m::Element::marshal_detach_children(<$encoding as __m::Encoding<Self>>::cast_mut(__this), __drop_stack);
                }
            }
        };
    };
}

pub type StandIn<E, T> = <E as Encoding<T>>::StandIn;

/// Lets an impl name a type through a parameter, so that a public type can have a private adapter.
pub trait Itself {
    type Type;
}

impl<T> Itself for T {
    type Type = T;
}
