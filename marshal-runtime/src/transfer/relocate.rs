//! Moves an image to another allocation, whatever kernels have done to it.

use rustc_hash::FxHashSet;

use super::download::snapshot;
use super::pace::Pace;
use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::{Error, FieldPath, Result};
use crate::image::unpack::allowance;
use crate::image::{Link, Map, copy_into, records_in, staged};
use crate::layout::{Bounds, Form, Region, Type, WORD};

pub fn relocate(
    ring: &Ring,
    root: &'static Type,
    map: &Map,
    from: &Allocation,
    to: &Allocation,
) -> Result<()> {
    let (old, new) = (&map.bounds, Bounds::whole(to.bounds().base, map.bounds.size));
    let held = snapshot(ring, from, map.outline.bytes)?;
    let mut moved = held.clone();
    let mut unvisited = vec![(Region::array(root, 0, 1), Form::One, FieldPath::default())];
    let (mut seen, mut visited_bytes) = (FxHashSet::default(), 0);
    while let Some((region, form, path)) = unvisited.pop() {
        visited_bytes += region.bytes();
        if visited_bytes > allowance(held.len()) || region.hull().end > held.len() {
            return Err(Error::data(
                &path,
                "its pointers lie in a scratch array, or in arrays that overlap many times",
            ));
        }
        let mut records = records_in(&held, &region);
        for (offset, path, link) in Link::all(region.ty, form, &records, &path)? {
            let target = link.locate(old, &path)?;
            if old.contains(link.address) {
                records[offset..][..WORD]
                    .copy_from_slice(&(link.address - old.base + new.base).to_le_bytes());
            }
            if !target.ty.flat
                && link.len > 0
                && seen.insert((link.address, link.len, std::ptr::from_ref(target.ty)))
            {
                unvisited.push((target, link.form, path));
            }
        }
        copy_into(&mut moved, region.spans(0), &staged(&region, records));
    }

    ring.send(to, Pace::APART, Load::of_chunks(moved.chunks(ring.largest_load())), |chunk, buffer| {
        buffer.copy_from_slice(chunk);
        Ok(())
    })?;
    if map.scratch.is_empty() { Ok(()) } else { to.fill(held.len()..old.size, Some(from)) }
}
