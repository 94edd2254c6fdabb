//! An image on a device, with its Rust type left to the handle.

use crate::backend::Allocation;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::image::{Map, Plan};
use crate::layout::Type;
use crate::transfer;

pub struct Store {
    pub memory: Allocation,
    pub device: Device,
    pub root: &'static Type,
    /// `None` while the memory holds part of an upload.
    map: Option<Map>,
}

impl Store {
    pub fn new(device: &Device, root: &'static Type, plan: &Plan) -> Result<Self> {
        Self::with_capacity(device, root, plan, plan.size)
    }

    fn with_capacity(device: &Device, root: &'static Type, plan: &Plan, capacity: usize) -> Result<Self> {
        let memory = Allocation::new(&device.ring.port, capacity, plan.align)?;
        transfer::upload(&device.ring, &memory, plan)?;
        Ok(Self { map: Some(plan.map(memory.base())), memory, device: device.clone(), root })
    }

    pub fn map(&self) -> Result<&Map> {
        self.map.as_ref().ok_or(Error::Incomplete)
    }

    pub fn update(&mut self, plan: &Plan) -> Result<()> {
        let capacity = self.memory.capacity();
        if plan.size > capacity || !self.memory.base().is_multiple_of(plan.align) {
            *self = Self::with_capacity(&self.device, self.root, plan, plan.size.max(capacity))?;
            return Ok(());
        }
        // Taken out first, so that a panic in the user's code leaves the handle incomplete too.
        let old = self.map.take();
        self.memory.take_written();
        let outcome = transfer::upload(&self.device.ring, &self.memory, plan);
        self.map = match outcome {
            Ok(()) => Some(plan.map(self.memory.base())),
            Err(_) => old.filter(|_| !self.memory.take_written()),
        };
        outcome
    }

    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        let map = self.map.as_mut().ok_or(Error::Incomplete)?;
        let capacity = map.bounds.size.saturating_add(additional);
        if capacity > self.memory.capacity() {
            let ring = &self.device.ring;
            let larger = Allocation::new(&ring.port, capacity, map.align)?;
            transfer::relocate(ring, self.root, map.bounds.size, &self.memory, &larger)?;
            map.bounds.base = larger.base();
            self.memory = larger;
        }
        Ok(())
    }
}
