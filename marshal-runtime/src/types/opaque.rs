//! `opaque` fields, whose types need no device layout: each is cast to a stand-in type that has one.

use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use crate::error::BoxedResult;
use crate::image::route::At;
use crate::image::shape::Raw;
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, as_bytes, as_bytes_mut};
use crate::layout::Type;

/// A type that `#[device(opaque)]` accepts without `unsafe`.
///
/// # Safety
///
/// `Stored` has the size and alignment of `Self`. Every `Self` is a valid `Stored`, and whatever the
/// `Element` impl of `Stored` writes is a valid `Self`.
pub unsafe trait Opaque {
    type Stored: Element;
    /// As [`Element`]'s.
    const MARSHAL_IS_SUPPORTED: bool = true;
}

// SAFETY: `Stored` is `Self`.
unsafe impl<T: Element> Opaque for T {
    type Stored = T;
}

macro_rules! addresses {
    ($([$($generics:tt)*] $address:ty),*) => {$(
        // SAFETY: a thin pointer or null has the layout of a `HostAddress` and is a valid one. `HostAddress`
        // never writes: its `marshal_unpack` does nothing and its `marshal_placeholder` panics.
        unsafe impl<$($generics)*> Opaque for $address {
            type Stored = HostAddress;
        }

        // SAFETY: the argument for one address holds for each element.
        unsafe impl<$($generics)*, const N: usize> Opaque for [$address; N] {
            type Stored = [HostAddress; N];
        }
    )*};
}

addresses!([T] *mut T, [T] *const T, [T] NonNull<T>, [T] Option<NonNull<T>>);

macro_rules! functions {
    ($($A:ident)*) => {
        addresses!(
            [R $(, $A)*] extern "C" fn($($A),*) -> R,
            [R $(, $A)*] unsafe extern "C" fn($($A),*) -> R,
            [R $(, $A)*] Option<extern "C" fn($($A),*) -> R>,
            [R $(, $A)*] Option<unsafe extern "C" fn($($A),*) -> R>
        );
        functions!(@fewer $($A)*);
    };
    (@fewer) => {};
    (@fewer $First:ident $($A:ident)*) => {
        addresses!(
            [R, $First $(, $A)*] unsafe extern "C" fn($First, $($A,)* ...) -> R,
            [R, $First $(, $A)*] Option<unsafe extern "C" fn($First, $($A,)* ...) -> R>
        );
        functions!($($A)*);
    };
}

functions!(A B C D E F G H I J K L);

/// A host pointer that goes to the device as a number, and never comes back.
#[repr(transparent)]
pub struct HostAddress(*const ());

// SAFETY: the pointer is only read as a number, never dereferenced.
unsafe impl Send for HostAddress {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostAddress {}

// SAFETY: both constants are false, the default `marshal_placeholder` panics, and the default
// `marshal_unpack` does nothing.
unsafe impl Element for HostAddress {
    const MARSHAL_TYPE: &'static Type = &u64::MARSHAL_TYPE.host_made();

    type MarshalShape = Raw<()>;
    type DevicePath = At<u64>;
    type MarshalColumns = At<[u64]>;

    #[inline(always)]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.put_word(slot.offset, this.0.addr());
        Ok(())
    }
}

/// The bytes of a `T` under `unsafe(opaque)`. They are all initialised, but need not be a valid `T`.
#[repr(transparent)]
pub struct Bytes<T: Copy>(MaybeUninit<T>);

// SAFETY: the bytes are only copied, never used as a `T`.
unsafe impl<T: Copy> Send for Bytes<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Copy> Sync for Bytes<T> {}

// SAFETY: its bytes are all initialised and may be anything, so both constants hold. `marshal_placeholder`
// zeroes them, and `marshal_unpack` does not use the reader.
unsafe impl<T: Copy> Element for Bytes<T> {
    const MARSHAL_TYPE: &'static Type = &Type::opaque(size_of::<T>(), align_of::<T>());
    const MARSHAL_PACKS_AS_IS: bool = true;
    const MARSHAL_ZERO_IS_VALID: bool = true;

    type MarshalShape = ();
    type DevicePath = At<[u8]>;
    type MarshalColumns = At<[Self]>;

    #[inline(always)]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.put(slot.offset, as_bytes(std::slice::from_ref(this)).expect("it packs as it is"));
        Ok(())
    }

    #[inline(always)]
    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, _: &mut Reader<'v, '_>) -> BoxedResult {
        if let Ok(bytes) = as_bytes_mut(std::slice::from_mut(this)) {
            bytes.copy_from_slice(source.bytes);
        }
        Ok(())
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        place.write(Self(MaybeUninit::zeroed()));
    }
}

/// Casts a field to its stand-in.
///
/// # Safety
///
/// `Stored` is `<T as Opaque>::Stored`, or it is `Bytes<T>` and every byte of `field` is initialised.
#[inline(always)]
pub unsafe fn stored<T, Stored>(field: &T) -> &Stored {
    // SAFETY: either stand-in has the layout of a `T`, and the caller vouches for its validity.
    unsafe { &*ptr::from_ref(field).cast() }
}

/// # Safety
///
/// As [`stored`], and for `Bytes<T>` any bytes are a valid `T`.
#[inline(always)]
pub unsafe fn stored_mut<T, Stored>(field: &mut T) -> &mut Stored {
    // SAFETY: as in `stored`, and whatever the stand-in writes is a valid `T`.
    unsafe { &mut *ptr::from_mut(field).cast() }
}
