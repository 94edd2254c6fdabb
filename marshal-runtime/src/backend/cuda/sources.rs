//! Keeps the bytes of small uploads until the card has them.
//!
//! Only a synchronous copy promises to have read pageable memory when it returns. Where the card can reach that memory
//! itself, as on Grace, an asynchronous one may read it later.

use std::collections::VecDeque;
use std::sync::Arc;

use cudarc::driver::{CudaEvent, CudaStream, DriverError};

use super::capture::beside_any_capture;
use super::wait;

/// The size of a chunk. Many uploads share one, and so share the cost of its event.
pub const CHUNK_BYTES: usize = 128 << 10;

pub struct Sources {
    stream: Arc<CudaStream>,
    /// The chunk being filled. It never grows past its capacity, so its bytes never move.
    chunk: Vec<u8>,
    /// Earlier chunks, each with an event after its last copy.
    full: VecDeque<(CudaEvent, Vec<u8>)>,
}

impl Sources {
    pub fn new(stream: &Arc<CudaStream>) -> Self {
        Self { stream: stream.clone(), chunk: Vec::new(), full: VecDeque::new() }
    }

    /// Copies `bytes`, at most [`CHUNK_BYTES`], to memory that outlives whatever is queued on the stream before the
    /// next call.
    pub fn keep(&mut self, bytes: &[u8]) -> Result<*const u8, DriverError> {
        assert!(bytes.len() <= CHUNK_BYTES);
        if self.chunk.capacity() - self.chunk.len() < bytes.len() {
            self.start_a_chunk()?;
        }
        let start = self.chunk.len();
        self.chunk.extend_from_slice(bytes);
        Ok(self.chunk.as_ptr().wrapping_add(start))
    }

    fn start_a_chunk(&mut self) -> Result<(), DriverError> {
        let end = (!self.chunk.is_empty()).then(|| self.stream.record_event(None)).transpose()?;
        let sent = self.full.iter().take_while(|(end, _)| beside_any_capture(|| end.is_complete())).count();
        let mut next = self
            .full
            .drain(..sent)
            .next()
            .map_or_else(|| Vec::with_capacity(CHUNK_BYTES), |(_, chunk)| chunk);
        next.clear();
        let full = std::mem::replace(&mut self.chunk, next);
        self.full.extend(end.map(|end| (end, full)));
        Ok(())
    }
}

impl Drop for Sources {
    fn drop(&mut self) {
        if !self.chunk.is_empty() || !self.full.is_empty() {
            _ = wait::for_stream(&self.stream);
        }
    }
}
