//! Takes a value apart before read-back drops it. Rust's own drop recurses, and a long list that a
//! kernel has cut off must not overflow the stack.

use super::Blanks;
use crate::image::Element;

/// Bounds the recursion, and that of the drops which follow.
const DEPTH: usize = 32;

/// Parts that were cut off, and have yet to be taken apart themselves.
pub struct Pile<'v, 'b> {
    pub blanks: &'b mut Blanks,
    depth: usize,
    parts: Vec<Box<dyn Part<'v> + 'v>>,
}

trait Part<'v> {
    fn shed(&mut self, pile: &mut Pile<'v, '_>);
}

impl<'v, T, F: Fn(&mut T, &mut Pile<'v, '_>)> Part<'v> for (T, F) {
    fn shed(&mut self, pile: &mut Pile<'v, '_>) {
        self.1(&mut self.0, pile);
    }
}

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

    /// Keeps `part`, to call `shed` on it and drop it once the stack has unwound.
    pub fn push<T: 'v>(&mut self, part: T, shed: impl Fn(&mut T, &mut Pile<'v, '_>) + 'v) {
        self.parts.push(Box::new((part, shed)));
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
        while let Some(mut part) = pile.parts.pop() {
            part.shed(&mut pile);
        }
    }
}
