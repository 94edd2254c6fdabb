//! Gets the allocator's per-thread arenas ready for a read that will make millions of small allocations.

use std::hint;

use crate::workers::WorkerPool;

/// Has every thread make one large allocation, which is when glibc merges the small blocks that were freed to
/// its arena. After a big tree has been dropped that takes each thread tens of milliseconds, one after
/// another if they join a read in turn.
pub fn merge_freed_blocks(workers: &WorkerPool) {
    workers.broadcast(&|_| drop(hint::black_box(Vec::<u8>::with_capacity(4096))));
}
