//! Packs only the rows of a plan's runs, and lists their pinned arrays for a kernel to fetch.

use std::sync::Arc;

use super::packer::Packer;
use super::plan::Plan;
use crate::image::{Chunk, CopyList, HostType, LISTED_ROW_BYTES, PinnedMemory};
use crate::layout::{Bounds, Form, Pointer, Span};

/// A long array takes less than this fraction of its size in a list.
const LISTED_SHARE: usize = 512;

/// Some runs, with what the host has to send for them.
pub struct ListedRuns {
    pub runs: Vec<usize>,
    pub rows: Vec<u8>,
    /// Where `rows` go in the image.
    pub spans: Vec<Span>,
    pub list: CopyList,
}

impl Plan<'_> {
    /// The numbers of the runs that may be worth listing, each with about the bytes that its rows and list take. A
    /// pointer-free block of fewer than `least_bytes` is not.
    pub fn listable_runs(&self, pinned: &dyn PinnedMemory, least_bytes: usize) -> Vec<(usize, usize)> {
        let is_listable = |pointer: Pointer| !matches!(pointer.form(), Form::Table);
        let has_heap = pinned.has_heap();
        let listable = self.runs.iter().enumerate().filter_map(|(number, run)| {
            let block = &self.blocks[run.block];
            let bytes = if run.rows.start >= block.len || block.form == Form::Table || block.is_group() {
                None
            } else if block.ty.flat {
                let is_candidate = block.host_layout.is_known() && block.host.len() >= least_bytes;
                (is_candidate && pinned.find(block.host.clone()).is_some())
                    .then_some(block.host.len() / LISTED_SHARE)
            } else if has_heap && run.heap.len() >= LISTED_ROW_BYTES * run.rows.len() {
                let pointers = block.ty.leaf_pointers(is_listable)?;
                Some(
                    run.rows.len() * (block.ty.size + pointers * size_of::<Chunk>())
                        + run.heap.len() / LISTED_SHARE,
                )
            } else {
                None
            };
            Some((number, bytes?))
        });
        listable.collect()
    }

    /// Lists those of `runs` that can be. Their padding is left out. `bounds` are whole.
    pub fn list(&self, mut runs: Vec<usize>, bounds: &Bounds, pinned: &Arc<dyn PinnedMemory>) -> ListedRuns {
        let (mut list, mut spans, mut end) = (CopyList::new(pinned.clone()), Vec::new(), 0);
        let parts = |number: usize| {
            let (run, block) = (&self.runs[number], &self.blocks[self.runs[number].block]);
            (run, block, block.region().rows(run.rows.clone()))
        };
        let with_heap = runs.iter().map(|&number| parts(number).2).filter(|region| !region.ty.flat);
        let mut rows = vec![0; with_heap.map(|region| region.bytes()).sum()];
        list.chunks.reserve(
            runs.iter()
                .map(|&number| parts(number).0)
                .filter(|run| !run.heap.is_empty())
                .map(|run| run.rows.len())
                .sum(),
        );
        runs.retain(|&number| {
            let (run, block, region) = parts(number);
            if block.ty.flat {
                let of = HostType { ty: block.ty, layout: block.host_layout };
                return list.add(of, block.len, block.host.start, bounds.address_of(region.start()));
            }
            let before = (list.chunks.len(), list.bytes);
            if Packer::around_heap(&mut rows[end..][..region.bytes()], run, self, bounds, &mut list).is_none()
            {
                list.chunks.truncate(before.0);
                list.bytes = before.1;
                return false;
            }
            Span::append(&mut spans, region.hull(), end);
            end += region.bytes();
            true
        });
        rows.truncate(end);
        ListedRuns { runs, rows, spans, list }
    }
}
