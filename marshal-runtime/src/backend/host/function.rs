//! A kernel, loaded into this process.

use cudarc::driver::LaunchConfig;
use libloading::Library;
use parking_lot::Mutex;

use super::{Host, compile};
use crate::backend::{Binary, Function, Unit};
use crate::error::{Error, Result};

/// What `MARSHAL_ENTRY` defines. It takes the grid's and the block's sizes, and is false after a trap.
type Entry = unsafe extern "C" fn(&[u32; 6], *const *const u8) -> bool;

pub struct HostKernel {
    binary: Binary,
    /// Loading runs the source's initialisers, so it waits for the first launch, which is `unsafe`.
    loaded: Mutex<Option<(Entry, Library)>>,
    host: Host,
    kernel: String,
}

impl HostKernel {
    pub fn new(host: Host, unit: &Unit) -> Result<Self> {
        Ok(Self {
            binary: compile::compile(unit)?,
            loaded: Mutex::new(None),
            host,
            kernel: unit.kernel.clone(),
        })
    }

    /// # Safety
    ///
    /// Running the source's initialisers, and its destructors later, is sound.
    unsafe fn load(&self) -> Result<(Entry, Library)> {
        // Each gets a copy of its own, and so its own globals, as a module on a GPU does.
        let dir = compile::private_folder()?;
        let path = dir.path().join(libloading::library_filename("marshal_kernel"));
        std::fs::write(&path, &self.binary.code).map_err(Error::system("writing a compiled kernel"))?;
        let failure = |error: libloading::Error| {
            let log = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            Error::Compile { kernel: self.kernel.clone(), log }
        };
        // SAFETY: the caller vouches for loading, and the prelude defines the symbol as a variable of this type.
        unsafe {
            let library = Library::new(&path).map_err(failure)?;
            Ok((**library.get::<*const Entry>(self.binary.symbol.as_bytes()).map_err(failure)?, library))
        }
    }
}

impl Function for HostKernel {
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
        let entry = match &mut *self.loaded.lock() {
            Some((entry, _)) => *entry,
            // SAFETY: the caller vouches for the kernel's source.
            none => none.insert(unsafe { self.load() }?).0,
        };
        // SAFETY: the caller vouches for the kernel and its arguments; the lock guards the thread indices.
        let finished =
            unsafe { entry(&[grid.0, grid.1, grid.2, block.0, block.1, block.2], pointers.as_ptr()) };
        if finished { Ok(()) } else { Err(Error::Trap { kernel: self.kernel.clone() }) }
    }
}
