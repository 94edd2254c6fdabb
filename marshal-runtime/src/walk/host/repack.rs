//! Gives a trace's targets new positions, and copies them there. repack.cuh has the same rules.
//!
//! The root, scratch arrays, targets with several holders, and those that would add a run's bytes to a heap are
//! blocks. Any other target is in its block's heap, followed by its own descendants.

use super::trace::{Target, Trace};
use crate::image::PlacedRun;
use crate::layout::{Bounds, Extent, Form, WORD};
use crate::walk::Packing;

pub struct Repacked<'a> {
    trace: Trace<'a>,
    places: Vec<Place>,
    pub packing: Packing,
}

#[derive(Clone, Copy, Default)]
struct Place {
    is_block: bool,
    /// The room that it takes itself; none if it is empty or repeats a shared target.
    reserved: usize,
    /// The room that its descendants take, down to the next blocks.
    heap_bytes: usize,
    position: usize,
    /// Where its next child goes.
    heap: usize,
}

impl Place {
    /// What it adds to its parent's heap.
    fn weight(&self) -> usize {
        if self.is_block { 0 } else { self.reserved + self.heap_bytes }
    }
}

impl<'a> Repacked<'a> {
    pub(super) fn new(trace: Trace<'a>, run_bytes: usize, is_separate: bool) -> Self {
        let targets = &trace.targets;
        let mut places = weigh(targets, if is_separate { 0 } else { run_bytes });
        let bytes_of = |is_scratch: bool| -> usize {
            let blocks = places.iter().zip(targets).filter(|(place, _)| place.is_block);
            let wanted = blocks.filter(|(_, target)| (target.form == Form::Scratch) == is_scratch);
            wanted.map(|(place, _)| place.reserved).sum()
        };
        let heaps_at = bytes_of(false);
        let scratch_at = places.iter().map(|place| place.reserved).sum::<usize>() - bytes_of(true);

        let (mut blocks_end, mut heaps_end, mut size) = (0, heaps_at, scratch_at);
        let take = |end: &mut usize, bytes| std::mem::replace(end, *end + bytes);
        for (number, target) in targets.iter().enumerate() {
            let place = places[number];
            let (start, heap) = if place.is_block {
                let end = if target.form == Form::Scratch { &mut size } else { &mut blocks_end };
                (take(end, place.reserved), take(&mut heaps_end, place.heap_bytes))
            } else {
                let start = take(&mut places[target.parent].heap, place.weight());
                (start, start + place.reserved)
            };
            let position = start.next_multiple_of(target.extent().map_or(WORD, |extent| extent.align));
            places[number] = Place { position, heap, ..place };
        }

        let (runs, pointers, levels) = (cut(targets, &places, run_bytes), targets.len() - 1, trace.levels);
        Self { packing: Packing { heaps_at, scratch_at, size, pointers, levels, runs }, trace, places }
    }

    /// The position and extent of every block, in the order of the image.
    pub fn blocks(&self) -> Vec<(usize, Extent)> {
        let all = self.places.iter().zip(&self.trace.targets).filter(|(place, _)| place.is_block);
        let mut blocks: Vec<_> =
            all.filter_map(|(place, target)| Some((place.position, target.extent()?))).collect();
        blocks.sort_by_key(|(position, _)| *position);
        blocks
    }

    /// Writes the image, with pointers into `bounds`, over the zeros in `copy`.
    pub fn write(&self, bounds: &Bounds, copy: &mut [u8]) {
        let (targets, places) = (&self.trace.targets, &self.places);
        for (number, (target, place)) in targets.iter().zip(places).enumerate() {
            // A table's spare rows lie between its columns, so they are copied too.
            let elements = if target.form == Form::Table { target.room } else { target.len };
            if place.reserved > 0 {
                let bytes = &self.trace.image.bytes[target.start..][..elements * target.ty.size];
                copy[place.position..][..bytes.len()].copy_from_slice(bytes);
            }
            if number > 0 {
                let (parent, original) = (&targets[target.parent], places[target.original]);
                let at = places[target.parent].position + parent.region().position_of(target.offset)
                    - parent.start;
                let address = if original.reserved > 0 { bounds.address_of(original.position) } else { 0 };
                copy[at..][..WORD].copy_from_slice(&address.to_le_bytes());
                if target.form == Form::Table {
                    copy[at + 2 * WORD..][..WORD].copy_from_slice(&target.room.to_le_bytes());
                }
            }
        }
    }
}

/// Decides which targets are blocks, children before their parents.
fn weigh(targets: &[Target], block_bytes: usize) -> Vec<Place> {
    let mut places = vec![Place::default(); targets.len()];
    for (number, target) in targets.iter().enumerate().rev() {
        if target.original != number {
            places[target.original].is_block = true;
            continue;
        }
        let place = &mut places[number];
        place.reserved = target.extent().map_or(0, |extent| extent.reserved());
        place.is_block |= number == 0 || target.form == Form::Scratch || place.weight() >= block_bytes;
        place.is_block &= place.reserved > 0;
        places[target.parent].heap_bytes += place.weight();
    }
    places
}

/// Cuts the blocks that hold pointers wherever their rows and heaps pass a multiple of `run_bytes`.
fn cut(targets: &[Target], places: &[Place], run_bytes: usize) -> Vec<PlacedRun> {
    let mut runs = Vec::<PlacedRun>::new();
    let mut children = targets.iter().zip(places).skip(1).peekable();
    for (number, (block, place)) in targets.iter().zip(places).enumerate() {
        if !place.is_block || block.ty.flat {
            continue;
        }
        while children.next_if(|(child, _)| child.parent < number).is_some() {}
        let (row_size, heap_start) = (block.ty.size, place.heap - place.heap_bytes);
        let (mut heap, mut run) = (heap_start, None);
        for start in (0..block.len).map(|row| row * row_size) {
            let next_run = Some((start + heap - heap_start) / run_bytes);
            if std::mem::replace(&mut run, next_run) != next_run {
                runs.push(PlacedRun { start: place.position + start, rows: 0, row_size, heap: heap..heap });
            }
            let is_in_row =
                |(child, _): &(&Target, _)| child.parent == number && child.offset < start + row_size;
            heap += std::iter::from_fn(|| children.next_if(is_in_row))
                .map(|(_, child)| child.weight())
                .sum::<usize>();
            let last = runs.last_mut().expect("the first row has started one");
            (last.rows, last.heap.end) = (last.rows + 1, heap);
        }
    }
    runs
}
