//! Takes a value apart before read-back drops it. Rust's own drop recurses, and a long list that a
//! kernel has cut off must not overflow the stack.

use super::Blanks;
use crate::image::Element;

/// Bounds the recursion, and that of the drops which follow.
const DEPTH: usize = 32;

/// Parts that were cut off, and have yet to be taken apart themselves.
pub struct Pile<'v, 'b> {
    pub(crate) blanks: &'b mut Blanks,
    depth: usize,
    parts: Vec<Part<'v>>,
}

type Part<'v> = Box<dyn FnOnce(&mut Pile<'v, '_>) + 'v>;

impl<'v> Pile<'v, '_> {
    /// Whether a pointer must give up its target with `push`, rather than `enter` it.
    pub fn is_deep(&self) -> bool {
        self.depth >= DEPTH
    }

    pub fn enter<'a, T: Element + 'v + 'a>(&mut self, items: impl IntoIterator<Item = &'a mut T>) {
        if !T::MARSHAL_TYPE.flat {
            self.depth += 1;
            items.into_iter().for_each(|item| T::marshal_shed(item, self));
            self.depth -= 1;
        }
    }

    /// Keeps `part`, to give it to `shed` once the stack has unwound.
    pub fn push<T: 'v>(&mut self, part: T, shed: impl FnOnce(T, &mut Pile<'v, '_>) + 'v) {
        self.parts.push(Box::new(move |pile| shed(part, pile)));
    }

    /// As `push`, for a pointer whose target is next to be entered.
    pub fn push_owner<T: Element + 'v>(&mut self, owner: T) {
        self.push(owner, |mut owner, pile| T::marshal_shed(&mut owner, pile));
    }
}

/// Leaves `items` valid, but so shallow that they can be dropped.
#[inline(always)]
pub fn dismantle<T: Element>(items: &mut [T], blanks: &mut Blanks) {
    if !T::MARSHAL_TYPE.flat {
        blanks.uncharged(|blanks| dismantle_each(items, blanks));
    }
}

fn dismantle_each<T: Element>(items: &mut [T], blanks: &mut Blanks) {
    let mut pile = Pile { blanks, depth: 0, parts: Vec::new() };
    for item in items {
        T::marshal_shed(item, &mut pile);
        while let Some(part) = pile.parts.pop() {
            part(&mut pile);
        }
    }
}
