//! Moves an image to another allocation, whatever kernels have done to it.

use super::pace::Pace;
use super::ring::{Load, Ring};
use super::snapshot::snapshot;
use crate::backend::Allocation;
use crate::error::{FieldPath, Result};
use crate::image::{Found, Map, Survey, copy_into, staged};
use crate::layout::{Form, Region, Type, WORD};

pub fn relocate(
    ring: &Ring,
    root: &'static Type,
    map: &Map,
    from: &Allocation,
    to: &Allocation,
) -> Result<()> {
    let (old, new_base) = (&map.bounds, to.bounds().base);
    let held = snapshot(ring, from, map.outline.bytes)?;
    let (mut moved, mut survey) = (held.clone(), Survey::new(&held, old));
    let mut unvisited = vec![(Region::array(root, 0, 1), Form::One, FieldPath::default())];
    while let Some((region, form, path)) = unvisited.pop() {
        let (mut records, found) = survey.visit(&region, form, &path)?;
        for Found { offset, path, link, target, is_new } in found {
            if old.contains(link.address) {
                records[offset..][..WORD]
                    .copy_from_slice(&(link.address - old.base + new_base).to_le_bytes());
            }
            if is_new && !target.ty.flat {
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
