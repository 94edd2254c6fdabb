//! Goes through every pointer in a copy of an image, each array once however often it is shared.

use rustc_hash::FxHashSet;

use super::unpack::allowance;
use super::{Link, records_in};
use crate::error::{Error, FieldPath, Result};
use crate::layout::{Bounds, Form, Region, Type};

pub struct Survey<'a> {
    /// Without the scratch arrays.
    image: &'a [u8],
    bounds: &'a Bounds,
    seen: FxHashSet<(usize, usize, *const Type)>,
    visited_bytes: usize,
}

/// A checked pointer.
pub struct Found {
    /// Where it is in the records of its array.
    pub offset: usize,
    pub path: FieldPath,
    pub link: Link,
    pub target: Region,
    /// No pointer before it has had this target.
    pub is_new: bool,
}

impl<'a> Survey<'a> {
    pub fn new(image: &'a [u8], bounds: &'a Bounds) -> Self {
        Self { image, bounds, seen: FxHashSet::default(), visited_bytes: 0 }
    }

    /// The records of an array that holds pointers, and those pointers, with paths from `path` on.
    pub fn visit(&mut self, region: &Region, form: Form, path: &FieldPath) -> Result<(Vec<u8>, Vec<Found>)> {
        self.visited_bytes += region.bytes();
        if self.visited_bytes > allowance(self.image.len()) || region.hull().end > self.image.len() {
            return Err(Error::data(
                path,
                "its pointers lie in a scratch array, or in arrays that overlap many times",
            ));
        }
        let records = records_in(self.image, region);
        let found = Link::all(region.ty, form, &records, path)?.into_iter().map(|(offset, path, link)| {
            let target = link.locate(self.bounds, &path)?;
            let is_new = link.address != 0 && self.seen.insert((link.address, link.len, target.ty));
            Ok(Found { offset, path, link, target, is_new })
        });
        let found = found.collect::<Result<_>>()?;
        Ok((records, found))
    }
}
