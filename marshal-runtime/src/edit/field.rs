//! The edits that each kind of field has.

use std::borrow::Borrow;
use std::ffi::CStr;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use super::batch::Batch;
use super::keyed::Key;
use super::trial::{Action, Rows};
use crate::access::{DeviceDeep, ReadBack, Store};
use crate::error::{BoxedResult, Error, Result};
use crate::image::pack::Items;
use crate::image::pack::items::One;
use crate::image::route::{MapOf, SetOf};
use crate::image::{Element, Sink, Slot};
use crate::layout::Type;

/// A part of a value that is being edited, from [`Edit::field`](crate::Edit::field).
///
/// `V` is as for a [`Field`](crate::Field), or [`MapOf`] or [`SetOf`]. Each method acts as the one of its name in std.
/// It fails at once only if its argument cannot be uploaded; [`edit`](crate::OnDevice::edit) reports all else.
#[must_use = "nothing changes until one of its methods is called"]
pub struct FieldEdit<'a, V: ?Sized> {
    store: &'a Store,
    batch: &'a mut Batch,
    /// The range of the batch's turns that leads here, or why the path is not one of this value's.
    route: Result<Range<usize>, String>,
    value: PhantomData<fn(&V)>,
}

impl<'a, V: ?Sized> FieldEdit<'a, V> {
    pub(super) fn new(store: &'a Store, batch: &'a mut Batch, route: Result<Range<usize>>) -> Self {
        Self { store, batch, route: route.map_err(|error| error.to_string()), value: PhantomData }
    }

    fn route(&self) -> Result<Range<usize>> {
        self.route.clone().map_err(Error::argument)
    }

    fn add(&mut self, action: Action) -> Result<()> {
        self.route().map(|route| self.batch.add(route, action))
    }

    fn add_with<'v>(
        &mut self,
        items: impl Items<'v> + Clone,
        action: impl FnOnce(Rows) -> Action,
    ) -> Result<()> {
        let rows = self.batch.pack(self.store, self.route()?, items)?;
        self.add(action(rows))
    }

    fn set_entries<'v, K: Element + Ord + 'v, W: Element + 'v>(
        &mut self,
        entries: impl Iterator<Item = (&'v K, &'v W)>,
        keeps_order: bool,
    ) -> Result<()> {
        // Each key has its first position and its last value.
        let mut sorted = Vec::from_iter(entries.enumerate());
        sorted.sort_by_key(|(_, (key, _))| *key);
        sorted.dedup_by(|(_, later), (_, earlier)| {
            (later.0.cmp(earlier.0).is_eq()).then(|| *earlier = *later).is_some()
        });
        if !keeps_order {
            return self
                .add_with(Entries(&Vec::from_iter(sorted.into_iter().map(|(_, entry)| entry))), Action::Set);
        }
        let mut ranks = Vec::from_iter(0..sorted.len());
        ranks.sort_unstable_by_key(|&rank| sorted[rank].0);
        let mut by_key = vec![0; ranks.len()];
        ranks.iter().enumerate().for_each(|(index, &rank)| by_key[rank] = index);
        let by_key = self.batch.pack(self.store, self.route()?, &by_key[..])?;
        let entries = Vec::from_iter(ranks.into_iter().map(|rank| sorted[rank].1));
        self.add_with(Entries(&entries), |entries| Action::SetIndexed(entries, by_key))
    }
}

impl<T: DeviceDeep> FieldEdit<'_, T> {
    /// Replaces the field with a value of any shape. Behind an `Arc`, that changes it for all holders.
    pub fn set(&mut self, value: &T) -> Result<()> {
        self.add_with(One(value), Action::Set)
    }
}

impl<T: DeviceDeep> FieldEdit<'_, [T]> {
    /// Replaces the elements with any number of others.
    pub fn set(&mut self, items: &[T]) -> Result<()> {
        self.add_with(items, Action::Set)
    }

    /// Adds an element at the end, in amortised constant time.
    pub fn push(&mut self, item: &T) -> Result<()> {
        self.add_with(One(item), Action::Extend)
    }

    /// Adds elements at the end.
    pub fn extend(&mut self, items: &[T]) -> Result<()> {
        self.add_with(items, Action::Extend)
    }

    /// Adds an element at `index`, and moves the later ones up.
    pub fn insert(&mut self, index: usize, item: &T) -> Result<()> {
        self.add_with(One(item), |rows| Action::Insert(index, rows))
    }

    /// Takes an element out, and moves the later ones down.
    pub fn remove(&mut self, index: usize) -> Result<()> {
        self.add(Action::Remove(index))
    }

    /// Takes an element out, and puts the last one in its place.
    pub fn swap_remove(&mut self, index: usize) -> Result<()> {
        self.add(Action::SwapRemove(index))
    }

    /// Keeps at most the first `len` elements.
    pub fn truncate(&mut self, len: usize) -> Result<()> {
        self.add(Action::Truncate(len))
    }

    /// Takes all elements out.
    pub fn clear(&mut self) -> Result<()> {
        self.truncate(0)
    }
}

impl FieldEdit<'_, str> {
    /// Replaces the text.
    pub fn set(&mut self, text: &str) -> Result<()> {
        self.add_with(text.as_bytes(), Action::Set)
    }

    /// Adds a character at the end.
    pub fn push(&mut self, character: impl Borrow<char>) -> Result<()> {
        self.extend(character.borrow().encode_utf8(&mut [0; 4]))
    }

    /// Adds text at the end.
    pub fn extend(&mut self, text: &str) -> Result<()> {
        self.add_with(text.as_bytes(), Action::Extend)
    }

    /// Adds a character at the byte `index`, which must not be inside one.
    pub fn insert(&mut self, index: usize, character: impl Borrow<char>) -> Result<()> {
        self.add_with(character.borrow().encode_utf8(&mut [0; 4]).as_bytes(), |rows| {
            Action::Insert(index, rows)
        })
    }

    /// Takes out the character that starts at the byte `index`.
    pub fn remove(&mut self, index: usize) -> Result<()> {
        self.add(Action::Remove(index))
    }

    /// Keeps at most the first `len` bytes, which must not end inside a character.
    pub fn truncate(&mut self, len: usize) -> Result<()> {
        self.add(Action::Truncate(len))
    }

    /// Makes the text empty.
    pub fn clear(&mut self) -> Result<()> {
        self.truncate(0)
    }
}

impl FieldEdit<'_, CStr> {
    /// Replaces the text.
    pub fn set(&mut self, text: &CStr) -> Result<()> {
        self.add_with(text.to_bytes_with_nul(), Action::Set)
    }

    /// Makes the text empty.
    pub fn clear(&mut self) -> Result<()> {
        self.set(c"")
    }
}

impl<K: DeviceDeep + Ord, V: DeviceDeep, const KEEPS_ORDER: bool> FieldEdit<'_, MapOf<K, V, KEEPS_ORDER>> {
    /// Replaces the entries, which can be in any order. Of several with one key, the last stays.
    pub fn set(&mut self, entries: &[(K, V)]) -> Result<()> {
        self.set_entries(entries.iter().map(|(key, value)| (key, value)), KEEPS_ORDER)
    }

    /// Adds an entry, or replaces the value that the key has. `key` is a `&K`, or a `&str` for a `String`.
    pub fn insert(&mut self, key: &(impl ToOwned<Owned = K> + ?Sized), value: &V) -> Result<()>
    where
        K: ReadBack + 'static,
    {
        let key = key.to_owned();
        let entry = self.batch.pack(self.store, self.route()?, Entries(&[(&key, value)]))?;
        self.add(Action::InsertKey(Key::new(key), entry))
    }

    /// As [`insert`](Self::insert) for each entry.
    pub fn extend(&mut self, entries: &[(K, V)]) -> Result<()>
    where
        K: ReadBack + Clone + 'static,
    {
        entries.iter().try_for_each(|(key, value)| self.insert(key, value))
    }

    /// Takes out the key's entry, if there is one. The others keep their order.
    pub fn remove(&mut self, key: &(impl ToOwned<Owned = K> + ?Sized)) -> Result<()>
    where
        K: ReadBack + 'static,
    {
        self.add(Action::RemoveKey(Key::new(key.to_owned())))
    }

    /// Takes all entries out.
    pub fn clear(&mut self) -> Result<()> {
        if KEEPS_ORDER { self.set(&[]) } else { self.add(Action::Truncate(0)) }
    }
}

impl<K: DeviceDeep + Ord, const KEEPS_ORDER: bool> FieldEdit<'_, SetOf<K, KEEPS_ORDER>> {
    /// Replaces the keys, which can be in any order and repeat.
    pub fn set(&mut self, keys: &[K]) -> Result<()> {
        self.set_entries(keys.iter().map(|key| (key, &())), KEEPS_ORDER)
    }

    /// Adds a key, unless it is there. `key` is a `&K`, or a `&str` for a `String`.
    pub fn insert(&mut self, key: &(impl ToOwned<Owned = K> + ?Sized)) -> Result<()>
    where
        K: ReadBack + 'static,
    {
        let key = key.to_owned();
        let entry = self.batch.pack(self.store, self.route()?, One(&key))?;
        self.add(Action::InsertKey(Key::new(key), entry))
    }

    /// As [`insert`](Self::insert) for each key.
    pub fn extend(&mut self, keys: &[K]) -> Result<()>
    where
        K: ReadBack + Clone + 'static,
    {
        keys.iter().try_for_each(|key| self.insert(key))
    }

    /// Takes the key out, if it is there.
    pub fn remove(&mut self, key: &(impl ToOwned<Owned = K> + ?Sized)) -> Result<()>
    where
        K: ReadBack + 'static,
    {
        self.add(Action::RemoveKey(Key::new(key.to_owned())))
    }

    /// Takes all keys out.
    pub fn clear(&mut self) -> Result<()> {
        if KEEPS_ORDER { self.set(&[]) } else { self.add(Action::Truncate(0)) }
    }
}

impl<V: ?Sized> fmt::Debug for FieldEdit<'_, V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "FieldEdit<{}>", std::any::type_name::<V>())
    }
}

/// Keys and values that lie apart on the host, as a map's entries.
struct Entries<'v, K, V>(&'v [(&'v K, &'v V)]);

impl<K, V> Clone for Entries<'_, K, V> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<'v, K: Element, V: Element> Items<'v> for Entries<'v, K, V> {
    const TYPE: &'static Type = <(K, V)>::MARSHAL_TYPE;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        K::marshal_pack(self.0[row].0, &slot.member_at(Self::TYPE.members(), 0), sink)?;
        V::marshal_pack(self.0[row].1, &slot.member_at(Self::TYPE.members(), 1), sink)
    }
}
