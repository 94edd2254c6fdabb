//! Sends a planned image through the ring.

use std::sync::{Arc, OnceLock};

use super::lines::Bus;
use super::ring::{Ring, RingPiece, send_directly};
use super::schedule::{CopySchedule, FEW_ROWS_BYTES};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::pack::{Plan, UploadPiece};
use crate::image::tuning::cache;
use crate::layout::Span;

/// The most that a kernel can take as parameters.
const FRONT_BYTES: usize = 32 << 10;

/// Writes all of the image but its scratch arrays and arenas.
pub fn upload(bus: Bus, memory: &Allocation, plan: &Plan) -> Result<()> {
    upload_keeping_front(bus, memory, plan, usize::MAX).map(drop)
}

/// As `upload`. Also returns the image's first `bytes`, if they are few and have gone in one piece.
pub fn upload_keeping_front(
    bus: Bus,
    memory: &Allocation,
    plan: &Plan,
    bytes: usize,
) -> Result<Option<Arc<[u8]>>> {
    plan.prepare(&bus.ring.workers);
    if plan.is_sparse {
        return super::sparse::upload(bus, memory, plan).map(|()| None);
    }
    let (ring, front) = (bus.ring, OnceLock::new());
    let schedule = ring.sizes.schedule(plan.stats);
    let sent = super::zero_copy::upload(bus, memory, plan)?;
    // A table's piece takes one short copy for each column, so it always gets a whole buffer.
    let limit = |before, is_table| if is_table { ring.buffer_bytes() } else { schedule.piece_bytes(before) };
    let pieces = plan.pieces_without(&sent, limit);
    let pack = |piece: &UploadPiece, buffer: &mut [u8]| {
        plan.pack_in_parallel(piece, schedule.task_bytes(), memory.bounds(), buffer, &ring.workers)?;
        if bytes <= FRONT_BYTES && piece.starts_the_image(bytes) {
            front.get_or_init(|| buffer[..bytes].into());
        }
        Ok(())
    };
    match &pieces[..] {
        // Sharing the pieces out takes longer than packing a tiny value.
        [piece] if piece.bytes() <= ring.sizes.direct_bytes => {
            send_directly(memory, &piece.spans(), |buffer| pack(piece, buffer))?
        }
        _ => through_the_ring(ring, memory, schedule, pieces, plan.stats.bytes, &pack)?,
    }
    plan.spare_capacity.iter().try_for_each(|zeros| memory.fill(zeros.clone(), None))?;
    Ok(front.into_inner())
}

fn through_the_ring(
    ring: &Ring,
    memory: &Allocation,
    schedule: CopySchedule,
    pieces: Vec<UploadPiece>,
    image_bytes: usize,
    pack: &(dyn Fn(&UploadPiece, &mut [u8]) -> Result<()> + Sync),
) -> Result<()> {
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
        let stays_cached = schedule.stays_cached(before, image_bytes);
        before += piece.bytes();
        RingPiece { spans, contents: (piece, part, stays_cached) }
    });
    ring.send(memory, schedule, pieces.collect(), |(piece, aside, stays_cached), buffer| {
        pack(&piece, buffer)?;
        if stays_cached {
            cache::demote(buffer);
        }
        aside.copy_from_slice(&buffer[..aside.len()]);
        Ok(())
    })?;
    if aside.is_empty() { Ok(()) } else { memory.write(&aside_spans, &aside) }
}
