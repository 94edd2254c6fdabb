//! Maps and sets: slices sorted by key, on which kernels do a binary search.

mod keyed;
mod sorted;
mod unpack;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem;

pub(super) use keyed::{Entry, Keyed, keyed};
use sorted::Sorted;
pub(super) use unpack::unpack;

use crate::error::BoxedResult;
use crate::image::unpack::DropStack;
use crate::image::{Element, Sink, Slot};
use crate::layout::WORD;

#[inline(always)]
pub(super) fn pack<'v>(map: &'v impl Keyed, slot: &Slot, sink: &mut impl Sink<'v>) -> BoxedResult {
    sink.put_word(slot.offset + WORD, map.count());
    sink.point(slot, Sorted::new(map))
}

pub(super) fn detach_children<'v, M: Keyed + 'v>(map: &mut M, drop_stack: &mut DropStack<'v, '_>) {
    if !Entry::<M::Key, M::Value>::MARSHAL_TYPE.flat && map.count() > 0 {
        drop_stack.push_owner(map.take_entries().collect::<Vec<_>>());
    }
}

macro_rules! element {
    ([$($generics:tt)*] $map:ty, $pointer:ident of $target:ty, field: $field:ty as $edited:ty) => {
        const _: () = {
            use std::mem::MaybeUninit;

            use $crate::error::BoxedResult;
            use $crate::image::route::{self, At};
            use $crate::image::shape::Owned;
            use $crate::image::unpack::{DropStack, Placeholders, Reader};
            use $crate::image::{Sink, Slot, Source, type_of};
            use $crate::layout::{Pointer, Type};
            use $crate::types::map;

            // SAFETY: both constants are false, `marshal_placeholder` writes an empty collection, and a pointer
            // is not flat.
            unsafe impl<$($generics)*> Element for $map {
                const MARSHAL_TYPE: &'static Type = &Type::pointer(Pointer::$pointer, type_of::<$target>);

                type MarshalShape = Owned<<$target as Element>::MarshalShape>;
                type DevicePath = route::Keyed<At<[$field]>, $edited>;
                type MarshalColumns = At<[Self]>;

                #[inline]
                fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                    map::pack(this, slot, sink)
                }

                fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                    map::unpack(this, source, reader)
                }

                fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                    place.write(Self::default());
                }

                fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                    map::detach_children(this, drop_stack);
                }
            }
        };
    };
}

/// For a map and a set with the methods of std's hashed ones.
macro_rules! hashed {
    ($map:ident, $set:ident) => {
        const _: () = {
            use std::hash::{BuildHasher, Hash};

            use $crate::image::Element;
            use $crate::types::map::{Entry, keyed};

            keyed!(
                hashed [K: Element + Ord + Hash, V: Element, H: BuildHasher + Send + Sync] $map<K, V, H>,
                map, take: |entries| entries.drain()
            );
            keyed!(hashed [K: Element + Ord + Hash, H: BuildHasher + Send + Sync] $set<K, H>, set, take: |keys| keys.drain());
            $crate::types::map::element!(
                [K: Element + Ord + Hash, V: Element, H: BuildHasher + Default + Send + Sync] $map<K, V, H>,
                Map of Entry<K, V>, field: (K, V) as route::MapOf<K, V>
            );
            $crate::types::map::element!(
                [K: Element + Ord + Hash, H: BuildHasher + Default + Send + Sync] $set<K, H>,
                Set of K, field: K as route::SetOf<K>
            );
        };
    };
}

pub(super) use element;
#[cfg(feature = "hashbrown")]
pub(super) use hashed;

keyed!(tree [K: Element + Ord, V: Element] BTreeMap<K, V>, map, take: |map| mem::take(map).into_iter());
keyed!(tree [K: Element + Ord] BTreeSet<K>, set, take: |set| mem::take(set).into_iter());
element!([K: Element + Ord, V: Element] BTreeMap<K, V>, Map of Entry<K, V>, field: (K, V) as route::MapOf<K, V>);
element!([K: Element + Ord] BTreeSet<K>, Set of K, field: K as route::SetOf<K>);
hashed!(HashMap, HashSet);
