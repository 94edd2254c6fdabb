//! Pinned buffers with a stream and fences of their own.
//!
//! All of it is made with raw calls. A cudarc stream would switch the user's context to event
//! tracking, and cudarc's pinned buffers are fenced only while that is on.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::result::{self, stream::StreamKind};
use cudarc::driver::{CudaContext, CudaEvent, DriverError, sys};

use super::{copy, failed};
use crate::backend::{BUFFERS_PER_LANE, Backend, Direction, Lane};
use crate::error::Result;
use crate::layout::Span;

pub struct CudaLane {
    context: Arc<CudaContext>,
    side: sys::CUstream,
    /// All the buffers, one after another.
    pinned: *mut u8,
    buffer_bytes: usize,
    /// Each buffer's last copy.
    fences: Vec<CudaEvent>,
    handover: CudaEvent,
}

// SAFETY: the lane owns its stream and its memory, and neither is tied to a thread.
unsafe impl Send for CudaLane {}

impl CudaLane {
    pub fn new(context: &Arc<CudaContext>, buffer_bytes: usize) -> Result<Self, DriverError> {
        let event = || context.new_event(None);
        let fences = (0..BUFFERS_PER_LANE).map(|_| event()).collect::<Result<_, _>>()?;
        let handover = event()?;
        let side = result::stream::create(StreamKind::NonBlocking)?;
        let mut lane =
            Self { context: context.clone(), side, pinned: ptr::null_mut(), buffer_bytes, fences, handover };
        let bytes = BUFFERS_PER_LANE * buffer_bytes;
        // SAFETY: making the events bound the context, and the memory is zeroed before it is lent.
        // No flags: write-combined memory would be very slow to read back from.
        unsafe {
            lane.pinned = result::malloc_host(bytes, 0)?.cast();
            lane.pinned.write_bytes(0, bytes);
        }
        Ok(lane)
    }

    /// Makes `later` wait for what `earlier` holds now.
    fn order(&self, earlier: sys::CUstream, later: sys::CUstream) -> Result<(), DriverError> {
        let event = self.handover.cu_event();
        // SAFETY: the event and the side stream are the lane's, and the caller has borrowed the other.
        unsafe {
            result::event::record(event, earlier)?;
            result::stream::wait_event(later, event, sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT)
        }
    }

    fn address(&self, number: usize) -> *mut u8 {
        assert!(number < BUFFERS_PER_LANE);
        self.pinned.wrapping_add(number * self.buffer_bytes)
    }
}

fn main(device: &dyn Backend) -> sys::CUstream {
    device.stream().expect("a ring serves one GPU").cu_stream()
}

impl Lane for CudaLane {
    fn open(&mut self, device: &dyn Backend) -> Result<()> {
        let bound = self.context.bind_to_thread();
        bound.and_then(|()| self.order(main(device), self.side)).map_err(failed("starting a transfer"))
    }

    fn close(&mut self, device: &dyn Backend) -> Result<()> {
        self.order(self.side, main(device)).map_err(failed("ending a transfer"))
    }

    fn buffer_bytes(&self) -> usize {
        self.buffer_bytes
    }

    fn wait(&mut self, number: usize) -> Result<()> {
        self.fences[number].synchronize().map_err(failed("waiting for a copy"))
    }

    unsafe fn buffer(&mut self, number: usize) -> &mut [u8] {
        // SAFETY: the memory is the lane's and initialised, its last copy is done, and no other can
        // start while `self` is borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.address(number), self.buffer_bytes) }
    }

    unsafe fn copy(&mut self, number: usize, direction: Direction, spans: &[Span]) -> Result<()> {
        // SAFETY: `open` bound the context and the caller vouches for the spans.
        let started = unsafe {
            copy::start(direction, self.address(number), spans, self.side)
                .and_then(|()| result::event::record(self.fences[number].cu_event(), self.side))
        };
        started.map_err(failed("copying"))
    }
}

impl Drop for CudaLane {
    fn drop(&mut self) {
        // These fail only in a context that a kernel has killed, which every other call reports.
        // SAFETY: the stream and the memory are the lane's, and its copies are waited for first.
        unsafe {
            _ = result::ctx::set_current(self.context.cu_ctx());
            _ = result::stream::synchronize(self.side);
            _ = result::stream::destroy(self.side);
            if !self.pinned.is_null() {
                _ = result::free_host(self.pinned.cast());
            }
        }
    }
}
