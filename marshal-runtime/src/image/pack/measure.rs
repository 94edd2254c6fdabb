//! Walks a value once to find its size, and the places at which to cut it. What is too long, too
//! deep or too much for one task is left to later tasks.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;

use super::block::{Block, Detached, Findings, Hole, Identity, MeasureTask, Rows, Run, Target};
use super::group::{Group, Member, MemberPlace};
use super::holder::AnyHolder;
use super::inner::{GAP, HostTarget};
use super::locks::Locks;
use super::shared::Holding;
use super::sharing::Sharing;
use super::{Holder, Items, Lock, Referent, SplitLimits};
use crate::error::{BoxedResult, Error, FieldPath, Step};
use crate::image::element::{MOST_LEVELS, too_deep};
use crate::image::{Element, Sink, Slot};
use crate::layout::Form;

/// Into how many tasks the rest of an array is split.
const FAN_OUT: usize = 16;

/// A `Measurer`'s counters at one moment: what has been measured but not yet put in a run. Every box takes one, so it
/// is small enough for registers.
#[derive(Clone, Copy)]
struct Tally {
    heap: usize,
    pointers: usize,
}

/// What all `Measurer`s of a round have in common.
#[derive(Clone, Copy)]
pub struct Round<'v, 'j> {
    pub split_limits: SplitLimits,
    pub sharing: &'j Sharing<'j>,
    /// Whether the path of every shared target's holder is kept, for errors within the target.
    pub keeps_paths: bool,
    /// Whether the targets in heaps are indexed, for inner pointers to find.
    pub indexes_targets: bool,
    /// Set if the value can have pointers behind locks. It is then measured on the thread that owns this.
    pub locks: Option<&'j Locks<'v>>,
    /// The number that each `Measurer` gives its first new block.
    pub first_block: usize,
}

/// Measures a batch of tasks, one after another.
pub struct Measurer<'v, 'j> {
    pub found: Findings<'v>,
    round: Round<'v, 'j>,
    /// From this size on a target is a hole. It is zero if targets are indexed or separate.
    hole_bytes: usize,
    /// The path and level of the task's block.
    path: FieldPath,
    first_level: usize,
    /// The `pointers` at which the task leaves the rest to others.
    most_pointers: usize,
    heap: usize,
    pointers: usize,
    /// In the order of their pointers.
    holes: Vec<Hole>,
    /// Those of the group's run that is about to be cut.
    members: Vec<Member>,
    /// How many pointers deep this task is now, and the most that it may go.
    depth: usize,
    deepest: usize,
    /// From depth `deep` on, the targets being measured are kept in `ancestors` with their lengths, to detect
    /// short cycles.
    deep: usize,
    ancestors: Vec<(Identity, usize)>,
}

impl<'v> Sink<'v> for Measurer<'v, '_> {
    const WRITES: bool = false;

    #[inline(always)]
    fn put(&mut self, _: usize, _: &[u8]) {}

    #[inline(always)]
    fn point<I: Items<'v>>(&mut self, slot: &Slot, items: I) -> BoxedResult {
        if self.count(&items) { self.target(slot, items) } else { Ok(()) }
    }

    fn share<H: Holder>(&mut self, slot: &Slot, holder: &'v H) -> BoxedResult {
        let items = holder.items();
        if !self.count(&items) {
            return Ok(());
        }
        let identity = (items.address(), holder.items_type());
        if self.round.sharing.is_shared(&identity, || holder.count()) {
            self.hold(slot, holder, items.address());
            return Ok(());
        }
        self.found.unshared.extend(self.round.sharing.can_alias.then_some(identity));
        self.target(slot, items)
    }

    fn temporary<T: Element + 'v>(&mut self, slot: &Slot, value: T) -> BoxedResult {
        if const { T::MARSHAL_TYPE.flat } {
            return Ok(());
        }
        // The value is kept while the findings mention it: if an `Arc` in it were freed, another could get
        // the same address and be taken for the same target.
        let mentions = |found: &Findings| found.blocks.len() + found.holdings.len() + found.unshared.len();
        let (value, before) = (Arc::new(value), mentions(&self.found));
        let (pointer, kept) = (Arc::as_ptr(&value), self.found.temporaries.0.len());
        match self.round.locks {
            Some(locks) => locks.keep(value),
            None => self.found.temporaries.0.push(value),
        }
        // SAFETY: only blocks, holdings and later guards keep references into the value, and it is dropped after them,
        // with the `Locks` or with its `Findings` or `Plan`. It is dropped early, below, only if none has been added.
        T::marshal_pack(unsafe { &*pointer }, slot, self)?;
        if mentions(&self.found) == before {
            self.found.temporaries.keep_first(kept);
        }
        Ok(())
    }

    fn refer(&mut self, slot: &Slot, referent: Referent) -> BoxedResult {
        if let Referent::Resident { key, store, .. } = referent {
            self.found.residents.entry(key).or_insert_with(|| (store(), self.path.along(&slot.trail)));
        }
        Ok(())
    }

    fn locked<L: Lock>(&mut self, slot: &Slot, lock: &'v L) -> BoxedResult {
        let Some(locks) = self.round.locks.filter(|_| !L::Value::MARSHAL_TYPE.flat) else { return Ok(()) };
        // SAFETY: this is the thread that owns the locks, and they are dropped after the blocks that keep the value.
        let value = unsafe { locks.hold(lock) }.map_err(|reason| self.refuse(slot, reason))?;
        L::Value::marshal_pack(value, slot, self)
    }

    fn refuse(&self, slot: &Slot, reason: String) -> Box<Error> {
        Error::value(&self.path.along(&slot.trail), reason).into()
    }
}

impl<'v, 'j> Measurer<'v, 'j> {
    pub fn new(round: Round<'v, 'j>) -> Self {
        let (found, path, holes, members, ancestors) = Default::default();
        let (first_level, most_pointers, heap, pointers, depth, deep, deepest) = Default::default();
        let hole_bytes = if round.split_limits.separate || round.indexes_targets {
            0
        } else {
            round.split_limits.run_bytes
        };
        Self {
            found,
            round,
            hole_bytes,
            path,
            first_level,
            most_pointers,
            heap,
            pointers,
            holes,
            members,
            depth,
            deep,
            ancestors,
            deepest,
        }
    }

    /// Measures `task`, whose block is among `blocks`, and takes its path.
    pub fn run(&mut self, task: &mut MeasureTask, blocks: &[Block<'v>]) -> BoxedResult {
        self.most_pointers = self.round.split_limits.task_pointers;
        self.begin(std::mem::take(&mut task.path), task.level);
        self.measure_rows(&*blocks[task.block].items, task.block, task.rows.clone(), &Slot::at(0))
    }

    fn begin(&mut self, path: FieldPath, level: usize) {
        (self.path, self.first_level) = (path, level);
        self.deepest = self.round.split_limits.task_depth.min(MOST_LEVELS - level);
        self.deep = self.deepest / 2;
        self.ancestors.clear();
    }

    /// Leaves the shared target at `address` to the next round.
    #[inline(never)]
    fn hold(&mut self, slot: &Slot, holder: &'v dyn AnyHolder<'v>, address: usize) {
        self.holes.push(Hole { pointer: self.pointers, target: Detached::Shared(self.found.holdings.len()) });
        self.found.holdings.push(Holding { holder, address, level: self.level() });
        if self.round.keeps_paths {
            self.found.holding_paths.push(self.path.along(&slot.trail));
        }
    }

    /// As `walk`, for the rows of a group.
    pub fn walk_group(&mut self, group: &Group<'v>, rows: Range<usize>) -> BoxedResult<usize> {
        let (before, first_hole, mut members) = (self.tally(), self.holes.len(), Vec::new());
        for row in rows.clone() {
            let (Holding { holder, level, .. }, number) = group.member(row);
            self.begin(group.paths.get(row).cloned().unwrap_or_default(), level);
            self.pointers += 1;
            let (Tally { heap, pointers }, holes) = (self.tally(), self.holes.len());
            let (target, row_size) = holder.measure(self)?;
            let own = heap - before.heap..self.heap - before.heap;
            let place = match self.holes.get(holes).filter(|hole| hole.pointer == pointers) {
                Some(Hole { target: Detached::Indexed(_), .. }) => {
                    MemberPlace::Heap(own.start + GAP..own.end)
                }
                Some(_) => MemberPlace::Hole(holes - first_hole),
                None => MemberPlace::Heap(own),
            };
            members.push(Member { number, target, row_size, place });
            if self.is_spent() || self.heap - before.heap >= self.round.split_limits.run_bytes {
                break;
            }
        }
        self.members = members;
        Ok(rows.start + self.members.len())
    }

    /// Measures a member of a group.
    pub fn shared_target<I: Items<'v>>(&mut self, items: I) -> BoxedResult {
        self.target(&Slot::at(0), items)
    }

    /// Measures `items`, whose pointer has been counted.
    #[inline(always)]
    fn target<I: Items<'v>>(&mut self, slot: &Slot, items: I) -> BoxedResult {
        let extent = items.extent();
        if const { I::FORM.is_device_only() } {
            let target = Detached::DeviceOnly(self.found.device_only.len());
            self.holes.push(Hole { pointer: self.pointers, target });
            self.found.device_only.push(Target::new(I::FORM, extent));
        } else if const { !I::TYPE.flat } {
            return self.descend(slot, items);
        } else if extent.bytes < self.hole_bytes {
            self.heap += extent.reserved();
        } else {
            // It is not given the slot, so that no trail is built for a flat target.
            self.hole_for_flat(Block::new(items));
        }
        Ok(())
    }

    /// Counts the pointer to `items`. Returns false, and counts nothing, if it is null.
    #[inline(always)]
    fn count<I: Items<'v>>(&mut self, items: &I) -> bool {
        if I::FORM.is_null(items.room()) {
            return false;
        }
        self.pointers += 1;
        if const { I::TYPE.size == 0 } {
            self.found.empty_elements = self.found.empty_elements.saturating_add(items.room());
        }
        if const { matches!(I::FORM, Form::Buffer) } {
            self.found.spare_bytes =
                self.found.spare_bytes.saturating_add((items.room() - items.len()) * I::TYPE.size);
        }
        true
    }

    fn descend<I: Items<'v>>(&mut self, slot: &Slot, items: I) -> BoxedResult {
        let extent = items.extent();
        let large = items.len() >= self.round.split_limits.task_elements.max(2)
            || extent.bytes >= self.round.split_limits.run_bytes;
        let is_deep = self.depth >= self.deep;
        if large || self.is_spent() || (is_deep && self.depth == self.deepest) {
            return self.hole_for_unmeasured(slot, Block::new(items));
        }
        if is_deep {
            self.look_for_a_cycle(slot, items.address(), typeid::of::<I>(), items.len())?;
        }
        self.depth += 1;
        let before = self.tally();
        let end = if const { matches!(I::FORM, Form::One) } {
            self.walk(&items, 0..1, slot)
        } else {
            self.walk_array(&items, 0..items.len(), slot)
        }?;
        if end == items.len() && self.bytes_since::<I>(before, end) < self.hole_bytes {
            self.heap += extent.reserved();
        } else {
            self.hole_for_measured(slot, Block::new(items), end, before)?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// `walk`, with one copy of its loop for each type.
    #[inline(never)]
    pub fn walk_array<I: Items<'v>>(
        &mut self,
        items: &I,
        rows: Range<usize>,
        slot: &Slot,
    ) -> BoxedResult<usize> {
        self.walk(items, rows, slot)
    }

    /// Measures `rows` until they fill a run or the task reaches its pointer limit. Returns the row it
    /// stopped at.
    #[inline(always)]
    fn walk<I: Items<'v>>(&mut self, items: &I, rows: Range<usize>, slot: &Slot) -> BoxedResult<usize> {
        let before = self.tally();
        for row in rows.clone() {
            items.prefetch(row, true);
            items.pack(row, &slot.part(0, (I::FORM != Form::One).then_some(Step::Index(row))), self)?;
            if const { !matches!(I::FORM, Form::One) }
                && (self.is_spent()
                    || self.bytes_since::<I>(before, row + 1 - rows.start)
                        >= self.round.split_limits.run_bytes)
            {
                return Ok(row + 1);
            }
        }
        Ok(rows.end)
    }

    /// Cuts `rows` of a block into runs. Rows beyond this task's pointer limit become new tasks.
    fn measure_rows(
        &mut self,
        items: &dyn Rows<'v>,
        block: usize,
        rows: Range<usize>,
        slot: &Slot,
    ) -> BoxedResult {
        let mut start = rows.start;
        while start < rows.end && !self.is_spent() {
            let before = self.tally();
            let end = items.measure(start..rows.end, slot, self)?;
            self.cut(block, start..end, before);
            start = end;
        }
        let task_rows = (rows.end - start).div_ceil(FAN_OUT).max(start - rows.start);
        self.postpone(block, start..rows.end, task_rows, self.level(), slot);
        Ok(())
    }

    /// Makes a hole for a target whose rows up to `end` have been measured. It is a block unless it is indexed.
    #[inline(never)]
    fn hole_for_measured(
        &mut self,
        slot: &Slot,
        target: Block<'v>,
        end: usize,
        before: Tally,
    ) -> BoxedResult {
        if end == target.len && self.is_indexed(self.heap - before.heap + end * target.ty.size) {
            self.index(&target, before);
            return Ok(());
        }
        // The remaining rows can add blocks too, so reserve this block's number now and fill it in afterwards.
        let index = self.found.blocks.len();
        let block = self.round.first_block + index;
        self.found.blocks.push(Block::new(""));
        if end > 0 {
            self.cut(block, 0..end, before);
        }
        self.measure_rows(&*target.items, block, end..target.len, slot)?;
        self.found.blocks[index] = target;
        self.holes.push(Hole { pointer: before.pointers, target: Detached::Block(block) });
        Ok(())
    }

    /// Makes a block of a target, and leaves its rows to later tasks.
    #[inline(never)]
    fn hole_for_unmeasured(&mut self, slot: &Slot, target: Block<'v>) -> BoxedResult {
        if self.level() == MOST_LEVELS {
            return Err(self.refuse(slot, too_deep()));
        }
        let (rows, block) = (0..target.len, self.add_block(target));
        self.postpone(block, rows, self.round.split_limits.task_elements, self.level() + 1, slot);
        Ok(())
    }

    #[inline(never)]
    fn hole_for_flat(&mut self, target: Block<'v>) {
        if self.is_indexed(target.extent.bytes) {
            self.index(&target, self.tally());
        } else {
            self.add_block(target);
        }
    }

    fn add_block(&mut self, target: Block<'v>) -> usize {
        let block = self.round.first_block + self.found.blocks.len();
        self.found.blocks.push(target);
        self.holes.push(Hole { pointer: self.pointers, target: Detached::Block(block) });
        block
    }

    /// Whether a target that takes so many `bytes` with its own heap is indexed.
    fn is_indexed(&self, bytes: usize) -> bool {
        self.round.indexes_targets && bytes < self.round.split_limits.run_bytes
    }

    /// Keeps a target in the heap. Its hole comes before those of its rows, which were measured since `before`.
    fn index(&mut self, target: &Block, before: Tally) {
        let hole = Hole { pointer: before.pointers, target: Detached::Indexed(self.found.indexed.len()) };
        self.holes.insert(self.first_hole_since(before), hole);
        self.found.indexed.push(HostTarget::of(target));
        self.heap += GAP + target.extent.reserved();
    }

    #[inline(never)]
    fn look_for_a_cycle(&mut self, slot: &Slot, address: usize, ty: TypeId, len: usize) -> BoxedResult {
        let target = ((address, ty), len);
        self.ancestors.truncate(self.depth - self.deep);
        if self.ancestors.contains(&target) {
            return Err(
                self.refuse(slot, "its references or raw pointers form a cycle; use indices".to_owned())
            );
        }
        self.ancestors.push(target);
        Ok(())
    }

    fn level(&self) -> usize {
        self.first_level + self.depth
    }

    #[inline(always)]
    fn tally(&self) -> Tally {
        Tally { heap: self.heap, pointers: self.pointers }
    }

    fn first_hole_since(&self, before: Tally) -> usize {
        self.holes.len() - self.holes.iter().rev().take_while(|hole| hole.pointer > before.pointers).count()
    }

    #[inline(always)]
    fn bytes_since<I: Items<'v>>(&self, before: Tally, rows: usize) -> usize {
        self.heap - before.heap + rows * I::TYPE.size
    }

    #[inline(always)]
    fn is_spent(&self) -> bool {
        self.pointers >= self.most_pointers
    }

    /// Makes a run of all that was measured since `before`.
    fn cut(&mut self, block: usize, rows: Range<usize>, before: Tally) {
        let holes = self.holes.drain(self.first_hole_since(before)..);
        let holes = holes.map(|hole| Hole { pointer: hole.pointer - before.pointers, ..hole }).collect();
        let (heap, pointers) = (0..self.heap - before.heap, self.pointers - before.pointers);
        // A member takes a pointer's number, but is no pointer.
        self.found.pointers += pointers - self.members.len();
        self.most_pointers = self.most_pointers.saturating_sub(pointers);
        let members = std::mem::take(&mut self.members).into();
        self.found.runs.push(Run { block, rows, heap, holes, members });
        (self.heap, self.pointers) = (before.heap, before.pointers);
    }

    fn postpone(&mut self, block: usize, rows: Range<usize>, task_rows: usize, level: usize, slot: &Slot) {
        for start in rows.clone().step_by(task_rows.max(1)) {
            let (rows, path) = (start..rows.end.min(start + task_rows), self.path.along(&slot.trail));
            self.found.tasks.push(MeasureTask { block, rows, path, level });
        }
    }
}
