//! A memory pool of our own. The default one gives its memory back at every synchronise, which
//! costs the next upload up to a millisecond or two, and changing that would affect the whole process.

use std::mem::MaybeUninit;
use std::sync::Arc;

use cudarc::driver::result::mem_pool;
use cudarc::driver::{CudaStream, DriverError, sys};

/// The pool keeps freed memory up to this fraction of the card's.
const KEPT_FRACTION: usize = 16;

pub struct Pool {
    handle: sys::CUmemoryPool,
    /// Where its memory is allocated and freed.
    stream: Arc<CudaStream>,
}

// SAFETY: the handle only names a driver object, and the driver's calls are thread-safe.
unsafe impl Send for Pool {}
// SAFETY: as above.
unsafe impl Sync for Pool {}

impl Pool {
    pub fn new(stream: &Arc<CudaStream>) -> Result<Self, DriverError> {
        let context = stream.context();
        context.bind_to_thread()?;
        let mut kept = (context.total_mem()? / KEPT_FRACTION) as u64;
        let mut properties = MaybeUninit::<sys::CUmemPoolProps>::zeroed();
        // SAFETY: zero is the default of every other property. The location is written as its two
        // `int`s because the bindings name the second differently from one CUDA version to the next.
        let handle = unsafe {
            let properties = properties.as_mut_ptr();
            (*properties).allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            let location =
                [sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32, context.ordinal() as i32];
            (&raw mut (*properties).location).cast::<[i32; 2]>().write(location);
            mem_pool::create(properties)?
        };
        let pool = Self { handle, stream: stream.clone() };
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        // SAFETY: the pool is live, and this attribute is a `u64`.
        unsafe { mem_pool::set_attribute(handle, threshold, (&raw mut kept).cast()) }?;
        Ok(pool)
    }

    pub fn allocate(&self, bytes: usize) -> Result<u64, DriverError> {
        // SAFETY: the pool and the stream are live.
        unsafe { mem_pool::alloc_async(self.handle, bytes, self.stream.cu_stream()) }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // The driver allows destroying a pool whose frees are still queued, but then deadlocks or
        // crashes if other threads are using it (seen with 580.159).
        _ = self.stream.synchronize();
        // SAFETY: the pool is live, and every allocation from it has been freed.
        _ = unsafe { mem_pool::destroy(self.handle) };
    }
}
