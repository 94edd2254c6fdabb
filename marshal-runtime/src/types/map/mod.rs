//! Maps and sets: slices sorted by key, on which kernels do a binary search.

mod keyed;
mod sorted;
mod unpack;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::mem::MaybeUninit;

use keyed::{Entry, Keyed};
use sorted::Sorted;
use unpack::unpack;

use crate::error::BoxedResult;
use crate::image::route::{self, At, MapOf, SetOf};
use crate::image::shape::Owned;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Pointer, Type, WORD};

macro_rules! element {
    ([$($generics:tt)*] $map:ty, $pointer:ident of $target:ty, field: $field:ty as $edited:ty, value: $value:ty) => {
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
                sink.point(slot, Sorted::new(this))
            }

            fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                unpack(this, source, reader)
            }

            fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                place.write(Self::default());
            }

            fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                if !Entry::<K, $value>::MARSHAL_TYPE.flat && !this.is_empty() {
                    drop_stack.push_owner(this.take_entries().collect::<Vec<_>>());
                }
            }
        }
    };
}

element!([K: Element + Ord, V: Element] BTreeMap<K, V>, Map of Entry<K, V>, field: (K, V) as MapOf<K, V>, value: V);
element!(
    [K: Element + Ord + Hash, V: Element, H: BuildHasher + Default + Send + Sync] HashMap<K, V, H>,
    Map of Entry<K, V>, field: (K, V) as MapOf<K, V>, value: V
);
element!([K: Element + Ord] BTreeSet<K>, Set of K, field: K as SetOf<K>, value: ());
element!(
    [K: Element + Ord + Hash, H: BuildHasher + Default + Send + Sync] HashSet<K, H>,
    Set of K, field: K as SetOf<K>, value: ()
);
