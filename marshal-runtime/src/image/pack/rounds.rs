//! Measures a whole value in rounds of tasks, and merges what the tasks find.

use super::SplitLimits;
use super::block::{self, Block, Detached, Findings, MeasureTask};
use super::group::Group;
use super::locks::Locks;
use super::measure::{Measurer, Round};
use super::shared::{MANY_HOLDERS, Numbered, Numbers, SharedTargets};
use super::sharing::Sharing;
use crate::error::{Error, FieldPath, Result};
use crate::workers::WorkerPool;

/// A round of more tasks than this is cut into about as many batches, since small tasks take longer to hand out than
/// to measure.
const BATCHES: usize = 256;
/// A task starts with this many times fewer shared targets than elements, since each is a cache miss.
const GROUP_TASKS: usize = 8;

/// All that a measurement needs.
#[derive(Clone, Copy)]
pub struct Measurement<'v, 'j> {
    pub root: &'j dyn Fn() -> Block<'v>,
    /// The prefix of the field paths in errors.
    pub path: &'j FieldPath,
    pub split_limits: SplitLimits,
    pub workers: &'j WorkerPool,
    /// As in [`Round`].
    pub locks: Option<&'j Locks<'v>>,
    pub keeps_paths: bool,
    pub indexes_targets: bool,
}

#[derive(Default)]
pub struct Measured<'v> {
    pub found: Findings<'v>,
    pub shared: SharedTargets,
    pub rounds: usize,
}

impl<'v> Measurement<'v, '_> {
    pub fn run(self, sharing: &Sharing) -> Result<Measured<'v>> {
        let (mut measured, root) = (Measured::default(), (self.root)());
        if !root.ty.flat {
            let task = MeasureTask { block: 0, rows: 0..root.len, path: self.path.clone(), level: 0 };
            measured.found.tasks.push(task);
        }
        measured.found.blocks.push(root);
        let (alone, mut prepared) = (WorkerPool::new(1), 0);
        let workers = if self.locks.is_some() { &alone } else { self.workers };
        while !measured.found.tasks.is_empty() {
            let blocks = &measured.found.blocks;
            block::prepare(blocks[prepared..].iter().filter(|block| !block.ty.flat), workers);
            prepared = blocks.len();
            match self.round(&mut measured, sharing, workers) {
                Ok(()) => measured.rounds += 1,
                // The error may be within a shared target, and then lacks the start of its path.
                Err(Error::InvalidValue { .. }) if !self.keeps_paths && measured.shared.len() > 0 => {
                    return Self { keeps_paths: true, ..self }.run(sharing);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(measured)
    }

    /// Does the tasks that have been `measured` so far, and adds what they find.
    fn round(&self, measured: &mut Measured<'v>, sharing: &Sharing, workers: &WorkerPool) -> Result<()> {
        let Self { split_limits, locks, keeps_paths, indexes_targets, .. } = *self;
        let (mut tasks, blocks) = (std::mem::take(&mut measured.found.tasks), &measured.found.blocks);
        let round =
            Round { split_limits, sharing, keeps_paths, indexes_targets, locks, first_block: blocks.len() };
        let measure = |tasks: &mut [MeasureTask]| {
            let mut measurer = Measurer::new(round);
            tasks.iter_mut().try_for_each(|task| measurer.run(task, blocks))?;
            Ok(measurer.found)
        };
        // A small value, and every round of a list, has one task. Handing that out would take longer than doing it.
        let batches: &mut [_] = match tasks.len() {
            1 => &mut [measure(&mut tasks)?],
            count => &mut workers.map(tasks.chunks_mut((count / BATCHES).max(1)).collect(), measure)?,
        };
        measured.merge(batches, split_limits, self.workers);
        Ok(())
    }
}

/// How many of each kind come before a batch's own.
#[derive(Clone, Copy)]
struct Offsets {
    /// Every batch of a round numbered its new blocks from here.
    first_new_block: usize,
    new_blocks: usize,
    device_only: usize,
    indexed: usize,
}

impl<'v> Measured<'v> {
    fn merge(&mut self, batches: &mut [Findings<'v>], split_limits: SplitLimits, workers: &WorkerPool) {
        let (all, alone) = (&mut self.found, WorkerPool::new(1));
        let holes = |found: &Findings| found.holdings.len() + found.device_only.len() + found.indexed.len();
        // A lone batch has numbered its blocks rightly.
        if let [found] = batches
            && holes(found) == 0
        {
            return append(all, found);
        }
        let holdings = Vec::from_iter(batches.iter().map(|found| &found.holdings[..]));
        let numbers = self.shared.number(&holdings, workers);
        let holes: usize = batches.iter().map(holes).sum();
        let mut next = Offsets {
            first_new_block: all.blocks.len(),
            new_blocks: 0,
            device_only: all.device_only.len(),
            indexed: all.indexed.len(),
        };
        let work = batches.iter_mut().zip(numbers).map(|(found, numbers)| {
            let offsets = next;
            next.new_blocks += found.blocks.len();
            next.device_only += found.device_only.len();
            next.indexed += found.indexed.len();
            (found, numbers, offsets)
        });
        let workers = if holes < MANY_HOLDERS { &alone } else { workers };
        let groups =
            workers.each(work.collect(), |(found, numbers, offsets)| renumber(found, numbers, offsets));

        all.blocks.reserve(next.new_blocks);
        all.device_only.reserve(next.device_only - all.device_only.len());
        all.indexed.reserve(next.indexed - all.indexed.len());
        all.runs.reserve(batches.iter().map(|found| found.runs.len()).sum());
        all.tasks.reserve(batches.iter().map(|found| found.tasks.len()).sum());
        batches.iter_mut().for_each(|found| append(all, found));
        for group in groups.into_iter().filter(|group| !group.members.is_empty()) {
            let (block, len) = (all.blocks.len(), group.members.len());
            let step = split_limits.task_elements.div_ceil(GROUP_TASKS);
            let rows = (0..len).step_by(step).map(|start| start..len.min(start + step));
            all.tasks.extend(rows.map(|rows| MeasureTask {
                block,
                rows,
                path: FieldPath::default(),
                level: 0,
            }));
            all.blocks.push(group.into_block());
        }
    }
}

/// Gives all that a batch has found its final number, and returns the shared targets that it was the first to hold.
fn renumber<'v>(found: &mut Findings<'v>, mut numbers: Numbers, offsets: Offsets) -> Group<'v> {
    let (mut group, mut paths) = (Group::default(), std::mem::take(&mut found.holding_paths).into_iter());
    let shared = Vec::from_iter(std::mem::take(&mut found.holdings).iter().map(|holding| {
        let (Numbered { number, is_first }, path) = (numbers.next(holding), paths.next());
        if is_first {
            group.members.push((*holding, number as usize));
            group.paths.extend(path);
        }
        number
    }));
    let renumber = |block: &mut usize| {
        *block += if *block >= offsets.first_new_block { offsets.new_blocks } else { 0 };
    };
    for run in &mut found.runs {
        renumber(&mut run.block);
        for hole in &mut run.holes {
            match &mut hole.target {
                Detached::Block(block) => renumber(block),
                Detached::Shared(number) => *number = shared[*number] as usize,
                Detached::DeviceOnly(number) => *number += offsets.device_only,
                Detached::Indexed(number) => *number += offsets.indexed,
            }
        }
    }
    found.tasks.iter_mut().for_each(|task| renumber(&mut task.block));
    group
}

fn append<'v>(all: &mut Findings<'v>, found: &mut Findings<'v>) {
    all.blocks.append(&mut found.blocks);
    all.device_only.append(&mut found.device_only);
    all.indexed.append(&mut found.indexed);
    all.unshared.append(&mut found.unshared);
    all.empty_elements = all.empty_elements.saturating_add(found.empty_elements);
    all.spare_bytes = all.spare_bytes.saturating_add(found.spare_bytes);
    for (key, resident) in found.residents.drain() {
        all.residents.entry(key).or_insert(resident);
    }
    all.pointers += found.pointers;
    all.runs.append(&mut found.runs);
    all.tasks.append(&mut found.tasks);
    all.temporaries.0.append(&mut found.temporaries.0);
}
