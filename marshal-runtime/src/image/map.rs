//! What a handle remembers of its last upload.

use std::ops::Range;

use crate::layout::{Bounds, Region};

/// A run's place in the image: its rows, and the heap that they pointed into when they were uploaded.
#[derive(Clone)]
pub struct PlacedRun {
    pub start: usize,
    pub rows: usize,
    pub row_size: usize,
    pub heap: Range<usize>,
}

/// The figures from which a transfer's `CopySchedule` is chosen.
#[derive(Clone, Copy)]
pub struct ImageStats {
    /// The image's size without its scratch arrays, and the gap that `inner` pointers need before those.
    pub bytes: usize,
    pub pointers: usize,
    /// With the arenas, whose counters a read also has to fetch.
    pub blocks: usize,
    /// Those that an upload has found. A repack counts none.
    pub shared_targets: usize,
    /// How many rounds of tasks it took to measure. A read takes about as many waves.
    pub rounds: usize,
    pub has_tables: bool,
}

impl ImageStats {
    /// Whether the image is mostly small parts that no piece has together with their pointers. Queueing a read for each
    /// would take longer than fetching the whole image first, and nearly as much memory.
    pub fn is_fragmented(&self) -> bool {
        self.blocks + self.shared_targets > (self.bytes / 1024).max(1024)
    }
}

/// Where an image's parts were placed. A kernel may have moved anything since, so all but `bounds` is only a
/// hint of what to fetch together.
#[derive(Clone)]
pub struct Map {
    pub bounds: Bounds,
    pub heaps_at: usize,
    pub stats: ImageStats,
    /// The scratch arrays, which come after the heaps.
    pub scratch: Vec<Range<usize>>,
    /// In the order of the image.
    pub runs: Vec<PlacedRun>,
    /// The image was laid out by a repack, not an upload. `scratch` is then one range for all the arrays.
    pub is_repacked: bool,
    /// Much of the heaps may be buffers' unused capacity.
    pub is_sparse: bool,
    /// The room that edits have added at the end of the image.
    pub edited_bytes: usize,
}

impl Map {
    /// The map of a value without pointers.
    pub fn flat(bounds: &Bounds) -> Self {
        let stats = ImageStats {
            bytes: bounds.size,
            pointers: 0,
            blocks: 1,
            shared_targets: 0,
            rounds: 1,
            has_tables: false,
        };
        Self {
            bounds: bounds.clone(),
            heaps_at: bounds.size,
            stats,
            scratch: Vec::new(),
            runs: Vec::new(),
            is_repacked: false,
            is_sparse: false,
            edited_bytes: 0,
        }
    }

    /// Makes it the map of the same image in `memory`.
    pub fn move_to(&mut self, memory: &Bounds) {
        let Bounds { size, empty_elements, .. } = std::mem::replace(&mut self.bounds, memory.clone());
        (self.bounds.size, self.bounds.empty_elements) = (size, empty_elements);
    }

    /// The same map, but with nothing that would fetch a heap together with its rows.
    pub fn without_runs(&self) -> Self {
        Self { bounds: self.bounds.clone(), scratch: Vec::new(), runs: Vec::new(), ..*self }
    }

    /// Whether the image has megabytes of pointers that take many waves to read, as a large tree does.
    pub fn is_large_and_deep(&self) -> bool {
        self.runs.len() > 64 && self.stats.rounds > 4
    }

    /// Extends `rows` and their `heap` over the blocks that follow, to about `limit` bytes in all.
    pub fn look_ahead(&self, rows: &mut Range<usize>, heap: &mut Range<usize>, limit: usize) {
        let next = self.runs.partition_point(|run| run.start < rows.end);
        for run in &self.runs[next..] {
            let heap_start = if Range::is_empty(heap) { run.heap.start } else { heap.start };
            let wider = (rows.start..run.start + run.rows * run.row_size, heap_start..run.heap.end);
            if wider.0.len() + wider.1.len() > limit {
                break;
            }
            (*rows, *heap) = wider;
        }
    }

    /// How many of `region`'s first rows make whole runs of about `limit` bytes without their heaps. It starts with a run.
    pub fn whole_runs(&self, region: &Region, limit: usize) -> usize {
        let next = self.runs.get(self.runs.partition_point(|run| run.start <= region.start() + limit));
        next.map_or(region.len, |run| region.len.min((run.start - region.start()) / region.ty.size))
    }

    /// How many of `region`'s first rows to fetch in about `limit` bytes, and the heap to fetch with them.
    /// Only runs wholly inside `region` count, so that reading one field does not fetch another's heap.
    pub fn next_fetch(&self, region: &Region, limit: usize) -> (usize, Range<usize>) {
        let size = region.ty.size.max(1);
        let most = (limit / size).clamp(1, region.len);
        if region.ty.flat {
            return (most, 0..0);
        }
        let first = self.runs.partition_point(|run| run.start < region.start());
        let (mut rows, mut heap) = (0, 0..0);
        for run in self.runs[first..].iter().take_while(|run| run.row_size == size) {
            let rows_before = (run.start - region.start()) / size;
            if rows == 0 && rows_before > 0 {
                return (most.min(rows_before), 0..0);
            }
            let continues = run.start == region.start() + rows * size && rows + run.rows <= region.len;
            let bytes = (rows + run.rows) * size + heap.len() + run.heap.len();
            if !continues || (rows > 0 && bytes > limit) {
                break;
            }
            heap = if rows == 0 { run.heap.start } else { heap.start }..run.heap.end;
            rows += run.rows;
        }
        if rows == 0 { (most, 0..0) } else { (rows, heap) }
    }
}
