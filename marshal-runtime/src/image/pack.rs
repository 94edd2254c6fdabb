//! Writes a run's elements and its heap, with every pointer at its final address.

use std::ops::Range;

use super::element::{Element, Sink, Slot, as_bytes};
use super::measure::{Block, Hole, Run};
use super::prefetch;
use super::transpose::to_columns;
use crate::error::{Error, FieldPath, Walk};
use crate::layout::{Extent, Form, Strips, Type, WORD};

pub struct Packer<'a, 'v> {
    buffer: &'a mut [u8],
    /// The part of `buffer` that is still free for targets.
    heap: Range<usize>,
    /// Added to a heap position in `buffer`, with wrapping, gives its device address.
    to_address: usize,
    pointers: usize,
    holes: &'a [Hole],
    blocks: &'a [Block<'v>],
    base: usize,
}

impl<'a, 'v> Packer<'a, 'v> {
    /// Prepares to pack `run` of an image at `base`, with its heap at `heap_at` in `buffer`.
    pub fn new(
        buffer: &'a mut [u8],
        heap_at: usize,
        run: &'a Run,
        blocks: &'a [Block<'v>],
        base: usize,
    ) -> Self {
        let heap = heap_at..heap_at + run.heap.len();
        let to_address = (base + run.heap.start).wrapping_sub(heap_at);
        Self { buffer, heap, to_address, pointers: 0, holes: &run.holes, blocks, base }
    }

    pub fn finish(self) -> Walk {
        if self.heap.is_empty() && self.holes.is_empty() { Ok(()) } else { Err(changed()) }
    }

    pub fn zero(&mut self, bytes: Range<usize>) {
        self.buffer[bytes].fill(0);
    }

    #[inline(always)]
    pub fn elements<T: Element>(&mut self, items: &[T], offset: usize) -> Walk {
        let size = T::DEVICE_TYPE.size;
        let bytes = &mut self.buffer[offset..][..items.len() * size];
        if T::DEVICE_TYPE.flat {
            pack_flat(items, bytes);
            return Ok(());
        }
        bytes.fill(0);
        for (index, item) in items.iter().enumerate() {
            prefetch::value(item);
            T::pack(item, &Slot::at(offset + index * size), self)?;
        }
        Ok(())
    }

    /// Takes room for a target of which the caller writes the first `used` bytes.
    #[inline(always)]
    fn take(&mut self, extent: Extent, used: usize) -> Walk<usize> {
        let (from, to) = (self.heap.start, self.heap.start + extent.reserved());
        if to > self.heap.end {
            return Err(changed());
        }
        self.heap.start = to;
        if extent.align == WORD {
            self.put_word(to - WORD, 0);
            return Ok(from);
        }
        let address = from.wrapping_add(self.to_address);
        let start = from + (address.wrapping_neg() & (extent.align - 1));
        self.zero(from..start);
        self.zero(start + used..to);
        Ok(start)
    }

    fn transpose(&mut self, ty: &Type, start: usize, len: usize, stride: usize) {
        let table = &mut self.buffer[start..][..stride * ty.size];
        let records = table[..len * ty.size].to_vec();
        table.fill(0);
        to_columns(&Strips::of(ty), &records, ty.size, table, 0);
    }
}

impl<'v> Sink<'v> for Packer<'_, '_> {
    const WRITES: bool = true;

    #[inline(always)]
    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.buffer[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    #[inline]
    fn point<T: Element>(&mut self, slot: &Slot, items: &'v [T], form: Form) -> Walk {
        if form.is_null(items.len()) {
            return Ok(());
        }
        let ty = T::DEVICE_TYPE;
        self.pointers += 1;
        if let [hole, later @ ..] = self.holes
            && hole.pointer == self.pointers
        {
            let block = &self.blocks[hole.block];
            if block.len * block.ty.size != items.len() * ty.size {
                return Err(changed());
            }
            self.holes = later;
            self.put_word(slot.offset, self.base + block.at);
            return Ok(());
        }
        items.first().inspect(|first| prefetch::value(*first));
        prefetch::buffer(&self.buffer[self.heap.start..]);
        let extent = Extent::of(ty, items.len(), form);
        let start = self.take(extent, items.len() * ty.size)?;
        self.put_word(slot.offset, start.wrapping_add(self.to_address));
        self.elements(items, start)?;
        if form == Form::Table && !ty.is_one_column() {
            self.transpose(ty, start, items.len(), extent.rows);
        }
        Ok(())
    }

    /// Measuring has accepted this value, so what is wrong with it now is that it changed.
    fn refuse(&self, _: &Slot, _: String) -> Box<Error> {
        changed()
    }
}

#[cold]
fn changed() -> Box<Error> {
    let reason = "it changed between being measured and being packed; \
                  a `len` expression must give the same length every time";
    Error::value(&FieldPath::default(), reason).into()
}

/// Overwrites `bytes` with the image of pointer-free `items`.
#[inline(always)]
pub fn pack_flat<T: Element>(items: &[T], bytes: &mut [u8]) {
    if let Some(image) = as_bytes(items) {
        bytes.copy_from_slice(image);
    } else if T::DEVICE_TYPE.size > 0 {
        for (item, bytes) in items.iter().zip(bytes.chunks_exact_mut(T::DEVICE_TYPE.size)) {
            prefetch::value(item);
            prefetch::buffer(bytes);
            let mut flat = Flat { bytes, written: 0 };
            T::pack(item, &Slot::at(0), &mut flat).expect("only pointers can fail to pack");
            flat.put(T::DEVICE_TYPE.size, &[]);
        }
    }
}

/// A sink for one pointer-free element, which zeroes only what is skipped over. All offsets are
/// constants, so what survives inlining is one store per field.
struct Flat<'a> {
    bytes: &'a mut [u8],
    written: usize,
}

impl<'v> Sink<'v> for Flat<'_> {
    const WRITES: bool = true;

    #[inline(always)]
    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes[self.written..offset].fill(0);
        self.written = offset + bytes.len();
        self.bytes[offset..self.written].copy_from_slice(bytes);
    }

    fn point<T: Element>(&mut self, _: &Slot, _: &'v [T], _: Form) -> Walk {
        unreachable!("a flat type has no pointers")
    }

    fn refuse(&self, _: &Slot, _: String) -> Box<Error> {
        unreachable!("a flat type has no pointers")
    }
}
