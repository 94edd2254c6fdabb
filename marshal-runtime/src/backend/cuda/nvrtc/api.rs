//! Loads NVRTC and calls it. cudarc can hold only one NVRTC, and looks only for the version of its bindings.

use std::collections::HashMap;
use std::ffi::{c_char, c_int};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cudarc::nvrtc::sys::{self, nvrtcProgram};
use libloading::Library;
use parking_lot::Mutex;

use crate::backend::cuda::library::{Version, file_of};

/// An NVRTC library. Once `load` has returned it, it is never unloaded.
pub struct Nvrtc {
    /// `None` if it is linked into the program.
    library: Option<Library>,
    pub path: PathBuf,
    pub version: Version,
    /// The architectures that it builds for, in ascending order: 90 for `sm_90`.
    pub architectures: Vec<i32>,
}

/// A failed NVRTC call. The status is a plain number, since a newer library can return codes that the enum lacks.
pub struct Failure {
    function: &'static str,
    status: Option<u32>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.status {
            Some(status) => write!(f, "{} failed with nvrtcResult {status}", self.function),
            None => write!(f, "it has no {}", self.function),
        }
    }
}

macro_rules! functions {
    ($($name:ident($($argument:ident: $ty:ty),*);)*) => {
        #[allow(non_snake_case, reason = "NVIDIA's names")]
        impl Nvrtc {$(
            /// # Safety
            ///
            /// As in NVRTC's documentation.
            pub unsafe fn $name(&self, $($argument: $ty),*) -> Result<(), Failure> {
                // SAFETY: the signature is the one in NVRTC's header, and the caller vouches for the arguments.
                let status = unsafe {
                    match &self.library {
                        Some(library) => library
                            .get::<unsafe extern "C" fn($($ty),*) -> u32>(stringify!($name))
                            .ok()
                            .map(|function| function($($argument),*)),
                        None => Some(sys::$name($($argument),*) as u32),
                    }
                };
                if status == Some(0) { Ok(()) } else { Err(Failure { function: stringify!($name), status }) }
            }
        )*}
    };
}

functions! {
    nvrtcVersion(major: *mut c_int, minor: *mut c_int);
    nvrtcGetNumSupportedArchs(count: *mut c_int);
    nvrtcGetSupportedArchs(architectures: *mut c_int);
    nvrtcCreateProgram(
        program: *mut nvrtcProgram, source: *const c_char, name: *const c_char,
        count: c_int, texts: *const *const c_char, names: *const *const c_char
    );
    nvrtcDestroyProgram(program: *mut nvrtcProgram);
    nvrtcAddNameExpression(program: nvrtcProgram, name: *const c_char);
    nvrtcCompileProgram(program: nvrtcProgram, count: c_int, options: *const *const c_char);
    nvrtcGetLoweredName(program: nvrtcProgram, name: *const c_char, symbol: *mut *const c_char);
    nvrtcGetCUBINSize(program: nvrtcProgram, size: *mut usize);
    nvrtcGetCUBIN(program: nvrtcProgram, cubin: *mut c_char);
    nvrtcGetPTXSize(program: nvrtcProgram, size: *mut usize);
    nvrtcGetPTX(program: nvrtcProgram, ptx: *mut c_char);
    nvrtcGetProgramLogSize(program: nvrtcProgram, size: *mut usize);
    nvrtcGetProgramLog(program: nvrtcProgram, log: *mut c_char);
}

impl Nvrtc {
    /// The library in `file`, or the one that is linked in. The error says why it cannot be used.
    pub fn load(file: Option<&Path>) -> Result<&'static Self, String> {
        static LOADED: LazyLock<Mutex<HashMap<Option<PathBuf>, &Nvrtc>>> = LazyLock::new(Mutex::default);
        let (mut loaded, key) = (LOADED.lock(), file.map(Path::to_owned));
        if let Some(known) = loaded.get(&key) {
            return Ok(known);
        }
        // SAFETY: the file is named as NVIDIA's library is, in a place that the user has set up.
        let library = file.map(|file| unsafe { Library::new(file) }).transpose().map_err(|error| {
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
        })?;
        let path = library.as_ref().and_then(|library| file_of(library, "nvrtcVersion")).or(key.clone());
        let nvrtc =
            Self::new(library, path.unwrap_or("linked in".into())).map_err(|failure| failure.to_string())?;
        nvrtc.load_builtins();
        Ok(loaded.entry(key).or_insert(Box::leak(Box::new(nvrtc))))
    }

    fn new(library: Option<Library>, path: PathBuf) -> Result<Self, Failure> {
        let (mut version, mut count) = (Version { major: 0, minor: 0 }, 0);
        let nvrtc = Self { library, path, version, architectures: Vec::new() };
        // SAFETY: each call writes only `int`s, and `architectures` has room for the `count` that NVRTC reported.
        let architectures = unsafe {
            nvrtc.nvrtcVersion(&mut version.major, &mut version.minor)?;
            nvrtc.nvrtcGetNumSupportedArchs(&mut count)?;
            let mut architectures = vec![0; count as usize];
            nvrtc.nvrtcGetSupportedArchs(architectures.as_mut_ptr()).map(|()| architectures)?
        };
        Ok(Self { version, architectures, ..nvrtc })
    }

    /// Preloads NVRTC's builtins library. NVRTC opens it by name, which fails off the loader's path unless it is loaded
    /// already.
    fn load_builtins(&self) {
        let Version { major, minor } = self.version;
        let name = if cfg!(windows) {
            format!("nvrtc-builtins64_{major}{minor}.dll")
        } else {
            format!("libnvrtc-builtins.so.{major}.{minor}")
        };
        // SAFETY: it is the library that NVRTC would load.
        std::mem::forget(unsafe { Library::new(self.path.with_file_name(name)) });
    }
}
