//! Notes the buffers and arenas that were too small, and lets the read go on.

use super::Reader;
use crate::error::{BoxedResult, Overflow};
use crate::image::Source;
use crate::layout::Type;

impl Reader<'_, '_> {
    /// The number of elements that the buffer in `source` holds.
    #[inline]
    pub fn buffer_len(&self, source: &Source) -> usize {
        let (wanted, capacity) = (source.word(1), source.word(2));
        if wanted > capacity {
            self.note(source.word(0), Overflow::of_buffer(&self.path_to(source), wanted, capacity));
        }
        wanted.min(capacity)
    }

    /// The capacity of the arena in `source`. Its counter is checked now or in a later wave.
    pub fn arena_capacity(&mut self, source: &Source) -> BoxedResult<usize> {
        let (address, capacity) = (source.word(0), source.word(1));
        if capacity > self.context.original.size {
            return Err(
                self.refuse(source, format!("its capacity, {capacity}, is more than the whole value"))
            );
        }
        let counter = self.locate(source, Type::COUNTER, 1, None)?;
        self.with_bytes(source, counter, move |&trail, bytes, reader| {
            let counter = Source { bytes, trail };
            if counter.word(0) > capacity {
                reader
                    .note(address, Overflow::of_arena(&reader.path_to(&counter), counter.word(0), capacity));
            }
            Ok(())
        })?;
        Ok(capacity)
    }

    #[cold]
    fn note(&self, address: usize, overflow: Overflow) {
        self.context.overflows.lock().push((self.bounds.position_of(address), overflow));
    }
}
