//! Maps and sets: slices sorted by key, on which kernels do a binary search.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::mem::{self, MaybeUninit};
use std::sync::OnceLock;

use super::record::{builtin, record};
use crate::error::BoxedResult;
use crate::image::pack::Items;
use crate::image::route::{self, At, MapOf, SetOf};
use crate::image::shape::Owned;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Pointer, Type, WORD};

pub struct Entry<K, V> {
    key: K,
    value: V,
}

record!([K, V] Entry<K, V>, builtin!("Entry", K, V), 1, { 0 key key: K, 1 value value: V });

/// A map, or a set as a map to `()`.
trait Keyed: Send + Sync {
    type Key: Element + Ord;
    type Value: Element;

    fn count(&self) -> usize;

    fn entries(&self) -> impl Iterator<Item = (&Self::Key, &Self::Value)>;

    fn take_entries(&mut self) -> impl Iterator<Item = (Self::Key, Self::Value)>;

    /// Returns the value that the key had.
    fn add(&mut self, key: Self::Key, value: Self::Value) -> Option<Self::Value>;

    fn take_sorted(&mut self) -> Vec<Entry<Self::Key, Self::Value>> {
        let mut entries: Vec<_> = self.take_entries().map(|(key, value)| Entry { key, value }).collect();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries
    }
}

/// A map's entries in key order. They are sorted on first use: when measured, or if flat, when packed.
struct Sorted<'v, M: Keyed>(&'v M, OnceLock<Vec<(&'v M::Key, &'v M::Value)>>);

impl<'v, M: Keyed> Items<'v> for Sorted<'v, M> {
    const TYPE: &'static Type = Entry::<M::Key, M::Value>::MARSHAL_TYPE;

    fn len(&self) -> usize {
        self.0.count()
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    #[inline]
    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        let (key, value) = self.1.get_or_init(|| {
            let mut entries: Vec<_> = self.0.entries().collect();
            entries.sort_unstable_by_key(|(key, _)| *key);
            entries
        })[row];
        Element::marshal_pack(key, &slot.member(const { Self::TYPE.members()[0] }), sink)?;
        Element::marshal_pack(value, &slot.member(const { Self::TYPE.members()[1] }), sink)
    }
}

/// Keys cannot change in place, so the entries are taken out, overwritten and put back.
fn unpack<'v, M: Keyed>(map: &'v mut M, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
    let leftovers = reader.leftovers();
    reader.convert(source, map.take_sorted(), move |entries, _| {
        let count = entries.len();
        for Entry { key, value } in entries {
            map.add(key, value).into_iter().for_each(|repeated| leftovers.discard(repeated));
        }
        if map.count() == count { Ok(()) } else { Err("two of its entries have the same key".to_owned()) }
    })
}

macro_rules! keyed {
    (
        [$($generics:tt)*] $map:ty, $pointer:ident of $target:ty, field: $field:ty as $edited:ty, value: $value:ty,
        |$this:ident, $key:ident, $added:pat_param| entries: $entries:expr, take: $take:expr, add: $add:expr
    ) => {
        impl<$($generics)*> Keyed for $map {
            type Key = K;
            type Value = $value;

            fn count(&self) -> usize {
                self.len()
            }

            fn entries(&self) -> impl Iterator<Item = (&K, &$value)> {
                let $this = self;
                $entries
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

        // SAFETY: both constants are false, `marshal_placeholder` writes an empty collection, and a pointer
        // is not flat.
        unsafe impl<$($generics)*> Element for $map {
            const MARSHAL_TYPE: &'static Type = &Type::pointer(Pointer::$pointer, type_of::<$target>);

            type MarshalShape = Owned<(K::MarshalShape, <$value as Element>::MarshalShape)>;
            type DevicePath = route::Keyed<At<[$field]>, $edited>;
            type MarshalColumns = At<[Self]>;

            #[inline]
            fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                sink.put_word(slot.offset + WORD, this.len());
                sink.point(slot, Sorted(this, OnceLock::new()))
            }

            fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                unpack(this, source, reader)
            }

            fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                place.write(Self::default());
            }

            fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                if !Sorted::<Self>::TYPE.flat && !this.is_empty() {
                    drop_stack.push_owner(this.take_entries().collect::<Vec<_>>());
                }
            }
        }
    };
}

keyed!(
    [K: Element + Ord, V: Element] BTreeMap<K, V>, Map of Entry<K, V>, field: (K, V) as MapOf<K, V>, value: V,
    |map, key, value| entries: map.iter(), take: mem::take(map).into_iter(), add: map.insert(key, value)
);
keyed!(
    [K: Element + Ord + Hash, V: Element, H: BuildHasher + Default + Send + Sync] HashMap<K, V, H>,
    Map of Entry<K, V>, field: (K, V) as MapOf<K, V>, value: V,
    |map, key, value| entries: map.iter(), take: map.drain(), add: map.insert(key, value)
);
keyed!(
    [K: Element + Ord] BTreeSet<K>, Set of K, field: K as SetOf<K>, value: (),
    |set, key, ()| entries: set.iter().map(|key| (key, &())),
    take: mem::take(set).into_iter().map(|key| (key, ())),
    add: (!set.insert(key)).then_some(())
);
keyed!(
    [K: Element + Ord + Hash, H: BuildHasher + Default + Send + Sync] HashSet<K, H>, Set of K, field: K as SetOf<K>, value: (),
    |set, key, ()| entries: set.iter().map(|key| (key, &())),
    take: set.drain().map(|key| (key, ())),
    add: (!set.insert(key)).then_some(())
);
