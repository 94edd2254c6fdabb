//! Sends a planned image through the ring.

use super::lines::Bus;
use super::ring::RingPiece;
use super::schedule::FEW_ROWS_BYTES;
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::pack::Plan;
use crate::image::tuning::cache;
use crate::layout::Span;

/// Writes all of the image but its scratch arrays and arenas.
pub fn upload(bus: Bus, memory: &Allocation, plan: &Plan) -> Result<()> {
    plan.prepare(&bus.ring.workers)?;
    if plan.is_sparse {
        return super::sparse::upload(bus, memory, plan);
    }
    let ring = bus.ring;
    let schedule = ring.sizes.schedule(plan.stats);
    // A table's piece takes one short copy for each column, so it always gets a whole buffer.
    let pieces = plan
        .pieces(|before, is_table| if is_table { ring.buffer_bytes() } else { schedule.piece_bytes(before) });

    // Where a piece has a heap and few rows, the rows are set aside, to go in one copy with those of other
    // pieces.
    let is_alone = pieces.len() == 1;
    let few = pieces
        .iter()
        .map(|piece| piece.rows_with_heap().filter(|rows| rows.len() <= FEW_ROWS_BYTES && !is_alone));
    let few: Vec<_> = few.map(Option::unwrap_or_default).collect();
    let (mut aside, mut aside_spans) = (vec![0; few.iter().map(ExactSizeIterator::len).sum()], Vec::new());
    let (mut room, mut before) = (&mut aside[..], 0);
    let pieces = pieces.into_iter().zip(few).map(|(piece, rows)| {
        let (mut spans, part) =
            (piece.spans(), room.split_off_mut(..rows.len()).expect("it has room for all"));
        if !rows.is_empty() {
            spans[0] = Span::line(rows.end..spans[0].image_end(), rows.len());
            spans.retain(|span| span.width > 0);
            let at = aside_spans.last().map_or(0, Span::host_end);
            Span::append(&mut aside_spans, rows, at);
        }
        let stays_cached = schedule.stays_cached(before, plan.stats.bytes);
        before += piece.bytes();
        RingPiece { spans, contents: (piece, part, stays_cached) }
    });
    ring.send(memory, schedule, pieces.collect(), |(piece, aside, stays_cached), buffer| {
        plan.pack_in_parallel(&piece, schedule.task_bytes(), memory.bounds(), buffer, &ring.workers)?;
        if stays_cached {
            cache::demote(buffer);
        }
        aside.copy_from_slice(&buffer[..aside.len()]);
        Ok(())
    })?;
    if !aside.is_empty() {
        memory.write(&aside_spans, &aside)?;
    }

    plan.spare_capacity.iter().try_for_each(|zeros| memory.fill(zeros.clone(), None))
}
