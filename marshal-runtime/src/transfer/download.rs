//! Fetches what pending reads need, wave after wave, until none is left.

#![allow(unsafe_code)]

use super::batch::{Batch, Scope, batches, fetch_few_rows};
use super::pace::Pace;
use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::{Error, Result};
use crate::image::unpack::{Audit, Bin, Left, Pending, StrayRule};
use crate::image::{Map, Outline, pages};
use crate::layout::Span;

/// After this many waves the value is taken for a chain, and each wave fetches more than it needs.
const PATIENT_WAVES: usize = 32;
const AHEAD_BYTES: usize = 256 << 10;
/// The bytes that the bus could move in the time of a round trip.
const WAVE_BYTES: usize = 64 << 10;

/// Whether an error can name its field.
#[derive(Clone, Copy, PartialEq)]
pub enum Paths {
    /// It may be [`Failure::Unnamed`], which makes a shuffled value far quicker to read.
    MayBeLost,
    Kept,
}

pub enum Failure {
    /// The device's data is invalid, and the error does not say where.
    Unnamed(Error),
    Other(Error),
}

impl Failure {
    pub fn into_error(self) -> Error {
        let (Self::Unnamed(error) | Self::Other(error)) = self;
        error
    }
}

pub fn download(
    ring: &Ring,
    memory: &Allocation,
    map: &Map,
    first: Pending,
    scope: Scope,
    paths: Paths,
) -> Result<(), Failure> {
    // A field's strays may be far apart, and it must not fetch what lies between them.
    let has_strays = scope == Scope::Value && paths == Paths::MayBeLost;
    let heaps = if has_strays { (map.heaps_at, map.outline.bytes) } else { (0, 0) };
    let audit = Audit::new(&map.bounds, &ring.crew, StrayRule { heaps, bin_bytes: ring.largest_load() });
    let pace = ring.sizes.pace(map.outline);
    let mut download = Download { ring, pace, memory, map, scope, audit: &audit, lost_a_path: false };
    let outcome = download.waves(first);
    let failure = if download.lost_a_path { Failure::Unnamed } else { Failure::Other };
    // SAFETY: `waves` succeeds only when no read is left, and has dropped them all if it fails.
    unsafe { audit.into_deferred().finish(outcome) }.map_err(failure)
}

struct Download<'a, 'v> {
    ring: &'a Ring,
    pace: Pace,
    memory: &'a Allocation,
    map: &'a Map,
    scope: Scope,
    audit: &'a Audit<'v, 'a>,
    lost_a_path: bool,
}

impl<'v> Download<'_, 'v> {
    fn waves(&mut self, first: Pending<'v>) -> Result<()> {
        let (mut wave, mut spent) = (vec![first], 0);
        wave.retain(|read| read.region.bytes() > 0);
        for number in 0.. {
            if wave.is_empty() {
                break;
            }
            // A kernel has shuffled a long chain, and it is cheaper to fetch everything once.
            if spent > 2 * self.map.outline.bytes + 2 * PATIENT_WAVES * WAVE_BYTES {
                return self.finish_on_the_host(wave);
            }
            let mut batches = batches(wave, self.ring, self.pace, self.map, self.scope);
            if let Some(last) = batches.last_mut().filter(|_| number >= PATIENT_WAVES) {
                last.look_ahead(self.map, AHEAD_BYTES.min(self.ring.largest_load()));
            }
            spent += WAVE_BYTES + batches.iter().map(Batch::bytes).sum::<usize>();
            let left = self.fetch(batches)?;
            wave = self.gather(left, &mut spent)?;
        }
        Ok(())
    }

    fn fetch(&self, mut batches: Vec<Batch<'v>>) -> Result<Left<'v>> {
        fetch_few_rows(&mut batches, self.memory)?;
        let loads = batches.into_iter().map(|batch| Load { spans: batch.spans(), job: batch }).collect();
        let complete =
            |batch: Batch<'v>, bytes: &[u8]| batch.complete(bytes, self.map, self.audit, &self.ring.crew);
        Ok(self.ring.fetch(self.memory, self.pace, loads, complete)?.into_iter().collect())
    }

    /// Reads the strays that are `left`, adds their bytes to `spent`, and returns the other reads.
    fn gather(&mut self, mut left: Left<'v>, spent: &mut usize) -> Result<Vec<Pending<'v>>> {
        if left.strays.is_empty() {
            return Ok(left.reads);
        }
        let bins = Bin::all(&mut left.strays).into_iter().inspect(|bin| *spent += bin.span.len());
        let loads = bins.map(|bin| Load { spans: vec![Span::line(bin.span.clone(), 0)], job: bin }).collect();
        let read = self
            .ring
            .fetch(self.memory, Pace::APART, loads, |bin, bytes| Ok(bin.complete(bytes, self.audit)?));
        self.lost_a_path = matches!(read, Err(Error::InvalidDeviceData { .. }));
        read.map(|_| left.reads)
    }

    fn finish_on_the_host(&mut self, mut wave: Vec<Pending<'v>>) -> Result<()> {
        let image = snapshot(self.ring, self.memory, self.map.outline.bytes)?;
        let pace = self.ring.sizes.pace(Outline { bytes: usize::MAX, ..self.map.outline });
        while !wave.is_empty() {
            let (held, in_scratch) = wave.into_iter().partition(|read| read.region.hull().end <= image.len());
            let [held, in_scratch] =
                [held, in_scratch].map(|reads| batches(reads, self.ring, pace, self.map, self.scope));
            let left = self.ring.crew.map(held, |batch| batch.complete_from(&image, self.audit))?;
            let left = left.into_iter().chain([self.fetch(in_scratch)?]).collect();
            wave = self.gather(left, &mut 0)?;
        }
        Ok(())
    }
}

/// The first `size` bytes of `memory`.
pub fn snapshot(ring: &Ring, memory: &Allocation, size: usize) -> Result<Vec<u8>> {
    let mut image = pages::zeroed_bytes(size)?;
    ring.fetch(
        memory,
        Pace::APART,
        Load::of_chunks(image.chunks_mut(ring.largest_load())),
        |chunk, bytes| {
            chunk.copy_from_slice(bytes);
            Ok(())
        },
    )?;
    Ok(image)
}
