//! A value's portable bytes in device memory.

use std::fmt;
use std::marker::PhantomData;

use super::bundle;
use super::convert::Bytes;
use super::header::{HEADER_BYTES, Header, cut_short};
use crate::access::{CudaMut, CudaRef, DeviceDeep, OnDevice, Place, Store};
use crate::backend::{ALIGN, Allocation};
use crate::device::Device;
use crate::error::Result;
use crate::image::Map;
use crate::layout::Type;

/// A `T` as bytes in device memory that hold no address, for any transport to carry to another GPU or machine.
///
/// They are the bytes that [`save`](OnDevice::save) writes.
///
/// ```
/// use marshal_runtime::{Device, DeviceDeep, OnDevice, Portable};
///
/// let (here, there) = (Device::auto()?, Device::host());
/// let rows = vec![vec![1u32, 2], vec![3]];
/// let portable = rows.to_device(&here)?.to_portable()?;
///
/// let inbox = Portable::from_bytes(&there, &portable.to_bytes()?)?;
/// assert_eq!(Vec::<Vec<u32>>::from_device(&OnDevice::from_portable(&inbox)?)?, rows);
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
pub struct Portable<T> {
    pub(crate) store: Store,
    len: usize,
    value: PhantomData<fn() -> T>,
}

impl<T> Portable<T> {
    fn of(device: &Device, memory: Allocation, len: usize) -> Self {
        let map = Map::flat(memory.bounds());
        Self { store: Store::of(device, Type::BYTE, memory, map), len, value: PhantomData }
    }

    fn allocate(device: &Device, len: usize) -> Result<Self> {
        device.refuse_capture()?;
        Ok(Self::of(device, Allocation::new(&device.backend, len.max(1), ALIGN)?, len))
    }

    /// `len` zeros, for a transport to overwrite through [`as_cuda_mut`](Self::as_cuda_mut). The value that
    /// arrives may be shorter.
    pub fn empty(device: &Device, len: usize) -> Result<Self> {
        let portable = Self::allocate(device, len)?;
        portable.store.memory.fill(0..portable.store.memory.size(), None)?;
        Ok(portable)
    }

    /// A copy of `bytes`, which [`from_portable`](OnDevice::from_portable) will check.
    pub fn from_bytes(device: &Device, bytes: &[u8]) -> Result<Self> {
        let portable = Self::allocate(device, bytes.len())?;
        device.ring.send_bytes(&portable.store.memory, bytes)?;
        Ok(portable)
    }

    /// A copy of the bytes on the host.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.device().ring.fetch_bytes(self.store.for_transfer()?, self.len)
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.store.device
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no bytes, and so no value.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bytes, for cudarc to read.
    pub fn as_cuda(&self) -> Result<CudaRef<'_, u8>> {
        CudaRef::new(&Place::of_bytes(&self.store, 0..self.len)?)
    }

    /// The bytes, for cudarc to write.
    pub fn as_cuda_mut(&mut self) -> Result<CudaMut<'_, u8>> {
        self.as_cuda().map(CudaMut::new)
    }
}

impl<T: DeviceDeep> OnDevice<T> {
    /// What is reachable, scratch arrays included, as bytes on the same device that hold no address.
    ///
    /// It is compacted as by [`compact`](Self::compact). A [`DevicePointer`](crate::DevicePointer) that is
    /// not null is an error.
    pub fn to_portable(&self) -> Result<Portable<T>> {
        let _span = span!("to_portable");
        match bundle::pack(&self.store)? {
            Bytes::OnHost(bytes) => Portable::from_bytes(self.device(), &bytes),
            Bytes::OnDevice(memory) => {
                let len = memory.size();
                Ok(Portable::of(self.device(), memory, len))
            }
        }
    }

    /// A value on the device of `portable`, checked as [`load`](Self::load) checks one.
    pub fn from_portable(portable: &Portable<T>) -> Result<Self> {
        let _span = span!("from_portable");
        let (device, memory) = (portable.device(), portable.store.for_transfer()?);
        let header = Header::parse::<T>(&device.ring.fetch_bytes(memory, portable.len.min(HEADER_BYTES))?)?;
        if portable.len < header.len {
            return Err(cut_short(header.len));
        }
        bundle::unpack(device, T::MARSHAL_TYPE, &header, Bytes::OnDevice(memory.part(0..header.len)))
            .map(Self::new)
    }
}

impl<T> fmt::Debug for Portable<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut debug = f.debug_struct(&format!("Portable<{}>", std::any::type_name::<T>()));
        debug.field("device", &format_args!("{}", self.device())).field("len", &self.len).finish()
    }
}
