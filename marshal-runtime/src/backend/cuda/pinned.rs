//! The host memory that a GPU's kernels can reach: the pinned heap, and what the user has pinned.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute, CUpointer_attribute};
use cudarc::driver::{CudaContext, DriverError};
use parking_lot::Mutex;

use super::capture::beside_any_capture;
use super::wait;
use crate::backend::heap::{Heap, STEP_BYTES};
use crate::image::{Mapping, PinnedMemory};

/// Asking the driver about a shorter array would take longer than staging it.
const ASKED_BYTES: usize = 64 << 10;

/// How much of the heap is pinned, for every GPU.
struct Progress {
    bytes: usize,
    /// Set once the driver has refused more.
    is_at_limit: bool,
    /// Pages are pinned only while the context that pinned them lives, so these are never dropped.
    contexts: Vec<Arc<CudaContext>>,
}

static PROGRESS: Mutex<Progress> =
    Mutex::new(Progress { bytes: 0, is_at_limit: false, contexts: Vec::new() });

pub struct CudaPinned {
    context: Arc<CudaContext>,
    /// Whether there is a heap, and this GPU has the host's addresses for pinned pages.
    has_heap: bool,
}

impl CudaPinned {
    pub fn new(context: &Arc<CudaContext>) -> Self {
        let same_addresses = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM;
        let has_heap = Heap::get().is_some() && context.attribute(same_addresses) == Ok(1);
        Self { context: context.clone(), has_heap }
    }

    /// Pins `heap` up to `end`, unless it is already.
    fn in_heap(&self, heap: &Heap, end: usize) -> Option<Mapping> {
        let (mut progress, wanted) = (PROGRESS.lock(), (end - heap.host.start).next_multiple_of(STEP_BYTES));
        if wanted > progress.bytes && !progress.is_at_limit {
            // SAFETY: the heap's second view has these bytes, and is never unmapped.
            match unsafe { register(&self.context, heap.alias + progress.bytes..heap.alias + wanted) } {
                Ok(()) => progress.bytes = wanted,
                Err(_) => progress.is_at_limit = true,
            }
            if !progress.contexts.iter().any(|kept| kept.cu_ctx() == self.context.cu_ctx()) {
                progress.contexts.push(self.context.clone());
            }
        }
        let host = heap.host.start..heap.host.start + progress.bytes;
        (end <= host.end).then_some(Mapping { host, address: heap.alias })
    }

    /// The user's own pinned allocation that has the byte at `host`.
    fn of_the_user(&self, host: usize) -> Option<Mapping> {
        let mut names = [
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let mut values = [0usize; 6];
        let mut places = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
        wait::bind(&self.context).ok()?;
        // SAFETY: each attribute has a place, which is at least as large as it is.
        unsafe { sys::cuPointerGetAttributes(6, names.as_mut_ptr(), places.as_mut_ptr(), host as u64) }
            .result()
            .ok()?;
        const HOST: usize = sys::CUmemorytype::CU_MEMORYTYPE_HOST as usize;
        /// `CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE`.
        const READ_WRITE: usize = 3;
        let [HOST, 0, READ_WRITE, address, start, bytes] = values else { return None };
        // The range's start is a host address only where kernels have the host's addresses.
        (address == host).then_some(Mapping { host: start..start + bytes, address: start })
    }
}

impl PinnedMemory for CudaPinned {
    fn has_heap(&self) -> bool {
        self.has_heap
    }

    fn find(&self, host: Range<usize>) -> Option<Mapping> {
        match Heap::with(&host).filter(|_| self.has_heap) {
            Some(heap) => self.in_heap(heap, host.end),
            None if host.len() < ASKED_BYTES => None,
            None => self
                .of_the_user(host.start)
                .filter(|found| found.host.start <= host.start && host.end <= found.host.end),
        }
    }
}

/// Pins `pages` for every GPU's copies and kernels.
///
/// # Safety
///
/// They stay mapped until they are unregistered.
pub unsafe fn register(context: &CudaContext, pages: Range<usize>) -> Result<(), DriverError> {
    let (start, flags) =
        (pages.start as *mut _, sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP);
    wait::bind(context)?;
    // SAFETY: the context is current, and the caller vouches for the pages.
    beside_any_capture(|| unsafe { sys::cuMemHostRegister_v2(start, pages.len(), flags) }).result()
}
