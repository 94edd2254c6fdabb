//! A kernel, loaded on the card.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaFunction, CudaStream, DriverError, LaunchConfig, result};
use cudarc::nvrtc::Ptx;

use super::failed;
use crate::backend::{Binary, Function};
use crate::error::{Error, Result};

pub struct Loaded {
    function: CudaFunction,
    stream: Arc<CudaStream>,
    max_block_threads: u32,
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
        Ok(Self { function, stream: stream.clone(), max_block_threads })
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
        let (function, stream) = (self.function.cu_function(), self.stream.cu_stream());
        self.stream.context().bind_to_thread().map_err(failed("launching a kernel"))?;
        // SAFETY: the caller vouches for the kernel and its arguments, which the driver copies now.
        unsafe {
            result::launch_kernel(function, grid_dim, block_dim, shared_mem_bytes, stream, &mut pointers)
        }
        .map_err(failed("launching a kernel"))
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // The driver does not promise that unloading a module waits for its launches.
        _ = self.stream.synchronize();
    }
}
