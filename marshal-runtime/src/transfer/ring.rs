//! The pinned ring: a lane of two buffers per thread, one being filled or read while the other crosses the bus.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::{Allocation, BUFFERS_PER_LANE, Direction, Lane, OpenLane, Port};
use crate::crew::Crew;
use crate::error::Result;
use crate::layout::Span;

const BUFFER_BYTES: usize = 2 << 20;
/// Smaller copies cost more in calls than they gain by overlapping.
const SMALLEST_LOAD: usize = 256 << 10;
/// Up to this size the driver takes pageable memory without waiting for the GPU, so pinning gains nothing.
const DIRECT_BYTES: usize = 64 << 10;

/// What one buffer carries: its copies, and what the caller needs to fill or read it.
pub struct Load<J> {
    pub spans: Vec<Span>,
    pub job: J,
}

impl<J: AsRef<[u8]>> Load<J> {
    /// The loads that move a whole image, given as its chunks of [`Ring::LARGEST_LOAD`] bytes.
    pub fn of_chunks(chunks: impl Iterator<Item = J>) -> Vec<Self> {
        let load =
            |(job, at): (J, usize)| Self { spans: vec![Span::line(at..at + job.as_ref().len(), 0)], job };
        chunks.zip((0..).step_by(BUFFER_BYTES)).map(load).collect()
    }
}

impl<J> Load<J> {
    fn bytes(&self) -> usize {
        self.spans.iter().map(Span::host_end).max().unwrap_or(0)
    }
}

pub struct Ring {
    pub port: Arc<Port>,
    pub crew: Crew,
    /// Pinned on first use, since pinning costs twenty times a copy.
    lanes: Vec<Mutex<Option<Box<dyn Lane>>>>,
}

impl Ring {
    /// More would not fill the bus any better.
    pub const MOST_THREADS: usize = 16;
    pub const LARGEST_LOAD: usize = BUFFER_BYTES;

    pub fn new(port: Arc<Port>, threads: usize) -> Self {
        let threads = threads.clamp(1, Self::MOST_THREADS);
        Self { port, crew: Crew::new(threads), lanes: (0..threads).map(|_| Mutex::default()).collect() }
    }

    /// The size for a load that has `before` bytes ahead of it. The first are small, so that the
    /// bus starts early and a value of a few megabytes still spreads over the threads.
    pub fn load_size(before: usize) -> usize {
        (before / 4).clamp(SMALLEST_LOAD, BUFFER_BYTES)
    }

    /// Copies each load to the device once `fill` has written all its bytes. The copies may still
    /// be under way on return, ahead of anything later in the device's queue.
    pub fn send<J: Send>(
        &self,
        memory: &Allocation,
        loads: Vec<Load<J>>,
        fill: impl Fn(J, &mut [u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        let directly = |load: Load<J>| {
            let mut bytes = vec![0; load.bytes()];
            fill(load.job, &mut bytes)?;
            memory.write(&load.spans, &bytes)
        };
        if is_small(&loads) {
            return loads.into_iter().try_for_each(directly);
        }
        let sent = self.crew.share::<_, ()>(loads, |number, queue| {
            self.with_lane(number, memory, |lane| {
                let mut buffer = 0;
                while let Some((_, load)) = queue.take() {
                    let bytes = load.bytes();
                    if bytes > BUFFER_BYTES {
                        directly(load)?;
                        continue;
                    }
                    fill(load.job, &mut lane.buffer(buffer)?[..bytes])?;
                    lane.copy(buffer, Direction::ToDevice, &load.spans)?;
                    buffer = (buffer + 1) % BUFFERS_PER_LANE;
                }
                Ok(())
            })
        });
        sent.map(drop)
    }

    /// Copies each load from the device, and gives its bytes to `read`.
    pub fn fetch<J: Send, R: Send>(
        &self,
        memory: &Allocation,
        loads: Vec<Load<J>>,
        read: impl Fn(J, &[u8]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let directly = |load: Load<J>| {
            let mut bytes = vec![0; load.bytes()];
            memory.read(&load.spans, &mut bytes)?;
            read(load.job, &bytes)
        };
        if is_small(&loads) {
            return loads.into_iter().map(directly).collect();
        }
        self.crew.share(loads, |number, queue| {
            self.with_lane(number, memory, |lane| {
                let request = |lane: &mut OpenLane, buffer| -> Result<_> {
                    while let Some((ticket, load)) = queue.take() {
                        if load.bytes() <= BUFFER_BYTES {
                            lane.copy(buffer, Direction::ToHost, &load.spans)?;
                            return Ok(Some((ticket, load, buffer)));
                        }
                        queue.finish(ticket, directly(load)?);
                    }
                    Ok(None)
                };
                let mut next = request(lane, 0)?;
                while let Some((ticket, load, buffer)) = next {
                    next = request(lane, (buffer + 1) % BUFFERS_PER_LANE)?;
                    let bytes = load.bytes();
                    queue.finish(ticket, read(load.job, &lane.buffer(buffer)?[..bytes])?);
                }
                Ok(())
            })
        })
    }

    /// Transfers on one device take turns here. A thread that holds a lane never waits for the
    /// crew, so they cannot deadlock.
    fn with_lane(
        &self,
        number: usize,
        memory: &Allocation,
        work: impl FnOnce(&mut OpenLane) -> Result<()>,
    ) -> Result<()> {
        let mut lane = self.lanes[number].lock();
        let lane = match &mut *lane {
            Some(lane) => lane,
            unpinned => {
                let lane = self.port.backend.lane(BUFFER_BYTES)?;
                self.port.counters.lock().pinned_bytes += BUFFERS_PER_LANE * BUFFER_BYTES;
                unpinned.insert(lane)
            }
        };
        memory.through(lane.as_mut(), work)
    }
}

fn is_small<J>(loads: &[Load<J>]) -> bool {
    loads.len() <= 4 && loads.iter().map(Load::bytes).sum::<usize>() <= DIRECT_BYTES
}
