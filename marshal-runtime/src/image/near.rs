//! A reference that holds a copy of its value instead, where that fits. Sorting such keys misses no cache.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Deref;

use super::element::{Element, Sink, Slot, one_as_bytes};
use crate::error::BoxedResult;

pub struct Near<'v, T> {
    /// A `T` if `IS_COPY`, else a `&'v T`.
    word: MaybeUninit<*const T>,
    borrow: PhantomData<&'v T>,
}

// SAFETY: it gives only shared access to a `T`, as a `&T` does.
unsafe impl<T: Sync> Send for Near<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Near<'_, T> {}

impl<T> Clone for Near<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Near<'_, T> {}

impl<'v, T: Element> Near<'v, T> {
    /// Such a value is nothing but its bytes, so a copy of those stands for it.
    const IS_COPY: bool = T::MARSHAL_PACKS_AS_IS && size_of::<T>() <= 8 && align_of::<T>() <= 8;

    #[inline(always)]
    pub fn new(value: &'v T) -> Self {
        let mut word = MaybeUninit::new(std::ptr::from_ref(value));
        if Self::IS_COPY {
            // SAFETY: a `T` fits the word's size and alignment, and this copy is never dropped.
            unsafe { word.as_mut_ptr().cast::<T>().copy_from_nonoverlapping(value, 1) };
        }
        Self { word, borrow: PhantomData }
    }

    /// `None` if it holds a copy.
    #[inline(always)]
    fn original(self) -> Option<&'v T> {
        // SAFETY: `new` has left the `&'v T` in the word.
        (!Self::IS_COPY).then(|| unsafe { &*self.word.assume_init() })
    }

    #[inline(always)]
    pub fn pack<S: Sink<'v>>(self, slot: &Slot, sink: &mut S) -> BoxedResult {
        let Some(value) = self.original() else {
            sink.put(slot.offset, one_as_bytes(&*self).expect("only such values are copied"));
            return Ok(());
        };
        T::marshal_pack(value, slot, sink)
    }
}

impl<T: Element> Deref for Near<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: where there is no original, `new` has put a `T` into the word.
        self.original().unwrap_or_else(|| unsafe { &*self.word.as_ptr().cast() })
    }
}
