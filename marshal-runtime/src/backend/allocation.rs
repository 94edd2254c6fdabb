//! Device memory behind a safe, bounds-checked interface.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{ALIGN, CountedBackend, Direction, Lane};
use crate::error::{Error, Result};
use crate::layout::{Bounds, Extent, Segment, Span};

/// What CUDA rounds an allocation up to.
const DRIVER_UNIT: usize = 512;

/// One allocation of the backend's.
struct Raw {
    backend: Arc<CountedBackend>,
    address: usize,
    bytes: usize,
    aligned: usize,
    /// Whether the device's counters include it: true for a value, false for a walker's workspace.
    is_counted: bool,
}

impl Raw {
    /// An allocation that ends where `extent` does, so that a sanitizer sees an overrun. If it would fill the driver's
    /// last unit, the next allocation could follow with no gap, so it gets unused bytes in front.
    fn exact(backend: &Arc<CountedBackend>, extent: &Extent) -> Result<Self> {
        let fills_a_unit = extent.bytes.is_multiple_of(DRIVER_UNIT) && extent.align <= ALIGN;
        Self::new(backend, extent.bytes, extent.align, if fills_a_unit { extent.align } else { 0 })
            .map(Self::counted)
    }

    /// `size` bytes, with `lead` unused ones before them.
    fn new(backend: &Arc<CountedBackend>, size: usize, align: usize, lead: usize) -> Result<Self> {
        let bytes = size.saturating_add(align.saturating_sub(ALIGN) + lead);
        if bytes > isize::MAX as usize {
            return Err(Error::OutOfMemory { bytes: size });
        }
        let address = backend.inner.allocate(bytes)?;
        let aligned = (address + lead).next_multiple_of(align);
        Ok(Self { backend: backend.clone(), address, bytes, aligned, is_counted: false })
    }

    fn counted(mut self) -> Self {
        self.backend.counters.lock().allocations += 1;
        self.is_counted = true;
        self
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        // SAFETY: these came from `allocate`, and the queue puts the free after every copy.
        unsafe { self.backend.inner.free(self.address, self.bytes) };
        self.backend.counters.lock().frees += usize::from(self.is_counted);
    }
}

/// The memory of one image.
pub struct Allocation {
    /// The whole image, or only its root in separate placement.
    root: Arc<Raw>,
    _targets: Vec<Raw>,
    /// Maps positions to device addresses. Its `size` is the capacity.
    bounds: Bounds,
    written: AtomicBool,
}

impl Allocation {
    pub fn new(backend: &Arc<CountedBackend>, capacity: usize, align: usize) -> Result<Self> {
        let root = Raw::new(backend, capacity, align, 0)?.counted();
        Ok(Self::within(Bounds::whole(root.aligned, capacity), Arc::new(root)))
    }

    /// Temporary memory for a walker, which the counters leave out.
    pub fn workspace(backend: &Arc<CountedBackend>, bytes: usize) -> Result<Self> {
        let root = Raw::new(backend, bytes, ALIGN, 0)?;
        Ok(Self::within(Bounds::whole(root.aligned, bytes), Arc::new(root)))
    }

    fn within(bounds: Bounds, root: Arc<Raw>) -> Self {
        Self { bounds, root, _targets: Vec::new(), written: false.into() }
    }

    /// A view of `range` of a single allocation. Its positions count from `range.start`.
    pub fn part(&self, range: Range<usize>) -> Self {
        assert!(self.bounds.segments().is_none() && range.start <= range.end && range.end <= self.capacity());
        Self::within(Bounds::whole(self.bounds.base + range.start, range.len()), self.root.clone())
    }

    /// An allocation of the exact size for each of `blocks`. The root reuses the root of `earlier`, if given.
    pub fn separate(
        backend: &Arc<CountedBackend>,
        blocks: &[(usize, Extent)],
        capacity: usize,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let allocate = |(_, extent): &(usize, Extent)| match Raw::exact(backend, extent) {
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

    pub fn backend(&self) -> &Arc<CountedBackend> {
        &self.root.backend
    }

    pub fn bounds(&self) -> &Bounds {
        &self.bounds
    }

    pub fn capacity(&self) -> usize {
        self.bounds.size
    }

    /// Raises the capacity without allocating. Only for separate placement, which allocates targets as needed.
    pub fn promise(&mut self, capacity: usize) {
        assert!(self.bounds.segments().is_some());
        self.bounds.size = self.bounds.size.max(capacity);
    }

    /// Whether a copy into this allocation has started since the last call.
    pub fn take_written(&self) -> bool {
        self.written.swap(false, Ordering::Relaxed)
    }

    pub fn write(&self, spans: &[Span], host: &[u8]) -> Result<()> {
        let spans = self.admit(Direction::ToDevice, spans, host.len());
        // SAFETY: `admit` has checked both sides of every span, and `host` is only read.
        let copies =
            unsafe { self.backend().inner.copy(Direction::ToDevice, host.as_ptr().cast_mut(), &spans) };
        copies.map(|copies| self.count(Direction::ToDevice, &spans, copies))
    }

    pub fn read(&self, spans: &[Span], host: &mut [u8]) -> Result<()> {
        let spans = self.admit(Direction::ToHost, spans, host.len());
        // SAFETY: `admit` has checked both sides of every span.
        let copies = unsafe { self.backend().inner.copy(Direction::ToHost, host.as_mut_ptr(), &spans) };
        copies.map(|copies| self.count(Direction::ToHost, &spans, copies))
    }

    /// Overwrites `range` with the same range of `source`, or with zeros. Nothing crosses the bus.
    pub fn fill(&self, range: Range<usize>, source: Option<&Self>) -> Result<()> {
        assert!(
            [self].into_iter().chain(source).all(|memory| range.end <= memory.capacity()),
            "a fill is out of bounds"
        );
        assert!(source.is_none_or(|source| source.bounds.segments().is_none()
            && Arc::ptr_eq(self.backend(), source.backend())
            && !Arc::ptr_eq(&self.root, &source.root)));
        self.written.store(true, Ordering::Relaxed);
        self.bounds.addressed(&[Span::line(range.clone(), range.start)]).iter().try_for_each(|span| {
            let from = source.map(|source| source.bounds.base + span.host);
            // SAFETY: the assertions above put both sides in bounds, in different allocations of this device.
            unsafe { self.backend().inner.fill(span.image..span.image_end(), from) }
        })
    }

    /// Copies all of `source`, on another device, to the start of this. False if the two cannot copy directly.
    pub fn copy_from_peer(&self, source: &Self) -> Result<bool> {
        assert!([self, source].iter().all(|memory| memory.bounds.segments().is_none()));
        assert!(source.capacity() <= self.capacity() && !Arc::ptr_eq(&self.root, &source.root));
        let to = self.bounds.base..self.bounds.base + source.capacity();
        // SAFETY: the assertions above put both sides in bounds, in different allocations.
        unsafe { self.backend().inner.copy_from_peer(to, &*source.backend().inner, source.bounds.base) }
    }

    /// Queues a copy between this and one of a lane's buffers, once the buffer's last copy is done.
    pub fn copy(
        &self,
        lane: &mut dyn Lane,
        buffer: usize,
        direction: Direction,
        spans: &[Span],
    ) -> Result<()> {
        lane.wait(buffer)?;
        let spans = self.admit(direction, spans, lane.buffer_bytes());
        // SAFETY: the buffer has been waited for, `admit` has checked both sides of every span, and
        // the queue puts the free of this allocation after the copy.
        let copies = unsafe { lane.copy(&*self.backend().inner, buffer, direction, &spans) };
        copies.map(|copies| self.count(direction, &spans, copies))
    }

    /// Panics unless `spans` are in bounds on both sides, and turns their positions into device addresses.
    fn admit(&self, direction: Direction, spans: &[Span], host_bytes: usize) -> Vec<Span> {
        let fits = |span: &Span| span.image_end() <= self.capacity() && span.host_end() <= host_bytes;
        assert!(spans.iter().all(fits), "a copy is out of bounds");
        if direction == Direction::ToDevice {
            self.written.store(true, Ordering::Relaxed);
        }
        self.bounds.addressed(spans)
    }

    fn count(&self, direction: Direction, spans: &[Span], copies: usize) {
        let bytes = if self.root.is_counted { spans.iter().map(Span::bytes).sum() } else { 0 };
        let mut counters = self.backend().counters.lock();
        counters.copies += copies;
        match direction {
            Direction::ToDevice => counters.uploaded_bytes += bytes,
            Direction::ToHost => counters.downloaded_bytes += bytes,
        }
    }
}

impl dyn Lane {
    /// The buffer, once its last copy is done.
    pub fn idle_buffer(&mut self, number: usize) -> Result<&mut [u8]> {
        self.wait(number)?;
        // SAFETY: the buffer's last copy has just been waited for.
        Ok(unsafe { self.buffer(number) })
    }
}
