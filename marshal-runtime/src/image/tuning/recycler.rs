//! Passes memory between the small vectors whose lengths a read changes.
//!
//! After a kernel has sorted rows, half of them need more room and the others have as much to spare. Their
//! memory is mostly from one thread's arena, so threads that each reallocated would queue for its lock, for a
//! hundred times as long as the read takes.
//!
//! Only a block of exactly the wanted size is taken. A larger one would leave its vector with room to spare, so that it
//! gives nothing after the next sort, and that read would allocate several times as often.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::collections::TryReserveError;
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;

use super::prefetch;

/// The largest allocation that is recycled. A larger vector is rare, and can often grow in place.
const MOST_BYTES: usize = 4096;
/// How many alignments are recycled: the powers of two from 1 to 128 bytes.
const ALIGNMENTS: usize = 8;
/// How many blocks ahead to prefetch when they are freed.
const AHEAD: usize = 8;

/// Blocks from the global allocator that hold no value. Each layout has a list, at its `index`.
#[derive(Default)]
pub struct Recycler(Vec<Vec<NonNull<u8>>>);

// SAFETY: it owns its blocks, which hold no values, and any thread may free the global allocator's memory.
unsafe impl Send for Recycler {}

impl Recycler {
    #[inline]
    pub fn is_unused(&self) -> bool {
        self.0.is_empty()
    }

    /// Makes room for `len` elements in `items`, which has fewer.
    #[inline]
    pub fn reserve<T>(&mut self, items: &mut Vec<T>, len: usize) -> Result<(), TryReserveError> {
        if len <= items.capacity() || !is_small(items) {
            return items.try_reserve_exact(len - items.len());
        }
        if !self.trade(items, len) {
            let mut larger = Vec::new();
            larger.try_reserve_exact(len)?;
            self.exchange(items, larger);
        }
        Ok(())
    }

    /// Moves `items` to a recycled block of `capacity` elements, and keeps their old one. False if there is none.
    #[inline(always)]
    pub fn trade<T>(&mut self, items: &mut Vec<T>, capacity: usize) -> bool {
        let other = if is_small(items) { self.take(capacity) } else { None };
        other.map(|other| self.exchange(items, other)).is_some()
    }

    /// Empties `text`, and gives it room for exactly `len` bytes if there is a recycled block of that size.
    #[inline(always)]
    pub fn trade_text(&mut self, text: &mut String, len: usize) -> bool {
        text.clear();
        // SAFETY: the vector stays empty, which is valid UTF-8.
        self.trade(unsafe { text.as_mut_vec() }, len)
    }

    /// As `reserve`, for a string that `trade_text` has found nothing for.
    pub fn reserve_text(&mut self, text: &mut String, len: usize) -> Result<(), TryReserveError> {
        // SAFETY: `reserve` changes no byte, so they stay valid UTF-8.
        self.reserve(unsafe { text.as_mut_vec() }, len)
    }

    #[inline(always)]
    fn take<T>(&mut self, capacity: usize) -> Option<Vec<T>> {
        let block = self.0.get_mut(index::<T>(capacity)?)?.pop()?;
        // SAFETY: the block has the layout of `capacity` elements, and the vector takes it over.
        Some(unsafe { Vec::from_raw_parts(block.as_ptr().cast(), 0, capacity) })
    }

    /// Moves the elements to `other`, and keeps the block that they were in, which `is_small`.
    #[inline(always)]
    fn exchange<T>(&mut self, items: &mut Vec<T>, mut other: Vec<T>) {
        if !items.is_empty() {
            other.append(items);
        }
        let mut old = ManuallyDrop::new(mem::replace(items, other));
        let index = index::<T>(old.capacity()).expect("it is small");
        if index >= self.0.len() {
            self.0.resize_with(index + 1, Vec::new);
        }
        self.0[index].push(NonNull::new(old.as_mut_ptr().cast()).expect("a vector's pointer is never null"));
    }
}

/// The index of the list for blocks of `capacity` elements, or `None` if those are not recycled.
#[inline(always)]
fn index<T>(capacity: usize) -> Option<usize> {
    let (size, log_align) = (capacity.saturating_mul(size_of::<T>()), align_of::<T>().ilog2() as usize);
    ((1..=MOST_BYTES).contains(&size) && log_align < ALIGNMENTS).then(|| size * ALIGNMENTS + log_align)
}

#[inline(always)]
fn is_small<T>(items: &Vec<T>) -> bool {
    index::<T>(items.capacity()).is_some()
}

impl Drop for Recycler {
    fn drop(&mut self) {
        for (index, blocks) in self.0.iter().enumerate() {
            let (size, align) = (index / ALIGNMENTS, 1 << (index % ALIGNMENTS));
            for (number, block) in blocks.iter().enumerate() {
                // Freeing reads the allocator's headers, which lie on either side of a block.
                if let Some(later) = blocks.get(number + AHEAD) {
                    prefetch::lines(later.as_ptr().wrapping_sub(16), 65);
                    prefetch::lines(later.as_ptr().wrapping_add(size), 65);
                }
                // SAFETY: it was allocated with this layout, and nothing else has it.
                unsafe { alloc::dealloc(block.as_ptr(), Layout::from_size_align_unchecked(size, align)) };
            }
        }
    }
}
