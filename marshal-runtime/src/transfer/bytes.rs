//! Copies an allocation's raw bytes, without packing or unpacking a value.

use super::ring::{Ring, RingPiece};
use super::schedule::CopySchedule;
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::tuning::{cache, pages};
use crate::layout::Span;

impl Ring {
    /// A copy of the first `size` bytes of `memory`.
    pub fn fetch_bytes(&self, memory: &Allocation, size: usize) -> Result<Vec<u8>> {
        let mut image = pages::zeroed_bytes(size)?;
        self.fetch_into(memory, &mut image, |chunk, bytes| chunk.copy_from_slice(bytes))?;
        Ok(image)
    }

    /// Has `fill` overwrite each chunk of `to` from the bytes at the same place in `memory`.
    pub fn fetch_into<B: Send>(
        &self,
        memory: &Allocation,
        mut to: &mut [B],
        fill: fn(&mut [B], &[u8]),
    ) -> Result<()> {
        let pieces = self.pieces(to.len()).into_iter().map(|piece| RingPiece {
            contents: to.split_off_mut(..piece.bytes()).expect("the pieces make up the whole"),
            spans: piece.spans,
        });
        let pieces = pieces.collect();
        let fetched = self.fetch(memory, CopySchedule::INDEPENDENT, pieces, |chunk, bytes| {
            fill(chunk, bytes);
            Ok(())
        });
        fetched.map(drop)
    }

    /// Overwrites the start of `memory`.
    pub fn send_bytes(&self, memory: &Allocation, bytes: &[u8]) -> Result<()> {
        self.send(memory, CopySchedule::INDEPENDENT, self.pieces(bytes.len()), |start, buffer| {
            cache::stream(buffer, &bytes[start..][..buffer.len()]);
            Ok(())
        })
    }

    /// Copies all of `from` to the start of `to`, on any device.
    pub fn send_across(&self, from: &Allocation, to: &Allocation) -> Result<()> {
        if to.copy_from_peer(from)? {
            return Ok(());
        }
        let write = |start, bytes: &[u8]| to.write(&[Span::line(start..start + bytes.len(), 0)], bytes);
        self.fetch(from, CopySchedule::INDEPENDENT, self.pieces(from.size()), write).map(drop)
    }

    /// The pieces for the first `size` bytes of an allocation, each with its position.
    pub(super) fn pieces(&self, size: usize) -> Vec<RingPiece<usize>> {
        let (schedule, mut pieces, mut start) = (self.sizes.for_bytes(), Vec::new(), 0);
        while start < size {
            let end =
                size.min(start + schedule.piece_bytes(start).next_multiple_of(64).min(self.buffer_bytes()));
            pieces.push(RingPiece { spans: vec![Span::line(start..end, 0)], contents: start });
            start = end;
        }
        pieces
    }
}
