//! Pinned buffers with fences of their own. cudarc's are fenced only while its event tracking is on.

use std::any::Any;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaEvent, DriverError};

use super::capture::OutlivesCapture;
use super::pinned_buffer::PinnedBuffer;
use super::{Cuda, failed, wait};
use crate::backend::{BUFFERS_PER_LANE, Backend, Direction, Lane};
use crate::error::Result;
use crate::layout::Span;

pub struct CudaLane {
    /// All the buffers, one after another.
    pinned: PinnedBuffer,
    buffer_bytes: usize,
    /// For each buffer, the event after its last copy, and whether that has yet to be waited for.
    fences: Vec<(CudaEvent, bool)>,
}

impl CudaLane {
    pub fn new(context: &Arc<CudaContext>, buffer_bytes: usize) -> Result<Self, DriverError> {
        let fence = |_| Ok((context.new_event(None)?, false));
        let fences = (0..BUFFERS_PER_LANE).map(fence).collect::<Result<_, DriverError>>()?;
        Ok(Self {
            pinned: PinnedBuffer::new(context, BUFFERS_PER_LANE * buffer_bytes)?,
            buffer_bytes,
            fences,
        })
    }

    fn address(&self, number: usize) -> *mut u8 {
        assert!(number < BUFFERS_PER_LANE);
        self.pinned.start.wrapping_add(number * self.buffer_bytes)
    }
}

impl Lane for OutlivesCapture<CudaLane> {
    fn buffer_bytes(&self) -> usize {
        self.buffer_bytes
    }

    fn wait(&mut self, number: usize) -> Result<()> {
        let (fence, is_pending) = &mut self.fences[number];
        if *is_pending {
            wait::for_event(fence).map_err(failed("waiting for a copy"))?;
            *is_pending = false;
        }
        Ok(())
    }

    unsafe fn buffer(&mut self, number: usize) -> &mut [u8] {
        // SAFETY: the lane owns the memory, which started as zeros. The caller has waited for its last copy, and no other
        // can start while `self` is borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.address(number), self.buffer_bytes) }
    }

    unsafe fn copy(
        &mut self,
        device: &dyn Backend,
        number: usize,
        direction: Direction,
        spans: &[Span],
    ) -> Result<usize> {
        let device: &Cuda = (device as &dyn Any).downcast_ref().expect("a ring serves one GPU");
        let (buffer, (fence, is_pending)) = (self.address(number), &mut self.fences[number]);
        // SAFETY: the caller vouches for the spans, and the buffer is not used until it has been waited for.
        let started = unsafe { device.copier.start(direction, buffer, spans, fence) };
        *is_pending = started.is_ok();
        // Some of the copies may be under way, with no fence after them.
        started.inspect_err(|_| _ = wait::for_stream(&device.stream))
    }
}

impl Drop for CudaLane {
    fn drop(&mut self) {
        // These fail only in a context that a kernel has killed, which every other call reports.
        self.fences
            .iter()
            .filter(|(_, is_pending)| *is_pending)
            .for_each(|(fence, _)| _ = wait::for_event(fence));
    }
}
