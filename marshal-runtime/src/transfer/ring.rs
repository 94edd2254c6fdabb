//! The pinned ring: a lane of two buffers per thread, one being filled or read while the other crosses the bus.

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::pace::{Pace, Sizes};
use crate::backend::{Allocation, BUFFERS_PER_LANE, Direction, Lane, PageableLane};
use crate::crew::Crew;
use crate::error::Result;
use crate::layout::Span;
use crate::queue::Queue;

/// What one buffer carries: its copies, and what the caller needs to fill or read it.
pub struct Load<J> {
    pub spans: Vec<Span>,
    pub job: J,
}

impl<J> Load<J> {
    pub(super) fn bytes(&self) -> usize {
        self.spans.iter().map(Span::host_end).max().unwrap_or(0)
    }
}

pub struct Ring {
    pub sizes: Sizes,
    pub crew: Crew,
    /// Pinned on first use, since pinning costs twenty times a copy.
    lanes: Vec<Mutex<Option<Box<dyn Lane>>>>,
}

impl Ring {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            sizes,
            crew: Crew::new(sizes.threads),
            lanes: (0..sizes.threads).map(|_| Mutex::default()).collect(),
        }
    }

    pub fn largest_load(&self) -> usize {
        self.sizes.buffer_bytes
    }

    /// Copies each load to the device once `fill` has written all its bytes. The copies may still
    /// be under way on return, ahead of anything later in the device's queue.
    pub fn send<J: Send>(
        &self,
        memory: &Allocation,
        pace: Pace,
        loads: Vec<Load<J>>,
        fill: impl Fn(J, &mut [u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        debug_assert!(!pace.grows, "loads that are sent are not reported as finished");
        let directly = |load: Load<J>, _: &Queue<Load<J>, ()>| {
            let mut bytes = vec![0; load.bytes()];
            fill(load.job, &mut bytes)?;
            memory.write(&load.spans, &bytes)
        };
        let sent = self.share(memory, pace, loads, directly, |lane, queue| {
            let mut buffer = 0;
            while let Some((_, load)) = queue.take() {
                let bytes = load.bytes();
                if bytes > self.largest_load() {
                    directly(load, queue)?;
                    continue;
                }
                fill(load.job, &mut lane.idle_buffer(buffer)?[..bytes])?;
                memory.copy(lane, buffer, Direction::ToDevice, &load.spans)?;
                buffer = (buffer + 1) % BUFFERS_PER_LANE;
            }
            Ok(())
        });
        sent.map(drop)
    }

    /// Copies each load from the device, and gives its bytes to `read`.
    pub fn fetch<J: Send, R: Send>(
        &self,
        memory: &Allocation,
        pace: Pace,
        loads: Vec<Load<J>>,
        read: impl Fn(J, &[u8]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.fetch_growing(memory, pace, loads, |job, bytes, _| read(job, bytes))
    }

    /// As `fetch`, but `read` can add loads. Other threads wait for that only at a pace that `grows`.
    pub fn fetch_growing<J: Send, R: Send>(
        &self,
        memory: &Allocation,
        pace: Pace,
        loads: Vec<Load<J>>,
        read: impl Fn(J, &[u8], &Queue<Load<J>, R>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let directly = |load: Load<J>, queue: &Queue<Load<J>, R>| {
            let mut bytes = vec![0; load.bytes()];
            memory.read(&load.spans, &mut bytes)?;
            read(load.job, &bytes, queue)
        };
        let request = |lane: &mut (dyn Lane + 'static), buffer, queue: &Queue<Load<J>, R>| -> Result<_> {
            while let Some((ticket, load)) = queue.take() {
                let bytes = load.bytes();
                if bytes <= self.largest_load() {
                    memory.copy(lane, buffer, Direction::ToHost, &load.spans)?;
                    return Ok(Some((ticket, load.job, buffer, bytes)));
                }
                queue.finish(ticket, directly(load, queue)?);
            }
            Ok(None)
        };
        self.share(memory, pace, loads, directly, |lane, queue| {
            let mut next = request(lane, 0, queue)?;
            while let Some((ticket, job, buffer, bytes)) = next {
                next = request(lane, (buffer + 1) % BUFFERS_PER_LANE, queue)?;
                let bytes = &lane.idle_buffer(buffer)?[..bytes];
                queue.finish(ticket, read(job, bytes, queue)?);
            }
            Ok(())
        })
    }

    /// Has each thread that finds a free lane `work` through the loads with it. No thread ever
    /// waits for a lane, so transfers cannot deadlock, not even one that starts inside another:
    /// while all are taken, the calling thread moves its loads `directly`.
    fn share<J: Send, R: Send>(
        &self,
        memory: &Allocation,
        pace: Pace,
        loads: Vec<Load<J>>,
        directly: impl Fn(Load<J>, &Queue<Load<J>, R>) -> Result<R> + Sync,
        work: impl Fn(&mut (dyn Lane + 'static), &Queue<Load<J>, R>) -> Result<()> + Sync,
    ) -> Result<Vec<R>> {
        let is_small = !pace.grows
            && loads.len() <= 4
            && loads.iter().map(Load::bytes).sum::<usize>() <= self.sizes.direct_bytes;
        let most_workers = if is_small { 1 } else { pace.most_lanes() };
        let (work_for, has_jobs): (_, fn(&Queue<_, _>) -> _) =
            if pace.grows { (usize::MAX, Queue::wait_for_jobs) } else { (loads.len(), Queue::has_jobs) };
        self.crew.share(most_workers, work_for, loads, |number, queue| {
            while has_jobs(queue) {
                if !is_small && let Some(mut lane) = self.free_lane(number, memory) {
                    // A job that this thread has added is its to do: the others may have left, and
                    // another transfer may take the lane the moment it is free.
                    while queue.has_jobs() {
                        work(&mut **lane, queue)?;
                    }
                } else if number > 0 {
                    break;
                } else if let Some((ticket, load)) = queue.take() {
                    queue.finish(ticket, directly(load, queue)?);
                }
            }
            Ok(())
        })
    }

    /// Lends `work` a free lane, or one of ordinary memory while all are taken.
    pub(super) fn with_lane<R>(
        &self,
        memory: &Allocation,
        work: impl FnOnce(&mut (dyn Lane + 'static)) -> R,
    ) -> R {
        match self.free_lane(0, memory) {
            Some(mut lane) => work(&mut **lane),
            None => work(&mut *PageableLane::boxed(self.largest_load())),
        }
    }

    /// The first from `number` on that no thread has.
    fn free_lane(&self, number: usize, memory: &Allocation) -> Option<MappedMutexGuard<'_, Box<dyn Lane>>> {
        let mut lanes = self.lanes.iter().cycle().skip(number).take(self.lanes.len());
        let mut lane = lanes.find_map(Mutex::try_lock)?;
        if lane.is_none() {
            let bytes = self.sizes.buffer_bytes;
            let pinned = memory.port().backend.lane(bytes);
            memory.port().counters.lock().pinned_bytes +=
                if pinned.is_ok() { BUFFERS_PER_LANE * bytes } else { 0 };
            // If the device itself is at fault, the first copy says so.
            *lane = Some(pinned.unwrap_or_else(|_| PageableLane::boxed(bytes)));
        }
        MutexGuard::try_map(lane, Option::as_mut).ok()
    }
}
