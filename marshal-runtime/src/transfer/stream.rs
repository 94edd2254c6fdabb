//! Moves an allocation's bytes in order, on the calling thread, while the next or the last chunk crosses the bus.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::ring::Ring;
use crate::backend::{Allocation, BUFFERS_PER_LANE, Direction};
use crate::error::Result;
use crate::image::tuning::cache;
use crate::layout::Span;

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

    /// Overwrites all of `memory` with `parts`, one after another, through any lane. Calls that share
    /// `buffers_sent` take turns with the buffers, so that they overlap.
    pub(super) fn send_list(
        &self,
        memory: &Allocation,
        parts: &[&[u8]],
        buffers_sent: &AtomicUsize,
    ) -> Result<()> {
        let Some(mut lane) = self.list_lane(memory) else {
            return memory.write(&[Span::line(0..memory.size(), 0)], &parts.concat());
        };
        for start in (0..memory.size()).step_by(self.buffer_bytes()) {
            let buffer = buffers_sent.fetch_add(1, Ordering::Relaxed) % BUFFERS_PER_LANE;
            let (end, bytes, mut at) =
                (memory.size().min(start + self.buffer_bytes()), lane.idle_buffer(buffer)?, 0);
            for part in parts {
                let (from, to) = (start.max(at), end.min(at + part.len()));
                if from < to {
                    cache::stream(&mut bytes[from - start..to - start], &part[from - at..to - at]);
                }
                at += part.len();
            }
            memory.copy(&mut **lane, buffer, Direction::ToDevice, &[Span::line(start..end, 0)])?;
        }
        Ok(())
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
