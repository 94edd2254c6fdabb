//! Keeps a value borrowed while work that cudarc cannot see is queued on it.

use std::fmt;

use crate::backend::cuda::StreamUse;

/// A value in use by work that cudarc cannot see, from [`OnDevice::guard`](crate::OnDevice::guard).
///
/// Drop it once that work is queued. Nothing waits on the host.
#[must_use = "the work must be queued while the guard lives"]
pub struct Guard<'a> {
    address: u64,
    _stream_use: StreamUse,
    borrow: std::marker::PhantomData<&'a ()>,
}

impl Guard<'_> {
    pub(super) fn new(address: usize, stream_use: StreamUse) -> Self {
        Self { address: address as u64, _stream_use: stream_use, borrow: std::marker::PhantomData }
    }

    /// The root's device address, as cudarc's `CUdeviceptr`.
    pub fn address(&self) -> u64 {
        self.address
    }
}

impl fmt::Debug for Guard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Guard({:#x})", self.address)
    }
}
