//! Maps and sets: sorted on the way up, and matched with the host's entries on the way back.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use marshal_runtime::{DeviceDeep, Result};

use crate::support::*;

/// Enough entries to be sorted on several threads.
const MANY: u32 = 20_000;

#[test]
fn large_and_nested_maps_round_trip() {
    let inner = |key: u32| (0..key % 5).map(|k| (k.to_string(), vec![k; 3])).collect::<BTreeMap<_, _>>();
    round_trip(&(0..many(30_000) as u32).map(|key| (key, inner(key))).collect::<HashMap<_, _>>());
    round_trip(
        &(0..100_000u64).map(|key| (key.wrapping_mul(0x9e37_79b9_7f4a_7c15), key)).collect::<HashMap<_, _>>(),
    );
    round_trip(&(0..10_000).collect::<HashSet<i16>>());
}

#[test]
fn a_kernel_can_change_keys_but_not_repeat_them() {
    let map = BTreeMap::from([(1u8, 'a'), (2, 'b')]);
    let cpp = "marshal::Map<unsigned char, char32_t>";
    assert_eq!(after(&map, cpp, "v[0].key = 3;").unwrap(), [(2, 'b'), (3, 'a')].into());
    fails(after(&map, cpp, "v[0].key = 2;"), &["the same key"]);
    fails(after(&map, cpp, "v[1].value = 0xd800;"), &["`[1].value`"]);
}

#[test]
fn a_failed_read_into_leaves_a_map_its_entries() {
    let mut map = BTreeMap::from([(1u8, vec![true; 300_000]), (2, vec![true])]);
    let mut dev = map.to_device(&device()).unwrap();
    run(&mut dev, "marshal::Map<unsigned char, marshal::Slice<bool>>", "*(char*)&v[0].value[299999] = 2;");
    fails(dev.read_into(&mut map), &["`[0].value[299999]`"]);
    assert_eq!((map[&1].len(), map[&2].len()), (300_000, 1));
}

/// Leaves the entries in the order of their keys' lowest bits, and counts its uses.
#[derive(Default)]
struct Identity(u64);

static HASHES: AtomicUsize = AtomicUsize::new(0);

impl Hasher for Identity {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = u32::from_ne_bytes(bytes.try_into().unwrap()).into();
    }

    fn finish(&self) -> u64 {
        HASHES.fetch_add(1, Relaxed);
        self.0
    }
}

#[test]
fn a_large_map_is_sorted_and_is_not_hashed_again_while_its_keys_stay() -> Result<()> {
    for key in [|n| n, |n| n % 2 * (u32::MAX - 2 * n) + n, |n: u32| n.wrapping_mul(0x9e37_79b9)] {
        let entries = (0..MANY).map(|n| (key(n), n));
        let mut map = HashMap::<u32, u32, BuildHasherDefault<Identity>>::from_iter(entries.clone());
        let mut dev = map.to_device(&device())?;
        let body = "for (unsigned i = 0; i < v.size(); i++) { CHECK(i == 0 || v[i - 1].key < v[i].key); v[i].value++; }";
        run(&mut dev, "marshal::Map<unsigned, unsigned>", body);
        let hashes = HASHES.load(Relaxed);
        dev.read_into(&mut map)?;
        assert_eq!((HASHES.load(Relaxed), map.len()), (hashes, MANY as usize));
        assert!(entries.into_iter().all(|(key, n)| map[&key] == n + 1));
    }
    Ok(())
}

#[derive(DeviceDeep, Debug, PartialEq)]
struct Postings {
    documents: Vec<u32>,
    #[device(skip)]
    note: u32,
}

#[test]
fn values_keep_their_memory_and_skipped_fields_whether_or_not_a_key_changes() -> Result<()> {
    let len = many(MANY as usize) as u32;
    let index = |first: &str, added: u32| -> HashMap<_, _> {
        let word = |n| if n == 0 { first.to_owned() } else { format!("w{n}") };
        (0..len).map(|n| (word(n), Postings { documents: vec![n + added], note: n })).collect()
    };
    let (mut map, cpp) = (index("a", 0), "marshal::Map<marshal::Str, Postings>");
    let (mut dev, memory) = (map.to_device(&device())?, map["w7"].documents.as_ptr());
    run(&mut dev, cpp, "for (auto& entry : v) entry.value.documents[0]++;");
    dev.read_into(&mut map)?;
    assert!(map == index("a", 1) && map["w7"].documents.as_ptr() == memory);
    run(&mut dev, cpp, "v[0].key[0] = 'b'; for (auto& entry : v) entry.value.documents[0]++;");
    dev.read_into(&mut map)?;
    assert!(map == index("b", 2) && map["w7"].documents.as_ptr() == memory);

    run(&mut dev, cpp, "v[0].key[0] = -1;");
    fails(dev.read_into(&mut map), &["`[0].key`", "UTF-8"]);
    assert!(map == index("b", 2));
    Ok(())
}

#[test]
fn read_into_takes_new_keys_and_refuses_a_repeated_one() -> Result<()> {
    let (mut set, cpp) = (HashSet::<u32>::from_iter(1..MANY), "marshal::Set<unsigned>");
    let mut dev = set.to_device(&device())?;
    run(&mut dev, cpp, "v[v.size() - 1] = 0;");
    dev.read_into(&mut set)?;
    assert!(set == HashSet::from_iter(0..MANY - 1));
    run(&mut dev, cpp, "v[0] = 2;");
    fails(dev.read_into(&mut set), &["the same key"]);
    Ok(())
}

#[test]
fn a_change_to_a_key_that_its_eq_overlooks_is_read() -> Result<()> {
    #[derive(DeviceDeep, Eq)]
    #[repr(C)]
    struct Ticket {
        id: u32,
        uses: u32,
    }
    impl Ord for Ticket {
        fn cmp(&self, other: &Self) -> Ordering {
            self.id.cmp(&other.id)
        }
    }
    impl PartialOrd for Ticket {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }
    impl PartialEq for Ticket {
        fn eq(&self, other: &Self) -> bool {
            self.id == other.id
        }
    }
    let mut map = BTreeMap::from([(Ticket { id: 1, uses: 0 }, 5u8)]);
    let mut dev = map.to_device(&device())?;
    run(&mut dev, "marshal::Map<Ticket, unsigned char>", "v[0].key.uses = 9;");
    dev.read_into(&mut map)?;
    assert_eq!(Vec::from_iter(map.iter().map(|(key, value)| (key.uses, *value))), [(9, 5)]);
    Ok(())
}

#[test]
fn entries_are_in_the_order_of_ord_whatever_partial_ord_says() -> Result<()> {
    #[allow(clippy::derive_ord_xor_partial_ord, reason = "programs do have such keys")]
    #[derive(DeviceDeep, PartialEq, Eq, PartialOrd, Hash)]
    struct Descending(u32);
    impl Ord for Descending {
        fn cmp(&self, other: &Self) -> Ordering {
            other.0.cmp(&self.0)
        }
    }
    for len in [5, MANY] {
        let dev = HashSet::<_>::from_iter((0..len).map(Descending)).to_device(&device())?;
        assert!(dev.field(|keys| keys)?.read()?.into_iter().map(|key| key.0).eq((0..len).rev()));
    }
    Ok(())
}
