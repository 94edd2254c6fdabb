//! Small, pointer-free targets that were not where their rows expected them.
//!
//! A kernel that sorts records leaves one for each, so unlike a [`Pending`](super::Pending) read a
//! stray has no allocation and no path. If one is invalid, the read is repeated without strays to name it.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use super::{Audit, Reader, Text};
use crate::error::{Trail, Walk};
use crate::image::{Element, Source, prefetch};
use crate::layout::Region;

/// How many targets ahead to prefetch, and how much of each.
const AHEAD: usize = 8;
const PREFETCHED_BYTES: usize = 1024;

/// Which targets may become strays.
#[derive(Clone, Copy, Default)]
pub struct StrayRule {
    /// Where the heaps are.
    pub heaps: (usize, usize),
    pub most_bytes: usize,
}

impl StrayRule {
    #[inline(always)]
    pub(super) fn admits(&self, region: &Region) -> bool {
        let (start, bytes) = (region.start(), region.bytes());
        start >= self.heaps.0
            && start + bytes <= self.heaps.1
            && bytes <= self.most_bytes
            && !region.is_transposed()
    }
}

pub struct Stray<'v> {
    /// Where its bytes are: in the image, and then in what has been gathered from that.
    pub at: usize,
    bytes: usize,
    /// A `&'v mut`, of the type that `fill` takes it for.
    target: NonNull<()>,
    fill: unsafe fn(NonNull<()>, &[u8], &mut Reader<'v, '_>) -> Walk,
    borrow: PhantomData<&'v mut ()>,
}

// SAFETY: it is a `&mut` to something that is `Send`.
unsafe impl Send for Stray<'_> {}

impl<'v> Stray<'v> {
    /// `items` are flat, and as many as `region` has.
    #[inline(always)]
    pub(super) fn elements<T: Element>(region: &Region, items: &'v mut [T]) -> Self {
        assert!(items.len() * T::MARSHAL_TYPE.size == region.bytes());
        Self::new(region, NonNull::from_mut(items).cast(), |target, bytes, reader| {
            let len = bytes.len() / T::MARSHAL_TYPE.size;
            // SAFETY: these are the address and the length of `items`.
            let items = unsafe { NonNull::slice_from_raw_parts(target.cast::<T>(), len).as_mut() };
            reader.records(&Trail::START, bytes, items, None)
        })
    }

    #[inline(always)]
    pub(super) fn text<S: Text>(region: &Region, text: &'v mut S) -> Self {
        Self::new(region, NonNull::from_mut(text).cast(), |target, bytes, reader| {
            // SAFETY: that is the address of `text`.
            reader.text(&Source::new(&[]), bytes, unsafe { target.cast::<S>().as_mut() })
        })
    }

    #[inline(always)]
    fn new(
        region: &Region,
        target: NonNull<()>,
        fill: fn(NonNull<()>, &[u8], &mut Reader<'v, '_>) -> Walk,
    ) -> Self {
        Self { at: region.start(), bytes: region.bytes(), target, fill, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn span(&self) -> Range<usize> {
        self.at..self.at + self.bytes
    }

    /// Fills the targets of `strays`, which are at their places in `gathered`.
    pub fn complete(strays: Vec<Self>, gathered: &[u8], audit: &Audit<'v, '_>) -> Walk {
        let mut reader = Reader::new(audit, Default::default());
        for (number, stray) in strays.iter().enumerate() {
            // Vectors that have traded their memory are no longer one after another.
            if let Some(later) = strays.get(number + AHEAD) {
                prefetch::lines(later.target.as_ptr().cast(), later.bytes.min(PREFETCHED_BYTES));
            }
            // SAFETY: these are the stray's own target and as many bytes as it was made for. The
            // stray is dropped after this one use.
            unsafe { (stray.fill)(stray.target, &gathered[stray.span()], &mut reader) }?;
        }
        Ok(())
    }
}
