//! What the readers of one value share: the limits that keep a read in proportion to its image.

use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::StrayRule;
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
    pub(super) crew: &'a Crew,
    pub(super) stray_rule: StrayRule,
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
    pub fn new(bounds: &'a Bounds, crew: &'a Crew, stray_rule: StrayRule) -> Self {
        let (deferred, spares, followed_bytes, blank_bytes, empty_elements, targets) = Default::default();
        Self {
            bounds,
            crew,
            stray_rule,
            deferred,
            spares,
            blank_arcs: Mutex::default(),
            followed_bytes,
            blank_bytes,
            empty_elements,
            targets,
        }
    }

    pub(super) fn charge(&self, spent: Spent) -> Result<(), &'static str> {
        let exceeds = |total: &AtomicUsize, more: usize, uploaded: usize| {
            let add =
                |total: usize| Some(total.saturating_add(more)).filter(|&sum| sum <= allowance(uploaded));
            more > 0 && total.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_err()
        };
        if exceeds(&self.followed_bytes, spent.followed_bytes, self.bounds.size)
            || exceeds(&self.empty_elements, spent.empty_elements, self.bounds.empty_elements)
        {
            return Err(
                "pointers share their targets so often that the copy would be over four times the value",
            );
        }
        let blanks = self
            .blank_bytes
            .fetch_add(spent.blank_bytes, Ordering::Relaxed)
            .saturating_add(spent.blank_bytes);
        if usize::try_from(blanks).is_ok_and(|bytes| bytes > allowance(self.bounds.size)) {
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
