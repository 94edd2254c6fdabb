//! The card's walker. Each call gives `None` if it leaves the value to the host's, and has then changed nothing
//! but its destination.

#![allow(unsafe_code)]

mod abi;
mod launch;
mod ragged;
mod report;
mod trace;
mod write;
mod zero_copy;

use super::{Image, Packing, Purpose, Usage};
use crate::backend::Allocation;
use crate::error::{Error, Result};
use crate::image::PlacedRun;
use crate::layout::{Reach, Schema, WORD};
use abi::{CHUNK_BYTES, Kernel};
use launch::Launcher;
use trace::{Request, Trace};
pub use zero_copy::HostCopies;

#[derive(Clone, Copy)]
pub struct CardSettings {
    /// The host walks a smaller image in less time than the card's round trips take.
    pub least_bytes: usize,
    /// A multiple of 32, and at most 256.
    pub block_threads: usize,
    pub most_blocks: usize,
}

impl CardSettings {
    pub const GPU: Self = Self { least_bytes: 64 << 10, block_threads: 256, most_blocks: 1024 };
    /// The host device can run the card's code, but needs a compiler for it and is slow.
    pub const NEVER: Self = Self { least_bytes: usize::MAX, ..Self::GPU };
}

/// Why a walk has ended early.
enum Stop {
    /// The value is invalid, too deep or of an unusual type, or the card is full or cannot load the kernels.
    NeedsHost,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        if let Error::OutOfMemory { .. } = error { Self::NeedsHost } else { Self::Failed(error) }
    }
}

/// Where a repacked image goes in its new allocation.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    /// At the start, to be used there.
    Value,
    /// At the start, to be read at once.
    Read,
    /// As `Value`, but if it has at most `capacity` bytes, its pointers are for a root at `address`.
    Home { address: usize, capacity: usize },
    /// After a header of so many bytes. Its pointers count from the start of that.
    Portable(usize),
}

impl CardSettings {
    /// Whether the card's kernels are ever used.
    pub fn is_on(self) -> bool {
        self.least_bytes < usize::MAX
    }

    fn attempt<T>(self, bytes: usize, walk: impl FnOnce() -> Result<T, Stop>) -> Result<Option<T>> {
        match if bytes < self.least_bytes { Err(Stop::NeedsHost) } else { walk() } {
            Ok(result) => Ok(Some(result)),
            Err(Stop::NeedsHost) => Ok(None),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    /// Copies `image` to the start of `copy`, on the same device, with pointers for a root at `address`.
    pub fn copy(self, image: Image, copy: &Allocation, address: usize) -> Result<Option<()>> {
        self.attempt(image.bounds.size, || {
            let schema = &Schema::of(image.root.ty, image.checks).ok_or(Stop::NeedsHost)?;
            if image.bounds.is_separate() || copy.bounds().segments().is_some() {
                return Err(Stop::NeedsHost);
            }
            if image.bounds.segments().is_some() {
                // For the gaps between the segments.
                copy.fill(0..image.bounds.size, None)?;
            }
            copy.fill(0..image.bounds.size, Some(image.memory))?;
            if schema.root_slots() == 0 {
                return Ok(());
            }
            let copy = (copy.bounds().base, address);
            // SAFETY: the schema is the image's, and `fill` has checked the size of the copy.
            unsafe { Trace::new(image, self, Request { copy, ..Request::new(Purpose::Clone, schema) }) }?;
            Ok(())
        })
    }

    pub fn usage(self, image: Image) -> Result<Option<Usage>> {
        self.attempt(image.bounds.size, || {
            let schema = &Schema::of(image.root.ty, image.checks).ok_or(Stop::NeedsHost)?;
            let mut usage = Usage::new(image.root.ty);
            let report_table = &report::table(schema, &mut usage)?;
            let request = Request { report_table, ..Request::new(Purpose::Report, schema) };
            // SAFETY: the schema is the image's.
            let Trace { mut launcher, .. } = unsafe { Trace::new(image, self, request) }?;
            launcher.parameters.output = launcher.zeroed(usage.rows.len() * size_of::<super::Tally>())?;
            // SAFETY: the trace is complete, and the output has a tally for each row that the table names.
            unsafe { launcher.run(Kernel::Tally, launcher.parameters.end_target) }?;
            let tallies = launcher.download(usage.rows.len())?;
            usage.rows.iter_mut().zip(tallies).for_each(|(row, tally)| row.tally = tally);
            Ok(usage)
        })
    }

    /// Copies what is reachable to a new allocation on the same device.
    pub fn repack(
        self,
        image: Image,
        to: Destination,
        run_bytes: usize,
    ) -> Result<Option<(Allocation, Packing)>> {
        self.attempt(image.bounds.size, || {
            let schema = &Schema::of(image.root.ty, image.checks).ok_or(Stop::NeedsHost)?;
            let purpose = if to == Destination::Read { Purpose::Read } else { Purpose::Compact };
            let request = Request {
                is_to_portable: matches!(to, Destination::Portable(_)),
                ..Request::new(purpose, schema)
            };
            // SAFETY: the schema is the image's.
            let mut trace = unsafe { Trace::new(image, self, request) }?;
            let size = place(&mut trace, run_bytes)?;

            let lead = if let Destination::Portable(header_bytes) = to { header_bytes } else { 0 };
            let memory =
                Allocation::new(image.memory.backend(), lead + size, Reach::of(image.root.ty).align)?;
            memory.fill(0..lead + size, None)?;
            let (launcher, base) = (&mut trace.launcher, memory.bounds().base);
            launcher.parameters.output =
                launcher.allocate(launcher.parameters.run_count * size_of::<Run>())?;
            launcher.parameters.copy = base + lead;
            launcher.parameters.copy_address = match to {
                Destination::Home { address, capacity } if size <= capacity => address,
                Destination::Portable(_) => lead,
                _ => base,
            };
            let all = launcher.parameters;
            // SAFETY: every target has a position within the copy's size, and the output has room for every run.
            unsafe {
                launcher.run(Kernel::Copy, all.chunk_count << all.log_chunk_threads)?;
                launcher.run(Kernel::Relink, all.end_target)?;
                launcher.run(Kernel::Cut, all.run_count)?;
            }
            let runs = launcher.download::<Run>(if lead > 0 { 0 } else { all.run_count })?;
            trace.finish()?;

            let run = |[start, rows, row_size, heap_start, heap_end]: Run| {
                (rows > 0).then_some(PlacedRun { start, rows, row_size, heap: heap_start..heap_end })
            };
            let runs = runs.into_iter().filter_map(run).collect();
            let (pointers, levels) = (all.end_target - 1, trace.levels.len());
            Ok((
                memory,
                Packing { heaps_at: all.heaps_at, scratch_at: all.scratch_at, size, pointers, levels, runs },
            ))
        })
    }

    /// As [`checksum`](super::checksum), of all of `memory`.
    pub fn checksum(self, memory: &Allocation) -> Result<Option<u64>> {
        self.attempt(memory.size(), || {
            assert!(memory.bounds().segments().is_none());
            let mut launcher = Launcher::new(memory.backend(), self)?;
            (launcher.parameters.root, launcher.parameters.image_bytes) =
                (memory.bounds().base, memory.size());
            // SAFETY: it reads only those bytes, and adds to the status.
            unsafe { launcher.run(Kernel::Checksum, memory.size() / 8) }?;
            Ok(launcher.status()?.sums[0] as u64)
        })
    }
}

/// As walk.cuh has it.
type Run = [usize; 5];

/// Gives every target its position in a copy, and returns the size of that.
fn place(trace: &mut Trace, run_bytes: usize) -> Result<usize, Stop> {
    let launcher = &mut trace.launcher;
    launcher.parameters.run_bytes = run_bytes;
    for level in trace.levels.iter().rev() {
        (launcher.parameters.first_target, launcher.parameters.end_target) = (level.start, level.end);
        // SAFETY: the trace is complete, and the level below has been weighed.
        unsafe { launcher.scan(Kernel::Weigh, level.len()) }?;
    }
    let targets = trace.levels.last().expect("the root has a level").end;
    launcher.parameters.end_target = targets;
    // SAFETY: all levels have been weighed.
    unsafe { launcher.scan(Kernel::PlaceBlocks, targets) }?;

    let [block_bytes, heap_bytes, scratch_bytes, runs, later_chunks] = trace.finish()?;
    if runs.max(later_chunks) > u32::MAX as usize {
        return Err(Stop::NeedsHost);
    }
    let launcher = &mut trace.launcher;
    (launcher.parameters.heaps_at, launcher.parameters.scratch_at) = (block_bytes, block_bytes + heap_bytes);
    (launcher.parameters.run_count, launcher.parameters.chunk_count) = (runs, targets + later_chunks);
    for level in &trace.levels {
        (launcher.parameters.first_target, launcher.parameters.end_target) = (level.start, level.end);
        // SAFETY: the blocks have been placed, and so has the level above.
        unsafe { launcher.run(Kernel::Place, level.len()) }?;
    }
    let size = block_bytes + heap_bytes + scratch_bytes;
    launcher.parameters.log_chunk_threads = log_chunk_threads(size, targets, later_chunks);
    Ok(size)
}

/// A thread copies a word at a time, so short targets get fewer threads each, and few of a warp's are idle.
fn log_chunk_threads(bytes: usize, targets: usize, later_chunks: usize) -> usize {
    let first_chunk_bytes = bytes.saturating_sub(later_chunks * CHUNK_BYTES) / targets;
    if first_chunk_bytes > 4 * WORD { 3 } else { 2 }
}
