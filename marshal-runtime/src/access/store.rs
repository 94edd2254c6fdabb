//! An image on a device: the untyped part of a handle.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::backend::Allocation;
use crate::backend::cuda::StreamOrder;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::image::Map;
use crate::image::pack::Plan;
use crate::layout::{Checks, Reach, Span, Type};
use crate::transfer::{self, scratch};
use crate::walk::Image;

pub struct Store {
    pub memory: Allocation,
    pub device: Device,
    pub root: &'static Type,
    /// `None` while the memory holds an incomplete upload.
    pub(super) map: Option<Map>,
    /// Set once a read has found that many targets have moved, so that later reads start by repacking.
    pub(super) is_scattered: AtomicBool,
    /// Orders the value's use by other streams. `None` on the host device.
    pub order: Option<Arc<StreamOrder>>,
}

/// Allocates for `plan` in the device's placement, with at least the capacity of `earlier`. The memory is aligned for
/// any value of the type `root`, so that only a lack of room ever moves the root.
fn allocate(
    device: &Device,
    root: &'static Type,
    plan: &Plan,
    earlier: Option<&Allocation>,
) -> Result<Allocation> {
    let capacity = plan.size.max(earlier.map_or(0, Allocation::capacity));
    if device.split_limits.separate {
        Allocation::separate(&device.backend, &plan.blocks(), capacity, earlier)
    } else {
        Allocation::new(&device.backend, capacity, Reach::of(root).align)
    }
}

impl Store {
    pub fn new(device: &Device, root: &'static Type, plan: &Plan) -> Result<Self> {
        let _span = span!("upload", bytes = plan.size);
        device.refuse_capture()?;
        let memory = allocate(device, root, plan, None)?;
        transfer::upload(&device.ring, &memory, plan)?;
        let map = plan.map(memory.bounds());
        scratch::clear(&memory, &map)?;
        Ok(Self::of(device, root, memory, map))
    }

    pub fn of(device: &Device, root: &'static Type, memory: Allocation, map: Map) -> Self {
        let (order, device) = (device.stream().map(StreamOrder::new), device.clone());
        Self { memory, device, root, map: Some(map), is_scattered: false.into(), order }
    }

    /// Puts the `bytes` of a pointer-free value on a host device of its own, so that they can be read as usual.
    pub fn of_bytes(root: &'static Type, bytes: &[u8]) -> Result<Self> {
        let device = Device::host().with_threads(1);
        let memory = Allocation::new(&device.backend, bytes.len().max(1), root.align)?;
        memory.write(&[Span::line(0..bytes.len(), 0)], bytes)?;
        let map = Map::flat(memory.bounds());
        Ok(Self::of(&device, root, memory, map))
    }

    pub fn map(&self) -> Result<&Map> {
        self.map.as_ref().ok_or(Error::Incomplete)
    }

    /// The memory, once the device's stream has been made to wait for other streams that use it.
    pub fn for_transfer(&self) -> Result<&Allocation> {
        self.device.refuse_capture()?;
        self.settle().map(|()| &self.memory)
    }

    /// The image as the walkers take it, ordered after other streams' work.
    pub fn image(&self, checks: Checks) -> Result<Image<'_>> {
        let Map { bounds, stats, .. } = self.map()?;
        Ok(Image { root: self.root, memory: self.for_transfer()?, bounds, pointers: stats.pointers, checks })
    }

    pub fn settle(&self) -> Result<()> {
        self.order.as_ref().map_or(Ok(()), |order| order.settle())
    }

    fn fits(&self, plan: &Plan) -> bool {
        let bounds = self.memory.bounds();
        let Some(segments) = bounds.segments() else {
            return plan.size <= bounds.size;
        };
        let blocks = plan.blocks();
        blocks.len() == segments.len()
            && blocks.iter().zip(segments).all(|((at, extent), segment)| {
                (*at, extent.bytes) == (segment.at, segment.bytes)
                    && segment.address.is_multiple_of(extent.align)
            })
    }

    pub fn update(&mut self, plan: &Plan) -> Result<()> {
        let _span = span!("update", bytes = plan.size);
        self.for_transfer()?;
        let ring = &self.device.ring;
        let contents = match &self.map {
            Some(old) => scratch::Contents::find(ring, &self.memory, old, self.root, plan)?,
            None => None,
        };
        let fresh = if self.fits(plan) {
            None
        } else {
            Some(allocate(&self.device, self.root, plan, Some(&self.memory))?)
        };
        // Separate placement reuses the root's allocation, so even new memory overwrites the old value.
        let overwrites = fresh.is_none() || self.device.split_limits.separate;
        // The map is taken out first, so that a panic in the user's code leaves the handle incomplete too.
        let old = self.map.take_if(|_| overwrites);
        let memory = fresh.as_ref().unwrap_or(&self.memory);
        let map = plan.map(memory.bounds());
        memory.take_written();
        let uploaded = transfer::upload(ring, memory, plan).and_then(|()| match contents {
            Some(contents) => contents.restore(ring, &self.memory, memory, &map),
            None => scratch::clear(memory, &map),
        });
        if let Err(error) = uploaded {
            if overwrites && !memory.take_written() {
                self.map = old;
            }
            return Err(error);
        }
        (self.map, self.is_scattered) = (Some(map), false.into());
        if let Some(fresh) = fresh {
            self.memory = fresh;
        }
        Ok(())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // The free is queued on the device's stream, so that stream must first wait for the others.
        if let Some(order) = &self.order {
            order.settle().unwrap_or_else(|_| order.wait_on_the_host());
        }
    }
}
