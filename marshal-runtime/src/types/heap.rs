//! `BinaryHeap<T>`: a slice in the heap's own order, with the greatest first. A read restores that order.

use std::collections::BinaryHeap;
use std::mem;

use super::stored_as::rebuilt;

rebuilt!(
    [T: Element + Ord] BinaryHeap<T> as Vec<T>,
    Vec::<T>::MARSHAL_TYPE.keyed(),
    path: At<[T]>,
    pack: |heap, slot, sink| <[T]>::marshal_pack(heap.as_slice(), slot, sink),
    take: |heap, _| mem::take(heap).into_vec(),
    put: |heap, items, _| {
        *heap = items.into();
        Ok(())
    }
);
