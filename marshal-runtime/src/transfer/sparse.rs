//! Uploads an image that is mostly buffers' unused capacity: the device zeroes it all, and the rest is scattered.

use super::lines::{Bus, Moves};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::pack::Plan;
use crate::layout::Span;

const PIECE_BYTES: usize = 256 << 10;
/// How many pieces are sent together, which bounds the host's memory.
const PIECES_AT_ONCE: usize = 128;
/// Fewer zeros in a row than this are not worth another line.
const LEAST_GAP_BYTES: usize = 64;

pub fn upload(bus: Bus, memory: &Allocation, plan: &Plan) -> Result<()> {
    memory.fill(0..plan.stats.bytes, None)?;
    for pieces in plan.pieces(|_, _| PIECE_BYTES).chunks(PIECES_AT_ONCE) {
        let parts = bus.ring.workers.map(pieces.iter().collect(), |piece| {
            let mut buffer = vec![0; piece.bytes()];
            plan.pack(piece, memory.bounds(), &mut buffer)?;
            Ok(without_zeros(piece.spans(), &buffer))
        })?;
        let (mut bytes, mut uploaded) = (Vec::new(), Vec::new());
        for (lines, kept) in parts {
            uploaded.extend(lines.into_iter().map(|line| Span { host: bytes.len() + line.host, ..line }));
            bytes.extend(kept);
        }
        // Through a view, so that `memory` stays marked as written.
        bus.scatter(&memory.clone(), &bytes, Moves { uploaded, ..Moves::default() })?;
    }
    Ok(())
}

fn without_zeros(spans: Vec<Span>, buffer: &[u8]) -> (Vec<Span>, Vec<u8>) {
    let (mut lines, mut kept) = (Vec::new(), Vec::new());
    for line in spans.into_iter().flat_map(Span::lines) {
        let chunks = buffer[line.host..line.host_end()]
            .chunks(LEAST_GAP_BYTES)
            .zip((line.image..).step_by(LEAST_GAP_BYTES));
        for (chunk, at) in chunks.filter(|(chunk, _)| **chunk != [0; LEAST_GAP_BYTES][..chunk.len()]) {
            Span::append(&mut lines, at..at + chunk.len(), kept.len());
            kept.extend_from_slice(chunk);
        }
    }
    (lines, kept)
}
