//! Starts the copies of one stream, a thread at a time.

use std::slice;
use std::sync::Arc;

use cudarc::driver::{CudaEvent, CudaStream, DriverError, result, sys};
use parking_lot::Mutex;

use super::sources::{CHUNK_BYTES, Sources};
use super::{copy, failed, wait};
use crate::backend::Direction;
use crate::error::Result;
use crate::layout::Span;
use crate::workers::eagerly;

/// Starts copies on one stream. Its methods return how many copies the driver was given.
pub struct Copier {
    stream: Arc<CudaStream>,
    /// Lets one thread at a time into the driver. Threads spin for this lock; on the driver's they would sleep, and
    /// waking takes longer than starting a copy. A read of many small pieces takes 1.8 times as long that way.
    turn: Mutex<()>,
    sources: Mutex<Sources>,
}

impl Copier {
    pub fn new(stream: &Arc<CudaStream>) -> Self {
        Self { stream: stream.clone(), turn: Mutex::default(), sources: Sources::new(stream).into() }
    }

    /// Copies to or from ordinary memory, and is done with `host` on return.
    ///
    /// # Safety
    ///
    /// Every span is within a live allocation and within `host`, which is writable if copied to.
    pub unsafe fn copy(&self, direction: Direction, host: *mut u8, spans: &[Span]) -> Result<usize> {
        let stream = self.stream.cu_stream();
        let bytes = spans.iter().map(Span::host_end).max().unwrap_or(0);
        let at_once = |copy: &dyn Fn() -> Result<usize, DriverError>| {
            wait::bind(self.stream.context()).and_then(|()| copy()).map_err(failed("copying"))
        };
        match (direction, spans) {
            (Direction::ToDevice, _) if bytes <= CHUNK_BYTES => at_once(&|| {
                let mut sources = self.sources.lock();
                // SAFETY: the caller vouches for the spans, and `sources` keeps their bytes.
                unsafe {
                    let kept = sources.keep(slice::from_raw_parts(host, bytes))?;
                    copy::start(direction, kept.cast_mut(), spans, stream)
                }
            }),
            // On the default stream one call both copies and waits, which saves a small read a few percent.
            (Direction::ToHost, [span @ Span { height: 1, width: 1.., .. }]) if stream.is_null() => {
                at_once(&|| {
                    // SAFETY: the context is current, and the caller vouches for the span.
                    unsafe { sys::cuMemcpyDtoH_v2(host.add(span.host).cast(), span.image as u64, span.width) }
                        .result()
                        .map(|()| 1)
                })
            }
            _ => {
                // SAFETY: the caller vouches for the spans, and they are waited for even if this fails.
                let started = at_once(&|| unsafe { copy::start(direction, host, spans, stream) });
                let finished = wait::for_stream(&self.stream).map_err(failed("copying"));
                started.and_then(|copies| finished.map(|()| copies))
            }
        }
    }

    /// Queues a copy to or from pinned memory, and records `fence` after it.
    ///
    /// # Safety
    ///
    /// Both sides of every span stay valid until the copy is done with them, even if this fails.
    pub unsafe fn start(
        &self,
        direction: Direction,
        host: *mut u8,
        spans: &[Span],
        fence: &CudaEvent,
    ) -> Result<usize> {
        let stream = self.stream.cu_stream();
        let started = wait::bind(self.stream.context()).and_then(|()| {
            let _turn = eagerly(|| self.turn.try_lock()).unwrap_or_else(|| self.turn.lock());
            // SAFETY: the context is current, the event and the stream are of it, and the caller vouches for the spans.
            unsafe {
                let copies = copy::start(direction, host, spans, stream)?;
                result::event::record(fence.cu_event(), stream).map(|()| copies)
            }
        });
        started.map_err(failed("copying"))
    }
}
