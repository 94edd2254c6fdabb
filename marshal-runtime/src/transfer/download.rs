//! Fetches what pending reads need, wave after wave, until none is left.

#![allow(unsafe_code)]

use super::batch::Scope;
use super::ring::Ring;
use super::snapshot::snapshot;
use super::wave::Fetcher;
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::unpack::{Audit, Left, Pending, Reader, StrayRule, Window};
use crate::image::{Map, Outline};
use crate::layout::Span;

/// After this many waves the value is taken for a chain, and each wave fetches more than it needs.
const PATIENT_WAVES: usize = 32;
const AHEAD_BYTES: usize = 256 << 10;
/// The bytes that the bus could move in the time of a round trip.
const WAVE_BYTES: usize = 64 << 10;

/// Whether an error can name its field.
#[derive(Clone, Copy, PartialEq)]
pub enum Paths {
    /// The read may end in [`Outcome::Unnamed`], which makes a shuffled value far quicker to read.
    MayBeLost,
    Kept,
}

pub enum Outcome {
    Complete,
    /// The device's data is invalid, and only a read that keeps its paths can say where.
    Unnamed,
}

pub fn download(
    ring: &Ring,
    memory: &Allocation,
    map: &Map,
    first: Pending,
    scope: Scope,
    paths: Paths,
) -> Result<Outcome> {
    // A field must fetch no other's bytes, not even those between two of its strays.
    let has_strays = scope == Scope::Value && paths == Paths::MayBeLost;
    let heaps = if has_strays { (map.heaps_at, map.outline.bytes) } else { (0, 0) };
    let audit = Audit::new(&map.bounds, &ring.crew, StrayRule { heaps, most_bytes: ring.largest_load() / 8 });
    let mut fetcher = Fetcher {
        ring,
        pace: ring.sizes.pace(map.outline),
        memory,
        map,
        scope,
        audit: &audit,
        front: Vec::new(),
        budget: (2 * map.outline.bytes + 2 * PATIENT_WAVES * WAVE_BYTES).into(),
        lost_a_path: false.into(),
    };
    let outcome = waves(&mut fetcher, first);
    let lost_a_path = fetcher.lost_a_path.into_inner();
    // SAFETY: `waves` succeeds only when no read or stray is left, and any that are have been dropped.
    match unsafe { audit.into_deferred().finish(outcome) } {
        Err(_) if lost_a_path => Ok(Outcome::Unnamed),
        finished => finished.map(|()| Outcome::Complete),
    }
}

fn waves<'v>(fetcher: &mut Fetcher<'_, 'v>, first: Pending<'v>) -> Result<()> {
    let mut wave = begin(fetcher, first)?;
    for number in 0.. {
        if wave.is_empty() {
            break;
        }
        // A kernel has shuffled a long chain.
        if fetcher.has_overspent() {
            return finish_on_the_host(fetcher, wave);
        }
        let mut batches = fetcher.batches(wave);
        if let Some(last) = batches.last_mut().filter(|_| number >= PATIENT_WAVES) {
            last.look_ahead(fetcher.map, AHEAD_BYTES.min(fetcher.ring.largest_load()));
        }
        fetcher.spend(WAVE_BYTES);
        wave = fetcher.fetch(batches)?;
    }
    Ok(())
}

/// The first wave. A small value needs none: it is read here, from one copy.
fn begin<'v>(fetcher: &mut Fetcher<'_, 'v>, first: Pending<'v>) -> Result<Vec<Pending<'v>>> {
    if first.region.bytes() == 0 {
        Reader::new(fetcher.audit, Default::default()).complete(*first, &[])?;
        return Ok(Vec::new());
    }
    let (rows, whole) = (first.region.hull(), fetcher.map.outline.bytes);
    let is_worth_holding = |&end: &usize| {
        fetcher.scope == Scope::Value && (rows.end..=fetcher.ring.sizes.direct_bytes).contains(&end)
    };
    if let Some(end) = [whole, fetcher.map.heaps_at].into_iter().find(is_worth_holding) {
        fetcher.front = vec![0; end];
        fetcher.memory.read(&[Span::line(0..end, 0)], &mut fetcher.front)?;
    }
    if fetcher.front.len() < whole {
        return Ok(vec![first]);
    }
    let mut reader = Reader::new(fetcher.audit, [Window { at: 0, bytes: &fetcher.front }; 2]);
    reader.complete(*first, &fetcher.front[rows])?;
    let Left { reads, strays } = reader.finish()?;
    fetcher.gather(strays).map(|()| reads)
}

fn finish_on_the_host<'v>(fetcher: &mut Fetcher<'_, 'v>, mut wave: Vec<Pending<'v>>) -> Result<()> {
    let Fetcher { ring, memory, map, audit, .. } = *fetcher;
    let image = snapshot(ring, memory, map.outline.bytes)?;
    // With no bus to wait for, each thread takes batches of its own.
    fetcher.pace = ring.sizes.pace(Outline { bytes: usize::MAX, ..map.outline });
    while !wave.is_empty() {
        let (held, in_scratch) = wave.into_iter().partition(|read| read.region.hull().end <= image.len());
        let left = ring.crew.map(fetcher.batches(held), |batch| batch.complete_from(&image, audit))?;
        let Left { reads, strays } = left.into_iter().collect();
        fetcher.gather(strays)?;
        wave = reads.into_iter().chain(fetcher.fetch(fetcher.batches(in_scratch))?).collect();
    }
    Ok(())
}
