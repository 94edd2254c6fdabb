//! Counts what goes through a backend.

use parking_lot::Mutex;

use super::builtin::BuiltinKernels;
use super::{Backend, Direction};

/// A backend, and a record of what has gone through it.
pub struct CountedBackend {
    pub builtin: BuiltinKernels,
    pub inner: Box<dyn Backend>,
    pub counters: Mutex<Counters>,
}

impl CountedBackend {
    pub fn new(inner: Box<dyn Backend>) -> Self {
        Self { builtin: BuiltinKernels::default(), inner, counters: Mutex::default() }
    }

    /// Counts `bytes` of a value that have crossed the bus, `unstaged` of them by a kernel.
    pub fn count_zero_copy(&self, direction: Direction, bytes: usize, unstaged: usize) {
        let mut counters = self.counters.lock();
        counters.add(direction, bytes);
        counters.zero_copy_bytes += unstaged;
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
