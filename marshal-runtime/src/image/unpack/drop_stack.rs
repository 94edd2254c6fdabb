//! Takes a value apart before read-back drops it. Rust's own drop recurses, and a long list that a
//! kernel has cut off must not overflow the stack.

use super::Placeholders;
use crate::image::Element;

/// Targets deeper than this are detached, so that neither the traversal nor the drops that follow need much
/// stack.
const DEPTH: usize = 32;

/// Targets that were detached from a value, and whose own children have yet to be detached.
pub struct DropStack<'v, 'b> {
    pub(crate) placeholders: &'b mut Placeholders,
    depth: usize,
    parts: Vec<Part<'v>>,
}

type Part<'v> = Box<dyn FnOnce(&mut DropStack<'v, '_>) + 'v>;

impl<'v> DropStack<'v, '_> {
    /// Whether the depth limit is reached, so that a pointer must `push` its target rather than `enter` it.
    pub fn is_deep(&self) -> bool {
        self.depth >= DEPTH
    }

    pub fn enter<'a, T: Element + 'v + 'a>(&mut self, items: impl IntoIterator<Item = &'a mut T>) {
        if const { !T::MARSHAL_TYPE.flat } {
            self.depth += 1;
            for item in items {
                T::marshal_detach_children(item, self);
            }
            self.depth -= 1;
        }
    }

    /// Keeps `part`, to give it to `detach_children` once the stack has unwound.
    pub fn push<T: 'v>(&mut self, part: T, detach_children: impl FnOnce(T, &mut DropStack<'v, '_>) + 'v) {
        self.parts.push(Box::new(move |drop_stack| detach_children(part, drop_stack)));
    }

    /// As `push`, for a `Box`, `Vec` or other owner that detaches its own children.
    pub fn push_owner<T: Element + 'v>(&mut self, owner: T) {
        self.push(owner, |mut owner, drop_stack| T::marshal_detach_children(&mut owner, drop_stack));
    }
}

/// Drops the deeply nested parts of `items` in a loop. What is left is valid, and shallow enough to drop.
#[inline(always)]
pub fn dismantle<'v, T: Element + 'v>(items: &mut [T], placeholders: &mut Placeholders) {
    if const { !T::MARSHAL_TYPE.flat } {
        let (len, mut items) = (items.len(), items.iter_mut());
        let mut detach_next = |drop_stack: &mut DropStack<'v, '_>| {
            if let Some(item) = items.next() {
                T::marshal_detach_children(item, drop_stack);
            }
        };
        dismantle_each(len, placeholders, &mut detach_next);
    }
}

fn dismantle_each<'v>(
    len: usize,
    placeholders: &mut Placeholders,
    detach_next: &mut dyn FnMut(&mut DropStack<'v, '_>),
) {
    placeholders.uncharged(|placeholders| {
        let mut drop_stack = DropStack { placeholders, depth: 0, parts: Vec::new() };
        for _ in 0..len {
            detach_next(&mut drop_stack);
            while let Some(part) = drop_stack.parts.pop() {
                part(&mut drop_stack);
            }
        }
    });
}
