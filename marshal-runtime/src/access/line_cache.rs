//! Lets many paths be followed in a few round trips. Each is tried on the bytes that are here, all that were missing
//! are fetched together, and they are tried again.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::image_bytes::ImageBytes;
use crate::backend::Allocation;
use crate::error::{Error, Result};
use crate::layout::Bounds;
use crate::transfer::Bus;

const LINE_BYTES: usize = 64;

#[derive(Default)]
pub struct LineCache {
    /// Where each line is in `bytes`, by its number.
    offsets: FxHashMap<usize, usize>,
    bytes: Vec<u8>,
    missed: RefCell<FxHashSet<usize>>,
}

impl LineCache {
    /// Fails if any of the bytes is missing. The error is only a signal, and `has_missed` tells it from others.
    pub fn read(&self, mut at: usize, mut into: &mut [u8]) -> Result<()> {
        let mut is_complete = true;
        while let Some(part) =
            into.split_off_mut(..into.len().min(LINE_BYTES - at % LINE_BYTES)).filter(|part| !part.is_empty())
        {
            match self.offsets.get(&(at / LINE_BYTES)) {
                Some(offset) => part.copy_from_slice(&self.bytes[offset + at % LINE_BYTES..][..part.len()]),
                None => {
                    self.missed.borrow_mut().insert(at / LINE_BYTES);
                    is_complete = false;
                }
            }
            at += part.len();
        }
        if is_complete { Ok(()) } else { Err(Error::Incomplete) }
    }

    pub fn has_missed(&self) -> bool {
        !self.missed.borrow().is_empty()
    }

    /// Fetches the lines that have been missed.
    pub fn fetch(&mut self, bus: Bus, memory: &Allocation) -> Result<()> {
        let mut missed = Vec::from_iter(self.missed.take());
        missed.sort_unstable();
        let ranges = missed.iter().map(|line| line * LINE_BYTES..memory.size().min((line + 1) * LINE_BYTES));
        let start = self.bytes.len();
        bus.gather(memory, &Vec::from_iter(ranges), |bytes| {
            self.bytes.extend_from_slice(bytes);
            Ok(())
        })?;
        self.bytes.resize(start + missed.len() * LINE_BYTES, 0);
        self.offsets.extend(missed.into_iter().zip((start..).step_by(LINE_BYTES)));
        Ok(())
    }
}

/// An image as far as it has been fetched.
pub struct Cached<'a>(pub &'a LineCache, pub &'a Bounds);

impl ImageBytes for Cached<'_> {
    fn bounds(&self) -> &Bounds {
        self.1
    }

    fn read(&self, at: usize, into: &mut [u8]) -> Result<()> {
        self.0.read(at, into)
    }
}
