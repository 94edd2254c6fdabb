//! Fetches one wave of reads, with whatever they lead to that is worth a copy of its own.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering};

use super::read_piece::{ReadKind, ReadPiece, fetch_few_rows, pieces};
use super::ring::{Ring, RingPiece};
use super::schedule::CopySchedule;
use super::zero_copy::ZeroCopy;
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::Map;
use crate::image::tuning::arenas;
use crate::image::unpack::{Read, ReadContext};
use crate::queue::Queue;

/// What the waves of one read share.
pub struct Fetcher<'a, 'm, 'v> {
    pub ring: &'a Ring,
    pub schedule: CopySchedule,
    pub memory: &'a Allocation,
    pub map: &'a Map,
    pub kind: ReadKind,
    pub context: &'a ReadContext<'v, 'a>,
    /// Set if the read may leave arrays to a kernel.
    pub zero_copy: Option<&'a ZeroCopy<'m>>,
    /// The image's first bytes, if fetched in advance: all of a small image, or just its blocks if those are
    /// small.
    pub front: Vec<u8>,
    /// How many bytes may be fetched before it would have been cheaper to fetch everything once.
    pub budget: AtomicUsize,
}

impl<'v> Fetcher<'_, '_, 'v> {
    pub fn pieces(&self, reads: Vec<Read<'v>>) -> Vec<ReadPiece<'v>> {
        pieces(reads, self.ring, self.schedule, self.map, self.kind, self.context.options.skips_heaps)
    }

    pub fn spend(&self, bytes: usize) {
        _ = self
            .budget
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |budget| Some(budget.saturating_sub(bytes)));
    }

    pub fn has_overspent(&self) -> bool {
        self.budget.load(Ordering::Relaxed) == 0
    }

    /// Completes `pieces`, and returns the reads that they leave.
    pub fn fetch(&self, mut pieces: Vec<ReadPiece<'v>>) -> Result<Vec<Read<'v>>> {
        pieces.iter_mut().for_each(|piece| piece.take_rows_from(&self.front));
        fetch_few_rows(&mut pieces, self.memory)?;
        // A tree has many waves, and each would wait for its slowest thread, so large reads join the current one.
        let is_tree = pieces.len() > 1 && self.map.is_large_and_deep();
        let schedule = if is_tree { self.schedule.growing() } else { self.schedule };
        let pieces = pieces.into_iter().map(|piece| self.for_ring(piece)).collect();
        let left = self.ring.fetch_growing(self.memory, schedule, pieces, |piece, bytes, queue| {
            let reads = piece.complete(bytes, self.map, self.context, &self.ring.workers)?;
            self.start_lists()?;
            Ok(if schedule.grows && !self.has_overspent() { self.add_large(reads, queue) } else { reads })
        })?;
        let mut wave = arenas::own_vec();
        wave.extend(left.into_iter().flatten());
        Ok(wave)
    }

    /// Has a kernel complete the reads that have been listed so far.
    pub fn start_lists(&self) -> Result<()> {
        let Some(zero_copy) = self.zero_copy else { return Ok(()) };
        let lists = std::mem::take(&mut *self.context.lists.lock());
        // SAFETY: a reader lists only regions that it has located in the memory, with elements that it has borrowed
        // for `'v`. `Download::run` drops `zero_copy` before that ends, and before any deferred work.
        lists.iter().try_for_each(|list| unsafe { zero_copy.start(list, &[], &[]) })
    }

    fn for_ring(&self, piece: ReadPiece<'v>) -> RingPiece<ReadPiece<'v>> {
        let piece = RingPiece { spans: piece.spans(), contents: piece };
        self.spend(piece.bytes());
        piece
    }

    /// Adds those of `reads` that are worth a copy to the wave that is under way, and returns the others.
    fn add_large(
        &self,
        reads: Vec<Read<'v>>,
        queue: &Queue<RingPiece<ReadPiece<'v>>, Vec<Read<'v>>>,
    ) -> Vec<Read<'v>> {
        let mut small = Vec::new();
        for mut piece in self.pieces(reads) {
            if piece.bytes() >= self.ring.buffer_bytes() / 16 {
                piece.take_rows_from(&self.front);
                queue.add(self.for_ring(piece));
            } else {
                small.extend(piece.into_reads());
            }
        }
        small
    }
}
