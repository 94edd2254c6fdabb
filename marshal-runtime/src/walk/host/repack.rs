//! Gives a trace's targets new positions, and copies them there. repack.cuh has the same rules.
//!
//! The root, scratch arrays, arenas, targets with several holders, and those that would add a run's bytes to a heap are
//! blocks. Any other target is in its block's heap, followed by its own descendants.

use super::references::{Landing, Lead, land};
use super::trace::{Target, Trace};
use crate::error::Result;
use crate::image::PlacedRun;
use crate::layout::{Bounds, Extent, Form, Reach, WORD};
use crate::walk::Packing;

#[derive(Clone, Copy, PartialEq)]
pub enum Arrangement {
    Single,
    /// Every target is a block.
    Separate,
    /// As `Single`, but an arena is only its counter.
    Portable,
}

pub struct Repacked<'a> {
    trace: Trace<'a>,
    places: Vec<Place>,
    landings: Vec<Landing>,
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
    pub(super) fn new(mut trace: Trace<'a>, run_bytes: usize, arrangement: Arrangement) -> Result<Self> {
        if arrangement == Arrangement::Portable {
            trace
                .targets
                .iter_mut()
                .filter(|target| target.form == Form::Arena)
                .for_each(|arena| arena.room = 1);
        }
        let (targets, landings) = (&trace.targets, land(&trace)?);
        // A gap tells an inner pointer to the end of one target from one to the start of the next.
        let gap = if Reach::of(trace.image.root).has_inner_pointers { WORD } else { 0 };
        let mut places =
            weigh(targets, if arrangement == Arrangement::Separate { 0 } else { run_bytes }, gap);
        let bytes_of = |is_scratch: bool| -> usize {
            let blocks = places.iter().zip(targets).filter(|(place, _)| place.is_block);
            let wanted = blocks.filter(|(_, target)| target.form.is_device_only() == is_scratch);
            wanted.map(|(place, _)| place.reserved).sum()
        };
        let heaps_at = bytes_of(false);
        let scratch_at = places.iter().map(|place| place.reserved).sum::<usize>() - bytes_of(true);

        let (mut blocks_end, mut heaps_end, mut size) = (0, heaps_at, scratch_at);
        let take = |end: &mut usize, bytes| std::mem::replace(end, *end + bytes);
        for (number, target) in targets.iter().enumerate() {
            let place = places[number];
            let (start, heap) = if place.is_block {
                let end = if target.form.is_device_only() { &mut size } else { &mut blocks_end };
                (take(end, place.reserved), take(&mut heaps_end, place.heap_bytes))
            } else {
                let start = take(&mut places[target.parent].heap, place.weight());
                (start, start + place.reserved)
            };
            let position = start.next_multiple_of(target.extent().map_or(WORD, |extent| extent.align));
            places[number] = Place { position, heap, ..place };
        }

        let residents =
            trace.references.iter().filter(|reference| matches!(reference.lead, Lead::Address(_))).count();
        let (runs, pointers, levels) =
            (cut(targets, &places, run_bytes), targets.len() - 1 + residents, trace.levels);
        Ok(Self {
            packing: Packing { heaps_at, scratch_at, size, pointers, levels, runs },
            trace,
            places,
            landings,
        })
    }

    /// How far `write` writes. The rest is zeros, such as an arena's room.
    pub fn written_bytes(&self) -> usize {
        let late =
            self.places.iter().zip(&self.trace.targets).filter(|(_, target)| target.form.is_device_only());
        let ends = late
            .filter(|(_, target)| target.len > 0)
            .map(|(place, target)| place.position + target.len * target.ty.size);
        ends.fold(self.packing.scratch_at, usize::max)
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
        let pointer_at = |parent: usize, offset| {
            places[parent].position + targets[parent].region().position_of(offset) - targets[parent].start
        };
        for (number, (target, place)) in targets.iter().zip(places).enumerate() {
            // A table's spare rows lie between its columns, so they are copied too.
            let elements = if target.form == Form::Table { target.room } else { target.len };
            if place.reserved > 0 && elements > 0 {
                let bytes = &self.trace.image.bytes[target.start..][..elements * target.ty.size];
                copy[place.position..][..bytes.len()].copy_from_slice(bytes);
            }
            if number > 0 {
                let (at, original) = (pointer_at(target.parent, target.offset), places[target.original]);
                let address = if original.reserved > 0 { bounds.address_of(original.position) } else { 0 };
                copy[at..][..WORD].copy_from_slice(&address.to_le_bytes());
                if target.form == Form::Table {
                    copy[at + 2 * WORD..][..WORD].copy_from_slice(&target.room.to_le_bytes());
                }
            }
        }
        for (reference, landing) in self.trace.references.iter().zip(&self.landings) {
            let address = match *landing {
                Landing::Address(address) => address,
                Landing::Target(number, offset) => bounds.address_of(places[number].position) + offset,
            };
            copy[pointer_at(reference.parent, reference.offset)..][..WORD]
                .copy_from_slice(&address.to_le_bytes());
        }
    }
}

/// Decides which targets are blocks, children before their parents.
fn weigh(targets: &[Target], block_bytes: usize, gap: usize) -> Vec<Place> {
    let mut places = vec![Place::default(); targets.len()];
    for (number, target) in targets.iter().enumerate().rev() {
        if target.original != number {
            places[target.original].is_block = true;
            continue;
        }
        let place = &mut places[number];
        place.reserved = target.extent().map_or(0, |extent| extent.reserved() + gap);
        place.is_block |= number == 0 || target.form.is_device_only() || place.weight() >= block_bytes;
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
