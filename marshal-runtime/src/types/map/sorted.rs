//! A map's entries in the order of their keys, for an upload.

use std::ops::Range;
use std::sync::OnceLock;

use super::keyed::{EntryOf, Keyed};
use crate::error::BoxedResult;
use crate::image::pack::{Items, pack_row};
use crate::image::sort::sort_by_key;
use crate::image::tuning::{pages, prefetch};
use crate::image::{Element, Near, Sink, Slot};
use crate::layout::Type;
use crate::workers::WorkerPool;

/// Lists `entries` of an `M` in the device's order. `key` finds their keys.
#[inline]
pub fn in_order<M: Keyed, T: Send + Sync>(
    entries: impl Iterator<Item = T>,
    key: impl Fn(&T) -> Near<'_, M::Key> + Sync,
    workers: &WorkerPool,
) -> Vec<T> {
    let mut listed = pages::with_capacity(entries.size_hint().0);
    entries.for_each(|entry| listed.push(entry));
    if const { !M::IS_IN_ORDER } {
        sort_by_key(&mut listed, key, workers);
    }
    listed
}

type Listed<'v, M> = (Near<'v, <M as Keyed>::Key>, Near<'v, <M as Keyed>::Value>);

pub struct Sorted<'v, M: Keyed> {
    map: &'v M,
    /// Listed on first use: when measured, or if flat, when packed.
    entries: OnceLock<Vec<Listed<'v, M>>>,
}

impl<'v, M: Keyed> Sorted<'v, M> {
    pub fn new(map: &'v M) -> Self {
        Self { map, entries: OnceLock::new() }
    }

    fn list(&self, workers: &WorkerPool) -> Vec<Listed<'v, M>> {
        in_order::<M, _>(self.unsorted(), |(key, _)| *key, workers)
    }

    fn unsorted(&self) -> impl Iterator<Item = Listed<'v, M>> {
        self.map.entries().map(|(key, value)| (Near::new(key), Near::new(value)))
    }

    #[inline(always)]
    fn pack_entry<S: Sink<'v>>((key, value): Listed<'v, M>, slot: &Slot, sink: &mut S) -> BoxedResult {
        key.pack(&slot.member(const { Self::TYPE.members()[0] }), sink)?;
        value.pack(&slot.member(const { Self::TYPE.members()[1] }), sink)
    }

    #[inline(always)]
    fn entry(&self, row: usize) -> Listed<'v, M> {
        let entries = self.entries.get_or_init(|| self.list(&WorkerPool::new(1)));
        prefetch::later(&entries[row..], |(key, _)| &raw const **key);
        prefetch::later(&entries[row..], |(_, value)| &raw const **value);
        entries[row]
    }
}

impl<'v, M: Keyed> Items<'v> for Sorted<'v, M> {
    const TYPE: &'static Type = EntryOf::<M>::MARSHAL_TYPE;
    const NEEDS_PREPARING: bool = true;

    fn len(&self) -> usize {
        self.map.count()
    }

    fn prepare(&self, workers: &WorkerPool) {
        self.entries.get_or_init(|| self.list(workers));
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self.map).addr()
    }

    #[inline]
    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        Self::pack_entry(self.entry(row), slot, sink)
    }

    fn pack_flat(&self, rows: Range<usize>, bytes: &mut [u8]) -> BoxedResult {
        let pack = |(entry, bytes)| pack_row(bytes, |flat| Self::pack_entry(entry, &Slot::at(0), flat));
        let records = bytes.chunks_exact_mut(Self::TYPE.size.max(1));
        if M::IS_IN_ORDER && rows.len() == self.len() {
            self.unsorted().zip(records).try_for_each(pack)
        } else {
            rows.map(|row| self.entry(row)).zip(records).try_for_each(pack)
        }
    }
}
