//! Gives every block and heap of a value its place.
//!
//! The image is all blocks, the root first, then all heaps in the same order, then the scratch
//! arrays and arenas. Consecutive runs therefore take just two copies, one into each of the first two parts.

use std::ops::Range;

use super::block::{self, Block, Findings, Run, Temporaries};
use super::locks::Locks;
use super::referents::Referents;
use super::rounds::Measured;
use super::sharing::{self, Sharing};
use super::{Items, SplitLimits};
use crate::error::{FieldPath, Result};
use crate::image::map::{ImageStats, Map, PlacedRun};
use crate::layout::{Bounds, Extent, Form, Reach, Type, WORD};
use crate::workers::WorkerPool;

/// From this size on, a buffer's unused capacity is zeroed on the device rather than sent.
const ZEROED_BYTES: usize = 64 << 10;

pub struct Plan<'v> {
    pub(super) blocks: Vec<Block<'v>>,
    /// In the order of the image.
    pub(super) runs: Vec<Run>,
    pub(super) heaps_at: usize,
    /// Buffers' unused capacity that no run covers, to be zeroed on the device.
    pub spare_capacity: Vec<Range<usize>>,
    /// The scratch arrays, in order.
    pub scratch: Vec<Range<usize>>,
    pub arenas: Vec<Range<usize>>,
    /// Whether so much of what the runs cover is buffers' unused capacity that it pays to leave that out of a transfer.
    pub is_sparse: bool,
    pub referents: Referents,
    pub size: usize,
    pub stats: ImageStats,
    pub empty_elements: usize,
    // These are last, so that they are dropped after the blocks that borrow from them.
    /// Adapters' results.
    _temporaries: Temporaries<'v>,
    pub(super) locks: Option<Locks<'v>>,
}

impl<'v> Plan<'v> {
    /// Plans an image that starts with `root`. `path` is the prefix of the field paths in errors.
    pub fn new<I: Items<'v> + Clone>(
        root: I,
        path: &FieldPath,
        split_limits: SplitLimits,
        workers: &WorkerPool,
    ) -> Result<Self> {
        Self::from_root(I::TYPE, &|| Block::new(root.clone()), path, split_limits, workers)
    }

    fn from_root(
        ty: &'static Type,
        root: &dyn Fn() -> Block<'v>,
        path: &FieldPath,
        split_limits: SplitLimits,
        workers: &WorkerPool,
    ) -> Result<Self> {
        let reach = Reach::of(ty);
        // An inner pointer can lead into any target, and only blocks have a known place.
        let split_limits =
            SplitLimits { separate: split_limits.separate || reach.has_inner_pointers, ..split_limits };
        let locks = reach.has_locks.then(Locks::default);
        let measure =
            |sharing| Measured::new(root(), (&sharing, locks.as_ref()), path, split_limits, workers);
        // So can a `Weak` to any `Arc`'s target. With locks, one measurement keeps the guards in the order of taking.
        if reach.has_weak || reach.has_locks {
            let measured = measure(Sharing::always())?;
            return Ok(Self::place(measured, reach, locks.map(Locks::seal)));
        }
        let can_alias = reach.can_alias;
        let mut measured = measure(Sharing::by_count(can_alias))?;
        if sharing::has_missed_a_holder(&mut measured.found, &measured.shared) {
            measured = measure(Sharing::always())?;
        }
        if let Some(sharing) = sharing::correction(&measured.found, &mut measured.shared, can_alias) {
            // The earlier findings outlive this call, so no new `Arc` can reuse an address that `sharing` lists.
            measured = measure(sharing)?;
        }
        Ok(Self::place(measured, reach, None))
    }

    fn place(
        Measured { found, shared, rounds }: Measured<'v>,
        reach: Reach,
        locks: Option<Locks<'v>>,
    ) -> Self {
        let Findings {
            mut blocks,
            mut runs,
            pointers,
            empty_elements,
            spare_bytes,
            residents,
            temporaries,
            ..
        } = found;
        let is_device_only = |block: &&mut Block| block.form.is_device_only();
        // A gap tells an inner pointer to the end of one target from one to the start of the next.
        let gap = usize::from(reach.has_inner_pointers);
        let heaps_at = line_up(blocks.iter_mut().filter(|block| !is_device_only(block)), 0, gap);

        let mut spare_capacity = Vec::new();
        for (number, block) in blocks.iter().enumerate().filter(|(_, block)| !block.form.is_device_only()) {
            let (len, rows) = (block.len, block.extent.rows);
            if block.ty.flat && (len > 0 || rows == 0) {
                runs.push(Run::flat(number, 0..len));
            }
            if block.form == Form::Buffer && (rows - len) * block.ty.size >= ZEROED_BYTES {
                spare_capacity.push(block.place.start + len * block.ty.size..block.place.end);
            } else if rows > len {
                runs.push(Run::flat(number, len..rows));
            }
        }
        // They come in long stretches that are in order, which this sort merges.
        runs.sort_by_key(|run| (run.block, run.rows.start));
        let mut heaps_end = heaps_at;
        for run in &mut runs {
            run.heap = heaps_end..heaps_end + run.heap.len();
            heaps_end = run.heap.end;
        }

        let size = line_up(blocks.iter_mut().filter(is_device_only), heaps_end, gap);
        let places = |form| {
            let blocks = blocks.iter().filter(|block| block.form == form);
            blocks.map(|block| block.place.start..block.place.start + block.extent.bytes).collect()
        };
        let (scratch, arenas) = (places(Form::Scratch), places(Form::Arena));
        let zeroed: usize = spare_capacity.iter().map(Range::len).sum();
        let is_sparse = spare_bytes.saturating_sub(zeroed) >= ZEROED_BYTES.max((heaps_end - zeroed) / 2);
        let mut referents = Referents::new(residents, shared);
        if reach.has_inner_pointers {
            referents.index(&blocks);
        }
        let has_tables = blocks.iter().any(|block| block.region().is_transposed());
        let stats = ImageStats { bytes: heaps_end, pointers, blocks: blocks.len(), rounds, has_tables };
        Self {
            blocks,
            runs,
            heaps_at,
            spare_capacity,
            scratch,
            arenas,
            is_sparse,
            referents,
            size,
            stats,
            empty_elements,
            _temporaries: temporaries,
            locks,
        }
    }

    /// Sorts the large maps that hold no pointers, which measuring has had no need to.
    pub fn prepare(&self, workers: &WorkerPool) {
        block::prepare(self.blocks.iter().filter(|block| block.ty.flat), workers)
    }

    /// The position and extent of every block, in the order of the image.
    pub fn blocks(&self) -> Vec<(usize, Extent)> {
        let mut blocks: Vec<_> = self.blocks.iter().map(|block| (block.place.start, block.extent)).collect();
        blocks.sort_by_key(|(at, _)| *at);
        blocks
    }

    /// What read-back should remember of this plan, for an image that starts `memory`.
    pub fn map(&self, memory: &Bounds) -> Map {
        let runs = self.runs.iter().filter_map(|run| {
            let Block { ty, place, len, .. } = &self.blocks[run.block];
            (!ty.flat && run.rows.start < *len).then(|| PlacedRun {
                start: place.start + run.rows.start * ty.size,
                rows: run.rows.len(),
                row_size: ty.size,
                heap: run.heap.clone(),
            })
        });
        let mut bounds = memory.clone();
        (bounds.size, bounds.empty_elements) = (self.size, self.empty_elements);
        let (heaps_at, scratch) = (self.heaps_at, self.scratch.clone());
        Map {
            bounds,
            heaps_at,
            stats: self.stats,
            scratch,
            runs: runs.collect(),
            is_repacked: false,
            is_sparse: self.is_sparse,
            edited_bytes: 0,
        }
    }
}

/// Places `blocks` one after another from `start` on, at least `gap` bytes apart, and returns where they end.
fn line_up<'a, 'v: 'a>(blocks: impl Iterator<Item = &'a mut Block<'v>>, start: usize, gap: usize) -> usize {
    let (mut blocks, mut end) = (blocks.peekable(), start);
    while let Some(block) = blocks.next() {
        // Scratch arrays can add up to any size. The cap prevents overflow, and is still too large to allocate.
        let at = end.min(1 << 62).next_multiple_of(block.extent.align);
        end = (at + block.extent.bytes + gap)
            .next_multiple_of(blocks.peek().map_or(WORD, |next| next.extent.align));
        block.place = at..end;
    }
    end
}
