//! The pinned ring: a lane of two buffers per thread, one being filled or read while the other crosses the bus.

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::schedule::{CopySchedule, RingSizes};
use crate::backend::{Allocation, BUFFERS_PER_LANE, Direction, Lane, PageableLane};
use crate::error::Result;
use crate::layout::Span;
use crate::queue::Queue;
use crate::workers::WorkerPool;

/// What one buffer carries: its copies, and what the caller needs to fill or read it.
pub struct RingPiece<C> {
    pub spans: Vec<Span>,
    pub contents: C,
}

impl<C> RingPiece<C> {
    pub(super) fn bytes(&self) -> usize {
        Span::host_bytes(&self.spans)
    }
}

/// Copies `spans` to the device from ordinary memory, once `fill` has written that.
pub fn send_directly(
    memory: &Allocation,
    spans: &[Span],
    fill: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<()> {
    let mut bytes = vec![0; Span::host_bytes(spans)];
    fill(&mut bytes)?;
    memory.write(spans, &bytes)
}

pub struct Ring {
    pub sizes: RingSizes,
    pub workers: WorkerPool,
    /// Pinned on first use, since pinning costs twenty times a copy.
    lanes: Vec<Mutex<Option<Box<dyn Lane>>>>,
    /// For lists of pinned arrays, which a thread sends while it holds another lane.
    list_lane: Mutex<Option<Box<dyn Lane>>>,
}

impl Ring {
    pub fn new(sizes: RingSizes) -> Self {
        Self {
            sizes,
            workers: WorkerPool::new(sizes.threads),
            lanes: (0..sizes.threads).map(|_| Mutex::default()).collect(),
            list_lane: Mutex::default(),
        }
    }

    pub fn buffer_bytes(&self) -> usize {
        self.sizes.buffer_bytes
    }

    /// Copies each piece to the device once `fill` has written all its bytes. The copies may still be under
    /// way on return, but are ordered before any later work on the device's stream.
    pub fn send<C: Send>(
        &self,
        memory: &Allocation,
        schedule: CopySchedule,
        pieces: Vec<RingPiece<C>>,
        fill: impl Fn(C, &mut [u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        debug_assert!(!schedule.grows, "pieces that are sent are not reported as finished");
        let directly = |piece: RingPiece<C>, _: &Queue<RingPiece<C>, ()>| {
            send_directly(memory, &piece.spans, |bytes| fill(piece.contents, bytes))
        };
        let sent = self.on_lanes(memory, schedule, pieces, directly, |lane, queue| {
            let mut buffer = 0;
            while let Some((_, piece)) = queue.take() {
                let bytes = piece.bytes();
                if bytes > self.buffer_bytes() {
                    directly(piece, queue)?;
                    continue;
                }
                fill(piece.contents, &mut lane.idle_buffer(buffer)?[..bytes])?;
                memory.copy(lane, buffer, Direction::ToDevice, &piece.spans)?;
                buffer = (buffer + 1) % BUFFERS_PER_LANE;
            }
            Ok(())
        });
        sent.map(drop)
    }

    /// Copies each piece from the device, and gives its bytes to `read`.
    pub fn fetch<C: Send, R: Send>(
        &self,
        memory: &Allocation,
        schedule: CopySchedule,
        pieces: Vec<RingPiece<C>>,
        read: impl Fn(C, &[u8]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.fetch_growing(memory, schedule, pieces, |contents, bytes, _| read(contents, bytes))
    }

    /// As `fetch`, but `read` can add pieces to the queue. Idle threads wait for those only if the schedule
    /// `grows`.
    pub fn fetch_growing<C: Send, R: Send>(
        &self,
        memory: &Allocation,
        schedule: CopySchedule,
        pieces: Vec<RingPiece<C>>,
        read: impl Fn(C, &[u8], &Queue<RingPiece<C>, R>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let directly = |piece: RingPiece<C>, queue: &Queue<RingPiece<C>, R>| {
            let mut bytes = vec![0; piece.bytes()];
            memory.read(&piece.spans, &mut bytes)?;
            read(piece.contents, &bytes, queue)
        };
        let request =
            |lane: &mut (dyn Lane + 'static), buffer, queue: &Queue<RingPiece<C>, R>| -> Result<_> {
                while let Some((ticket, piece)) = queue.take() {
                    let bytes = piece.bytes();
                    if bytes <= self.buffer_bytes() {
                        memory.copy(lane, buffer, Direction::ToHost, &piece.spans)?;
                        return Ok(Some((ticket, piece.contents, buffer, bytes)));
                    }
                    queue.finish(ticket, directly(piece, queue)?);
                }
                Ok(None)
            };
        self.on_lanes(memory, schedule, pieces, directly, |lane, queue| {
            let mut next = request(lane, 0, queue)?;
            while let Some((ticket, contents, buffer, bytes)) = next {
                next = request(lane, (buffer + 1) % BUFFERS_PER_LANE, queue)?;
                let bytes = &lane.idle_buffer(buffer)?[..bytes];
                queue.finish(ticket, read(contents, bytes, queue)?);
            }
            Ok(())
        })
    }

    /// Has each thread that finds a free lane `work` through the pieces with it. No thread ever
    /// waits for a lane, so transfers cannot deadlock, not even one that starts inside another:
    /// while all are taken, the calling thread moves its pieces `directly`.
    fn on_lanes<C: Send, R: Send>(
        &self,
        memory: &Allocation,
        schedule: CopySchedule,
        pieces: Vec<RingPiece<C>>,
        directly: impl Fn(RingPiece<C>, &Queue<RingPiece<C>, R>) -> Result<R> + Sync,
        work: impl Fn(&mut (dyn Lane + 'static), &Queue<RingPiece<C>, R>) -> Result<()> + Sync,
    ) -> Result<Vec<R>> {
        let is_small = !schedule.grows
            && pieces.len() <= 4
            && pieces.iter().map(RingPiece::bytes).sum::<usize>() <= self.sizes.direct_bytes;
        let most_workers = if is_small { 1 } else { schedule.most_lanes() };
        let (work_for, has_tasks): (_, fn(&Queue<_, _>) -> _) = if schedule.grows {
            (usize::MAX, Queue::wait_for_tasks)
        } else {
            (pieces.len(), Queue::has_tasks)
        };
        self.workers.distribute(most_workers, work_for, pieces, |number, queue| {
            while has_tasks(queue) {
                if !is_small && let Some(mut lane) = self.free_lane(number, memory) {
                    // Do the pieces that this thread has added before giving up the lane: the other threads
                    // may have left, and another transfer may take the lane the moment it is free.
                    while queue.has_tasks() {
                        work(&mut **lane, queue)?;
                    }
                } else if number > 0 {
                    break;
                } else if let Some((ticket, piece)) = queue.take() {
                    queue.finish(ticket, directly(piece, queue)?);
                }
            }
            Ok(())
        })
    }

    /// Lends `work` a free lane, or one of pageable memory if all are taken.
    pub(super) fn with_lane<R>(
        &self,
        memory: &Allocation,
        work: impl FnOnce(&mut (dyn Lane + 'static)) -> R,
    ) -> R {
        match self.free_lane(0, memory) {
            Some(mut lane) => work(&mut **lane),
            None => work(&mut *PageableLane::boxed(self.buffer_bytes())),
        }
    }

    /// A free lane, or else the one for lists if that is free. That is beyond the ring's size, so only
    /// a program with a pinned heap gets it.
    pub(super) fn list_lane(&self, memory: &Allocation) -> Option<MappedMutexGuard<'_, Box<dyn Lane>>> {
        self.free_lane(0, memory).or_else(|| {
            memory.backend().inner.pinned_memory().filter(|pinned| pinned.has_heap())?;
            self.pinned(self.list_lane.try_lock()?, memory)
        })
    }

    /// Locks the first free lane from `number` on.
    fn free_lane(&self, number: usize, memory: &Allocation) -> Option<MappedMutexGuard<'_, Box<dyn Lane>>> {
        let mut lanes = self.lanes.iter().cycle().skip(number).take(self.lanes.len());
        self.pinned(lanes.find_map(Mutex::try_lock)?, memory)
    }

    /// Pins the lane's memory on first use.
    fn pinned<'a>(
        &self,
        mut lane: MutexGuard<'a, Option<Box<dyn Lane>>>,
        memory: &Allocation,
    ) -> Option<MappedMutexGuard<'a, Box<dyn Lane>>> {
        if lane.is_none() {
            let bytes = self.sizes.buffer_bytes;
            let pinned = memory.backend().inner.lane(bytes);
            memory.backend().counters.lock().pinned_bytes +=
                if pinned.is_ok() { BUFFERS_PER_LANE * bytes } else { 0 };
            // If pinning fails, use pageable memory. If the device itself is at fault, the first copy reports
            // that.
            *lane = Some(pinned.unwrap_or_else(|_| PageableLane::boxed(bytes)));
        }
        MutexGuard::try_map(lane, Option::as_mut).ok()
    }
}
