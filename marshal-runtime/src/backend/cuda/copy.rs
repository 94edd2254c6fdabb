//! Turns spans into the driver's 1D and 2D copies.

use std::ptr;

use cudarc::driver::{DriverError, sys};

use crate::backend::Direction;
use crate::layout::Span;

/// The largest pitch of a 2D copy, on every card (`CU_DEVICE_ATTRIBUTE_MAX_PITCH`).
const MAX_PITCH: usize = i32::MAX as usize;

/// Queues the copies on `stream`, and returns their number.
///
/// # Safety
///
/// The context is current, and both sides of every span stay valid until the copy is done with them.
pub unsafe fn start(
    direction: Direction,
    host: *mut u8,
    spans: &[Span],
    stream: sys::CUstream,
) -> Result<usize, DriverError> {
    let copy = |copies: usize, span: Span| {
        let (host, device) = (host.wrapping_add(span.host).cast(), span.image as u64);
        // SAFETY: the caller vouches for both sides.
        let status = unsafe {
            match direction {
                _ if span.height > 1 => {
                    sys::cuMemcpy2DAsync_v2(&rectangle(direction, host, device, span), stream)
                }
                Direction::ToDevice => sys::cuMemcpyHtoDAsync_v2(device, host, span.width, stream),
                Direction::ToHost => sys::cuMemcpyDtoHAsync_v2(host, device, span.width, stream),
            }
        };
        status.result().map(|()| copies + 1)
    };
    spans.iter().filter(|span| span.width > 0).try_fold(0, |copies, &span| match span.image_pitch {
        0..=MAX_PITCH => copy(copies, span),
        _ => span.lines().try_fold(copies, copy),
    })
}

fn rectangle(
    direction: Direction,
    host: *mut std::ffi::c_void,
    device: u64,
    span: Span,
) -> sys::CUDA_MEMCPY2D {
    let host_side = (sys::CUmemorytype::CU_MEMORYTYPE_HOST, span.host_pitch);
    let device_side = (sys::CUmemorytype::CU_MEMORYTYPE_DEVICE, span.image_pitch);
    let (source, destination) = match direction {
        Direction::ToDevice => (host_side, device_side),
        Direction::ToHost => (device_side, host_side),
    };
    // The memory type says which of a side's addresses the driver looks at.
    sys::CUDA_MEMCPY2D {
        srcMemoryType: source.0,
        srcPitch: source.1,
        srcHost: host,
        srcDevice: device,
        srcArray: ptr::null_mut(),
        srcXInBytes: 0,
        srcY: 0,
        dstMemoryType: destination.0,
        dstPitch: destination.1,
        dstHost: host,
        dstDevice: device,
        dstArray: ptr::null_mut(),
        dstXInBytes: 0,
        dstY: 0,
        WidthInBytes: span.width,
        Height: span.height,
    }
}
