//! Decides which `Arc` targets are blocks of their own: those that the value reaches more than once.
//!
//! The others are as cheap as a box's. An `Arc`'s count tells the two apart at no cost, but it
//! includes holders elsewhere, on which the image must not depend. So the count is only a first
//! guess, and the value is measured again if that was wrong.

use rustc_hash::FxHashMap;

use super::block::{Findings, Identity};
use super::claims::Claims;

pub struct Sharing {
    /// For each target that an earlier measurement has seen, whether it is shared.
    known: FxHashMap<Identity, bool>,
    others: Others,
    /// The value can reach one `Arc` twice, so a count of 1 proves nothing and unshared targets must be listed.
    pub can_alias: bool,
}

enum Others {
    ByCount,
    Shared,
    Unshared,
}

impl Sharing {
    pub fn by_count(can_alias: bool) -> Self {
        Self { known: FxHashMap::default(), others: Others::ByCount, can_alias }
    }

    /// Treats every target as shared, so that its holders within the value can be counted.
    pub fn always() -> Self {
        Self { others: Others::Shared, ..Self::by_count(true) }
    }

    #[inline]
    pub fn is_shared(&self, target: &Identity, holders: impl Fn() -> usize) -> bool {
        self.known.get(target).copied().unwrap_or_else(|| match self.others {
            Others::ByCount => holders() > 1,
            Others::Shared => true,
            Others::Unshared => false,
        })
    }
}

/// Whether a target was taken for unshared, but reached again through a reference or an adapter.
pub fn has_missed_a_holder(found: &mut Findings, shared: &Claims) -> bool {
    found.unshared.sort_unstable();
    found.unshared.windows(2).any(|pair| pair[0] == pair[1])
        || (!shared.is_empty() && found.unshared.iter().any(|target| shared.block_of(target).is_some()))
}

/// The `Sharing` to measure again with, if any of the `shared` targets has just one holder in the value.
pub fn correction(found: &Findings, shared: &mut Claims, can_alias: bool) -> Option<Sharing> {
    if shared.is_empty() {
        return None;
    }
    let mut holders = vec![0u8; found.blocks.len()];
    for hole in found.runs.iter().flat_map(|run| &run.holes) {
        holders[hole.block] = holders[hole.block].saturating_add(1);
    }
    let has_lone_holders = shared.blocks().any(|block| holders[block] == 1);
    has_lone_holders.then(|| {
        let counted = shared.targets().map(|(target, block)| (target, holders[block] > 1));
        let known = counted.chain(found.unshared.iter().map(|&target| (target, false))).collect();
        // Only an adapter can come up with a target that was not there before.
        Sharing { known, others: if can_alias { Others::ByCount } else { Others::Unshared }, can_alias }
    })
}
