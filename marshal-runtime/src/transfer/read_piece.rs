//! Groups the reads of a wave into copies.

use std::ops::Range;

use super::ring::Ring;
use super::schedule::{CopySchedule, FEW_ROWS_BYTES};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::tuning::{arenas, cache};
use crate::image::unpack::{Read, ReadContext, Reader, Window};
use crate::image::{LISTED_ROW_BYTES, Map};
use crate::layout::{Pointer, Region, Span, Type, WORD};
use crate::workers::WorkerPool;

/// Whether a whole value or one field is read. It decides how wide a gap is fetched to save a copy.
#[derive(Clone, Copy, PartialEq)]
pub enum ReadKind {
    Value,
    Field,
}

impl ReadKind {
    pub fn widest_gap(self) -> usize {
        match self {
            ReadKind::Value => 32 << 10,
            // The padding between two large arrays.
            ReadKind::Field => 512,
        }
    }
}

/// The part of a piece's reads that one thread does.
struct ReadTask<'v> {
    reads: Vec<Read<'v>>,
    bytes: usize,
    /// The range of the image that has most of `bytes`, to be demoted from this core's cache afterwards.
    bulk: Range<usize>,
}

/// Reads that lie close together, and the heap that they are expected to point into.
pub struct ReadPiece<'v> {
    tasks: Vec<ReadTask<'v>>,
    rows: Range<usize>,
    heap: Range<usize>,
    /// `heap` has what all blocks in `rows` point to, so pointers to those are followed at once.
    looks_ahead: bool,
    /// The bytes of `rows`, if they have been fetched already.
    held: Option<Vec<u8>>,
}

pub fn pieces<'v>(
    mut wave: Vec<Read<'v>>,
    ring: &Ring,
    schedule: CopySchedule,
    map: &Map,
    kind: ReadKind,
    skips_heaps: bool,
) -> Vec<ReadPiece<'v>> {
    wave.sort_by_cached_key(|read| read.region.start());
    let mut pieces = arenas::own_vec::<ReadPiece>();
    // In separate placement a gap would take copies of its own, so only padding is bridged.
    let gap = if map.bounds.is_separate() { WORD } else { kind.widest_gap() };
    let mut before = 0;
    for read in wave {
        let mut rest = Some(read);
        while let Some(mut read) = rest.take() {
            let limit =
                if read.region.is_transposed() { ring.buffer_bytes() } else { schedule.piece_bytes(before) };
            let most = if read.region.is_transposed() { limit } else { limit.min(schedule.task_bytes()) };
            let (rows, mut heap) = match map.next_fetch(&read.region, most) {
                (rows, heap)
                    if skips_heaps
                        && heap.len() >= LISTED_ROW_BYTES * rows
                        && is_listed_whole(read.region.ty) =>
                {
                    (map.whole_runs(&read.region, most / 2), 0..0)
                }
                fetch => fetch,
            };
            if let Some(front) = read.split_front(rows) {
                rest = Some(std::mem::replace(&mut read, front));
            }
            let bytes = read.region.bytes() + heap.len();
            before += bytes;
            let mut rows = read.region.start()..read.region.start() + read.region.bytes();
            let is_table = read.region.is_transposed();
            // A shared target has its heap right after it, and the next one comes after that.
            if rows.start >= map.heaps_at && rows.end == heap.start && !is_table {
                (rows.end, heap) = (heap.end, 0..0);
            }
            let last = pieces.last_mut().filter(|_| !is_table);
            let joins = last.and_then(|piece| piece.widen(&rows, &heap, gap, limit).then_some(piece));
            let bulk = if heap.is_empty() { rows.clone() } else { heap.clone() };
            match joins {
                Some(piece) => piece.add(read, bytes, bulk, schedule),
                None => {
                    let tasks = vec![ReadTask { reads: vec![read], bytes, bulk }];
                    pieces.push(ReadPiece { tasks, rows, heap, looks_ahead: false, held: None })
                }
            }
        }
    }
    pieces
}

/// Whether a kernel is likely to fill all that a `ty` points to, so that its heap need not be fetched.
fn is_listed_whole(ty: &Type) -> bool {
    let is_listed =
        |pointer| matches!(pointer, Pointer::Slice { shared: false } | Pointer::One { shared: false, .. });
    !ty.flat && ty.leaf_pointers(is_listed).is_some()
}

/// Fetches the rows of all pieces that have few in one go, which saves each a second copy beside its heap's.
pub fn fetch_few_rows(pieces: &mut [ReadPiece], memory: &Allocation) -> Result<()> {
    let has_few = |piece: &&mut ReadPiece| {
        piece.held.is_none()
            && !piece.is_table()
            && !piece.heap.is_empty()
            && piece.rows.len() <= FEW_ROWS_BYTES
    };
    let few: Vec<_> = pieces.iter_mut().filter(has_few).collect();
    let (mut spans, mut end) = (Vec::new(), 0);
    for piece in &few {
        Span::append(&mut spans, piece.rows.clone(), end);
        end += piece.rows.len();
    }
    // Each span here costs a round trip, so it must replace several copies to pay.
    if few.is_empty() || few.len() < 4 * spans.len() {
        return Ok(());
    }
    let mut bytes = vec![0; end];
    memory.read(&spans, &mut bytes)?;
    let mut rest = &bytes[..];
    few.into_iter().for_each(|piece| piece.held = rest.split_off(..piece.rows.len()).map(<[u8]>::to_vec));
    Ok(())
}

/// `a` extended to cover `b`, if `b` starts in it or within `gap` after it.
pub fn joined(a: &Range<usize>, b: &Range<usize>, gap: usize) -> Option<Range<usize>> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => Some(b.clone()),
        (_, true) => Some(a.clone()),
        _ => (a.start..=a.end + gap).contains(&b.start).then(|| a.start..a.end.max(b.end)),
    }
}

impl<'v> ReadPiece<'v> {
    fn first(&self) -> &Region {
        &self.tasks[0].reads[0].region
    }

    fn add(&mut self, read: Read<'v>, bytes: usize, bulk: Range<usize>, schedule: CopySchedule) {
        match self.tasks.last_mut().filter(|last| last.bytes + bytes <= schedule.task_bytes()) {
            Some(last) => {
                last.reads.push(read);
                (last.bytes, last.bulk.end) = (last.bytes + bytes, bulk.end.max(last.bulk.end));
            }
            None => self.tasks.push(ReadTask { reads: vec![read], bytes, bulk }),
        }
    }

    /// A table's rows are fetched column by column, so they are a piece of their own.
    fn is_table(&self) -> bool {
        self.first().is_transposed()
    }

    fn widen(&mut self, rows: &Range<usize>, heap: &Range<usize>, gap: usize, limit: usize) -> bool {
        if !self.is_table()
            && let Some(rows) = joined(&self.rows, rows, gap)
            && let Some(heap) = joined(&self.heap, heap, gap)
            && rows.len() + heap.len() <= limit
        {
            (self.rows, self.heap) = (rows, heap);
            return true;
        }
        false
    }

    pub fn spans(&self) -> Vec<Span> {
        let mut spans = match self.held {
            Some(_) => Vec::new(),
            None if self.is_table() => self.first().spans(0),
            None => vec![Span::line(self.rows.clone(), 0)],
        };
        Span::append(&mut spans, self.heap.clone(), if self.held.is_some() { 0 } else { self.rows.len() });
        spans
    }

    /// Takes the rows from `front`, the image's first bytes, if they are there, which saves copying them.
    pub fn take_rows_from(&mut self, front: &[u8]) {
        self.held = front.get(self.rows.clone()).filter(|_| !self.is_table()).map(<[u8]>::to_vec);
    }

    pub fn bytes(&self) -> usize {
        self.rows.len() + self.heap.len()
    }

    /// Extends the piece over the blocks that follow, which in a linked list are the next ones to be read.
    pub fn look_ahead(&mut self, map: &Map, limit: usize) {
        if !self.is_table() {
            map.look_ahead(&mut self.rows, &mut self.heap, limit);
            self.looks_ahead = true;
        }
    }

    pub fn into_reads(self) -> impl Iterator<Item = Read<'v>> {
        self.tasks.into_iter().flat_map(|task| task.reads)
    }

    /// Completes the reads from the bytes of `spans`, and returns the new reads that they leave for the next
    /// wave.
    pub fn complete(
        self,
        bytes: &[u8],
        map: &Map,
        context: &ReadContext<'v, '_>,
        workers: &WorkerPool,
    ) -> Result<Vec<Read<'v>>> {
        let (rows, heap) =
            self.held.as_ref().map_or_else(|| bytes.split_at(self.rows.len()), |rows| (rows, bytes));
        let rows = Window { at: self.rows.start, bytes: rows };
        // A block is left for the next wave even if its rows are here, because its heap is not.
        let follows_rows = self.looks_ahead || (rows.at >= map.heaps_at && !self.is_table());
        let followed = if follows_rows { rows } else { Window::default() };
        let windows = [Window { at: self.heap.start, bytes: heap }, followed];
        let is_cooperative = self.tasks.len() > 1;
        let left = workers.map(self.tasks, |ReadTask { reads, bulk, .. }| {
            let mut reader = Reader::new(context, windows);
            for read in reads {
                let bytes = &rows.bytes[read.region.start() - rows.at..][..read.region.bytes()];
                reader.complete(read, bytes)?;
            }
            if is_cooperative {
                cache::demote(windows[0].get(bulk.clone()).or(rows.get(bulk)).unwrap_or_default());
            }
            Ok(reader.finish()?)
        })?;
        Ok(left.into_iter().flatten().collect())
    }

    /// As `complete`, from a copy of the whole image.
    pub fn complete_from(self, image: &[u8], context: &ReadContext<'v, '_>) -> Result<Vec<Read<'v>>> {
        let mut staged = Vec::new();
        if self.is_table() {
            staged.resize(self.rows.len(), 0);
            for line in self.first().spans(0).into_iter().flat_map(Span::lines) {
                staged[line.host..][..line.width].copy_from_slice(&image[line.image..][..line.width]);
            }
        }
        let mut reader = Reader::new(context, [Window { at: 0, bytes: image }; 2]);
        for read in self.into_reads() {
            let bytes = if read.region.is_transposed() { &staged } else { &image[read.region.hull()] };
            reader.complete(read, bytes)?;
        }
        Ok(reader.finish()?)
    }
}
