//! Sorts strays by where their bytes are, so that one copy serves thousands of them.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::image::unpack::Stray;

/// Strays that start in the same part of the image.
pub struct Bin<'v> {
    /// Covers them all.
    pub span: Range<usize>,
    /// A list from each thread that has found some.
    pub strays: Vec<Vec<Stray<'v>>>,
}

/// One thread's bins by their numbers, each with its span.
type Shelf<'v> = FxHashMap<usize, (Range<usize>, Vec<Stray<'v>>)>;

pub struct Bins<'v> {
    /// A bin's strays start within this many bytes.
    width: usize,
    /// Those that no thread is filling.
    shelves: Mutex<Vec<Shelf<'v>>>,
}

fn cover(span: &mut Range<usize>, more: Range<usize>) {
    *span = span.start.min(more.start)..span.end.max(more.end);
}

impl<'v> Bins<'v> {
    /// The largest stray, if a bin's span is to fit in `load_bytes`.
    pub fn largest_stray(load_bytes: usize) -> usize {
        load_bytes / 8
    }

    pub fn new(load_bytes: usize) -> Self {
        Self { width: load_bytes - Self::largest_stray(load_bytes), shelves: Mutex::default() }
    }

    pub fn add(&self, strays: Vec<Stray<'v>>) {
        if strays.is_empty() {
            return;
        }
        let mut shelf = self.shelves.lock().pop().unwrap_or_default();
        for stray in strays {
            let (span, list) =
                shelf.entry(stray.span().start / self.width).or_insert_with(|| (stray.span(), Vec::new()));
            cover(span, stray.span());
            list.push(stray);
        }
        self.shelves.lock().push(shelf);
    }

    /// Empties them, in the order of the image.
    pub fn take(&mut self) -> Vec<Bin<'v>> {
        let mut bins = BTreeMap::new();
        for (number, (span, list)) in self.shelves.get_mut().drain(..).flatten() {
            let bin = bins.entry(number).or_insert_with(|| Bin { span: span.clone(), strays: Vec::new() });
            cover(&mut bin.span, span);
            bin.strays.push(list);
        }
        bins.into_values().collect()
    }
}
