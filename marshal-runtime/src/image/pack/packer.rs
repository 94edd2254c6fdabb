//! Writes a run's elements and its heap, with every pointer at its final address.

use std::ops::Range;

use super::block::{Hole, Run};
use super::inner::GAP;
use super::{Items, Lock, Plan, Referent, SplitLimits};
use crate::error::{BoxedResult, Error, FieldPath};
use crate::image::transpose::to_columns;
use crate::image::tuning::prefetch;
use crate::image::{CopyList, Element, HostType, Sink, Slot};
use crate::layout::{Bounds, Extent, Form, Strips, Type, WORD, aligned};

pub struct Packer<'a, 'v> {
    buffer: &'a mut [u8],
    /// The part of `buffer` that is still free for targets.
    heap: Range<usize>,
    /// The device address of a heap byte, less its offset in `buffer` (wrapping).
    to_address: usize,
    /// Counts the non-null pointers down to the first of `holes`.
    until_hole: usize,
    depth: usize,
    holes: &'a [Hole],
    plan: &'a Plan<'v>,
    bounds: &'a Bounds,
    /// Where the search for the last inner pointer's target has ended.
    inner_cursor: usize,
    /// A table's records, while it is transposed.
    records: Vec<u8>,
    /// Set if the heap is not packed, and its targets are left to a kernel.
    listed: Option<Listed<'a>>,
}

/// A target is not as it was measured.
struct Changed;

struct Listed<'a> {
    list: &'a mut CopyList,
    /// The device addresses that are still free for targets.
    heap: Range<usize>,
}

impl<'a, 'v> Packer<'a, 'v> {
    /// Prepares to pack `run` of an image in `bounds`, with its heap at `heap_at` in `buffer`.
    pub fn new(
        buffer: &'a mut [u8],
        heap_at: usize,
        run: &'a Run,
        plan: &'a Plan<'v>,
        bounds: &'a Bounds,
    ) -> Self {
        let heap = heap_at..heap_at + run.heap.len();
        let to_address = (bounds.base + run.heap.start).wrapping_sub(heap_at);
        let until_hole = run.holes.first().map_or(usize::MAX, |hole| hole.pointer);
        Self {
            buffer,
            heap,
            to_address,
            until_hole,
            depth: 0,
            holes: &run.holes,
            plan,
            bounds,
            inner_cursor: 0,
            records: Vec::new(),
            listed: None,
        }
    }

    /// Packs the rows of `run` into `buffer`, and adds its heap's targets to `list`. `None` if one of them cannot be
    /// listed, and on any error.
    pub fn around_heap(
        buffer: &'a mut [u8],
        run: &'a Run,
        plan: &'a Plan<'v>,
        bounds: &'a Bounds,
        list: &'a mut CopyList,
    ) -> Option<()> {
        let listed = Some(Listed { list, heap: bounds.base + run.heap.start..bounds.base + run.heap.end });
        let mut packer = Self { heap: 0..0, listed, ..Self::new(buffer, 0, run, plan, bounds) };
        plan.blocks[run.block].items.pack(run.rows.clone(), 0, &mut packer).ok()?;
        packer.listed.take().filter(|listed| listed.heap.is_empty()).and_then(|_| packer.finish().ok())
    }

    pub fn finish(self) -> BoxedResult {
        if self.heap.is_empty() && self.holes.is_empty() { Ok(()) } else { Err(changed()) }
    }

    pub fn zero(&mut self, bytes: Range<usize>) {
        self.buffer[bytes].fill(0);
    }

    /// `elements`, with one copy of its loop for each type.
    #[inline(never)]
    pub fn array<'i, I: Items<'i>>(&mut self, items: &I, rows: Range<usize>, offset: usize) -> BoxedResult {
        self.elements(items, rows, offset)
    }

    #[inline(always)]
    fn elements<'i, I: Items<'i>>(&mut self, items: &I, rows: Range<usize>, offset: usize) -> BoxedResult {
        let size = I::TYPE.size;
        let bytes = &mut self.buffer[offset..][..rows.len() * size];
        if const { I::TYPE.flat } {
            return items.pack_flat(rows, bytes);
        }
        bytes.fill(0);
        for (index, row) in rows.enumerate() {
            // If this row starts with a hole, as a holder of a shared target does, later ones will too.
            if const { !matches!(I::FORM, Form::One) } && self.until_hole > 1 {
                items.prefetch(row, self.listed.is_some());
            }
            items.pack(row, &Slot::at(offset + index * size), self)?;
        }
        Ok(())
    }

    /// Packs a member of a group.
    pub fn shared_target<'i, I: Items<'i>>(&mut self, items: I) -> BoxedResult {
        self.target::<I, false>(0, items).map_err(|error| error.unwrap_or_else(changed))
    }

    /// Packs `items`, and `PUTS` their address at `offset`. The error is `None` if they are not as they were measured.
    #[inline]
    fn target<'i, I: Items<'i>, const PUTS: bool>(
        &mut self,
        offset: usize,
        items: I,
    ) -> Result<(), Option<Box<Error>>> {
        let (extent, used) = (items.extent(), items.len() * I::TYPE.size);
        self.until_hole -= 1;
        if self.until_hole == 0
            && let Some(address) = self.next_hole(I::FORM, used, extent.bytes).map_err(|Changed| None)?
        {
            if PUTS {
                self.put_word(offset, address);
            }
            return Ok(());
        }
        // Measuring leaves holes for scratch arrays and for targets this deep, so the value has changed since.
        if const { I::FORM.is_device_only() }
            || (const { !I::TYPE.flat } && self.depth == SplitLimits::DEEPEST_TASK)
        {
            return Err(None);
        }
        let Some(start) = self.take(extent, used, I::FORM) else {
            if const { !PUTS || !I::HOST_LAYOUT.is_known() } {
                return Err(None);
            }
            let of = HostType { ty: I::TYPE, layout: I::HOST_LAYOUT };
            let (room, len) = ((extent.reserved(), extent.align), items.len());
            return self.list(offset, room, of, len, items.address()).ok_or(None);
        };
        if PUTS {
            self.put_word(offset, start.wrapping_add(self.to_address));
        }
        self.depth += usize::from(!I::TYPE.flat);
        if const { I::TYPE.flat || matches!(I::FORM, Form::One) } {
            self.elements(&items, 0..items.len(), start)?;
        } else {
            self.array(&items, 0..items.len(), start)?;
        }
        self.depth -= usize::from(!I::TYPE.flat);
        if const { matches!(I::FORM, Form::Table) } && !I::TYPE.is_one_column() {
            self.transpose(I::TYPE, start, items.len(), extent.rows);
        }
        Ok(())
    }

    /// Allocates a target in the heap and zeroes its padding. The caller writes the first `used` bytes.
    #[inline(always)]
    fn take(&mut self, extent: Extent, used: usize, form: Form) -> Option<usize> {
        let (from, to) = (self.heap.start, self.heap.start + extent.reserved());
        if to > self.heap.end {
            return None;
        }
        self.heap.start = to;
        prefetch::buffer(&self.buffer[from..to]);
        if extent.align == WORD && form != Form::Buffer {
            self.put_word(to - WORD, 0);
            return Some(from);
        }
        let address = from.wrapping_add(self.to_address);
        let start = from + (address.wrapping_neg() & (extent.align - 1));
        self.zero(from..start);
        self.zero(start + used..to);
        Some(start)
    }

    /// As `take`, for the target at `host` that is left to a kernel. It puts the address at `offset`. An `Extent`
    /// would be passed in memory, and so be stored for every target.
    #[inline(never)]
    fn list(
        &mut self,
        offset: usize,
        (reserved, align): (usize, usize),
        of: HostType,
        len: usize,
        host: usize,
    ) -> Option<()> {
        let Listed { list, heap } = self.listed.as_mut()?;
        let address = aligned(heap.start, align);
        heap.start += reserved;
        (heap.start <= heap.end && list.add(of, len, host, address)).then(|| self.put_word(offset, address))
    }

    /// Packs a value that may be gone before a kernel could copy its targets. Any error will do for that, since the run
    /// is then packed again.
    #[inline(always)]
    fn short_lived<T: Element + ?Sized>(&mut self, slot: &Slot, value: &T) -> BoxedResult {
        if const { !T::MARSHAL_TYPE.flat } && self.listed.is_some() {
            return Err(Error::Incomplete.into());
        }
        T::marshal_pack(value, slot, self)
    }

    /// The address of the next hole's target, or `None` if that comes next in the heap.
    #[cold]
    fn next_hole(&mut self, form: Form, used: usize, bytes: usize) -> Result<Option<usize>, Changed> {
        let (hole, later) = self.holes.split_first().expect("no run has `usize::MAX` pointers");
        (self.until_hole, self.holes) =
            (later.first().map_or(usize::MAX, |next| next.pointer - hole.pointer), later);
        if !self.plan.is_unchanged(hole, (form, used, bytes)) {
            return Err(Changed);
        }
        let address = self.plan.address_of(hole, self.bounds);
        if address.is_none() {
            self.take(Extent { rows: 0, bytes: GAP, align: WORD }, 0, Form::Array).ok_or(Changed)?;
        }
        Ok(address)
    }

    fn transpose(&mut self, ty: &'static Type, start: usize, len: usize, stride: usize) {
        let table = &mut self.buffer[start..][..stride * ty.size];
        table[..len * ty.size].clone_into(&mut self.records);
        if stride > len {
            table.fill(0);
        }
        to_columns(&Strips::of(ty), &self.records, ty.size, table, 0);
    }
}

impl<'v> Sink<'v> for Packer<'_, '_> {
    const WRITES: bool = true;

    #[inline(always)]
    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.buffer[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    #[inline(always)]
    fn point<I: Items<'v>>(&mut self, slot: &Slot, items: I) -> BoxedResult {
        if I::FORM.is_null(items.room()) {
            return Ok(());
        }
        // `target` is not given the slot, so that its trail is built only if there is an error.
        self.target::<I, true>(slot.offset, items)
            .map_err(|error| error.unwrap_or_else(|| self.refuse(slot, CHANGED.to_owned())))
    }

    #[inline(always)]
    fn temporary<T: Element + 'v>(&mut self, slot: &Slot, value: T) -> BoxedResult {
        self.short_lived(slot, &value)
    }

    fn refer(&mut self, slot: &Slot, referent: Referent) -> BoxedResult {
        let address = self.plan.referents.address(referent, self.bounds, &mut self.inner_cursor);
        let address = address.map_err(|reason| self.refuse(slot, reason.to_owned()))?;
        self.put_word(slot.offset, address);
        Ok(())
    }

    fn locked<L: Lock>(&mut self, slot: &Slot, lock: &'v L) -> BoxedResult {
        let plan = self.plan;
        if let Some(value) = plan.locks.as_ref().and_then(|locks| locks.held(lock)) {
            return L::Value::marshal_pack(value, slot, self);
        }
        let guard = lock.acquire().map_err(|reason| self.refuse(slot, reason))?;
        self.short_lived::<L::Value>(slot, &guard)
    }
}

#[cold]
fn changed() -> Box<Error> {
    Error::value(&FieldPath::default(), CHANGED).into()
}

const CHANGED: &str = "it changed between being measured and being packed; \
                       an adapter, `len` or `capacity` must give the same answer every time";
