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
        let memory = Allocation::new(&device.ring.port, plan.size, plan.align)?;
        let mut store = Self { memory, device: device.clone(), root, map: None };
        store.update(plan)?;
        Ok(store)
    }

    pub fn map(&self) -> Result<&Map> {
        self.map.as_ref().ok_or(Error::Incomplete)
    }

    pub fn update(&mut self, plan: &Plan) -> Result<()> {
        let ring = &self.device.ring;
        if plan.size > self.memory.capacity() || !self.memory.base().is_multiple_of(plan.align) {
            self.memory = Allocation::new(&ring.port, plan.size.max(self.memory.capacity()), plan.align)?;
        }
        self.map = None;
        transfer::upload(ring, &self.memory, plan)?;
        self.map = Some(plan.map(self.memory.base()));
        Ok(())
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
