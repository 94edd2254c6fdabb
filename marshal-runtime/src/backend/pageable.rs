//! A lane of ordinary memory: the host device's, and a GPU's when memory cannot be pinned.

use super::{BUFFERS_PER_LANE, Backend, Direction, Lane};
use crate::error::Result;
use crate::layout::Span;

pub struct PageableLane([Vec<u8>; BUFFERS_PER_LANE]);

impl PageableLane {
    pub fn boxed(buffer_bytes: usize) -> Box<dyn Lane> {
        Box::new(Self(std::array::from_fn(|_| vec![0; buffer_bytes])))
    }
}

impl Lane for PageableLane {
    fn buffer_bytes(&self) -> usize {
        self.0[0].len()
    }

    fn wait(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    unsafe fn buffer(&mut self, number: usize) -> &mut [u8] {
        &mut self.0[number]
    }

    unsafe fn copy(
        &mut self,
        device: &dyn Backend,
        number: usize,
        direction: Direction,
        spans: &[Span],
    ) -> Result<usize> {
        // SAFETY: the caller vouches for the spans.
        unsafe { device.copy(direction, self.0[number].as_mut_ptr(), spans) }
    }
}
