//! The memory of the pinned heap, if the program has one.

#[cfg(feature = "pinned-heap")]
mod allocator;
#[cfg(feature = "pinned-heap")]
mod large;
#[cfg(all(feature = "pinned-heap", target_os = "linux"))]
mod views;

use std::ops::Range;
use std::sync::OnceLock;

#[cfg(feature = "pinned-heap")]
pub use allocator::PinnedHeap;

/// Each half of the heap is pinned from its start, in multiples of this.
pub const STEP_BYTES: usize = 32 << 20;

/// The same pages at two addresses. Only the second is ever pinned: CUDA makes a copy to or from a pinned address
/// asynchronous, and cudarc's safe copies of a `Vec` do not wait.
pub struct Heap {
    /// Twice the cap. The first half is mimalloc's, and the second for the largest allocations.
    pub host: Range<usize>,
    pub alias: usize,
}

static HEAP: OnceLock<Option<Heap>> = OnceLock::new();

impl Heap {
    pub fn get() -> Option<&'static Self> {
        HEAP.get()?.as_ref()
    }

    /// The most bytes that may be pinned.
    pub fn cap(&self) -> usize {
        self.host.len() / 2
    }

    /// The heap, if it has all of `range`.
    pub fn with(range: &Range<usize>) -> Option<&'static Self> {
        Self::get().filter(|heap| heap.host.start <= range.start && range.end <= heap.host.end)
    }
}
