//! The GPU, through the CUDA driver.

mod allocator;
pub mod built;
pub mod capture;
mod copier;
mod copy;
pub mod driver;
mod landing;
mod lane;
mod library;
mod module;
pub mod nvrtc;
mod order;
mod peer;
mod pinned;
mod pinned_buffer;
mod pool;
mod sources;
pub mod wait;

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

use super::{Backend, Builtin, Direction, Function, Lane, Lookup, Module, Unit};
use crate::error::{Error, Result};
use crate::image::PinnedMemory;
use crate::layout::Span;
use allocator::Allocator;
use capture::{OutlivesCapture, refuse_capture};
use copier::Copier;
pub use module::function_of;
pub use order::{ORDERING, StreamOrder, StreamUse};

pub struct Cuda {
    stream: Arc<CudaStream>,
    name: String,
    allocator: OutlivesCapture<Allocator>,
    copier: OutlivesCapture<Copier>,
    pinned: Arc<dyn PinnedMemory>,
}

/// The cudarc stream of `backend`, if it is a GPU, for the calls that hand cudarc's types to users.
pub fn stream_of(backend: &dyn Backend) -> Option<&Arc<CudaStream>> {
    (backend as &dyn Any).downcast_ref::<Cuda>().map(|cuda| &cuda.stream)
}

pub fn failed(action: &'static str) -> impl Fn(DriverError) -> Error {
    move |cause| Error::Cuda { action, cause }
}

/// Whether `stream` is the per-thread default stream, whose handle means a different stream on each thread.
pub fn is_per_thread(stream: &CudaStream) -> bool {
    /// `CU_STREAM_PER_THREAD`.
    const PER_THREAD: usize = 2;
    stream.cu_stream().addr() == PER_THREAD
}

impl Cuda {
    /// Opens a GPU on its default stream. The error is [`Error::Unavailable`] only for no driver or no such card.
    pub fn open(ordinal: usize) -> Result<Self> {
        let cards = driver::count_cards()?;
        if ordinal >= cards {
            return Err(Error::unavailable(format!(
                "there is no GPU {ordinal}: the CUDA driver sees {cards}"
            )));
        }
        Self::on(CudaContext::new(ordinal).map_err(failed("opening the GPU"))?.default_stream(), true)
    }

    pub fn on(stream: Arc<CudaStream>, is_pooled: bool) -> Result<Self> {
        if is_per_thread(&stream) {
            return Err(Error::argument(
                "the per-thread stream is another stream on every thread, and a transfer uses several; \
                 use `default_stream()` or `new_stream()`",
            ));
        }
        capture::drop_overdue();
        let (name, _) = driver::card(stream.context().ordinal())?;
        let allocator = OutlivesCapture::new(&stream, Allocator::new(&stream, is_pooled));
        let copier = OutlivesCapture::new(&stream, Copier::new(&stream));
        let pinned = Arc::new(pinned::CudaPinned::new(stream.context()));
        Ok(Self { stream, name, allocator, copier, pinned })
    }
}

impl fmt::Display for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} (cuda:{})", self.name, self.stream.context().ordinal())
    }
}

impl Backend for Cuda {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        capture::drop_overdue();
        self.allocator.allocate(bytes)
    }

    unsafe fn free(&self, address: usize, _: usize) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.allocator.free(address) }
    }

    unsafe fn copy(&self, direction: Direction, host: *mut u8, spans: &[Span]) -> Result<usize> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.copier.copy(direction, host, spans) }
    }

    unsafe fn fill(&self, to: Range<usize>, from: Option<usize>) -> Result<()> {
        let (start, stream) = (to.start as u64, self.stream.cu_stream());
        // SAFETY: the context is current, and the caller vouches for both sides.
        let started = wait::bind(self.stream.context()).and_then(|()| unsafe {
            match from {
                Some(from) => result::memcpy_dtod_async(start, from as u64, to.len(), stream),
                None => result::memset_d8_async(start, 0, to.len(), stream),
            }
        });
        started.map_err(failed("filling device memory"))
    }

    unsafe fn copy_from_peer(&self, to: Range<usize>, source: &dyn Backend, from: usize) -> Result<bool> {
        let Some(source) = (source as &dyn Any).downcast_ref() else { return Ok(false) };
        // SAFETY: the caller's promise is the same.
        unsafe { peer::copy(self, to, source, from) }.map(|()| true).map_err(failed("copying between GPUs"))
    }

    fn shares_addresses_with(&self, other: &dyn Backend) -> bool {
        stream_of(other).is_some_and(|other| other.context().cu_ctx() == self.stream.context().cu_ctx())
    }

    fn lane(&self, buffer_bytes: usize) -> Result<Box<dyn Lane>> {
        let lane = lane::CudaLane::new(self.stream.context(), buffer_bytes)
            .map_err(failed("pinning host memory"))?;
        Ok(Box::new(OutlivesCapture::new(&self.stream, lane)))
    }

    fn pinned_memory(&self) -> Option<&Arc<dyn PinnedMemory>> {
        Some(&self.pinned)
    }

    fn wait(&self) {
        _ = wait::for_stream(&self.stream);
    }

    fn synchronize(&self) -> Result<()> {
        refuse_capture(&self.stream, "waiting for the GPU")?;
        capture::drop_overdue();
        self.allocator.free_pending();
        let finished = wait::for_stream(&self.stream).and_then(|()| self.stream.context().check_err());
        finished.map_err(failed("waiting for the GPU"))
    }

    fn compile(&self, unit: &Unit) -> Result<Box<dyn Function>> {
        let binary = nvrtc::compile_for_card(unit, self.stream.context().ordinal(), nvrtc::Output::Code)?;
        let kernel = self.load(binary.code)?.kernel(Lookup::Symbol(&binary.symbol))?;
        kernel.ok_or_else(|| Error::argument(format!("{} is declared, but not defined", unit.wanted)))
    }

    fn compile_module(&self, unit: &Unit) -> Result<Box<dyn Module>> {
        self.load(nvrtc::compile_for_card(unit, self.stream.context().ordinal(), nvrtc::Output::Code)?.code)
    }

    fn load(&self, code: Vec<u8>) -> Result<Box<dyn Module>> {
        Ok(Box::new(module::CardModule::new(&self.stream, code)?))
    }

    fn load_builtin(&self, code: &Builtin) -> Result<Vec<Box<dyn Function>>> {
        let module = match wait::beside_kept_error(self.stream.context(), || self.load(code.ptx.into())) {
            Err(Error::Cuda { cause: DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY), .. }) => {
                Err(Error::OutOfMemory { bytes: code.ptx.len() })
            }
            module => module,
        }?;
        let missing = || Error::unavailable("marshal's PTX lacks one of its kernels");
        code.kernels.iter().map(|name| module.kernel(Lookup::Symbol(name))?.ok_or_else(missing)).collect()
    }

    fn is_pooled(&self) -> bool {
        self.allocator.pool().is_some()
    }
}
