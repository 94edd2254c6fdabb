//! Finds a key's place among the sorted entries of a map or set, with Rust's own order.
//!
//! A key is ranked among the entries as they were before the batch, which no other edit changes. So all keys are
//! searched for in the same round trips, and an old entry's origin says how it compares wherever it has moved to.

use std::cmp::Ordering;
use std::ops::Range;
use std::slice;

use super::overlay::Origin;
use super::trial::{Rows, Trial};
use crate::access::{Cached, Cursor, FollowedPointer, ImageBytes, ReadBack};
use crate::error::{Error, FieldPath, Result};
use crate::image::unpack::{Placeholders, Read, dismantle, unpack_flat};
use crate::layout::{Form, Region};
use crate::transfer::read_from;

/// How many steps of a binary search one round trip fetches for.
const STEPS_AHEAD: u32 = 4;

/// Compares the key at a position with the wanted one. The path is for errors.
type Compare = dyn Fn(&dyn ImageBytes, usize, &FieldPath) -> Result<Ordering> + Send;

pub struct Key {
    pub compare: Box<Compare>,
    /// How far earlier trials have come: the entries' place, and those among which the key is still to be found.
    searched: (Range<usize>, Range<usize>),
    is_found: bool,
}

impl Key {
    pub fn new<K: ReadBack + Ord + 'static>(wanted: K) -> Self {
        let compare = move |image: &dyn ImageBytes, at, path: &FieldPath| {
            let region = Region::array(K::MARSHAL_TYPE, at, 1);
            if K::MARSHAL_TYPE.flat {
                let key = unpack_flat::<K>(&image.staged(&region)?);
                return key
                    .map(|key| key.cmp(&wanted))
                    .map_err(|_| Error::data(path, "it has an invalid key"));
            }
            let mut placeholders = Placeholders::new();
            let mut key = placeholders.value::<K>();
            let read = Read::elements(region, slice::from_mut(&mut key), Form::One, path.clone());
            let order =
                read_from(image.bounds(), read, |region| image.staged(region)).map(|()| key.cmp(&wanted));
            dismantle(slice::from_mut(&mut key), &mut placeholders);
            order
        };
        Self { compare: Box::new(compare), searched: (0..0, 0..0), is_found: false }
    }

    /// As `compare`, for entry `index` of `entries`.
    fn compare_old(
        &mut self,
        entries: Region,
        index: usize,
        image: &dyn ImageBytes,
        path: &FieldPath,
    ) -> Result<Ordering> {
        if self.searched.0 != entries.hull() {
            (self.searched, self.is_found) = ((entries.hull(), 0..entries.len), false);
        }
        let compare = |index| (self.compare)(image, entries.start() + index * entries.ty.size, path);
        let left = &mut self.searched.1;
        self.is_found = self.is_found || bisect(left, &compare)?;
        Ok(index.cmp(&left.start).then(if self.is_found { Ordering::Equal } else { Ordering::Greater }))
    }
}

/// Whether `compare` finds one of `left` equal. That one, or the place for it, is then the start of `left`. After an
/// error, `left` is what remains to be searched.
pub fn bisect(left: &mut Range<usize>, compare: &dyn Fn(usize) -> Result<Ordering>) -> Result<bool> {
    while left.start < left.end {
        let middle = left.start.midpoint(left.end);
        match compare(middle).inspect_err(|_| look_ahead(left.clone(), STEPS_AHEAD, compare))? {
            Ordering::Less => left.start = middle + 1,
            Ordering::Greater => left.end = middle,
            Ordering::Equal => {
                left.start = middle;
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Tries every comparison that the next `steps` could need, so that the cache learns what they miss.
fn look_ahead(left: Range<usize>, steps: u32, compare: &dyn Fn(usize) -> Result<Ordering>) {
    if steps > 0 && !left.is_empty() {
        let middle = left.start.midpoint(left.end);
        _ = compare(middle);
        look_ahead(left.start..middle, steps - 1, compare);
        look_ahead(middle + 1..left.end, steps - 1, compare);
    }
}

impl Trial<'_> {
    pub fn insert_key(&mut self, cursor: &Cursor, key: &mut Key, entry: Rows) -> Result<()> {
        // Later keys are compared with this one, so fetch it now, and not in a round trip for each of them.
        if let Origin::Image(at) = entry.origin {
            _ = (key.compare)(&Cached(self.cache, self.room.bounds()), at, &cursor.path);
        }
        if let Some(indices) = self.indices_of(cursor)? {
            return self.insert_indexed([cursor, &indices], key, entry);
        }
        match self.search(cursor, key)? {
            Ok(index) => self.replace_value(cursor, index, entry),
            Err(index) => self.splice_entries(cursor, index..index, entry),
        }
    }

    /// Gives the entry at `index` the value of `entry`. The key that is there stays, as in std's maps.
    pub fn replace_value(&mut self, cursor: &Cursor, index: usize, entry: Rows) -> Result<()> {
        if !cursor.region.ty.is_builtin("Entry") {
            return Ok(());
        } else if self.has_inner_pointers {
            return Err(cursor.refuse(super::array::HAS_INNER_POINTERS));
        }
        let value = cursor.region.ty.members()[1];
        let region = cursor.region.rows(index..index + 1).part(value.offset, value.ty);
        self.put(region, Rows { origin: entry.origin.after(value.offset), ..entry })
    }

    pub fn remove_key(&mut self, cursor: &Cursor, key: &mut Key) -> Result<()> {
        if let Some(indices) = self.indices_of(cursor)? {
            return self.remove_indexed([cursor, &indices], key);
        }
        self.search(cursor, key)?
            .map_or(Ok(()), |index| self.splice_entries(cursor, index..index + 1, Rows::NONE))
    }

    fn splice_entries(&mut self, cursor: &Cursor, range: Range<usize>, rows: Rows) -> Result<()> {
        let address = self.splice(cursor, range, rows)?;
        if let Some(old) = self.sorted.remove(&holder(cursor).link.address) {
            self.sorted.insert(address, old);
        }
        Ok(())
    }

    /// The index of the key's entry, or else the index that it would get.
    fn search(&mut self, cursor: &Cursor, key: &mut Key) -> Result<Result<usize, usize>> {
        let (entries, mut left) = (cursor.region, 0..cursor.region.len);
        if left.is_empty() {
            return Ok(Err(0));
        }
        let old = *self.sorted.entry(holder(cursor).link.address).or_insert(entries);
        while !left.is_empty() {
            let middle = left.start.midpoint(left.end);
            let at = entries.start() + middle * entries.ty.size;
            let order = match self.overlay.origin_of(at) {
                Origin::Image(from) if old.hull().contains(&from) => {
                    let device = Cached(self.cache, self.room.bounds());
                    key.compare_old(old, (from - old.start()) / old.ty.size, &device, &cursor.path)
                }
                _ => (key.compare)(self, at, &cursor.path),
            };
            match order? {
                Ordering::Less => left.start = middle + 1,
                Ordering::Greater => left.end = middle,
                Ordering::Equal => return Ok(Ok(middle)),
            }
        }
        Ok(Err(left.start))
    }
}

fn holder(cursor: &Cursor) -> &FollowedPointer {
    cursor.holder.as_ref().expect("a path to a map ends at its pointer")
}
