//! The host device: images in ordinary memory, kernels built by the system's C++ compiler.

mod compile;
mod function;

use std::alloc::{self, Layout};
use std::sync::Arc;
use std::{fmt, ptr};

use cudarc::driver::CudaStream;
use parking_lot::Mutex;

use super::{BUFFERS_PER_LANE, Backend, Direction, Function, Lane, Unit};
use crate::error::{Error, Result};
use crate::layout::Span;

/// Low enough for the allocator to hand out zeroed pages without touching them.
const ALIGN: usize = 16;

/// Everything happens at once, under one lock, which is all the queue there is.
#[derive(Clone, Default)]
pub struct Host {
    queue: Arc<Mutex<()>>,
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("host")
    }
}

impl Backend for Host {
    fn stream(&self) -> Option<&Arc<CudaStream>> {
        None
    }

    fn alignment(&self) -> usize {
        ALIGN
    }

    fn allocate(&self, bytes: usize) -> Result<usize> {
        let layout = Layout::from_size_align(bytes, ALIGN).ok().filter(|layout| layout.size() > 0);
        // SAFETY: the layout is not empty.
        let memory = layout.map(|layout| unsafe { alloc::alloc_zeroed(layout) });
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

    unsafe fn copy(&self, direction: Direction, host: *mut u8, base: usize, spans: &[Span]) -> Result<()> {
        let _turn = self.queue.lock();
        for line in spans.iter().copied().flat_map(Span::lines) {
            let (host, image) =
                (host.wrapping_add(line.host), ptr::with_exposed_provenance_mut(base + line.image));
            let (from, to) = if direction == Direction::ToDevice { (host, image) } else { (image, host) };
            // SAFETY: the caller vouches for both sides, and the lock keeps other users of the image out.
            unsafe { ptr::copy_nonoverlapping(from, to, line.width) };
        }
        Ok(())
    }

    fn lane(&self, buffer_bytes: usize) -> Result<Box<dyn Lane>> {
        Ok(Box::new(HostLane { host: self.clone(), buffers: std::array::from_fn(|_| vec![0; buffer_bytes]) }))
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn compile(&self, unit: &Unit) -> Result<Box<dyn Function>> {
        Ok(Box::new(function::Loaded::new(self.clone(), unit)?))
    }
}

struct HostLane {
    host: Host,
    buffers: [Vec<u8>; BUFFERS_PER_LANE],
}

impl Lane for HostLane {
    fn open(&mut self) -> Result<()> {
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        Ok(())
    }

    fn buffer_bytes(&self) -> usize {
        self.buffers[0].len()
    }

    fn buffer(&mut self, number: usize) -> Result<&mut [u8]> {
        Ok(&mut self.buffers[number])
    }

    unsafe fn copy(
        &mut self,
        number: usize,
        direction: Direction,
        base: usize,
        spans: &[Span],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the spans.
        unsafe { self.host.copy(direction, self.buffers[number].as_mut_ptr(), base, spans) }
    }
}
