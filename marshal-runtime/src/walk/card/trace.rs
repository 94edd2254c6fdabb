//! Has the card list a value's targets. The host waits once for each level, to learn the size of the next.

#![allow(unsafe_code)]

use std::ops::Range;

use super::abi::{CLAIM_BYTES, Kernel, Parameters, TABLE_FULL, TARGET_BYTES};
use super::launch::Launcher;
use super::{CardSettings, Stop};
use crate::backend::Allocation;
use crate::image::unpack::allowance;
use crate::layout::{Reach, Schema, Span};
use crate::walk::renaming::ResidentRecord;
use crate::walk::{BYTES_PER_TARGET, Image, Purpose};

/// A level takes as long as the host does to fetch and walk this many bytes.
const BYTES_PER_LEVEL: usize = 64 << 10;
const LEAST_LEVELS: usize = 64;
/// The card numbers targets, and entries of its hash table, in 32 bits.
const MOST_TARGETS: usize = 1 << 30;

/// Targets that have all been checked, on the card.
pub struct Trace<'a> {
    pub launcher: Launcher<'a>,
    /// The targets of each level, the root's first.
    pub levels: Vec<Range<usize>>,
    /// Starts with the card's copy of the renaming.
    tables: Allocation,
}

/// What a trace is for, beside its image.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub purpose: Purpose,
    pub schema: &'a Schema,
    /// For a report: `ReportEntry`s, in which every pointer of every row has one.
    pub report_table: &'a [[u32; 2]],
    /// For a clone: where it is, and the address that its pointers are to have for that.
    pub copy: (usize, usize),
    pub is_to_portable: bool,
}

impl<'a> Request<'a> {
    pub fn new(purpose: Purpose, schema: &'a Schema) -> Self {
        Self { purpose, schema, report_table: &[], copy: (0, 0), is_to_portable: false }
    }
}

impl<'a> Trace<'a> {
    /// # Safety
    ///
    /// The schema is that of the image. A clone has as many bytes as the image.
    pub unsafe fn new(image: Image<'a>, settings: CardSettings, request: Request) -> Result<Self, Stop> {
        // A clone lists only the targets that hold pointers, which are few unless the type is recursive.
        let is_few = request.purpose == Purpose::Clone && !Reach::of(image.root.ty).is_recursive;
        let mut capacity = if is_few { image.pointers.min(1024) } else { image.pointers } + 16;
        while capacity.max(image.root.len) < MOST_TARGETS {
            let mut trace = Self::prepare(image, settings, request, capacity)?;
            // SAFETY: `prepare` has filled in the parameters, and the caller vouches for the rest.
            let Some(wanted) = (unsafe { trace.list_levels(image.bounds.size) })? else {
                trace.note_residents(image)?;
                return Ok(trace);
            };
            if capacity > allowance(image.bounds.size) / BYTES_PER_TARGET {
                break;
            }
            capacity = wanted.max(4 * capacity);
        }
        Err(Stop::NeedsHost)
    }

    fn prepare(
        image: Image<'a>,
        settings: CardSettings,
        request: Request,
        capacity: usize,
    ) -> Result<Self, Stop> {
        let (Image { memory, bounds, .. }, Request { purpose, schema, .. }) = (image, request);
        let in_memory = |at| memory.bounds().address_of(at);
        let segments: Vec<_> = bounds
            .by_address()
            .iter()
            .map(|segment| [segment.address, segment.bytes, in_memory(segment.at), segment.at])
            .collect();
        let has_claims = matches!(purpose, Purpose::Report | Purpose::Write) || schema.has_shared_targets();
        let claim_count = if has_claims { (2 * capacity).next_power_of_two() } else { 0 };

        let renaming = image.residents.table();
        let mut launcher = Launcher::new(memory.backend(), settings)?;
        let [residents, nodes, operations, segment_table, report_table] = launcher.upload([
            bytemuck::cast_slice(&renaming),
            bytemuck::cast_slice(&schema.nodes),
            bytemuck::cast_slice(&schema.operations),
            bytemuck::cast_slice(&segments),
            bytemuck::cast_slice(request.report_table),
        ])?;
        let tables = launcher.newest().clone();
        launcher.parameters = Parameters {
            nodes,
            operations,
            segments: segment_table,
            segment_count: segments.len(),
            root: in_memory(image.root.start()),
            root_len: image.root.len,
            image_bytes: bounds.size,
            empty_elements: bounds.empty_elements,
            purpose: purpose as usize,
            checks_values: image.checks.values.into(),
            is_from_portable: image.is_portable.into(),
            is_to_portable: request.is_to_portable.into(),
            residents,
            resident_count: renaming.len(),
            targets: launcher.allocate(capacity * TARGET_BYTES)?,
            capacity,
            claims: if has_claims { launcher.zeroed(claim_count * CLAIM_BYTES)? } else { 0 },
            claim_count,
            report_table,
            end_target: 1,
            end_slot: schema.root_slots() * image.root.len,
            copy: request.copy.0,
            copy_address: request.copy.1,
            ..launcher.parameters
        };
        Ok(Self { launcher, levels: Vec::from_iter(Some(0..1)), tables })
    }

    fn note_residents(&self, image: Image) -> Result<(), Stop> {
        let mut table = vec![ResidentRecord::default(); self.launcher.parameters.resident_count];
        if !table.is_empty() {
            let bytes = bytemuck::cast_slice_mut(&mut table);
            self.tables.read(&[Span::line(0..bytes.len(), 0)], bytes)?;
            image.residents.note_held(&table);
        }
        Ok(())
    }

    /// `Some` if the trace needs room for at least so many targets, and must start again.
    ///
    /// # Safety
    ///
    /// The parameters are as `prepare` has left them, for a valid request.
    unsafe fn list_levels(&mut self, image_bytes: usize) -> Result<Option<usize>, Stop> {
        let (launcher, mut spent_bytes, mut has_claimed) = (&mut self.launcher, 0usize, false);
        // SAFETY: it is the first kernel of a walk.
        unsafe { launcher.run(Kernel::Begin, 1) }?;
        while let slots @ 1.. = launcher.parameters.end_slot - launcher.parameters.first_slot {
            if self.levels.len() > LEAST_LEVELS + image_bytes / BYTES_PER_LEVEL {
                return Err(Stop::NeedsHost);
            }
            has_claimed = launcher.parameters.claim_count > 0;
            // SAFETY: the level's targets have been listed, with these slots, and all were valid.
            unsafe {
                if has_claimed {
                    launcher.run(Kernel::Claim, slots)?;
                }
                launcher.scan(Kernel::List, slots)?;
            }
            let status = launcher.status()?;
            let ([targets, next_slots, bytes, ..], level) = (status.sums, &mut launcher.parameters);
            spent_bytes = spent_bytes.saturating_add(bytes);
            if status.failures == TABLE_FULL {
                return Ok(Some(0));
            } else if status.failures != 0 || spent_bytes > allowance(image_bytes) {
                return Err(Stop::NeedsHost);
            } else if level.end_target + targets > level.capacity {
                return Ok(Some(level.end_target + targets));
            }
            (level.first_target, level.end_target) = (level.end_target, level.end_target + targets);
            (level.first_slot, level.end_slot) = (level.end_slot, level.end_slot + next_slots);
            self.levels.extend((targets > 0).then_some(level.first_target..level.end_target));
        }
        if has_claimed {
            // SAFETY: all levels have been listed.
            unsafe { launcher.run(Kernel::Join, launcher.parameters.end_target) }?;
            self.finish()?;
        }
        Ok(None)
    }

    /// Waits for the kernels so far, and gives the last scan's totals unless one has failed.
    pub fn finish(&self) -> Result<[usize; 5], Stop> {
        let status = self.launcher.status()?;
        if status.failures == 0 { Ok(status.sums) } else { Err(Stop::NeedsHost) }
    }
}
