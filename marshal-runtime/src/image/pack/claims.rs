//! Makes one block of each shared target, whichever threads reach it.
//!
//! The block is that of the target's first holder in the order of the tasks, so that the image does not depend on timing.
//! A batch of tasks therefore takes over a claim from a later batch, whose block is dropped when they are merged.

use std::collections::hash_map::Entry;

use super::block::Identity;
use crate::sharded::{SHARDS, Sharded};

/// Numbers a shared target. The numbers depend on timing, and have gaps.
pub type TargetId = usize;

struct Claim {
    id: TargetId,
    batch: usize,
}

#[derive(Default)]
pub struct Claims {
    claims: Sharded<Identity, Claim>,
    /// By `TargetId`, for the targets whose findings have been merged.
    blocks: Vec<Option<u32>>,
}

impl Claims {
    /// The target's number, and whether `batch` has to make its block.
    #[inline]
    pub fn claim(&self, target: Identity, batch: usize) -> (TargetId, bool) {
        let (number, mut shard) = self.claims.lock(&target);
        let id = shard.len() * SHARDS + number;
        match shard.entry(target) {
            Entry::Vacant(new) => (new.insert(Claim { id, batch }).id, true),
            Entry::Occupied(known) => {
                let claim = known.into_mut();
                let is_earlier = batch < claim.batch;
                claim.batch = claim.batch.min(batch);
                (claim.id, is_earlier)
            }
        }
    }

    /// Makes `block` the target's, unless it has one. Returns the one that it has then.
    pub fn settle(&mut self, id: TargetId, block: usize) -> usize {
        self.blocks.resize(self.blocks.len().max(id + 1), None);
        *self.blocks[id].get_or_insert(block.try_into().expect("no host has the memory for 2^32 blocks"))
            as usize
    }

    pub fn block(&self, id: TargetId) -> usize {
        self.blocks[id].expect("the first batch that holds it has been merged") as usize
    }

    pub fn block_of(&self, target: &Identity) -> Option<usize> {
        self.claims.lock(target).1.get(target).map(|claim| self.block(claim.id))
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
        let claims = self.claims.shards().flat_map(|shard| shard.iter());
        claims.filter_map(|(target, claim)| Some((*target, blocks[claim.id]? as usize)))
    }
}
