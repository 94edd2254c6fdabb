//! Moves or copies a value to new memory, with the card's walker if it accepts the value, and else through the host.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::attachments::Attachments;
use super::foreign::Hold;
use super::store::Store;
use crate::backend::{ALIGN, Allocation};
use crate::device::Device;
use crate::error::{Error, FieldPath, Result};
use crate::image::Map;
use crate::layout::{Checks, Extent, Reach, Segment};
use crate::walk::card::Destination;
use crate::walk::{Image, Renaming, Usage};

impl Store {
    pub fn copy_to(&self, device: &Device) -> Result<Self> {
        let _span = span!("copy", to = device.to_string());
        device.refuse_capture()?;
        self.copy_with_residents(device, &mut FxHashMap::default())
    }

    /// Residents are shared on one device, and copied to another. `copies` has those so far, by their old address.
    fn copy_with_residents(&self, device: &Device, copies: &mut FxHashMap<usize, Arc<Self>>) -> Result<Self> {
        let mut residents = Attachments::default();
        for store in self.residents.stores() {
            if !copies.contains_key(&store.address()) {
                let copy = if self.device.is(device) {
                    store.clone()
                } else {
                    Arc::new(store.copy_with_residents(device, copies)?)
                };
                copies.insert(store.address(), copy);
            }
            residents.add(device, copies[&store.address()].clone(), &FieldPath::default())?;
        }
        let renaming = self.residents.renaming(|address| copies[&address].address());
        let (memory, map) = self.clone_memory(device, self.memory.capacity(), &renaming)?;
        let mut copy = Self::of(device, self.root, memory, map).holding(residents);
        copy.hold = self.hold.as_ref().map(|hold| Hold::new(device, hold.memory.clone()));
        Ok(copy)
    }

    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        let _span = span!("reserve", additional);
        self.for_transfer()?;
        let capacity = self.map()?.bounds.size.saturating_add(additional);
        if self.device.split_limits.separate {
            self.memory.promise(capacity);
        } else if capacity > self.memory.capacity() {
            self.relocate(capacity)?;
        }
        Ok(())
    }

    /// Before the value's layout changes.
    pub(super) fn leave_exports(&mut self) -> Result<()> {
        if self.is_exported() { self.relocate(self.memory.capacity()) } else { Ok(()) }
    }

    fn relocate(&mut self, capacity: usize) -> Result<()> {
        let (memory, map) =
            self.clone_memory(&self.device, capacity, &self.residents.renaming(|address| address))?;
        self.replace(memory, map);
        Ok(())
    }

    pub fn compact(&mut self) -> Result<()> {
        let _span = span!("compact");
        let (device, renaming) = (&self.device, self.residents.renaming(|address| address));
        let image = Image { residents: &renaming, ..self.image(Checks::NONE)? };
        let (memory, map) = match device.repack_on_the_card(image, Destination::Value)? {
            Some(repacked) => repacked,
            None => device.on_the_host(image, |host_image| device.upload_repacked(host_image, 0))?,
        };
        self.replace(memory, map);
        self.residents.keep_held(&renaming);
        Ok(())
    }

    pub fn usage(&self) -> Result<Usage> {
        let image = self.image(Checks::NONE)?;
        self.device
            .card
            .usage(image)?
            .map_or_else(|| self.device.on_the_host(image, |host_image| host_image.usage()), Ok)
    }

    /// Copies the image to `device`, keeping every position. Between placements it may repack instead.
    fn clone_memory(
        &self,
        device: &Device,
        capacity: usize,
        residents: &Renaming,
    ) -> Result<(Allocation, Map)> {
        let leaves = !self.device.backend().shares_addresses_with(device.backend());
        let image = Image { residents, ..self.image(Checks { addresses: leaves, ..Checks::NONE })? };
        let (capacity, Reach { align, has_arenas, .. }) =
            (capacity.max(image.bounds.size), Reach::of(self.root));
        let memory = match (
            image.bounds.segments().filter(|_| image.bounds.is_separate()),
            device.split_limits.separate,
        ) {
            (Some(segments), true) => {
                let block = |&Segment { at, bytes, address }| {
                    (
                        at,
                        Extent { rows: 0, bytes, align: align.max(ALIGN).min(1 << address.trailing_zeros()) },
                    )
                };
                Allocation::separate(
                    &device.backend,
                    &Vec::from_iter(segments.iter().map(block)),
                    capacity,
                    None,
                )?
            }
            // Kernels align what they allocate by its address, which in a separate arena says nothing of its position.
            (segments, false) if segments.is_none() || !has_arenas => {
                Allocation::new(&device.backend, capacity, align)?
            }
            _ => {
                return self
                    .device
                    .on_the_host(image, |host_image| device.upload_repacked(host_image, capacity));
            }
        };
        if self.clone_on_the_card(image, &memory)?.is_none() {
            let bytes = self.device.on_the_host(image, |host_image| host_image.clone_for(memory.bounds()))?;
            device.ring.send_bytes(&memory, &bytes)?;
        }
        let mut map = self.map()?.clone();
        map.move_to(memory.bounds());
        Ok((memory, map))
    }

    /// Clones `image` into `to` with the card's walker; `None` if the host must do it. For another device, the clone is
    /// made here with the pointers that it will need there, and then sent.
    fn clone_on_the_card(&self, image: Image, to: &Allocation) -> Result<Option<()>> {
        let (Device { backend, card, ring, .. }, address) = (&self.device, to.bounds().base);
        if image.bounds.size < card.least_bytes || image.bounds.is_separate() {
            return Ok(None);
        }
        if Arc::ptr_eq(backend, to.backend()) {
            return card.copy(image, to, address);
        }
        let staged = match Allocation::new(backend, image.bounds.size, ALIGN) {
            Err(Error::OutOfMemory { .. }) => return Ok(None),
            staged => staged?,
        };
        card.copy(image, &staged, address)?.map(|()| ring.send_across(&staged, to)).transpose()
    }
}
