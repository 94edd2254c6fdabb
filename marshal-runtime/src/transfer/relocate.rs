//! Moves an image to another allocation, whatever kernels have done to it.

use super::download::snapshot;
use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::{Error, FieldPath, Result};
use crate::image::{Bounds, Link, copy_into, records_in, staged};
use crate::layout::{Form, Region, Type, WORD};

pub fn relocate(
    ring: &Ring,
    root: &'static Type,
    size: usize,
    from: &Allocation,
    to: &Allocation,
) -> Result<()> {
    let (old, new) = (Bounds { base: from.base(), size }, Bounds { base: to.base(), size });
    let mut image = snapshot(ring, from, size)?;
    let mut unvisited = vec![(Region::array(root, 0, 1), Form::One, FieldPath::default())];
    while let Some((region, form, path)) = unvisited.pop() {
        let mut records = records_in(&image, &region);
        // A pointer that leads into the new allocation has been here before, which ends any cycle.
        for (offset, path, link) in Link::all(region.ty, form, &records, &path)? {
            if new.contains(link.address) {
                continue;
            }
            let target = link.locate(&old).map_err(|reason| Error::data(&path, reason))?;
            if old.contains(link.address) {
                records[offset..][..WORD]
                    .copy_from_slice(&(link.address - old.base + new.base).to_le_bytes());
            }
            if !target.ty.flat {
                unvisited.push((target, link.form, path));
            }
        }
        copy_into(&mut image, region.spans(0), &staged(&region, records));
    }

    ring.send(to, Load::of_chunks(image.chunks(Ring::LARGEST_LOAD)), |chunk, buffer| {
        buffer.copy_from_slice(chunk);
        Ok(())
    })
}
