//! What the driver and NVRTC have in common as libraries.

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

/// cudarc has this function only when it loads libraries at run time, and then a glob import of its
/// bindings hides this one. `None` means that they are linked in.
#[allow(dead_code)]
unsafe fn is_culib_present() -> Option<bool> {
    None
}

/// Whether the application has had cudarc link CUDA's libraries.
pub fn are_linked() -> bool {
    fn is_ours<Answer: 'static>(_: unsafe fn() -> Answer) -> bool {
        TypeId::of::<Answer>() != TypeId::of::<bool>()
    }
    #[allow(unused_imports)]
    use cudarc::driver::sys::*;
    is_ours(is_culib_present)
}

/// cudarc panics on the first call into a driver that it cannot load.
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
