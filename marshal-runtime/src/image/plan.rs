//! Measures a whole value, and gives every block and heap its place.
//!
//! The image is all blocks, the root first, then all heaps in the same order. Consecutive runs
//! therefore always take just two copies, one into each half.

use std::ops::Range;

use super::element::{Element, Slot};
use super::map::{Bounds, Map, Stretch};
use super::measure::{Block, Findings, Job, Measurer, Rows, Run, Tally};
use super::pack::Packer;
use crate::crew::Crew;
use crate::error::{FieldPath, Result, Walk};
use crate::layout::{Extent, Form, WORD};

pub struct Plan<'v> {
    pub(super) blocks: Vec<Block<'v>>,
    /// In the order of the image.
    pub(super) runs: Vec<Run>,
    pub(super) heaps_at: usize,
    pub size: usize,
    /// What the root's address must be a multiple of.
    pub align: usize,
}

/// A root that is not an element of any slice.
struct Unsized<'v, V: ?Sized>(&'v V);

impl<'v, V: Element + ?Sized> Rows<'v> for Unsized<'v, V> {
    fn measure(&self, job: &Job, measurer: &mut Measurer<'v, '_>) -> Walk {
        V::pack(self.0, &Slot::at(0), measurer)?;
        measurer.cut(job.block, 0..1, Tally::default());
        Ok(())
    }

    fn pack(&self, _: Range<usize>, offset: usize, packer: &mut Packer) -> Walk {
        packer.zero(offset..offset + V::DEVICE_TYPE.size);
        V::pack(self.0, &Slot::at(offset), packer)
    }
}

impl<'v> Plan<'v> {
    /// Plans an image that starts with `items`. Errors are named from `path` on.
    pub fn new<T: Element>(items: &'v [T], form: Form, path: &FieldPath, crew: &Crew) -> Result<Self> {
        Self::from_root(Block::new(items, form), path, crew)
    }

    /// Plans an image that starts with the pointer and length of a slice or string.
    pub fn of_unsized<V: Element + ?Sized>(value: &'v V, crew: &Crew) -> Result<Self> {
        let (ty, form) = (V::DEVICE_TYPE, Form::One);
        let items = Box::new(Unsized(value));
        let root = Block { items, ty, len: 1, form, extent: Extent::of(ty, 1, form), at: 0 };
        Self::from_root(root, &FieldPath::default(), crew)
    }

    fn from_root(root: Block<'v>, path: &FieldPath, crew: &Crew) -> Result<Self> {
        let mut all = Findings::default();
        if root.ty.flat {
            all.runs.push(Run::flat(0, 0..root.len));
        } else {
            all.jobs.push(Job { block: 0, rows: 0..root.len, form: root.form, path: path.clone() });
        }
        all.blocks.push(root);
        while !all.jobs.is_empty() {
            let first_new = all.blocks.len();
            let wave = crew.map(std::mem::take(&mut all.jobs), |job| {
                let mut measurer = Measurer::new(first_new, &job.path);
                all.blocks[job.block].items.measure(&job, &mut measurer)?;
                Ok(measurer.found)
            })?;
            for found in wave {
                merge(&mut all, found, first_new);
            }
        }
        Ok(Self::place(all))
    }

    fn place(Findings { mut blocks, mut runs, align, .. }: Findings<'v>) -> Self {
        let align = align.max(blocks[0].extent.align);
        let mut end = 0usize;
        for (number, block) in blocks.iter_mut().enumerate() {
            block.at = end.next_multiple_of(block.extent.align);
            end = block.at + block.extent.bytes;
            if block.extent.rows > block.len {
                runs.push(Run::flat(number, block.len..block.extent.rows));
            }
        }
        let heaps_at = end.next_multiple_of(WORD);
        runs.sort_unstable_by_key(|run| (run.block, run.rows.start));
        let mut size = heaps_at;
        for run in &mut runs {
            run.heap = size..size + run.heap.len();
            size = run.heap.end;
        }
        Self { blocks, runs, heaps_at, size, align }
    }

    /// What read-back should remember of this plan, for an image at `base`.
    pub fn map(&self, base: usize) -> Map {
        let stretches = self.runs.iter().filter_map(|run| {
            let Block { ty, at, .. } = self.blocks[run.block];
            let start = at + run.rows.start * ty.size;
            (!ty.flat).then(|| Stretch {
                start,
                rows: run.rows.len(),
                row_size: ty.size,
                heap: run.heap.clone(),
            })
        });
        let bounds = Bounds { base, size: self.size };
        Map { bounds, align: self.align, heaps_at: self.heaps_at, stretches: stretches.collect() }
    }
}

/// Every job of a wave numbered its new blocks from `first_new`; this gives them their final numbers.
fn merge<'v>(all: &mut Findings<'v>, mut found: Findings<'v>, first_new: usize) {
    let shift = all.blocks.len() - first_new;
    let renumber = |block: &mut usize| *block += if *block >= first_new { shift } else { 0 };
    for run in &mut found.runs {
        renumber(&mut run.block);
        run.holes.iter_mut().for_each(|hole| renumber(&mut hole.block));
    }
    found.jobs.iter_mut().for_each(|job| renumber(&mut job.block));
    all.align = all.align.max(found.align);
    all.blocks.append(&mut found.blocks);
    all.runs.append(&mut found.runs);
    all.jobs.append(&mut found.jobs);
}
