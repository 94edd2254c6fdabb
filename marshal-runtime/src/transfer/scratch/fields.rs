//! Finds where a value's `Scratch` fields point now.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::backend::Allocation;
use crate::error::{FieldPath, Result, Trail};
use crate::image::unpack::allowance;
use crate::image::{Link, Map, Memory, RowLengths, Search, records_in};
use crate::layout::{Bounds, Form, Kind, Reach, Region, Type};
use crate::transfer::Ring;
use crate::transfer::records::{fetch_records, on_demand};

/// After so many levels, each a round trip, the whole image is fetched once instead.
const PATIENT_LEVELS: usize = 32;

/// The arrays that lead from the root to scratch arrays, the root first. Invalid pointers are skipped, since
/// `update` must be able to overwrite a value that a kernel has damaged.
pub struct Fields {
    pub arrays: Vec<Array>,
    numbers: FxHashMap<(usize, usize, *const Type), usize>,
    bytes: usize,
}

pub struct Array {
    pub region: Region,
    pub form: Form,
    pub records: Vec<u8>,
    rows: RowLengths,
    /// In the order of their offsets.
    pointers: Vec<Pointer>,
}

struct Pointer {
    offset: usize,
    /// Tells apart the variants that have a pointer at this offset. `None` if the array has no enum.
    path: Option<Box<FieldPath>>,
    target: Target,
}

enum Target {
    Array(usize),
    Scratch(Range<usize>),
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
        fields.add(Region::array(root, 0, 1), Form::One, RowLengths::NONE, map.stats.bytes);
        let (mut level, mut image) = (0..1, None);
        let mut lengths = on_demand(memory, &map.bounds);
        for depth in 0.. {
            if level.is_empty() {
                break;
            }
            if depth == PATIENT_LEVELS {
                image = Some(ring.fetch_bytes(memory, map.stats.bytes)?);
            }
            let region = |&number: &usize| fields.arrays[number].region;
            let fetched = match &image {
                Some(image) => {
                    level.clone().map(|number| (number, records_in(image, &region(&number)))).collect()
                }
                None => fetch_records(ring, memory, level.clone().collect(), region)?,
            };
            fetched
                .into_iter()
                .try_for_each(|(number, records)| fields.visit(number, records, map, &mut lengths))?;
            level = level.end..fields.arrays.len();
        }
        Ok(fields)
    }

    /// The array's number, unless it lies among the scratch arrays or overlaps others too often.
    fn add(&mut self, region: Region, form: Form, rows: RowLengths, image_bytes: usize) -> Option<usize> {
        match self.numbers.entry((region.start(), region.len, region.ty)) {
            Entry::Occupied(known) => Some(*known.get()),
            Entry::Vacant(_) if region.hull().end > image_bytes || self.bytes > allowance(image_bytes) => {
                None
            }
            Entry::Vacant(new) => {
                self.bytes += region.bytes();
                self.arrays.push(Array { region, form, records: Vec::new(), rows, pointers: Vec::new() });
                Some(*new.insert(self.arrays.len() - 1))
            }
        }
    }

    fn visit(&mut self, number: usize, records: Vec<u8>, map: &Map, memory: &mut Memory) -> Result<()> {
        let Array { region, form, .. } = self.arrays[number];
        let (rows, unnamed, mut pointers) =
            (self.arrays[number].rows.clone(), FieldPath::default(), Vec::new());
        let has_variants = has_variants(region.ty);
        let found = &mut |offset, trail: &Trail, link: Link| {
            let target = if link.form == Form::Scratch {
                elements(&link, &map.bounds).map(Target::Scratch)
            } else if link.len > 0 && !link.target.flat && Reach::of(link.target).has_scratch {
                let region = link.locate(&map.bounds, &unnamed, trail).ok();
                region
                    .and_then(|region| self.add(region, link.form, link.rows, map.stats.bytes))
                    .map(Target::Array)
            } else {
                None
            };
            let path = || has_variants.then(|| Box::new(unnamed.along(trail)));
            pointers.extend(target.map(|target| Pointer { offset, path: path(), target }));
            Ok(())
        };
        Search { memory, path: None, found }.array(region.ty, form, &rows, &records)?;
        (self.arrays[number].records, self.arrays[number].pointers) = (records, pointers);
        Ok(())
    }

    /// The ranges of the image that the `Scratch` fields point to.
    pub fn targets(&self) -> impl Iterator<Item = &Range<usize>> {
        self.arrays.iter().flat_map(|array| &array.pointers).filter_map(|pointer| match &pointer.target {
            Target::Scratch(target) => Some(target),
            Target::Array(_) => None,
        })
    }

    /// Each `Scratch` field, paired with the one that has the same path in `old`.
    pub fn paired_with(&self, old: &Self) -> Vec<Field> {
        let (mut fields, mut seen, mut unvisited) = (Vec::new(), FxHashSet::default(), vec![(0, Some(0))]);
        while let Some((array, old_array)) = unvisited.pop() {
            let mut theirs =
                old_array.map_or(&[][..], |number: usize| &old.arrays[number].pointers).iter().peekable();
            for Pointer { offset, path, target } in &self.arrays[array].pointers {
                while theirs.next_if(|theirs| theirs.offset < *offset).is_some() {}
                let same = theirs.next_if(|theirs| theirs.offset == *offset);
                let (old_array, old) = match same.filter(|same| same.path == *path).map(|same| &same.target) {
                    Some(Target::Array(number)) => (Some(*number), None),
                    Some(Target::Scratch(range)) => (None, Some(range.clone())),
                    None => (None, None),
                };
                match target {
                    Target::Array(number) => {
                        unvisited.extend(seen.insert(*number).then_some((*number, old_array)))
                    }
                    Target::Scratch(new) => {
                        fields.push(Field { array, offset: *offset, new: new.clone(), old })
                    }
                }
            }
        }
        fields
    }
}

/// Whether the bytes of a `ty` hold an enum with pointers.
fn has_variants(ty: &Type) -> bool {
    match ty.kind {
        Kind::Array(inner, _) | Kind::Optional(inner) => has_variants(inner),
        Kind::Struct(_, members) => members.iter().any(|member| has_variants(member.ty)),
        Kind::Enum { .. } => !ty.flat,
        _ => false,
    }
}

/// Where a scratch array starts and ends. One that a kernel has emptied still has its place.
fn elements(link: &Link, bounds: &Bounds) -> Option<Range<usize>> {
    let start = bounds.locate(link.target, link.address, link.len.max(1), None).ok()?.start();
    (link.target.size > 0).then(|| start..start + link.len * link.target.size)
}
