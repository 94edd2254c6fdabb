//! Keeps marshal's calls from entering or invalidating a CUDA graph that is being captured.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult, CUstreamCaptureMode, CUstreamCaptureStatus};
use cudarc::driver::{CudaStream, DriverError, result};
use parking_lot::Mutex;

use super::{failed, wait};
use crate::error::{Error, Result};

/// Fails if work on `stream` would go into a graph, or spoil one.
pub fn refuse_capture(stream: &CudaStream, action: &'static str) -> Result<()> {
    // SAFETY: the stream is live.
    let status = || unsafe { result::stream::is_capturing(stream.cu_stream()) };
    match wait::bind(stream.context()).and_then(|()| status()) {
        Ok(CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE) => Ok(()),
        Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)) => {
            Err(Error::Capturing { action })
        }
        Err(cause) => Err(failed(action)(cause)),
    }
}

/// The check for work that a graph may capture, such as a launch. It fails only for the null stream, which waits for
/// every blocking stream and so cannot be used while one of those is captured.
pub fn refuse_implicit_capture(stream: &CudaStream, action: &'static str) -> Result<()> {
    /// `CU_STREAM_LEGACY`, the null stream's other handle.
    const LEGACY: usize = 1;
    if stream.cu_stream().addr() <= LEGACY { refuse_capture(stream, action) } else { Ok(()) }
}

pub fn is_captured(stream: &CudaStream) -> bool {
    matches!(refuse_capture(stream, ""), Err(Error::Capturing { .. }))
}

/// Runs `call`, which must touch no captured work, in relaxed capture mode. Otherwise CUDA would refuse it during any
/// capture, and invalidate that capture.
pub fn beside_any_capture<R>(call: impl FnOnce() -> R) -> R {
    let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the call only swaps `mode` with this thread's capture mode.
    let mut swap = || unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) };
    let (_, outcome, _) = (swap(), call(), swap());
    outcome
}

type Undropped = (Arc<CudaStream>, Box<dyn Send>);

static UNDROPPED: Mutex<Vec<Undropped>> = Mutex::new(Vec::new());

/// Wraps a value whose `Drop` uses a stream. If the stream is being captured, the drop is left to `drop_overdue`.
pub struct OutlivesCapture<T: Send + 'static> {
    value: Option<T>,
    stream: Arc<CudaStream>,
}

impl<T: Send> OutlivesCapture<T> {
    pub fn new(stream: &Arc<CudaStream>, value: T) -> Self {
        Self { value: Some(value), stream: stream.clone() }
    }
}

impl<T: Send> Deref for OutlivesCapture<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("only `drop` takes it")
    }
}

impl<T: Send> DerefMut for OutlivesCapture<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("only `drop` takes it")
    }
}

impl<T: Send> Drop for OutlivesCapture<T> {
    fn drop(&mut self) {
        if is_captured(&self.stream) {
            UNDROPPED.lock().push((self.stream.clone(), Box::new(self.value.take())));
        }
    }
}

/// Drops the values that were held back by a capture that has since ended. It may leave another context current.
pub fn drop_overdue() {
    let overdue: Vec<_> = UNDROPPED.lock().extract_if(.., |(stream, _)| !is_captured(stream)).collect();
    drop(overdue);
}
