//! Packs elements that hold no pointers, which need no plan.

use super::{Items, Lock, Referent};
use crate::error::BoxedResult;
use crate::image::tuning::prefetch;
use crate::image::{Element, Sink, Slot, as_bytes};

/// Overwrites `bytes` with the image of pointer-free `items`.
#[inline(always)]
pub fn pack_flat<T: Element>(items: &[T], bytes: &mut [u8]) -> BoxedResult {
    if let Some(image) = as_bytes(items) {
        bytes.copy_from_slice(image);
    } else if T::MARSHAL_TYPE.size > 0 {
        for (item, bytes) in items.iter().zip(bytes.chunks_exact_mut(T::MARSHAL_TYPE.size)) {
            prefetch::value(item);
            prefetch::buffer(bytes);
            // `pack_row` is written out here, since its closure makes this loop 50% slower.
            let mut flat = Flat { bytes, written: 0 };
            T::marshal_pack(item, &Slot::at(0), &mut flat)?;
            flat.put(T::MARSHAL_TYPE.size, &[]);
        }
    }
    Ok(())
}

/// Overwrites `bytes` with what `pack` writes, and zeros.
#[inline(always)]
pub fn pack_row(bytes: &mut [u8], pack: impl FnOnce(&mut Flat) -> BoxedResult) -> BoxedResult {
    let mut flat = Flat { bytes, written: 0 };
    pack(&mut flat)?;
    flat.put(flat.bytes.len(), &[]);
    Ok(())
}

/// A sink for one pointer-free element, which zeroes only what is skipped over. All offsets are
/// constants, so what survives inlining is one store per field.
pub struct Flat<'a> {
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

    fn point<I: Items<'v>>(&mut self, _: &Slot, _: I) -> BoxedResult {
        unreachable!("a flat type has no pointers")
    }

    #[inline(always)]
    fn temporary<T: Element + 'v>(&mut self, slot: &Slot, value: T) -> BoxedResult {
        T::marshal_pack(&value, slot, self)
    }

    fn refer(&mut self, _: &Slot, _: Referent) -> BoxedResult {
        unreachable!("a flat type has no pointers")
    }

    fn locked<L: Lock>(&mut self, slot: &Slot, lock: &'v L) -> BoxedResult {
        let guard = lock.acquire().map_err(|reason| self.refuse(slot, reason))?;
        L::Value::marshal_pack(&guard, slot, self)
    }
}
