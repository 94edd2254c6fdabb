//! Starts the copies of one stream, a thread at a time.

use std::slice;
use std::sync::Arc;

use cudarc::driver::{CudaEvent, CudaStream, result};
use parking_lot::Mutex;

use super::landing::{LANDING_BYTES, Landing};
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
    landing: Mutex<Landing>,
}

impl Copier {
    pub fn new(stream: &Arc<CudaStream>) -> Self {
        Self {
            stream: stream.clone(),
            turn: Mutex::default(),
            sources: Sources::new(stream).into(),
            landing: Mutex::default(),
        }
    }

    /// Copies to or from ordinary memory, and is done with `host` on return.
    ///
    /// # Safety
    ///
    /// Every span is within a live allocation and within `host`, which is writable if copied to.
    pub unsafe fn copy(&self, direction: Direction, host: *mut u8, spans: &[Span]) -> Result<usize> {
        let bytes = Span::host_bytes(spans);
        if direction == Direction::ToDevice && bytes <= CHUNK_BYTES {
            let started = wait::bind(self.stream.context()).and_then(|()| {
                let mut sources = self.sources.lock();
                // SAFETY: the context is current, the caller vouches for the spans, and `sources` keeps their bytes.
                unsafe {
                    let kept = sources.keep(slice::from_raw_parts(host, bytes))?;
                    copy::start(direction, kept.cast_mut(), spans, self.stream.cu_stream())
                }
            });
            return started.map_err(failed("copying"));
        }
        // A thread that finds the landing taken does not wait for another's copy.
        if let (Direction::ToHost, [span @ Span { height: 1, width: 1..=LANDING_BYTES, .. }]) =
            (direction, spans)
            && let Some(mut landing) = self.landing.try_lock()
            && let Some(pinned) = landing.for_read(self.stream.context())
        {
            // SAFETY: the landing has room for the span and stays locked, and the caller vouches for the other two places.
            return unsafe {
                self.copy_and_wait(direction, pinned, &[Span { host: 0, ..*span }])
                    .inspect(|_| host.add(span.host).copy_from_nonoverlapping(pinned, span.width))
            };
        }
        // SAFETY: the caller's promise is the same.
        unsafe { self.copy_and_wait(direction, host, spans) }
    }

    /// # Safety
    ///
    /// As [`copy`](Self::copy).
    unsafe fn copy_and_wait(&self, direction: Direction, host: *mut u8, spans: &[Span]) -> Result<usize> {
        // SAFETY: the context is current, the caller vouches for the spans, and they are waited for even if this fails.
        let start = |()| unsafe { copy::start(direction, host, spans, self.stream.cu_stream()) };
        let (started, finished) =
            (wait::bind(self.stream.context()).and_then(start), wait::for_stream(&self.stream));
        started.and_then(|copies| finished.map(|()| copies)).map_err(failed("copying"))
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
