//! A kernel, loaded on the card.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaFunction, CudaStream, DriverError, LaunchConfig, result};
use cudarc::nvrtc::Ptx;

use super::capture::{OutlivesCapture, refuse_implicit_capture};
use super::{failed, wait};
use crate::backend::{Binary, Function};
use crate::error::{Error, Result};

pub struct Loaded {
    launchable: OutlivesCapture<Launchable>,
    max_block_threads: u32,
}

struct Launchable {
    function: CudaFunction,
    stream: Arc<CudaStream>,
}

impl Loaded {
    pub fn new(stream: &Arc<CudaStream>, Binary { code, symbol }: Binary) -> Result<Self> {
        let module =
            stream.context().load_module(Ptx::from_binary(code)).map_err(failed("loading a module"))?;
        let function = module.load_function(&symbol).map_err(|error| match error {
            DriverError(CUresult::CUDA_ERROR_NOT_FOUND) => Error::argument(format!(
                "the module has no kernel `{symbol}`; declare it `extern \"C\"`, or give its mangled name"
            )),
            other => failed("loading a kernel")(other),
        })?;
        let max_block_threads = function.max_threads_per_block().map_err(failed("loading a kernel"))? as u32;
        let launchable = OutlivesCapture::new(stream, Launchable { function, stream: stream.clone() });
        Ok(Self { launchable, max_block_threads })
    }
}

impl Function for Loaded {
    fn max_block_threads(&self) -> u32 {
        self.max_block_threads
    }

    unsafe fn launch(&self, config: LaunchConfig, arguments: &[Vec<u8>]) -> Result<()> {
        let LaunchConfig { grid_dim, block_dim, shared_mem_bytes } = config;
        let mut pointers: Vec<*mut c_void> =
            arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
        let Launchable { function, stream } = &*self.launchable;
        refuse_implicit_capture(stream, "a launch on the default stream")?;
        wait::bind(stream.context()).map_err(failed("launching a kernel"))?;
        let (function, stream) = (function.cu_function(), stream.cu_stream());
        // SAFETY: the caller vouches for the kernel and its arguments, which the driver copies now.
        unsafe {
            result::launch_kernel(function, grid_dim, block_dim, shared_mem_bytes, stream, &mut pointers)
        }
        .map_err(failed("launching a kernel"))
    }
}

impl Drop for Launchable {
    fn drop(&mut self) {
        // The driver does not promise that unloading a module waits for its launches.
        _ = wait::for_stream(&self.stream);
    }
}
