//! Fetches what pending reads need, wave after wave, until none is left.

#![allow(unsafe_code)]

use super::read_piece::ReadKind;
use super::ring::Ring;
use super::wave::Fetcher;
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::unpack::{Pending, ReadContext, Reader, Window};
use crate::image::{ImageStats, Map};
use crate::layout::{Bounds, Span};

/// After this many waves the value is assumed to be a linked list, and each wave fetches `AHEAD_BYTES` ahead.
const PATIENT_WAVES: usize = 32;
const AHEAD_BYTES: usize = 256 << 10;
/// The bytes that the bus could move in the time of a round trip.
const WAVE_BYTES: usize = 64 << 10;
/// A read tolerates `FEW_MOVED_TARGETS`, and one more for each this many bytes of the image. Each moved
/// target takes a copy of its own, so beyond that it is quicker to repack first.
const BYTES_PER_MOVED_TARGET: usize = 2 << 20;
const FEW_MOVED_TARGETS: usize = 64;

/// How a read gets its bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    /// In the pieces of its map. A target that has moved is fetched by itself.
    Pieces,
    /// As `Pieces`, but the read ends in [`Outcome::Scattered`] if many targets have moved.
    PiecesUnlessScattered,
    /// In one copy of the whole image.
    Whole,
}

#[derive(PartialEq)]
pub enum Outcome {
    Complete,
    /// The read stopped because too many targets have moved. The host's value is valid, and partly overwritten.
    Scattered,
}

/// An image to read from.
#[derive(Clone, Copy)]
pub struct Download<'a> {
    pub ring: &'a Ring,
    pub memory: &'a Allocation,
    pub map: &'a Map,
    /// The bounds of the handle's own image, which `memory` may be a repacked copy of.
    pub original: &'a Bounds,
    pub kind: ReadKind,
}

impl Download<'_> {
    pub fn run(self, first: Pending, strategy: Strategy) -> Result<Outcome> {
        let Self { ring, memory, map, original, kind } = self;
        let mut context = ReadContext::new(&map.bounds, original, &ring.workers);
        if strategy == Strategy::PiecesUnlessScattered {
            let most = FEW_MOVED_TARGETS + map.stats.bytes / BYTES_PER_MOVED_TARGET;
            context.limits.limit_moved_targets(map.heaps_at..map.stats.bytes, most);
        }
        let mut fetcher = Fetcher {
            ring,
            schedule: ring.sizes.schedule(map.stats),
            memory,
            map,
            kind,
            context: &context,
            front: Vec::new(),
            budget: (2 * map.stats.bytes + 2 * PATIENT_WAVES * WAVE_BYTES).into(),
        };
        let outcome = match strategy {
            Strategy::Whole => from_one_copy(&mut fetcher, vec![first]),
            Strategy::Pieces | Strategy::PiecesUnlessScattered => in_pieces(&mut fetcher, first),
        };
        drop(fetcher);
        let is_scattered = context.limits.is_scattered();
        // SAFETY: `from_one_copy` and `in_pieces` succeed only when no read is pending. On failure they have
        // dropped the pending reads, so none will be completed.
        match unsafe { context.into_deferred().finish(outcome) } {
            Err(crate::Error::InvalidDeviceData { .. }) if is_scattered => Ok(Outcome::Scattered),
            finished => finished.map(|()| Outcome::Complete),
        }
    }
}

fn in_pieces<'v>(fetcher: &mut Fetcher<'_, 'v>, first: Pending<'v>) -> Result<()> {
    let mut wave = begin(fetcher, first)?;
    for number in 0.. {
        if wave.is_empty() {
            break;
        }
        // The waves have cost more than one copy of everything, as when a kernel has shuffled a long list.
        if fetcher.has_overspent() {
            return from_one_copy(fetcher, wave);
        }
        let mut pieces = fetcher.pieces(wave);
        if let Some(last) = pieces.last_mut().filter(|_| number >= PATIENT_WAVES) {
            last.look_ahead(fetcher.map, AHEAD_BYTES.min(fetcher.ring.buffer_bytes()));
        }
        fetcher.spend(WAVE_BYTES);
        wave = fetcher.fetch(pieces)?;
    }
    Ok(())
}

/// Returns the reads of the first wave. A small value needs none: it is read here, from one copy.
fn begin<'v>(fetcher: &mut Fetcher<'_, 'v>, first: Pending<'v>) -> Result<Vec<Pending<'v>>> {
    if first.region.bytes() == 0 {
        Reader::new(fetcher.context, Default::default()).complete(*first, &[])?;
        return Ok(Vec::new());
    }
    let (rows, whole) = (first.region.hull(), fetcher.map.stats.bytes);
    let is_worth_holding = |&end: &usize| {
        fetcher.kind == ReadKind::Value && (rows.end..=fetcher.ring.sizes.direct_bytes).contains(&end)
    };
    if let Some(end) = [whole, fetcher.map.heaps_at].into_iter().find(is_worth_holding) {
        fetcher.front = vec![0; end];
        fetcher.memory.read(&[Span::line(0..end, 0)], &mut fetcher.front)?;
    }
    if fetcher.front.len() < whole {
        return Ok(vec![first]);
    }
    let mut reader = Reader::new(fetcher.context, [Window { at: 0, bytes: &fetcher.front }; 2]);
    reader.complete(*first, &fetcher.front[rows])?;
    Ok(reader.finish()?)
}

fn from_one_copy<'v>(fetcher: &mut Fetcher<'_, 'v>, mut wave: Vec<Pending<'v>>) -> Result<()> {
    let Fetcher { ring, memory, map, context, .. } = *fetcher;
    let image = ring.fetch_bytes(memory, map.stats.bytes)?;
    // With no bus to wait for, each thread takes pieces of its own.
    fetcher.schedule = ring.sizes.schedule(ImageStats { bytes: usize::MAX, ..map.stats });
    while !wave.is_empty() {
        let (held, in_scratch) = wave.into_iter().partition(|read| read.region.hull().end <= image.len());
        let left = ring.workers.map(fetcher.pieces(held), |piece| piece.complete_from(&image, context))?;
        wave = left.into_iter().flatten().chain(fetcher.fetch(fetcher.pieces(in_scratch))?).collect();
    }
    Ok(())
}
