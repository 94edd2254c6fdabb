//! Walks a value once to find its size, and the places at which to cut it.
//!
//! A small target stays in the *heap* of the elements that point to it. One that is large, or has
//! much hanging from it, is detached as a *block*, and cut into *runs* that pack on their own. What
//! is too long, too deep or too much for one job is left to later jobs. All of this depends on the
//! value alone, never on the threads, so the image is always the same.

use std::ops::Range;

use super::element::{Element, Sink, Slot, as_bytes};
use super::pack::Packer;
use super::prefetch;
use crate::error::{Error, FieldPath, Step, Walk};
use crate::layout::{Extent, Form, Type};

/// A run ends once it has this many bytes, and a target that has as many is detached.
const RUN_BYTES: usize = 128 << 10;
/// The most elements a job starts with.
const JOB_ELEMENTS: usize = 4096;
/// After this many pointers a job leaves the rest to others.
const JOB_POINTERS: usize = 32 << 10;
/// Into how many jobs the rest of an array is split.
const FAN_OUT: usize = 16;
/// Bounds the recursion of measuring and of packing.
const JOB_DEPTH: usize = 128;

/// A block's elements, with their type erased.
pub trait Rows<'v>: Send + Sync {
    fn measure(&self, job: &Job, measurer: &mut Measurer<'v, '_>) -> Walk;
    fn pack(&self, rows: Range<usize>, offset: usize, packer: &mut Packer) -> Walk;
}

impl<'v, T: Element> Rows<'v> for &'v [T] {
    fn measure(&self, job: &Job, measurer: &mut Measurer<'v, '_>) -> Walk {
        measurer.walk(self, job.rows.clone(), job.form, &Slot::at(0), Some(job.block)).map(drop)
    }

    fn pack(&self, rows: Range<usize>, offset: usize, packer: &mut Packer) -> Walk {
        packer.elements(&self[rows], offset)
    }
}

pub struct Block<'v> {
    pub items: Box<dyn Rows<'v> + 'v>,
    pub ty: &'static Type,
    pub len: usize,
    pub form: Form,
    pub extent: Extent,
    /// Its offset in the image, once placed.
    pub at: usize,
}

impl<'v> Block<'v> {
    pub fn new<T: Element>(items: &'v [T], form: Form) -> Self {
        let extent = Extent::of(T::DEVICE_TYPE, items.len(), form);
        match as_bytes(items) {
            // Bytes can be cut anywhere, however large one element is.
            Some(bytes) if form != Form::Table => {
                let extent = Extent { rows: bytes.len(), ..extent };
                Self { items: Box::new(bytes), ty: Type::BYTE, len: bytes.len(), form, extent, at: 0 }
            }
            _ => Self { items: Box::new(items), ty: T::DEVICE_TYPE, len: items.len(), form, extent, at: 0 },
        }
    }
}

pub struct Run {
    pub block: usize,
    pub rows: Range<usize>,
    /// From zero until placed.
    pub heap: Range<usize>,
    pub holes: Box<[Hole]>,
}

impl Run {
    /// Rows that point to nothing.
    pub fn flat(block: usize, rows: Range<usize>) -> Self {
        Self { block, rows, heap: 0..0, holes: Box::new([]) }
    }
}

/// A pointer to a block, known by its number among the non-null pointers that its run packs.
pub struct Hole {
    pub pointer: usize,
    pub block: usize,
}

/// Rows of a block that are yet to be measured.
pub struct Job {
    pub block: usize,
    pub rows: Range<usize>,
    pub form: Form,
    pub path: FieldPath,
}

#[derive(Default)]
pub struct Findings<'v> {
    pub blocks: Vec<Block<'v>>,
    pub runs: Vec<Run>,
    pub jobs: Vec<Job>,
    /// The widest alignment of any target.
    pub align: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    heap: usize,
    pointers: usize,
    holes: usize,
}

pub struct Measurer<'v, 'j> {
    pub found: Findings<'v>,
    /// The number that this job gives its first new block.
    first_block: usize,
    path: &'j FieldPath,
    /// What no run has taken yet.
    heap: usize,
    pointers: usize,
    holes: Vec<Hole>,
    depth: usize,
    visited: usize,
}

impl<'v> Sink<'v> for Measurer<'v, '_> {
    const WRITES: bool = false;

    #[inline(always)]
    fn put(&mut self, _: usize, _: &[u8]) {}

    #[inline(always)]
    fn point<T: Element>(&mut self, slot: &Slot, items: &'v [T], form: Form) -> Walk {
        if form.is_null(items.len()) {
            return Ok(());
        }
        self.pointers += 1;
        self.visited += 1;
        let extent = Extent::of(T::DEVICE_TYPE, items.len(), form);
        self.found.align = self.found.align.max(extent.align);
        if T::DEVICE_TYPE.flat && extent.bytes < RUN_BYTES {
            self.heap += extent.reserved();
            return Ok(());
        }
        self.descend(slot, items, form, extent)
    }

    fn refuse(&self, slot: &Slot, reason: String) -> Box<Error> {
        Error::value(&self.path.along(&slot.trail), reason).into()
    }
}

impl<'v, 'j> Measurer<'v, 'j> {
    pub fn new(first_block: usize, path: &'j FieldPath) -> Self {
        let (found, holes) = Default::default();
        Self { found, first_block, path, heap: 0, pointers: 0, holes, depth: 0, visited: 0 }
    }

    fn descend<T: Element>(&mut self, slot: &Slot, items: &'v [T], form: Form, extent: Extent) -> Walk {
        let pointer = self.pointers;
        let large = items.len() >= JOB_ELEMENTS || extent.bytes >= RUN_BYTES;
        let block = if T::DEVICE_TYPE.flat {
            let block = self.detach(items, form);
            let len = self.found.blocks[block - self.first_block].len;
            self.found.runs.push(Run::flat(block, 0..len));
            Some(block)
        } else if large || self.depth == JOB_DEPTH || self.is_spent() {
            let block = self.detach(items, form);
            self.postpone(block, 0..items.len(), JOB_ELEMENTS, form, slot);
            Some(block)
        } else {
            self.depth += 1;
            let block = self.walk(items, 0..items.len(), form, slot, None)?;
            self.depth -= 1;
            block
        };
        match block {
            Some(block) => self.holes.push(Hole { pointer, block }),
            None => self.heap += extent.reserved(),
        }
        Ok(())
    }

    /// Measures `rows`, and returns the block that they are in, if they are or had to be detached.
    fn walk<T: Element>(
        &mut self,
        items: &'v [T],
        rows: Range<usize>,
        form: Form,
        slot: &Slot,
        mut block: Option<usize>,
    ) -> Walk<Option<usize>> {
        let before = Tally { heap: self.heap, pointers: self.pointers, holes: self.holes.len() };
        let mut uncut = rows.start;
        for (index, item) in rows.clone().zip(&items[rows.clone()]) {
            prefetch::value(item);
            T::pack(item, &slot.part(0, (form != Form::One).then_some(Step::Index(index))), self)?;

            let next = index + 1;
            let full = self.heap - before.heap + (next - uncut) * T::DEVICE_TYPE.size >= RUN_BYTES;
            let last = next == rows.end;
            let give_up = !last && self.is_spent();
            if full || give_up || (last && block.is_some()) {
                let block = *block.get_or_insert_with(|| self.detach(items, form));
                self.cut(block, uncut..next, before);
                uncut = next;
                if give_up {
                    let share = (rows.end - next).div_ceil(FAN_OUT).max(next - rows.start);
                    self.postpone(block, next..rows.end, share, form, slot);
                    break;
                }
            }
        }
        Ok(block)
    }

    #[inline(always)]
    fn is_spent(&self) -> bool {
        self.visited >= JOB_POINTERS
    }

    fn detach<T: Element>(&mut self, items: &'v [T], form: Form) -> usize {
        self.found.blocks.push(Block::new(items, form));
        self.first_block + self.found.blocks.len() - 1
    }

    /// Makes a run of all that was measured since `before`.
    pub fn cut(&mut self, block: usize, rows: Range<usize>, before: Tally) {
        let holes = self.holes.drain(before.holes..);
        let holes = holes.map(|hole| Hole { pointer: hole.pointer - before.pointers, ..hole }).collect();
        self.found.runs.push(Run { block, rows, heap: 0..self.heap - before.heap, holes });
        (self.heap, self.pointers) = (before.heap, before.pointers);
    }

    fn postpone(&mut self, block: usize, rows: Range<usize>, share: usize, form: Form, slot: &Slot) {
        let path = self.path.along(&slot.trail);
        for start in rows.clone().step_by(share) {
            let rows = start..rows.end.min(start + share);
            self.found.jobs.push(Job { block, rows, form, path: path.clone() });
        }
    }
}
