//! The driver and its cards, as far as they can be seen without opening one.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cudarc::driver::result::device;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{CudaContext, DriverError};
use libloading::Library;

use super::failed;
use super::library::{self, Version};
use crate::error::{Error, Result};

/// The names that cudarc tries, in its order. A toolkit's stub has the first, and a driver often only the second.
const NAMES: [&str; 2] = ["libcuda.so", "libcuda.so.1"];

/// The number of GPUs. The error is [`Error::Unavailable`] only if there is no driver.
pub fn count_cards() -> Result<usize> {
    static IS_PRESENT: LazyLock<bool> = LazyLock::new(library::can_load_the_driver);
    if !*IS_PRESENT {
        return Err(Error::unavailable(
            "the CUDA driver (libcuda) was not found; install NVIDIA's GPU driver",
        ));
    }
    match CudaContext::device_count() {
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => Err(explain_stub()),
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(0),
        count => Ok(count.map_err(failed("starting the driver"))? as usize),
    }
}

fn explain_stub() -> Error {
    let stub = file().unwrap_or(NAMES[0].into());
    let stub = stub.display();
    if has_a_card_behind_the_stub() {
        Error::argument(format!(
            "{stub} is a CUDA toolkit's stub, and hides the GPU's driver; take its folder off LD_LIBRARY_PATH"
        ))
    } else {
        Error::unavailable(format!(
            "the only libcuda is a CUDA toolkit's stub, {stub}; install NVIDIA's GPU driver"
        ))
    }
}

fn has_a_card_behind_the_stub() -> bool {
    // SAFETY: the library is NVIDIA's, and this is `cuInit`'s signature. The leak keeps a started driver loaded.
    let status = unsafe {
        let library = Library::new(NAMES[1]).ok().map(|library| &*Box::leak(Box::new(library)));
        library
            .and_then(|library| library.get::<unsafe extern "C" fn(u32) -> u32>("cuInit").ok())
            .map(|init| init(0))
    };
    match status {
        // The stub can have both names. Then only the kernel's module shows that there is a driver.
        Some(status) if status == CUresult::CUDA_ERROR_STUB_LIBRARY as u32 => {
            Path::new("/dev/nvidiactl").exists()
        }
        status => status.is_some_and(|status| status != CUresult::CUDA_ERROR_NO_DEVICE as u32),
    }
}

/// The path of the driver library that cudarc uses, if it can be found.
pub fn file() -> Option<PathBuf> {
    // SAFETY: cudarc has loaded the same library.
    let library = NAMES.iter().find_map(|name| unsafe { Library::new(*name) }.ok())?;
    library::file_of(&library, "cuInit")
}

/// The newest CUDA that the driver runs. This and `card` need `count_cards` to have succeeded.
pub fn version() -> Result<Version> {
    let mut number = 0;
    // SAFETY: the call writes one `int`.
    unsafe { sys::cuDriverGetVersion(&mut number) }
        .result()
        .map_err(failed("asking the driver its version"))?;
    Ok(Version { major: number / 1000, minor: number % 1000 / 10 })
}

/// A card's name, and its architecture: 90 for `sm_90`.
pub fn card(ordinal: usize) -> Result<(String, i32)> {
    let ask = || {
        let card = device::get(ordinal as i32)?;
        // SAFETY: `card` has just come from the driver.
        let [major, minor] = [
            Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        ]
        .map(|attribute| unsafe { device::get_attribute(card, attribute) });
        Ok((device::get_name(card)?, 10 * major? + minor?))
    };
    ask().map_err(failed("asking the GPU what it is"))
}
