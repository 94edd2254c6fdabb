//! Finds what an inner pointer leads to, by its host address.

use std::ops::Range;

use super::block::{Block, Detached, Run, Target};
use crate::image::tuning::pages;
use crate::layout::{Bounds, Form, Type, WORD};

/// The bytes between two targets, which tell a pointer to the end of one from a pointer to the start of the next.
pub const GAP: usize = WORD;
const NEAR_TARGETS: usize = 8;

/// A target with its places on the host and in the image.
pub struct HostTarget {
    /// Empty if its elements are not contiguous there.
    host: Range<usize>,
    ty: &'static Type,
    len: usize,
    placed: Target,
}

impl HostTarget {
    pub fn of(block: &Block) -> Self {
        let mut placed = Target::new(block.form, block.extent);
        placed.start = block.place.start;
        Self { host: block.host.clone(), ty: block.ty, len: block.len, placed }
    }
}

#[derive(Default)]
pub struct InnerTargets {
    /// The indexed targets by their numbers, and then the blocks.
    targets: Vec<HostTarget>,
    /// Each target's host address, in order. With it is the number of the one that ends last among those so far, since
    /// targets can overlap.
    by_host_address: Vec<(usize, usize)>,
}

impl InnerTargets {
    /// The `runs` and `blocks` have been placed.
    pub fn new(mut targets: Vec<HostTarget>, runs: &[Run], blocks: &[Block]) -> Self {
        for run in runs {
            let mut end = run.heap.start;
            for hole in &run.holes {
                if let Detached::Indexed(number) = hole.target {
                    let placed = &mut targets[number].placed;
                    placed.start = end + GAP;
                    end = placed.start + placed.extent().reserved();
                }
            }
        }
        targets.extend(blocks.iter().map(HostTarget::of));

        let mut by_host_address = pages::with_capacity(targets.len());
        let contiguous = targets.iter().zip(0..).filter(|(target, _)| !target.host.is_empty());
        by_host_address.extend(contiguous.map(|(target, number)| (target.host.start, number)));
        // Most were allocated one after another, and this sort merges such stretches.
        by_host_address.sort();
        let (mut widest, mut end) = (0, 0);
        for (_, number) in &mut by_host_address {
            if targets[*number].host.end >= end {
                (widest, end) = (*number, targets[*number].host.end);
            }
            *number = widest;
        }
        Self { targets, by_host_address }
    }

    pub fn indexed(&self, number: usize) -> &Target {
        &self.targets[number].placed
    }

    /// How many targets start at or before `host`. The answer is mostly near the `last` one, so that is tried first.
    fn rank(&self, host: usize, last: usize) -> usize {
        let (all, is_earlier) = (&self.by_host_address, |&(start, _): &(usize, usize)| start <= host);
        let near = last.saturating_sub(NEAR_TARGETS)..all.len().min(last + NEAR_TARGETS);
        match all[near.clone()].partition_point(is_earlier) {
            rank if (1..near.len()).contains(&rank) => near.start + rank,
            _ => all.partition_point(is_earlier),
        }
    }

    /// The device address for a `host` address, in an image in `bounds`, or why it has none. `cursor` starts at zero, and
    /// is kept for the next call.
    pub fn address(&self, host: usize, bounds: &Bounds, cursor: &mut usize) -> Result<usize, &'static str> {
        *cursor = self.rank(host, *cursor);
        let target = self.by_host_address[..*cursor].last().map(|&(_, number)| &self.targets[number]);
        let target = target.filter(|target| host <= target.host.end);
        let target = target.ok_or("it is `inner`, but points to nothing that is uploaded with it")?;
        let (offset, host_size) = (host - target.host.start, target.host.len() / target.len);
        if target.placed.form == Form::Table {
            Err("it is `inner`, but points into a `soa` array, whose records have no address")
        } else if target.ty.keeps_offset(offset % host_size) {
            Ok(target.placed.address(bounds) + offset / host_size * target.ty.size + offset % host_size)
        } else {
            Err(
                "it is `inner`, but points into a struct whose layout differs on the device; make that `#[repr(C)]`",
            )
        }
    }
}
