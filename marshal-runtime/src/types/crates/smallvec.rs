//! `SmallVec`, as a slice.

use std::mem;

use smallvec::{Array, SmallVec};

use crate::types::sequence::{Sequence, sequence};

impl<A: Array> Sequence for SmallVec<A> {
    type Item = A::Item;

    fn item_slices(&self) -> (&[A::Item], &[A::Item]) {
        (self, &[])
    }

    fn items_mut(&mut self) -> &mut [A::Item] {
        self
    }

    fn take_items(&mut self) -> Vec<A::Item> {
        mem::take(self).into_vec()
    }

    fn put_items(&mut self, items: Vec<A::Item>) {
        if items.len() <= A::size() { self.extend(items) } else { *self = Self::from_vec(items) }
    }
}

sequence!(element [A: Array] SmallVec<A>, A::Item);
