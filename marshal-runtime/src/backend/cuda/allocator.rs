//! Device memory for one stream: from a pool where there is one, and else from `cuMemAlloc`.

use std::sync::Arc;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaStream, DriverError, result};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::capture::is_captured;
use super::pool::Pool;
use super::{failed, wait};
use crate::error::{Error, Result};

pub struct Allocator {
    stream: Arc<CudaStream>,
    pool: Option<Pool>,
    /// The live allocations that are not from the pool.
    plain: Mutex<FxHashSet<usize>>,
    /// Allocations waiting to be freed. They stay here during a capture, since a free would spoil the graph.
    unfreed: Mutex<Vec<usize>>,
}

impl Allocator {
    /// Falls back to `cuMemAlloc` if there is no pool. A pool reserves far more address space than the card has memory,
    /// which some machines refuse, either now or at its first allocation.
    pub fn new(stream: &Arc<CudaStream>, wants_pool: bool) -> Self {
        let pool =
            (wants_pool && stream.context().has_async_alloc()).then(|| Pool::new(stream).ok()).flatten();
        Self { stream: stream.clone(), pool, plain: Mutex::default(), unfreed: Mutex::default() }
    }

    pub fn pool(&self) -> Option<&Pool> {
        self.pool.as_ref()
    }

    pub fn allocate(&self, bytes: usize) -> Result<usize> {
        self.free_pending();
        wait::bind(self.stream.context()).map_err(failed("allocating"))?;
        if let Some(Ok(address)) = self.pool.as_ref().map(|pool| pool.allocate(bytes)) {
            return Ok(address as usize);
        }
        // SAFETY: the context is current, and the memory is only ever read as bytes.
        let address = match unsafe { result::malloc_sync(bytes) } {
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => return Err(Error::OutOfMemory { bytes }),
            address => address.map_err(failed("allocating"))? as usize,
        };
        self.plain.lock().insert(address);
        Ok(address)
    }

    /// # Safety
    ///
    /// `address` is a live allocation from this allocator, and only work that is already queued uses it.
    pub unsafe fn free(&self, address: usize) {
        self.unfreed.lock().push(address);
        self.free_pending();
    }

    /// Frees what has been dropped, unless the stream is being captured.
    pub fn free_pending(&self) {
        let mut unfreed = self.unfreed.lock();
        if unfreed.is_empty() || is_captured(&self.stream) {
            return;
        }
        for address in unfreed.drain(..) {
            let is_plain = self.plain.lock().remove(&address);
            // Freeing fails only in a context that a kernel has killed, which every other call reports.
            // SAFETY: `free` was given a live allocation, and `is_captured` has made the context
            // current. The wait, or the stream's order, puts this after its uses.
            _ = unsafe {
                if is_plain {
                    _ = wait::for_stream(&self.stream);
                    result::free_sync(address as u64)
                } else {
                    result::free_async(address as u64, self.stream.cu_stream())
                }
            };
        }
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        self.free_pending();
    }
}
