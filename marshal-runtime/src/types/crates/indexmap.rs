//! `IndexMap` and `IndexSet`: the entries in their own order, and their indices in the order of the keys, for `find`.

use std::hash::{BuildHasher, Hash};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use indexmap::{IndexMap, IndexSet};

use crate::error::BoxedResult;
use crate::image::pack::Items;
use crate::image::route::{self, At, FirstMember, MapOf, SetOf};
use crate::image::shape::Owned;
use crate::image::sort::sort_by_key;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Near, Sink, Slot, Source};
use crate::layout::{Member, Type, WORD};
use crate::types::map::{self, Entry, Keyed, keyed};
use crate::types::record::builtin;
use crate::workers::WorkerPool;

keyed!(
    listed [K: Element + Ord + Hash, V: Element, H: BuildHasher + Send + Sync] IndexMap<K, V, H>,
    map, take: |map| map.drain(..)
);
keyed!(listed [K: Element + Ord + Hash, H: BuildHasher + Send + Sync] IndexSet<K, H>, set, take: |set| set.drain(..));

/// The indices of a map's entries, in the order of their keys. They are sorted on first use.
struct ByKey<'v, M: Keyed>(&'v M, OnceLock<Vec<(Near<'v, M::Key>, usize)>>);

impl<'v, M: Keyed> ByKey<'v, M> {
    fn sort(&self, workers: &WorkerPool) -> Vec<(Near<'v, M::Key>, usize)> {
        let mut keys = self.0.entries().map(|(key, _)| Near::new(key)).zip(0..).collect();
        sort_by_key(&mut keys, |(key, _)| *key, workers);
        keys
    }
}

impl<'v, M: Keyed> Items<'v> for ByKey<'v, M> {
    const TYPE: &'static Type = usize::MARSHAL_TYPE;
    const NEEDS_PREPARING: bool = true;

    fn len(&self) -> usize {
        self.0.count()
    }

    fn prepare(&self, workers: &WorkerPool) {
        self.1.get_or_init(|| self.sort(workers));
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    #[inline]
    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.put_word(slot.offset, self.1.get_or_init(|| self.sort(&WorkerPool::new(1)))[row].1);
        Ok(())
    }
}

const fn members<T: Element>() -> &'static [Member] {
    const {
        &Member::place([
            Member::new("entries", None, const { &Vec::<T>::MARSHAL_TYPE.keyed().rebuilt() }),
            Member::new("by_key", None, Vec::<usize>::MARSHAL_TYPE),
        ])
    }
}

macro_rules! element {
    ([$($generics:tt)*] $map:ty, $name:expr, entry: $entry:ty, field: $field:ty as $edited:ty) => {
        // SAFETY: both constants are false, `marshal_placeholder` writes an empty collection, and pointers are not flat.
        unsafe impl<$($generics)*, H: BuildHasher + Default + Send + Sync> Element for $map {
            const MARSHAL_TYPE: &'static Type = &Type::record($name, members::<$entry>(), 1);

            type MarshalShape = Owned<<$entry as Element>::MarshalShape>;
            type DevicePath = FirstMember<route::Keyed<At<[$field]>, $edited>>;
            type MarshalColumns = At<[Self]>;

            #[inline]
            fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                map::pack(this, &slot.member_at(members::<$entry>(), 0), sink)?;
                let by_key = slot.member_at(members::<$entry>(), 1);
                sink.put_word(by_key.offset + WORD, this.len());
                sink.point(&by_key, ByKey(this, OnceLock::new()))
            }

            fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                let by_key = source.member_at(members::<$entry>(), 1);
                reader.check_pointer(&by_key, usize::MARSHAL_TYPE, by_key.word(1))?;
                map::unpack(this, &source.member_at(members::<$entry>(), 0), reader)
            }

            fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                place.write(Self::default());
            }

            fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                map::detach_children(this, drop_stack);
            }
        }
    };
}

element!(
    [K: Element + Ord + Hash, V: Element] IndexMap<K, V, H>, builtin!("IndexMap", K, V),
    entry: Entry<K, V>, field: (K, V) as MapOf<K, V, true>
);
element!([K: Element + Ord + Hash] IndexSet<K, H>, builtin!("IndexSet", K), entry: K, field: K as SetOf<K, true>);
