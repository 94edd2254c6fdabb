//! Pinned memory of marshal's own.

use std::any::Any;
use std::sync::Arc;

use cudarc::driver::{CudaContext, DriverError, result, sys};

use super::capture::beside_any_capture;
use super::wait;

pub struct PinnedBuffer {
    context: Arc<CudaContext>,
    pub start: *mut u8,
    /// What owns the memory, if that has been registered and is not the driver's own.
    pages: Option<Box<dyn Any>>,
}

// SAFETY: `start` and `pages` are not `Send`, and are only the memory. This is its only owner, any thread may use pinned
// memory, and `drop` makes the context current before freeing it.
unsafe impl Send for PinnedBuffer {}

impl PinnedBuffer {
    /// `bytes` of zeros, which are more than none.
    pub fn new(context: &Arc<CudaContext>, bytes: usize) -> Result<Self, DriverError> {
        #[cfg(target_os = "linux")]
        if let Some(buffer) = Self::registered(context, bytes) {
            return Ok(buffer);
        }
        wait::bind(context)?;
        // SAFETY: the context is current, and the memory is new. No flags: write-combined memory would be very slow to
        // read back from.
        let start = unsafe {
            beside_any_capture(|| result::malloc_host(bytes, 0))
                .inspect(|start| start.cast::<u8>().write_bytes(0, bytes))
        }?;
        Ok(Self { context: context.clone(), start: start.cast(), pages: None })
    }

    /// Huge pages that each thread faults in for itself. Waiting for the driver's own memory is most of a first upload.
    #[cfg(target_os = "linux")]
    fn registered(context: &Arc<CudaContext>, bytes: usize) -> Option<Self> {
        use crate::backend::pages::Pages;
        use crate::image::tuning::pages::HUGE_PAGE;

        let pages = Pages::new(bytes, HUGE_PAGE, libc::PROT_READ | libc::PROT_WRITE)
            .filter(Pages::ready_for_pinning)?;
        let start = pages.start.as_ptr();
        // SAFETY: the pages have these bytes, and `drop` unregisters them before they are unmapped.
        unsafe {
            start.write_bytes(0, bytes);
            super::pinned::register(context, start.expose_provenance()..start.addr() + bytes).ok()?;
        }
        Some(Self { context: context.clone(), start, pages: Some(Box::new(pages)) })
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        // SAFETY: the memory is this buffer's, from where `pages` says.
        let released = wait::bind(&self.context).and_then(|()| unsafe {
            match self.pages {
                Some(_) => sys::cuMemHostUnregister(self.start.cast()).result(),
                None => result::free_host(self.start.cast()),
            }
        });
        // That fails only in a context that a kernel has killed. Addresses that it may still know are not used again.
        if released.is_err() {
            std::mem::forget(self.pages.take());
        }
    }
}
