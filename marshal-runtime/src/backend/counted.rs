//! Counts what goes through a backend.

use std::sync::OnceLock;

use parking_lot::Mutex;

use super::{Backend, Builtin, Direction, Function};
use crate::error::Error;

/// A backend, and a record of what has gone through it.
pub struct CountedBackend {
    builtin: OnceLock<Option<Vec<Box<dyn Function>>>>,
    pub inner: Box<dyn Backend>,
    pub counters: Mutex<Counters>,
}

impl CountedBackend {
    pub fn new(inner: Box<dyn Backend>) -> Self {
        Self { builtin: OnceLock::new(), inner, counters: Mutex::default() }
    }

    /// Counts `bytes` of a value that have crossed the bus, `unstaged` of them by a kernel.
    pub fn count_zero_copy(&self, direction: Direction, bytes: usize, unstaged: usize) {
        let mut counters = self.counters.lock();
        counters.add(direction, bytes);
        counters.zero_copy_bytes += unstaged;
    }

    /// marshal's own kernels, loaded on first use. `None` if that failed, as when the driver may not compile PTX.
    pub fn builtin(&self, code: &Builtin) -> Option<&[Box<dyn Function>]> {
        if self.builtin.get().is_none() {
            match self.inner.load_builtin(code) {
                // The card may have room the next time.
                Err(Error::OutOfMemory { .. }) => return None,
                loaded => _ = self.builtin.set(loaded.ok()),
            }
        }
        self.builtin.get()?.as_deref()
    }
}

/// Totals since a device was opened, from [`Device::counters`](crate::Device::counters).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Device allocations for values.
    pub allocations: usize,
    /// How many of those have been freed.
    pub frees: usize,
    /// Host memory that has been pinned for the ring.
    pub pinned_bytes: usize,
    /// Copies to and from the device, as the driver was given them.
    pub copies: usize,
    /// Bytes of values that were copied to the device.
    pub uploaded_bytes: usize,
    /// Bytes of values that were copied from the device.
    pub downloaded_bytes: usize,
    /// How many of those two went straight from or to the value's own pinned arrays.
    pub zero_copy_bytes: usize,
}

impl Counters {
    pub(super) fn add(&mut self, direction: Direction, bytes: usize) {
        match direction {
            Direction::ToDevice => self.uploaded_bytes += bytes,
            Direction::ToHost => self.downloaded_bytes += bytes,
        }
    }
}
