//! The default stream while another is captured, and the per-thread stream.

use std::{ptr, thread};

use anyhow::{Result, ensure};
use marshal_runtime::cudarc::driver::result::stream::{self, StreamKind};
use marshal_runtime::cudarc::driver::sys::{self, CUstreamCaptureMode};
use marshal_runtime::{Device, DeviceDeep, Error, Kernel, Program};

use crate::gpu::gpu;
use crate::support::*;

/// Everything is refused or put off, down to the drop of `device`, and the graph stays whole.
pub fn use_the_default_stream_during_a_capture(device: Device, kernel: fn(&Device) -> Kernel<()>) {
    let (value, kernel) = (vec![1u8; 4 << 20], kernel(&device));
    let (mut dev, dropped) = (value.to_device(&device).unwrap(), value.to_device(&device).unwrap());
    let (blocking, mut graph) = (stream::create(StreamKind::Default).unwrap(), ptr::null_mut());
    // SAFETY: the stream is live.
    unsafe { stream::begin_capture(blocking, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL) }.unwrap();
    let outcomes = [
        value.to_device(&device).map(drop),
        dev.update(&value),
        Vec::from_device(&dev).map(drop),
        dev.as_cuda().map(drop),
        // SAFETY: it does nothing.
        unsafe { kernel.launch(ONE_THREAD, ()) },
        device.synchronize(),
    ];
    drop((dropped, kernel, dev, device));
    // SAFETY: the stream is live, and so is the graph once the capture has succeeded.
    unsafe {
        sys::cuStreamEndCapture(blocking, &mut graph).result().unwrap();
        sys::cuGraphDestroy(graph).result().and_then(|()| stream::destroy(blocking)).unwrap();
    }
    assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::Capturing { .. }))), "{outcomes:?}");
}

pub fn the_default_stream_is_refused_while_a_blocking_one_is_captured() -> Result<()> {
    use_the_default_stream_during_a_capture(gpu()?.0, |device| {
        Program::new("__global__ void nothing() {}").kernel(device, "nothing").unwrap()
    });
    ensure!(u8::from_device(&7.to_device(&gpu()?.0)?)? == 7);
    Ok(())
}

pub fn one_thread_at_a_time_guards_the_per_thread_stream() -> Result<()> {
    let (device, stream) = gpu()?;
    let (dev, per_thread) = (7u8.to_device(&device)?, stream.context().per_thread_stream());
    let on_another_thread = || thread::scope(|scope| scope.spawn(|| dev.guard(&per_thread)).join().unwrap());
    let guards = (dev.guard(&per_thread)?, dev.guard(&per_thread)?);
    fails(on_another_thread(), &["another thread", "per-thread stream"]);
    drop(guards);
    drop(on_another_thread()?);
    ensure!(u8::from_device(&dev)? == 7);
    Ok(())
}
