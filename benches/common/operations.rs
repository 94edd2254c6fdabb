//! The four operations, with marshal and with rkyv.

use anyhow::{Result, ensure};
use marshal_runtime::{Device, ReadBack};
use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::Error as RkyvError;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;

use super::timing::median;

pub const OPERATIONS: [&str; 4] = ["to_device", "update", "read_into", "from_device"];

/// One for each of [`OPERATIONS`].
pub type Times = [f64; 4];

/// A value that both marshal and rkyv can take there and back.
pub trait Comparable:
    ReadBack
    + PartialEq
    + for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, RkyvError>>
    + rkyv::Archive<
        Archived: for<'a> CheckBytes<HighValidator<'a, RkyvError>>
                      + rkyv::Deserialize<Self, HighDeserializer<RkyvError>>,
    >
{
}

impl<T> Comparable for T where
    T: ReadBack
        + PartialEq
        + for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, RkyvError>>
        + rkyv::Archive<
            Archived: for<'a> CheckBytes<HighValidator<'a, RkyvError>>
                          + rkyv::Deserialize<Self, HighDeserializer<RkyvError>>,
        >
{
}

pub fn with_marshal<T: ReadBack + PartialEq>(device: &Device, value: &T) -> Result<Times> {
    let to_device = median(device, || Ok(value.to_device(device)?))?;
    let mut dev = value.to_device(device)?;
    let update = median(device, || Ok(dev.update(value)?))?;
    let mut back = T::from_device(&dev)?;
    ensure!(back == *value, "from_device gave another value");
    let read_into = median(device, || Ok(dev.read_into(&mut back)?))?;
    ensure!(back == *value, "read_into gave another value");
    drop(back);
    Ok([to_device, update, read_into, median(device, || Ok(T::from_device(&dev)?))?])
}

/// rkyv cannot read into an existing value, so both reads are its `from_bytes`.
pub fn with_rkyv<T: Comparable>(device: &Device, value: &T) -> Result<Times> {
    let mut bytes = AlignedVec::new();
    let serialise = |bytes: &mut AlignedVec| -> Result<()> {
        bytes.clear();
        *bytes = rkyv::api::high::to_bytes_in::<_, RkyvError>(value, std::mem::take(bytes))?;
        Ok(())
    };
    let to_device = median(device, || serialise(&mut bytes).and_then(|()| Buffer::of(device, &bytes)))?;
    let mut buffer = Buffer::of(device, &bytes)?;
    let update = median(device, || serialise(&mut bytes).and_then(|()| buffer.write(&bytes)))?;

    bytes.fill(0);
    let mut download = || {
        buffer.read(&mut bytes)?;
        Ok(rkyv::from_bytes::<T, RkyvError>(&bytes)?)
    };
    ensure!(download()? == *value, "rkyv gave another value");
    let read = median(device, download)?;
    Ok([to_device, update, read, read])
}

/// Bytes on a device, which one plain copy moves.
enum Buffer {
    Card(marshal_runtime::cudarc::driver::CudaSlice<u8>),
    Host(Vec<u8>),
}

impl Buffer {
    fn of(device: &Device, bytes: &[u8]) -> Result<Self> {
        Ok(match device.stream() {
            Some(stream) => Self::Card(stream.clone_htod(bytes)?),
            None => Self::Host(bytes.to_vec()),
        })
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Card(slice) => slice.stream().clone().memcpy_htod(bytes, slice)?,
            Self::Host(held) => held.copy_from_slice(bytes),
        }
        Ok(())
    }

    fn read(&self, bytes: &mut [u8]) -> Result<()> {
        match self {
            Self::Card(slice) => {
                slice.stream().memcpy_dtoh(slice, bytes).and_then(|()| slice.stream().synchronize())?
            }
            Self::Host(held) => bytes.copy_from_slice(held),
        }
        Ok(())
    }
}
