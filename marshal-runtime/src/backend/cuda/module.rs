//! A module on the card, its kernels and its variables.

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN as CARD_SHARED;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as DYNAMIC_SHARED;
use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaFunction, CudaModule, CudaStream, DevicePtr, DriverError, result};
use cudarc::nvrtc::Ptx;

use super::capture::{OutlivesCapture, refuse_implicit_capture};
use super::nvrtc::{self, Output};
use super::{failed, wait};
use crate::backend::{Backend, Direction, Function, LaunchShape, Lookup, Module, Variable};
use crate::error::Result;
use crate::layout::Span;

#[derive(Clone)]
pub struct CardModule {
    loaded: Arc<OutlivesCapture<Loaded>>,
}

struct Loaded {
    module: Arc<CudaModule>,
    stream: Arc<CudaStream>,
    code: Vec<u8>,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // The driver does not promise that unloading a module waits for its launches.
        _ = wait::for_stream(&self.stream);
    }
}

impl CardModule {
    pub fn new(stream: &Arc<CudaStream>, code: Vec<u8>) -> Result<Self> {
        let module = stream
            .context()
            .load_module(Ptx::from_binary(code.clone()))
            .map_err(failed("loading a module"))?;
        let loaded = Arc::new(OutlivesCapture::new(stream, Loaded { module, stream: stream.clone(), code }));
        Ok(Self { loaded })
    }

    /// Resolves `lookup` to a symbol and passes it to `get`. `None` if the module has no such symbol.
    fn find<T>(&self, lookup: Lookup, get: impl FnOnce(&str) -> Result<T, DriverError>) -> Result<Option<T>> {
        let context = self.loaded.stream.context();
        let symbol = match lookup {
            Lookup::Unit(unit) => nvrtc::compile_for_card(unit, context.ordinal(), Output::Symbol)?.symbol,
            Lookup::Symbol(symbol) => symbol.to_owned(),
        };
        // An uninstantiated template has no symbol, and compute-sanitizer would report asking for it as an error.
        if matches!(lookup, Lookup::Unit(_))
            && memchr::memmem::find(&self.loaded.code, symbol.as_bytes()).is_none()
        {
            return Ok(None);
        }
        match wait::bind(context).and_then(|()| get(&symbol)) {
            Err(DriverError(CUresult::CUDA_ERROR_NOT_FOUND)) => Ok(None),
            found => found.map(Some).map_err(failed("looking into a module")),
        }
    }
}

impl Module for CardModule {
    fn kernel(&self, lookup: Lookup) -> Result<Option<Box<dyn Function>>> {
        self.find(lookup, |symbol| {
            let function = self.loaded.module.load_function(symbol)?;
            let max_block_threads = function.max_threads_per_block()? as u32;
            Ok(Box::new(CardKernel { function, module: self.clone(), max_block_threads }) as _)
        })
    }

    fn variable(&self, lookup: Lookup) -> Result<Option<Box<dyn Variable>>> {
        let Loaded { module, stream, .. } = &**self.loaded;
        self.find(lookup, |symbol| {
            let view = module.get_global(symbol, stream)?;
            let address = view.device_ptr(stream).0 as usize;
            Ok(Box::new(CardVariable { _module: self.clone(), address, bytes: view.len() }) as _)
        })
    }
}

struct CardKernel {
    /// Declared before `module` so that it is dropped first, and `module` does the unloading.
    function: CudaFunction,
    module: CardModule,
    max_block_threads: u32,
}

/// cudarc's function for `kernel`, if it is a GPU's.
pub fn function_of(kernel: &dyn Function) -> Option<&CudaFunction> {
    (kernel as &dyn Any).downcast_ref::<CardKernel>().map(|kernel| &kernel.function)
}

impl Function for CardKernel {
    fn max_block_threads(&self) -> u32 {
        self.max_block_threads
    }

    fn allow_shared_memory(&self, bytes: u32) -> Result<Result<(), u32>> {
        let (function, context) = (&self.function, self.module.loaded.stream.context());
        let allow = || {
            wait::bind(context)?;
            if bytes <= function.get_attribute(DYNAMIC_SHARED)? as u32 {
                return Ok(Ok(()));
            }
            // Set to the maximum, so that two threads that launch this kernel cannot undo each other's setting.
            let most = context.attribute(CARD_SHARED)? - function.shared_size_bytes()?;
            if bytes > most as u32 {
                Ok(Err(most as u32))
            } else {
                function.set_attribute(DYNAMIC_SHARED, most).map(Ok)
            }
        };
        allow().map_err(failed("asking for shared memory"))
    }

    unsafe fn launch(&self, shape: LaunchShape, arguments: &[Vec<u8>]) -> Result<()> {
        let (grid, block) = (shape.grid.into(), shape.block.into());
        let mut pointers: Vec<*mut c_void> =
            arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
        let stream = &self.module.loaded.stream;
        refuse_implicit_capture(stream, "a launch on the default stream")?;
        wait::bind(stream.context()).map_err(failed("launching a kernel"))?;
        let (function, stream) = (self.function.cu_function(), stream.cu_stream());
        // SAFETY: the caller vouches for the kernel and its arguments, which the driver copies now.
        unsafe { result::launch_kernel(function, grid, block, shape.shared_bytes, stream, &mut pointers) }
            .map_err(failed("launching a kernel"))
    }
}

struct CardVariable {
    _module: CardModule,
    address: usize,
    bytes: usize,
}

impl CardVariable {
    fn whole(&self) -> [Span; 1] {
        [Span::line(self.address..self.address + self.bytes, 0)]
    }
}

impl Variable for CardVariable {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn write(&self, backend: &dyn Backend, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), self.bytes);
        // SAFETY: the driver gave this range, `bytes` has its size and is only read, and the module outlives the copy.
        unsafe { backend.copy(Direction::ToDevice, bytes.as_ptr().cast_mut(), &self.whole()) }.map(drop)
    }

    fn read(&self, backend: &dyn Backend) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.bytes];
        // SAFETY: the driver gave this range, and `bytes` has its size.
        unsafe { backend.copy(Direction::ToHost, bytes.as_mut_ptr(), &self.whole()) }?;
        Ok(bytes)
    }
}
