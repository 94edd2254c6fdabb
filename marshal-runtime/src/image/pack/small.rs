//! Packs a small value in one pass, without a plan. An edit's values are many and small, and a plan for each would
//! cost several times all else that the edit does.

use std::ops::Range;

use super::{Holder, Items, Lock, Referent};
use crate::error::{BoxedResult, Error};
use crate::image::{Element, Sink, Slot};
use crate::layout::Form;

const MOST_BYTES: usize = 64 << 10;
const DEEPEST: usize = 32;

/// Appends `items` to `bytes`, and after them what they point to, for all of it to go to the start of `room`, a range
/// of device addresses. The result tells whether they point to anything. `None`, and nothing appended, if it takes a plan.
pub fn pack_small<'v, I: Items<'v>>(items: &I, bytes: &mut Vec<u8>, room: Range<usize>) -> Option<bool> {
    let (start, own) = (bytes.len(), items.len() * I::TYPE.size);
    if own > MOST_BYTES {
        return None;
    }
    let heap_at = start + own;
    bytes.resize(heap_at, 0);
    let end = start + room.len().min(MOST_BYTES);
    let mut sink = Small { bytes, to_address: room.start.wrapping_sub(start), end, depth: 0 };
    let packed = sink.elements(items, start);
    packed.inspect_err(|_| bytes.truncate(start)).ok().map(|()| bytes.len() > heap_at)
}

struct Small<'a> {
    bytes: &'a mut Vec<u8>,
    /// The device address of a byte, less its offset in `bytes` (wrapping).
    to_address: usize,
    /// The most that `bytes` may grow to.
    end: usize,
    depth: usize,
}

/// Any error will do, since the plan that follows names the real one.
fn needs_a_plan() -> BoxedResult {
    Err(Error::Incomplete.into())
}

impl Small<'_> {
    fn elements<'v, I: Items<'v>>(&mut self, items: &I, at: usize) -> BoxedResult {
        let (len, size) = (items.len(), I::TYPE.size);
        if const { I::TYPE.flat } {
            return items.pack_flat(0..len, &mut self.bytes[at..][..len * size]);
        }
        (0..len).try_for_each(|row| items.pack(row, &Slot::at(at + row * size), self))
    }
}

impl<'v> Sink<'v> for Small<'_> {
    const WRITES: bool = true;

    #[inline]
    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    fn point<I: Items<'v>>(&mut self, slot: &Slot, items: I) -> BoxedResult {
        if I::FORM.is_null(items.room()) {
            return Ok(());
        }
        let (extent, is_plain) = (items.extent(), matches!(I::FORM, Form::One | Form::Array | Form::Text));
        let address = self.bytes.len().wrapping_add(self.to_address).next_multiple_of(extent.align);
        let start = address.wrapping_sub(self.to_address);
        if !is_plain || I::TYPE.size == 0 || self.depth == DEEPEST || start + extent.bytes > self.end {
            return needs_a_plan();
        }
        self.bytes.resize(start + extent.bytes, 0);
        self.put_word(slot.offset, address);
        self.depth += 1;
        self.elements(&items, start)?;
        self.depth -= 1;
        Ok(())
    }

    fn share<H: Holder>(&mut self, _: &Slot, _: &'v H) -> BoxedResult {
        needs_a_plan()
    }

    fn temporary<T: Element + 'v>(&mut self, slot: &Slot, value: T) -> BoxedResult {
        T::marshal_pack(&value, slot, self)
    }

    fn refer(&mut self, _: &Slot, _: Referent) -> BoxedResult {
        needs_a_plan()
    }

    fn locked<L: Lock>(&mut self, _: &Slot, _: &'v L) -> BoxedResult {
        needs_a_plan()
    }
}
