//! Has the card copy into a value that stays where it is.

#![allow(unsafe_code)]

use super::abi::{Kernel, WARP_THREADS};
use super::launch::Launcher;
use super::trace::{Request, Trace};
use super::{CardSettings, Stop, log_chunk_threads};
use crate::backend::Allocation;
use crate::error::Result;
use crate::layout::{Schema, Span};
use crate::walk::{Image, Purpose};

/// What one warp copies.
const RANGE_BYTES: usize = 4 << 10;

impl CardSettings {
    /// Overwrites all but the pointers of `field` with `draft`, if the two have the same shape. That changes the draft.
    pub fn overwrite(self, field: Image, draft: Image) -> Result<Option<()>> {
        self.attempt(draft.bounds.size, || {
            assert!(std::ptr::eq(field.root.ty, draft.root.ty) && field.root.len == draft.root.len);
            let schema = &Schema::of(field.root.ty, field.checks).ok_or(Stop::NeedsHost)?;
            // SAFETY: the schema is that of both.
            let trace = |image| unsafe { Trace::new(image, self, Request::new(Purpose::Write, schema)) };
            let (twin, mut trace) = (trace(field)?, trace(draft)?);
            if twin.levels != trace.levels {
                return Err(Stop::NeedsHost);
            }
            let (ours, theirs) = (&mut trace.launcher.parameters, twin.launcher.parameters);
            (ours.twin, ours.twin_capacity) = (theirs.targets, theirs.capacity);
            // SAFETY: both traces are complete, and have as many targets.
            unsafe { trace.launcher.scan(Kernel::Pair, theirs.end_target) }?;
            let later_chunks = u32::try_from(trace.finish()?[0]).map_err(|_| Stop::NeedsHost)?;
            let chunks = theirs.end_target + later_chunks as usize;
            let shift = log_chunk_threads(draft.bounds.size, theirs.end_target, later_chunks as usize);
            (trace.launcher.parameters.chunk_count, trace.launcher.parameters.log_chunk_threads) =
                (chunks, shift);
            // SAFETY: every target's position is the address of a checked one of the same length, and `copy` is null.
            Ok(unsafe { trace.launcher.run(Kernel::Copy, chunks << shift) }?)
        })
    }

    /// As [`Allocation::copy_from`], in one launch. No line may write what another reads or writes.
    pub fn copy_lines(self, to: &Allocation, from: &Allocation, lines: &[Span]) -> Result<Option<()>> {
        self.attempt(self.least_bytes, || {
            let mut ranges = Vec::with_capacity(lines.len());
            for line in to.addressed_from(from, lines) {
                let range = |at: usize| [line.image + at, line.host + at, RANGE_BYTES.min(line.width - at)];
                ranges.extend((0..line.width).step_by(RANGE_BYTES).map(range));
            }
            let mut launcher = Launcher::with_list(to.backend(), self, bytemuck::cast_slice(&ranges))?;
            launcher.parameters.chunk_count = ranges.len();
            // SAFETY: `addressed_from` has checked both sides of every range.
            Ok(unsafe { launcher.run(Kernel::CopyRanges, ranges.len() * WARP_THREADS) }?)
        })
    }
}
