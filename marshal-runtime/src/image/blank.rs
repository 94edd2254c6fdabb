//! Placeholder values for read-back to overwrite.
//!
//! Reading always writes into a valid value. That makes `from_device` and `read_into` one code
//! path, lets a pointer's target be filled later, and leaves nothing to clean up after an error.

use std::mem::MaybeUninit;

use super::Element;

/// How deep enums may have to nest before a variant ends the recursion.
const DEEPEST_ENUM: u32 = 24;

/// What one thread takes of a large array of blanks, whose cost is mostly page faults.
const THREAD_BYTES: usize = 2 << 20;

pub const IMPOSSIBLE: &str =
    "the host has no such element, and one that holds raw pointers cannot be created";

/// The first value that `make` gives as enums are allowed to nest deeper.
#[inline]
pub fn shallowest<T>(make: impl FnMut(u32) -> Option<T>) -> Option<T> {
    (0..=DEEPEST_ENUM).find_map(make)
}

/// `T::blank`, without a large `T` on the stack where that can be avoided.
#[inline]
pub fn boxed<T: Element>(enums: u32) -> Option<Box<T>> {
    if !T::ZERO_IS_VALID {
        return boxed_by_value(enums);
    }
    let mut boxed = Box::<T>::new_uninit();
    // SAFETY: the box has room for one `T`, and zeros are a valid one.
    unsafe {
        boxed.as_mut_ptr().write_bytes(0, 1);
        Some(boxed.assume_init())
    }
}

/// Apart from `boxed`, whose frame would otherwise hold a `T` in debug builds.
#[inline]
fn boxed_by_value<T: Element>(enums: u32) -> Option<Box<T>> {
    T::blank(enums).map(Box::new)
}

/// Truncates `items` or appends blanks. It allocates only to grow past the capacity.
#[inline]
pub fn resize<T: Element>(items: &mut Vec<T>, len: usize, threads: usize) -> Result<(), String> {
    if len <= items.len() {
        items.truncate(len);
        return Ok(());
    }
    let extra = len - items.len();
    items.try_reserve_exact(extra).map_err(|_| format!("the host has no memory for {len} elements"))?;
    write_blanks(&mut items.spare_capacity_mut()[..extra], threads).ok_or(IMPOSSIBLE)?;
    // SAFETY: the `extra` elements after the old length have just been initialised.
    unsafe { items.set_len(len) };
    Ok(())
}

/// Initialises all of `spare`, or returns `None`.
#[inline]
fn write_blanks<T: Element>(spare: &mut [MaybeUninit<T>], threads: usize) -> Option<()> {
    let write = |part: &mut [MaybeUninit<T>]| {
        if T::ZERO_IS_VALID {
            // SAFETY: this is exactly the memory of `part`.
            unsafe { part.as_mut_ptr().write_bytes(0, part.len()) };
            return Some(());
        }
        part.iter_mut().try_for_each(|item| shallowest(T::blank).map(|blank| _ = item.write(blank)))
    };
    let threads = threads.min(size_of_val(spare) / THREAD_BYTES);
    if threads < 2 {
        return write(spare);
    }
    // Not the crew: the caller holds a lane, and while it waited it could be given a job that needs it.
    std::thread::scope(|scope| {
        let parts = spare.chunks_mut(spare.len().div_ceil(threads));
        let writers: Vec<_> = parts.map(|part| scope.spawn(move || write(part))).collect();
        let mut outcomes = writers.into_iter().map(|writer| writer.join());
        outcomes.try_for_each(|outcome| outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
