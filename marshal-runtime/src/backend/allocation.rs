//! Device memory behind a safe, bounds-checked interface.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::{Backend, Direction, Lane};
use crate::error::{Error, Result};
use crate::layout::Span;

/// Enough for any image without an over-aligned type, so that a later one can take its place.
const USUAL_ALIGN: usize = 256;

/// A backend, and a record of what has gone through it.
pub struct Port {
    pub backend: Box<dyn Backend>,
    pub counters: Mutex<Counters>,
}

/// Totals since a device was opened, for the tests and the benchmark.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counters {
    pub allocations: usize,
    pub frees: usize,
    pub pinned_bytes: usize,
    pub uploaded_bytes: usize,
    pub downloaded_bytes: usize,
}

pub struct Allocation {
    port: Arc<Port>,
    /// The backend's address and size, before aligning.
    raw: (usize, usize),
    base: usize,
    capacity: usize,
    written: AtomicBool,
}

impl Allocation {
    pub fn new(port: &Arc<Port>, capacity: usize, align: usize) -> Result<Self> {
        let align = align.max(USUAL_ALIGN);
        let bytes = capacity.saturating_add(align.saturating_sub(port.backend.alignment()));
        if bytes > isize::MAX as usize {
            return Err(Error::OutOfMemory { bytes: capacity });
        }
        let address = port.backend.allocate(bytes)?;
        port.counters.lock().allocations += 1;
        Ok(Self {
            port: port.clone(),
            raw: (address, bytes),
            base: address.next_multiple_of(align),
            capacity,
            written: AtomicBool::new(false),
        })
    }

    pub fn base(&self) -> usize {
        self.base
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Whether a copy into it has started since the last call.
    pub fn take_written(&mut self) -> bool {
        std::mem::take(self.written.get_mut())
    }

    pub fn write(&self, spans: &[Span], host: &[u8]) -> Result<()> {
        self.admit(Direction::ToDevice, spans, host.len());
        // SAFETY: `admit` has checked both sides of every span, and `host` is only read.
        unsafe { self.port.backend.copy(Direction::ToDevice, host.as_ptr().cast_mut(), self.base, spans) }
    }

    pub fn read(&self, spans: &[Span], host: &mut [u8]) -> Result<()> {
        self.admit(Direction::ToHost, spans, host.len());
        // SAFETY: `admit` has checked both sides of every span.
        unsafe { self.port.backend.copy(Direction::ToHost, host.as_mut_ptr(), self.base, spans) }
    }

    /// Runs `work` with `lane` open for this allocation, and closes it however `work` ends.
    pub fn through<R>(
        &self,
        lane: &mut dyn Lane,
        work: impl FnOnce(&mut OpenLane) -> Result<R>,
    ) -> Result<R> {
        lane.open()?;
        let mut open = OpenLane { lane: Some(lane), memory: self };
        let outcome = work(&mut open);
        open.close().and(outcome)
    }

    fn admit(&self, direction: Direction, spans: &[Span], host_bytes: usize) {
        for span in spans {
            assert!(
                span.image_end() <= self.capacity && span.host_end() <= host_bytes,
                "a copy is out of bounds"
            );
        }
        self.written.fetch_or(direction == Direction::ToDevice, Ordering::Relaxed);
        let bytes: usize = spans.iter().map(Span::bytes).sum();
        match direction {
            Direction::ToDevice => self.port.counters.lock().uploaded_bytes += bytes,
            Direction::ToHost => self.port.counters.lock().downloaded_bytes += bytes,
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `raw` came from `allocate`, and every lane that used it has been closed.
        unsafe { self.port.backend.free(self.raw.0, self.raw.1) };
        self.port.counters.lock().frees += 1;
    }
}

pub struct OpenLane<'a> {
    /// `None` once closed.
    lane: Option<&'a mut dyn Lane>,
    memory: &'a Allocation,
}

impl OpenLane<'_> {
    pub fn buffer(&mut self, number: usize) -> Result<&mut [u8]> {
        self.lane.as_mut().expect("it is open").buffer(number)
    }

    pub fn copy(&mut self, number: usize, direction: Direction, spans: &[Span]) -> Result<()> {
        let lane = self.lane.as_mut().expect("it is open");
        self.memory.admit(direction, spans, lane.buffer_bytes());
        // SAFETY: `admit` has checked both sides of every span, and `through` borrows the
        // allocation until the lane is closed.
        unsafe { lane.copy(number, direction, self.memory.base, spans) }
    }

    fn close(&mut self) -> Result<()> {
        self.lane.take().map_or(Ok(()), Lane::close)
    }
}

impl Drop for OpenLane<'_> {
    fn drop(&mut self) {
        // Only a panic gets here with the lane open, and has its own story to tell.
        _ = self.close();
    }
}
