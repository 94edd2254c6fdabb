//! An image on a device, with its Rust type left to the handle.

use crate::backend::Allocation;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::image::Map;
use crate::image::pack::Plan;
use crate::layout::Type;
use crate::transfer;

pub struct Store {
    pub memory: Allocation,
    pub device: Device,
    pub root: &'static Type,
    /// `None` while the memory holds part of an upload.
    map: Option<Map>,
}

/// Memory for `plan`, as the device places it, to follow `earlier`.
fn allocate(device: &Device, plan: &Plan, earlier: Option<&Allocation>) -> Result<Allocation> {
    let capacity = plan.size.max(earlier.map_or(0, Allocation::capacity));
    if device.grain.separate {
        Allocation::separate(&device.port, &plan.blocks(), capacity, earlier)
    } else {
        Allocation::new(&device.port, capacity, plan.align)
    }
}

impl Store {
    pub fn new(device: &Device, root: &'static Type, plan: &Plan) -> Result<Self> {
        let memory = allocate(device, plan, None)?;
        transfer::upload(&device.ring, &memory, plan, false)?;
        Ok(Self { map: Some(plan.map(memory.bounds())), memory, device: device.clone(), root })
    }

    pub fn map(&self) -> Result<&Map> {
        self.map.as_ref().ok_or(Error::Incomplete)
    }

    fn fits(&self, plan: &Plan) -> bool {
        let bounds = self.memory.bounds();
        let Some(segments) = bounds.segments() else {
            return plan.size <= bounds.size && bounds.base.is_multiple_of(plan.align);
        };
        let blocks = plan.blocks();
        blocks.len() == segments.len()
            && blocks.iter().zip(segments).all(|((at, extent), segment)| {
                (*at, extent.bytes) == (segment.at, segment.bytes)
                    && segment.address.is_multiple_of(extent.align)
            })
    }

    pub fn update(&mut self, plan: &Plan) -> Result<()> {
        let mut fresh =
            if self.fits(plan) { None } else { Some(allocate(&self.device, plan, Some(&self.memory))?) };
        // Separate allocations keep the root's, so even fresh ones overwrite the old value.
        let overwrites = fresh.is_none() || self.device.grain.separate;
        // Taken out first, so that a panic in the user's code leaves the handle incomplete too.
        let old = self.map.take_if(|_| overwrites);
        let keeps_scratch = fresh.is_none() && old.as_ref().is_some_and(|old| old.scratch == plan.scratch);
        let memory = fresh.as_mut().unwrap_or(&mut self.memory);
        memory.take_written();
        if let Err(error) = transfer::upload(&self.device.ring, memory, plan, keeps_scratch) {
            if overwrites && !memory.take_written() {
                self.map = old;
            }
            return Err(error);
        }
        self.map = Some(plan.map(memory.bounds()));
        if let Some(fresh) = fresh {
            self.memory = fresh;
        }
        Ok(())
    }

    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        let map = self.map.as_mut().ok_or(Error::Incomplete)?;
        let capacity = map.bounds.size.saturating_add(additional);
        if self.device.grain.separate {
            self.memory.promise(capacity);
        } else if capacity > self.memory.capacity() {
            let larger = Allocation::new(&self.device.port, capacity, map.align)?;
            transfer::relocate(&self.device.ring, self.root, map, &self.memory, &larger)?;
            map.bounds.base = larger.bounds().base;
            self.memory = larger;
        }
        Ok(())
    }
}
