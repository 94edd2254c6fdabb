//! Moves an image to another allocation, whatever kernels have done to it.

use super::pace::Pace;
use super::ring::{Load, Ring};
use super::snapshot::snapshot;
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::{Found, Map, Survey, copy_into, staged};
use crate::layout::{Type, WORD};

pub fn relocate(
    ring: &Ring,
    root: &'static Type,
    map: &Map,
    from: &Allocation,
    to: &Allocation,
) -> Result<()> {
    let (old, new_base) = (&map.bounds, to.bounds().base);
    let held = snapshot(ring, from, map.outline.bytes)?;
    let (mut moved, mut survey) = (held.clone(), Survey::new(root, &held, old));
    let mut pointers = Vec::new();
    while let Some((region, mut records)) = survey.visit_next(|Found { offset, link, .. }| {
        pointers.extend(old.contains(link.address).then(|| (offset, link.address - old.base + new_base)));
    })? {
        for (offset, address) in pointers.drain(..) {
            records[offset..][..WORD].copy_from_slice(&address.to_le_bytes());
        }
        copy_into(&mut moved, region.spans(0), &staged(&region, records));
    }

    ring.send(to, Pace::APART, Load::of_chunks(moved.chunks(ring.largest_load())), |chunk, buffer| {
        buffer.copy_from_slice(chunk);
        Ok(())
    })?;
    if map.scratch.is_empty() { Ok(()) } else { to.fill(held.len()..old.size, Some(from)) }
}
