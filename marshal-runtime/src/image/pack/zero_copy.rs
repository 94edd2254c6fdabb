//! Packs only the rows of a plan's runs, and lists their pinned arrays for a kernel to fetch.

use std::sync::Arc;

use super::packer::Packer;
use super::plan::Plan;
use crate::image::{Chunk, CopyList, HostType, PinnedMemory};
use crate::layout::{Bounds, Form, Pointer, Span};

/// A long array takes less than this fraction of its size in a list.
const LISTED_SHARE: usize = 512;

/// Some runs, with what the host has to send for them.
pub struct ListedRuns {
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
            let bytes = if run.rows.start >= block.len || block.form == Form::Table {
                None
            } else if block.ty.flat {
                let is_candidate = block.host_layout.is_known() && block.host.len() >= least_bytes;
                (is_candidate && pinned.find(block.host.clone()).is_some())
                    .then_some(block.host.len() / LISTED_SHARE)
            } else if has_heap && !run.heap.is_empty() {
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

    /// `None` unless all of `runs`, which are listable, can be listed. Their padding is left out. `bounds` are whole.
    pub fn list(
        &self,
        runs: &[usize],
        bounds: &Bounds,
        pinned: &Arc<dyn PinnedMemory>,
    ) -> Option<ListedRuns> {
        let (mut list, mut spans, mut at) = (CopyList::new(pinned.clone()), Vec::new(), 0);
        let runs = runs.iter().map(|&number| (&self.runs[number], &self.blocks[self.runs[number].block]));
        let with_heap = runs.clone().filter(|(_, block)| !block.ty.flat);
        let mut rows = vec![0; with_heap.map(|(run, block)| run.rows.len() * block.ty.size).sum()];
        for (run, block) in runs {
            let region = block.region().rows(run.rows.clone());
            if block.ty.flat {
                let of = HostType { ty: block.ty, layout: block.host_layout };
                list.add(of, block.len, block.host.start, bounds.address_of(region.start())).then_some(())?;
            } else {
                Packer::around_heap(&mut rows[at..][..region.bytes()], run, self, bounds, &mut list)?;
                Span::append(&mut spans, region.hull(), at);
                at += region.bytes();
            }
        }
        Some(ListedRuns { rows, spans, list })
    }
}
