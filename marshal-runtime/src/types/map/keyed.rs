//! What std's maps and sets have in common.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::mem;

use crate::image::Element;
use crate::types::record::{builtin, record};

pub struct Entry<K, V> {
    pub(super) key: K,
    pub(super) value: V,
}

record!([K, V] Entry<K, V>, builtin!("Entry", K, V), 1, { 0 key key: K, 1 value value: V });

pub type EntryOf<M> = Entry<<M as Keyed>::Key, <M as Keyed>::Value>;

/// A map, or a set as a map to `()`.
pub trait Keyed: Send + Sync {
    type Key: Element + Ord;
    type Value: Element;
    /// Whether the entries are listed in the order of their keys.
    const IS_SORTED: bool;

    fn count(&self) -> usize;

    fn entries(&self) -> impl Iterator<Item = (&Self::Key, &Self::Value)>;

    fn entries_mut(&mut self) -> impl Iterator<Item = (&Self::Key, &mut Self::Value)>;

    fn take_entries(&mut self) -> impl Iterator<Item = (Self::Key, Self::Value)>;

    /// Returns the value that the key had.
    fn add(&mut self, key: Self::Key, value: Self::Value) -> Option<Self::Value>;

    /// Gets an empty map ready for `entries`, and may take them all.
    fn prepare_for(&mut self, entries: &mut Vec<EntryOf<Self>>);
}

macro_rules! keyed {
    (
        $kind:ident [$($generics:tt)*] $map:ty, value: $value:ty, |$this:ident, $key:ident, $added:pat_param|
        entries: $entries:expr, entries_mut: $entries_mut:expr, take: $take:expr, item: $item:expr, add: $add:expr
    ) => {
        impl<$($generics)*> Keyed for $map {
            type Key = K;
            type Value = $value;

            keyed!(@$kind $value, |$key, $added| $item);

            fn count(&self) -> usize {
                self.len()
            }

            fn entries(&self) -> impl Iterator<Item = (&K, &$value)> {
                let $this = self;
                $entries
            }

            fn entries_mut(&mut self) -> impl Iterator<Item = (&K, &mut $value)> {
                let $this = self;
                $entries_mut
            }

            fn take_entries(&mut self) -> impl Iterator<Item = (K, $value)> {
                let $this = self;
                $take
            }

            fn add(&mut self, $key: K, $added: $value) -> Option<$value> {
                let $this = self;
                $add
            }
        }
    };
    (@tree $value:ty, |$key:ident, $added:pat_param| $item:expr) => {
        const IS_SORTED: bool = true;

        // A tree is built from sorted entries without any search.
        fn prepare_for(&mut self, entries: &mut Vec<Entry<K, $value>>) {
            if entries.is_sorted_by(|a, b| a.key.cmp(&b.key).is_lt()) {
                *self = mem::take(entries).into_iter().map(|Entry { key: $key, value: $added }| $item).collect();
            }
        }
    };
    (@hashed $value:ty, |$key:ident, $added:pat_param| $item:expr) => {
        const IS_SORTED: bool = false;

        fn prepare_for(&mut self, entries: &mut Vec<Entry<K, $value>>) {
            self.reserve(entries.len());
        }
    };
}

/// A set's value. Leaking a box of no size allocates nothing.
fn unit<'a>() -> &'a mut () {
    Box::leak(Box::new(()))
}

keyed!(
    tree [K: Element + Ord, V: Element] BTreeMap<K, V>, value: V, |map, key, value|
    entries: map.iter(), entries_mut: map.iter_mut(), take: mem::take(map).into_iter(),
    item: (key, value), add: map.insert(key, value)
);
keyed!(
    hashed [K: Element + Ord + Hash, V: Element, H: BuildHasher + Send + Sync] HashMap<K, V, H>, value: V, |map, key, value|
    entries: map.iter(), entries_mut: map.iter_mut(), take: map.drain(),
    item: (key, value), add: map.insert(key, value)
);
keyed!(
    tree [K: Element + Ord] BTreeSet<K>, value: (), |set, key, ()|
    entries: set.iter().map(|key| (key, &())), entries_mut: set.iter().map(|key| (key, unit())),
    take: mem::take(set).into_iter().map(|key| (key, ())),
    item: key, add: (!set.insert(key)).then_some(())
);
keyed!(
    hashed [K: Element + Ord + Hash, H: BuildHasher + Send + Sync] HashSet<K, H>, value: (), |set, key, ()|
    entries: set.iter().map(|key| (key, &())), entries_mut: set.iter().map(|key| (key, unit())),
    take: set.drain().map(|key| (key, ())),
    item: key, add: (!set.insert(key)).then_some(())
);
