//! Finds places for what edits add to an image.

use std::ops::Range;

use crate::access::Store;
use crate::backend::{ALIGN, Allocation};
use crate::error::{Error, Result};
use crate::image::pack::Plan;
use crate::layout::{Bounds, Extent, Reach, WORD};

/// The image grows by at least this. Each step doubles what it has grown by, up to an eighth of the value and
/// `STEP_BYTES`, so that there are few segments and little unused room.
const LEAST_STEP_BYTES: usize = 4 << 10;
const STEP_BYTES: usize = 1 << 20;

/// A value's memory with what a batch has added so far. Dropping it takes that back.
#[derive(Clone)]
pub struct Room {
    pub memory: Allocation,
    /// As `EditSpace::free` and `Map::edited_bytes`.
    pub free: Range<usize>,
    pub edited_bytes: usize,
    /// Positions and addresses agree modulo this, so that a clone can keep every position.
    align: usize,
}

impl Room {
    pub fn of(store: &Store) -> Result<Self> {
        let map = store.map()?;
        let mut memory = store.for_transfer()?.trimmed(map.bounds.size);
        memory.add_empty_elements(map.bounds.empty_elements);
        let align = Reach::of(store.root).align.max(ALIGN);
        Ok(Self { memory, free: store.edit_space.free.clone(), edited_bytes: map.edited_bytes, align })
    }

    pub fn bounds(&self) -> &Bounds {
        self.memory.bounds()
    }

    /// Whether none of `range` is part of the value.
    pub fn is_unused(&self, range: Range<usize>) -> bool {
        range.start >= self.memory.size() || (self.free.start <= range.start && range.end <= self.free.end)
    }

    pub fn overlaps_unused(&self, range: Range<usize>) -> bool {
        range.end > self.memory.size() || (range.start < self.free.end && self.free.start < range.end)
    }

    /// The addresses of the free room.
    pub fn free_addresses(&self) -> Range<usize> {
        let start = if self.free.is_empty() { 0 } else { self.bounds().address_of(self.free.start) };
        start..start + self.free.len()
    }

    /// The position for one target.
    pub fn take(&mut self, extent: Extent) -> Result<usize> {
        if self.bounds().is_separate() {
            let at = self.memory.size().next_multiple_of(extent.align);
            return self.growing(|memory| memory.grow_exactly(at, &extent)).map(|()| at);
        }
        let (bytes, start) =
            (extent.bytes.next_multiple_of(WORD), self.free.start.next_multiple_of(extent.align));
        if start + bytes <= self.free.end {
            self.free.start = start + bytes;
            return Ok(start);
        }
        let (most, align) = ((self.memory.size() - self.edited_bytes) / 8 + STEP_BYTES, self.align);
        let step = self.edited_bytes.clamp(LEAST_STEP_BYTES, most).max(bytes).next_multiple_of(WORD);
        let added = match self.growing(|memory| memory.grow(bytes, step, align)) {
            Err(Error::OutOfMemory { .. }) if step > bytes => {
                self.growing(|memory| memory.grow(bytes, bytes, align))
            }
            added => added,
        }?;
        if added.len() - bytes > self.free.len() {
            self.free = added.start + bytes..added.end / WORD * WORD;
        }
        Ok(added.start)
    }

    /// The position for the image of `plan`, whose types are aligned to at most `align`, and a view of that place.
    pub fn take_for(&mut self, plan: &Plan, align: usize) -> Result<(usize, Allocation)> {
        self.memory.add_empty_elements(plan.empty_elements);
        let blocks = plan.blocks();
        // A target in a heap is aligned by its address, and only a block depends on where the image starts.
        let align = blocks.iter().map(|(_, extent)| extent.align).fold(align, usize::max);
        if !self.bounds().is_separate() {
            let at = self.take(Extent { rows: 0, bytes: plan.size, align })?;
            return Ok((at, self.memory.part(at..at + plan.size)));
        }
        let at = self.memory.size().next_multiple_of(align);
        for (position, extent) in &blocks {
            self.growing(|memory| memory.grow_exactly(at + position, extent))?;
        }
        Ok((at, self.memory.tail(at, plan.size)))
    }

    fn growing<R>(&mut self, grow: impl FnOnce(&mut Allocation) -> Result<R>) -> Result<R> {
        let (before, grown) = (self.memory.size(), grow(&mut self.memory));
        self.edited_bytes += self.memory.size() - before;
        grown
    }
}
