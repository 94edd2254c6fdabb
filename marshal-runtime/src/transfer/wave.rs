//! Fetches one wave of reads, with whatever they lead to that is worth a copy of its own.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::batch::{Batch, Scope, batches, fetch_few_rows};
use super::pace::Pace;
use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::Map;
use crate::image::unpack::{Audit, Pending};
use crate::queue::Queue;

/// What the waves of one read share.
pub struct Fetcher<'a, 'v> {
    pub ring: &'a Ring,
    pub pace: Pace,
    pub memory: &'a Allocation,
    pub map: &'a Map,
    pub scope: Scope,
    pub audit: &'a Audit<'v, 'a>,
    /// All of a small image, or the blocks of one that has few.
    pub front: Vec<u8>,
    /// How many bytes may be fetched before it would have been cheaper to fetch everything once.
    pub budget: AtomicUsize,
}

impl<'v> Fetcher<'_, 'v> {
    pub fn batches(&self, reads: Vec<Pending<'v>>) -> Vec<Batch<'v>> {
        batches(reads, self.ring, self.pace, self.map, self.scope)
    }

    pub fn spend(&self, bytes: usize) {
        _ = self
            .budget
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |budget| Some(budget.saturating_sub(bytes)));
    }

    pub fn has_overspent(&self) -> bool {
        self.budget.load(Ordering::Relaxed) == 0
    }

    /// Completes `batches`, and returns the reads that they leave.
    pub fn fetch(&self, mut batches: Vec<Batch<'v>>) -> Result<Vec<Pending<'v>>> {
        batches.iter_mut().for_each(|batch| batch.take_rows_from(&self.front));
        fetch_few_rows(&mut batches, self.memory)?;
        // A tree has many waves, each of which would wait for its slowest thread.
        let is_tree = batches.len() > 1 && self.map.is_large_and_deep();
        let pace = if is_tree { self.pace.growing() } else { self.pace };
        let loads = batches.into_iter().map(|batch| self.load(batch)).collect();
        let left = self.ring.fetch_growing(self.memory, pace, loads, |batch, bytes, queue| {
            let reads = batch.complete(bytes, self.map, self.audit, &self.ring.crew)?;
            Ok(if pace.grows && !self.has_overspent() { self.add_large(reads, queue) } else { reads })
        })?;
        Ok(left.into_iter().flatten().collect())
    }

    fn load(&self, batch: Batch<'v>) -> Load<Batch<'v>> {
        let load = Load { spans: batch.spans(), job: batch };
        self.spend(load.bytes());
        load
    }

    /// Adds those of `reads` that are worth a copy to the wave that is under way, and returns the others.
    fn add_large(
        &self,
        reads: Vec<Pending<'v>>,
        queue: &Queue<Load<Batch<'v>>, Vec<Pending<'v>>>,
    ) -> Vec<Pending<'v>> {
        let mut small = Vec::new();
        for mut batch in self.batches(reads) {
            if batch.bytes() >= self.ring.largest_load() / 16 {
                batch.take_rows_from(&self.front);
                queue.add(self.load(batch));
            } else {
                small.extend(batch.into_reads());
            }
        }
        small
    }
}
