//! The pinned ring: a lane of two buffers per thread, one being filled or read while the other crosses the bus.

use parking_lot::Mutex;

use super::pace::{Pace, Sizes};
use crate::backend::{Allocation, BUFFERS_PER_LANE, Direction, Lane};
use crate::crew::{Crew, Queue};
use crate::error::Result;
use crate::layout::Span;

/// What one buffer carries: its copies, and what the caller needs to fill or read it.
pub struct Load<J> {
    pub spans: Vec<Span>,
    pub job: J,
}

impl<J: AsRef<[u8]>> Load<J> {
    /// The loads that move the start of an image, given as consecutive chunks.
    pub fn of_chunks(chunks: impl Iterator<Item = J>) -> Vec<Self> {
        let load = |end: &mut usize, job: J| {
            let start = std::mem::replace(end, *end + job.as_ref().len());
            Some(Self { spans: vec![Span::line(start..*end, 0)], job })
        };
        chunks.scan(0, load).collect()
    }
}

impl<J> Load<J> {
    fn bytes(&self) -> usize {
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
        let directly = |load: Load<J>| {
            let mut bytes = vec![0; load.bytes()];
            fill(load.job, &mut bytes)?;
            memory.write(&load.spans, &bytes)
        };
        let sent = self.share(memory, pace, loads, directly, |lane, queue| {
            let mut buffer = 0;
            while let Some((_, load)) = queue.take() {
                let bytes = load.bytes();
                if bytes > self.largest_load() {
                    directly(load)?;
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
        self.fetch_revised(memory, pace, loads, |_| {}, read)
    }

    /// As `fetch`, but `revise` can change a load just before it goes through the ring.
    pub fn fetch_revised<J: Send, R: Send>(
        &self,
        memory: &Allocation,
        pace: Pace,
        loads: Vec<Load<J>>,
        revise: impl Fn(&mut Load<J>) + Sync,
        read: impl Fn(J, &[u8]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let directly = |load: Load<J>| {
            let mut bytes = vec![0; load.bytes()];
            memory.read(&load.spans, &mut bytes)?;
            read(load.job, &bytes)
        };
        self.share(memory, pace, loads, directly, |lane, queue| {
            let request = |lane: &mut (dyn Lane + 'static), buffer| -> Result<_> {
                while let Some((ticket, mut load)) = queue.take() {
                    revise(&mut load);
                    if load.bytes() <= self.largest_load() {
                        memory.copy(lane, buffer, Direction::ToHost, &load.spans)?;
                        return Ok(Some((ticket, load, buffer)));
                    }
                    queue.finish(ticket, directly(load)?);
                }
                Ok(None)
            };
            let mut next = request(lane, 0)?;
            while let Some((ticket, load, buffer)) = next {
                next = request(lane, (buffer + 1) % BUFFERS_PER_LANE)?;
                let bytes = &lane.idle_buffer(buffer)?[..load.bytes()];
                queue.finish(ticket, read(load.job, bytes)?);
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
        directly: impl Fn(Load<J>) -> Result<R> + Sync,
        work: impl Fn(&mut (dyn Lane + 'static), &Queue<Load<J>, R>) -> Result<()> + Sync,
    ) -> Result<Vec<R>> {
        if loads.len() <= 4 && loads.iter().map(Load::bytes).sum::<usize>() <= self.sizes.direct_bytes {
            return loads.into_iter().map(directly).collect();
        }
        self.crew.share(pace.most_lanes(), loads, |number, queue| {
            let mut lanes = self.lanes.iter().cycle().skip(number);
            while !queue.is_empty() {
                if let Some(mut lane) = lanes.by_ref().take(self.lanes.len()).find_map(Mutex::try_lock) {
                    if lane.is_none() {
                        *lane = Some(memory.port().backend.lane(self.sizes.buffer_bytes)?);
                        memory.port().counters.lock().pinned_bytes +=
                            BUFFERS_PER_LANE * self.sizes.buffer_bytes;
                    }
                    return work(lane.as_deref_mut().expect("it has been pinned"), queue);
                }
                let Some((ticket, load)) = (number == 0).then(|| queue.take()).flatten() else { break };
                queue.finish(ticket, directly(load)?);
            }
            Ok(())
        })
    }
}
