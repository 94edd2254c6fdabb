//! What all maps and sets have in common.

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
    /// Whether the entries are listed in the order that the device has them in.
    const IS_IN_ORDER: bool;

    fn count(&self) -> usize;

    fn entries(&self) -> impl Iterator<Item = (&Self::Key, &Self::Value)>;

    fn entries_mut(&mut self) -> impl Iterator<Item = (&Self::Key, &mut Self::Value)>;

    fn take_entries(&mut self) -> impl Iterator<Item = (Self::Key, Self::Value)>;

    /// Returns the value that the key had.
    fn add(&mut self, key: Self::Key, value: Self::Value) -> Option<Self::Value>;

    /// Gets an empty map ready for `entries`, and may take them all.
    fn prepare_for(&mut self, entries: &mut Vec<EntryOf<Self>>);
}

/// `$order` says how the entries are listed: by key for a `tree`, as the device has them if `listed`, or anyhow if `hashed`.
macro_rules! keyed {
    ($order:ident [$($generics:tt)*] $map:ty, map, take: |$this:ident| $take:expr) => {
        $crate::types::map::keyed!(
            @impl $order [$($generics)*] $map, value: V, |$this, key, value|
            entries: $this.iter(), entries_mut: $this.iter_mut(), take: $take,
            item: (key, value), add: $this.insert(key, value)
        );
    };
    ($order:ident [$($generics:tt)*] $set:ty, set, take: |$this:ident| $take:expr) => {
        $crate::types::map::keyed!(
            @impl $order [$($generics)*] $set, value: (), |$this, key, ()|
            entries: $this.iter().map(|key| (key, &())),
            // Leaking a box of no size allocates nothing.
            entries_mut: $this.iter().map(|key| (key, Box::leak(Box::new(())))),
            take: $take.map(|key| (key, ())), item: key, add: (!$this.insert(key)).then_some(())
        );
    };
    (
        @impl $order:ident [$($generics:tt)*] $map:ty, value: $value:ty, |$this:ident, $key:ident, $added:pat_param|
        entries: $entries:expr, entries_mut: $entries_mut:expr, take: $take:expr, item: $item:expr, add: $add:expr
    ) => {
        impl<$($generics)*> $crate::types::map::Keyed for $map {
            type Key = K;
            type Value = $value;

            $crate::types::map::keyed!(@$order $value, |$key, $added| $item);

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
        const IS_IN_ORDER: bool = true;

        // A tree is built from sorted entries without any search.
        fn prepare_for(&mut self, entries: &mut Vec<Entry<K, $value>>) {
            if entries.is_sorted_by(|a, b| a.key.cmp(&b.key).is_lt()) {
                *self = mem::take(entries).into_iter().map(|Entry { key: $key, value: $added }| $item).collect();
            }
        }
    };
    (@listed $value:ty, $($unused:tt)*) => {
        $crate::types::map::keyed!(@table $value, true);
    };
    (@hashed $value:ty, $($unused:tt)*) => {
        $crate::types::map::keyed!(@table $value, false);
    };
    (@table $value:ty, $is_in_order:literal) => {
        const IS_IN_ORDER: bool = $is_in_order;

        fn prepare_for(&mut self, entries: &mut Vec<$crate::types::map::Entry<K, $value>>) {
            self.reserve(entries.len());
        }
    };
}

pub(in crate::types) use keyed;
