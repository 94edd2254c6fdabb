//! A pinned buffer for small reads, each of which is a sixth quicker than into ordinary memory.

use std::sync::Arc;

use cudarc::driver::CudaContext;

use super::pinned_buffer::PinnedBuffer;

pub const LANDING_BYTES: usize = 64 << 10;
/// Pinning takes as long as many reads save, so a stream that reads only a few times goes without.
const READS_BEFORE_PINNING: usize = 32;

#[derive(Default)]
pub struct Landing {
    reads: usize,
    buffer: Option<PinnedBuffer>,
}

impl Landing {
    /// Counts a read, and gives the start of [`LANDING_BYTES`] if those are pinned. Pinning is tried once.
    pub fn for_read(&mut self, context: &Arc<CudaContext>) -> Option<*mut u8> {
        self.reads = self.reads.saturating_add(1);
        if self.reads == READS_BEFORE_PINNING {
            self.buffer = PinnedBuffer::new(context, LANDING_BYTES).ok();
        }
        self.buffer.as_ref().map(|buffer| buffer.start)
    }
}
