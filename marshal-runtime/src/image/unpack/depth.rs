//! How much stack it takes to clone or drop a value whose code is the user's, and so recurses.

use crate::crew::Crew;
use crate::error::FieldPath;
use crate::image::Element;
use crate::image::pack::items::One;
use crate::image::pack::{Grain, Plan};
use crate::layout::Reach;
use crate::stack;

/// Enough for one level of std's collections in an unoptimised build.
const LEVEL_BYTES: usize = 2 << 10;
/// So many levels fit an ordinary stack.
const ORDINARY_LEVELS: usize = Grain::DEEPEST_JOB;
/// For a value that cannot be measured, because it could not be uploaded.
const GUESSED_LEVELS: usize = 1 << 18;

/// What to ask of [`stack::with_extra`] for a recursion through all of `value`.
pub fn stack_to_recurse<T: Element>(value: &T) -> usize {
    if !Reach::of(T::MARSHAL_TYPE).is_recursive {
        return 0;
    }
    let plan = Plan::new(One(value), &FieldPath::default(), Grain::default(), &Crew::new(1));
    match plan.map_or(GUESSED_LEVELS, |plan| plan.most_levels) {
        0..=ORDINARY_LEVELS => 0,
        levels => stack::extra_bytes() + levels * LEVEL_BYTES,
    }
}
