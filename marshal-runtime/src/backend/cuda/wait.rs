//! Waits that cannot be skipped because of an earlier error.
//!
//! cudarc keeps the error of a failed `Drop`, and its next call on that context returns the error
//! without doing anything. These go to the driver directly, and leave such an error where it is.

use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError, SyncOnDrop, result, sys};

/// Makes `context` current on this thread.
pub fn bind(context: &CudaContext) -> Result<(), DriverError> {
    if result::ctx::get_current()? == Some(context.cu_ctx()) {
        return Ok(());
    }
    // SAFETY: the context is live.
    unsafe { result::ctx::set_current(context.cu_ctx()) }
}

/// Returns once all work in `context` has finished or been killed.
pub fn for_context(context: &CudaContext) -> Result<(), DriverError> {
    bind(context).and_then(|()| result::ctx::synchronize())
}

/// Runs `call` on a thread of another library's, whose current context must stay.
#[cfg(feature = "dlpack")]
pub fn keeping_context<R>(call: impl FnOnce() -> R) -> R {
    let (current, outcome) = (result::ctx::get_current().ok().flatten(), call());
    // SAFETY: it was current a moment ago.
    _ = current.map(|current| unsafe { result::ctx::set_current(current) });
    outcome
}

/// Returns once the work on `stream` is over, even with an error.
pub fn for_stream(stream: &CudaStream) -> Result<(), DriverError> {
    // SAFETY: the stream is live.
    surely(stream.context(), || unsafe { result::stream::synchronize(stream.cu_stream()) })
}

/// Returns once the work before `event` is over, even with an error.
pub fn for_event(event: &CudaEvent) -> Result<(), DriverError> {
    // SAFETY: the event is live.
    surely(event.context(), || unsafe { result::event::synchronize(event.cu_event()) })
}

/// Runs `wait`. A failed wait may not have waited, so the whole context is then synchronised. That fails only if the
/// context is dead, and then nothing runs in it any more.
fn surely(context: &CudaContext, wait: impl FnOnce() -> Result<(), DriverError>) -> Result<(), DriverError> {
    bind(context).and_then(|()| wait()).inspect_err(|_| _ = for_context(context))
}

/// Makes later work on `stream` wait for `event`.
pub fn on_stream(stream: &CudaStream, event: &CudaEvent) -> Result<(), DriverError> {
    bind(stream.context())?;
    // SAFETY: the stream and the event are live.
    unsafe { on_raw_stream(stream.cu_stream(), event.cu_event()) }
}

/// As [`on_stream`], in the context that is current.
///
/// # Safety
///
/// The stream and the event are live.
pub unsafe fn on_raw_stream(stream: sys::CUstream, event: sys::CUevent) -> Result<(), DriverError> {
    // SAFETY: the caller's promise is the same.
    unsafe { result::stream::wait_event(stream, event, sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT) }
}

/// Records the event of a slice's guard. cudarc's own drop does that only while the stream's `CudaContext` has a second
/// stream, but the slice's other users may have their streams from another `CudaContext` of the same GPU.
pub fn record(guard: SyncOnDrop) {
    if let SyncOnDrop::Record(Some((event, stream))) = &guard {
        stream.context().record_err(event.record(stream));
        std::mem::forget(guard);
    }
}

/// Runs `call` without the error that cudarc may have kept from a drop, which is then kept for the user again.
pub fn beside_kept_error<R>(context: &CudaContext, call: impl FnOnce() -> R) -> R {
    let (kept, outcome) = (context.check_err(), call());
    context.record_err(kept);
    outcome
}
