//! Has the card flatten an array of arrays.

#![allow(unsafe_code)]

use super::abi::{Kernel, RowParameters};
use super::launch::Launcher;
use super::{CardSettings, Stop};
use crate::backend::Allocation;
use crate::error::Result;
use crate::layout::WORD;
use crate::walk::ragged::{Flattened, Rows};

impl CardSettings {
    /// As [`Rows::flatten_on_the_host`].
    pub(in crate::walk) fn flatten(
        self,
        rows: Rows,
        allocate: impl FnOnce(usize) -> Result<Flattened>,
    ) -> Result<Option<Flattened>> {
        if !self.is_on() {
            return Ok(None);
        }
        self.attempt(self.least_bytes, || {
            let mut launcher = measured(self, rows)?;
            let status = launcher.status()?;
            if status.failures != 0 {
                return Err(Stop::NeedsHost);
            }
            let elements = status.sums[0];
            let flattened = allocate(elements).map_err(Stop::Failed)?;
            let address = |memory: &Allocation, at| memory.bounds().address_of(at);
            let parameters = &mut launcher.parameters;
            parameters.copy =
                if elements == 0 { 0 } else { address(&flattened.memory, flattened.values.start()) };
            parameters.rows.offsets = address(&flattened.memory, flattened.offsets.start());
            (parameters.rows.elements, parameters.rows.offset_width) = (elements, flattened.offsets.ty.size);
            assert!(
                flattened.offsets.len == rows.count + 1
                    && flattened.values.bytes() == elements * rows.element.size
            );
            // SAFETY: every row has been checked, and both destinations have the room that was just asserted.
            unsafe { launcher.run(Kernel::GatherRows, flattened.values.bytes().max(rows.count + 1)) }?;
            Ok(flattened)
        })
    }
}

fn measured<'a>(settings: CardSettings, rows: Rows<'a>) -> Result<Launcher<'a>, Stop> {
    let Rows { memory, bounds, first, count, pitch, element, has_capacity } = rows;
    let segments = bounds.by_address();
    let segments = Vec::from_iter(segments.iter().map(|it| [it.address, it.bytes, it.address, it.at]));
    let mut launcher = Launcher::new(memory.backend(), settings)?;
    [launcher.parameters.segments] = launcher.upload([bytemuck::cast_slice(&segments)])?;
    launcher.parameters.output = launcher.allocate(count * WORD)?;
    let parameters = &mut launcher.parameters;
    (parameters.segment_count, parameters.root_len) = (segments.len(), count);
    parameters.root = if count == 0 { 0 } else { bounds.address_of(first) };
    let (element_size, element_align, has_capacity) = (element.size, element.align, has_capacity.into());
    parameters.rows =
        RowParameters { pitch, element_size, element_align, has_capacity, ..Default::default() };
    // SAFETY: the rows' pointers are a located region's, and the output has a word for each.
    unsafe { launcher.scan(Kernel::MeasureRows, count) }.map(|()| launcher)
}
