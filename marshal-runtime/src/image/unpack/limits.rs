//! The limits that keep a read's time and memory in proportion to its image.

use std::ops::Range;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering};

use crate::layout::Bounds;
use crate::sharded::Sharded;

pub const TOO_MANY_BOXES: &str =
    "it would take boxes of over four times the value; a kernel cannot grow an array";

/// The aliasing limit: how much a read may produce from `uploaded` bytes or elements. Aliased targets come
/// back as copies, so without it a small image could fill the host's memory.
pub fn allowance(uploaded: usize) -> usize {
    uploaded.saturating_mul(4).saturating_add(1 << 20)
}

/// What one reader has used since it last charged the `ReadLimits`.
#[derive(Default)]
pub struct Spent {
    pub followed_bytes: usize,
    pub placeholder_bytes: isize,
    pub empty_elements: usize,
}

/// The limits of one read, and how much of them all its readers have used so far.
#[derive(Default)]
pub struct ReadLimits {
    most_bytes: usize,
    most_empty_elements: usize,
    followed_bytes: AtomicUsize,
    placeholder_bytes: AtomicIsize,
    empty_elements: AtomicUsize,
    /// A target in this range that is not fetched with its pointer has moved.
    heaps: Range<usize>,
    moved_targets_left: AtomicIsize,
    /// The visits to each position, to detect cycles. Only targets that hold pointers are listed, and only if
    /// they were queued or reached by pointing backwards, which every cycle must do and an upload rarely
    /// does.
    targets: Sharded<(), usize>,
    /// How often a target may be reached again: once for each further field of the read, since fields can overlap.
    pub repeats: usize,
    #[cfg(feature = "slotmap")]
    replayed_moves: AtomicUsize,
}

impl ReadLimits {
    /// The limits for a read of the image in `bounds`.
    pub fn of(bounds: &Bounds) -> Self {
        let (most_bytes, most_empty_elements) = (allowance(bounds.size), allowance(bounds.empty_elements));
        Self { most_bytes, most_empty_elements, ..Self::default() }
    }

    /// Makes the read fail once more than `most` targets in `heaps` turn out to have moved.
    pub fn limit_moved_targets(&mut self, heaps: Range<usize>, most: usize) {
        (self.heaps, self.moved_targets_left) = (heaps, AtomicIsize::new(most as isize));
    }

    pub fn is_scattered(&self) -> bool {
        self.moved_targets_left.load(Ordering::Relaxed) < 0
    }

    /// Charges for giving a new slot map its keys, in `moves` of up to 64 bytes. The image's size says nothing of those.
    /// False, with nothing charged, if that would be over the limit.
    #[cfg(feature = "slotmap")]
    pub fn charge_replay(&self, moves: usize) -> bool {
        let add = |spent: usize| spent.checked_add(moves).filter(|&sum| sum <= 1 << 30);
        moves == 0 || self.replayed_moves.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok()
    }

    /// Counts a target that was not fetched with its pointer.
    pub(super) fn note_missed(&self, target: usize) -> Result<(), &'static str> {
        if self.heaps.contains(&target) && self.moved_targets_left.fetch_sub(1, Ordering::Relaxed) <= 0 {
            return Err("too many targets have moved");
        }
        Ok(())
    }

    pub(super) fn charge(&self, spent: Spent) -> Result<(), &'static str> {
        let exceeds = |total: &AtomicUsize, more: usize, most: usize| {
            let add = |total: usize| Some(total.saturating_add(more)).filter(|&sum| sum <= most);
            more > 0 && total.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_err()
        };
        if exceeds(&self.followed_bytes, spent.followed_bytes, self.most_bytes)
            || exceeds(&self.empty_elements, spent.empty_elements, self.most_empty_elements)
        {
            return Err(
                "pointers share their targets so often that the copy would be over four times the value",
            );
        }
        let placeholders = self
            .placeholder_bytes
            .fetch_add(spent.placeholder_bytes, Ordering::Relaxed)
            .saturating_add(spent.placeholder_bytes);
        if usize::try_from(placeholders).is_ok_and(|bytes| bytes > self.most_bytes) {
            return Err(TOO_MANY_BOXES);
        }
        Ok(())
    }

    pub(super) fn note_target(&self, target: usize) -> Result<(), &'static str> {
        if self.targets.entry((target, ()), |entry| *entry.and_modify(|repeats| *repeats += 1).or_insert(0))
            <= self.repeats
        {
            return Ok(());
        }
        Err("its target was reached before: the pointers form a cycle or share a subtree")
    }
}
