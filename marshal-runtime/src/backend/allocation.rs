//! Device memory behind a safe, bounds-checked interface.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::{ALIGN, Backend, Direction, Lane};
use crate::error::{Error, Result};
use crate::layout::{Bounds, Extent, Segment, Span};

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
    pub copies: usize,
    pub uploaded_bytes: usize,
    pub downloaded_bytes: usize,
}

/// One allocation of the backend's.
struct Raw {
    port: Arc<Port>,
    address: usize,
    bytes: usize,
    aligned: usize,
}

impl Raw {
    fn new(port: &Arc<Port>, size: usize, align: usize) -> Result<Self> {
        let bytes = size.saturating_add(align.saturating_sub(ALIGN));
        if bytes > isize::MAX as usize {
            return Err(Error::OutOfMemory { bytes: size });
        }
        let address = port.backend.allocate(bytes)?;
        port.counters.lock().allocations += 1;
        Ok(Self { port: port.clone(), address, bytes, aligned: address.next_multiple_of(align) })
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        // SAFETY: these came from `allocate`, and every lane that used the memory has been closed.
        unsafe { self.port.backend.free(self.address, self.bytes) };
        self.port.counters.lock().frees += 1;
    }
}

/// The memory of one image.
pub struct Allocation {
    /// All of it, or just the root if every target has its own allocation.
    root: Arc<Raw>,
    _targets: Vec<Raw>,
    /// Its `size` is the capacity.
    bounds: Bounds,
    written: AtomicBool,
}

impl Allocation {
    pub fn new(port: &Arc<Port>, capacity: usize, align: usize) -> Result<Self> {
        let root = Arc::new(Raw::new(port, capacity, align)?);
        Ok(Self {
            bounds: Bounds::whole(root.aligned, capacity),
            root,
            _targets: Vec::new(),
            written: false.into(),
        })
    }

    /// An allocation of the exact size for each of `blocks`. The root takes over that of `earlier`.
    pub fn separate(
        port: &Arc<Port>,
        blocks: &[(usize, Extent)],
        capacity: usize,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let allocate = |(_, extent): &(usize, Extent)| match Raw::new(port, extent.bytes, extent.align) {
            Err(Error::OutOfMemory { .. }) => Err(Error::OutOfMemory { bytes: capacity }),
            raw => raw,
        };
        let root =
            earlier.map_or_else(|| allocate(&blocks[0]).map(Arc::new), |earlier| Ok(earlier.root.clone()))?;
        let targets = blocks[1..].iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let segments = blocks.iter().zip([&*root].into_iter().chain(&targets));
        let segments =
            segments.map(|(&(at, extent), raw)| Segment { at, bytes: extent.bytes, address: raw.aligned });
        Ok(Self {
            bounds: Bounds::of_segments(segments.collect(), capacity),
            root,
            _targets: targets,
            written: false.into(),
        })
    }

    pub fn port(&self) -> &Port {
        &self.root.port
    }

    pub fn bounds(&self) -> &Bounds {
        &self.bounds
    }

    pub fn capacity(&self) -> usize {
        self.bounds.size
    }

    /// Separate allocations are replaced as needed, so their capacity is only a number.
    pub fn promise(&mut self, capacity: usize) {
        assert!(self.bounds.segments().is_some());
        self.bounds.size = self.bounds.size.max(capacity);
    }

    /// Whether a copy into it has started since the last call.
    pub fn take_written(&mut self) -> bool {
        std::mem::take(self.written.get_mut())
    }

    pub fn write(&self, spans: &[Span], host: &[u8]) -> Result<()> {
        let spans = self.admit(Direction::ToDevice, spans, host.len());
        // SAFETY: `admit` has checked both sides of every span, and `host` is only read.
        unsafe { self.port().backend.copy(Direction::ToDevice, host.as_ptr().cast_mut(), &spans) }
    }

    pub fn read(&self, spans: &[Span], host: &mut [u8]) -> Result<()> {
        let spans = self.admit(Direction::ToHost, spans, host.len());
        // SAFETY: `admit` has checked both sides of every span.
        unsafe { self.port().backend.copy(Direction::ToHost, host.as_mut_ptr(), &spans) }
    }

    /// Overwrites `range` with the same range of `source`, or with zeros. Nothing crosses the bus.
    pub fn fill(&self, range: Range<usize>, source: Option<&Self>) -> Result<()> {
        assert!(
            [self].into_iter().chain(source).all(|memory| range.end <= memory.capacity()),
            "a fill is out of bounds"
        );
        assert!(source.is_none_or(
            |source| source.bounds.segments().is_none() && !Arc::ptr_eq(&self.root, &source.root)
        ));
        self.written.store(true, Ordering::Relaxed);
        self.bounds.addressed(&[Span::line(range.clone(), range.start)]).iter().try_for_each(|span| {
            let from = source.map(|source| source.bounds.base + span.host);
            // SAFETY: both sides have just been checked.
            unsafe { self.port().backend.fill(span.image..span.image_end(), from) }
        })
    }

    /// Runs `work` with `lane` open for this allocation, and closes it however `work` ends. A lane
    /// that has failed is dropped, since only that is sure to wait for its copies.
    pub fn through<R>(
        &self,
        lane: &mut Option<Box<dyn Lane>>,
        work: impl FnOnce(&mut OpenLane) -> Result<R>,
    ) -> Result<R> {
        let mut open = OpenLane { lane, memory: self, needs_closing: true };
        open.call(|lane| lane.open(&*self.port().backend))?;
        let outcome = work(&mut open);
        let closed = open.close();
        outcome.and_then(|result| closed.map(|()| result))
    }

    /// Checks `spans`, and gives them device addresses.
    fn admit(&self, direction: Direction, spans: &[Span], host_bytes: usize) -> Vec<Span> {
        let fits = |span: &Span| span.image_end() <= self.capacity() && span.host_end() <= host_bytes;
        assert!(spans.iter().all(fits), "a copy is out of bounds");
        if direction == Direction::ToDevice {
            self.written.store(true, Ordering::Relaxed);
        }
        let spans = self.bounds.addressed(spans);
        let (bytes, mut counters) =
            (spans.iter().map(Span::bytes).sum::<usize>(), self.port().counters.lock());
        counters.copies += spans.len();
        match direction {
            Direction::ToDevice => counters.uploaded_bytes += bytes,
            Direction::ToHost => counters.downloaded_bytes += bytes,
        }
        spans
    }
}

pub struct OpenLane<'a> {
    /// `None` once it has failed.
    lane: &'a mut Option<Box<dyn Lane>>,
    memory: &'a Allocation,
    needs_closing: bool,
}

impl OpenLane<'_> {
    fn call(&mut self, call: impl FnOnce(&mut dyn Lane) -> Result<()>) -> Result<()> {
        call(self.lane.as_deref_mut().expect("work ends at the first failure"))
            .inspect_err(|_| *self.lane = None)
    }

    /// Waits for the buffer's last copy.
    pub fn buffer(&mut self, number: usize) -> Result<&mut [u8]> {
        self.call(|lane| lane.wait(number))?;
        // SAFETY: that has just been waited for.
        Ok(unsafe { self.lane.as_mut().expect("it has not failed").buffer(number) })
    }

    pub fn copy(&mut self, number: usize, direction: Direction, spans: &[Span]) -> Result<()> {
        let memory = self.memory;
        self.call(|lane| {
            let spans = memory.admit(direction, spans, lane.buffer_bytes());
            // SAFETY: `admit` has checked both sides of every span, and `through` borrows the
            // allocation until the lane is closed or dropped.
            unsafe { lane.copy(number, direction, &spans) }
        })
    }

    fn close(&mut self) -> Result<()> {
        let device = &*self.memory.port().backend;
        if std::mem::take(&mut self.needs_closing) && self.lane.is_some() {
            self.call(|lane| lane.close(device))
        } else {
            Ok(())
        }
    }
}

impl Drop for OpenLane<'_> {
    fn drop(&mut self) {
        // Only a panic gets here with the lane open, and has its own story to tell.
        _ = self.close();
    }
}
