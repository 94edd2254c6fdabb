//! Moves an allocation's bytes as they are, with no value on the host's side.

use super::pace::Pace;
use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::pages;
use crate::layout::Span;

impl Ring {
    /// A copy of the first `size` bytes of `memory`.
    pub fn snapshot(&self, memory: &Allocation, size: usize) -> Result<Vec<u8>> {
        let mut image = pages::zeroed_bytes(size)?;
        self.fetch_into(memory, &mut image, |chunk, bytes| chunk.copy_from_slice(bytes))?;
        Ok(image)
    }

    /// Has `fill` overwrite each chunk of `to` from the bytes at the same place in `memory`.
    pub fn fetch_into<B: Send>(
        &self,
        memory: &Allocation,
        to: &mut [B],
        fill: fn(&mut [B], &[u8]),
    ) -> Result<()> {
        let loads = self.loads(to.len()).into_iter().zip(to.chunks_mut(self.largest_load()));
        let loads = loads.map(|(load, job)| Load { spans: load.spans, job }).collect();
        let fetched = self.fetch(memory, Pace::APART, loads, |chunk, bytes| {
            fill(chunk, bytes);
            Ok(())
        });
        fetched.map(drop)
    }

    /// Overwrites the start of `memory`.
    pub fn send_bytes(&self, memory: &Allocation, bytes: &[u8]) -> Result<()> {
        self.send(memory, Pace::APART, self.loads(bytes.len()), |start, buffer| {
            buffer.copy_from_slice(&bytes[start..][..buffer.len()]);
            Ok(())
        })
    }

    /// Copies all of `from` to the start of `to`, on any device.
    pub fn send_across(&self, from: &Allocation, to: &Allocation) -> Result<()> {
        if to.copy_from_peer(from)? {
            return Ok(());
        }
        let write = |start, bytes: &[u8]| to.write(&[Span::line(start..start + bytes.len(), 0)], bytes);
        self.fetch(from, Pace::APART, self.loads(from.capacity()), write).map(drop)
    }

    /// The loads for the first `size` bytes of an allocation, each with its position.
    pub(super) fn loads(&self, size: usize) -> Vec<Load<usize>> {
        let load = |start: usize| Load {
            spans: vec![Span::line(start..size.min(start + self.largest_load()), 0)],
            job: start,
        };
        (0..size).step_by(self.largest_load()).map(load).collect()
    }
}
