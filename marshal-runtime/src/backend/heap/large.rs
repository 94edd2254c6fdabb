//! Gives out whole steps of the heap, for the allocations that are too large for mimalloc's arenas.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::STEP_BYTES;

/// Enough for 256 GiB.
const MOST_STEPS: usize = 8192;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Fresh,
    Taken,
    Freed,
}

// The standard lock, since `parking_lot`'s can allocate.
static STEPS: Mutex<[Step; MOST_STEPS]> = Mutex::new([Step::Fresh; MOST_STEPS]);

fn steps() -> MutexGuard<'static, [Step; MOST_STEPS]> {
    STEPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The lowest offset of `bytes` that are free among the first `room`, and whether they are still zeros.
pub fn take(bytes: usize, room: usize) -> Option<(usize, bool)> {
    let (mut steps, count) = (steps(), bytes.div_ceil(STEP_BYTES));
    let usable = &steps[..MOST_STEPS.min(room / STEP_BYTES)];
    let first = usable.windows(count).position(|steps| !steps.contains(&Step::Taken))?;
    let is_fresh = !steps[first..][..count].contains(&Step::Freed);
    steps[first..][..count].fill(Step::Taken);
    Some((first * STEP_BYTES, is_fresh))
}

pub fn give_back(offsets: Range<usize>) {
    steps()[offsets.start / STEP_BYTES..offsets.end.div_ceil(STEP_BYTES)].fill(Step::Freed);
}
