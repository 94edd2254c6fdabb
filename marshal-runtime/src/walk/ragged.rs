//! Copies the elements of many arrays into one, with the offset at which each starts.

use super::card::CardSettings;
use crate::backend::Allocation;
use crate::error::{Error, FieldPath, Overflow, Result};
use crate::layout::{Bounds, Region, Span, Type, WORD};

/// `count` pointers with lengths, which are `pitch` bytes apart from the position `first` on.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub memory: &'a Allocation,
    pub bounds: &'a Bounds,
    pub first: usize,
    pub count: usize,
    pub pitch: usize,
    /// It has a size, and no pointers.
    pub element: &'static Type,
    /// Whether they are buffers.
    pub has_capacity: bool,
}

/// Memory on the rows' device, with an offset of four or eight bytes for each row and one more.
pub struct Flattened {
    pub memory: Allocation,
    pub offsets: Region,
    pub values: Region,
}

impl Rows<'_> {
    /// Fills what `allocate` gives for so many elements. `path_of` names a row in errors.
    pub fn flatten(
        self,
        card: CardSettings,
        allocate: impl Fn(usize) -> Result<Flattened>,
        path_of: impl Fn(usize) -> FieldPath,
    ) -> Result<Flattened> {
        card.flatten(self, &allocate)?.map_or_else(|| self.flatten_on_the_host(allocate, path_of), Ok)
    }

    /// Only the pointers come to the host. It is also the one that says what is wrong with them.
    pub(super) fn flatten_on_the_host(
        self,
        allocate: impl Fn(usize) -> Result<Flattened>,
        path_of: impl Fn(usize) -> FieldPath,
    ) -> Result<Flattened> {
        let words = 2 + usize::from(self.has_capacity);
        let (mut pointers, width) = (vec![0usize; words * self.count], words * WORD);
        if self.count > 0 {
            let span = Span {
                image: self.first,
                host: 0,
                width,
                height: self.count,
                image_pitch: self.pitch,
                host_pitch: width,
            };
            self.memory.read(&[span], bytemuck::cast_slice_mut(&mut pointers))?;
        }
        let locate = |(row, words): (usize, &[usize])| match *words {
            [_, len, capacity] if len > capacity => {
                Err(Error::overflow(vec![Overflow::of_buffer(&path_of(row), len, capacity)]))
            }
            _ => self
                .bounds
                .locate(self.element, words[0], words[1], None)
                .map_err(|reason| Error::data(&path_of(row), reason)),
        };
        let rows = pointers.chunks(words).enumerate().map(locate).collect::<Result<Vec<_>>>()?;

        let flattened = allocate(rows.iter().fold(0, |sum, row| row.len.saturating_add(sum)))?;
        let (mut offsets, mut lines, mut start) = (vec![0; flattened.offsets.ty.size], Vec::new(), 0usize);
        for row in rows {
            Span::append(&mut lines, flattened.values.rows(start..start + row.len).hull(), row.start());
            start += row.len;
            offsets.extend(&start.to_le_bytes()[..flattened.offsets.ty.size]);
        }
        flattened.memory.write(&flattened.offsets.spans(0), &offsets)?;
        flattened.memory.copy_from(self.memory, &lines).map(|()| flattened)
    }
}
