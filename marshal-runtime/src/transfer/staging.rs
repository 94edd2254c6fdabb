//! Device memory for the runs that an upload packs while it still measures, and their way from there into the image.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::lines::Bus;
use crate::backend::{Allocation, CountedBackend, Direction};
use crate::error::{Error, Result};
use crate::image::pack::{EarlyRun, Outbox, Plan, UploadPiece};
use crate::image::tuning::cache;
use crate::layout::{Span, WORD};
use crate::walk::card::{Move, Relocator};

/// The most that an upload takes beside its image. The runs beyond it are packed once they have their places.
const MOST_BYTES: usize = 1 << 30;
/// An allocation has room for so many of the ring's buffers.
const SLAB_BUFFERS: usize = 16;
/// A piece that is left between early runs goes with others if it fills less than this fraction of a buffer.
const SMALL_PIECE: usize = 4;

pub struct Staging<'a> {
    pub(super) bus: Bus<'a>,
    backend: &'a Arc<CountedBackend>,
    /// Looked for with the first run. `None` if no run is taken.
    relocator: OnceLock<Option<Relocator<'a>>>,
    slabs: Mutex<Slabs>,
    copies: AtomicUsize,
}

#[derive(Default)]
struct Slabs {
    all: Vec<Allocation>,
    /// What is left of the last one.
    free: Range<usize>,
    is_full: bool,
}

impl Outbox for Staging<'_> {
    fn most_bytes(&self) -> usize {
        self.bus.ring.buffer_bytes() / WORD * WORD
    }

    fn send(&self, bytes: usize, fill: &mut dyn FnMut(&mut [u8]) -> usize) -> Result<Option<usize>> {
        // Many programs upload once, and would not win back the time that the kernel and the memory take at first.
        let relocator = || {
            let is_on =
                self.bus.card.is_on() && self.bus.ring.is_warm() && !self.backend.inner.is_capturing();
            is_on.then(|| Relocator::new(self.backend, self.bus.card)).flatten()
        };
        if self.relocator.get_or_init(relocator).is_none() {
            return Ok(None);
        }
        let Some(room) = self.take(bytes)? else { return Ok(None) };
        let turn = self.bus.ring.turn(self.copies.fetch_add(1, Ordering::Relaxed), &room);
        let Some((mut lane, number)) = turn else { return Ok(None) };
        let buffer = &mut lane.idle_buffer(number)?[..bytes];
        let bytes = fill(buffer);
        cache::demote(&buffer[..bytes]);
        if bytes > 0 {
            room.copy(&mut **lane, number, Direction::ToDevice, &[Span::line(0..bytes, 0)])?;
        }
        Ok(Some(room.bounds().base))
    }
}

impl<'a> Staging<'a> {
    pub fn new(bus: Bus<'a>, backend: &'a Arc<CountedBackend>) -> Self {
        Self { bus, backend, relocator: OnceLock::new(), slabs: Mutex::default(), copies: 0.into() }
    }

    /// Room for `bytes`, which fit a buffer. `None` if the card is full or the limit is reached.
    fn take(&self, bytes: usize) -> Result<Option<Allocation>> {
        let (slabs, slab_bytes) = (&mut *self.slabs.lock(), SLAB_BUFFERS * self.most_bytes());
        if bytes > slabs.free.len() {
            if slabs.is_full || (slabs.all.len() + 1) * slab_bytes > MOST_BYTES {
                return Ok(None);
            }
            match Allocation::workspace(self.backend, slab_bytes) {
                Err(Error::OutOfMemory { .. }) => {
                    slabs.is_full = true;
                    return Ok(None);
                }
                slab => slabs.all.push(slab?),
            }
            slabs.free = 0..slab_bytes;
        }
        let start = slabs.free.start;
        slabs.free.start += bytes.next_multiple_of(WORD);
        Ok(slabs.all.last().map(|slab| slab.part(start..start + bytes)))
    }

    /// Calls `allocate`. If the card is full, the runs here are given up, and it is called again.
    pub fn make_room<R>(&mut self, allocate: impl Fn() -> Result<R>) -> Result<R> {
        match allocate() {
            Err(Error::OutOfMemory { .. }) if !self.slabs.get_mut().all.is_empty() => {
                *self.slabs.get_mut() = Slabs::default();
                allocate()
            }
            allocated => allocated,
        }
    }

    /// Moves the runs of `plan` that are here into `memory`, and returns what `pieces` leaves to be sent, given the
    /// numbers of those runs. `None` if it has moved nothing.
    pub(super) fn finish(
        mut self,
        plan: &Plan,
        memory: &Allocation,
        pieces: impl Fn(Vec<usize>) -> Vec<UploadPiece>,
    ) -> Result<Option<Vec<UploadPiece>>> {
        let has_runs = !self.slabs.get_mut().all.is_empty() && memory.bounds().segments().is_none();
        let runs = if has_runs { plan.early_runs(memory.bounds()) } else { Vec::new() };
        let Some(Some(relocator)) = self.relocator.get().filter(|_| !runs.is_empty()) else {
            return Ok(None);
        };
        assert!(plan.stats.bytes <= memory.size());
        let mut pieces = pieces(runs.iter().map(|run| run.number).collect());
        let mut moves = self.send_small(&mut pieces, plan, memory)?;
        let (base, mut holes) = (memory.bounds().base, Vec::new());
        let bytes = moves.iter().map(|line| line.bytes).sum::<usize>()
            + runs.iter().map(|run| run.rows.len() + run.heap.len()).sum::<usize>();
        for EarlyRun { address, rows, padding, heap, holes: own, .. } in runs {
            let marks = address + rows.len() + heap.len();
            let run = Move { marks, heap: base + heap.start, first_hole: holes.len(), ..Move::default() };
            moves.push(Move { to: base + rows.start, from: address, bytes: rows.len(), ..run });
            moves.push(Move { to: base + padding.start, bytes: padding.len(), ..Move::default() });
            let (from, first_mark) = (address + rows.len(), rows.len() / WORD);
            moves.push(Move { to: base + heap.start, from, bytes: heap.len(), first_mark, ..run });
            holes.extend(own);
        }
        moves.retain(|line| line.bytes > 0);
        let parts = [bytemuck::cast_slice(&moves), bytemuck::cast_slice::<_, u8>(&holes)];
        let list = match Allocation::workspace(self.backend, parts[0].len() + parts[1].len()) {
            Err(Error::OutOfMemory { .. }) => return Ok(None),
            list => list?,
        };
        self.bus.ring.send_list(&list, &parts, &self.copies)?;
        memory.note_write();
        // SAFETY: the plan has sent its runs here as `Move` describes them, and the slabs and the list are freed after
        // the kernel. The plan's places are apart, and in `memory`, which is whole.
        unsafe { relocator.run(&list, moves.len()) }?;
        self.backend.count_zero_copy(Direction::ToDevice, bytes, 0);
        Ok(Some(pieces))
    }

    /// Sends the small `pieces` here, since each would take two copies of its own. Returns the moves that they need.
    fn send_small(
        &self,
        pieces: &mut Vec<UploadPiece>,
        plan: &Plan,
        memory: &Allocation,
    ) -> Result<Vec<Move>> {
        let (most, room) =
            (self.most_bytes() / SMALL_PIECE, |piece: &UploadPiece| piece.bytes().next_multiple_of(WORD));
        let mut bundles = Vec::<(Vec<UploadPiece>, usize)>::new();
        for piece in pieces.extract_if(.., |piece| room(piece) <= most) {
            match bundles.last_mut().filter(|(_, bytes)| bytes + room(&piece) <= most) {
                Some((bundle, bytes)) => {
                    *bytes += room(&piece);
                    bundle.push(piece);
                }
                None => {
                    let bytes = room(&piece);
                    bundles.push((vec![piece], bytes));
                }
            }
        }
        let sent = self.bus.ring.workers.map(bundles, |(bundle, bytes)| {
            let mut packed = Ok(());
            let address = self.send(bytes, &mut |mut buffer| {
                packed = bundle.iter().try_for_each(|piece| {
                    let own = buffer.split_off_mut(..room(piece)).expect("the pieces make up the bundle");
                    plan.pack(piece, memory.bounds(), own)
                });
                bytes
            })?;
            Ok(packed.map(|()| (bundle, address))?)
        })?;
        let (base, mut moves) = (memory.bounds().base, Vec::new());
        for (bundle, address) in sent {
            let Some(mut from) = address else {
                pieces.extend(bundle);
                continue;
            };
            for piece in &bundle {
                let line = |span: Span| Move {
                    to: base + span.image,
                    from: from + span.host,
                    bytes: span.width,
                    ..Move::default()
                };
                moves.extend(piece.spans().into_iter().map(line));
                from += room(piece);
            }
        }
        Ok(moves)
    }
}
