//! Another library's tensor as a [`Tensor`].

use std::any::{Any, type_name};

use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};

use super::axes::{data_type, name};
use super::device_of;
use crate::access::{ForeignMemory, Tensor};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::image::shape::PointerFree;

impl<T: PointerFree, const N: usize> Tensor<T, N> {
    /// From a DLPack tensor of `T`s with `N` axes on `device`. Its producer's work must be done, or ordered before
    /// the device's stream.
    pub fn from_dlpack<M: ManagedTensorBase + 'static>(device: &Device, managed: Managed<M>) -> Result<Self> {
        Self::owned_by(device, managed, |managed| Ok(Box::new(managed)))
    }

    /// `owner` wraps the tensor in what is to be dropped in its place.
    pub(super) fn owned_by<M: ManagedTensorBase, E: From<Error>>(
        device: &Device,
        managed: Managed<M>,
        owner: impl FnOnce(Managed<M>) -> Result<Box<dyn Any + Send + Sync>, E>,
    ) -> Result<Self, E> {
        let invalid = |error| Error::argument(format!("the DLPack tensor is invalid: {error}"));
        let tensor = managed.validate().map_err(invalid)?;
        check_device(device, tensor.device())?;
        check_type::<T>(tensor.dtype())?;
        let memory = ForeignMemory {
            address: tensor.data_ptr().expose_provenance().wrapping_add(tensor.byte_offset() as usize),
            shape: tensor.shape().iter().map(|&len| len as usize).collect(),
            strides: tensor
                .strides_or_compact()
                .map_err(invalid)?
                .iter()
                .map(|&stride| stride as isize)
                .collect(),
            is_writable: !managed.flags().contains(DlpackFlags::READ_ONLY),
            _owner: owner(managed)?,
        };
        Ok(Self::new(device, memory)?)
    }
}

fn check_type<T: PointerFree>(theirs: DLDataType) -> Result<()> {
    let reason = match data_type(T::MARSHAL_TYPE) {
        Some(wanted) if wanted.matches(theirs) => return Ok(()),
        Some(wanted) => format!("the tensor holds {}, but {} is wanted", name(theirs), name(wanted)),
        None => format!("DLPack has no type for `{}`; use a number and more axes", type_name::<T>()),
    };
    Err(Error::argument(reason))
}

pub(super) fn check_device(device: &Device, theirs: DLDevice) -> Result<()> {
    let place = match theirs.device_type {
        _ if theirs == device_of(device) => return Ok(()),
        DLDeviceType::CPU | DLDeviceType::CUDAHOST if !device.is_gpu() => return Ok(()),
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => "the host".to_owned(),
        DLDeviceType::CUDA => format!("GPU {}", theirs.device_id),
        other => format!("a DLPack device of type {}", other.0),
    };
    Err(Error::argument(format!("the tensor is on {place}, and not on {device}; move it there first")))
}
