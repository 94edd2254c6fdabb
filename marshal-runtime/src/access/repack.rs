//! Has a device's walker, or the host's, make a compact copy of an image.

use crate::backend::Allocation;
use crate::device::Device;
use crate::error::Result;
use crate::image::Map;
use crate::image::tuning::pages;
use crate::layout::Reach;
use crate::walk::Image;
use crate::walk::card::Destination;
use crate::walk::host::{Arrangement, HostImage, Repacked};

impl Device {
    /// Downloads `image`, which is on this device, and gives the copy to `walk`.
    pub(crate) fn on_the_host<R>(
        &self,
        image: Image,
        walk: impl FnOnce(HostImage) -> Result<R>,
    ) -> Result<R> {
        let Image { root, memory, bounds, checks, residents, is_portable, .. } = image;
        let bytes = &self.ring.fetch_bytes(memory, bounds.size)?;
        walk(HostImage { root: root.ty, bytes, bounds, checks, residents, is_portable })
    }

    /// A compact copy of `image`, which is on this device. `None` if the card's walker leaves the value to the host's.
    pub(crate) fn repack_on_the_card(
        &self,
        image: Image,
        to: Destination,
    ) -> Result<Option<(Allocation, Map)>> {
        if self.split_limits.separate && to != Destination::Read {
            return Ok(None);
        }
        let repacked = self.card.repack(image, to, self.split_limits.run_bytes)?;
        Ok(repacked.map(|(memory, packing)| {
            let map = packing.into_map(image.root.ty, memory.bounds(), image.bounds);
            (memory, map)
        }))
    }

    /// A compact copy of `host_image` on this device, with at least this `capacity`.
    pub(crate) fn upload_repacked(
        &self,
        host_image: HostImage,
        capacity: usize,
    ) -> Result<(Allocation, Map)> {
        let (memory, map, bytes) =
            self.repack_on_the_host(host_image, |repacked| match capacity.max(repacked.packing.size) {
                capacity if self.split_limits.separate => {
                    Allocation::separate(&self.backend, &repacked.blocks(), capacity, None)
                }
                capacity => Allocation::new(&self.backend, capacity, Reach::of(host_image.root).align),
            })?;
        self.send_repacked(&memory, &bytes, map.bounds.size).map(|()| (memory, map))
    }

    /// The first bytes of a compact copy of `host_image`, for the memory that `allocate` gives. The others are zeros.
    pub(super) fn repack_on_the_host(
        &self,
        host_image: HostImage,
        allocate: impl FnOnce(&Repacked) -> Result<Allocation>,
    ) -> Result<(Allocation, Map, Vec<u8>)> {
        let arrangement =
            if self.split_limits.separate { Arrangement::Separate } else { Arrangement::Single };
        let repacked = host_image.repack(self.split_limits.run_bytes, arrangement)?;
        let (memory, mut bytes) = (allocate(&repacked)?, pages::zeroed_bytes(repacked.written_bytes())?);
        repacked.write(memory.bounds(), &mut bytes);
        let map = repacked.packing.into_map(host_image.root, memory.bounds(), host_image.bounds);
        Ok((memory, map, bytes))
    }

    pub(super) fn send_repacked(&self, memory: &Allocation, bytes: &[u8], size: usize) -> Result<()> {
        self.ring.send_bytes(memory, bytes)?;
        if bytes.len() < size { memory.fill(bytes.len()..size, None) } else { Ok(()) }
    }
}
