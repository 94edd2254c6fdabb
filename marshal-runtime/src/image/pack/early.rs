//! Packs runs as soon as they are measured, while their part of the value is still in the cache.
//!
//! Nothing has a place yet, so a pointer is written as an offset into its run's heap or as the index of its hole, and
//! a bitmap marks it. Once the plan is made, a kernel moves each run to its place and turns those into addresses.

use std::ops::Range;

use super::SplitLimits;
use super::block::{Block, Run};
use super::packer::{Packer, Seen};
use super::plan::Plan;
use crate::error::Result;
use crate::layout::{Bounds, Reach, WORD};

/// Is set in a pointer that is the index of a hole. relocate.cu has it too.
pub const HOLE_BIT: usize = 1 << 63;
/// Runs are sent early once a value has had so many tasks' worth of pointers. A smaller one stays in the cache anyway.
const LEAST_TASKS: usize = 8;
/// One thread looks up the holes' addresses, so a run may have a few, and one more for each so many of its bytes.
const FEW_HOLES: usize = 16;
const BYTES_PER_HOLE: usize = 1024;

/// Device memory for packed runs, until the image has some.
pub trait Outbox: Sync {
    /// The most that one call of `send` takes.
    fn most_bytes(&self) -> usize;

    /// Has `fill` write up to so many `bytes` and tell how many it has, and returns the device address that they go to.
    /// `None`, without a call of `fill`, if they cannot be taken.
    fn send(&self, bytes: usize, fill: &mut dyn FnMut(&mut [u8]) -> usize) -> Result<Option<usize>>;
}

/// A run that is on the device: its rows, then its heap, then a bit for each word of those.
pub struct SentEarly {
    address: usize,
    /// What packing found at each hole.
    seen: Vec<Seen>,
}

/// A run that was sent early, and where it belongs.
pub struct EarlyRun {
    pub number: usize,
    pub address: usize,
    /// Positions in the image. `padding` comes after the rows.
    pub rows: Range<usize>,
    pub padding: Range<usize>,
    pub heap: Range<usize>,
    /// The address that each hole leads to.
    pub holes: Vec<usize>,
}

/// Whether values of a type can be packed without a plan.
pub fn suits(reach: Reach) -> bool {
    let has_references = reach.has_residents || reach.has_weak || reach.has_inner_pointers;
    reach.align <= WORD && !(has_references || reach.has_locks || reach.has_tables || reach.has_buffers)
}

/// Whether to go on in one pass, after so many `pointers` have been measured.
pub fn pays(pointers: usize, split_limits: SplitLimits) -> bool {
    pointers / LEAST_TASKS >= split_limits.task_pointers
}

/// Sends those of `runs` that can be, unless they are too few for a copy. Returns how many it is done with. The
/// runs' numbers are of the `old` blocks and then the `new`.
pub fn send(
    outbox: &dyn Outbox,
    runs: &mut [Run],
    [old, new]: [&[Block]; 2],
    limits: SplitLimits,
) -> Result<usize> {
    let block = |run: &Run| old.get(run.block).unwrap_or_else(|| &new[run.block - old.len()]);
    let bytes = |run: &Run| run.rows.len() * block(run).ty.size + run.heap.len();
    let with_marks = |run: &Run| bytes(run) + bytes(run).div_ceil(WORD * 64) * WORD;
    let (count, most) = (runs.len(), outbox.most_bytes());
    // Very many runs are small ones, which are not added up again and again.
    if count < 64 && runs.iter().map(bytes).sum::<usize>() < 2 * limits.run_bytes {
        return Ok(0);
    }
    let is_sent = |run: &&mut Run| {
        (1..=most).contains(&with_marks(run)) && run.holes.len() <= FEW_HOLES + bytes(run) / BYTES_PER_HOLE
    };
    let mut runs = runs.iter_mut().filter(is_sent).peekable();
    while runs.peek().is_some() {
        let (mut piece, mut room) = (Vec::new(), 0);
        while let Some(run) = runs.next_if(|run| room + with_marks(run) <= most) {
            room += with_marks(run);
            piece.push((run, None));
        }
        let address = outbox.send(room, &mut |buffer| {
            let mut end = 0;
            for (run, sent) in &mut piece {
                let (packed, marks) = buffer[end..][..with_marks(run)].split_at_mut(bytes(run));
                *sent = Packer::early(packed, marks, run, block(run)).map(|seen| (end, seen));
                end += if sent.is_some() { with_marks(run) } else { 0 };
            }
            end
        })?;
        for (run, sent) in piece {
            run.early = address
                .zip(sent)
                .map(|(start, (at, seen))| Box::new(SentEarly { address: start + at, seen }));
        }
    }
    Ok(count)
}

impl Plan<'_> {
    /// The runs that were sent early, for an image in `bounds`. One whose holes are not as measured is left out.
    pub fn early_runs(&self, bounds: &Bounds) -> Vec<EarlyRun> {
        let runs = self.runs.iter().enumerate().filter_map(|(number, run)| {
            let (SentEarly { address, seen }, block) = (run.early.as_deref()?, &self.blocks[run.block]);
            let holes = run.holes.iter().zip(seen).map(|(hole, &seen)| self.address_of(hole, seen, bounds));
            let rows = block.region().rows(run.rows.clone()).hull();
            let padding = rows.end..if run.rows.end < block.extent.rows { rows.end } else { block.place.end };
            let (address, heap, holes) = (*address, run.heap.clone(), holes.collect::<Option<_>>()?);
            Some(EarlyRun { number, address, rows, padding, heap, holes })
        });
        runs.collect()
    }
}
