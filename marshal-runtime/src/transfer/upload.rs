//! Sends a planned image through the ring.

use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::Plan;

pub fn upload(ring: &Ring, memory: &Allocation, plan: &Plan) -> Result<()> {
    // A table's piece is as many short copies as it has columns, so it is never made small.
    let pieces =
        plan.pieces(|before, is_table| if is_table { Ring::LARGEST_LOAD } else { Ring::load_size(before) });
    let loads = pieces.into_iter().map(|piece| Load { spans: piece.spans(), job: piece }).collect();
    ring.send(memory, loads, |piece, buffer| Ok(plan.pack(&piece, memory.base(), buffer)?))
}
