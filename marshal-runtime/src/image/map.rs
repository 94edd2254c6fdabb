//! What a handle remembers of its last upload.

use std::ops::Range;

use crate::layout::{Bounds, Region};

/// Rows of a block and the heap they pointed into when they were uploaded.
#[derive(Clone)]
pub struct PlacedRun {
    pub start: usize,
    pub rows: usize,
    pub row_size: usize,
    pub heap: Range<usize>,
}

/// What a transfer's schedule is chosen from.
#[derive(Clone, Copy)]
pub struct ImageStats {
    /// Without the scratch arrays.
    pub bytes: usize,
    pub pointers: usize,
    /// How many rounds of tasks it took to measure. A read takes about as many waves.
    pub rounds: usize,
    pub has_tables: bool,
}

/// Beyond `bounds` this only guesses what is worth fetching together: a kernel may have moved anything.
#[derive(Clone)]
pub struct Map {
    pub bounds: Bounds,
    pub heaps_at: usize,
    pub stats: ImageStats,
    /// The scratch arrays, which come last.
    pub scratch: Vec<Range<usize>>,
    /// In the order of the image.
    pub runs: Vec<PlacedRun>,
    /// A walker has laid it out, and not an upload. `scratch` is then one range for all the arrays.
    pub is_repacked: bool,
}

impl Map {
    /// Of a value without pointers.
    pub fn flat(bounds: &Bounds) -> Self {
        let stats = ImageStats { bytes: bounds.size, pointers: 0, rounds: 1, has_tables: false };
        Self {
            bounds: bounds.clone(),
            heaps_at: bounds.size,
            stats,
            scratch: Vec::new(),
            runs: Vec::new(),
            is_repacked: false,
        }
    }

    /// Whether it is megabytes of pointers, which a read comes to in many waves, as in a tree.
    pub fn is_large_and_deep(&self) -> bool {
        self.runs.len() > 64 && self.stats.rounds > 4
    }

    /// `rows` and their `heap`, extended over the blocks after them to about `limit` bytes in all.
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

    /// How many of `region`'s first rows to fetch in about `limit` bytes, and the heap to fetch
    /// with them. Only the heaps of rows wholly in `region` count, so a field fetches no other's.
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
