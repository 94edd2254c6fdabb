//! Where a walker has put a value's targets.

use crate::image::{ImageStats, Map, PlacedRun};
use crate::layout::{Bounds, Reach, Type};

/// As in an upload, the image is all blocks, then their heaps in the same order, then the scratch arrays and arenas.
pub struct Packing {
    pub heaps_at: usize,
    pub scratch_at: usize,
    pub size: usize,
    pub pointers: usize,
    pub levels: usize,
    pub runs: Vec<PlacedRun>,
}

impl Packing {
    /// For a copy in `memory` of the image in `original`.
    pub fn into_map(self, root: &'static Type, memory: &Bounds, original: &Bounds) -> Map {
        let Self { heaps_at, scratch_at, size, pointers, levels, runs } = self;
        let mut bounds = memory.clone();
        (bounds.size, bounds.empty_elements) = (size, original.empty_elements);
        let Reach { has_tables, has_buffers, .. } = Reach::of(root);
        let stats = ImageStats {
            bytes: scratch_at,
            pointers,
            blocks: runs.len(),
            shared_targets: 0,
            rounds: levels,
            has_tables,
        };
        let scratch = Vec::from_iter((scratch_at < size).then_some(scratch_at..size));
        Map {
            bounds,
            heaps_at,
            stats,
            scratch,
            runs,
            is_repacked: true,
            is_sparse: has_buffers,
            edited_bytes: 0,
        }
    }
}
