//! Copies from one GPU to another, or between two streams of one.

use std::ops::Range;

use cudarc::driver::{DriverError, sys};

use super::{Cuda, wait};

/// Copies from `source` to `device`, and waits. Without peer access, the driver stages the bytes through the host.
///
/// # Safety
///
/// Both sides are within live allocations of their devices, and do not overlap.
pub unsafe fn copy(device: &Cuda, to: Range<usize>, source: &Cuda, from: usize) -> Result<(), DriverError> {
    if device.stream.context().ordinal() != source.stream.context().ordinal() {
        _ = allow_access(device, source).and_then(|()| allow_access(source, device));
    }
    wait::for_stream(&source.stream)?;
    let (ours, theirs) = (device.stream.context(), source.stream.context());
    wait::bind(ours)?;
    // SAFETY: the contexts and the stream are live. The caller vouches for both sides, until the wait below.
    let started = unsafe {
        let stream = device.stream.cu_stream();
        sys::cuMemcpyPeerAsync(to.start as u64, ours.cu_ctx(), from as u64, theirs.cu_ctx(), to.len(), stream)
    };
    started.result().and(wait::for_stream(&device.stream))
}

/// Lets `visitor` reach the memory of `owner`, if the hardware allows.
fn allow_access(visitor: &Cuda, owner: &Cuda) -> Result<(), DriverError> {
    let (context, theirs, mut is_possible) = (visitor.stream.context(), owner.stream.context(), 0);
    // SAFETY: both cards are those of live contexts.
    unsafe { sys::cuDeviceCanAccessPeer(&mut is_possible, context.cu_device(), theirs.cu_device()) }
        .result()?;
    match owner.allocator.pool() {
        _ if is_possible == 0 => Ok(()),
        // Peer access between contexts does not cover a pool's memory.
        Some(pool) => pool.allow_access(context.ordinal()),
        None => {
            wait::bind(context)?;
            // SAFETY: the visitor's context is current, and the other is live.
            match unsafe { sys::cuCtxEnablePeerAccess(theirs.cu_ctx(), 0) } {
                sys::CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED => Ok(()),
                status => status.result(),
            }
        }
    }
}
