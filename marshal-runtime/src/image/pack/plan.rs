//! A value that has been measured and placed, and is ready to be packed.

use std::ops::Range;

use super::block::{self, Block, Detached, Findings, Hole, Run, Target, Temporaries};
use super::group::MemberPlace;
use super::inner::{GAP, InnerTargets};
use super::locks::Locks;
use super::positions::{ZEROED_BYTES, add_flat_runs, line_up, place_blocks, place_heaps, place_members};
use super::referents::{Outside, Referents};
use super::rounds::{Measured, Measurement};
use super::sharing::{self, Sharing};
use super::{Items, SplitLimits};
use crate::error::{FieldPath, Result};
use crate::image::map::{ImageStats, Map, PlacedRun};
use crate::layout::{Bounds, Extent, Form, Reach, Type};
use crate::workers::WorkerPool;

pub struct Plan<'v> {
    pub(super) blocks: Vec<Block<'v>>,
    /// In the order of the image.
    pub(super) runs: Vec<Run>,
    pub(super) heaps_at: usize,
    device_only: Vec<Target>,
    /// Buffers' unused capacity that no run covers, to be zeroed on the device.
    pub spare_capacity: Vec<Range<usize>>,
    /// The scratch arrays, in order.
    pub scratch: Vec<Range<usize>>,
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
        let root = &|| Block::new(root.clone());
        Self::of(
            I::TYPE,
            Measurement {
                root,
                path,
                split_limits,
                workers,
                locks: None,
                keeps_paths: false,
                indexes_targets: false,
            },
        )
    }

    fn of(ty: &'static Type, mut measurement: Measurement<'v, '_>) -> Result<Self> {
        let reach = Reach::of(ty);
        // An inner pointer can lead into any target, so all need a known place. Only a block keeps its host address when
        // packing calls an adapter again.
        measurement.split_limits.separate |= reach.has_inner_pointers && reach.has_adapters;
        measurement.indexes_targets = reach.has_inner_pointers && !measurement.split_limits.separate;
        // A resident's path is needed later, and a second attempt would wait for a lock again.
        measurement.keeps_paths = reach.has_residents || reach.has_locks;
        // A `Weak` can lead to any `Arc`'s target. With locks, one measurement keeps the guards in the order of taking.
        if reach.has_weak || reach.has_locks {
            let locks = reach.has_locks.then(Locks::default);
            let measured = Measurement { locks: locks.as_ref(), ..measurement }.run(&Sharing::always())?;
            return Ok(Self::place(measured, reach, locks.map(Locks::seal)));
        }
        let mut measured = measurement.run(&Sharing::by_count(reach.can_alias))?;
        if sharing::has_missed_a_holder(&mut measured.found.unshared, &measured.shared) {
            measured = measurement.run(&Sharing::always())?;
        }
        if let Some(sharing) =
            Sharing::correction(&measured.shared, &measured.found.unshared, reach.can_alias)
        {
            // The earlier findings outlive this call, so no new `Arc` can reuse an address that `sharing` lists.
            measured = measurement.run(&sharing)?;
        }
        Ok(Self::place(measured, reach, None))
    }

    fn place(
        Measured { found, shared, rounds }: Measured<'v>,
        reach: Reach,
        locks: Option<Locks<'v>>,
    ) -> Self {
        let Findings { mut blocks, mut runs, mut device_only, pointers, spare_bytes, .. } = found;
        let gap = if reach.has_inner_pointers { GAP } else { 0 };
        let heaps_at = place_blocks(&mut blocks, gap);
        let spare_capacity = add_flat_runs(&mut runs, &blocks);
        let heaps_end = place_heaps(&mut runs, heaps_at);
        let placed = place_members(&runs, &blocks, shared.numbers_end());
        runs.retain(|run| run.members.is_empty() || !run.heap.is_empty());

        let place = |target: &mut Target, place: Range<usize>| target.start = place.start;
        let size = line_up(device_only.iter_mut(), heaps_end + gap, gap, Target::extent, place);
        let scratch = Vec::from_iter(places(&device_only, Form::Scratch));
        let zeroed: usize = spare_capacity.iter().map(Range::len).sum();
        let is_sparse = spare_bytes.saturating_sub(zeroed) >= ZEROED_BYTES.max((heaps_end - zeroed) / 2);
        let has_tables = blocks.iter().any(|block| block.region().is_transposed());
        let (shared_targets, arenas) = (shared.len(), device_only.len() - scratch.len());
        let stats = ImageStats {
            bytes: heaps_end,
            pointers,
            blocks: blocks.len() + arenas,
            shared_targets,
            rounds,
            has_tables,
        };
        let inner = reach.has_inner_pointers.then(|| InnerTargets::new(found.indexed, &runs, &blocks));
        let referents = Referents {
            outside: Outside::OfTheValue,
            residents: found.residents,
            shared,
            placed,
            inner: inner.unwrap_or_default(),
        };
        Self {
            blocks,
            runs,
            heaps_at,
            device_only,
            spare_capacity,
            scratch,
            is_sparse,
            referents,
            size,
            stats,
            empty_elements: found.empty_elements,
            _temporaries: found.temporaries,
            locks,
        }
    }

    /// Sorts the large maps that hold no pointers, which measuring has had no need to.
    pub fn prepare(&self, workers: &WorkerPool) {
        block::prepare(self.blocks.iter().filter(|block| block.ty.flat), workers)
    }

    /// The position and extent of every block, scratch array and arena, in the order of the image.
    pub fn blocks(&self) -> Vec<(usize, Extent)> {
        let blocks = self.blocks.iter().filter(|block| !block.is_group());
        let device_only = self.device_only.iter().map(|target| (target.start, target.extent()));
        blocks.map(|block| (block.place.start, block.extent)).chain(device_only).collect()
    }

    pub fn arenas(&self) -> impl Iterator<Item = Range<usize>> {
        places(&self.device_only, Form::Arena)
    }

    /// Whether the target of `hole` was measured with the same form, bytes in use and bytes in all as it is `seen` with now.
    #[inline]
    pub(super) fn is_unchanged(&self, hole: &Hole, seen: (Form, usize, usize)) -> bool {
        let target = match hole.target {
            Detached::Block(number) => {
                let Block { form, len, ty, extent, .. } = &self.blocks[number];
                return seen == (*form, len * ty.size, extent.bytes);
            }
            Detached::Shared(number) => &self.referents.placed[number],
            Detached::DeviceOnly(number) => &self.device_only[number],
            Detached::Indexed(number) => self.referents.inner.indexed(number),
        };
        (seen.0, seen.2) == (target.form, target.bytes)
    }

    /// The address in `bounds` that `hole` leads to. `None` for an indexed target, which is packed with its pointer.
    #[inline]
    pub(super) fn address_of(&self, hole: &Hole, bounds: &Bounds) -> Option<usize> {
        match hole.target {
            Detached::Block(number) => Some(bounds.address_of(self.blocks[number].place.start)),
            Detached::Shared(number) => Some(self.referents.placed[number].address(bounds)),
            Detached::DeviceOnly(number) => Some(self.device_only[number].address(bounds)),
            Detached::Indexed(_) => None,
        }
    }

    /// Each shared target that is in a heap and has pointers, as a run of its own.
    fn shared_runs(&self, memory: &Bounds) -> impl Iterator<Item = PlacedRun> {
        let members = self.runs.iter().flat_map(|run| run.members.iter().map(move |member| (run, member)));
        members.filter_map(|(run, member)| {
            let (MemberPlace::Heap(heap), Some(row_size)) = (&member.place, member.row_size) else {
                return None;
            };
            let target = &self.referents.placed[member.number];
            let start = target.start + (target.address(memory) - memory.address_of(target.start));
            let heap = start + target.bytes..run.heap.start + heap.end;
            Some(PlacedRun { start, rows: target.bytes / row_size, row_size, heap })
        })
    }

    /// What read-back should remember of this plan, for an image that starts `memory`.
    pub fn map(&self, memory: &Bounds) -> Map {
        let runs = self.runs.iter().filter(|run| run.members.is_empty()).filter_map(|run| {
            let Block { ty, place, len, .. } = &self.blocks[run.block];
            (!ty.flat && run.rows.start < *len).then(|| PlacedRun {
                start: place.start + run.rows.start * ty.size,
                rows: run.rows.len(),
                row_size: ty.size,
                heap: run.heap.clone(),
            })
        });
        let mut runs = Vec::from_iter(runs);
        if !self.stats.is_fragmented() {
            runs.extend(self.shared_runs(memory));
        }
        let mut bounds = memory.clone();
        (bounds.size, bounds.empty_elements) = (self.size, self.empty_elements);
        let (heaps_at, scratch) = (self.heaps_at, self.scratch.clone());
        Map {
            bounds,
            heaps_at,
            stats: self.stats,
            scratch,
            runs,
            is_repacked: false,
            is_sparse: self.is_sparse,
            edited_bytes: 0,
        }
    }
}

fn places(targets: &[Target], form: Form) -> impl Iterator<Item = Range<usize>> {
    targets
        .iter()
        .filter(move |target| target.form == form)
        .map(|target| target.start..target.start + target.bytes)
}
