//! Pinned memory of marshal's own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Arc;

use cudarc::driver::{CudaContext, DriverError, result, sys};

use super::pinned::register;
use super::wait;
use crate::image::tuning::pages::{HUGE_PAGE, ask_for_huge_pages};

pub struct PinnedBuffer {
    context: Arc<CudaContext>,
    pub start: *mut u8,
    /// Set if it is the system allocator's memory and not the driver's.
    registered: Option<Layout>,
}

// SAFETY: only `start` is not `Send`. This is that memory's only owner, any thread may use pinned memory, and `drop`
// makes the context current before freeing it.
unsafe impl Send for PinnedBuffer {}

impl PinnedBuffer {
    /// `bytes` of zeros, which are more than none.
    pub fn new(context: &Arc<CudaContext>, bytes: usize) -> Result<Self, DriverError> {
        if let Some(buffer) = Self::registered(context, bytes) {
            return Ok(buffer);
        }
        wait::bind(context)?;
        // SAFETY: the context is current, and the memory is new. No flags: write-combined memory would be very slow to
        // read back from.
        let start = unsafe {
            result::malloc_host(bytes, 0).inspect(|start| start.cast::<u8>().write_bytes(0, bytes))
        }?;
        Ok(Self { context: context.clone(), start: start.cast(), registered: None })
    }

    /// The driver zeroes and pins its own memory a small page at a time, and for one thread at a time. That is most of a
    /// first upload.
    fn registered(context: &Arc<CudaContext>, bytes: usize) -> Option<Self> {
        let layout =
            Layout::from_size_align(bytes, HUGE_PAGE).ok().filter(|_| bytes.is_multiple_of(HUGE_PAGE))?;
        // SAFETY: the layout is not empty. The memory is pinned whole or freed, and is unregistered before it is freed.
        unsafe {
            let start = std::ptr::NonNull::new(System.alloc(layout))?.as_ptr();
            ask_for_huge_pages(std::slice::from_raw_parts(start.cast::<std::mem::MaybeUninit<u8>>(), bytes));
            start.write_bytes(0, bytes);
            let pinned = register(context, start.expose_provenance()..start.addr() + bytes);
            pinned.inspect_err(|_| System.dealloc(start, layout)).ok()?;
            Some(Self { context: context.clone(), start, registered: Some(layout) })
        }
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        // These fail only in a context that a kernel has killed. Pages that may still be pinned are not used again.
        // SAFETY: the memory is this buffer's, from where `registered` says.
        _ = wait::bind(&self.context).and_then(|()| unsafe {
            let Some(layout) = self.registered else { return result::free_host(self.start.cast()) };
            sys::cuMemHostUnregister(self.start.cast()).result().map(|()| System.dealloc(self.start, layout))
        });
    }
}
