//! What differs between a GPU and the host: memory, copies, fences, compiling and launching.

mod allocation;
pub mod cuda;
pub mod host;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use cudarc::driver::{CudaStream, LaunchConfig};

pub use allocation::{Allocation, Counters, OpenLane, Port};

use crate::error::Result;
use crate::layout::Span;

/// A lane packs into one buffer while the other is in flight.
pub const BUFFERS_PER_LANE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// A device with one queue: allocations, copies, launches and frees take effect in the order of the calls.
pub trait Backend: Display + Send + Sync {
    fn stream(&self) -> Option<&Arc<CudaStream>>;

    /// What every address from [`allocate`](Self::allocate) is a multiple of.
    fn alignment(&self) -> usize;

    /// `bytes` is never zero.
    fn allocate(&self, bytes: usize) -> Result<usize>;

    /// # Safety
    ///
    /// The arguments are those of one live allocation, which is not used again.
    unsafe fn free(&self, address: usize, bytes: usize);

    /// Copies between ordinary memory and the image at `base`. It is done with `host` on return.
    ///
    /// # Safety
    ///
    /// Every span is within a live allocation and within `host`, which is writable if copied to.
    unsafe fn copy(&self, direction: Direction, host: *mut u8, base: usize, spans: &[Span]) -> Result<()>;

    fn lane(&self, buffer_bytes: usize) -> Result<Box<dyn Lane>>;

    fn synchronize(&self) -> Result<()>;

    fn compile(&self, unit: &Unit) -> Result<Box<dyn Function>>;
}

/// One thread's pinned buffers, and a side queue for their copies.
pub trait Lane: Send {
    /// Makes the lane's next copies follow what the device's queue holds now.
    fn open(&mut self) -> Result<()>;

    /// Makes the device's queue wait for the lane's copies. Called on the thread that opened it.
    fn close(&mut self) -> Result<()>;

    fn buffer_bytes(&self) -> usize;

    /// Waits for the buffer's last copy.
    fn buffer(&mut self, number: usize) -> Result<&mut [u8]>;

    /// Starts a copy between a buffer and the image at `base`.
    ///
    /// # Safety
    ///
    /// The lane is open. Every span is within the buffer and within an allocation that is not freed
    /// before the lane is closed.
    unsafe fn copy(&mut self, number: usize, direction: Direction, base: usize, spans: &[Span])
    -> Result<()>;
}

/// A C++ translation unit, and the kernel wanted from it.
pub struct Unit {
    pub main: String,
    /// What `main` can include, by name.
    pub files: Vec<(String, String)>,
    pub include_dirs: Vec<PathBuf>,
    pub kernel: String,
}

pub trait Function: Send + Sync {
    fn max_block_threads(&self) -> u32;

    /// # Safety
    ///
    /// `arguments` are the bytes of the kernel's parameters, and running it on them is sound.
    unsafe fn launch(&self, config: LaunchConfig, arguments: &[Vec<u8>]) -> Result<()>;
}
