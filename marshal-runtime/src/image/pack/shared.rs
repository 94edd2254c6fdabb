//! Numbers the shared targets of a value, and finds the first holder of each.
//!
//! While a round is measured, its batches only list their holders. Afterwards each thread looks up a share of the
//! addresses, in the order of the batches, so that no lock is taken and the result does not depend on timing.

use std::any::TypeId;

use rustc_hash::FxHashMap;

use super::block::Identity;
use super::holder::AnyHolder;
use crate::sharded::shard_of;
use crate::workers::WorkerPool;

const SHARDS: usize = 16;
/// Fewer holders than this are looked up sooner than threads could be woken.
pub const MANY_HOLDERS: usize = 2048;

/// An `Arc` that measuring has met.
#[derive(Clone, Copy)]
pub struct Holding<'v> {
    pub holder: &'v dyn AnyHolder<'v>,
    /// That of the target.
    pub address: usize,
    /// How many pointers lead to the holder from the root.
    pub level: usize,
}

/// A target's number, for one of its holders. The numbers have gaps.
#[derive(Clone, Copy)]
pub struct Numbered {
    pub number: u32,
    pub is_first: bool,
}

/// The shards are made on first use, since most values have no shared target.
#[derive(Default)]
pub struct SharedTargets(Vec<Shard>);

#[derive(Default)]
struct Shard {
    targets: FxHashMap<TypeId, FxHashMap<usize, Known>>,
    len: usize,
    /// How many of the targets have had one holder so far.
    lone: usize,
}

struct Known {
    number: u32,
    is_held_again: bool,
}

impl Shard {
    #[inline]
    fn number(&mut self, address: usize, holder: &dyn AnyHolder) -> Numbered {
        let (len, targets) = (self.len, self.targets.entry(holder.items_type()).or_default());
        let known = targets.entry(address).or_insert_with(|| {
            (self.len, self.lone) = (len + 1, self.lone + 1);
            let number = (len * SHARDS + shard_of(address, SHARDS)).try_into();
            Known { number: number.expect("no host has the memory for so many"), is_held_again: false }
        });
        let is_first = self.len > len;
        self.lone -= usize::from(!is_first && !std::mem::replace(&mut known.is_held_again, true));
        Numbered { number: known.number, is_first }
    }
}

/// A batch's holdings with their numbers, each in the list of its shard.
pub struct Numbers(Vec<std::vec::IntoIter<Numbered>>);

impl Numbers {
    /// It must be asked for every holding, in order.
    pub fn next(&mut self, holding: &Holding) -> Numbered {
        let list = if self.0.len() == 1 { 0 } else { shard_of(holding.address, SHARDS) };
        self.0[list].next().expect("each has been numbered")
    }
}

impl SharedTargets {
    /// Numbers the targets of a round's `batches`.
    pub fn number(&mut self, batches: &[&[Holding]], workers: &WorkerPool) -> Vec<Numbers> {
        let count: usize = batches.iter().map(|batch| batch.len()).sum();
        if count == 0 {
            return batches.iter().map(|_| Numbers(Vec::new())).collect();
        }
        self.0.resize_with(SHARDS, Shard::default);
        if count < MANY_HOLDERS {
            let mut number =
                |&Holding { address, holder, .. }| self.0[shard_of(address, SHARDS)].number(address, holder);
            let numbers = batches.iter().map(|batch| Vec::from_iter(batch.iter().map(&mut number)));
            return numbers.map(|numbers| Numbers(vec![numbers.into_iter()])).collect();
        }
        let sorted = workers.each(batches.to_vec(), |batch| {
            let mut lists = [(); SHARDS].map(|()| Vec::with_capacity(batch.len() / SHARDS * 9 / 8));
            batch.iter().for_each(|holding| {
                lists[shard_of(holding.address, SHARDS)].push((holding.address, holding.holder))
            });
            lists
        });
        let mut lists = workers.each(self.0.iter_mut().enumerate().collect(), |(own, shard)| {
            let mut number = |&(address, holder): &(usize, &dyn AnyHolder)| shard.number(address, holder);
            let lists =
                sorted.iter().map(|lists| Vec::from_iter(lists[own].iter().map(&mut number)).into_iter());
            Vec::from_iter(lists).into_iter()
        });
        batches.iter().map(|_| Numbers(lists.iter_mut().filter_map(Iterator::next).collect())).collect()
    }

    fn find(&self, &(address, ty): &Identity) -> Option<&Known> {
        self.0.get(shard_of(address, SHARDS))?.targets.get(&ty)?.get(&address)
    }

    pub fn number_of(&self, target: &Identity) -> Option<usize> {
        self.find(target).map(|known| known.number as usize)
    }

    /// Whether the value has several holders of `target`. `None` if it has not been met.
    pub fn is_held_again(&self, target: &Identity) -> Option<bool> {
        self.find(target).map(|known| known.is_held_again)
    }

    pub fn has_lone_holders(&self) -> bool {
        self.0.iter().any(|shard| shard.lone > 0)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|shard| shard.len).sum()
    }

    /// Every number is less than this.
    pub fn numbers_end(&self) -> usize {
        SHARDS * self.0.iter().map(|shard| shard.len).max().unwrap_or(0)
    }
}
