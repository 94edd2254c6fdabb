//! Pointers that do not own their targets, and where they lead in a repacked copy.

use super::trace::Trace;
use crate::error::{Error, Result};

/// A pointer at `offset` in the records of the target `parent`.
pub struct Reference {
    pub parent: usize,
    pub offset: usize,
    pub lead: Lead,
}

#[derive(Clone, Copy)]
pub enum Lead {
    /// A resident's address in the copy.
    Address(usize),
    /// An inner pointer's place in the image.
    Position(usize),
    /// The key that a `Weak`'s target has, if an `Arc` holds it.
    Shared(super::trace::Key),
}

/// Where a reference leads once the targets have moved.
pub enum Landing {
    Address(usize),
    /// The number of a target, and an offset in it.
    Target(usize, usize),
}

/// The landing of each of the trace's references.
pub fn land(trace: &Trace) -> Result<Vec<Landing>> {
    let (targets, mut by_start) = (&trace.targets, Vec::new());
    let end = |number: usize| targets[number].start + targets[number].room * targets[number].ty.size;
    if trace.references.iter().any(|reference| matches!(reference.lead, Lead::Position(_))) {
        let mut numbers: Vec<_> = (0..targets.len())
            .filter(|&number| targets[number].original == number && targets[number].len > 0)
            .collect();
        numbers.sort_by_key(|&number| targets[number].start);
        // Targets can overlap, so each start comes with the one that ends last so far.
        let mut widest = 0;
        by_start.extend(numbers.into_iter().map(|number| {
            widest = if end(number) >= end(widest) { number } else { widest };
            (targets[number].start, widest)
        }));
    }
    let land = |&Reference { parent, offset, lead }: &Reference| match lead {
        Lead::Address(address) => Ok(Landing::Address(address)),
        Lead::Shared(key) => {
            Ok(trace.originals.get(&key).map_or(Landing::Address(0), |&number| Landing::Target(number, 0)))
        }
        Lead::Position(position) => {
            let (_, number) = by_start[by_start.partition_point(|&(start, _)| start <= position) - 1];
            if position <= end(number) {
                return Ok(Landing::Target(number, position - targets[number].start));
            }
            let reason = "it is `inner`, but points to something that no other pointer leads to";
            Err(Error::data(&trace.path_within(trace.path_to(parent)?, parent, offset)?, reason))
        }
    };
    trace.references.iter().map(land).collect()
}
