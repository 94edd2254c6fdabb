//! One allocation of a backend's, which is freed when it is dropped.

use std::sync::Arc;

use super::{ALIGN, CountedBackend};
use crate::error::{Error, Result};
use crate::layout::Extent;

/// What CUDA rounds an allocation up to.
const DRIVER_UNIT: usize = 512;

pub struct Raw {
    pub backend: Arc<CountedBackend>,
    address: usize,
    pub bytes: usize,
    /// The address of its first usable byte.
    pub aligned: usize,
    /// Whether the device's counters include it.
    is_counted: bool,
}

impl Raw {
    /// An allocation that ends where `extent` does, so that a sanitizer sees an overrun. If it would fill the driver's
    /// last unit, the next allocation could follow with no gap, so it gets unused bytes in front.
    pub fn exact(backend: &Arc<CountedBackend>, extent: &Extent) -> Result<Self> {
        let fills_a_unit = extent.bytes.is_multiple_of(DRIVER_UNIT) && extent.align <= ALIGN;
        Self::new(backend, extent.bytes, extent.align, if fills_a_unit { extent.align } else { 0 })
            .map(Self::counted)
    }

    /// `size` bytes, with `lead` unused ones before them.
    pub fn new(backend: &Arc<CountedBackend>, size: usize, align: usize, lead: usize) -> Result<Self> {
        let bytes = size.saturating_add(align.saturating_sub(ALIGN) + lead);
        if bytes > isize::MAX as usize {
            return Err(Error::OutOfMemory { bytes: size });
        }
        let address = backend.inner.allocate(bytes)?;
        let aligned = (address + lead).next_multiple_of(align);
        Ok(Self { backend: backend.clone(), address, bytes, aligned, is_counted: false })
    }

    pub fn counted(mut self) -> Self {
        self.backend.counters.lock().allocations += 1;
        self.is_counted = true;
        self
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        // SAFETY: these came from `allocate`, and the queue puts the free after every copy.
        unsafe { self.backend.inner.free(self.address, self.bytes) };
        self.backend.counters.lock().frees += usize::from(self.is_counted);
    }
}
