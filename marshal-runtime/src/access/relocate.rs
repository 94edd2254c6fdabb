//! Moves or copies a value to new memory, with the card's walker if it accepts the value, and else through the host.

use std::sync::Arc;

use super::store::Store;
use crate::backend::{ALIGN, Allocation};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::image::Map;
use crate::image::tuning::pages;
use crate::layout::{Checks, Extent, Reach, Segment};
use crate::walk::card::Destination;
use crate::walk::host::HostImage;
use crate::walk::{Image, Usage};

impl Device {
    /// Downloads `image`, which is on this device, and gives the copy to `walk`.
    pub(crate) fn on_the_host<R>(
        &self,
        image: Image,
        walk: impl FnOnce(HostImage) -> Result<R>,
    ) -> Result<R> {
        let Image { root, memory, bounds, checks, .. } = image;
        walk(HostImage { root, bytes: &self.ring.fetch_bytes(memory, bounds.size)?, bounds, checks })
    }

    /// A compact copy of `image`, which is on this device. `None` if the card's walker leaves the value to the host's.
    pub(crate) fn repack_on_the_card(
        &self,
        image: Image,
        to: Destination,
    ) -> Result<Option<(Allocation, Map)>> {
        if self.split_limits.separate && to == Destination::Value {
            return Ok(None);
        }
        let repacked = self.card.repack(image, to, self.split_limits.run_bytes)?;
        Ok(repacked.map(|(memory, packing)| {
            let map = packing.into_map(image.root, memory.bounds(), image.bounds);
            (memory, map)
        }))
    }

    /// A compact copy of `host_image` on this device.
    pub(crate) fn upload_repacked(&self, host_image: HostImage) -> Result<(Allocation, Map)> {
        let repacked = host_image.repack(self.split_limits.run_bytes, self.split_limits.separate)?;
        let size = repacked.packing.size;
        let memory = match self.split_limits.separate {
            true => Allocation::separate(&self.backend, &repacked.blocks(), size, None),
            false => Allocation::new(&self.backend, size, Reach::of(host_image.root).align),
        }?;
        let mut bytes = pages::zeroed_bytes(size)?;
        repacked.write(memory.bounds(), &mut bytes);
        self.ring.send_bytes(&memory, &bytes)?;
        let map = repacked.packing.into_map(host_image.root, memory.bounds(), host_image.bounds);
        Ok((memory, map))
    }
}

impl Store {
    pub fn copy_to(&self, device: &Device) -> Result<Self> {
        let _span = span!("copy", to = device.to_string());
        device.refuse_capture()?;
        let (memory, map) = self.clone_memory(device, self.memory.capacity())?;
        Ok(Self::of(device, self.root, memory, map))
    }

    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        let _span = span!("reserve", additional);
        self.for_transfer()?;
        let capacity = self.map()?.bounds.size.saturating_add(additional);
        if self.device.split_limits.separate {
            self.memory.promise(capacity);
        } else if capacity > self.memory.capacity() {
            let (memory, map) = self.clone_memory(&self.device, capacity)?;
            (self.memory, self.map) = (memory, Some(map));
        }
        Ok(())
    }

    pub fn compact(&mut self) -> Result<()> {
        let _span = span!("compact");
        let (image, device) = (self.image(Checks::NONE)?, &self.device);
        let (memory, map) = match device.repack_on_the_card(image, Destination::Value)? {
            Some(repacked) => repacked,
            None => device.on_the_host(image, |host_image| device.upload_repacked(host_image))?,
        };
        (self.memory, self.map, self.is_scattered) = (memory, Some(map), false.into());
        Ok(())
    }

    pub fn usage(&self) -> Result<Usage> {
        let image = self.image(Checks::NONE)?;
        self.device
            .card
            .usage(image)?
            .map_or_else(|| self.device.on_the_host(image, |host_image| host_image.usage()), Ok)
    }

    /// Copies the image to `device`, keeping every position. From single to separate placement it repacks instead.
    fn clone_memory(&self, device: &Device, capacity: usize) -> Result<(Allocation, Map)> {
        let leaves = !self.device.backend().shares_addresses_with(device.backend());
        let (image, align) =
            (self.image(Checks { addresses: leaves, ..Checks::NONE })?, Reach::of(self.root).align);
        let memory = match image.bounds.segments() {
            _ if !device.split_limits.separate => Allocation::new(&device.backend, capacity, align)?,
            Some(segments) => {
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
            None => {
                let (mut memory, map) =
                    self.device.on_the_host(image, |host_image| device.upload_repacked(host_image))?;
                memory.promise(capacity);
                return Ok((memory, map));
            }
        };
        if self.clone_on_the_card(image, &memory)?.is_none() {
            let bytes = self.device.on_the_host(image, |host_image| host_image.clone_for(memory.bounds()))?;
            device.ring.send_bytes(&memory, &bytes)?;
        }
        let mut map = Map { bounds: memory.bounds().clone(), ..self.map()?.clone() };
        (map.bounds.size, map.bounds.empty_elements) = (image.bounds.size, image.bounds.empty_elements);
        Ok((memory, map))
    }

    /// Clones `image` into `to` with the card's walker; `None` if the host must do it. For another device, the clone is
    /// made here with the pointers that it will need there, and then sent.
    fn clone_on_the_card(&self, image: Image, to: &Allocation) -> Result<Option<()>> {
        let (Device { backend, card, ring, .. }, address) = (&self.device, to.bounds().base);
        if image.bounds.size < card.least_bytes || image.bounds.segments().is_some() {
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
