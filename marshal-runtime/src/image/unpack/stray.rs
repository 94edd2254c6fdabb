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

/// How far ahead, and how much of each target, to prefetch. Both sides are all over memory.
const AHEAD: usize = 6;
const PREFETCHED_BYTES: usize = 512;

/// Which targets may become strays.
#[derive(Clone, Copy, Default)]
pub struct StrayRule {
    /// Where the heaps are.
    pub heaps: (usize, usize),
    /// A bin's strays lie within this many bytes.
    pub bin_bytes: usize,
}

impl StrayRule {
    fn largest(&self) -> usize {
        self.bin_bytes / 8
    }

    #[inline(always)]
    pub(super) fn admits(&self, region: &Region) -> bool {
        let (start, bytes) = (region.start(), region.bytes());
        start >= self.heaps.0
            && start + bytes <= self.heaps.1
            && bytes <= self.largest()
            && !region.is_transposed()
    }
}

pub struct Stray<'v> {
    at: usize,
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
        assert!(items.len() * T::DEVICE_TYPE.size == region.bytes());
        Self::new(region, NonNull::from_mut(items).cast(), |target, bytes, reader| {
            let len = bytes.len() / T::DEVICE_TYPE.size;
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
}

/// One reader's strays, in the order of their bins.
pub struct Strays<'v> {
    all: Vec<Stray<'v>>,
    /// Each bin that has any: its number, how many, and the bytes that they span.
    bins: Vec<(usize, usize, Range<usize>)>,
}

impl<'v> Strays<'v> {
    pub(super) fn new(mut all: Vec<Stray<'v>>, rule: StrayRule) -> Self {
        let shift = (rule.bin_bytes - rule.largest()).ilog2();
        let number = |stray: &Stray| stray.at >> shift;
        all.sort_unstable_by_key(number);
        let bins = all.chunk_by(|a, b| number(a) == number(b)).map(|strays| {
            let start = strays.iter().map(|stray| stray.at).fold(usize::MAX, usize::min);
            let end = strays.iter().map(|stray| stray.at + stray.bytes).fold(0, usize::max);
            (number(&strays[0]), strays.len(), start..end)
        });
        let bins = bins.collect();
        Self { all, bins }
    }
}

/// The strays of all readers that one copy serves.
pub struct Bin<'s, 'v> {
    pub span: Range<usize>,
    strays: Vec<&'s mut [Stray<'v>]>,
}

impl<'s, 'v> Bin<'s, 'v> {
    pub fn all(readers: &'s mut [Strays<'v>]) -> Vec<Self> {
        let mut bins = std::collections::BTreeMap::<usize, Self>::new();
        for Strays { all, bins: ours } in readers {
            let mut rest = &mut all[..];
            // Drained, so that no stray is ever filled twice.
            for (number, count, span) in ours.drain(..) {
                let bin =
                    bins.entry(number).or_insert_with(|| Self { span: span.clone(), strays: Vec::new() });
                bin.span = bin.span.start.min(span.start)..bin.span.end.max(span.end);
                bin.strays.extend(rest.split_off_mut(..count));
            }
        }
        bins.into_values().collect()
    }

    /// Fills its strays from `bytes`, which are its span.
    pub fn complete(self, bytes: &[u8], audit: &Audit<'v, '_>) -> Walk {
        let mut reader = Reader::new(audit, Default::default());
        let strays = || self.strays.iter().flat_map(|strays| strays.iter());
        let mut ahead = strays().skip(AHEAD);
        for stray in strays() {
            if let Some(next) = ahead.next() {
                let len = next.bytes.min(PREFETCHED_BYTES);
                prefetch::lines(bytes.as_ptr().wrapping_add(next.at - self.span.start), len);
                prefetch::lines(next.target.as_ptr().cast(), len);
            }
            // SAFETY: these are the stray's own target and as many bytes as it was made for, and
            // this is the only use of that borrow.
            unsafe {
                (stray.fill)(stray.target, &bytes[stray.at - self.span.start..][..stray.bytes], &mut reader)
            }?;
        }
        Ok(())
    }
}
