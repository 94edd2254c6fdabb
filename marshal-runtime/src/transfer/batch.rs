//! Groups the reads of a wave into copies.

use std::ops::Range;

use super::ring::Ring;
use crate::error::Result;
use crate::image::Map;
use crate::image::unpack::{Audit, Pending, Reader, Window};
use crate::layout::Span;

/// What is being read, which decides how much that was not asked for may be fetched to save a copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Value,
    Field,
}

impl Scope {
    pub fn widest_gap(self) -> usize {
        match self {
            Scope::Value => 32 << 10,
            // The padding between two large arrays.
            Scope::Field => 512,
        }
    }
}

/// Reads that lie close together, and the heap that they are expected to point into.
pub struct Batch<'v> {
    reads: Vec<Pending<'v>>,
    rows: Range<usize>,
    heap: Range<usize>,
    /// `heap` has what all blocks in `rows` point to, so pointers to those are followed at once.
    looks_ahead: bool,
}

pub fn batches<'v>(mut wave: Vec<Pending<'v>>, ring: &Ring, map: &Map, scope: Scope) -> Vec<Batch<'v>> {
    wave.sort_unstable_by_key(|read| read.region.start());
    let mut batches: Vec<Batch> = Vec::new();
    let mut before = 0;
    for read in wave {
        let mut rest = Some(read);
        while let Some(mut read) = rest.take() {
            let limit =
                if read.region.is_transposed() { ring.largest_load() } else { ring.load_size(before) };
            let (rows, heap) = map.next_fetch(&read.region, limit);
            if let Some(front) = read.split_front(rows) {
                rest = Some(std::mem::replace(&mut read, front));
            }
            before += read.region.bytes() + heap.len();
            match batches
                .last_mut()
                .and_then(|batch| batch.widen(&read, &heap, scope, limit).then_some(batch))
            {
                Some(batch) => batch.reads.push(read),
                None => {
                    let start = read.region.start();
                    batches.push(Batch {
                        rows: start..start + read.region.bytes(),
                        heap,
                        reads: vec![read],
                        looks_ahead: false,
                    });
                }
            }
        }
    }
    batches
}

/// `a` extended to cover `b`, if `b` starts in it or within `gap` after it.
pub fn joined(a: &Range<usize>, b: &Range<usize>, gap: usize) -> Option<Range<usize>> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => Some(b.clone()),
        (_, true) => Some(a.clone()),
        _ => (a.start..=a.end + gap).contains(&b.start).then(|| a.start..a.end.max(b.end)),
    }
}

impl<'v> Batch<'v> {
    /// A table's rows are fetched column by column, so they are a batch of their own.
    fn is_table(&self) -> bool {
        self.reads[0].region.is_transposed()
    }

    fn widen(&mut self, read: &Pending, heap: &Range<usize>, scope: Scope, limit: usize) -> bool {
        let gap = scope.widest_gap();
        if !self.is_table()
            && !read.region.is_transposed()
            && let Some(rows) = joined(&self.rows, &read.region.hull(), gap)
            && let Some(heap) = joined(&self.heap, heap, gap)
            && rows.len() + heap.len() <= limit
        {
            (self.rows, self.heap) = (rows, heap);
            return true;
        }
        false
    }

    pub fn spans(&self) -> Vec<Span> {
        let mut spans = if self.is_table() {
            self.reads[0].region.spans(0)
        } else {
            vec![Span::line(self.rows.clone(), 0)]
        };
        Span::append(&mut spans, self.heap.clone(), self.rows.len());
        spans
    }

    pub fn bytes(&self) -> usize {
        self.rows.len() + self.heap.len()
    }

    /// Takes in the blocks that follow, which in a chain are the next ones to be read.
    pub fn look_ahead(&mut self, map: &Map, limit: usize) {
        if !self.is_table() {
            map.look_ahead(&mut self.rows, &mut self.heap, limit);
            self.looks_ahead = true;
        }
    }

    /// Makes the reads from the bytes of `spans`, and returns those that are left.
    pub fn complete(self, bytes: &[u8], map: &Map, audit: &Audit<'v, '_>) -> Result<Vec<Pending<'v>>> {
        let (rows, heap) = bytes.split_at(self.rows.len());
        let rows = Window { at: self.rows.start, bytes: rows };
        // A block is left for the next wave even if its rows are here, because its heap is not.
        let follows_rows = self.looks_ahead || (rows.at >= map.heaps_at && !self.is_table());
        let followed = if follows_rows { rows } else { Window::default() };
        let mut reader = Reader::new(audit, [Window { at: self.heap.start, bytes: heap }, followed]);
        for read in self.reads {
            let offset = read.region.start() - rows.at;
            let bytes = &rows.bytes[offset..][..read.region.bytes()];
            reader.complete(read, bytes)?;
        }
        Ok(reader.finish()?)
    }

    /// As `complete`, from a copy of the whole image.
    pub fn complete_from(self, image: &[u8], audit: &Audit<'v, '_>) -> Result<Vec<Pending<'v>>> {
        let mut staged = Vec::new();
        if self.is_table() {
            staged.resize(self.rows.len(), 0);
            for line in self.reads[0].region.spans(0).into_iter().flat_map(Span::lines) {
                staged[line.host..][..line.width].copy_from_slice(&image[line.image..][..line.width]);
            }
        }
        let mut reader = Reader::new(audit, [Window { at: 0, bytes: image }; 2]);
        for read in self.reads {
            let bytes = if read.region.is_transposed() { &staged } else { &image[read.region.hull()] };
            reader.complete(read, bytes)?;
        }
        Ok(reader.finish()?)
    }
}
