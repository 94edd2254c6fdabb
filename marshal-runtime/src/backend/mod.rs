//! What differs between a GPU and the host: memory, copies, fences, compiling and launching.

#![allow(unsafe_code)]

mod allocation;
mod binaries;
mod builtin;
pub mod cache;
mod counted;
pub mod cuda;
pub mod heap;
pub mod host;
mod pageable;
#[cfg(target_os = "linux")]
mod pages;
mod raw;
mod unit;

use std::any::Any;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

pub use allocation::Allocation;
pub use counted::{CountedBackend, Counters};
pub use pageable::PageableLane;
pub use unit::{Unit, Wanted};

use crate::error::{Error, Result};
use crate::image::PinnedMemory;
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
    /// `bytes` is never zero. The address is a multiple of [`ALIGN`].
    fn allocate(&self, bytes: usize) -> Result<usize>;

    /// # Safety
    ///
    /// The arguments are those of one live allocation, which is not used again.
    unsafe fn free(&self, address: usize, bytes: usize);

    /// Copies between pageable host memory and device addresses, and returns the number of copies made. `host` is no
    /// longer in use on return.
    ///
    /// # Safety
    ///
    /// Every span is within a live allocation and within `host`, which is writable if copied to.
    unsafe fn copy(&self, direction: Direction, host: *mut u8, spans: &[Span]) -> Result<usize>;

    /// Overwrites the device range `to` with the bytes at `from`, or with zeros if `from` is `None`.
    ///
    /// # Safety
    ///
    /// Both sides are within live allocations, and do not overlap.
    unsafe fn fill(&self, to: Range<usize>, from: Option<usize>) -> Result<()>;

    /// Copies `to.len()` bytes from the address `from` on `source`, after the work queued there, and waits for the
    /// copy. Returns false if the two devices cannot copy directly.
    ///
    /// # Safety
    ///
    /// Both sides are within live allocations of their devices, and not the same one.
    unsafe fn copy_from_peer(&self, _to: Range<usize>, _source: &dyn Backend, _from: usize) -> Result<bool> {
        Ok(false)
    }

    /// Whether this device's addresses are valid on `other` too.
    fn shares_addresses_with(&self, other: &dyn Backend) -> bool {
        self.type_id() == (other as &dyn Any).type_id()
    }

    fn lane(&self, buffer_bytes: usize) -> Result<Box<dyn Lane>>;

    /// `None` if its kernels cannot reach the host's memory.
    fn pinned_memory(&self) -> Option<&Arc<dyn PinnedMemory>> {
        None
    }

    fn synchronize(&self) -> Result<()>;

    /// Returns once all that is queued is over, whatever has failed.
    fn wait(&self) {
        _ = self.synchronize();
    }

    /// The kernel that `unit` wants, in a module of its own.
    fn compile(&self, unit: &Unit) -> Result<Box<dyn Function>>;

    fn compile_module(&self, unit: &Unit) -> Result<Box<dyn Module>>;

    /// Loads PTX or a cubin.
    fn load(&self, _code: Vec<u8>) -> Result<Box<dyn Module>> {
        Err(Error::NeedsGpu { what: "a module that was built ahead of time".to_owned() })
    }

    /// The kernels of `code`, in its order.
    fn load_builtin(&self, code: &Builtin) -> Result<Vec<Box<dyn Function>>> {
        let headers: Vec<_> =
            code.headers.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();
        let unit = |name: &str| {
            Unit::new(code.source, &headers, vec![], vec![], vec![], Wanted::Kernel(name.to_owned()))
        };
        code.kernels.iter().map(|name| self.compile(&unit(name))).collect()
    }

    /// Whether its memory comes from a pool, which CUDA IPC cannot share.
    fn is_pooled(&self) -> bool {
        false
    }
}

/// marshal's own kernels. A GPU loads the PTX, so that it needs no compiler.
pub struct Builtin {
    pub kernels: &'static [&'static str],
    /// NUL-terminated, as the driver needs it.
    pub ptx: &'static str,
    pub source: &'static str,
    /// The name and text of each file that the source includes.
    pub headers: &'static [(&'static str, &'static str)],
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

    /// Queues a copy between buffer `number` and addresses of `device`, and returns the number of copies made. After an
    /// error, no copy is in flight.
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

impl dyn Lane {
    /// The buffer, once its last copy is done.
    pub fn idle_buffer(&mut self, number: usize) -> Result<&mut [u8]> {
        self.wait(number)?;
        // SAFETY: the buffer's last copy has just been waited for.
        Ok(unsafe { self.buffer(number) })
    }
}

/// A loaded module, whose kernels share its variables.
pub trait Module: Send + Sync {
    /// `None` if the module has no code for the kernel, as for a template that the source never instantiates.
    fn kernel(&self, lookup: Lookup) -> Result<Option<Box<dyn Function>>>;

    fn variable(&self, lookup: Lookup) -> Result<Option<Box<dyn Variable>>>;
}

/// How a kernel or variable is found in a module.
#[derive(Clone, Copy)]
pub enum Lookup<'a> {
    /// By compiling the module's source again, which checks the type and gives the symbol.
    Unit(&'a Unit),
    Symbol(&'a str),
}

/// The size of a launch.
#[derive(Clone, Copy)]
pub struct LaunchShape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

pub trait Function: Any + Send + Sync {
    fn max_block_threads(&self) -> u32;

    /// Allows launches with `bytes` of dynamic shared memory. If that is too much, the inner error is the limit.
    fn allow_shared_memory(&self, bytes: u32) -> Result<Result<(), u32>>;

    /// # Safety
    ///
    /// `arguments` are the bytes of the kernel's parameters, and running it on them is sound. If `shape` has dynamic
    /// shared memory, `allow_shared_memory` has accepted that much.
    unsafe fn launch(&self, shape: LaunchShape, arguments: &[Vec<u8>]) -> Result<()>;
}

/// A variable of a module. Its copies are queued on `backend`, which must be the one that loaded the module.
pub trait Variable: Send + Sync {
    fn bytes(&self) -> usize;

    /// Overwrites the variable. `bytes` must have exactly its size.
    fn write(&self, backend: &dyn Backend, bytes: &[u8]) -> Result<()>;

    fn read(&self, backend: &dyn Backend) -> Result<Vec<u8>>;
}
