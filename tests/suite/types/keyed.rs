//! hashbrown, indexmap and slotmap.

use indexmap::{IndexMap, IndexSet};
use marshal_runtime::{DeviceDeep, OnDevice};
use slotmap::{DefaultKey, DenseSlotMap, Key, KeyData, SecondaryMap, SlotMap, new_key_type};

use crate::support::*;

#[test]
fn hashbrowns_maps_are_as_stds() {
    let map = hashbrown::HashMap::<u32, String>::from([(7, "seven".into()), (2, "two".into())]);
    works_everywhere(map.clone(), hashbrown::HashMap::new());
    works_everywhere(hashbrown::HashSet::<_>::from([1u8, 2]), [3].into());
    let mut dev = map.to_device(&device()).unwrap();
    dev.edit(|e| e.field(|map| map).insert(&4, &"four".into())).unwrap();
    run(&mut dev, "marshal::Map<unsigned, marshal::Str>", "CHECK(v[1].key == 4 && v.find(7)->size() == 5);");
}

const SCORES: &str = "marshal::IndexMap<marshal::Str, unsigned>";
const FINDS_ALL: &str =
    "CHECK(v.by_key.size() == v.size()); for (auto& entry : v) CHECK(v.find(entry.key) == &entry.value);";

fn scores(len: u32) -> IndexMap<String, u32> {
    (0..len).map(|n| ((n * 7919 % 100_003).to_string(), n)).collect()
}

#[test]
fn an_index_map_keeps_its_order_and_finds_its_keys() {
    works_everywhere(scores(5), scores(0));
    works_everywhere(IndexSet::from([3u8, 1]), IndexSet::from([2]));
    for len in [3, 60_000] {
        let body =
            format!("{FINDS_ALL} CHECK(v[2].value == 2 && !v.find(\"none\")); *v.find(\"7919\") = 77;");
        let (back, mut expected) = (after(&scores(len), SCORES, &body).unwrap(), scores(len));
        expected[1] = 77;
        assert!(back.iter().eq(&expected));
    }
    let body = "CHECK(v[0] == 9 && v.contains(3) && !v.contains(65539) && !v.contains(4));";
    after(&IndexSet::from([9u16, 3, 5]), "marshal::IndexSet<unsigned short>", body).unwrap();
    let body = "v.by_key[1] = 1ull << 40; CHECK(!v.find(\"0\")); v[1].key = v[0].key;";
    fails(after(&scores(3), SCORES, body), &["the same key"]);
}

#[test]
fn edits_of_an_index_map_act_as_its_own_methods() {
    let (mut random, mut model) = (fastrand::Rng::with_seed(5), scores(300));
    let mut dev = model.to_device(&device()).unwrap();
    for round in 0..8 {
        dev.edit(|e| {
            if round == 4 {
                let entries = [("b", 1), ("a", 2), ("b", 3)].map(|(key, value)| (key.to_owned(), value));
                e.field(|map| map).set(&entries)?;
                model = entries.into();
            } else if round == 6 {
                e.field(|map| map).clear()?;
                model.clear();
            }
            (0..40).try_for_each(|value| {
                let old = model.get_index(random.usize(..=model.len())).map(|(key, _)| key.clone());
                let key = old.filter(|_| random.bool()).unwrap_or_else(|| random.u16(..).to_string());
                if random.u8(..3) == 0 {
                    model.shift_remove(&key);
                    e.field(|map| map).remove(&key)
                } else {
                    model.insert(key.clone(), value);
                    e.field(|map| map).insert(&key, &value)
                }
            })
        })
        .unwrap();
        assert_eq!(dev.field(|map| map).unwrap().read().unwrap(), Vec::from_iter(model.clone()));
        run(&mut dev, SCORES, FINDS_ALL);
    }
    assert_eq!(dev.field(|map| map.at(3)._1()).unwrap().read().unwrap(), model[3]);
}

new_key_type! {
    #[derive(DeviceDeep)]
    struct BodyKey;
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Planet {
    name: String,
    orbits: BodyKey,
    #[device(skip)]
    note: u8,
}

#[derive(DeviceDeep, Default)]
struct System {
    bodies: SlotMap<BodyKey, Planet>,
    masses: SecondaryMap<BodyKey, Box<f32>>,
    dense: DenseSlotMap<DefaultKey, ()>,
    chosen: Vec<BodyKey>,
}

/// Has vacant slots, and slots that were used before. It has chosen a removed key, the sun's and the earth's.
fn system() -> System {
    let mut system = System::default();
    let planet = |name: &str, orbits| Planet { name: name.into(), orbits, note: 0 };
    let comets = Vec::from_iter((0..5).map(|_| system.bodies.insert(Planet::default())));
    comets.iter().for_each(|&comet| _ = system.bodies.remove(comet));
    let sun = system.bodies.insert(planet("sun", BodyKey::null()));
    let vulcan = system.bodies.insert(planet("vulcan", sun));
    let earth = system.bodies.insert(planet("earth", sun));
    system.bodies.remove(vulcan);
    system.masses.insert(earth, Box::new(6.0));
    system.dense.insert(());
    system.chosen = vec![comets[4], sun, earth];
    system
}

#[test]
fn a_kernel_looks_keys_up_and_they_survive() {
    let old = system();
    let mut dev = old.to_device(&device()).unwrap();
    let body = "CHECK(!v.bodies.find(v.chosen[0]) && !v.masses.contains(v.chosen[1]) && v.dense.contains({1, 1}));
                Planet* sun = v.bodies.find(v.bodies.find(v.chosen[2])->orbits);
                CHECK(sun->name[0] == 's' && !v.bodies.find(sun->orbits)); **v.masses.find(v.chosen[2]) += 1;";
    run(&mut dev, "System", body);
    let mut file = Vec::new();
    dev.save(&mut file).unwrap();
    let mut new = System::from_device(&OnDevice::load(&device(), &mut &file[..]).unwrap()).unwrap();
    assert!(new.bodies.iter().eq(&old.bodies) && new.dense.iter().eq(&old.dense) && new.chosen == old.chosen);
    assert_eq!(*new.masses[old.chosen[2]], 7.0);
    let indices = [(); 3].map(|()| new.bodies.insert(Planet::default()).data().as_ffi() as u32);
    assert!(indices.iter().all(|&index| index < 5), "the vacant slots are used again: {indices:?}");
}

#[test]
fn read_into_keeps_a_slot_map_and_what_it_knows() {
    let mut system = system();
    let [comet, sun, earth] = system.chosen[..] else { panic!("it has chosen three") };
    let mut dev = system.to_device(&device()).unwrap();
    dev.edit(|e| e.field(|system| system.bodies().at(earth).name()).set("terra")).unwrap();
    fails(dev.field(|system| system.bodies().at(comet)), &["does not have that key"]);
    run(&mut dev, "System", "CHECK(v.bodies.remove(v.chosen[1]) && !v.bodies.remove(v.chosen[1]));");
    system.bodies[earth].note = 3;
    dev.read_into(&mut system).unwrap();
    assert_eq!(
        Vec::from_iter(&system.bodies),
        [(earth, &Planet { name: "terra".into(), orbits: sun, note: 3 })]
    );
    assert!((0..9).all(|_| ![comet, sun].contains(&system.bodies.insert(Planet::default()))));
}

#[test]
fn keys_that_no_map_could_have_issued_are_refused() {
    let damaged = |body| after(&system(), "System", body);
    fails(damaged("v.bodies.slots[3].version = 4;"), &["bodies", "even version"]);
    fails(damaged("v.chosen[1]._0.version = 0;"), &["chosen[1]", "even version"]);
    fails(damaged("v.dense.slots[0].value.has_value = true;"), &["dense", "index 0"]);
    fails(damaged("v.bodies.slots[3].version = ~0u;"), &["bodies", "over the limit"]);
    for body in ["v.bodies.slots[3].version = 4;", "v.bodies.slots[3].version = ~0u;"] {
        let (mut read, mut dev) = (system(), system().to_device(&device()).unwrap());
        run(&mut dev, "System", body);
        assert!(dev.read_into(&mut read).is_err() && read.bodies.iter().eq(&system().bodies), "{body}");
    }
    works_everywhere(KeyData::from_ffi(5 << 32 | 9), KeyData::default());
}

#[test]
fn a_slot_map_of_large_values_needs_no_large_stack_and_no_long_replay() {
    on_a_stack_of(8 << 20, || {
        let mut map = SlotMap::new();
        let key = map.insert([7u8; 1 << 16]);
        let mut dev = map.to_device(&device()).unwrap();
        assert!(SlotMap::from_device(&dev).unwrap()[key] == map[key]);
        run(
            &mut dev,
            "marshal::SlotMap<marshal::Array<unsigned char, 65536>>",
            "v.slots[1].version = 4000001;",
        );
        fails(SlotMap::from_device(&dev), &["2000000 insertions"]);
    });
}

#[test]
fn deeply_nested_slot_maps_are_no_cycle() {
    #[derive(DeviceDeep, Default)]
    struct Scope(SlotMap<DefaultKey, Scope>);
    let nested = (0..200).fold(Scope::default(), |inner, _| {
        let mut outer = Scope::default();
        outer.0.insert(inner);
        outer
    });
    let back = Scope::from_device(&nested.to_device(&device()).unwrap()).unwrap();
    assert_eq!(std::iter::successors(Some(&back), |scope| scope.0.values().next()).count(), 201);
}
