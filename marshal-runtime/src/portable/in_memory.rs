//! Finds out that a reader or writer is only memory, so that all threads can copy.
//!
//! `Read` and `Write` take one thread, which copies at a fraction of the bus's speed.

#![allow(unsafe_code)]

use std::io::{BufRead, Cursor};
use std::ptr;

use crate::backend::Allocation;
use crate::error::Result;
use crate::transfer::Ring;

/// `value` as an `M`, if it is one apart from lifetimes.
///
/// # Safety
///
/// The caller puts no reference into the result that was not in it.
unsafe fn as_type<T: ?Sized, M>(value: &mut T) -> Option<&mut M> {
    // SAFETY: the types are the same, and the caller vouches for their lifetimes.
    (typeid::of::<T>() == typeid::of::<M>()).then(|| unsafe { &mut *ptr::from_mut(value).cast::<M>() })
}

/// The same reader, if its buffer is all that it has left.
pub fn reader<'a, R: ?Sized>(reader: &'a mut R) -> Option<&'a mut (dyn BufRead + 'a)> {
    macro_rules! one_of {
        ($($memory:ty),*) => {$(
            if typeid::of::<R>() == typeid::of::<$memory>() {
                // SAFETY: reading only moves on within the same bytes.
                return unsafe { as_type::<R, $memory>(reader) }.map(|reader| reader as _);
            }
        )*};
    }
    one_of!(&'a [u8], Cursor<&'a [u8]>, Cursor<Vec<u8>>, Cursor<&'a Vec<u8>>);
    None
}

/// Writes all of `memory`, if `writer` is a vector that is written at its end, or a slice that has the room.
pub fn write<W: ?Sized>(writer: &mut W, ring: &Ring, memory: &Allocation) -> Option<Result<()>> {
    let len = memory.size();
    // SAFETY: the slice is only shortened, and the other two hold no reference.
    unsafe {
        if let Some(slice) = as_type::<W, &mut [u8]>(writer) {
            return Some(ring.fetch_into(memory, slice.split_off_mut(..len)?, <[u8]>::copy_from_slice));
        }
        if let Some(cursor) = as_type::<W, Cursor<Vec<u8>>>(writer) {
            let start = Some(cursor.position()).filter(|&start| start == cursor.get_ref().len() as u64)?;
            return Some(
                ring.fetch_onto(cursor.get_mut(), memory, len)?
                    .map(|()| cursor.set_position(start + len as u64)),
            );
        }
        ring.fetch_onto(as_type(writer)?, memory, len)
    }
}
