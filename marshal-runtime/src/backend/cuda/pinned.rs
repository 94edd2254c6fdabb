//! The host memory that a GPU's kernels can reach: the pinned heap, and what the user has pinned.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::{self, CUdevice_attribute, CUpointer_attribute};
use cudarc::driver::{CudaContext, DriverError};
use parking_lot::Mutex;

use super::capture::beside_any_capture;
use super::wait;
use crate::backend::heap::{Heap, STEP_BYTES};
use crate::image::{Mapping, PinnedMemory};

/// Asking the driver about a shorter array would take longer than staging it.
const ASKED_BYTES: usize = 64 << 10;

/// For each half of the heap and each step of it that is pinned, for every GPU, the context that did it. Pages are pinned only while that
/// lives, so these are never dropped.
static PINNED_STEPS: Mutex<[Vec<Arc<CudaContext>>; 2]> = Mutex::new([Vec::new(), Vec::new()]);

pub struct CudaPinned {
    context: Arc<CudaContext>,
    /// Whether there is a heap, and this GPU has the host's addresses for pinned pages.
    has_heap: bool,
    /// Set once the driver has refused to pin more of it.
    is_at_limit: AtomicBool,
}

impl CudaPinned {
    pub fn new(context: &Arc<CudaContext>) -> Self {
        let same_addresses = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM;
        let has_heap = Heap::get().is_some()
            && wait::beside_kept_error(context, || context.attribute(same_addresses)) == Ok(1);
        Self { context: context.clone(), has_heap, is_at_limit: false.into() }
    }

    /// Pins the half of `heap` that has `host` up to the end of that, unless it is already.
    fn in_heap(&self, heap: &Heap, host: Range<usize>) -> Option<Mapping> {
        let (mut halves, half) =
            (PINNED_STEPS.lock(), usize::from(host.start >= heap.host.start + heap.cap()));
        let (start, address) = (heap.host.start + half * heap.cap(), heap.alias + half * heap.cap());
        let (needed, others) = ((host.end - start).div_ceil(STEP_BYTES), halves[1 - half].len());
        let steps = &mut halves[half];
        if (needed + others) * STEP_BYTES > heap.cap() {
            return None;
        }
        while steps.len() < needed {
            let next = address + steps.len() * STEP_BYTES;
            // SAFETY: the heap's second view has whole steps, and is never unmapped.
            let pin = || unsafe { register(&self.context, next..next + STEP_BYTES) };
            if self.is_at_limit.load(Ordering::Relaxed) || pin().is_err() {
                self.is_at_limit.store(true, Ordering::Relaxed);
                return None;
            }
            steps.push(self.context.clone());
        }
        Some(Mapping { host: start..start + steps.len() * STEP_BYTES, address })
    }

    /// `host`, if it is in one allocation that the user has pinned for reading and writing.
    fn of_the_user(&self, host: Range<usize>) -> Option<Mapping> {
        use CUpointer_attribute::*;
        const HOST: usize = sys::CUmemorytype::CU_MEMORYTYPE_HOST as usize;
        /// `CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE`.
        const READ_WRITE: usize = 3;

        wait::bind(&self.context).ok()?;
        let (mut kind, mut name) = (0usize, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
        // Unlike the call for one attribute, this one takes ordinary memory without an error, which sanitizers report.
        // SAFETY: the attribute has a place, which is at least as large as it is.
        _ = unsafe {
            sys::cuPointerGetAttributes(1, &mut name, &mut (&raw mut kind).cast(), host.start as u64)
        };
        let attribute = |name| {
            let mut value = 0usize;
            // SAFETY: as above.
            unsafe { sys::cuPointerGetAttribute((&raw mut value).cast(), name, host.start as u64) }
                .result()
                .ok()?;
            Some(value)
        };
        if kind != HOST
            || attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED)? != 0
            || attribute(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS)? != READ_WRITE
        {
            return None;
        }
        let address = attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER)?;
        let (start, bytes) =
            (attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)?, attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE)?);
        // Write-combined memory has another address on the device, and the range may be given in either.
        let fits = |&at: &usize| start <= at && at + host.len() <= start + bytes;
        [host.start, address].iter().any(fits).then_some(Mapping { host, address })
    }
}

impl PinnedMemory for CudaPinned {
    fn has_heap(&self) -> bool {
        self.has_heap
    }

    fn find(&self, host: Range<usize>) -> Option<Mapping> {
        match Heap::with(&host).filter(|_| self.has_heap) {
            Some(heap) => self.in_heap(heap, host),
            None if host.len() < ASKED_BYTES => None,
            None => self.of_the_user(host),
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
