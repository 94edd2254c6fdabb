//! Orders a handle against work on streams other than its device's.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use cudarc::driver::{CudaEvent, CudaStream};
use parking_lot::Mutex;

use super::capture::{beside_any_capture, refuse_capture};
use super::{failed, is_per_thread, wait};
use crate::error::{Error, Result};

/// Tracks other streams' unfinished work on a value. The value's own stream waits for that work only when it next uses
/// the value, so it can work on other values meanwhile.
pub struct StreamOrder {
    own: Arc<CudaStream>,
    /// An event at the end of each other stream's work, keyed by the stream's address.
    ends: Mutex<Vec<(usize, CudaEvent)>>,
    /// The thread of each current use by the per-thread stream. Only one thread is allowed at a time, since `ends`
    /// cannot tell their streams apart: they all have the same address.
    per_thread_uses: Mutex<Vec<ThreadId>>,
}

pub const ORDERING: &str = "ordering two streams";

impl StreamOrder {
    pub fn new(own: &Arc<CudaStream>) -> Arc<Self> {
        Arc::new(Self { own: own.clone(), ends: Mutex::default(), per_thread_uses: Mutex::default() })
    }

    /// Makes the value's own stream wait for the other streams' work on it.
    pub fn settle(&self) -> Result<()> {
        let mut ends = self.ends.lock();
        if !ends.is_empty() {
            refuse_capture(&self.own, ORDERING)?;
            ends.iter().try_for_each(|(_, end)| wait::on_stream(&self.own, end)).map_err(failed(ORDERING))?;
            ends.clear();
        }
        Ok(())
    }

    /// Blocks until the other streams' work is done, for when `settle` has failed.
    pub fn wait_on_the_host(&self) {
        self.ends.lock().drain(..).for_each(|(_, end)| _ = beside_any_capture(|| wait::for_event(&end)));
    }

    /// Makes `stream` wait for all work on the value so far. The use lasts until the result is dropped.
    pub fn use_on(self: &Arc<Self>, stream: &Arc<CudaStream>) -> Result<StreamUse> {
        if stream.context().cu_ctx() != self.own.context().cu_ctx() {
            return Err(Error::argument(
                "the stream is of another context than the value; make it from `device.stream()`'s",
            ));
        }
        if stream.cu_stream() == self.own.cu_stream() {
            return self.settle().map(|()| StreamUse(None));
        }
        refuse_capture(stream, ORDERING)?;
        refuse_capture(&self.own, ORDERING)?;
        let (mut threads, ends) = (self.per_thread_uses.lock(), self.ends.lock());
        let thread = is_per_thread(stream).then(|| thread::current().id());
        if thread.zip(threads.first()).is_some_and(|(this, &first)| this != first) {
            return Err(Error::argument(
                "another thread is guarding the value for its own per-thread stream; give each thread a `new_stream()`",
            ));
        }
        let waited = stream
            .join(&self.own)
            .and_then(|()| ends.iter().try_for_each(|(_, end)| wait::on_stream(stream, end)));
        waited.map_err(failed(ORDERING))?;
        threads.extend(thread);
        Ok(StreamUse(Some((self.clone(), stream.clone()))))
    }
}

/// A stream's use of a value. Dropping it records an event at the end of that work.
pub struct StreamUse(Option<(Arc<StreamOrder>, Arc<CudaStream>)>);

impl StreamUse {
    /// The stream, unless it is the value's own.
    pub fn other_stream(&self) -> Option<&Arc<CudaStream>> {
        self.0.as_ref().map(|(_, stream)| stream)
    }
}

impl Drop for StreamUse {
    fn drop(&mut self) {
        let Some((order, stream)) = &self.0 else { return };
        let (mut threads, mut ends) = (order.per_thread_uses.lock(), order.ends.lock());
        if is_per_thread(stream) && threads.pop() != Some(thread::current().id()) {
            // The guard has moved to a thread that cannot name the first thread's stream, so wait for all streams.
            _ = wait::for_context(stream.context());
            return;
        }
        let key = stream.cu_stream().addr();
        match stream.record_event(None) {
            Ok(end) => {
                ends.retain(|(other, _)| *other != key);
                ends.push((key, end));
            }
            Err(error) => {
                _ = wait::for_stream(stream);
                // The error may be an earlier one that cudarc was keeping for the user's next call, so put it back.
                stream.context().record_err::<()>(Err(error));
            }
        }
    }
}
