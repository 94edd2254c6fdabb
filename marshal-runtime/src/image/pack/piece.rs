//! Groups a plan's runs into pieces that each fill one buffer, and packs them.

use std::cell::Cell;
use std::ops::Range;

use super::block::Run;
use super::packer::Packer;
use super::plan::Plan;
use crate::error::{BoxedResult, Result};
use crate::image::transpose::{copy_into, scratch_rows, to_columns};
use crate::image::tuning::{cache, pages};
use crate::layout::{Bounds, Region, Span, Strips};
use crate::workers::WorkerPool;

/// An image on the host is packed through a buffer of about this size, which stays in cache.
const SCRATCH_BYTES: usize = 128 << 10;
/// A thread keeps a staging buffer of up to this size for its next task.
const KEPT_STAGE_BYTES: usize = 1 << 20;

/// What one buffer carries in an upload: consecutive rows, laid out as `table`, then `plain`, then `heap`.
pub struct UploadPiece {
    runs: Range<usize>,
    /// The first row of the first run, and the end of the last run's.
    rows: (usize, usize),
    /// The rows, if they are of a transposed block.
    table: Option<Region>,
    /// The rows if they are not transposed, and any padding after them.
    plain: Range<usize>,
    heap: Range<usize>,
}

impl UploadPiece {
    fn table_bytes(&self) -> usize {
        self.table.map_or(0, |table| table.bytes())
    }

    pub fn bytes(&self) -> usize {
        self.table_bytes() + self.plain.len() + self.heap.len()
    }

    pub fn spans(&self) -> Vec<Span> {
        let mut spans = self.table.map_or_else(Vec::new, |table| table.spans(0));
        Span::append(&mut spans, self.plain.clone(), self.table_bytes());
        Span::append(&mut spans, self.heap.clone(), self.table_bytes() + self.plain.len());
        spans
    }

    /// The rows' place in the image, if they are not transposed and have a heap. They are first in the buffer.
    pub fn rows_with_heap(&self) -> Option<Range<usize>> {
        (self.table.is_none() && !self.heap.is_empty()).then(|| self.plain.clone())
    }

    /// Whether the buffer's first `bytes` are the image's.
    pub fn starts_the_image(&self, bytes: usize) -> bool {
        self.table.is_none() && self.plain.start == 0 && self.plain.end >= bytes
    }

    /// Appends `next` if it continues this piece and both fit in `limit`. Returns whether it did.
    fn extend(&mut self, next: &UploadPiece, limit: usize) -> bool {
        let table = match (self.table, next.table) {
            _ if self.bytes() + next.bytes() > limit || self.runs.end < next.runs.start => return false,
            (None, None) if self.plain.end == next.plain.start => None,
            // A table's later rows continue it; its first row starts another.
            (Some(table), Some(more)) if next.rows.0 > 0 => {
                self.plain.start = next.plain.start;
                Some(table.rows(0..table.len + more.len))
            }
            _ => return false,
        };
        (self.runs.end, self.rows.1) = (next.runs.end, next.rows.1);
        (self.table, self.plain.end, self.heap.end) = (table, next.plain.end, next.heap.end);
        true
    }
}

impl Plan<'_> {
    /// Pieces that cover the image, but for `spare_capacity` and `scratch`. `limit` gives a piece's size from the
    /// bytes before it, and whether it is of a table. Only a run that cannot be cut makes a larger one.
    pub fn pieces(&self, limit: impl Fn(usize, bool) -> usize) -> Vec<UploadPiece> {
        self.pieces_without(&[], limit)
    }

    /// As `pieces`, without the runs that are `sent`, in ascending order.
    pub fn pieces_without(&self, sent: &[usize], limit: impl Fn(usize, bool) -> usize) -> Vec<UploadPiece> {
        let parts = self.runs.iter().map(|run| run.rows.clone()).enumerate();
        self.cut(parts.filter(|(number, _)| sent.binary_search(number).is_err()), limit)
    }

    /// Groups `parts` into pieces. They are in order, and each is a run's number with some of its rows.
    fn cut(
        &self,
        parts: impl Iterator<Item = (usize, Range<usize>)>,
        limit: impl Fn(usize, bool) -> usize,
    ) -> Vec<UploadPiece> {
        let mut pieces: Vec<UploadPiece> = Vec::new();
        let mut before = 0;
        for (number, mut rows) in parts {
            let block = &self.blocks[self.runs[number].block];
            let divisible = block.ty.size > 0 && (block.ty.flat || rows.start >= block.len);
            loop {
                let limit = limit(before, block.region().is_transposed());
                let take = if divisible { (limit / block.ty.size).max(1) } else { usize::MAX };
                let end = rows.start + take.min(rows.len());
                let piece = self.piece(number, rows.start..end);
                before += piece.bytes();
                if !pieces.last_mut().is_some_and(|last| last.extend(&piece, limit)) {
                    pieces.push(piece);
                }
                rows.start = end;
                if rows.is_empty() {
                    break;
                }
            }
        }
        pieces
    }

    fn piece(&self, number: usize, rows: Range<usize>) -> UploadPiece {
        let run = &self.runs[number];
        let block = &self.blocks[run.block];
        let region = block.region().rows(rows.clone());
        let rows_end = region.start() + region.bytes();
        let end = if rows.end < block.extent.rows { rows_end } else { block.place.end };
        let table = region.is_transposed().then_some(region);
        let plain = if table.is_some() { rows_end } else { region.start() }..end;
        UploadPiece {
            runs: number..number + 1,
            rows: (rows.start, rows.end),
            table,
            plain,
            heap: run.heap.clone(),
        }
    }

    fn parts(&self, piece: &UploadPiece) -> impl Iterator<Item = (usize, Range<usize>)> {
        piece.runs.clone().map(|number| {
            let rows = &self.runs[number].rows;
            let first = if number == piece.runs.start { piece.rows.0 } else { rows.start };
            (number, first..if number + 1 == piece.runs.end { piece.rows.1 } else { rows.end })
        })
    }

    /// As `pack`, with the threads of `workers` each taking about `task_bytes` at a time.
    pub fn pack_in_parallel(
        &self,
        piece: &UploadPiece,
        task_bytes: usize,
        bounds: &Bounds,
        buffer: &mut [u8],
        workers: &WorkerPool,
    ) -> Result<()> {
        thread_local! {
            /// A task is packed here, in this core's cache, and then streamed to the buffer.
            static STAGE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
        }
        if piece.bytes() <= task_bytes || piece.table.is_some() {
            return Ok(self.pack(piece, bounds, buffer)?);
        }
        let (mut rows, mut heaps) = buffer.split_at_mut(piece.plain.len());
        let tasks = self.cut(self.parts(piece), |_, _| task_bytes).into_iter().map(|task| {
            let room = rows.split_off_mut(..task.plain.len()).zip(heaps.split_off_mut(..task.heap.len()));
            (task, room.expect("the tasks make up the piece"))
        });
        let packed = workers.map(tasks.collect(), |(task, (rows, heap))| {
            // `try_with`, because a transfer can run in another thread-local's destructor, after `STAGE` is gone.
            let mut stage = STAGE.try_with(Cell::take).unwrap_or_default();
            stage.resize(stage.len().max(task.bytes()), 0);
            self.pack(&task, bounds, &mut stage)?;
            let (staged_rows, staged_heap) = stage[..task.bytes()].split_at(rows.len());
            cache::stream(rows, staged_rows);
            cache::stream(heap, staged_heap);
            if stage.len() <= KEPT_STAGE_BYTES {
                _ = STAGE.try_with(|kept| kept.set(stage));
            }
            Ok(())
        });
        packed.map(drop)
    }

    /// Overwrites the first `piece.bytes()` of `buffer`, for an image in `bounds`.
    pub fn pack(&self, piece: &UploadPiece, bounds: &Bounds, buffer: &mut [u8]) -> BoxedResult {
        let heaps_at = piece.table_bytes() + piece.plain.len();
        let mut written = piece.table_bytes();
        let mut scratch = Vec::new();
        for (number, rows) in self.parts(piece) {
            let run = &self.runs[number];
            let block = &self.blocks[run.block];
            let heap_at = heaps_at + run.heap.start - piece.heap.start;
            let start = block.region().rows(rows.clone()).start();
            let Some(table) = piece.table else {
                let offset = start - piece.plain.start;
                buffer[written..offset].fill(0);
                written = offset + rows.len() * block.ty.size;
                self.pack_rows(run, rows.clone(), bounds, buffer, offset, heap_at)?;
                continue;
            };
            let (size, strips) = (block.ty.size, Strips::of(block.ty));
            let step = if block.ty.flat { scratch_rows(size) } else { rows.len() };
            for first in rows.clone().step_by(step) {
                let count = step.min(rows.end - first);
                scratch.resize(count * size + run.heap.len(), 0);
                self.pack_rows(run, first..first + count, bounds, &mut scratch, 0, count * size)?;
                let (records, heap) = scratch.split_at(count * size);
                let row = (start - table.start()) / size + first - rows.start;
                to_columns(&strips, records, size, &mut buffer[..table.bytes()], row);
                buffer[heap_at..][..heap.len()].copy_from_slice(heap);
            }
        }
        buffer[written..heaps_at].fill(0);
        Ok(())
    }

    fn pack_rows(
        &self,
        run: &Run,
        rows: Range<usize>,
        bounds: &Bounds,
        buffer: &mut [u8],
        offset: usize,
        heap_at: usize,
    ) -> BoxedResult {
        let block = &self.blocks[run.block];
        let mut packer = Packer::new(buffer, heap_at, run, self, bounds);
        if rows.start < block.len {
            block.items.pack(rows, offset, &mut packer)?;
        } else {
            // Rows beyond the length: a table's padding, or a buffer's unused capacity.
            packer.zero(offset..offset + rows.len() * block.ty.size);
        }
        packer.finish()
    }

    /// The image without its scratch arrays in one buffer, for an image in `bounds`.
    pub fn to_vec(&self, bounds: &Bounds) -> Result<Vec<u8>> {
        let (mut image, mut buffer) = (pages::zeroed_bytes(self.stats.bytes)?, Vec::new());
        for piece in self.pieces(|_, _| SCRATCH_BYTES) {
            buffer.resize(piece.bytes(), 0);
            self.pack(&piece, bounds, &mut buffer)?;
            copy_into(&mut image, piece.spans(), &buffer);
        }
        Ok(image)
    }
}
