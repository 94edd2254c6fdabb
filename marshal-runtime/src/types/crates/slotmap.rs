//! `slotmap`'s maps: a slice with a version and an optional value for each index, in which kernels look keys up.

use std::mem;
use std::ops::Range;
use std::sync::OnceLock;

use slotmap::{DefaultKey, DenseSlotMap, Key, KeyData, SecondaryMap, SlotMap};

use crate::error::BoxedResult;
use crate::image::pack::{Items, pack_row};
use crate::image::route::{At, Turn, turns};
use crate::image::tuning::pages;
use crate::image::unpack::{ReadLimits, dismantle};
use crate::image::{Element, Sink, Slot};
use crate::layout::{Member, Type, WORD};
use crate::types::record::{builtin, record};
use crate::types::stored_as::{copied, rebuilt};

/// One slot of a map.
pub struct Versioned<V> {
    version: u32,
    /// The array gives every option a flag, even a box's, so that one C++ template serves.
    value: Option<[V; 1]>,
}

record!([V] Versioned<V>, builtin!("Slot", V), 1, { 0 version version: u32, 1 value value: Option<[V; 1]> });

/// The index and the version.
fn split(key: &impl Key) -> [u32; 2] {
    bytemuck::cast(key.data().as_ffi())
}

fn join<K: Key>([index, version]: [u32; 2]) -> Result<K, String> {
    let key = KeyData::from_ffi(bytemuck::cast([index, version]));
    (version % 2 == 1)
        .then(|| key.into())
        .ok_or_else(|| format!("no key has an even version, such as {version}"))
}

const KEY_MEMBERS: [Member; 2] = Member::place([
    Member::new("index", None, u32::MARSHAL_TYPE),
    Member::new("version", None, u32::MARSHAL_TYPE),
]);

copied!(
    DefaultKey as [u32; 2], Type::record(builtin!("SlotKey"), &KEY_MEMBERS, 1),
    plain: false, zero: false, to: split, from: join
);
copied!(
    KeyData as [u32; 2], *DefaultKey::MARSHAL_TYPE,
    plain: false, zero: false, to: |key: &Self| split(&DefaultKey::from(*key)), from: |key| join(key).map(|key: DefaultKey| key.data())
);

/// The slots of a map, up to its last value. They are listed on first use.
struct Slots<'v, V, I> {
    /// That of the map.
    address: usize,
    len: usize,
    entries: I,
    listed: OnceLock<Vec<Option<(u32, &'v V)>>>,
}

impl<'v, K: Key, V: Element, I: Fn() -> E + Send + Sync + 'v, E: Iterator<Item = (K, &'v V)>> Items<'v>
    for Slots<'v, V, I>
{
    const TYPE: &'static Type = Versioned::<V>::MARSHAL_TYPE;

    fn len(&self) -> usize {
        self.len
    }

    fn address(&self) -> usize {
        self.address
    }

    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        self.listed()[row].map_or(Ok(()), |(version, value)| pack_slot(version, value, slot, sink))
    }

    fn pack_flat(&self, rows: Range<usize>, bytes: &mut [u8]) -> BoxedResult {
        let size = Self::TYPE.size;
        bytes.fill(0);
        let mut pack = |row: usize, version, value| {
            pack_row(&mut bytes[(row - rows.start) * size..][..size], |flat| {
                pack_slot(version, value, &Slot::at(0), flat)
            })
        };
        // A whole map needs no list.
        if rows.len() == self.len {
            return (self.entries)()
                .try_for_each(|(key, value)| pack(split(&key)[0] as usize, split(&key)[1], value));
        }
        let mut slots = rows.clone().zip(&self.listed()[rows.clone()]);
        slots.try_for_each(|(row, slot)| slot.map_or(Ok(()), |(version, value)| pack(row, version, value)))
    }
}

impl<'v, K: Key, V, I: Fn() -> E, E: Iterator<Item = (K, &'v V)>> Slots<'v, V, I> {
    fn listed(&self) -> &[Option<(u32, &'v V)>] {
        self.listed
            .get_or_init(|| by_index((self.entries)(), || None, |version, value| Some((version, value))))
    }
}

#[inline(always)]
fn pack_slot<'v, V: Element>(
    version: u32,
    value: &'v V,
    slot: &Slot,
    sink: &mut impl Sink<'v>,
) -> BoxedResult {
    let option = slot.member_at(Versioned::<V>::MARSHAL_TYPE.members(), 1);
    sink.put(slot.offset, &version.to_le_bytes());
    sink.put(option.offset, &[1]);
    V::marshal_pack(value, &option.inner(<[V; 1]>::MARSHAL_TYPE.align), sink)
}

fn by_index<K: Key, V, T>(
    entries: impl Iterator<Item = (K, V)>,
    vacant: fn() -> T,
    full: fn(u32, V) -> T,
) -> Vec<T> {
    // No key has index 0.
    let mut slots = pages::with_capacity(entries.size_hint().0 + 1);
    for (key, value) in entries {
        let [index, version] = split(&key);
        if index as usize == slots.len() {
            slots.push(full(version, value));
        } else {
            slots.resize_with(slots.len().max(index as usize + 1), vacant);
            slots[index as usize] = full(version, value);
        }
    }
    slots
}

/// The key of each slot that has a value.
fn keys_of<K: Key, V>(slots: &[Versioned<V>]) -> Result<Vec<K>, String> {
    let full = (0..).zip(slots).filter(|(_, slot)| slot.value.is_some());
    let key = |(index, slot): (u32, &Versioned<V>)| match index {
        0 => Err("it has a value at index 0, which no key has".to_owned()),
        _ => join([index, slot.version]),
    };
    let mut keys = Vec::with_capacity(slots.len());
    for slot in full {
        keys.push(key(slot)?);
    }
    Ok(keys)
}

fn value_of<V>(slots: &mut [Versioned<V>], key: impl Key) -> Option<&mut Option<[V; 1]>> {
    slots.get_mut(split(&key)[0] as usize).map(|slot| &mut slot.value)
}

/// `slotmap` issues a version only after all the earlier ones, so a new map repeats its predecessor's insertions.
fn charge_insertions<V>(keys: &[impl Key], limits: &ReadLimits) -> Result<(), String> {
    let insertions: usize = keys.iter().map(|key| split(key)[1] as usize / 2).sum();
    limits.charge_replay(insertions.saturating_mul(size_of::<V>().div_ceil(64).max(1))).then_some(()).ok_or_else(|| {
        format!("its keys stand for {insertions} insertions, which is over the limit for new maps; `read_into` one that has those keys")
    })
}

/// Fills the new `$map`, so that it issues the keys of `$entries`, which are in the order of their indices.
macro_rules! reissue {
    ($map:ident, $entries:ident) => {{
        // A vacant slot is kept from the free list until the end, so that the next value gets the next index.
        let mut vacant = Vec::new();
        for (wanted, value) in $entries {
            let mut key = $map.insert(value);
            while key != wanted {
                let is_passed_over = split(&key)[0] < split(&wanted)[0];
                vacant.extend(is_passed_over.then_some(key));
                let value = if is_passed_over { $map.detach(key) } else { $map.remove(key) };
                key = $map.insert(value.expect("it has just been inserted"));
            }
        }
        if let Some(lender) = $map.keys().next() {
            let mut value = $map.detach(lender).expect("it is a key");
            for key in vacant {
                $map.reattach(key, value);
                value = $map.remove(key).expect("it has just been attached");
            }
            $map.reattach(lender, value);
        }
    }};
}

macro_rules! maps {
    ($($name:ident: replays: $replays:literal, $with_capacity:ident, |$map:ident, $entries:ident| $fill:expr;)*) => {$(
        rebuilt!(
            [K: Key + Send + Sync, V: Element] $name<K, V> as Vec<Versioned<V>>,
            Type::record(builtin!("SlotMap", V), const { &[Member::new("slots", None, Vec::<Versioned<V>>::MARSHAL_TYPE)] }, 1)
                // A value passes through many frames of slotmap's.
                .moved_as::<[V; 4]>(),
            path: At<Self>,
            needs: V,
            pack: |map, slot, sink| {
                let len = map.keys().map(|key| split(&key)[0] as usize + 1).max().unwrap_or(0);
                sink.put_word(slot.offset + WORD, len);
                sink.point(slot, Slots { address: std::ptr::from_ref(map).addr(), len, entries: || map.iter(), listed: OnceLock::new() })
            },
            // The map keeps its keys, and with them what it knows of removed ones.
            take: |map, placeholders| {
                let entries = map.iter_mut().map(|(key, value)| (key, mem::replace(value, placeholders.value())));
                by_index(entries, || Versioned { version: 0, value: None }, |version, value| Versioned { version, value: Some([value]) })
            },
            put: |$map, mut slots, limits| {
                let new_keys = keys_of::<K, V>(&slots).and_then(|keys| match keys.iter().all(|&key| $map.contains_key(key)) {
                    true => Ok(None),
                    false => charge_insertions::<V>(if $replays { &keys } else { &[] }, limits).map(|()| Some(keys)),
                });
                if let Ok(Some(keys)) = new_keys {
                    let len = slots.len();
                    let $entries = keys.into_iter().filter_map(|key| value_of(&mut slots, key)?.take().map(|[value]| (key, value)));
                    *$map = Self::$with_capacity(len);
                    $fill;
                    return Ok(());
                }
                $map.retain(|key, own| value_of(&mut slots, key).and_then(Option::as_mut).map(|[value]| mem::swap(own, value)).is_some());
                dismantle(&mut slots, &mut Placeholders::new());
                new_keys.map(drop)
            }
        );

        impl<K: Key, V: Element> At<$name<K, V>> {
            /// The value of `key`, which the device must have.
            pub fn at(&self, key: K) -> V::DevicePath {
                let [index, version] = split(&key);
                let slot = [Turn::Member(0), Turn::Index(index as usize), Turn::Version(version)];
                turns(self, &[&slot[..], &[Turn::Member(1), Turn::Some, Turn::Index(0)]].concat())
            }
        }
    )*};
}

maps! {
    SlotMap: replays: true, with_capacity_and_key, |map, entries| reissue!(map, entries);
    DenseSlotMap: replays: true, with_capacity_and_key, |map, entries| reissue!(map, entries);
    SecondaryMap: replays: false, with_capacity, |map, entries| map.extend(entries);
}
