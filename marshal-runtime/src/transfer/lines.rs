//! Moves many short lines of an image in one crossing of the bus, with a kernel that lines them up on the card.

use std::ops::Range;
use std::sync::Arc;

use super::ring::Ring;
use crate::backend::{ALIGN, Allocation, Direction};
use crate::error::{Error, Result};
use crate::image::PinnedMemory;
use crate::layout::{Span, WORD};
use crate::walk::card::CardSettings;

/// Up to so many lines, copies of their own are quicker than the kernel. A fetch waits for each, so it tolerates fewer.
const FEW_WRITTEN: usize = 8;
const FEW_FETCHED: usize = 3;
/// The driver copies a line of this size as fast as the kernel does.
const LONG_BYTES: usize = 1 << 20;
/// Fetching less than this takes no longer than waking the ring's threads does.
const RING_BYTES: usize = 1 << 20;

/// The ways to and from a device.
#[derive(Clone, Copy)]
pub struct Bus<'a> {
    pub ring: &'a Ring,
    pub card: CardSettings,
}

/// Lines to be written to an image at once. Their `host` side says where each comes from.
#[derive(Default)]
pub struct Moves {
    /// From the host's bytes.
    pub uploaded: Vec<Span>,
    /// From the image as it was before.
    pub shifted: Vec<Span>,
    /// As `shifted`, to places that are no part of the value yet.
    pub relocated: Vec<Span>,
}

impl Bus<'_> {
    /// What a kernel can copy from and to, in a transfer of so many `bytes`. `None` if it would not pay.
    pub fn pinned_memory(self, memory: &Allocation, bytes: usize) -> Option<&Arc<dyn PinnedMemory>> {
        let pays =
            self.card.is_on() && bytes > self.ring.sizes.zero_copy_bytes && !memory.bounds().is_separate();
        memory.backend().inner.pinned_memory().filter(|_| pays)
    }

    /// Gives `read` the bytes of `ranges`, one after another.
    pub fn gather<R>(
        self,
        memory: &Allocation,
        ranges: &[Range<usize>],
        read: impl FnOnce(&[u8]) -> Result<R>,
    ) -> Result<R> {
        let (mut lines, mut end) = (Vec::with_capacity(ranges.len()), 0);
        for range in ranges {
            Span::append(&mut lines, range.clone(), end);
            end += range.len();
        }
        let staging = if lines.len() > FEW_FETCHED { self.staging(memory, end)? } else { None };
        if let Some(staging) = &staging {
            lines.iter_mut().for_each(|line| *line = Span::line(line.host..line.host_end(), line.image));
            self.copy(staging, memory, &lines)?;
            lines = vec![Span::line(0..end, 0)];
            if end > RING_BYTES.min(self.ring.buffer_bytes()) {
                return read(&self.ring.fetch_bytes(staging, end)?);
            } else if end > self.ring.sizes.direct_bytes {
                return self.ring.with_lane(staging, |lane| {
                    staging.copy(lane, 0, Direction::ToHost, &lines)?;
                    read(&lane.idle_buffer(0)?[..end])
                });
            }
        }
        let mut bytes = vec![0; end];
        staging.as_ref().unwrap_or(memory).read(&lines, &mut bytes)?;
        read(&bytes)
    }

    /// Makes `moves`, whose uploaded lines come from `bytes`. No two may write the same byte.
    ///
    /// After an error, `take_written` tells whether any but the relocated lines may have been written.
    pub fn scatter(self, memory: &Allocation, bytes: &[u8], moves: Moves) -> Result<()> {
        let Moves { mut uploaded, mut shifted, relocated } = moves;
        let (mut aside, mut end) = (Vec::with_capacity(shifted.len()), 0);
        for line in &mut shifted {
            aside.push(Span::line(end..end + line.width, std::mem::replace(&mut line.host, end)));
            end = (end + line.width).next_multiple_of(WORD);
        }
        let prepare = || -> Result<_> {
            let staging =
                if uploaded.len() > FEW_WRITTEN { self.staging(memory, end + bytes.len())? } else { None };
            if let Some(staging) = &staging {
                self.ring.send_bytes(&staging.part(end..end + bytes.len()), bytes)?;
                shifted.extend(uploaded.drain(..).map(|line| Span { host: end + line.host, ..line }));
            }
            let staging = match staging {
                None if end > 0 => Some(Allocation::staging(memory.backend(), end, ALIGN)?),
                staging => staging,
            };
            staging.iter().try_for_each(|staging| self.copy(staging, memory, &aside))?;
            self.copy(memory, memory, &relocated).map(|()| staging)
        };
        let staging = { prepare }();
        memory.take_written();
        staging?.iter().try_for_each(|staging| self.copy(memory, staging, &shifted))?;
        if uploaded.is_empty() { Ok(()) } else { memory.write(&uploaded, bytes) }
    }

    /// `None` if the card has no room for it, or no kernel to use it with.
    fn staging(self, memory: &Allocation, bytes: usize) -> Result<Option<Allocation>> {
        match self.card.is_on().then(|| Allocation::staging(memory.backend(), bytes, ALIGN)).transpose() {
            Err(Error::OutOfMemory { .. }) => Ok(None),
            staging => staging,
        }
    }

    fn copy(self, to: &Allocation, from: &Allocation, lines: &[Span]) -> Result<()> {
        if lines.len() <= FEW_FETCHED || !self.card.is_on() {
            return if lines.is_empty() { Ok(()) } else { to.copy_from(from, lines) };
        }
        let is_long = |line: &Span| line.width >= LONG_BYTES;
        if lines.iter().any(is_long) {
            let (long, short): (Vec<_>, Vec<_>) = lines.iter().partition(|line| is_long(line));
            return to.copy_from(from, &long).and_then(|()| self.copy(to, from, &short));
        }
        self.card.copy_lines(to, from, lines)?.map_or_else(|| to.copy_from(from, lines), Ok)
    }
}
