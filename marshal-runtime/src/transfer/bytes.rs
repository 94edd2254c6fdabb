//! Moves an allocation's bytes as they are, with no value on the host's side.

use super::pace::Pace;
use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::{cache, pages};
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
        mut to: &mut [B],
        fill: fn(&mut [B], &[u8]),
    ) -> Result<()> {
        let loads = self.loads(to.len()).into_iter().map(|load| Load {
            job: to.split_off_mut(..load.bytes()).expect("the loads make up the whole"),
            spans: load.spans,
        });
        let loads = loads.collect();
        let fetched = self.fetch(memory, Pace::APART, loads, |chunk, bytes| {
            fill(chunk, bytes);
            Ok(())
        });
        fetched.map(drop)
    }

    /// Overwrites the start of `memory`.
    pub fn send_bytes(&self, memory: &Allocation, bytes: &[u8]) -> Result<()> {
        self.send(memory, Pace::APART, self.loads(bytes.len()), |start, buffer| {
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
        self.fetch(from, Pace::APART, self.loads(from.capacity()), write).map(drop)
    }

    /// The loads for the first `size` bytes of an allocation, each with its position.
    pub(super) fn loads(&self, size: usize) -> Vec<Load<usize>> {
        let (pace, mut loads, mut start) = (self.sizes.for_bytes(), Vec::new(), 0);
        while start < size {
            let end = size.min(start + pace.load_bytes(start).next_multiple_of(64).min(self.largest_load()));
            loads.push(Load { spans: vec![Span::line(start..end, 0)], job: start });
            start = end;
        }
        loads
    }
}
