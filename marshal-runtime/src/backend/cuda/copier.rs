//! Starts the copies of one stream, a thread at a time.

use std::slice;
use std::sync::Arc;

use cudarc::driver::{CudaEvent, CudaStream, DriverError, result, sys};
use parking_lot::{Mutex, MutexGuard};

use super::allocator::Allocator;
use super::gather::{self, Gatherer, Order};
use super::sources::{CHUNK_BYTES, Sources};
use super::{copy, failed, wait};
use crate::backend::Direction;
use crate::crew::eagerly;
use crate::error::Result;
use crate::layout::Span;

/// A lane's buffer, and the fence to put after the copy.
#[derive(Clone, Copy)]
pub struct Pinned<'a> {
    pub bytes: usize,
    pub fence: &'a CudaEvent,
}

/// Its methods return how many copies the driver was given.
pub struct Copier {
    stream: Arc<CudaStream>,
    /// Threads spin for this lock. On the driver's own they would sleep, and take longer to wake
    /// than a copy takes to start.
    turn: Mutex<()>,
    /// Locked before `turn`.
    gatherer: Mutex<Gatherer>,
    sources: Mutex<Sources>,
}

impl Copier {
    pub fn new(stream: &Arc<CudaStream>, allocator: &Arc<Allocator>) -> Self {
        let (gatherer, sources) = (Gatherer::new(stream, allocator).into(), Sources::new(stream).into());
        Self { stream: stream.clone(), turn: Mutex::default(), gatherer, sources }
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
                let started = unsafe { self.start(direction, host, spans, None) };
                let finished = wait::for_stream(&self.stream).map_err(failed("copying"));
                started.and_then(|copies| finished.map(|()| copies))
            }
        }
    }

    /// Queues a copy.
    ///
    /// # Safety
    ///
    /// Both sides of every span stay valid until the copy is done with them, even if this fails. So
    /// does all of a pinned buffer, which nothing else is using.
    pub unsafe fn start(
        &self,
        direction: Direction,
        host: *mut u8,
        spans: &[Span],
        pinned: Option<Pinned>,
    ) -> Result<usize> {
        let stream = self.stream.cu_stream();
        wait::bind(self.stream.context()).map_err(failed("copying"))?;
        let in_turn = |start: &dyn Fn() -> Result<usize>| {
            // A pageable copy can wait for the GPU, and must not keep other threads waiting too.
            let Some(Pinned { fence, .. }) = pinned else { return start() };
            let (_turn, copies) = (spin_for(&self.turn), start()?);
            // SAFETY: the event and the stream are live, and of the current context.
            unsafe { result::event::record(fence.cu_event(), stream) }
                .map(|()| copies)
                .map_err(failed("copying"))
        };
        if gather::is_worthwhile(direction, spans) {
            let order = Order::new(spans);
            // SAFETY: the caller vouches for the buffer. The download comes after the list's upload.
            let list = unsafe { pinned_if_possible(order.list(), host, pinned) };
            let mut gatherer = spin_for(&self.gatherer);
            // Even a card that is full must give its data back, however slowly.
            if gatherer.prepare(&order).is_ok() {
                // SAFETY: the context is current, and the caller vouches for the spans. A list that
                // goes when `order` does is waited for.
                let started = in_turn(&|| unsafe { gatherer.start(&order, list, host) });
                drop(gatherer);
                if list == order.list().as_ptr() {
                    wait::for_stream(&self.stream).map_err(failed("copying"))?;
                }
                return started;
            }
        }
        // SAFETY: the context is current, and the caller vouches for the spans.
        in_turn(&|| unsafe { copy::start(direction, host, spans, stream) }.map_err(failed("copying")))
    }
}

fn spin_for<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    eagerly(|| mutex.try_lock()).unwrap_or_else(|| mutex.lock())
}

/// Where to upload `list` from: a copy of it at `host`, if that is pinned and has room.
///
/// # Safety
///
/// Nothing else is using a pinned buffer.
unsafe fn pinned_if_possible(list: &[u8], host: *mut u8, pinned: Option<Pinned>) -> *const u8 {
    if pinned.is_none_or(|pinned| list.len() > pinned.bytes) {
        return list.as_ptr();
    }
    // SAFETY: the buffer is idle and has room.
    unsafe { host.copy_from_nonoverlapping(list.as_ptr(), list.len()) };
    host
}
