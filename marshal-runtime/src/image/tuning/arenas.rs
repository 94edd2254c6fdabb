//! Keeps a read from waiting while glibc merges the small blocks that were freed to its per-thread arenas.

use std::hint;

use crate::workers::WorkerPool;

/// More than glibc serves from a thread's cache of freed blocks.
const UNCACHED_BYTES: usize = 4096;

/// Has every thread make one large allocation, which is when glibc merges the small blocks that were freed to
/// its arena. After a big tree has been dropped that takes each thread tens of milliseconds, one after
/// another if they join a read in turn.
pub fn merge_freed_blocks(workers: &WorkerPool) {
    workers.broadcast(&|_| drop(hint::black_box(Vec::<u8>::with_capacity(UNCACHED_BYTES))));
}

/// An empty vector that will grow in this thread's own arena. A small one may start in a cached block of a helper's,
/// and growing there merges all that was freed to that arena: 7 ms after four million strings have been dropped.
pub fn own_vec<T>() -> Vec<T> {
    Vec::with_capacity(UNCACHED_BYTES.div_ceil(size_of::<T>()))
}
