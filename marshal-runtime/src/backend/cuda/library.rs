//! Whether CUDA's libraries can be loaded. cudarc panics on the first call into one that cannot.

use std::sync::LazyLock;

/// cudarc has this function only when it loads libraries at run time. Each probe's glob import
/// hides this one if so; if not, the library is linked in and therefore present.
#[allow(dead_code)]
unsafe fn is_culib_present() -> bool {
    true
}

macro_rules! probe {
    ($name:ident, $library:ident) => {
        pub fn $name() -> bool {
            #[allow(unused_imports)]
            use cudarc::$library::sys::*;
            // SAFETY: this loads NVIDIA's library, as the first call into it would.
            static PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe { is_culib_present() });
            *PRESENT
        }
    };
}

probe!(has_driver, driver);
probe!(has_nvrtc, nvrtc);
