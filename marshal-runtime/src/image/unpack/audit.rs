//! What the readers of one value share: the limits that keep a read in proportion to its image.

use std::ops::Range;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::blank::BlankArcs;
use super::deferred::Deferred;
use super::spare::Spares;
use crate::crew::Crew;
use crate::layout::Bounds;

/// Aliased targets come back as copies, so without a limit a small image could fill the host.
pub fn allowance(uploaded: usize) -> usize {
    uploaded.saturating_mul(4).saturating_add(1 << 20)
}

/// What a reader has used up.
#[derive(Default)]
pub struct Spent {
    pub followed_bytes: usize,
    pub blank_bytes: isize,
    pub empty_elements: usize,
}

pub struct Audit<'v, 'a> {
    pub(super) bounds: &'a Bounds,
    /// Those of the handle's own image, from which the limits come. The read may be of a repacked copy.
    pub(super) original: &'a Bounds,
    pub(super) crew: &'a Crew,
    /// A target in here that is not fetched with its pointer has moved.
    heaps: Range<usize>,
    moved_targets_left: AtomicIsize,
    pub(super) deferred: Deferred<'v>,
    /// Left by one reader for the next, and freed by one thread when the read is over.
    pub(super) spares: Mutex<Vec<Spares>>,
    /// Left by one reader for the next too. Their holders keep them until the read is over, and they can be large.
    pub(super) blank_arcs: Mutex<Vec<BlankArcs>>,
    followed_bytes: AtomicUsize,
    blank_bytes: AtomicIsize,
    empty_elements: AtomicUsize,
    /// Targets with pointers that were put off, or reached by pointing backwards, which every cycle
    /// must do and an upload rarely does.
    targets: Mutex<FxHashSet<usize>>,
}

impl<'v, 'a> Audit<'v, 'a> {
    pub fn new(bounds: &'a Bounds, original: &'a Bounds, crew: &'a Crew) -> Self {
        let (deferred, spares, followed_bytes, blank_bytes, empty_elements, targets) = Default::default();
        Self {
            bounds,
            crew,
            original,
            heaps: 0..0,
            moved_targets_left: AtomicIsize::new(0),
            deferred,
            spares,
            blank_arcs: Mutex::default(),
            followed_bytes,
            blank_bytes,
            empty_elements,
            targets,
        }
    }

    /// Makes the read fail once more than `most` targets in `heaps` turn out to have moved.
    pub fn limit_moved_targets(&mut self, heaps: Range<usize>, most: usize) {
        (self.heaps, self.moved_targets_left) = (heaps, AtomicIsize::new(most as isize));
    }

    pub fn is_scattered(&self) -> bool {
        self.moved_targets_left.load(Ordering::Relaxed) < 0
    }

    /// Counts a target that was not fetched with its pointer.
    pub(super) fn note_missed(&self, target: usize) -> Result<(), &'static str> {
        if self.heaps.contains(&target) && self.moved_targets_left.fetch_sub(1, Ordering::Relaxed) <= 0 {
            return Err("too many targets have moved");
        }
        Ok(())
    }

    pub(super) fn charge(&self, spent: Spent) -> Result<(), &'static str> {
        let exceeds = |total: &AtomicUsize, more: usize, uploaded: usize| {
            let add =
                |total: usize| Some(total.saturating_add(more)).filter(|&sum| sum <= allowance(uploaded));
            more > 0 && total.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_err()
        };
        if exceeds(&self.followed_bytes, spent.followed_bytes, self.original.size)
            || exceeds(&self.empty_elements, spent.empty_elements, self.original.empty_elements)
        {
            return Err(
                "pointers share their targets so often that the copy would be over four times the value",
            );
        }
        let blanks = self
            .blank_bytes
            .fetch_add(spent.blank_bytes, Ordering::Relaxed)
            .saturating_add(spent.blank_bytes);
        if usize::try_from(blanks).is_ok_and(|bytes| bytes > allowance(self.original.size)) {
            return Err(super::blank::TOO_MANY);
        }
        Ok(())
    }

    pub(super) fn note_target(&self, target: usize) -> Result<(), &'static str> {
        if self.targets.lock().insert(target) {
            return Ok(());
        }
        Err("its target was reached before: the pointers form a cycle or share a subtree")
    }

    pub fn into_deferred(self) -> Deferred<'v> {
        self.deferred
    }
}
