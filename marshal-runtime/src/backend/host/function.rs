//! A kernel, loaded into this process.

use cudarc::driver::LaunchConfig;
use libloading::Library;

use super::{Host, compile};
use crate::backend::{Function, Unit};
use crate::error::{Error, Result};

/// What `MARSHAL_ENTRY` defines. It takes the grid's and the block's sizes, and is false after a trap.
type Entry = unsafe extern "C" fn(&[u32; 6], *const *const u8) -> bool;

pub struct Loaded {
    entry: Entry,
    _library: Library,
    host: Host,
    kernel: String,
}

impl Loaded {
    pub fn new(host: Host, unit: &Unit) -> Result<Self> {
        // Each gets a copy of its own, and so its own globals, as a module on a GPU does.
        let (binary, dir) = (compile::compile(unit)?, compile::private_folder()?);
        let path = dir.path().join(libloading::library_filename("marshal_kernel"));
        std::fs::write(&path, binary.code).map_err(Error::system("writing a compiled kernel"))?;
        // Like a GPU's linker, the loader finds functions that were declared but never defined.
        let failure = |error: libloading::Error| {
            let log = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            compile::failure(unit, log)
        };
        // SAFETY: the prelude defines the symbol with this signature. Loading runs no code of the
        // user's unless a global has a dynamic initialiser, which is not valid device code.
        let (entry, library) = unsafe {
            let library = Library::new(&path).map_err(failure)?;
            (*library.get::<Entry>(binary.symbol.as_bytes()).map_err(failure)?, library)
        };
        Ok(Self { entry, _library: library, host, kernel: unit.kernel.clone() })
    }
}

impl Function for Loaded {
    fn max_block_threads(&self) -> u32 {
        1024
    }

    unsafe fn launch(&self, config: LaunchConfig, arguments: &[Vec<u8>]) -> Result<()> {
        let LaunchConfig { grid_dim: grid, block_dim: block, shared_mem_bytes } = config;
        if shared_mem_bytes > 0 {
            return Err(Error::NeedsGpu { what: "shared memory".to_owned() });
        }
        let pointers: Vec<_> = arguments.iter().map(Vec::as_ptr).collect();
        let _turn = self.host.queue.lock();
        // SAFETY: the caller vouches for the kernel and its arguments; the lock guards the thread indices.
        let finished =
            unsafe { (self.entry)(&[grid.0, grid.1, grid.2, block.0, block.1, block.2], pointers.as_ptr()) };
        if finished { Ok(()) } else { Err(Error::Trap { kernel: self.kernel.clone() }) }
    }
}
