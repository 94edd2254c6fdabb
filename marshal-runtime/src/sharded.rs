//! A hash map that all of a transfer's threads use at once.

use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub const SHARDS: usize = 128;

/// The shards are made on first use, since most transfers need none.
pub struct Sharded<K, V>(OnceLock<Box<[Shard<K, V>]>>);

/// Each lock has a cache line of its own.
#[repr(align(64))]
struct Shard<K, V>(Mutex<FxHashMap<K, V>>);

impl<K, V> Default for Sharded<K, V> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<K: Hash, V> Sharded<K, V> {
    /// The number of the shard that `key` belongs in, and that shard.
    #[inline]
    pub fn lock(&self, key: &K) -> (usize, MutexGuard<'_, FxHashMap<K, V>>) {
        // A shard's own table uses the hash's lowest and highest bits.
        let number = (FxBuildHasher.hash_one(key) >> 40) as usize % SHARDS;
        let shards = self.0.get_or_init(|| (0..SHARDS).map(|_| Shard(Mutex::default())).collect());
        (number, shards[number].0.lock())
    }

    pub fn shards(&mut self) -> impl Iterator<Item = &mut FxHashMap<K, V>> {
        self.0.get_mut().into_iter().flatten().map(|shard| shard.0.get_mut())
    }
}
