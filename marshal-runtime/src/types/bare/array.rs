//! The host's side of a bare pointer: an owned array, or a raw pointer whose length the user guarantees.

use std::{ptr, slice};

use super::length::{Length, agree};
use crate::error::BoxedResult;
use crate::image::Source;
use crate::image::shape::{Owned, Raw};
use crate::image::unpack::Reader;
use crate::layout::{HostPointer, Region, Type};
use crate::types::Scratch;
use crate::types::slice::OwnedSlice;

/// The element type that a field points to, whatever its attributes.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither an array nor a raw pointer")]
pub trait Pointee {
    type Item;
    /// The type itself, less an `Option` around it.
    type Present;

    fn present(this: &Self) -> Option<&Self::Present>;
}

macro_rules! pointees {
    ($($pointer:ty),*) => {$(
        impl<T> Pointee for $pointer {
            type Item = T;
            type Present = Self;

            fn present(this: &Self) -> Option<&Self> {
                Some(this)
            }
        }
    )*};
}

pointees!(Vec<T>, Box<[T]>, Scratch<T>, *mut T, *const T);

impl<P: Pointee> Pointee for Option<P> {
    type Item = P::Item;
    type Present = P;

    fn present(this: &Self) -> Option<&P> {
        this.as_ref()
    }
}

impl<P: Pointee, const N: usize> Pointee for [P; N] {
    type Item = P::Item;
    type Present = Self;

    fn present(this: &Self) -> Option<&Self> {
        Some(this)
    }
}

/// Elements on the host. `RAW` keeps an attribute without `unsafe` from applying to a raw pointer.
///
/// # Safety
///
/// It is implemented only here: for owned arrays, and with `RAW` for raw pointers.
#[diagnostic::on_unimplemented(
    message = "this attribute does not apply to `{Self}`",
    note = "a `Vec` takes `#[device(len = ...)]`, and a raw pointer `#[device(unsafe(len = ...))]`"
)]
pub unsafe trait Array<const RAW: bool> {
    type Item;
    type Shape<Target>;
    const HOST: HostPointer;

    /// # Safety
    ///
    /// Unless null, a raw pointer leads to `count` valid elements that nothing changes while they are borrowed.
    unsafe fn counted(&self, count: impl Length) -> Result<&[Self::Item], String>;

    /// The elements up to the first terminator, which is the last of them.
    ///
    /// # Safety
    ///
    /// As `counted`, for those elements.
    unsafe fn terminated(&self, is_terminator: impl Fn(&Self::Item) -> bool)
    -> Result<&[Self::Item], String>;

    /// All the elements of an owned array, and those of a raw one before the first that is null.
    ///
    /// # Safety
    ///
    /// As `terminated`, and the elements of a raw array are thin raw pointers.
    unsafe fn before_null(&self) -> Result<&[Self::Item], String>;

    /// Validates the device's pointer in `source` to `len` elements of `ty`, and returns its region with the
    /// host's elements to overwrite. An owned array is resized; a raw pointer leads to `room` elements.
    ///
    /// # Safety
    ///
    /// As `counted` for `room`, and the elements are writable and nothing else uses them.
    unsafe fn receive(
        &mut self,
        room: impl Length,
        ty: &'static Type,
        len: usize,
        source: &Source,
        reader: &mut Reader,
    ) -> BoxedResult<(Region, &mut [Self::Item])>;
}

// SAFETY: `OwnedSlice` is sealed to `Vec<T>` and `Box<[T]>`, which are owned arrays.
unsafe impl<V: OwnedSlice> Array<false> for V {
    type Item = V::Item;
    type Shape<Target> = Owned<Target>;
    const HOST: HostPointer = HostPointer::Owned;

    #[inline(always)]
    unsafe fn counted(&self, count: impl Length) -> Result<&[V::Item], String> {
        agree(self.items().len(), count).map(|()| self.items())
    }

    #[inline]
    unsafe fn terminated(&self, is_terminator: impl Fn(&V::Item) -> bool) -> Result<&[V::Item], String> {
        let items = self.items();
        match items.iter().position(is_terminator) {
            Some(last) if last + 1 == items.len() => Ok(items),
            Some(early) => Err(format!(
                "its element {early} is a terminator, but it has {}; the rest would be lost",
                items.len()
            )),
            None => Err("it has no terminator; its last element must be one that `until` accepts".to_owned()),
        }
    }

    #[inline]
    unsafe fn before_null(&self) -> Result<&[V::Item], String> {
        Ok(self.items())
    }

    #[inline(always)]
    unsafe fn receive(
        &mut self,
        _: impl Length,
        ty: &'static Type,
        len: usize,
        source: &Source,
        reader: &mut Reader,
    ) -> BoxedResult<(Region, &mut [V::Item])> {
        Ok((reader.locate(source, ty, len, None)?, self.resized(len, source, reader)?))
    }
}

/// Checks a host pointer for null, alignment and size. The pointer returned is never null.
#[inline(always)]
fn check<T>(address: *mut T, count: impl Length) -> Result<(*mut T, usize), String> {
    match count.elements()? {
        0 => Ok((ptr::dangling_mut(), 0)),
        len if address.is_null() => {
            Err(format!("the host pointer is null, but its length is {len}; mark it `nullable` if it may be"))
        }
        _ if !address.is_aligned() => Err(format!("the host pointer, {address:p}, is not aligned")),
        len if len.saturating_mul(size_of::<T>()) > isize::MAX as usize => {
            Err(format!("its length, {len}, is more than memory can hold"))
        }
        len => Ok((address, len)),
    }
}

macro_rules! raw_pointers {
    ($($pointer:ty => $host:ident),*) => {$(
        // SAFETY: it is a raw pointer, and `RAW` is true.
        unsafe impl<T> Array<true> for $pointer {
            type Item = T;
            type Shape<Target> = Raw<Target>;
            const HOST: HostPointer = HostPointer::$host;

            #[inline(always)]
            unsafe fn counted(&self, count: impl Length) -> Result<&[T], String> {
                let (address, len) = check(*self as *mut T, count)?;
                // SAFETY: `check` has checked null, alignment and size, and the caller vouches for the elements.
                Ok(unsafe { slice::from_raw_parts(address, len) })
            }

            #[inline]
            unsafe fn terminated(&self, is_terminator: impl Fn(&T) -> bool) -> Result<&[T], String> {
                if self.addr() == 0 {
                    return Err("the host pointer is null; mark it `nullable` if it may be".to_owned());
                }
                let ((address, _), mut last) = (check(*self as *mut T, 1)?, 0);
                // SAFETY: the pointer is aligned, and the caller vouches for all elements up to the first terminator.
                while !is_terminator(unsafe { &*address.add(last) }) {
                    last += 1;
                }
                // SAFETY: as above.
                Ok(unsafe { slice::from_raw_parts(address, last + 1) })
            }

            #[inline]
            unsafe fn before_null(&self) -> Result<&[T], String> {
                // SAFETY: the caller vouches for the elements, and that each has the layout of any thin pointer.
                let all = unsafe { self.terminated(|row| (*ptr::from_ref(row).cast::<*const ()>()).is_null()) }?;
                Ok(&all[..all.len() - 1])
            }

            #[inline(always)]
            unsafe fn receive(
                &mut self,
                room: impl Length,
                ty: &'static Type,
                len: usize,
                source: &Source,
                reader: &mut Reader,
            ) -> BoxedResult<(Region, &mut [T])> {
                let (address, room) = check(*self as *mut T, room).map_err(|reason| reader.refuse(source, reason))?;
                if len > room {
                    let reason = format!("the device has {len} elements, but the host pointer leads to only {room}");
                    return Err(reader.refuse(source, reason));
                }
                let region = reader.locate(source, ty, len, None)?;
                // SAFETY: as in `counted`; `len` is within the host's own length, and the caller vouches
                // that this is the only way to the elements.
                Ok((region, unsafe { slice::from_raw_parts_mut(address, len) }))
            }
        }
    )*};
}

raw_pointers!(*mut T => RawMut, *const T => RawConst);
