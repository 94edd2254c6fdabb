//! Goes through every pointer in a copy of an image, each array once however often it is shared.

use rustc_hash::FxHashSet;

use super::unpack::allowance;
use super::{Link, Memory, RowLengths, Search, records_in};
use crate::error::{Error, FieldPath, Result, Trail, Walk};
use crate::layout::{Bounds, Form, Region, Type};

pub struct Survey<'a> {
    /// Without the scratch arrays.
    image: &'a [u8],
    memory: Memory<'a>,
    /// Those that hold pointers, in the order in which they were found.
    arrays: Vec<Array>,
    visited: usize,
    visited_bytes: usize,
    seen: FxHashSet<(usize, usize, *const Type)>,
}

#[derive(Clone)]
struct Array {
    region: Region,
    form: Form,
    rows: RowLengths,
    /// The array that first pointed here, and the pointer's offset in its records. A path would take
    /// many times as much memory as a small array does, so one is worked out only for an error.
    parent: usize,
    offset: usize,
}

/// A checked pointer.
pub struct Found<'t> {
    /// Where it is in the records of its array.
    pub offset: usize,
    /// Its path from that array on.
    pub trail: &'t Trail<'t>,
    pub link: Link,
    /// No pointer before it has had this target, which gets a visit of its own if it holds pointers.
    pub is_new: bool,
}

impl<'a> Survey<'a> {
    pub fn new(root: &'static Type, image: &'a [u8], bounds: &'a Bounds) -> Self {
        let (region, memory) = (Region::array(root, 0, 1), Memory::held(bounds, image));
        let arrays = vec![Array { region, form: Form::One, rows: RowLengths::NONE, parent: 0, offset: 0 }];
        Self { image, memory, arrays, visited: 0, visited_bytes: 0, seen: FxHashSet::default() }
    }

    /// Gives `found` the pointers of the next array, the root first, and returns it with its records.
    pub fn visit_next(&mut self, mut found: impl FnMut(Found)) -> Result<Option<(Region, Vec<u8>)>> {
        let number = self.visited;
        let Some(Array { region, form, rows, .. }) = self.arrays.get(number).cloned() else {
            return Ok(None);
        };
        (self.visited, self.visited_bytes) = (number + 1, self.visited_bytes + region.bytes());
        if self.visited_bytes > allowance(self.image.len()) || region.hull().end > self.image.len() {
            let reason = "its pointers lie in a scratch array, or in arrays that overlap many times";
            return Err(Error::data(&self.path_to(number)?, reason));
        }
        let (records, unnamed) = (records_in(self.image, &region), FieldPath::default());
        let bounds = self.memory.bounds;
        let found = &mut |offset, trail: &Trail, link: Link| {
            let target = link.locate(bounds, &unnamed, trail)?;
            // Two fields can share a table of rows and still give those rows other lengths.
            let is_new = link.address != 0
                && (link.rows != RowLengths::NONE || self.seen.insert((link.address, link.len, target.ty)));
            if is_new && !target.ty.flat {
                let (form, rows) = (link.form, link.rows.clone());
                self.arrays.push(Array { region: target, form, rows, parent: number, offset });
            }
            found(Found { offset, trail, link, is_new });
            Ok(())
        };
        let outcome = Search { memory: &mut self.memory, path: Some(&unnamed), found }
            .array(region.ty, form, &rows, &records);
        if outcome.is_err() {
            let path = self.path_to(number)?;
            self.revisit(number, Some(&path), &mut |_, trail, link| {
                Ok(link.locate(bounds, &path, trail).map(drop)?)
            })?;
        }
        Ok(outcome.map(|()| Some((region, records)))?)
    }

    /// Goes through an array's pointers again, to name an error.
    fn revisit(
        &self,
        number: usize,
        path: Option<&FieldPath>,
        found: &mut dyn FnMut(usize, &Trail, Link) -> Walk,
    ) -> Walk {
        let Array { region, form, rows, .. } = &self.arrays[number];
        let memory = &mut Memory::held(self.memory.bounds, self.image);
        Search { memory, path, found }.array(region.ty, *form, rows, &records_in(self.image, region))
    }

    fn path_to(&self, number: usize) -> Walk<FieldPath> {
        let upwards = std::iter::successors(Some(number), |&number| Some(self.arrays[number].parent));
        let (way, mut path): (Vec<_>, _) =
            (upwards.take_while(|&number| number > 0).collect(), FieldPath::default());
        for child in way.into_iter().rev().map(|number| &self.arrays[number]) {
            self.revisit(child.parent, None, &mut |offset, trail, _| {
                if offset == child.offset {
                    path = path.along(trail);
                }
                Ok(())
            })?;
        }
        Ok(path)
    }
}
