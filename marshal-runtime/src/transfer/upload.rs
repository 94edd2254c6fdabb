//! Sends a planned image through the ring.

use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::pack::Plan;

/// `keeps_scratch` says that `memory` has the scratch arrays already.
pub fn upload(ring: &Ring, memory: &Allocation, plan: &Plan, keeps_scratch: bool) -> Result<()> {
    // A table's piece is as many short copies as it has columns, so it is never made small.
    let pieces =
        plan.pieces(|before, is_table| if is_table { ring.largest_load() } else { ring.load_size(before) });
    let loads = pieces.into_iter().map(|piece| Load { spans: piece.spans(), job: piece }).collect();
    ring.send(memory, loads, |piece, buffer| Ok(plan.pack(&piece, memory.bounds(), buffer)?))?;
    let scratch = plan.scratch.first().filter(|_| !keeps_scratch).map(|first| first.start..plan.size);
    plan.spare.iter().cloned().chain(scratch).try_for_each(|zeros| memory.fill(zeros, None))
}
