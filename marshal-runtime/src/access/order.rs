//! Orders a handle against work on streams other than its device's.

use std::fmt;
use std::sync::Arc;

use cudarc::driver::{CudaEvent, CudaStream};
use parking_lot::Mutex;

use crate::backend::cuda::{failed, refuse_capture};
use crate::error::{Error, Result};

/// What other streams have yet to do with a value. Its own stream waits for that only when it next
/// uses the value, so it is free to work on others meanwhile.
pub struct Order {
    own: Arc<CudaStream>,
    /// The end of each other stream's work, by the address of the stream.
    ends: Mutex<Vec<(usize, CudaEvent)>>,
}

const ORDERING: &str = "ordering two streams";

impl Order {
    pub fn new(own: &Arc<CudaStream>) -> Arc<Self> {
        Arc::new(Self { own: own.clone(), ends: Mutex::default() })
    }

    /// Has the value's own stream wait for the others.
    pub fn settle(&self) -> Result<()> {
        let mut ends = self.ends.lock();
        if !ends.is_empty() {
            refuse_capture(&self.own, ORDERING)?;
            ends.iter().try_for_each(|(_, end)| self.own.wait(end)).map_err(failed(ORDERING))?;
            ends.clear();
        }
        Ok(())
    }

    /// For when the own stream cannot be made to. A failure means that the work is over too.
    pub fn wait_on_the_host(&self) {
        self.ends.lock().drain(..).for_each(|(_, end)| _ = end.synchronize());
    }

    /// Has `stream` wait for all work on the value so far.
    pub fn visit(self: &Arc<Self>, stream: &Arc<CudaStream>) -> Result<Visit> {
        if stream.context().cu_ctx() != self.own.context().cu_ctx() {
            return Err(Error::argument(
                "the stream is of another context than the value; make it from `device.stream()`'s",
            ));
        }
        if stream.cu_stream() == self.own.cu_stream() {
            return self.settle().map(|()| Visit(None));
        }
        refuse_capture(stream, ORDERING)?;
        refuse_capture(&self.own, ORDERING)?;
        let ends = self.ends.lock();
        let waited =
            stream.join(&self.own).and_then(|()| ends.iter().try_for_each(|(_, end)| stream.wait(end)));
        waited.map(|()| Visit(Some((self.clone(), stream.clone())))).map_err(failed(ORDERING))
    }
}

/// A stream's use of a value. Dropping it marks the end of that work.
pub struct Visit(Option<(Arc<Order>, Arc<CudaStream>)>);

impl Drop for Visit {
    fn drop(&mut self) {
        let Some((order, stream)) = &self.0 else { return };
        let (key, mut ends) = (stream.cu_stream().addr(), order.ends.lock());
        match stream.record_event(None) {
            Ok(end) => {
                ends.retain(|(other, _)| *other != key);
                ends.push((key, end));
            }
            // Whatever made that fail is reported by later calls.
            Err(_) => _ = stream.synchronize(),
        }
    }
}

/// A value in use by work that cudarc cannot see, from [`OnDevice::guard`](crate::OnDevice::guard).
///
/// Drop it once that work is queued. Nothing waits on the host.
#[must_use = "the work must be queued while the guard lives"]
pub struct Guard<'a> {
    address: u64,
    _visit: Visit,
    borrow: std::marker::PhantomData<&'a ()>,
}

impl Guard<'_> {
    pub(super) fn new(address: usize, visit: Visit) -> Self {
        Self { address: address as u64, _visit: visit, borrow: std::marker::PhantomData }
    }

    /// The root's device address, as cudarc's `CUdeviceptr`.
    pub fn address(&self) -> u64 {
        self.address
    }
}

impl fmt::Debug for Guard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Guard({:#x})", self.address)
    }
}
