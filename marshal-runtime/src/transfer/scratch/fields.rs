//! Finds where a value's `Scratch` fields point now.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::search::{Array, Pointer, Target};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::unpack::allowance;
use crate::image::{History, Map, Memory, RowLengths, records_in};
use crate::layout::{Form, Region, Type};
use crate::transfer::Ring;
use crate::transfer::records::{fetch_records, on_demand};

/// After so many levels, each a round trip, the whole image is fetched once instead.
const PATIENT_LEVELS: usize = 32;
/// A longer array is cut into parts of about this size, and a larger level into up to `BATCHES` for the threads.
const PART_BYTES: usize = 256 << 10;
const BATCHES: usize = 16;

/// The arrays that lead from the root to scratch arrays, the root first. Invalid pointers are skipped, since
/// `update` must be able to overwrite a value that a kernel has damaged.
pub struct Fields {
    pub arrays: Vec<Array>,
    numbers: FxHashMap<(usize, usize, *const Type), Range<usize>>,
    bytes: usize,
}

/// A `Scratch` field of a new value.
pub struct Field {
    /// The number of the array that holds the field, and the field's offset in that array's records.
    pub array: usize,
    pub offset: usize,
    /// Where it points in the new image, and where the same field did in the old one.
    pub new: Range<usize>,
    pub old: Option<Range<usize>>,
}

impl Fields {
    pub fn find(ring: &Ring, memory: &Allocation, map: &Map, root: &'static Type) -> Result<Self> {
        let mut fields = Self { arrays: Vec::new(), numbers: FxHashMap::default(), bytes: 0 };
        fields.add(Array::new(Region::array(root, 0, 1), Form::One, RowLengths::NONE), map.stats.bytes);
        // Each batch keeps what it has looked up from level to level, and has a limit of its own on that.
        let mut histories: [History; BATCHES] = Default::default();
        let (mut first, mut image) = (0, None);
        for depth in 0.. {
            let level = &mut fields.arrays[first..];
            if level.is_empty() {
                break;
            }
            if depth == PATIENT_LEVELS {
                image = Some(ring.fetch_bytes(memory, map.stats.bytes)?);
            }
            if let Some(image) = &image {
                level.iter_mut().for_each(|array| array.records = records_in(image, &array.region));
            } else {
                let fetched = fetch_records(ring, memory, level.iter_mut().collect(), |array| array.region)?;
                fetched.into_iter().for_each(|(array, records)| array.records = records);
            }
            let bytes: usize = level.iter().map(|array| array.records.len()).sum();
            let batches =
                level.chunks_mut(level.len().div_ceil(bytes.div_ceil(PART_BYTES).clamp(1, BATCHES)));
            let found = ring.workers.map(batches.zip(&mut histories).collect(), |(arrays, history)| {
                let mut lengths = match &image {
                    Some(image) => Memory::held(&map.bounds, image),
                    None => on_demand(memory, &map.bounds),
                };
                lengths.history = std::mem::take(history);
                let children: Result<Vec<_>> =
                    arrays.iter_mut().map(|array| array.search(&mut lengths)).collect();
                *history = lengths.history;
                children
            })?;
            let numbers = first..fields.arrays.len();
            first = numbers.end;
            for (number, children) in numbers.zip(found.into_iter().flatten()) {
                for (pointer, child) in children {
                    fields.arrays[number].pointers[pointer].target =
                        Target::Arrays(fields.add(child, map.stats.bytes));
                }
            }
        }
        Ok(fields)
    }

    /// The numbers of the array's parts. It has none if it lies among the scratch arrays or overlaps others too often.
    fn add(&mut self, array: Array, image_bytes: usize) -> Range<usize> {
        let (Array { region, form, rows, .. }, first) = (array, self.arrays.len());
        match self.numbers.entry((region.start(), region.len, region.ty)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(_) if region.hull().end > image_bytes || self.bytes > allowance(image_bytes) => {
                0..0
            }
            Entry::Vacant(new) => {
                self.bytes += region.bytes();
                // A table's rows are not contiguous, and the lengths of a `T**`'s go by their index in the whole.
                let stays_whole = region.is_transposed() || region.ty.bare_pointer().is_some();
                let step = if stays_whole { region.len } else { PART_BYTES.div_ceil(region.ty.size) };
                let parts =
                    (0..region.len).step_by(step).map(|row| region.rows(row..region.len.min(row + step)));
                self.arrays.extend(parts.map(|part| Array::new(part, form, rows.clone())));
                new.insert(first..self.arrays.len()).clone()
            }
        }
    }

    /// The ranges of the image that the `Scratch` fields point to.
    pub fn targets(&self) -> impl Iterator<Item = &Range<usize>> {
        self.arrays.iter().flat_map(|array| &array.pointers).filter_map(|pointer| match &pointer.target {
            Target::Scratch(target) => Some(target),
            Target::Arrays(_) => None,
        })
    }

    /// Pairs each `Scratch` field with the one that has the same path in `old`, and returns those that `is_wanted`.
    pub fn paired_with(&self, old: &Self, is_wanted: impl Fn(&Field) -> bool) -> Vec<Field> {
        let (mut fields, mut is_seen, mut unvisited) =
            (Vec::new(), vec![false; self.arrays.len()], vec![(0, Some(0))]);
        while let Some((array, old_array)) = unvisited.pop() {
            let mut theirs =
                old_array.map_or(&[][..], |number: usize| &old.arrays[number].pointers).iter().peekable();
            for Pointer { offset, path, target } in &self.arrays[array].pointers {
                while theirs.next_if(|theirs| theirs.offset < *offset).is_some() {}
                let same = theirs.next_if(|theirs| theirs.offset == *offset);
                let (mut old_parts, old) =
                    match same.filter(|same| same.path == *path).map(|same| &same.target) {
                        Some(Target::Arrays(parts)) => (parts.clone(), None),
                        Some(Target::Scratch(range)) => (0..0, Some(range.clone())),
                        None => (0..0, None),
                    };
                match target {
                    Target::Arrays(parts) => {
                        let pairs = parts.clone().map(|part| (part, old_parts.next()));
                        unvisited
                            .extend(pairs.filter(|&(part, _)| !std::mem::replace(&mut is_seen[part], true)));
                    }
                    Target::Scratch(new) => fields.extend(
                        Some(Field { array, offset: *offset, new: new.clone(), old }).filter(&is_wanted),
                    ),
                }
            }
        }
        fields
    }
}
