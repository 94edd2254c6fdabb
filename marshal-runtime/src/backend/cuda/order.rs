//! Orders a handle against work on streams other than its device's.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use cudarc::driver::{CudaEvent, CudaStream};
use parking_lot::Mutex;

use super::capture::{beside_any_capture, refuse_capture};
use super::{failed, is_per_thread, wait};
use crate::error::{Error, Result};

/// What other streams have yet to do with a value. Its own stream waits for that only when it next
/// uses the value, so it is free to work on others meanwhile.
pub struct StreamOrder {
    own: Arc<CudaStream>,
    /// The end of each other stream's work, by the address of the stream.
    ends: Mutex<Vec<(usize, CudaEvent)>>,
    /// The thread of each use by the per-thread stream that is under way. They are all one thread,
    /// since every thread's stream has the same address.
    per_thread_uses: Mutex<Vec<ThreadId>>,
}

const ORDERING: &str = "ordering two streams";

impl StreamOrder {
    pub fn new(own: &Arc<CudaStream>) -> Arc<Self> {
        Arc::new(Self { own: own.clone(), ends: Mutex::default(), per_thread_uses: Mutex::default() })
    }

    /// Has the value's own stream wait for the others.
    pub fn settle(&self) -> Result<()> {
        let mut ends = self.ends.lock();
        if !ends.is_empty() {
            refuse_capture(&self.own, ORDERING)?;
            ends.iter().try_for_each(|(_, end)| wait::on_stream(&self.own, end)).map_err(failed(ORDERING))?;
            ends.clear();
        }
        Ok(())
    }

    /// For when the own stream cannot be made to.
    pub fn wait_on_the_host(&self) {
        self.ends.lock().drain(..).for_each(|(_, end)| _ = beside_any_capture(|| wait::for_event(&end)));
    }

    /// Has `stream` wait for all work on the value so far.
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

/// A stream's use of a value. Dropping it marks the end of that work.
pub struct StreamUse(Option<(Arc<StreamOrder>, Arc<CudaStream>)>);

impl Drop for StreamUse {
    fn drop(&mut self) {
        let Some((order, stream)) = &self.0 else { return };
        let (mut threads, mut ends) = (order.per_thread_uses.lock(), order.ends.lock());
        if is_per_thread(stream) && threads.pop() != Some(thread::current().id()) {
            // The guard has moved to a thread from which the work's stream cannot be named.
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
                // It may be one that cudarc had kept for the user's next call.
                stream.context().record_err::<()>(Err(error));
            }
        }
    }
}
