//! The host device: images in ordinary memory, kernels built by the system's C++ compiler.

mod abi;
mod block;
pub mod compile;
mod fibers;
mod function;
mod gpu_only;
mod headers;
mod library;
mod module;
mod overflow;
mod rewrite;
mod symbols;

use std::alloc::{self, Layout};
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, ptr};

use parking_lot::Mutex;

use super::heap::Heap;
use super::{ALIGN, Backend, Direction, Function, Lane, Module, PageableLane, Unit};
use crate::error::{Error, Result};
use crate::image::{Mapping, PinnedMemory};
use crate::layout::Span;
use function::HostKernel;
use module::HostModule;

/// The host backend. Every call is synchronous, so a lock around copies and launches is all the queue it needs.
pub struct Host {
    queue: Arc<Mutex<()>>,
    pinned: Arc<dyn PinnedMemory>,
}

impl Default for Host {
    fn default() -> Self {
        Self { queue: Arc::default(), pinned: Arc::new(OnlyHeap) }
    }
}

/// The host's kernels can reach any memory. They keep to the heap, so that they take the ways that a GPU's would.
struct OnlyHeap;

impl PinnedMemory for OnlyHeap {
    fn has_heap(&self) -> bool {
        Heap::get().is_some()
    }

    fn find(&self, host: Range<usize>) -> Option<Mapping> {
        Heap::with(&host).map(|heap| Mapping { host: heap.host.clone(), address: heap.alias })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("host")
    }
}

impl Backend for Host {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        let layout = Layout::from_size_align(bytes, ALIGN).ok().filter(|layout| layout.size() > 0);
        // SAFETY: the layout is not empty.
        let memory = layout.map(|layout| unsafe { alloc::alloc(layout) });
        memory
            .filter(|memory| !memory.is_null())
            .map(<*mut u8>::expose_provenance)
            .ok_or(Error::OutOfMemory { bytes })
    }

    unsafe fn free(&self, address: usize, bytes: usize) {
        // SAFETY: `allocate` returned this address for this layout.
        unsafe {
            alloc::dealloc(
                ptr::with_exposed_provenance_mut(address),
                Layout::from_size_align_unchecked(bytes, ALIGN),
            )
        }
    }

    unsafe fn copy(&self, direction: Direction, host: *mut u8, spans: &[Span]) -> Result<usize> {
        let _turn = self.queue.lock();
        for line in spans.iter().copied().flat_map(Span::lines) {
            let (host, image) = (host.wrapping_add(line.host), ptr::with_exposed_provenance_mut(line.image));
            let (from, to) = if direction == Direction::ToDevice { (host, image) } else { (image, host) };
            // SAFETY: the caller vouches for both sides, and the lock keeps other users of the image out.
            unsafe { ptr::copy_nonoverlapping(from, to, line.width) };
        }
        Ok(spans.len())
    }

    unsafe fn fill(&self, to: Range<usize>, from: Option<usize>) -> Result<()> {
        let (_turn, start) = (self.queue.lock(), ptr::with_exposed_provenance_mut::<u8>(to.start));
        // SAFETY: as in `copy`.
        unsafe {
            match from {
                Some(from) => start.copy_from_nonoverlapping(ptr::with_exposed_provenance(from), to.len()),
                None => start.write_bytes(0, to.len()),
            }
        }
        Ok(())
    }

    fn lane(&self, buffer_bytes: usize) -> Result<Box<dyn Lane>> {
        Ok(PageableLane::boxed(buffer_bytes))
    }

    fn pinned_memory(&self) -> Option<&Arc<dyn PinnedMemory>> {
        Some(&self.pinned)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn compile(&self, unit: &Unit) -> Result<Box<dyn Function>> {
        Ok(Box::new(HostKernel::alone(self.queue.clone(), unit)?))
    }

    fn compile_module(&self, unit: &Unit) -> Result<Box<dyn Module>> {
        Ok(Box::new(HostModule::new(self.queue.clone(), unit)?))
    }
}
