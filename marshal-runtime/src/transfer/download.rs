//! Fetches what pending reads need, wave after wave, until none is left.

#![allow(unsafe_code)]

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::lines::Bus;
use super::read_piece::ReadKind;
use super::wave::Fetcher;
use super::zero_copy::ZeroCopy;
use crate::backend::{Allocation, Direction};
use crate::error::{Error, Result};
use crate::image::unpack::{Read, ReadContext, ReadOptions, Reader, Window};
use crate::image::{ImageStats, Map};
use crate::layout::{Bounds, Region, Span};
use crate::workers::WorkerPool;

/// After this many waves the value is assumed to be a linked list, and each wave fetches `AHEAD_BYTES` ahead.
const PATIENT_WAVES: usize = 32;
const AHEAD_BYTES: usize = 256 << 10;
/// The bytes that the bus could move in the time of a round trip.
const WAVE_BYTES: usize = 64 << 10;
/// A read tolerates `FEW_MOVED_TARGETS`, and one more for each this many bytes of the image. Each moved
/// target takes a copy of its own, in about the time that the card repacks so many.
const BYTES_PER_MOVED_TARGET: usize = 8 << 20;
const FEW_MOVED_TARGETS: usize = 64;
/// The same limit where targets are gathered, and for a field, whose first and last rows come without their heaps.
const MANY_MOVED_TARGETS: usize = 4096;
/// A larger target is fetched by itself, and not gathered.
const GATHERED_BYTES: usize = 64 << 10;
/// Arenas and the room of edits may be mostly unused, so a read of the whole fetches them in pages of this size.
const PAGE_BYTES: usize = 64 << 10;
/// Arenas of this size on average are fetched whole, which takes less time than queueing a read for each one's counter.
const SMALL_ARENA_BYTES: usize = 256;

/// How a read gets its bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    /// In the pieces of its map. A target that has moved is fetched by itself.
    Pieces,
    /// Only the targets themselves, a level in each round trip.
    Gathered,
    /// In one copy of the whole image.
    Whole,
}

#[derive(PartialEq)]
pub enum Outcome {
    Complete,
    /// The read stopped because too many targets have moved. The host's value is valid, and partly overwritten.
    Scattered,
    /// As `Scattered`, but it may have been for arrays that a kernel was to fill and could not.
    Unpinned,
}

/// An image to read from.
#[derive(Clone, Copy)]
pub struct Download<'a> {
    pub bus: Bus<'a>,
    pub memory: &'a Allocation,
    pub map: &'a Map,
    /// The bounds of the handle's own image, which `memory` may be a repacked copy of.
    pub original: &'a Bounds,
    pub kind: ReadKind,
    pub options: ReadOptions<'a>,
}

impl Download<'_> {
    /// As `run`, for one read.
    pub fn run_one(self, read: Read, strategy: Strategy, may_give_up: bool) -> Result<Outcome> {
        self.run(vec![read], strategy, may_give_up)
    }

    /// Completes `reads`. If it `may_give_up`, it ends in [`Outcome::Scattered`] where a repack would be quicker.
    pub fn run(self, reads: Vec<Read>, strategy: Strategy, may_give_up: bool) -> Result<Outcome> {
        let Self { bus, memory, map, original, kind, options } = self;
        let mut context = ReadContext::new(&map.bounds, original, &bus.ring.workers);
        (context.options, context.limits.repeats) = (options, reads.len().saturating_sub(1));
        context.options.sorts_holders &= strategy == Strategy::Whole;
        if may_give_up {
            let is_patient = strategy == Strategy::Gathered || kind == ReadKind::Field;
            let few = if is_patient { MANY_MOVED_TARGETS } else { FEW_MOVED_TARGETS };
            // Shared targets are in heaps, but never in those of their holders.
            let (first, few) = if strategy == Strategy::Gathered {
                (0, few)
            } else {
                (map.heaps_at, few + map.stats.shared_targets)
            };
            context
                .limits
                .limit_moved_targets(first..usize::MAX, few + map.stats.bytes / BYTES_PER_MOVED_TARGET);
        }
        let zero_copy = options.pinned.map(|_| Box::new(ZeroCopy::new(bus, memory, Direction::ToHost)));
        let mut fetcher = Fetcher {
            ring: bus.ring,
            schedule: bus.ring.sizes.schedule(map.stats),
            memory,
            map,
            kind,
            context: &context,
            zero_copy: zero_copy.as_deref(),
            front: Vec::new(),
            budget: (2 * (map.stats.bytes + map.edited_bytes) + 2 * PATIENT_WAVES * WAVE_BYTES).into(),
        };
        let outcome = without_empty(&context, reads).and_then(|reads| match strategy {
            Strategy::Whole => from_one_copy(&mut fetcher, reads),
            Strategy::Pieces => begin(&mut fetcher, reads).and_then(|wave| in_pieces(&mut fetcher, wave)),
            Strategy::Gathered => gathered(bus, &mut fetcher, reads),
        });
        let outcome = outcome.and_then(|()| fetcher.start_lists());
        drop(fetcher);
        let copied = zero_copy.map_or(Ok(true), |copies| copies.finish());
        let is_scattered = context.limits.is_scattered();
        let is_unpinned = matches!(copied, Ok(false)) || (is_scattered && options.skips_heaps);
        let outcome =
            outcome.and(copied).and_then(|is_whole| is_whole.then_some(()).ok_or(Error::Incomplete));
        // SAFETY: each strategy succeeds only when no read is pending, and the kernels have been waited for. On failure
        // it has dropped the pending reads, so none will be completed.
        match unsafe { context.finish(outcome) } {
            Err(Error::InvalidDeviceData { .. } | Error::Incomplete) if is_unpinned => Ok(Outcome::Unpinned),
            Err(Error::InvalidDeviceData { .. }) if is_scattered => Ok(Outcome::Scattered),
            finished => finished.map(|()| Outcome::Complete),
        }
    }
}

/// Completes `read` from the bytes that `fetch` gives for each target, as [`Region::spans`] lays them out.
pub fn read_from<'v>(
    bounds: &Bounds,
    read: Read<'v>,
    fetch: impl Fn(&Region) -> Result<Vec<u8>>,
) -> Result<()> {
    let workers = WorkerPool::new(1);
    let mut context = ReadContext::new(bounds, bounds, &workers);
    let complete = |mut reads: Vec<Read<'v>>| {
        while let Some(read) = reads.pop() {
            let bytes = fetch(&read.region)?;
            let mut reader = Reader::new(&context, Default::default());
            reader.complete(read, &bytes)?;
            reads.extend(reader.finish()?);
        }
        Ok(())
    };
    let outcome = complete(vec![read]);
    // SAFETY: `complete` succeeds only when no read is pending, and on failure has dropped them.
    unsafe { context.finish(outcome) }
}

/// Completes the reads that need no bytes, and returns the others.
fn without_empty<'v>(context: &ReadContext<'v, '_>, mut reads: Vec<Read<'v>>) -> Result<Vec<Read<'v>>> {
    for read in reads.extract_if(.., |read| read.region.bytes() == 0) {
        Reader::new(context, Default::default()).complete(read, &[])?;
    }
    Ok(reads)
}

fn gathered<'v>(bus: Bus, fetcher: &mut Fetcher<'_, '_, 'v>, mut wave: Vec<Read<'v>>) -> Result<()> {
    for _ in 0..PATIENT_WAVES {
        if wave.is_empty() {
            break;
        }
        let is_large = |read: &mut Read| read.region.is_transposed() || read.region.bytes() > GATHERED_BYTES;
        let large: Vec<_> = wave.extract_if(.., is_large).collect();
        let ranges = Vec::from_iter(wave.iter().map(|read| read.region.hull()));
        wave = bus.gather(fetcher.memory, &ranges, |mut rest| {
            let mut reader = Reader::new(fetcher.context, Default::default());
            for read in wave {
                let own =
                    rest.split_off(..read.region.bytes()).expect("they have been gathered in this order");
                reader.complete(read, own)?;
            }
            Ok(reader.finish()?)
        })?;
        if !large.is_empty() {
            wave.extend(fetcher.fetch(fetcher.pieces(large))?);
        }
    }
    in_pieces(fetcher, wave)
}

fn in_pieces<'v>(fetcher: &mut Fetcher<'_, '_, 'v>, mut wave: Vec<Read<'v>>) -> Result<()> {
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
fn begin<'v>(fetcher: &mut Fetcher<'_, '_, 'v>, reads: Vec<Read<'v>>) -> Result<Vec<Read<'v>>> {
    let [first] = match <[_; 1]>::try_from(reads) {
        Ok(one) => one,
        Err(others) => return Ok(others),
    };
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
    reader.complete(first, &fetcher.front[rows])?;
    Ok(reader.finish()?)
}

fn from_one_copy<'v>(fetcher: &mut Fetcher<'_, '_, 'v>, mut wave: Vec<Read<'v>>) -> Result<()> {
    let Fetcher { ring, memory, map, context, .. } = *fetcher;
    let has_small_arenas = map.scratch.is_empty()
        && map.edited_bytes == 0
        && map.bounds.size - map.stats.bytes <= SMALL_ARENA_BYTES * map.stats.blocks;
    let image = ring.fetch_bytes(memory, if has_small_arenas { map.bounds.size } else { map.stats.bytes })?;
    // With no bus to wait for, each thread takes pieces of its own.
    fetcher.schedule = ring.sizes.schedule(ImageStats { bytes: usize::MAX, ..map.stats });
    let mut pages = FxHashMap::default();
    while !wave.is_empty() {
        let (held, later): (Vec<_>, Vec<_>) =
            wave.into_iter().partition(|read| read.region.hull().end <= image.len());
        let left = ring.workers.map(fetcher.pieces(held), |piece| piece.complete_from(&image, context))?;
        wave = left.into_iter().flatten().collect();
        let mut large = Vec::new();
        for read in later {
            let (hull, at) = (read.region.hull(), read.region.start() / PAGE_BYTES * PAGE_BYTES);
            if read.region.is_transposed() || hull.end > at + PAGE_BYTES {
                large.push(read);
                continue;
            }
            let page = match pages.entry(at) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let mut page = vec![0; PAGE_BYTES.min(map.bounds.size - at)];
                    memory.read(&[Span::line(at..at + page.len(), 0)], &mut page)?;
                    new.insert(page)
                }
            };
            let mut reader =
                Reader::new(context, [Window { at, bytes: page }, Window { at: 0, bytes: &image }]);
            reader.complete(read, &page[hull.start - at..hull.end - at])?;
            wave.extend(reader.finish()?);
        }
        if !large.is_empty() {
            wave.extend(fetcher.fetch(fetcher.pieces(large))?);
        }
        if wave.is_empty() {
            let left = ring.workers.map(context.take_waiting(), |shard| {
                let mut reader = Reader::new(context, [Window { at: 0, bytes: &image }; 2]);
                reader.complete_waiting(shard)?;
                Ok(reader.finish()?)
            })?;
            wave = left.into_iter().flatten().collect();
        }
    }
    Ok(())
}
