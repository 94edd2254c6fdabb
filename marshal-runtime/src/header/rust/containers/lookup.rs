// Maps and sets. Their keys are in order, and a lookup is a binary search.

/// How a key compares with a `Q`, as the host's `Ord` has it. Implement it for a key type of your own.
pub trait Order<Q: ?Sized = Self> {
    /// As [`Ord::cmp`].
    fn order(&self, other: &Q) -> Ordering;
}

macro_rules! ordered {
    ($($key:ty),*) => {$(
        impl Order for $key {
            fn order(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }
        }
    )*};
}

ordered!((), bool, char, i8, u8, i16, u16, i32, u32, i64, u64, i128, u128, isize, usize, Duration, SlotKey);

macro_rules! floats {
    ($($float:ty),*) => {$(
        /// As `OrderedFloat` has it.
        impl Order for $float {
            fn order(&self, other: &Self) -> Ordering {
                self.partial_cmp(other).unwrap_or(self.is_nan().cmp(&other.is_nan()))
            }
        }
    )*};
}

floats!(f32, f64);

/// Element by element, since core's own comparison of bytes calls `memcmp`, which a GPU lacks.
impl<T: Order> Order for [T] {
    fn order(&self, other: &Self) -> Ordering {
        let difference = self.iter().zip(other).map(|(a, b)| a.order(b)).find(|order| order.is_ne());
        difference.unwrap_or(self.len().cmp(&other.len()))
    }
}

macro_rules! ordered_as {
    ($([$($generics:tt)*] $key:ty, $other:ty, |$a:ident, $b:ident| $order:expr;)*) => {$(
        impl<$($generics)*> Order<$other> for $key {
            fn order(&self, $b: &$other) -> Ordering {
                let $a = self;
                $order
            }
        }
    )*};
}

ordered_as! {
    [] Str, str, |a, b| a.as_bytes().order(b.as_bytes());
    [] Str, Self, |a, b| a.order(b.as_str());
    [] Shared<Str>, str, |a, b| a.0.order(b);
    [] Shared<Str>, Str, |a, b| a.0.order(b);
    [] Str, Shared<Str>, |a, b| a.order(&b.0);
    [] Uuid, Self, |a, b| a.bytes.order(&b.bytes);
    [T: Order, const N: usize] [T; N], Self, |a, b| a[..].order(&b[..]);
    [T: Order] Slice<T>, [T], |a, b| a[..].order(b);
    [T: Order] Slice<T>, Self, |a, b| a[..].order(&b[..]);
    [T: Order] Box<T>, Self, |a, b| T::order(a, b);
    [P: Order] Shared<P>, Self, |a, b| a.0.order(&b.0);
    [T: Order] core::cmp::Reverse<T>, Self, |a, b| b.0.order(&a.0);
}

impl PartialEq<str> for Str {
    fn eq(&self, other: &str) -> bool {
        self.order(other).is_eq()
    }
}

impl PartialEq<&str> for Str {
    fn eq(&self, other: &&str) -> bool {
        *self == **other
    }
}

impl PartialEq for Str {
    fn eq(&self, other: &Self) -> bool {
        *self == **other
    }
}

/// A map's key and value.
#[repr(C)]
pub struct Entry<K, V> {
    /// A kernel that changes it must keep the keys in order.
    pub key: K,
    /// The key's value.
    pub value: V,
}

/// The first of `len` numbers that `compare` finds equal. It must find those before less, and those after greater.
fn search(len: usize, compare: impl Fn(usize) -> Ordering) -> Option<usize> {
    let mut left = 0..len;
    while !left.is_empty() {
        let middle = left.start + left.len() / 2;
        match compare(middle) {
            Ordering::Less => left.start = middle + 1,
            Ordering::Greater => left.end = middle,
            Ordering::Equal => return Some(middle),
        }
    }
    None
}

/// A `BTreeMap` or `HashMap`: its entries, in the order of their keys.
#[repr(transparent)]
pub struct Map<K, V>(Slice<Entry<K, V>>);

/// A `BTreeSet` or `HashSet`: its keys, in order.
#[repr(transparent)]
pub struct Set<K>(Slice<K>);

/// An `IndexMap`: its entries, in their own order.
#[repr(C)]
pub struct IndexMap<K, V> {
    pub(super) entries: Slice<Entry<K, V>>,
    pub(super) by_key: Slice<usize>,
}

/// An `IndexSet`: its keys, in their own order.
#[repr(C)]
pub struct IndexSet<K> {
    pub(super) entries: Slice<K>,
    pub(super) by_key: Slice<usize>,
}

macro_rules! keyed {
    ($($map:ident<$($parameter:ident),+>, $entries:tt: $entry:ty, $(by: $by_key:ident,)? key: $(.$key:ident)?;)*) => {$(
        impl<$($parameter),+> $map<$($parameter),+> {
            /// Where the key's entry is.
            pub fn index_of<Q: ?Sized>(&self, key: &Q) -> Option<usize> where K: Order<Q> {
                let index = |rank: usize| { $(let rank = self.$by_key[rank];)? rank };
                // SAFETY: the entry exists. Only its key is borrowed, so that other threads can own values meanwhile.
                let key_at = |rank| unsafe { &(*element(self.$entries.data, self.len(), index(rank)))$(.$key)? };
                search(self.len(), |rank| key_at(rank).order(key)).map(index)
            }

            /// Whether it has the key.
            pub fn contains<Q: ?Sized>(&self, key: &Q) -> bool where K: Order<Q> {
                self.index_of(key).is_some()
            }
        }

        impl<$($parameter),+> Deref for $map<$($parameter),+> {
            type Target = Slice<$entry>;

            fn deref(&self) -> &Self::Target {
                &self.$entries
            }
        }

        impl<'a, $($parameter),+> IntoIterator for &'a $map<$($parameter),+> {
            type Item = &'a $entry;
            type IntoIter = slice::Iter<'a, $entry>;

            fn into_iter(self) -> Self::IntoIter {
                self.iter()
            }
        }
    )*};
}

keyed! {
    Map<K, V>, 0: Entry<K, V>, key: .key;
    Set<K>, 0: K, key: ;
    IndexMap<K, V>, entries: Entry<K, V>, by: by_key, key: .key;
    IndexSet<K>, entries: K, by: by_key, key: ;
}

macro_rules! maps {
    ($($map:ident.$entries:tt),*) => {$(
        impl<K, V> $map<K, V> {
            /// The key's value. A string key can be looked up by a `&str`.
            pub fn get<Q: ?Sized>(&self, key: &Q) -> Option<&V> where K: Order<Q> {
                self.index_of(key).map(|index| &self.$entries[index].value)
            }

            /// The key's value.
            pub fn get_mut<Q: ?Sized>(&mut self, key: &Q) -> Option<&mut V> where K: Order<Q> {
                self.index_of(key).map(|index| &mut self.$entries[index].value)
            }

            /// The key's value, for the thread that it belongs to.
            ///
            /// # Safety
            ///
            /// As for [`Slice::own`]. Other threads can look up other keys.
            #[allow(clippy::mut_from_ref)]
            pub unsafe fn own_value<Q: ?Sized>(&self, key: &Q) -> Option<&mut V> where K: Order<Q> {
                // SAFETY: the entry exists, and the caller vouches that nothing else uses its value.
                self.index_of(key).map(|index| unsafe { &mut (*self.$entries.data.add(index)).value })
            }
        }
    )*};
}

maps!(Map.0, IndexMap.entries);

/// A key of a slot map. `new_key_type!` makes a struct around one.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SlotKey {
    /// Which slot.
    pub index: u32,
    /// Which of the values that the slot has had.
    pub version: u32,
}

/// One slot of a slot map.
#[repr(C)]
pub struct Slot<V> {
    /// That of the value's key.
    pub version: u32,
    /// `None` if the slot is vacant.
    pub value: Optional<V>,
}

/// A `SlotMap`, `DenseSlotMap` or `SecondaryMap`.
#[repr(C)]
pub struct SlotMap<V> {
    /// By the keys' indices.
    pub slots: Slice<Slot<V>>,
}

impl<V> SlotMap<V> {
    fn index_of(&self, key: SlotKey) -> Option<usize> {
        Some(key.index as usize)
            .filter(|&index| index < self.slots.len() && self.slots[index].version == key.version)
    }

    /// Whether the key has a value.
    pub fn contains(&self, key: SlotKey) -> bool {
        self.get(key).is_some()
    }

    /// The key's value.
    pub fn get(&self, key: SlotKey) -> Option<&V> {
        self.slots[self.index_of(key)?].value.as_ref()
    }

    /// The key's value.
    pub fn get_mut(&mut self, key: SlotKey) -> Option<&mut V> {
        self.index_of(key).and_then(|index| self.slots[index].value.as_mut())
    }
}
