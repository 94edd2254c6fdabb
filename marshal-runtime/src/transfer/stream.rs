//! Moves an allocation's bytes in order, on the calling thread, while the next or the last chunk crosses the bus.

use super::ring::Ring;
use crate::backend::{Allocation, BUFFERS_PER_LANE, Direction};
use crate::error::Result;

impl Ring {
    /// Gives `write` all of `memory`, a chunk at a time.
    pub fn stream_out(&self, memory: &Allocation, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.with_lane(memory, |lane| {
            let mut previous = None;
            for (number, piece) in self.pieces(memory.size()).into_iter().enumerate() {
                let buffer = number % BUFFERS_PER_LANE;
                memory.copy(lane, buffer, Direction::ToHost, &piece.spans)?;
                if let Some((buffer, bytes)) = previous.replace((buffer, piece.bytes())) {
                    write(&lane.idle_buffer(buffer)?[..bytes])?;
                }
            }
            previous.map_or(Ok(()), |(buffer, bytes)| write(&lane.idle_buffer(buffer)?[..bytes]))
        })
    }

    /// Overwrites all of `memory` with the chunks that `read` fills.
    pub fn stream_in(
        &self,
        memory: &Allocation,
        mut read: impl FnMut(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        self.with_lane(memory, |lane| {
            self.pieces(memory.size()).into_iter().enumerate().try_for_each(|(number, piece)| {
                let buffer = number % BUFFERS_PER_LANE;
                read(&mut lane.idle_buffer(buffer)?[..piece.bytes()])?;
                memory.copy(lane, buffer, Direction::ToDevice, &piece.spans)
            })
        })
    }
}
