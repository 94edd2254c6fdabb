//! A kernel on the host device.

use std::ptr;
use std::sync::Arc;

use parking_lot::Mutex;

use super::abi::{DYNAMIC_SHARED_BYTES, Launch};
use super::fibers::{Fibers, meet};
use super::library::Library;
use super::symbols::Definition;
use super::{compile, gpu_only};
use crate::backend::{Function, LaunchShape, Unit};
use crate::error::Result;

pub struct HostKernel {
    name: String,
    queue: Arc<Mutex<()>>,
    /// A library with only this kernel, and the code that passes it its arguments.
    pub library: Library,
    /// For a module's kernel, the module and its copy of the kernel. That copy runs, to share the module's variables.
    pub in_module: Option<(Arc<Library>, Definition)>,
    synchronises: bool,
}

impl HostKernel {
    pub fn alone(queue: Arc<Mutex<()>>, unit: &Unit) -> Result<Self> {
        let library = Library::new(compile::compile(unit)?);
        if let Some(feature) = library.marker("marshal: needs a GPU for ") {
            return Err(gpu_only::refusal(&unit.wanted, &feature));
        }
        #[cfg(feature = "__test-hooks")]
        compile_for_a_gpu_too(unit)?;
        let synchronises = library.marker("marshal: synchronises").is_some();
        Ok(Self { name: unit.wanted.name().to_owned(), queue, library, in_module: None, synchronises })
    }
}

impl Function for HostKernel {
    fn max_block_threads(&self) -> u32 {
        1024
    }

    fn allow_shared_memory(&self, bytes: u32) -> Result<Result<(), u32>> {
        Ok(if bytes <= DYNAMIC_SHARED_BYTES { Ok(()) } else { Err(DYNAMIC_SHARED_BYTES) })
    }

    unsafe fn launch(&self, shape: LaunchShape, arguments: &[Vec<u8>]) -> Result<()> {
        let pointers: Vec<_> = arguments.iter().map(Vec::as_ptr).collect();
        let LaunchShape { grid, block, .. } = shape;
        let _turn = self.queue.lock();
        // SAFETY: the caller vouches for the source, the kernel and its arguments. A module's copy has the same
        // symbol, and so the same parameters. The lock keeps other launches out.
        unsafe {
            let own = self.library.entry()?;
            let (run, kernel) = match &self.in_module {
                Some((module, copy)) => (module.entry()?.run, module.address_of(copy)?.cast_const().cast()),
                None => (own.run, ptr::null()),
            };
            let launch = Launch { grid, block, arguments: pointers.as_ptr(), meet, call: own.call, kernel };
            Fibers::launch(&self.name, run, &launch, self.synchronises)
        }
    }
}

/// With an architecture in `MARSHAL_TEST_ALSO_FOR`, tests without a GPU show that NVRTC takes their kernels too.
#[cfg(feature = "__test-hooks")]
fn compile_for_a_gpu_too(unit: &Unit) -> Result<()> {
    match std::env::var("MARSHAL_TEST_ALSO_FOR").unwrap_or_default().as_str() {
        "" => Ok(()),
        architecture => crate::backend::cuda::nvrtc::cubin(unit, architecture).map(drop),
    }
}
