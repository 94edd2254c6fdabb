//! What differs between a GPU and the host: memory, copies, fences, compiling and launching.

#![allow(unsafe_code)]

mod allocation;
mod binaries;
pub mod cuda;
pub mod host;
mod pageable;

use std::any::Any;
use std::fmt::Display;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use cudarc::driver::{CudaStream, LaunchConfig};

pub use allocation::{Allocation, Counters, Port};
pub use binaries::Binary;
pub use pageable::PageableLane;

use crate::error::{Error, Result};
use crate::layout::Span;

/// What CUDA's allocations are aligned to.
pub const ALIGN: usize = 256;

/// A lane packs into one buffer while the other is in flight.
pub const BUFFERS_PER_LANE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// A device with one queue: allocations, copies, launches and frees take effect in the order of the calls.
pub trait Backend: Any + Display + Send + Sync {
    fn stream(&self) -> Option<&Arc<CudaStream>>;

    /// `bytes` is never zero. The address is a multiple of [`ALIGN`].
    fn allocate(&self, bytes: usize) -> Result<usize>;

    /// # Safety
    ///
    /// The arguments are those of one live allocation, which is not used again.
    unsafe fn free(&self, address: usize, bytes: usize);

    /// Copies between ordinary memory and device addresses. It is done with `host` on return.
    /// The result is how many copies it made; many short spans into consecutive memory should take few.
    ///
    /// # Safety
    ///
    /// Every span is within a live allocation and within `host`, which is writable if copied to.
    unsafe fn copy(&self, direction: Direction, host: *mut u8, spans: &[Span]) -> Result<usize>;

    /// Overwrites device addresses with the bytes at `from`, or with zeros if there is none.
    ///
    /// # Safety
    ///
    /// Both sides are within live allocations, and not the same one.
    unsafe fn fill(&self, to: Range<usize>, from: Option<usize>) -> Result<()>;

    fn lane(&self, buffer_bytes: usize) -> Result<Box<dyn Lane>>;

    fn synchronize(&self) -> Result<()>;

    fn compile(&self, unit: &Unit) -> Result<Box<dyn Function>>;

    /// Loads PTX or a cubin.
    fn load(&self, _binary: Binary) -> Result<Box<dyn Function>> {
        Err(Error::NeedsGpu { what: "a module that was built ahead of time".to_owned() })
    }

    /// Whether its memory comes from a pool, which CUDA IPC cannot share.
    fn is_pooled(&self) -> bool {
        false
    }
}

/// One thread's pinned buffers. Dropping it waits for their copies.
pub trait Lane: Send {
    fn buffer_bytes(&self) -> usize;

    /// Waits for the buffer's last copy.
    fn wait(&mut self, number: usize) -> Result<()>;

    /// # Safety
    ///
    /// The buffer's last copy has been waited for.
    unsafe fn buffer(&mut self, number: usize) -> &mut [u8];

    /// Queues a copy between a buffer and addresses of `device`. If that fails, none is under way.
    /// A download may overwrite the rest of the buffer too. The result is as that of [`Backend::copy`].
    ///
    /// # Safety
    ///
    /// The buffer's last copy has been waited for. Every span is within the buffer and within a
    /// live allocation.
    unsafe fn copy(
        &mut self,
        device: &dyn Backend,
        number: usize,
        direction: Direction,
        spans: &[Span],
    ) -> Result<usize>;
}

/// A C++ translation unit, and the kernel wanted from it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Unit {
    pub main: String,
    /// What `main` can include, by name.
    pub files: Vec<(String, String)>,
    pub include_dirs: Vec<PathBuf>,
    /// The macros for the compiler's own headers and marshal's, as `NAME=value`.
    pub defines: Vec<String>,
    /// For NVRTC.
    pub options: Vec<String>,
    pub kernel: String,
}

pub trait Function: Send + Sync {
    fn max_block_threads(&self) -> u32;

    /// # Safety
    ///
    /// `arguments` are the bytes of the kernel's parameters, and running it on them is sound.
    unsafe fn launch(&self, config: LaunchConfig, arguments: &[Vec<u8>]) -> Result<()>;
}
