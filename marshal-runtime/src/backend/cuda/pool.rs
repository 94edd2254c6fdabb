//! A memory pool of our own. The default one gives its memory back at every synchronise, which
//! costs the next upload up to a millisecond or two, and changing that would affect the whole process.

use std::mem::MaybeUninit;
use std::sync::Arc;

use cudarc::driver::result::{device, mem_pool};
use cudarc::driver::{CudaContext, CudaStream, DriverError, sys};
use parking_lot::Mutex;

use super::wait;

/// The pool keeps freed memory up to this fraction of the card's.
const KEPT_FRACTION: usize = 16;

/// Empty pools that no device is using, with the numbers of their GPUs. Destroying one can deadlock
/// or crash the driver while other threads use the GPU (seen with 580.159 and 580.178).
static IDLE: Mutex<Vec<(usize, Handle)>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
struct Handle(sys::CUmemoryPool);

// SAFETY: the handle only names a driver object, which belongs to no thread and is never destroyed.
unsafe impl Send for Handle {}
// SAFETY: a shared `Handle` can only be copied and passed to the driver, whose pool calls are thread-safe.
unsafe impl Sync for Handle {}

pub struct Pool {
    handle: Handle,
    /// The stream that the pool's allocations and frees are ordered on.
    stream: Arc<CudaStream>,
}

impl Pool {
    pub fn new(stream: &Arc<CudaStream>) -> Result<Self, DriverError> {
        let context = stream.context();
        wait::bind(context)?;
        let idle = IDLE.lock().extract_if(.., |(ordinal, _)| *ordinal == context.ordinal()).next();
        let handle = idle.map_or_else(|| create(context), |(_, handle)| Ok(handle))?;
        Ok(Self { handle, stream: stream.clone() })
    }

    pub fn allocate(&self, bytes: usize) -> Result<u64, DriverError> {
        // SAFETY: the pool and the stream are live.
        unsafe { mem_pool::alloc_async(self.handle.0, bytes, self.stream.cu_stream()) }
    }

    /// Maps the pool's memory on GPU number `ordinal` too.
    pub fn allow_access(&self, ordinal: usize) -> Result<(), DriverError> {
        let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        let access = sys::CUmemAccessDesc { location: location_of(ordinal), flags };
        // SAFETY: the pool is live, and there is one description.
        unsafe { sys::cuMemPoolSetAccess(self.handle.0, &access, 1) }.result()
    }
}

fn location_of(ordinal: usize) -> sys::CUmemLocation {
    let words = [sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32, ordinal as i32];
    // SAFETY: `CUmemLocation` is these two `int`s. Its second field's name varies with the bindings' CUDA version.
    unsafe { std::mem::transmute::<[i32; 2], sys::CUmemLocation>(words) }
}

fn create(context: &CudaContext) -> Result<Handle, DriverError> {
    // SAFETY: the card is the context's.
    let mut kept = (unsafe { device::total_mem(context.cu_device()) }? / KEPT_FRACTION) as u64;
    let mut properties = MaybeUninit::<sys::CUmemPoolProps>::zeroed();
    // SAFETY: zero is the default of every other property.
    let handle = unsafe {
        let properties = properties.as_mut_ptr();
        (*properties).allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        (*properties).location = location_of(context.ordinal());
        mem_pool::create(properties)?
    };
    let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // SAFETY: the pool is live, and this attribute is a `u64`.
    unsafe { mem_pool::set_attribute(handle, threshold, (&raw mut kept).cast()) }?;
    Ok(Handle(handle))
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: the pool is live. Trimming releases only memory whose free has run, hence the wait.
        let emptied =
            wait::for_stream(&self.stream).and_then(|()| unsafe { mem_pool::trim_to(self.handle.0, 0) });
        IDLE.lock().extend(emptied.is_ok().then_some((self.stream.context().ordinal(), self.handle)));
    }
}
