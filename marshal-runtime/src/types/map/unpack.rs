//! Reads a map. The device's entries overwrite the host's in the order of the keys.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::mem;
use std::ptr::NonNull;

use super::keyed::{Entry, EntryOf, Keyed};
use super::sorted::in_order;
use crate::error::BoxedResult;
use crate::image::unpack::{Leftovers, Placeholders, Reader};
use crate::image::{Element, Near, Source, one_as_bytes};
use crate::workers::WorkerPool;

const TASK_ENTRIES: usize = 8 << 10;

pub fn unpack<'v, M: Keyed>(map: &'v mut M, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
    let (leftovers, workers) = (reader.leftovers(), reader.workers());
    let is_as_long = map.count() > 0 && map.count() == source.word(1);
    if const { M::Value::MARSHAL_TYPE.can_be_empty } && is_as_long && is_plain::<M::Key>() {
        let mut entries = Vec::new();
        reader.resize(source, &mut entries, map.count())?;
        let mut lender = Lender::new(map, workers);
        lender.lend(&mut entries, workers);
        return reader.convert(source, entries, move |entries, complete, resources| {
            match lender.take_back(entries, complete, resources.workers) {
                Some((map, entries)) => rebuild(map, entries, &leftovers),
                None => Ok(()),
            }
        });
    }
    // Keys cannot change in place, so the entries are taken out, overwritten and put back.
    let entries = map.take_entries().map(|(key, value)| Entry { key, value });
    let entries = in_order::<M, _>(entries, |entry| Near::new(&entry.key), workers);
    reader.convert(source, entries, move |entries, _, _| rebuild(map, entries, &leftovers))
}

/// Fills the empty `map`.
fn rebuild<'v, M: Keyed + 'v>(
    map: &mut M,
    mut entries: Vec<EntryOf<M>>,
    leftovers: &Leftovers<'v>,
) -> Result<(), String> {
    let count = entries.len();
    map.prepare_for(&mut entries);
    for Entry { key, value } in entries {
        map.add(key, value).into_iter().for_each(|repeated| leftovers.discard(repeated));
    }
    if map.count() == count { Ok(()) } else { Err("two of its entries have the same key".to_owned()) }
}

/// Whether a key's image is all there is to it, so that a new one can stand for the host's.
fn is_plain<K: Element>() -> bool {
    K::MARSHAL_PACKS_AS_IS || typeid::of::<K>() == TypeId::of::<String>()
}

/// For plain keys. A type of the user's may have an `Eq` that overlooks some of its bytes.
#[inline]
fn is_same<K: Element + Ord>(a: &K, b: &K) -> bool {
    if K::MARSHAL_PACKS_AS_IS { one_as_bytes(a) == one_as_bytes(b) } else { a == b }
}

/// A map that keeps its keys during a read and lends out its values. Most kernels change no key, and the values can
/// then go back on all threads, with no hashing.
struct Lender<'v, M: Keyed> {
    map: NonNull<M>,
    /// They borrow from `map`, and are in the order of the keys.
    places: Vec<Place<'v, M>>,
}

// SAFETY: it stands for a `&mut M`, and a `Keyed` is `Send`.
unsafe impl<M: Keyed> Send for Lender<'_, M> {}

type Place<'v, M> = (Near<'v, <M as Keyed>::Key>, &'v mut <M as Keyed>::Value);
type Changed<'v, M> = (&'v mut M, Vec<EntryOf<M>>);

impl<'v, M: Keyed + 'v> Lender<'v, M> {
    /// A read overwrites all of such a value, so it needs no lending.
    const IS_PLAIN_VALUE: bool = M::Value::MARSHAL_PACKS_AS_IS || size_of::<M::Value>() == 0;

    fn new(map: &'v mut M, workers: &WorkerPool) -> Self {
        let mut map = NonNull::from_mut(map);
        // SAFETY: this is the `&'v mut` that was passed in. `map` is not used again while there are `places`.
        let places = unsafe { map.as_mut() }.entries_mut().map(|(key, value)| (Near::new(key), value));
        let places = in_order::<M, _>(places, |(key, _)| *key, workers);
        Self { map, places }
    }

    /// Swaps the map's values with those of `entries`. Done twice, it changes nothing.
    fn lend(&mut self, entries: &mut [EntryOf<M>], workers: &WorkerPool) {
        if !Self::IS_PLAIN_VALUE {
            self.swap_where(entries, |_, _| true, workers);
        }
    }

    /// Puts the values of `entries` into the map. If a key has changed, it instead returns the emptied map, with them.
    fn take_back(
        mut self,
        mut entries: Vec<EntryOf<M>>,
        complete: bool,
        workers: &WorkerPool,
    ) -> Option<Changed<'v, M>> {
        if !complete {
            self.lend(&mut entries, workers);
            return None;
        }
        if self.swap_where(&mut entries, is_same, workers) {
            if !M::Key::MARSHAL_TYPE.flat {
                workers.each(entries.chunks_mut(TASK_ENTRIES).collect(), |entries: &mut [EntryOf<M>]| {
                    let mut placeholders = Placeholders::new();
                    entries.iter_mut().for_each(|entry| entry.key = placeholders.value());
                });
            }
            return None;
        }
        self.swap_where(&mut entries, is_same, workers);
        drop(self.places);
        // SAFETY: the borrows from it have just been dropped.
        let map = unsafe { self.map.as_mut() };
        map.take_entries().for_each(drop);
        Some((map, entries))
    }

    /// Swaps each value with that of its entry, if their keys are `alike`. Returns whether all were.
    fn swap_where(
        &mut self,
        entries: &mut [EntryOf<M>],
        alike: impl Fn(&M::Key, &M::Key) -> bool + Sync,
        workers: &WorkerPool,
    ) -> bool {
        let swap = |(places, entries): (&mut [Place<M>], &mut [EntryOf<M>])| {
            let mut are_alike = true;
            for ((key, value), entry) in places.iter_mut().zip(entries) {
                if alike(key, &entry.key) {
                    mem::swap(*value, &mut entry.value);
                } else {
                    are_alike = false;
                }
            }
            are_alike
        };
        if entries.len() <= TASK_ENTRIES {
            return swap((&mut self.places, entries));
        }
        let tasks = self.places.chunks_mut(TASK_ENTRIES).zip(entries.chunks_mut(TASK_ENTRIES));
        workers.each(tasks.collect(), swap).into_iter().all(|are_alike| are_alike)
    }
}
