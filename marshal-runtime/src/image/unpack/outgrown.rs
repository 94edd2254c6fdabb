//! The memory of small vectors that a read has had to lengthen.
//!
//! After a sort, half of all rows can need more room, and their old memory is mostly from one thread's
//! heap. Threads that each give it back at once queue for that heap's lock, for far longer than the read takes.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::collections::TryReserveError;
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;

use parking_lot::Mutex;

/// A larger vector is rare enough, and can often grow where it is.
const MOST_BYTES: usize = 4096;

#[derive(Default)]
pub struct Outgrown(Vec<(NonNull<u8>, Layout)>);

// SAFETY: it owns that memory, in which there is no value.
unsafe impl Send for Outgrown {}

impl Outgrown {
    /// Makes room for `len` elements in `items`.
    #[inline]
    pub fn reserve<T>(&mut self, items: &mut Vec<T>, len: usize) -> Result<(), TryReserveError> {
        let layout = Layout::array::<T>(items.capacity()).expect("a vector has it");
        if len <= items.capacity() || !(1..=MOST_BYTES).contains(&layout.size()) {
            return items.try_reserve_exact(len - items.len());
        }
        let mut larger = Vec::new();
        larger.try_reserve_exact(len)?;
        larger.append(items);
        let mut emptied = ManuallyDrop::new(mem::replace(items, larger));
        self.0.extend(NonNull::new(emptied.as_mut_ptr()).map(|memory| (memory.cast(), layout)));
        Ok(())
    }
}

impl Drop for Outgrown {
    fn drop(&mut self) {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = (!self.0.is_empty()).then(|| TURN.lock());
        for (memory, layout) in self.0.drain(..) {
            // SAFETY: this is the memory of a vector that was emptied and not dropped, with its layout.
            unsafe { alloc::dealloc(memory.as_ptr(), layout) };
        }
    }
}
