//! A hash map by address that all of a transfer's threads use at once.
//!
//! Neighbouring addresses have a small table of their own. A transfer mostly meets them together, so that table is in
//! the cache, and its keys take two bytes.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxBuildHasher, FxHashMap};

const SHARDS: usize = 128;

/// Which of so many `shards` has `key`. A shard's own table uses the hash's lowest and highest bits, so this does not.
#[inline]
pub fn shard_of(key: usize, shards: usize) -> usize {
    (FxBuildHasher.hash_one(key) >> 40) as usize % shards
}

/// `K` is the rest of the key. The shards are made on first use, since most transfers need none.
pub struct Sharded<K, V>(OnceLock<Box<[Shard<K, V>]>>);

/// By an address's upper bits, and then by its lower ones.
type Tables<K, V> = FxHashMap<(usize, K), FxHashMap<u16, V>>;

/// Each lock has a cache line of its own.
#[repr(align(64))]
struct Shard<K, V>(Mutex<Tables<K, V>>);

impl<K, V> Default for Sharded<K, V> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<K: Hash + Eq + Copy, V> Sharded<K, V> {
    #[inline]
    fn lock(&self, upper: usize) -> MutexGuard<'_, Tables<K, V>> {
        let number = shard_of(upper, SHARDS);
        self.0.get_or_init(|| (0..SHARDS).map(|_| Shard(Mutex::default())).collect())[number].0.lock()
    }

    /// Gives `change` the key's entry, under a lock.
    #[inline]
    pub fn entry<R>(&self, (address, rest): (usize, K), change: impl FnOnce(Entry<u16, V>) -> R) -> R {
        let upper = address >> u16::BITS;
        change(self.lock(upper).entry((upper, rest)).or_default().entry(address as u16))
    }

    /// Gives `look` the key's value, under a lock.
    #[inline]
    pub fn get<R>(&self, (address, rest): (usize, K), look: impl FnOnce(Option<&V>) -> R) -> R {
        let upper = address >> u16::BITS;
        look(self.lock(upper).get(&(upper, rest)).and_then(|table| table.get(&(address as u16))))
    }
}
