//! Decides which `Arc` targets are shared: those that the value reaches more than once.
//!
//! The others are as cheap as a box's. An `Arc`'s count tells the two apart at no cost, but it
//! includes holders elsewhere, on which the image must not depend. So the count is only a first
//! guess, and the value is measured again if that was wrong.

use super::block::Identity;
use super::shared::SharedTargets;

pub struct Sharing<'e> {
    /// The targets that an earlier measurement took for shared, and those that it took for unshared, in order.
    earlier: Option<(&'e SharedTargets, &'e [Identity])>,
    others: Others,
    /// The value can reach one `Arc` twice, so a count of 1 proves nothing and unshared targets must be listed.
    pub can_alias: bool,
}

enum Others {
    ByCount,
    Shared,
    Unshared,
}

impl<'e> Sharing<'e> {
    pub fn by_count(can_alias: bool) -> Self {
        Self { earlier: None, others: Others::ByCount, can_alias }
    }

    /// Treats every target as shared, so that its holders within the value can be counted.
    pub fn always() -> Self {
        Self { others: Others::Shared, ..Self::by_count(true) }
    }

    /// What to measure again with, if any of the `shared` targets has just one holder in the value.
    pub fn correction(shared: &'e SharedTargets, unshared: &'e [Identity], can_alias: bool) -> Option<Self> {
        // Only an adapter can come up with a target that was not there before.
        let others = if can_alias { Others::ByCount } else { Others::Unshared };
        shared.has_lone_holders().then_some(Self { earlier: Some((shared, unshared)), others, can_alias })
    }

    #[inline]
    pub fn is_shared(&self, target: &Identity, holders: impl Fn() -> usize) -> bool {
        let known = self.earlier.and_then(|(shared, unshared)| {
            shared.is_held_again(target).or_else(|| unshared.binary_search(target).ok().map(|_| false))
        });
        known.unwrap_or_else(|| match self.others {
            Others::ByCount => holders() > 1,
            Others::Shared => true,
            Others::Unshared => false,
        })
    }
}

/// Whether a target was taken for unshared, but reached again through a reference or an adapter. It sorts `unshared`.
pub fn has_missed_a_holder(unshared: &mut [Identity], shared: &SharedTargets) -> bool {
    unshared.sort_unstable();
    unshared.windows(2).any(|pair| pair[0] == pair[1])
        || unshared.iter().any(|target| shared.number_of(target).is_some())
}
