//! Fetches what pending reads need, wave after wave, until none is left.

use std::ops::Range;

use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::{Audit, Map, Pending, Reader, Window};
use crate::layout::Span;

/// Beyond one wave per stretch, this many mean that a kernel has shuffled a long chain.
const SPARE_WAVES: usize = 1024;

/// What is being read, which decides how much that was not asked for may be fetched to save a copy.
#[derive(Clone, Copy)]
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
struct Batch<'v> {
    reads: Vec<Pending<'v>>,
    rows: Range<usize>,
    heap: Range<usize>,
}

pub fn download(ring: &Ring, memory: &Allocation, map: &Map, first: Pending, scope: Scope) -> Result<()> {
    let audit = Audit::new(map.bounds, ring.crew.threads());
    let mut wave = vec![first];
    wave.retain(|read| read.region.bytes() > 0);
    for _ in 0..map.stretches.len() + SPARE_WAVES {
        if wave.is_empty() {
            return Ok(());
        }
        let loads =
            batches(wave, map, scope).into_iter().map(|batch| Load { spans: batch.spans(), job: batch });
        let missed =
            ring.fetch(memory, loads.collect(), |batch, bytes| batch.complete(bytes, map, &audit))?;
        wave = missed.into_iter().flatten().collect();
    }

    // A round trip for every link costs far more than fetching everything once.
    let image = snapshot(ring, memory, map.bounds.size)?;
    let mut reader = Reader::new(&audit, [Window { at: 0, bytes: &image }; 2]);
    for read in wave {
        let bytes = &image[read.region.hull()];
        reader.complete(read, bytes)?;
    }
    reader.finish()?;
    Ok(())
}

/// The first `size` bytes of `memory`.
pub fn snapshot(ring: &Ring, memory: &Allocation, size: usize) -> Result<Vec<u8>> {
    let mut image = vec![0; size];
    ring.fetch(memory, Load::of_chunks(image.chunks_mut(Ring::LARGEST_LOAD)), |chunk, bytes| {
        chunk.copy_from_slice(bytes);
        Ok(())
    })?;
    Ok(image)
}

fn batches<'v>(mut wave: Vec<Pending<'v>>, map: &Map, scope: Scope) -> Vec<Batch<'v>> {
    wave.sort_unstable_by_key(|read| read.region.start());
    let mut batches: Vec<Batch> = Vec::new();
    let mut before = 0;
    for read in wave {
        let mut rest = Some(read);
        while let Some(mut read) = rest.take() {
            let limit =
                if read.region.is_transposed() { Ring::LARGEST_LOAD } else { Ring::load_size(before) };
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
                    batches.push(Batch { rows: start..start + read.region.bytes(), heap, reads: vec![read] });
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

    fn spans(&self) -> Vec<Span> {
        let mut spans = if self.is_table() {
            self.reads[0].region.spans(0)
        } else {
            vec![Span::line(self.rows.clone(), 0)]
        };
        Span::append(&mut spans, self.heap.clone(), self.rows.len());
        spans
    }

    fn complete(self, bytes: &[u8], map: &Map, audit: &Audit) -> Result<Vec<Pending<'v>>> {
        let (rows, heap) = bytes.split_at(self.rows.len());
        let rows = Window { at: self.rows.start, bytes: rows };
        // A block is left for the next wave even if its rows are here, because its heap is not.
        let followed = if rows.at >= map.heaps_at && !self.is_table() { rows } else { Window::default() };
        let mut reader = Reader::new(audit, [Window { at: self.heap.start, bytes: heap }, followed]);
        for read in self.reads {
            let offset = read.region.start() - rows.at;
            let bytes = &rows.bytes[offset..][..read.region.bytes()];
            reader.complete(read, bytes)?;
        }
        Ok(reader.finish()?)
    }
}
