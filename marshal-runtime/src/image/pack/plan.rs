//! Measures a whole value, and gives every block and heap its place.
//!
//! The image is all blocks, the root first, then all heaps in the same order, then the scratch
//! arrays. Consecutive runs therefore take just two copies, one into each of the first two parts.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::block::{Block, Findings, Identity, Job, Run, Temporaries};
use super::measure::Measurer;
use super::{Grain, Items};
use crate::crew::Crew;
use crate::error::{FieldPath, Result};
use crate::image::map::{Map, Outline, Stretch};
use crate::layout::{Bounds, Extent, Form, WORD};

/// From this size on, a buffer's spare room is zeroed on the device rather than sent.
const ZEROED_BYTES: usize = 64 << 10;

pub struct Plan<'v> {
    pub(super) blocks: Vec<Block<'v>>,
    /// In the order of the image.
    pub(super) runs: Vec<Run>,
    pub(super) heaps_at: usize,
    /// Buffers' spare room that no run covers.
    pub spare: Vec<Range<usize>>,
    /// The scratch arrays, with their padding.
    pub scratch: Vec<Range<usize>>,
    pub size: usize,
    pub outline: Outline,
    /// What the root's address must be a multiple of.
    pub align: usize,
    pub empty_elements: usize,
    /// Last, so that they are dropped after the blocks that borrow from them.
    _temporaries: Temporaries<'v>,
}

impl<'v> Plan<'v> {
    /// Plans an image that starts with `root`. Errors are named from `path` on.
    pub fn new(root: impl Items<'v>, path: &FieldPath, grain: Grain, crew: &Crew) -> Result<Self> {
        Self::from_root(Block::new(root), path, grain, crew)
    }

    fn from_root(root: Block<'v>, path: &FieldPath, grain: Grain, crew: &Crew) -> Result<Self> {
        let (mut all, mut shared) = (Findings::default(), FxHashMap::default());
        if !root.ty.flat {
            all.jobs.push(Job { block: 0, rows: 0..root.len, path: path.clone(), level: 0 });
        }
        all.blocks.push(root);
        let mut rounds = 0;
        while !all.jobs.is_empty() {
            rounds += 1;
            let first_new = all.blocks.len();
            let wave = crew.map(std::mem::take(&mut all.jobs), |job| {
                let mut measurer = Measurer::new(grain, first_new, &job);
                all.blocks[job.block].items.measure(&job, &mut measurer)?;
                Ok(measurer.found)
            })?;
            for found in wave {
                merge(&mut all, &mut shared, found, first_new);
            }
        }
        Ok(Self::place(all, rounds))
    }

    fn place(found: Findings<'v>, rounds: usize) -> Self {
        let Findings { mut blocks, mut runs, align, pointers, empty_elements, temporaries, .. } = found;
        let is_scratch = |block: &&mut Block| block.form == Form::Scratch;
        let heaps_at = line_up(blocks.iter_mut().filter(|block| !is_scratch(block)), 0);

        let mut spare = Vec::new();
        for (number, block) in blocks.iter().enumerate().filter(|(_, block)| block.form != Form::Scratch) {
            let (len, rows) = (block.len, block.extent.rows);
            if block.ty.flat && (len > 0 || rows == 0) {
                runs.push(Run::flat(number, 0..len));
            }
            if block.form == Form::Buffer && (rows - len) * block.ty.size >= ZEROED_BYTES {
                spare.push(block.place.start + len * block.ty.size..block.place.end);
            } else if rows > len {
                runs.push(Run::flat(number, len..rows));
            }
        }
        runs.sort_unstable_by_key(|run| (run.block, run.rows.start));
        let mut heaps_end = heaps_at;
        for run in &mut runs {
            run.heap = heaps_end..heaps_end + run.heap.len();
            heaps_end = run.heap.end;
        }

        let size = line_up(blocks.iter_mut().filter(is_scratch), heaps_end);
        let scratch = blocks.iter().filter(|block| block.form == Form::Scratch);
        let mut scratch: Vec<_> = scratch.map(|block| block.place.clone()).collect();
        if let Some(first) = scratch.first_mut() {
            first.start = heaps_end;
        }
        let has_tables = blocks.iter().any(|block| block.region().is_transposed());
        let outline = Outline { bytes: heaps_end, pointers, rounds, has_tables };
        let align = align.max(blocks[0].extent.align);
        Self {
            blocks,
            runs,
            heaps_at,
            spare,
            scratch,
            size,
            outline,
            align,
            empty_elements,
            _temporaries: temporaries,
        }
    }

    /// The position and extent of every block, in the order of the image.
    pub fn blocks(&self) -> Vec<(usize, Extent)> {
        let mut blocks: Vec<_> = self.blocks.iter().map(|block| (block.place.start, block.extent)).collect();
        blocks.sort_by_key(|(at, _)| *at);
        blocks
    }

    /// What read-back should remember of this plan, for an image that starts `memory`.
    pub fn map(&self, memory: &Bounds) -> Map {
        let stretches = self.runs.iter().filter_map(|run| {
            let Block { ty, place, len, .. } = &self.blocks[run.block];
            (!ty.flat && run.rows.start < *len).then(|| Stretch {
                start: place.start + run.rows.start * ty.size,
                rows: run.rows.len(),
                row_size: ty.size,
                heap: run.heap.clone(),
            })
        });
        let mut bounds = memory.clone();
        (bounds.size, bounds.empty_elements) = (self.size, self.empty_elements);
        let (align, heaps_at, scratch) = (self.align, self.heaps_at, self.scratch.clone());
        Map { bounds, align, heaps_at, outline: self.outline, scratch, stretches: stretches.collect() }
    }
}

/// Places `blocks` one after another from `start` on, and returns where they end.
fn line_up<'a, 'v: 'a>(blocks: impl Iterator<Item = &'a mut Block<'v>>, start: usize) -> usize {
    let (mut blocks, mut end) = (blocks.peekable(), start);
    while let Some(block) = blocks.next() {
        // Scratch arrays can ask for any size, and this one is refused just the same.
        let at = end.min(1 << 62).next_multiple_of(block.extent.align);
        end =
            (at + block.extent.bytes).next_multiple_of(blocks.peek().map_or(WORD, |next| next.extent.align));
        block.place = at..end;
    }
    end
}

/// Every job of a wave numbered its new blocks from `first_new`. This gives them their final numbers,
/// and drops a shared block that an earlier job has found.
fn merge<'v>(
    all: &mut Findings<'v>,
    shared: &mut FxHashMap<Identity, usize>,
    mut found: Findings<'v>,
    first_new: usize,
) {
    let (first_kept, mut identities) = (all.blocks.len(), found.shared.iter().peekable());
    let mut numbers = Vec::with_capacity(found.blocks.len());
    for (index, block) in found.blocks.drain(..).enumerate() {
        let number = match identities.next_if(|(shared_index, _)| *shared_index == index) {
            Some((_, identity)) => *shared.entry(*identity).or_insert(all.blocks.len()),
            None => all.blocks.len(),
        };
        if number == all.blocks.len() {
            all.blocks.push(block);
        }
        numbers.push(number);
    }
    let renumber =
        |block: &mut usize| *block = block.checked_sub(first_new).map_or(*block, |new| numbers[new]);
    for run in &mut found.runs {
        renumber(&mut run.block);
        run.holes.iter_mut().for_each(|hole| renumber(&mut hole.block));
    }
    found.jobs.retain_mut(|job| {
        let is_new = job.block >= first_new;
        renumber(&mut job.block);
        !is_new || job.block >= first_kept
    });
    all.align = all.align.max(found.align);
    all.empty_elements = all.empty_elements.saturating_add(found.empty_elements);
    all.pointers += found.pointers;
    all.runs.append(&mut found.runs);
    all.jobs.append(&mut found.jobs);
    all.temporaries.0.append(&mut found.temporaries.0);
}
