//! Keeps the contents of `Scratch` fields through an `update`.
//!
//! An upload points each field at a place of its own, but a kernel may have swapped it with another,
//! or with a `Vec`. The contents belong to the field, so the fields are looked up on the device
//! before and after the upload, and matched by their paths.

mod fields;
mod search;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Ring;
use super::records::{Patch, send_patches};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::Map;
use crate::image::pack::Plan;
use crate::image::tuning::pages::zeroed_bytes;
use crate::layout::{Span, Type, WORD};
use fields::{Field, Fields};

/// Zeroes all scratch arrays and arenas of an image that has just been uploaded.
pub fn clear(memory: &Allocation, map: &Map) -> Result<()> {
    if map.stats.bytes == map.bounds.size {
        Ok(())
    } else {
        memory.fill(map.stats.bytes..map.bounds.size, None)
    }
}

/// The scratch fields of a value that is about to be replaced.
pub struct Contents {
    root: &'static Type,
    fields: Fields,
    has_same_places: bool,
    /// The old image, if a field points at bytes of it that the upload overwrites.
    overwritten: Vec<u8>,
}

impl Contents {
    /// `None` if `plan` keeps nothing: it has no scratch arrays, or lengths have changed that move them.
    pub fn find(
        ring: &Ring,
        memory: &Allocation,
        old: &Map,
        root: &'static Type,
        plan: &Plan,
    ) -> Result<Option<Self>> {
        // A repacked image has other positions than an upload of the same lengths, so only its fields can tell.
        let has_moved = !old.is_repacked && old.stats.bytes != plan.stats.bytes;
        if old.scratch.is_empty() || plan.scratch.is_empty() || has_moved {
            return Ok(None);
        }
        let fields = Fields::find(ring, memory, old, root)?;
        let is_exposed = fields.targets().any(|target| target.start < plan.stats.bytes);
        let exposed_bytes = plan.stats.bytes.min(old.bounds.size);
        let overwritten = if is_exposed { ring.fetch_bytes(memory, exposed_bytes)? } else { Vec::new() };
        let has_same_places = !old.is_repacked && old.scratch == plan.scratch;
        Ok(Some(Self { root, fields, has_same_places, overwritten }))
    }

    /// Restores the scratch contents in the value that was uploaded to `new`, which may be the same memory as
    /// `old`.
    pub fn restore(self, ring: &Ring, old: &Allocation, new: &Allocation, map: &Map) -> Result<()> {
        let uploaded = Fields::find(ring, new, map, self.root)?;
        if self.has_same_places && std::ptr::eq(old, new) {
            // A field that a kernel had made unreachable or invalid keeps what is in its place, unless
            // another field has been using that place.
            let used =
                LazyCell::new(|| BTreeSet::from_iter(self.fields.targets().map(|target| target.start)));
            let fields = uploaded.paired_with(&self.fields, |Field { old, new, .. }| match old {
                Some(old) => old.start != new.start,
                None => used.range(new.clone()).next().is_some(),
            });
            if are_permuted(&fields) {
                return repoint(ring, new, uploaded, &fields);
            }
            let contents = self.fetch(old, &fields)?;
            let mut unmatched = fields.iter().filter(|field| field.old.is_none());
            unmatched.try_for_each(|field| new.fill(field.new.clone(), None))?;
            return contents.send(new);
        }
        // With other places, the contents are kept only if every field has its old length, as when a kernel
        // has swapped arrays of different lengths and the new value has those lengths.
        let mut fields = uploaded.paired_with(&self.fields, |_| true);
        let same_len = |field: &Field| field.old.as_ref().is_some_and(|old| old.len() == field.new.len());
        if !self.has_same_places && !fields.iter().all(same_len) {
            fields.clear();
        }
        let contents = self.fetch(old, &fields)?;
        clear(new, map).and_then(|()| contents.send(new))
    }

    /// The old contents of `fields`, truncated or padded with zeros to their new lengths.
    fn fetch(&self, old: &Allocation, fields: &[Field]) -> Result<Fetched> {
        let (mut from, mut to, mut end) = (Vec::new(), Vec::new(), 0);
        for (old, new) in fields.iter().filter_map(|field| Some((field.old.as_ref()?, &field.new))) {
            Span::append(&mut from, old.start..old.start + old.len().min(new.len()), end);
            Span::append(&mut to, new.clone(), end);
            end += new.len();
        }
        let mut bytes = zeroed_bytes(end)?;
        old.read(&from, &mut bytes)?;
        for span in from.iter().filter(|span| span.image < self.overwritten.len()) {
            let earlier = &self.overwritten[span.image..span.image_end().min(self.overwritten.len())];
            bytes[span.host..][..earlier.len()].copy_from_slice(earlier);
        }
        Ok(Fetched { bytes, to })
    }
}

struct Fetched {
    bytes: Vec<u8>,
    to: Vec<Span>,
}

impl Fetched {
    fn send(self, memory: &Allocation) -> Result<()> {
        if self.to.is_empty() { Ok(()) } else { memory.write(&self.to, &self.bytes) }
    }
}

/// Whether the fields have only traded places of their own size.
fn are_permuted(fields: &[Field]) -> bool {
    let mut free: BTreeMap<_, _> = fields.iter().map(|field| (field.new.start, field.new.len())).collect();
    let mut take = |old: &Range<usize>, bytes| free.remove(&old.start) == Some(bytes);
    fields.iter().all(|field| field.old.as_ref().is_some_and(|old| take(old, field.new.len())))
}

/// Points `fields` where they pointed before, so that no contents have to move.
fn repoint(ring: &Ring, memory: &Allocation, mut uploaded: Fields, fields: &[Field]) -> Result<()> {
    let mut patches = BTreeMap::new();
    for (field, old) in fields.iter().filter_map(|field| Some((field, field.old.as_ref()?))) {
        let array = &mut uploaded.arrays[field.array];
        let patch = patches
            .entry(field.array)
            .or_insert_with(|| Patch::new(array.region, array.form, std::mem::take(&mut array.records)));
        let address = memory.bounds().address_of(old.start);
        patch.records[field.offset..][..WORD].copy_from_slice(&address.to_le_bytes());
    }
    send_patches(ring, memory, patches.into_values().collect())
}
