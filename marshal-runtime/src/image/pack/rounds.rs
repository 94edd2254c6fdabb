//! Measures a whole value in rounds of tasks, and merges what the tasks find.

use rustc_hash::FxHashMap;

use super::SplitLimits;
use super::block::{Block, Findings, Identity, MeasureTask};
use super::locks::Locks;
use super::measure::Measurer;
use super::sharing::Sharing;
use crate::error::{FieldPath, Result};
use crate::workers::WorkerPool;

pub struct Measured<'v> {
    pub found: Findings<'v>,
    /// The block of each shared target.
    pub shared: FxHashMap<Identity, usize>,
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
        let (mut all, mut shared) = (Findings::default(), FxHashMap::default());
        if !root.ty.flat {
            all.tasks.push(MeasureTask { block: 0, rows: 0..root.len, path: path.clone(), level: 0 });
        }
        all.blocks.push(root);
        let mut rounds = 0;
        while !all.tasks.is_empty() {
            rounds += 1;
            let first_new = all.blocks.len();
            let round = workers.map(std::mem::take(&mut all.tasks), |task| {
                let mut measurer = Measurer::new(split_limits, (sharing, locks), first_new, &task);
                all.blocks[task.block].items.measure(&task, &mut measurer)?;
                Ok(measurer.found)
            })?;
            for found in round {
                merge(&mut all, &mut shared, found, first_new);
            }
        }
        Ok(Self { found: all, shared, rounds })
    }
}

/// Every task of a round numbered its new blocks from `first_new`. This gives them their final numbers,
/// and drops a shared block that an earlier task has found.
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
