//! Device memory behind a safe, bounds-checked interface.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::raw::Raw;
use super::{ALIGN, CountedBackend, Direction, Lane};
use crate::error::{Error, Result};
use crate::layout::{Bounds, Extent, Segment, Span, WORD};

/// The memory of one image. A clone is a view of the same memory.
pub struct Allocation {
    /// The allocation that the image starts in. It is all there is, but in separate placement and after edits.
    root: Arc<Raw>,
    others: Arc<Vec<Arc<Raw>>>,
    /// Maps positions to device addresses.
    bounds: Bounds,
    /// The largest image that can take this one's place.
    capacity: usize,
    /// Whether the device's counters include the bytes that are copied to and from it.
    holds_a_value: bool,
    written: AtomicBool,
}

impl Clone for Allocation {
    fn clone(&self) -> Self {
        let (root, others, bounds) = (self.root.clone(), self.others.clone(), self.bounds.clone());
        Self { root, others, bounds, written: false.into(), ..*self }
    }
}

impl Allocation {
    pub fn new(backend: &Arc<CountedBackend>, capacity: usize, align: usize) -> Result<Self> {
        Ok(Self::whole(Raw::new(backend, capacity, align, 0)?.counted(), capacity))
    }

    /// Temporary memory for a part of a value on its way. The counters leave the allocation out.
    pub fn staging(backend: &Arc<CountedBackend>, bytes: usize, align: usize) -> Result<Self> {
        Ok(Self::whole(Raw::new(backend, bytes, align, 0)?, bytes))
    }

    /// Temporary memory for a walker. The counters leave its bytes out too.
    pub fn workspace(backend: &Arc<CountedBackend>, bytes: usize) -> Result<Self> {
        Ok(Self { holds_a_value: false, ..Self::staging(backend, bytes, ALIGN)? })
    }

    fn whole(root: Raw, capacity: usize) -> Self {
        let (bounds, root) = (Bounds::whole(root.aligned, capacity), Arc::new(root));
        Self { root, others: Arc::default(), bounds, capacity, holds_a_value: true, written: false.into() }
    }

    /// A view of `range`, which is in one segment. Its positions count from `range.start`.
    pub fn part(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.size());
        let spans = self.bounds.addressed(&[Span::line(range.clone(), 0)]);
        assert!(range.is_empty() || spans[0].width == range.len(), "a part is in one segment");
        let bounds = Bounds::whole(self.bounds.address_of(range.start), range.len());
        Self { bounds, capacity: range.len(), ..self.clone() }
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
            raw => raw.map(Arc::new),
        };
        let root = earlier.map_or_else(|| allocate(&blocks[0]), |earlier| Ok(earlier.root.clone()))?;
        let others = blocks[1..].iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let segments = blocks.iter().zip([&root].into_iter().chain(&others));
        let segments =
            segments.map(|(&(at, extent), raw)| Segment { at, bytes: extent.bytes, address: raw.aligned });
        let mut bounds = Bounds::separate(segments.collect());
        bounds.size = bounds.size.max(capacity);
        Ok(Self {
            root,
            others: Arc::new(others),
            bounds,
            capacity,
            holds_a_value: true,
            written: false.into(),
        })
    }

    /// Has its bounds allow for so many more zero-sized elements.
    pub fn add_empty_elements(&mut self, count: usize) {
        self.bounds.empty_elements = self.bounds.empty_elements.saturating_add(count);
    }

    /// The same memory with only the first `size` positions, so that others can be added.
    pub fn trimmed(&self, size: usize) -> Self {
        let last = self.bounds.segments().and_then(<[_]>::last);
        assert!(size <= self.size() && last.is_none_or(|last| last.at + last.bytes <= size));
        let mut trimmed = self.clone();
        (trimmed.bounds.size, trimmed.bounds.empty_elements) = (size, 0);
        trimmed
    }

    /// All of the root's allocation and nothing else. Only for single placement.
    pub fn untrimmed(&self) -> Self {
        assert!(!self.bounds.is_separate());
        let bounds = Bounds::whole(self.bounds.base, self.capacity);
        Self { others: Arc::default(), bounds, ..self.clone() }
    }

    /// The first `split` positions in this root's allocation, and the others in `body`, a single allocation.
    pub fn with_body(&self, split: usize, body: &Self) -> Self {
        assert!(body.bounds.segments().is_none() && split < body.size());
        let mut joined =
            Self { others: Arc::new(vec![body.root.clone()]), ..self.untrimmed().trimmed(split) };
        joined.bounds.append(Segment {
            at: split,
            bytes: body.size() - split,
            address: body.bounds.base + split,
        });
        joined
    }

    /// Adds `bytes` of zeros, or as few as `least` if that saves an allocation, and returns their positions. Both their
    /// address and their position are multiples of `align`, as the root's address must be.
    pub fn grow(&mut self, least: usize, bytes: usize, align: usize) -> Result<Range<usize>> {
        let (base, end) = (self.bounds.base, self.size());
        let in_root = self.bounds.by_address().into_iter().filter(|segment| segment.address >= base);
        let offsets = in_root.map(|segment| segment.address - base + segment.bytes);
        let root_end =
            offsets.filter(|&offset| offset <= self.capacity).max().unwrap_or(0).next_multiple_of(align);
        let (at, spare) = (end.next_multiple_of(align), self.capacity.saturating_sub(root_end));
        if spare < least {
            let raw = Raw::new(self.backend(), bytes, align, 0)?.counted();
            self.append(at, bytes, raw);
        } else if self.bounds.segments().is_none() {
            self.bounds.size = at + spare.min(bytes);
        } else {
            self.bounds.append(Segment { at, bytes: spare.min(bytes), address: base + root_end });
        }
        self.fill(end..self.size(), None).map(|()| at..self.size())
    }

    /// As `grow`, with an allocation of the exact size for one target at `at`. Only for separate placement.
    pub fn grow_exactly(&mut self, at: usize, extent: &Extent) -> Result<()> {
        assert!(self.bounds.is_separate());
        let raw = Raw::exact(self.backend(), extent)?;
        self.append(at, extent.bytes, raw);
        self.bounds.size = self.bounds.size.next_multiple_of(WORD);
        self.fill(at..at + extent.bytes, None)
    }

    fn append(&mut self, at: usize, bytes: usize, raw: Raw) {
        self.bounds.append(Segment { at, bytes, address: raw.aligned });
        Arc::make_mut(&mut self.others).push(Arc::new(raw));
    }

    /// A view of the segments from position `at` on, for separate placement. Its positions count from there.
    pub fn tail(&self, at: usize, size: usize) -> Self {
        let segments = self.bounds.segments().expect("the placement is separate");
        let later = &segments[segments.partition_point(|segment| segment.at < at)..];
        let later = later.iter().map(|&segment| Segment { at: segment.at - at, ..segment });
        let mut bounds = Bounds::separate(later.collect());
        bounds.size = bounds.size.max(size);
        Self { bounds, ..self.clone() }
    }

    pub fn backend(&self) -> &Arc<CountedBackend> {
        &self.root.backend
    }

    pub fn bounds(&self) -> &Bounds {
        &self.bounds
    }

    /// The end of its positions.
    pub fn size(&self) -> usize {
        self.bounds.size
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    #[cfg(feature = "__test-hooks")]
    pub fn held_bytes(&self) -> usize {
        self.others.iter().chain([&self.root]).map(|raw| raw.bytes).sum()
    }

    /// Whether its positions are those of all of the root's allocation, and no others.
    pub fn is_whole(&self) -> bool {
        self.bounds.segments().is_none() && self.size() == self.capacity
    }

    /// Raises the capacity without allocating. Only for separate placement, which allocates targets as needed.
    pub fn promise(&mut self, capacity: usize) {
        assert!(self.bounds.is_separate());
        self.capacity = self.capacity.max(capacity);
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
        let spans = [Span::line(range.clone(), range.start)];
        if let Some(source) = source {
            return self.copy_from(source, &spans);
        }
        self.admit(Direction::ToDevice, &spans, range.end).iter().try_for_each(|span| {
            // SAFETY: `admit` has checked the range.
            unsafe { self.backend().inner.fill(span.image..span.image_end(), None) }
        })
    }

    /// Copies on the device, one line at a time. The `host` side of `lines` is in `source`, which may be this.
    pub fn copy_from(&self, source: &Self, lines: &[Span]) -> Result<()> {
        self.addressed_from(source, lines).iter().try_for_each(|line| {
            // SAFETY: `addressed_from` has checked both sides.
            unsafe { self.backend().inner.fill(line.image..line.image_end(), Some(line.host)) }
        })
    }

    /// `lines` with device addresses on both sides. Panics unless each is in bounds on both, and the two are apart.
    pub fn addressed_from(&self, source: &Self, lines: &[Span]) -> Vec<Span> {
        assert!(Arc::ptr_eq(self.backend(), source.backend()));
        let swap = |lines: &mut [Span]| {
            lines.iter_mut().for_each(|line| *line = Span::line(line.host..line.host_end(), line.image));
        };
        let mut lines = self.admit(Direction::ToDevice, lines, source.size());
        swap(&mut lines);
        lines = source.bounds.addressed(&lines);
        swap(&mut lines);
        assert!(
            lines.iter().all(|line| line.image.abs_diff(line.host) >= line.width),
            "a copy overlaps itself"
        );
        lines
    }

    /// Copies all of `source`, on another device, to the start of this. False if the two cannot copy directly.
    pub fn copy_from_peer(&self, source: &Self) -> Result<bool> {
        assert!([self, source].iter().all(|memory| memory.bounds.segments().is_none()));
        assert!(source.size() <= self.size() && !Arc::ptr_eq(&self.root, &source.root));
        let to = self.bounds.base..self.bounds.base + source.size();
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
        let fits = |span: &Span| span.image_end() <= self.size() && span.host_end() <= host_bytes;
        assert!(spans.iter().all(fits), "a copy is out of bounds");
        if direction == Direction::ToDevice {
            self.written.store(true, Ordering::Relaxed);
        }
        self.bounds.addressed(spans)
    }

    fn count(&self, direction: Direction, spans: &[Span], copies: usize) {
        let bytes = if self.holds_a_value { spans.iter().map(Span::bytes).sum() } else { 0 };
        let mut counters = self.backend().counters.lock();
        counters.copies += copies;
        counters.add(direction, bytes);
    }
}
