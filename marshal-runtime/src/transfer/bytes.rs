//! Copies an allocation's raw bytes, without packing or unpacking a value.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use super::ring::{Ring, RingPiece};
use super::schedule::CopySchedule;
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::tuning::{cache, pages};
use crate::layout::Span;

impl Ring {
    /// A copy of the first `size` bytes of `memory`.
    pub fn fetch_bytes(&self, memory: &Allocation, size: usize) -> Result<Vec<u8>> {
        let mut image = Vec::new();
        self.fetch_onto(&mut image, memory, size).unwrap_or_else(|| Err(pages::no_memory()))?;
        Ok(image)
    }

    /// Appends the first `size` bytes of `memory`. `None` if the host has no room for them.
    pub fn fetch_onto(&self, bytes: &mut Vec<u8>, memory: &Allocation, size: usize) -> Option<Result<()>> {
        // Not zeroed first, since some allocators would do that on this thread alone.
        bytes.try_reserve(size).ok()?;
        let room = &mut bytes.spare_capacity_mut()[..size];
        pages::ask_for_huge_pages(room);
        let fill = |room: &mut [MaybeUninit<u8>], from: &[u8]| {
            assert_eq!(room.len(), from.len());
            // SAFETY: the two are as long, and one is borrowed mutably.
            unsafe { room.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(from.as_ptr(), from.len()) }
        };
        // SAFETY: a fetch that succeeds has filled every chunk.
        Some(self.fetch_into(memory, room, fill).map(|()| unsafe { bytes.set_len(bytes.len() + size) }))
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
