//! An `Arc` has one copy on the device, and is shared again after read-back.

use std::collections::BTreeMap;
use std::sync::Arc;

use marshal_runtime::DeviceDeep;

use crate::support::*;

#[derive(DeviceDeep, Debug, PartialEq)]
struct Mesh {
    vertices: Vec<[f32; 3]>,
}

fn mesh(value: f32) -> Arc<Mesh> {
    Arc::new(Mesh { vertices: vec![[value; 3]; 1000] })
}

fn all_one<V: ?Sized>(arcs: &[Arc<V>]) -> bool {
    arcs.iter().all(|arc| Arc::ptr_eq(arc, &arcs[0])) && Arc::strong_count(&arcs[0]) == arcs.len()
}

#[test]
fn ten_thousand_holders_share_one_copy_both_ways() {
    let numbers: Arc<[u32]> = (0..5000).collect();
    let value =
        (vec![mesh(1.0); 10_000], vec![numbers; 10_000], vec![Arc::<str>::from("é".repeat(5000)); 10_000]);
    assert!(value.device_size().unwrap() < 10_000 * (8 + 16 + 16) + 50_000);
    let body =
        "CHECK(v._0[0] == v._0[9999] && v._1[0].data == v._1[9999].data && v._2[0].data == v._2[9999].data);
        v._0[7]->vertices[0][0] = 2;";
    let back = after(&value, "Tuple_Slice_Ptr_Mesh_Slice_Slice_u32_Slice_Str", body).unwrap();
    assert!(all_one(&back.0) && all_one(&back.1) && all_one(&back.2));
    assert!(back.0[0].vertices[0] == [2.0, 1.0, 1.0] && back.1[0] == value.1[0] && back.2[0] == value.2[0]);
}

#[test]
fn equal_values_in_different_arcs_stay_apart() {
    let back = after(&[mesh(1.0), mesh(1.0)], "marshal::Array<Mesh*, 2>", "CHECK(v[0] != v[1]);").unwrap();
    assert!(!Arc::ptr_eq(&back[0], &back[1]));
}

#[test]
fn one_allocation_seen_as_two_types_is_copied_as_each() {
    let text: Arc<str> = "ab".into();
    round_trip(&(Arc::<[u8]>::from(text.clone()), text));
}

#[test]
fn read_into_never_writes_through_an_arc_that_is_held_elsewhere() {
    let (held, watched) = (mesh(1.0), mesh(2.0));
    let weak = Arc::downgrade(&watched);
    let mut value = (held.clone(), held.clone(), watched, mesh(3.0), Arc::<[u8]>::from([1]));
    let (slice, own) = (value.4.clone(), Arc::as_ptr(&value.3));
    let mut dev = value.to_device(&device()).unwrap();
    let body = "v._0->vertices[0][0] = v._2->vertices[0][0] = v._3->vertices[0][0] = v._4[0] = 9;";
    run(&mut dev, "Tuple_Ptr_Mesh_Ptr_Mesh_Ptr_Mesh_Ptr_Mesh_Slice_u8", body);
    dev.read_into(&mut value).unwrap();

    assert!(held == mesh(1.0) && *slice == [1] && weak.upgrade().is_none());
    assert!(Arc::ptr_eq(&value.0, &value.1) && *value.4 == [9]);
    assert_eq!([&value.0, &value.2, &value.3].map(|mesh| mesh.vertices[0][0]), [9.0; 3]);
    assert_eq!(Arc::as_ptr(&value.3), own, "an `Arc` with one holder is reused");
}

#[test]
fn sharing_follows_what_a_kernel_points_at() {
    let shared = mesh(1.0);
    let value = [shared.clone(), shared, mesh(2.0)];
    let back = after(&value, "marshal::Array<Mesh*, 3>", "v[1] = v[2];").unwrap();
    assert!(all_one(&back[..1]) && all_one(&back[1..]) && back[1] == value[2]);
}

#[derive(DeviceDeep)]
struct Diamond {
    level: u32,
    sides: Option<[Arc<Diamond>; 2]>,
}

fn diamond(levels: u32) -> Diamond {
    (1..=levels).fold(Diamond { level: 0, sides: None }, |below, level| {
        let below = Arc::new(below);
        Diamond { level, sides: Some([below.clone(), below]) }
    })
}

#[test]
fn a_diamond_costs_its_distinct_nodes() {
    for levels in [64, 50_000] {
        let mut value = diamond(levels);
        assert!(value.device_size().unwrap() <= 32 * (levels as usize + 1));
        let mut dev = value.to_device(&device()).unwrap();
        dev.reserve(1).unwrap();
        if levels == 64 {
            dev.field_mut(|root| root).unwrap().write(&value).unwrap();
        }
        let mut back = Diamond::from_device(&dev).unwrap();
        let below = |node: &&'_ Diamond| node.sides.as_ref().is_none_or(|sides| all_one(sides));
        let nodes = std::iter::successors(Some(&back), |node| Some(&*node.sides.as_ref()?[1]));
        assert!(nodes.take_while(below).map(|node| node.level).eq((0..=levels).rev()));

        // Rust's own drop would recurse.
        dev.update(&diamond(0)).unwrap();
        dev.read_into(&mut value).and_then(|()| dev.read_into(&mut back)).unwrap();
    }
}

#[test]
fn a_cycle_of_arcs_is_refused() {
    let body = "Diamond* top = v.sides.value[0]; top->sides.value[0]->sides.value[1] = top;";
    fails(after(&diamond(5), "Diamond", body), &["`sides[0].sides[0].sides[1]`", "cycle"]);
}

#[test]
fn keys_are_complete_before_a_map_compares_them() {
    let names: Vec<Arc<BTreeMap<Arc<str>, u8>>> = (0..3000)
        .map(|key| {
            Arc::new(
                [(format!("{key}").into(), 1), ("x".repeat(200_000 * usize::from(key == 7)).into(), 2)]
                    .into(),
            )
        })
        .collect();
    let value = (names.iter().rev().cloned().zip(0u32..).collect::<BTreeMap<_, _>>(), names);
    round_trip(&value);
}

#[test]
fn write_sends_a_shared_target_once() {
    let (device, holders) = (device(), vec![Arc::<[u8]>::from(vec![1; 1 << 20]); 20_000]);
    let mut dev = holders.to_device(&device).unwrap();
    let (up, _) = traffic(&device, || dev.field_mut(|all| all).unwrap().write(&holders).unwrap());
    assert!(up < 2 << 20, "{up} bytes");
}

#[test]
fn write_needs_one_value_for_a_shared_target() {
    let shared = mesh(1.0);
    let mut dev = vec![shared.clone(), shared].to_device(&device()).unwrap();
    let mut all = dev.field_mut(|all| all).unwrap();
    fails(all.write(&[mesh(2.0), mesh(3.0)]), &["share a target"]);
    all.write(&[mesh(4.0), mesh(4.0)]).unwrap();
    assert_eq!(dev.field(|all| all.at(1)).unwrap().read().unwrap(), *mesh(4.0));
}

#[test]
fn one_holder_that_is_reached_twice_has_one_copy_whatever_its_count() {
    #[track_caller]
    fn check(value: impl DeviceDeep, arc: &Arc<[u8; 1000]>) {
        let (alone, _holder) = (value.device_size().unwrap(), arc.clone());
        assert!(alone < 2000 && value.device_size().unwrap() == alone, "{alone}");
    }
    let arc = Arc::new([1; 1000]);
    check([&arc; 2], &arc);
    check([Some(&arc); 2], &arc);
    check([std::slice::from_ref(&arc); 2], &arc);
    check([(); 2].map(|()| std::borrow::Cow::Borrowed(&arc)), &arc);
    check([ndarray::aview1(std::slice::from_ref(&arc)); 2], &arc);
}

#[test]
fn many_nested_targets_have_one_image_on_any_number_of_threads() {
    let mut random = fastrand::Rng::with_seed(1);
    let names = Vec::from_iter((0..700).map(|n| Arc::<str>::from(format!("name {n}"))));
    let part = |n| Arc::new((vec![n; 3], names[random.usize(..names.len())].clone()));
    let parts = Vec::from_iter((0..1500u32).map(part));
    let value = Vec::from_iter((0..4000).map(|_| parts[random.usize(..parts.len())].clone()));
    // Each holder's first equal.
    fn classes<V: ?Sized>(arcs: impl Iterator<Item = Arc<V>>) -> Vec<usize> {
        let mut first = BTreeMap::new();
        arcs.enumerate().map(|(n, arc)| *first.entry(Arc::as_ptr(&arc).addr()).or_insert(n)).collect()
    }
    let sharing = |value: &[Arc<(Vec<u32>, Arc<str>)>]| {
        (classes(value.iter().cloned()), classes(value.iter().map(|part| part.1.clone())))
    };

    let images = [1, 3, 8].map(|threads| {
        let dev = value.to_device(&cutting(&single_device(), threads, 4096, true)).unwrap();
        let back = Vec::from_device(&dev).unwrap();
        assert!(back == value && sharing(&back) == sharing(&value));
        let (base, image) = dev.image().unwrap();
        let words = image.as_chunks().0.iter().map(|&word| usize::from_le_bytes(word));
        Vec::from_iter(
            words.map(|word| if word.wrapping_sub(base) < image.len() { word - base } else { word }),
        )
    });
    assert!(images[0] == images[1] && images[0] == images[2]);
}
