//! Fetches what pending reads need, wave after wave, until none is left.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::batch::{Batch, Scope, batches};
use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::Map;
use crate::image::unpack::{Audit, Pending};

/// After this many waves the value is taken for a chain, and each wave fetches more than it needs.
const PATIENT_WAVES: usize = 32;
/// The bytes that the bus could move in the time of a round trip, or of putting a read off.
const WAVE_BYTES: usize = 64 << 10;
const STRAY_BYTES: usize = 16 << 10;
/// As many small targets as one stretch can have, which a kernel strands just by shortening an array.
const SPARE_STRAYS: usize = 16 << 10;

pub fn download<'v>(
    ring: &Ring,
    memory: &Allocation,
    map: &Map,
    first: Pending<'v>,
    scope: Scope,
) -> Result<()> {
    let audit = Audit::new(&map.bounds, &ring.crew);
    let outcome =
        Download { ring, memory, map, scope, audit: &audit, strays: AtomicUsize::new(0) }.waves(first);
    // SAFETY: `waves` succeeds only when no read is left, and has dropped them all if it fails.
    unsafe { audit.finish(outcome) }
}

struct Download<'a, 'v> {
    ring: &'a Ring,
    memory: &'a Allocation,
    map: &'a Map,
    scope: Scope,
    audit: &'a Audit<'v, 'a>,
    /// How many small targets were not in the heap that was fetched with their pointers.
    strays: AtomicUsize,
}

impl<'v> Download<'_, 'v> {
    fn waves(&self, first: Pending<'v>) -> Result<()> {
        let (mut wave, mut spent) = (vec![first], 0);
        wave.retain(|read| read.region.bytes() > 0);
        for number in 0.. {
            if wave.is_empty() {
                break;
            }
            // Once a kernel has scattered the pointers, it is cheaper to fetch everything once.
            if self.is_scattered() || spent > 2 * self.map.copied_bytes() + 2 * PATIENT_WAVES * WAVE_BYTES {
                return self.finish_on_the_host(wave);
            }
            let mut batches = batches(wave, self.ring, self.map, self.scope);
            if let Some(last) = batches.last_mut().filter(|_| number >= PATIENT_WAVES) {
                last.look_ahead(self.map, self.ring.load_size(0));
            }
            spent += WAVE_BYTES + batches.iter().map(Batch::bytes).sum::<usize>();
            wave = self.fetch(batches)?;
        }
        Ok(())
    }

    fn is_scattered(&self) -> bool {
        let strays = self.strays.load(Ordering::Relaxed);
        self.scope == Scope::Value && strays > SPARE_STRAYS + self.map.copied_bytes() / STRAY_BYTES
    }

    fn fetch(&self, batches: Vec<Batch<'v>>) -> Result<Vec<Pending<'v>>> {
        let loads = batches.into_iter().map(|batch| Load { spans: batch.spans(), job: batch });
        let missed = self.ring.fetch(self.memory, loads.collect(), |batch, bytes| {
            let missed = batch.complete(bytes, self.map, self.audit)?;
            let is_stray = |read: &&Pending| read.region.start() >= self.map.heaps_at;
            self.strays.fetch_add(missed.iter().filter(is_stray).count(), Ordering::Relaxed);
            Ok(missed)
        })?;
        Ok(missed.into_iter().flatten().collect())
    }

    fn finish_on_the_host(&self, mut wave: Vec<Pending<'v>>) -> Result<()> {
        let image = snapshot(self.ring, self.memory, self.map.copied_bytes())?;
        while !wave.is_empty() {
            let (held, in_scratch) = wave.into_iter().partition(|read| read.region.hull().end <= image.len());
            let [held, in_scratch] =
                [held, in_scratch].map(|reads| batches(reads, self.ring, self.map, self.scope));
            let missed = self.ring.crew.map(held, |batch| batch.complete_from(&image, self.audit))?;
            wave = missed.into_iter().flatten().chain(self.fetch(in_scratch)?).collect();
        }
        Ok(())
    }
}

/// The first `size` bytes of `memory`.
pub fn snapshot(ring: &Ring, memory: &Allocation, size: usize) -> Result<Vec<u8>> {
    let mut image = vec![0; size];
    ring.fetch(memory, Load::of_chunks(image.chunks_mut(ring.largest_load())), |chunk, bytes| {
        chunk.copy_from_slice(bytes);
        Ok(())
    })?;
    Ok(image)
}
