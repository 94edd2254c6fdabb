//! Orders a kernel against the other work on its arguments.

use std::sync::Arc;

use cudarc::driver::{CudaStream, SyncOnDrop};

use crate::access::Place;
use crate::backend::cuda::{StreamOrder, StreamUse, wait};
use crate::device::Device;
use crate::error::Result;

/// A launch that is being prepared. It must live until the kernel is queued, since dropping it ends its stream uses.
pub struct Launch<'a> {
    pub(super) device: &'a Device,
    stream_uses: Vec<StreamUse>,
    /// They record the events of cudarc's slices.
    pub(super) guards: Vec<SyncOnDrop<'a>>,
    /// Those of cudarc's slices, whose streams must wait for the kernel before they free them.
    lenders: Vec<Arc<StreamOrder>>,
}

impl<'a> Launch<'a> {
    pub fn on(device: &'a Device) -> Self {
        Self { device, stream_uses: Vec::new(), guards: Vec::new(), lenders: Vec::new() }
    }

    pub(super) fn uses<'p, 'v>(&mut self, place: &'p Place<'v>) -> Result<&'p Place<'v>> {
        self.stream_uses.extend(place.use_on(self.device)?);
        Ok(place)
    }

    /// Puts the kernel between the work on `stream` so far and what follows, also where cudarc tracks no events.
    pub(super) fn borrows_from(&mut self, stream: &Arc<CudaStream>) -> Result<()> {
        let order = StreamOrder::new(stream);
        self.stream_uses.push(order.use_on(self.device.gpu_stream("a cudarc slice")?)?);
        self.lenders.push(order);
        Ok(())
    }
}

impl Drop for Launch<'_> {
    fn drop(&mut self) {
        self.guards.drain(..).for_each(wait::record);
        self.stream_uses.clear();
        self.lenders.iter().for_each(|order| order.settle().unwrap_or_else(|_| order.wait_on_the_host()));
    }
}
