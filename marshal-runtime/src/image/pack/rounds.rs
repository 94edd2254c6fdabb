//! Measures a whole value in rounds of tasks, and merges what the tasks find.

use super::SplitLimits;
use super::block::{self, Block, Findings, Hole, MeasureTask};
use super::claims::Claims;
use super::locks::Locks;
use super::measure::{Measurer, Round};
use super::sharing::Sharing;
use crate::error::{FieldPath, Result};
use crate::workers::WorkerPool;

/// A round of more tasks than this is cut into about as many batches. Most of its tasks are then small shared targets,
/// which would take longer to hand out than to measure.
const BATCHES: usize = 256;

pub struct Measured<'v> {
    pub found: Findings<'v>,
    pub shared: Claims,
    pub rounds: usize,
}

impl<'v> Measured<'v> {
    pub fn new(
        root: Block<'v>,
        (sharing, locks): (&Sharing, Option<&Locks<'v>>),
        path: &FieldPath,
        split_limits: SplitLimits,
        workers: &WorkerPool,
    ) -> Result<Self> {
        let alone = WorkerPool::new(1);
        let workers = if locks.is_some() { &alone } else { workers };
        let (mut all, mut shared) = (Findings::default(), Claims::default());
        if !root.ty.flat {
            all.tasks.push(MeasureTask { block: 0, rows: 0..root.len, path: path.clone(), level: 0 });
        }
        all.blocks.push(root);
        let (mut rounds, mut batches, mut prepared) = (0, 0, 0);
        while !all.tasks.is_empty() {
            block::prepare(all.blocks[prepared..].iter().filter(|block| !block.ty.flat), workers);
            let (first_block, mut tasks) = (all.blocks.len(), std::mem::take(&mut all.tasks));
            let round = Round { split_limits, sharing, claims: &shared, locks, first_block };
            let batch_tasks = (tasks.len() / BATCHES).max(1);
            let findings =
                workers.map(tasks.chunks_mut(batch_tasks).zip(batches..).collect(), |(tasks, batch)| {
                    let mut measurer = Measurer::new(round, batch);
                    tasks.iter_mut().try_for_each(|task| measurer.run(task, &all.blocks))?;
                    Ok(measurer.found)
                })?;
            (rounds, batches, prepared) = (rounds + 1, batches + findings.len(), first_block);
            reserve(&mut all, &findings);
            findings.into_iter().for_each(|found| merge(&mut all, &mut shared, found, first_block));
        }
        Ok(Self { found: all, shared, rounds })
    }
}

fn reserve(all: &mut Findings, findings: &[Findings]) {
    all.blocks.reserve(findings.iter().map(|found| found.blocks.len()).sum());
    all.runs.reserve(findings.iter().map(|found| found.runs.len()).sum());
    all.tasks.reserve(findings.iter().map(|found| found.tasks.len()).sum());
}

/// Every batch of a round numbered its new blocks from `first_new`. This gives them their final numbers,
/// and drops a shared block that an earlier batch has made.
fn merge<'v>(all: &mut Findings<'v>, shared: &mut Claims, mut found: Findings<'v>, first_new: usize) {
    let (first_kept, mut ids) = (all.blocks.len(), found.shared.iter().peekable());
    let mut numbers = Vec::with_capacity(found.blocks.len());
    for (index, block) in found.blocks.drain(..).enumerate() {
        let number = match ids.next_if(|(shared_index, _)| *shared_index == index) {
            Some(&(_, id)) => shared.settle(id, all.blocks.len()),
            None => all.blocks.len(),
        };
        if number == all.blocks.len() {
            all.blocks.push(block);
        }
        numbers.push(number);
    }
    let renumber = |block: &mut usize| match block.checked_sub(Hole::SHARED) {
        Some(id) => *block = shared.block(id),
        None => *block = block.checked_sub(first_new).map_or(*block, |new| numbers[new]),
    };
    for run in &mut found.runs {
        renumber(&mut run.block);
        run.holes.iter_mut().for_each(|hole| renumber(&mut hole.block));
    }
    found.tasks.retain_mut(|task| {
        let is_new = task.block >= first_new;
        renumber(&mut task.block);
        !is_new || task.block >= first_kept
    });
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
