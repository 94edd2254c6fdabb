//! Has the card copy arrays from and to pinned host memory.

#![allow(unsafe_code)]

use std::sync::Arc;

use super::CardSettings;
use super::abi::{Kernel, WARP_THREADS};
use super::launch::Launcher;
use crate::backend::{CountedBackend, Direction};
use crate::error::Result;

/// Kernels that use the host's memory. Dropping this waits for them.
pub struct HostCopies<'a> {
    launcher: Launcher<'a>,
    backend: &'a CountedBackend,
    is_running: bool,
}

impl<'a> HostCopies<'a> {
    /// `None` if the card is full or cannot load the kernels.
    pub fn new(backend: &'a Arc<CountedBackend>, settings: CardSettings) -> Result<Option<Self>> {
        settings.attempt(settings.least_bytes, || {
            Ok(Self { launcher: Launcher::new(backend, settings)?, backend, is_running: false })
        })
    }

    /// Queues the copy of `count` chunks. Those and their byte maps are at these addresses on the device.
    ///
    /// # Safety
    ///
    /// They are a `CopyList`'s, and stay until the kernel has run. Both sides of every chunk are live until this is
    /// dropped, and nothing else uses the side that is written or changes the host's.
    pub unsafe fn start(
        &mut self,
        direction: Direction,
        [chunks, byte_maps]: [usize; 2],
        count: usize,
    ) -> Result<()> {
        let kernel = if direction == Direction::ToDevice { Kernel::CopyFromHost } else { Kernel::CopyToHost };
        let parameters = &mut self.launcher.parameters;
        (parameters.output, parameters.root, parameters.chunk_count) = (chunks, byte_maps, count);
        self.is_running = true;
        // SAFETY: these kernels read no other parameter but the status, and the caller vouches for those three.
        unsafe { self.launcher.run(kernel, count * WARP_THREADS) }
    }

    /// Waits for the copies. False if some were left out, because they had an invalid `bool`.
    pub fn finish(mut self) -> Result<bool> {
        let status = self.launcher.status()?;
        self.is_running = false;
        Ok(status.failures == 0)
    }
}

impl Drop for HostCopies<'_> {
    fn drop(&mut self) {
        if self.is_running {
            self.backend.inner.wait();
        }
    }
}
