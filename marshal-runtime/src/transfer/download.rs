//! Fetches what pending reads need, wave after wave, until none is left.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::batch::{Batch, Scope, batches, fetch_few_rows};
use super::bins::Bins;
use super::pace::Pace;
use super::ring::{Load, Ring};
use super::snapshot::snapshot;
use crate::backend::Allocation;
use crate::error::{Error, Result};
use crate::image::unpack::{Audit, Left, Pending, Reader, Stray, StrayRule, Window};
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
    // A field's strays may be far apart, and it must not fetch what lies between them.
    let has_strays = scope == Scope::Value && paths == Paths::MayBeLost;
    let heaps = if has_strays { (map.heaps_at, map.outline.bytes) } else { (0, 0) };
    let stray_rule = StrayRule { heaps, most_bytes: Bins::largest_stray(ring.largest_load()) };
    let audit = Audit::new(&map.bounds, &ring.crew, stray_rule);
    let (pace, bins) = (ring.sizes.pace(map.outline), Bins::new(ring.largest_load()));
    let mut download = Download {
        ring,
        pace,
        memory,
        map,
        scope,
        audit: &audit,
        front: Vec::new(),
        bins,
        lost_a_path: false,
    };
    let outcome = download.waves(first);
    let lost_a_path = download.lost_a_path;
    drop(download);
    // SAFETY: `waves` succeeds only when no read or stray is left, and any that are have been dropped.
    match unsafe { audit.into_deferred().finish(outcome) } {
        Err(_) if lost_a_path => Ok(Outcome::Unnamed),
        finished => finished.map(|()| Outcome::Complete),
    }
}

struct Download<'a, 'v> {
    ring: &'a Ring,
    pace: Pace,
    memory: &'a Allocation,
    map: &'a Map,
    scope: Scope,
    audit: &'a Audit<'v, 'a>,
    /// All of a small image, or the blocks of one that has few.
    front: Vec<u8>,
    /// The strays of the present wave.
    bins: Bins<'v>,
    lost_a_path: bool,
}

impl<'v> Download<'_, 'v> {
    fn waves(&mut self, first: Pending<'v>) -> Result<()> {
        let (mut wave, mut spent) = (self.begin(first)?, 0);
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
            wave = self.fetch(batches)?;
            spent += self.gather_strays()?;
        }
        Ok(())
    }

    /// The first wave. A small value needs none: it is read here, from one copy.
    fn begin(&mut self, first: Pending<'v>) -> Result<Vec<Pending<'v>>> {
        if first.region.bytes() == 0 {
            return Ok(Vec::new());
        }
        let (rows, whole) = (first.region.hull(), self.map.outline.bytes);
        let is_worth_holding = |&end: &usize| {
            self.scope == Scope::Value && (rows.end..=self.ring.sizes.direct_bytes).contains(&end)
        };
        if let Some(end) = [whole, self.map.heaps_at].into_iter().find(is_worth_holding) {
            self.front = vec![0; end];
            self.memory.read(&[Span::line(0..end, 0)], &mut self.front)?;
        }
        if self.front.len() < whole {
            return Ok(vec![first]);
        }
        let mut reader = Reader::new(self.audit, [Window { at: 0, bytes: &self.front }; 2]);
        reader.complete(*first, &self.front[rows])?;
        let Left { reads, strays } = reader.finish()?;
        self.bins.add(strays);
        self.gather_strays().map(|_| reads)
    }

    /// Completes `batches`, and returns the reads that they leave.
    fn fetch(&self, mut batches: Vec<Batch<'v>>) -> Result<Vec<Pending<'v>>> {
        batches.iter_mut().for_each(|batch| batch.take_rows_from(&self.front));
        fetch_few_rows(&mut batches, self.memory)?;
        let loads = batches.into_iter().map(|batch| Load { spans: batch.spans(), job: batch }).collect();
        // If the last rows of a type pointed away from their heap, the next will not need theirs either.
        let shuffled_type = AtomicUsize::new(0);
        let type_of = |batch: &Batch| ptr::from_ref(batch.row_type()).addr();
        let revise = |load: &mut Load<Batch>| {
            if type_of(&load.job) == shuffled_type.load(Ordering::Relaxed) {
                load.job.skip_heap();
                load.spans = load.job.spans();
            }
        };
        let complete = |batch: Batch<'v>, bytes: &[u8]| {
            let (ty, heap) = (type_of(&batch), batch.heap());
            let Left { reads, strays } = batch.complete(bytes, self.map, self.audit, &self.ring.crew)?;
            let away = strays.iter().map(Stray::span).filter(|span| !heap.contains(&span.start));
            let is_shuffled = away.map(|span| span.len()).sum::<usize>() > heap.len() / 4 * 3;
            shuffled_type.store(if is_shuffled { ty } else { 0 }, Ordering::Relaxed);
            self.bins.add(strays);
            Ok(reads)
        };
        let reads = self.ring.fetch_revised(self.memory, self.pace, loads, revise, complete)?;
        Ok(reads.into_iter().flatten().collect())
    }

    /// Returns the bytes that it has fetched.
    fn gather_strays(&mut self) -> Result<usize> {
        let bins = self.bins.take();
        if bins.is_empty() {
            return Ok(0);
        }
        let bytes = bins.iter().map(|bin| bin.span.len()).sum();
        let loads =
            bins.into_iter().map(|bin| Load { spans: vec![Span::line(bin.span.clone(), 0)], job: bin });
        let read = self.ring.fetch(self.memory, Pace::APART, loads.collect(), |bin, bytes| {
            Ok(Stray::complete(bin.strays, Window { at: bin.span.start, bytes }, self.audit)?)
        });
        self.lost_a_path = matches!(read, Err(Error::InvalidDeviceData { .. }));
        read.map(|_| bytes)
    }

    fn finish_on_the_host(&mut self, mut wave: Vec<Pending<'v>>) -> Result<()> {
        let image = snapshot(self.ring, self.memory, self.map.outline.bytes)?;
        // With no bus to wait for, each thread takes batches of its own.
        self.pace = self.ring.sizes.pace(Outline { bytes: usize::MAX, ..self.map.outline });
        while !wave.is_empty() {
            let (held, in_scratch) = wave.into_iter().partition(|read| read.region.hull().end <= image.len());
            let [held, in_scratch] =
                [held, in_scratch].map(|reads| batches(reads, self.ring, self.pace, self.map, self.scope));
            let left = self.ring.crew.map(held, |batch| batch.complete_from(&image, self.audit))?;
            let Left { reads, strays } = left.into_iter().collect();
            self.bins.add(strays);
            wave = reads.into_iter().chain(self.fetch(in_scratch)?).collect();
            self.gather_strays()?;
        }
        Ok(())
    }
}
