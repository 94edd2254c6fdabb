//! `ArrayVec`, as a slice, and `ArrayString`, as a string. A read refuses more than they have room for.

use arrayvec::{ArrayString, ArrayVec};

use crate::types::sequence::{Sequence, sequence};
use crate::types::stored_as::rebuilt;

impl<T, const N: usize> Sequence for ArrayVec<T, N> {
    type Item = T;

    fn item_slices(&self) -> (&[T], &[T]) {
        (self, &[])
    }

    fn items_mut(&mut self) -> &mut [T] {
        self
    }

    fn take_items(&mut self) -> Vec<T> {
        self.drain(..).collect()
    }

    fn put_items(&mut self, items: Vec<T>) {
        self.extend(items);
    }

    fn max_items(&self) -> usize {
        N
    }
}

sequence!(element [T, const N: usize] ArrayVec<T, N>, T);

rebuilt!(
    [const N: usize] ArrayString<N> as String,
    String::MARSHAL_TYPE.moved_as::<Self>(),
    path: At<str>,
    pack: |text, slot, sink| str::marshal_pack(text, slot, sink),
    take: |text, _| text.to_string(),
    put: |text, new, _| {
        *text = Self::from(&new).map_err(|_| format!("it has {} bytes, and the host has room for {N}", new.len()))?;
        Ok(())
    }
);
