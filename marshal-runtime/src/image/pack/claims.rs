//! Makes one block of each shared target, whichever threads reach it.
//!
//! The block is that of the target's first holder in the order of the tasks, so that the image does not depend on timing.
//! A batch of tasks therefore takes over a claim from a later batch, whose block is dropped when they are merged.

use std::any::TypeId;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::block::Identity;
use crate::sharded::Sharded;

/// Numbers a shared target. The numbers depend on timing, and have gaps.
pub type TargetId = usize;

/// How many numbers a batch takes at a time.
const TAKEN_IDS: usize = 32;
const TOO_MANY: &str = "no host has the memory for 2^32 blocks";

struct Claim {
    id: u32,
    batch: u32,
}

#[derive(Default)]
pub struct Claims {
    claims: Sharded<TypeId, Claim>,
    next_id: AtomicUsize,
    /// By `TargetId`, for the targets whose findings have been merged.
    blocks: Vec<Option<u32>>,
}

impl Claims {
    /// The target's number, and whether `batch` has to make its block. `ids` are those that the batch has left.
    #[inline]
    pub fn claim(&self, target: Identity, batch: usize, ids: &mut Range<TargetId>) -> (TargetId, bool) {
        let batch = batch.try_into().expect(TOO_MANY);
        self.claims.entry(target, |entry| match entry {
            Entry::Vacant(new) => {
                let id = ids.next().unwrap_or_else(|| {
                    let first = self.next_id.fetch_add(TAKEN_IDS, Ordering::Relaxed);
                    *ids = first + 1..first + TAKEN_IDS;
                    first
                });
                new.insert(Claim { id: id.try_into().expect(TOO_MANY), batch });
                (id, true)
            }
            Entry::Occupied(known) => {
                let claim = known.into_mut();
                let is_earlier = batch < claim.batch;
                claim.batch = claim.batch.min(batch);
                (claim.id as TargetId, is_earlier)
            }
        })
    }

    /// Makes `block` the target's, unless it has one. Returns the one that it has then.
    pub fn settle(&mut self, id: TargetId, block: usize) -> usize {
        self.blocks.resize(self.blocks.len().max(id + 1), None);
        *self.blocks[id].get_or_insert(block.try_into().expect(TOO_MANY)) as usize
    }

    pub fn block(&self, id: TargetId) -> usize {
        self.blocks[id].expect("the first batch that holds it has been merged") as usize
    }

    pub fn block_of(&self, target: &Identity) -> Option<usize> {
        self.claims.get(*target, |claim| Some(self.block(claim?.id as TargetId)))
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Every shared block.
    pub fn blocks(&self) -> impl Iterator<Item = usize> {
        self.blocks.iter().flatten().map(|&block| block as usize)
    }

    /// Every target with its block.
    pub fn targets(&mut self) -> impl Iterator<Item = (Identity, usize)> {
        let blocks = &self.blocks;
        self.claims
            .iter()
            .filter_map(|(target, claim)| Some((target, blocks[claim.id as TargetId]? as usize)))
    }
}
