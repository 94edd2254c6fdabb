//! Fetches one wave of reads, with whatever they lead to that is worth a copy of its own.

use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::batch::{Batch, Scope, batches, fetch_few_rows};
use super::herd::Herd;
use super::pace::Pace;
use super::ring::Ring;
use crate::backend::Allocation;
use crate::error::{Error, Result};
use crate::image::Map;
use crate::image::unpack::{Audit, Left, Pending, Stray};
use crate::layout::Span;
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
    /// A stray was invalid.
    pub lost_a_path: AtomicBool,
}

enum Job<'v> {
    Batch(Batch<'v>),
    Herd(Herd<'v>),
}

/// What a job leaves until the wave is over.
type Rest<'v> = (Vec<Pending<'v>>, Vec<Herd<'v>>);

impl Job<'_> {
    fn bytes(&self) -> usize {
        match self {
            Job::Batch(batch) => batch.bytes(),
            Job::Herd(herd) => herd.bytes(),
        }
    }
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

    /// Completes `batches` and their strays, and returns the reads that they leave.
    pub fn fetch(&self, mut batches: Vec<Batch<'v>>) -> Result<Vec<Pending<'v>>> {
        batches.iter_mut().for_each(|batch| batch.take_rows_from(&self.front));
        fetch_few_rows(&mut batches, self.memory)?;
        // A tree has many waves, each of which would wait for its slowest thread.
        let is_tree = batches.len() > 1 && self.map.is_large_and_deep();
        let pace = if is_tree { self.pace.growing() } else { self.pace };
        let (reads, herds) = self.run(pace, batches.into_iter().map(Job::Batch).collect())?;
        self.gather_herds(herds).map(|()| reads)
    }

    pub fn gather(&self, strays: Vec<Stray<'v>>) -> Result<()> {
        self.gather_herds(Herd::cut(strays, self.ring.largest_load()))
    }

    fn gather_herds(&self, mut herds: Vec<Herd<'v>>) -> Result<()> {
        if herds.is_empty() {
            return Ok(());
        }
        Herd::join(&mut herds, 2 * self.worth_a_copy());
        self.run(Pace::APART, herds.into_iter().map(Job::Herd).collect()).map(drop)
    }

    fn worth_a_copy(&self) -> usize {
        self.ring.largest_load() / 16
    }

    fn run(&self, pace: Pace, jobs: Vec<Job<'v>>) -> Result<Rest<'v>> {
        let wave = Wave { fetcher: self, pace, shuffled_type: AtomicUsize::new(0) };
        let spans = |job: &mut Job| wave.spans(job);
        let complete = |job, bytes: &[u8], queue: &Queue<_, _>| match job {
            Job::Batch(batch) => wave.complete_batch(batch, bytes, queue),
            Job::Herd(herd) => wave.complete_herd(herd, bytes).map(|()| Rest::default()),
        };
        let mut all = Rest::default();
        for (reads, herds) in self.ring.fetch_jobs(self.memory, pace, jobs, Job::bytes, spans, complete)? {
            all.0.extend(reads);
            all.1.extend(herds);
        }
        Ok(all)
    }
}

struct Wave<'w, 'a, 'v> {
    fetcher: &'w Fetcher<'a, 'v>,
    pace: Pace,
    /// If the last rows of a type pointed away from their heap, the next will not need theirs either.
    shuffled_type: AtomicUsize,
}

fn type_of(batch: &Batch) -> usize {
    ptr::from_ref(batch.row_type()).addr()
}

impl<'v> Wave<'_, '_, 'v> {
    fn spans(&self, job: &mut Job) -> Vec<Span> {
        let spans = match job {
            Job::Herd(herd) => herd.line_up(),
            Job::Batch(batch) => {
                if type_of(batch) == self.shuffled_type.load(Ordering::Relaxed) {
                    batch.skip_heap();
                }
                batch.spans()
            }
        };
        self.fetcher.spend(spans.last().map_or(0, Span::host_end));
        spans
    }

    fn complete_batch(
        &self,
        batch: Batch<'v>,
        bytes: &[u8],
        queue: &Queue<Job<'v>, Rest<'v>>,
    ) -> Result<Rest<'v>> {
        let Fetcher { ring, map, audit, .. } = self.fetcher;
        let (ty, heap, least) = (type_of(&batch), batch.heap(), self.fetcher.worth_a_copy());
        let Left { mut reads, strays } = batch.complete(bytes, map, audit, &ring.crew)?;
        let away = strays.iter().map(Stray::span).filter(|span| !heap.contains(&span.start));
        let is_shuffled = away.map(|span| span.len()).sum::<usize>() > heap.len() / 4 * 3;
        self.shuffled_type.store(if is_shuffled { ty } else { 0 }, Ordering::Relaxed);

        // These go first, while their lists are in cache, so that few lists exist at a time.
        let mut herds = Herd::cut(strays, ring.largest_load());
        let large = herds.extract_if(.., |herd| !self.pace.is_joint() && herd.bytes() >= least);
        large.for_each(|herd| queue.add_first(Job::Herd(herd)));

        if self.pace.grows && !self.fetcher.has_overspent() {
            for mut batch in self.fetcher.batches(std::mem::take(&mut reads)) {
                if batch.bytes() >= least {
                    batch.take_rows_from(&self.fetcher.front);
                    queue.add_last(Job::Batch(batch));
                } else {
                    reads.extend(batch.into_reads());
                }
            }
        }
        Ok((reads, herds))
    }

    fn complete_herd(&self, herd: Herd<'v>, bytes: &[u8]) -> Result<()> {
        let read = herd.complete(bytes, self.fetcher.audit).map_err(Error::from);
        if matches!(read, Err(Error::InvalidDeviceData { .. })) {
            self.fetcher.lost_a_path.store(true, Ordering::Relaxed);
        }
        read
    }
}
