//! Arrays to and from other libraries through DLPack, with no copy.

mod axes;
mod export;
mod import;
#[cfg(feature = "pyo3")]
mod python;

use dlpark::ffi::DLDevice;
pub use export::Export;

use crate::device::Device;

fn device_of(device: &Device) -> DLDevice {
    device.stream().map_or(DLDevice::CPU, |stream| DLDevice::cuda(stream.context().ordinal() as i32))
}
