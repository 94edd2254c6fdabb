//! Between a value and its portable bytes, on the card where its walker takes them and else on the host.

use super::header::{HEADER_BYTES, Header, damaged, image_offset};
use crate::access::Store;
use crate::backend::Allocation;
use crate::device::Device;
use crate::error::{Error, Result, subject};
use crate::image::tuning::pages;
use crate::layout::{Bounds, Checks, Region, Span, Type};
use crate::walk::card::Destination;
use crate::walk::host::{Arrangement, HostImage};
use crate::walk::{Image, Renaming, checksum};

/// A whole portable value, with its header.
pub enum Bytes {
    OnDevice(Allocation),
    OnHost(Vec<u8>),
}

impl Bytes {
    pub fn len(&self) -> usize {
        match self {
            Self::OnDevice(memory) => memory.size(),
            Self::OnHost(bytes) => bytes.len(),
        }
    }
}

/// The checksum of all that follows the header in `whole`.
pub fn checksum_of(device: &Device, whole: &Allocation) -> Result<u64> {
    let body = whole.part(HEADER_BYTES..whole.size());
    let on_the_host = || device.ring.fetch_bytes(&body, body.size()).map(|bytes| checksum(&bytes));
    device.card.checksum(&body)?.map_or_else(on_the_host, Ok)
}

/// It checks all that loading will, so that nothing is saved which cannot be loaded.
pub fn pack(store: &Store, residents: &Renaming) -> Result<Bytes> {
    let (device, offset) = (&store.device, image_offset(store.root));
    let image = Image { residents, ..store.image(Checks::ALL)? };
    let header = |len, pointers, checksum| Header::new(store.root, len, pointers, image.bounds, checksum);
    if let Some((memory, packing)) =
        device.card.repack(image, Destination::Portable(offset), device.split_limits.run_bytes)?
    {
        let header = header(memory.size(), packing.pointers, checksum_of(device, &memory)?)?;
        memory.write(&[Span::line(0..HEADER_BYTES, 0)], bytemuck::bytes_of(&header))?;
        return Ok(Bytes::OnDevice(memory));
    }
    device.on_the_host(image, |host_image| {
        let repacked = host_image.repack(device.split_limits.run_bytes, Arrangement::Portable)?;
        let mut bytes = pages::zeroed_bytes(offset + repacked.packing.size)?;
        repacked.write(&Bounds::whole(offset, repacked.packing.size), &mut bytes[offset..]);
        let header = header(bytes.len(), repacked.packing.pointers, checksum(&bytes[HEADER_BYTES..]))?;
        bytes[..HEADER_BYTES].copy_from_slice(bytemuck::bytes_of(&header));
        Ok(Bytes::OnHost(bytes))
    })
}

/// Checks the `bytes` that have `header`, and makes a value on `device` of them.
///
/// The value is a repacked copy, in which no two targets overlap. Patching the pointers in place would let a
/// forged one lie over a length that had already been checked.
pub fn unpack(
    device: &Device,
    root: &'static Type,
    header: &Header,
    bytes: Bytes,
    residents: &Renaming,
) -> Result<Store> {
    let (bounds, checks) = (&header.bounds(root), Checks::ALL);
    let bytes = match bytes {
        Bytes::OnHost(bytes) => bytes,
        Bytes::OnDevice(whole) => {
            if let Some(checksum) = device.card.checksum(&whole.part(HEADER_BYTES..header.len))? {
                header.verify(checksum)?;
                let memory = &whole.part(bounds.base..header.len);
                let (whole, pointers) = (Region::array(root, 0, 1), header.pointers());
                let image =
                    Image { root: whole, memory, bounds, pointers, checks, residents, is_portable: true };
                if let Some((memory, map)) = device.repack_on_the_card(image, Destination::Value)? {
                    return Ok(Store::of(device, root, memory, map));
                }
            }
            device.ring.fetch_bytes(&whole, header.len)?
        }
    };
    header.verify(checksum(&bytes[HEADER_BYTES..]))?;
    match device.upload_repacked(
        HostImage { root, bytes: &bytes[bounds.base..], bounds, checks, residents, is_portable: true },
        0,
    ) {
        Ok((memory, map)) => Ok(Store::of(device, root, memory, map)),
        Err(Error::InvalidDeviceData { path, reason }) => {
            Err(damaged(format!("in {}, {reason}", subject(&path))))
        }
        Err(error @ Error::NotPortable { .. }) => Err(damaged(error)),
        Err(error) => Err(error),
    }
}
