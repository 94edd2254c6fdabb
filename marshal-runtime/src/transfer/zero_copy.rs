//! Moves arrays that are in pinned memory with no staging: the host sends a list of them, and a kernel copies.

#![allow(unsafe_code)]

use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;

use super::lines::Bus;
use crate::backend::{Allocation, Direction};
use crate::error::{Error, Result};
use crate::image::CopyList;
use crate::image::pack::{ListedRuns, Plan};
use crate::layout::Span;
use crate::walk::card::HostCopies;

/// An upload's first list has about this many bytes, so that the bus starts early. Each later one has twice as many.
const FIRST_LIST_BYTES: usize = 32 << 10;

/// The kernels of one transfer. Dropping it waits for them.
pub struct ZeroCopy<'a> {
    bus: Bus<'a>,
    memory: &'a Allocation,
    direction: Direction,
    lists_sent: AtomicUsize,
    state: Mutex<State<'a>>,
}

#[derive(Default)]
struct State<'a> {
    /// Made for the first list.
    copies: Option<HostCopies<'a>>,
    /// Whether a list has been left out.
    is_incomplete: bool,
}

impl<'a> ZeroCopy<'a> {
    pub fn new(bus: Bus<'a>, memory: &'a Allocation, direction: Direction) -> Self {
        Self { bus, memory, direction, lists_sent: 0.into(), state: Mutex::default() }
    }

    /// Queues the copies of `list`, and of `rows` to their `spans`. A card that is full or has no kernel leaves them out.
    ///
    /// # Safety
    ///
    /// The device's side of `list` is in the memory. The host's stays borrowed until `self` is dropped, and mutably if
    /// it is written.
    pub unsafe fn start(&self, list: &CopyList, rows: &[u8], spans: &[Span]) -> Result<()> {
        let backend = self.memory.backend();
        let parts = [bytemuck::cast_slice(&list.chunks), bytemuck::cast_slice(&list.byte_maps), rows];
        let (maps_at, rows_at) = (parts[0].len(), parts[0].len() + parts[1].len());
        let staging = match Allocation::workspace(backend, rows_at + rows.len()) {
            Err(Error::OutOfMemory { .. }) => None,
            staging => Some(staging?),
        };
        staging.iter().try_for_each(|staging| self.bus.ring.send_list(staging, &parts, &self.lists_sent))?;
        let state = &mut *self.state.lock();
        if state.copies.is_none() && !state.is_incomplete {
            state.copies = HostCopies::new(backend, self.bus.card)?;
        }
        let (Some(copies), Some(staging)) = (&mut state.copies, staging) else {
            state.is_incomplete = true;
            return Ok(());
        };
        let spans = Vec::from_iter(spans.iter().map(|span| Span { host: rows_at + span.host, ..*span }));
        self.memory.copy_from(&staging, &spans)?;
        let base = staging.bounds().base;
        // SAFETY: the list is queued before the kernel, and its free after it. The caller vouches for what it names.
        unsafe { copies.start(self.direction, [base, base + maps_at], list.chunks.len()) }?;
        backend.count_zero_copy(self.direction, list.bytes + rows.len(), list.bytes);
        Ok(())
    }

    /// Waits for the copies. False if any was left out.
    pub fn finish(self) -> Result<bool> {
        let State { copies, is_incomplete, .. } = self.state.into_inner();
        Ok(copies.map_or(Ok(true), HostCopies::finish)? && !is_incomplete)
    }
}

/// Sends the runs of `plan` whose arrays are pinned, and returns their numbers in ascending order.
pub fn upload(bus: Bus, memory: &Allocation, plan: &Plan) -> Result<Vec<usize>> {
    let Some(pinned) =
        bus.pinned_memory(memory, plan.stats.bytes).filter(|_| memory.bounds().segments().is_none())
    else {
        return Ok(Vec::new());
    };
    let (mut groups, mut room, mut limit) = (Vec::<Vec<usize>>::new(), 0, FIRST_LIST_BYTES);
    for (run, bytes) in plan.listable_runs(&**pinned, bus.card.least_bytes) {
        if groups.is_empty() || bytes > room {
            groups.push(Vec::new());
            room = limit.min(bus.ring.buffer_bytes());
            limit = 2 * room;
        }
        groups.last_mut().expect("there is one").push(run);
        room = room.saturating_sub(bytes);
    }
    if groups.is_empty() {
        return Ok(Vec::new());
    }
    // For the padding, which no list has.
    memory.fill(0..plan.stats.bytes, None)?;
    let copies = ZeroCopy::new(bus, memory, Direction::ToDevice);
    let sent = bus.ring.workers.map(groups, |runs| {
        let ListedRuns { runs, rows, spans, list } = plan.list(runs, memory.bounds(), pinned);
        if runs.is_empty() {
            return Ok(runs);
        }
        // SAFETY: the plan has placed the arrays in `memory`, and borrows them for longer than `copies` lives.
        unsafe { copies.start(&list, &rows, &spans) }.map(|()| runs)
    })?;
    Ok(if copies.finish()? { sent.concat() } else { Vec::new() })
}
