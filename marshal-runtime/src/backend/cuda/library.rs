//! Finds out how the driver and NVRTC libraries are linked or loaded.

use std::any::TypeId;
use std::fmt;
use std::path::PathBuf;

use libloading::Library;

/// A release of CUDA.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: i32,
    pub minor: i32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A fallback for cudarc's function of this name, which exists only when cudarc loads libraries at run time. A glob
/// import of its bindings then shadows this one, so `None` means that the libraries are linked in.
#[allow(dead_code)]
unsafe fn is_culib_present() -> Option<bool> {
    None
}

/// Whether cudarc was built to link CUDA's libraries, rather than load them at run time.
pub fn are_linked() -> bool {
    fn is_ours<Answer: 'static>(_: unsafe fn() -> Answer) -> bool {
        TypeId::of::<Answer>() != TypeId::of::<bool>()
    }
    #[allow(unused_imports)]
    use cudarc::driver::sys::*;
    is_ours(is_culib_present)
}

/// Whether the driver can be loaded. Ask first: cudarc panics on a call into a driver that it cannot load.
pub fn can_load_the_driver() -> bool {
    #[allow(unused_imports)]
    use cudarc::driver::sys::*;
    // SAFETY: this loads NVIDIA's library, as the first call into it would.
    Option::<bool>::from(unsafe { is_culib_present() }).unwrap_or(true)
}

/// The file that the loader took for `library`, which has a function called `symbol`.
#[cfg(target_os = "linux")]
pub fn file_of(library: &Library, symbol: &str) -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr, c_void};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: the address is only looked up. On success the name is a C string that lives as long as the library.
    unsafe {
        let (address, mut info) = (*library.get::<*const c_void>(symbol).ok()?, std::mem::zeroed());
        let is_found = libc::dladdr(address, &mut info) != 0;
        is_found.then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

#[cfg(not(target_os = "linux"))]
pub fn file_of(_: &Library, _: &str) -> Option<PathBuf> {
    None
}
