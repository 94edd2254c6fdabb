//! Turns fetched bytes into values.
//!
//! A pointer whose target has been fetched is followed at once. Any other becomes a
//! pending [`Read`] for the next wave, so unmoved pointers are fast and moved ones still right.

use std::ops::Range;

use super::Read;
use super::context::ReadContext;
use super::deferred::Agenda;
use super::limits::Spent;
use super::order::Scope;
use super::placeholder::Placeholders;
use super::waiting::Waiting;
use crate::error::{BoxedResult, Error, FieldPath, Step, Trail};
use crate::image::element::{MOST_LEVELS, too_deep};
use crate::image::pack::Erased;
use crate::image::tuning::prefetch;
use crate::image::{CopyList, Element, HostType, Source, as_bytes_mut, no_resident, unstaged};
use crate::layout::{Bounds, Form, Region, Type};
use crate::workers::WorkerPool;

/// Pointers deeper than this are queued, so that the stack stays small.
const DEPTH: usize = 32;
/// A reader charges the shared `ReadLimits` in steps of this many bytes, so that threads rarely contend.
pub(super) const REPORT_BYTES: usize = 256 << 10;
/// Bytes charged against the aliasing limit for each queued read. An 8-byte target adds 32 to the limit and
/// is charged 8 itself, so any more could refuse a valid chain of pointers.
const QUEUED_READ_BYTES: usize = 24;
/// A larger target is left for the next wave even if it has been fetched, so that threads share it.
const FOLLOWED_BYTES: usize = 256 << 10;

/// Fetched bytes, and where in the image they are from.
#[derive(Clone, Copy, Default)]
pub struct Window<'w> {
    pub at: usize,
    pub bytes: &'w [u8],
}

impl<'w> Window<'w> {
    #[inline(always)]
    pub fn get(&self, range: Range<usize>) -> Option<&'w [u8]> {
        self.bytes.get(range.start.checked_sub(self.at)?..range.end - self.at)
    }
}

pub struct Reader<'v, 'w> {
    pub(super) context: &'w ReadContext<'v, 'w>,
    pub(crate) placeholders: Placeholders,
    /// A copy of `context.bounds`, which saves a load for each pointer followed.
    pub(super) bounds: &'w Bounds,
    /// The bytes in which pointers are followed.
    windows: [Window<'w>; 2],
    /// The path and level of the read being completed.
    path: FieldPath,
    level: usize,
    /// Where the elements being read are: their position in the image, the depth of recursion, and the scope
    /// of deferred work that they belong to.
    pub(super) position: usize,
    depth: usize,
    pub(super) scope: Scope,
    pub(super) agenda: Agenda<'v, 'w>,
    unreported: Spent,
    /// Counts queued reads and `Arc` holders, so that a conversion can tell whether its parts are complete.
    pub(super) unfinished: usize,
    /// Reads whose bytes are in the windows, but which were too deep or too large to do at once.
    postponed: Vec<Read<'v>>,
    /// Reads whose bytes are not in the windows, for the next wave.
    missed: Vec<Read<'v>>,
    /// Those that a kernel is to complete instead.
    list: Option<CopyList>,
    pub(super) waiting: Waiting<'v>,
}

impl<'v, 'w> Reader<'v, 'w> {
    pub(crate) fn new(context: &'w ReadContext<'v, 'w>, windows: [Window<'w>; 2]) -> Self {
        let (path, unreported, postponed, missed) = Default::default();
        let mut placeholders = Placeholders::new();
        placeholders.arcs = context.placeholder_arcs.lock().pop().unwrap_or_default();
        let (level, position, depth, scope, unfinished) = (0, 0, 0, 0, 0);
        Self {
            context,
            placeholders,
            bounds: context.bounds,
            windows,
            path,
            level,
            position,
            depth,
            scope,
            agenda: Agenda::new(&context.deferred),
            unreported,
            unfinished,
            postponed,
            missed,
            list: None,
            waiting: Vec::new(),
        }
    }

    /// Completes `pending` from its fetched `bytes`, and every read that it leads to within the windows.
    pub fn complete(&mut self, read: Read<'v>, bytes: &'w [u8]) -> BoxedResult {
        self.fill(read, bytes).and_then(|()| self.complete_postponed())
    }

    fn fill(&mut self, read: Read<'v>, bytes: &'w [u8]) -> BoxedResult {
        (self.path, self.position) = (read.path, read.region.start());
        (self.level, self.scope) = (read.level, read.scope);
        read.target.fill(&read.region, bytes, read.index, self)
    }

    pub(super) fn complete_postponed(&mut self) -> BoxedResult {
        while let Some(read) = self.postponed.pop() {
            let bytes = self.fetched(&read.region).expect("it was in a window when it was put off");
            self.fill(read, bytes)?;
        }
        Ok(())
    }

    /// How many pointers lead from the read's start to the elements being read.
    pub(super) fn level(&self) -> usize {
        self.level + self.depth
    }

    /// Goes on at a pointer of the root's scope, whose path and position are not known.
    pub(super) fn start_at(&mut self, level: usize) {
        self.path.clear();
        (self.level, self.position, self.scope) = (level, 0, 0);
    }

    /// The reads that are left for the next wave.
    pub fn finish(mut self) -> BoxedResult<Vec<Read<'v>>> {
        self.report(&Source::new(&[]))?;
        if !self.placeholders.recycler.is_unused() {
            self.context.recyclers.lock().push(self.placeholders.recycler);
        }
        if !self.placeholders.arcs.is_empty() {
            self.context.placeholder_arcs.lock().push(self.placeholders.arcs);
        }
        if let Some(list) = self.list.filter(|list| !list.chunks.is_empty()) {
            self.context.lists.lock().push(list);
        }
        if !self.waiting.is_empty() {
            self.context.waiting.lock().push(self.waiting);
        }
        Ok(self.missed)
    }

    /// Whether `upload_only` members are left alone here. What is shared or converted may be built anew, and is read whole.
    #[inline]
    pub fn skips_upload_only(&self) -> bool {
        self.has_existing_value() && self.scope == 0
    }

    pub(crate) fn has_existing_value(&self) -> bool {
        self.context.options.is_existing
    }

    /// The value's resident that the pointer in `source` leads to.
    pub(crate) fn resident(&self, source: &Source, ty: &'static Type) -> BoxedResult<Erased> {
        let found = self.context.options.residents.and_then(|residents| residents.find(source.word(0), ty));
        found.ok_or_else(|| self.refuse(source, no_resident(source.word(0))))
    }

    pub(crate) fn workers(&self) -> &'w WorkerPool {
        self.context.workers
    }

    #[cold]
    pub fn refuse(&self, source: &Source, reason: impl Into<String>) -> Box<Error> {
        Error::data(&self.path_to(source), reason).into()
    }

    pub fn path_to(&self, source: &Source) -> FieldPath {
        self.path.along(&source.trail)
    }

    pub(super) fn within(
        &mut self,
        scope: Scope,
        read: impl FnOnce(&mut Self) -> BoxedResult,
    ) -> BoxedResult {
        let outer = std::mem::replace(&mut self.scope, scope);
        let outcome = read(self);
        self.scope = outer;
        outcome
    }

    /// Checks the pointer in `source`. Nothing may be allocated for its target before this.
    #[inline(always)]
    pub fn locate(
        &mut self,
        source: &Source,
        ty: &'static Type,
        len: usize,
        stride: Option<usize>,
    ) -> BoxedResult<Region> {
        let region = self.bounds.locate(ty, source.word(0), len, stride);
        let region = region.map_err(|reason| self.refuse(source, reason))?;
        if !ty.flat && len > 0 && region.start() <= self.position {
            self.context.limits.note_target(region.start()).map_err(|reason| self.refuse(source, reason))?;
        }
        self.unreported.followed_bytes += region.bytes();
        if ty.size == 0 {
            self.unreported.empty_elements = self.unreported.empty_elements.saturating_add(len);
        }
        if self.unreported.followed_bytes >= REPORT_BYTES
            || (ty.size == 0 && self.unreported.empty_elements >= REPORT_BYTES)
        {
            self.report(source)?;
        }
        Ok(region)
    }

    /// Checks the pointer to a scratch array, which a repacked copy leaves in the original.
    pub fn check_scratch(&self, source: &Source, ty: &'static Type, len: usize) -> BoxedResult {
        let region = self.context.original.locate(ty, source.word(0), len, None);
        region.map(drop).map_err(|reason| self.refuse(source, reason))
    }

    /// Checks the pointer to `len` elements without following it.
    pub fn check_pointer(&self, source: &Source, ty: &'static Type, len: usize) -> BoxedResult {
        let region = self.bounds.locate(ty, source.word(0), len, None);
        region.map(drop).map_err(|reason| self.refuse(source, reason))
    }

    /// Charges the aliasing limit for bytes that were examined to find a length.
    pub(super) fn charge(&mut self, source: &Source, bytes: usize) -> BoxedResult {
        self.unreported.followed_bytes += bytes;
        if self.unreported.followed_bytes >= REPORT_BYTES { self.report(source) } else { Ok(()) }
    }

    #[cold]
    pub(super) fn report(&mut self, source: &Source) -> BoxedResult {
        self.unreported.placeholder_bytes = std::mem::take(&mut self.placeholders.boxed_bytes);
        self.context
            .limits
            .charge(std::mem::take(&mut self.unreported))
            .map_err(|reason| self.refuse(source, reason))
    }

    #[inline(always)]
    pub(super) fn fetched(&self, region: &Region) -> Option<&'w [u8]> {
        self.windows[0].get(region.hull()).or_else(|| self.windows[1].get(region.hull()))
    }

    /// As many of the first elements of `region` as have been fetched.
    #[inline]
    pub(super) fn fetched_front(&self, region: &Region) -> &'w [u8] {
        let rest = |window: &Window<'w>| window.bytes.get(region.start().checked_sub(window.at)?..);
        let bytes = self.windows.iter().filter_map(rest).max_by_key(|bytes| bytes.len()).unwrap_or_default();
        &bytes[..region.bytes().min(bytes.len() - bytes.len() % region.ty.size)]
    }

    /// Whether elements of `ty` in these fetched `bytes` are read now rather than queued.
    #[inline(always)]
    pub(super) fn can_enter(&self, ty: &Type, bytes: &[u8]) -> bool {
        bytes.len() <= FOLLOWED_BYTES && (ty.flat || self.depth < DEPTH)
    }

    /// Runs `read` on the target at `start`.
    pub(super) fn inside(
        &mut self,
        start: usize,
        read: impl FnOnce(&mut Self) -> BoxedResult,
    ) -> BoxedResult {
        let outer = std::mem::replace(&mut self.position, start);
        self.depth += 1;
        read(self)?;
        self.depth -= 1;
        self.position = outer;
        Ok(())
    }

    /// Fills `items`, which are as many as `region` has, now or in a later wave.
    #[inline(always)]
    pub fn follow<T: Element>(&mut self, source: &Source, region: Region, items: &'v mut [T]) -> BoxedResult {
        self.follow_as::<T, false>(source, region, items)
    }

    /// As `follow`. If `ONE`, the one item is a box's target, which has no index in paths.
    #[inline(always)]
    pub fn follow_as<T: Element, const ONE: bool>(
        &mut self,
        source: &Source,
        region: Region,
        items: &'v mut [T],
    ) -> BoxedResult {
        let form = if ONE { Form::One } else { Form::Array };
        if const { T::MARSHAL_TYPE.size == 0 } {
            return self.records(&source.trail, &[], items, (form != Form::One).then_some(0));
        }
        if region.len == 0 {
            return Ok(());
        }
        match self.fetched(&region).filter(|bytes| bytes.len() <= FOLLOWED_BYTES) {
            Some(bytes) if const { T::MARSHAL_TYPE.flat } || self.depth < DEPTH => {
                let records = region.is_transposed().then(|| unstaged(&region, bytes));
                let (bytes, start) = (records.as_deref().unwrap_or(bytes), region.start());
                self.enter::<T, ONE>(&source.trail, start, bytes, items)
            }
            bytes => self.follow_later(source, region, items, form, bytes.is_some()),
        }
    }

    /// Reads the target at `start` from its `records`. The recursion goes through this function, so its
    /// arguments are kept few enough to fit in registers.
    #[inline]
    fn enter<T: Element, const ONE: bool>(
        &mut self,
        pointer: &Trail,
        start: usize,
        records: &[u8],
        items: &'v mut [T],
    ) -> BoxedResult {
        let items = if ONE { &mut items[..1] } else { items };
        let outer = self.position;
        if const { !T::MARSHAL_TYPE.flat } {
            (self.position, self.depth) = (start, self.depth + 1);
        }
        if const { ONE || T::MARSHAL_PACKS_AS_IS } {
            self.records(pointer, records, items, None)?;
        } else {
            self.array(pointer, records, items, Some(0))?;
        }
        if const { !T::MARSHAL_TYPE.flat } {
            (self.position, self.depth) = (outer, self.depth - 1);
        }
        Ok(())
    }

    #[inline(never)]
    fn follow_later<T: Element>(
        &mut self,
        source: &Source,
        region: Region,
        items: &'v mut [T],
        form: Form,
        is_fetched: bool,
    ) -> BoxedResult {
        if const { T::MARSHAL_HOST_LAYOUT.is_known() } && !is_fetched {
            assert_eq!(items.len(), region.len);
            let of = HostType { ty: T::MARSHAL_TYPE, layout: T::MARSHAL_HOST_LAYOUT };
            if self.leave_to_a_kernel(of, &region, items.as_mut_ptr().expose_provenance()) {
                return Ok(());
            }
        }
        self.enqueue(source, Read::elements(region, items, form, self.path_to(source)), is_fetched)
    }

    /// Lists the read of `region` into the elements at `host`, if those are pinned.
    #[inline(never)]
    fn leave_to_a_kernel(&mut self, of: HostType, region: &Region, host: usize) -> bool {
        let Some(pinned) = self.context.options.pinned.filter(|_| !region.is_transposed()) else {
            return false;
        };
        let list = self.list.get_or_insert_with(|| CopyList::new(pinned.clone()));
        let is_listed = list.add(of, region.len, host, self.bounds.address_of(region.start()));
        self.unfinished += usize::from(is_listed);
        is_listed
    }

    #[inline(never)]
    pub(super) fn enqueue(
        &mut self,
        source: &Source,
        mut pending: Read<'v>,
        is_fetched: bool,
    ) -> BoxedResult {
        let level = self.level() + 1;
        if level > MOST_LEVELS && !pending.region.ty.flat {
            return Err(self.refuse(source, too_deep()));
        }
        if !is_fetched {
            self.context
                .limits
                .note_missed(pending.region.start())
                .map_err(|reason| self.refuse(source, reason))?;
        }
        // A queued read is far larger than its pointer. The duplicate check and the charge below keep the
        // queue in proportion to the image.
        if !pending.region.ty.flat && pending.region.start() > self.position {
            self.context
                .limits
                .note_target(pending.region.start())
                .map_err(|reason| self.refuse(source, reason))?;
        }
        self.unreported.followed_bytes += QUEUED_READ_BYTES;
        self.unfinished += 1;
        (pending.level, pending.scope) = (level, self.scope);
        if is_fetched { &mut self.postponed } else { &mut self.missed }.push(pending);
        Ok(())
    }

    /// `records`, with one copy of its loop for each type.
    #[inline(never)]
    pub(super) fn array<T: Element>(
        &mut self,
        pointer: &Trail,
        bytes: &[u8],
        items: &'v mut [T],
        index: Option<usize>,
    ) -> BoxedResult {
        self.records(pointer, bytes, items, index)
    }

    /// Unpacks an array's `bytes`. `index` is the first element's index in field paths; a box's target has none.
    #[inline(always)]
    pub(crate) fn records<T: Element>(
        &mut self,
        pointer: &Trail,
        bytes: &[u8],
        items: &'v mut [T],
        index: Option<usize>,
    ) -> BoxedResult {
        let size = T::MARSHAL_TYPE.size;
        if const { T::MARSHAL_PACKS_AS_IS } {
            as_bytes_mut(items).ok().expect("it packs as it is").copy_from_slice(bytes);
            return Ok(());
        }
        // Plain loops, since each type gets its own copy of any iterator adapter. An adapter that stores nothing still
        // has something to restore, so a size of zero is not left out.
        let (mut items, mut bytes, mut row) = (items, bytes, index.unwrap_or(0));
        assert!(bytes.len() >= items.len() * size);
        while let ([item, rest @ ..], Some((record, later))) = (items, bytes.split_at_checked(size)) {
            prefetch::value(item);
            prefetch::later_target(rest, 0, self.list.is_some());
            prefetch::later_text(rest);
            prefetch::buffer(record);
            let trail = pointer.then(index.and(Some(Step::Index(row))));
            T::marshal_unpack(item, &Source { bytes: record, trail }, self)?;
            (items, bytes, row) = (rest, later, row + 1);
        }
        Ok(())
    }
}
