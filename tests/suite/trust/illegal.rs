//! Read-back trusts nothing, and names what it refuses.

use marshal_runtime::{DeviceDeep, ReadBack};

use crate::support::library::library;
use crate::support::zoo::*;
use crate::support::*;

#[test]
fn an_invalid_value_is_an_error_that_names_its_field() {
    let cases = [
        ("*(char*)&v.others._2 = 2;", "`others.2`", "2, which is not a valid `bool`"),
        ("v.others._3 = 0xd800;", "`others.3`", "not a valid `char`"),
        ("*(char*)&v.optional.has_value = 7;", "`optional`", "`has_value` is 7"),
        ("v.level = Level(5);", "`level`", "tag is 5"),
        ("v.materials[2].tag = Material::Tag(9);", "`materials[2]`", "tag is 9"),
        ("v.strings[1][0] = -1;", "`strings[1]`", "not UTF-8"),
        ("v.strings[1].len = 1;", "`strings[1]`", "not UTF-8"),
        ("v.vectors.len = 1ull << 62;", "`vectors`", "runs past the end"),
        ("v.boxed_str.len = ~0ull;", "`boxed_str`", "runs past the end"),
        (
            "v.materials[2].Textured._0.data = (unsigned char*)64;",
            "`materials[2].Textured.0`",
            "outside the value",
        ),
        ("v.boxed = nullptr;", "`boxed`", "null"),
        ("v.present = (unsigned*)((char*)v.present + 1);", "`present`", "not a multiple of 4"),
        ("*(char*)&v.columns.records.trail[1].seen[2] = 3;", "`columns.records[2].trail[1].seen`", "`bool`"),
        ("v.columns.records.marshal_table.len = 4;", "`columns.records`", "more than the 3"),
        ("v.bvh.Split.right = &v.bvh;", "`bvh.Split.right", "cycle"),
    ];
    for (body, field, cause) in cases {
        fails(after(&zoo(), "Zoo", body), &[field, cause]);
    }
}

#[test]
fn so_is_one_in_a_library_type() {
    let cases = [
        ("v.non_zero._0 = 0;", "`non_zero.0`", "0, which is not a valid `NonZero<u8>`"),
        ("v.non_zero._1.value = 0;", "`non_zero.1`", "`NonZero<i64>`"),
        ("v.shared[1] = nullptr;", "`shared[1]`", "null"),
        ("v.shared_str._1.len = 1ull << 63;", "`shared_str.1`", "runs past the end"),
        ("v.by_name.find(\"b\")->data = (unsigned char*)8;", "`by_name[3].value`", "outside the value"),
        ("v.sets._0[1] = 1;", "`sets.0`", "the same key"),
        ("v.hits.len = v.hits.capacity = 1ull << 62;", "`hits`", "runs past the end"),
        ("v.scratch.len = 1ull << 61;", "`scratch`", "runs past the end"),
    ];
    for (body, field, cause) in cases {
        fails(after(&library(), "Library", body), &[field, cause]);
    }
}

#[test]
fn every_kind_of_read_refuses_a_pointer_into_another_handle() {
    let device = device();
    let (mut ours, mut theirs) =
        (structure(3, 9).to_device(&device).unwrap(), structure(3, 9).to_device(&device).unwrap());
    run(&mut theirs, "Structure", "v.step = (unsigned long long)v.residues[2].atoms.data;");
    let address = Structure::from_device(&theirs).unwrap().step;
    run(&mut ours, "Structure", &format!("v.residues[2].atoms.data = (Atom*){address}ull;"));
    let expected = ["`residues[2].atoms`", "outside the value"];
    fails(Structure::from_device(&ours), &expected);
    fails(ours.read_into(&mut structure(3, 9)), &expected);
    fails(ours.field(|s| s.residues()).unwrap().read(), &expected);
    fails(ours.field(|s| s.residues().at(2).atoms()), &expected);
    fails(ours.field_mut(|s| s.residues()).unwrap().write(&structure(3, 9).residues), &expected);
}

#[test]
fn the_path_is_right_deep_in_a_large_value() {
    let outcome = after(&structure(100_000, 9), "Structure", "v.residues[77777].atoms.len = 1 << 30;");
    fails(outcome, &["`residues[77777].atoms`"]);
    let flags = vec![vec![], vec![false; 3_000_000]];
    fails(
        after(&flags, "marshal::Slice<marshal::Slice<bool>>", "*(char*)&v[1][2999998] = 2;"),
        &["`[1][2999998]`"],
    );
}

#[test]
fn the_path_is_right_after_a_kernel_has_reordered_the_records() {
    let rows = vec![(vec![true; 40], "text".to_owned()); many(60_000)];
    let reverse =
        "for (int i = 0, j = v.len - 1; i < j; i++, j--) { auto first = v[i]; v[i] = v[j]; v[j] = first; }";
    for (damage, path) in [("*(char*)&v[7]._0[3] = 2;", "`[7].0[3]`"), ("v[7]._1[3] = -1;", "`[7].1`")] {
        fails(after(&rows, "marshal::Slice<Tuple_Slice_bool_Str>", &[reverse, damage].concat()), &[path]);
    }
}

#[test]
fn a_cycle_is_found_at_once_however_large_the_value() {
    #[derive(DeviceDeep)]
    struct Link {
        next: Option<Box<Link>>,
    }
    // Were the cycle unrolled until the size limit, dropping the result would overflow the stack.
    let value = (Link { next: Some(Box::new(Link { next: None })) }, vec![0u8; 16 << 20]);
    fails(after(&value, "Tuple_Link_Slice_u8", "v._0.next->next = v._0.next;"), &["`0.next.next", "cycle"]);
}

#[test]
fn an_error_at_the_end_of_a_long_list_has_a_short_path() {
    let body = "Node* last = &v; while (last->next) last = last->next; last->next = (Node*)8;";
    let message = after(&Node::list(5000), "Node", body).err().unwrap().to_string();
    assert!(message.contains("next.(...).next") && message.len() < 300, "{message}");
}

/// Checks that reading back after `body` fails, within ten times the image and a little in memory.
#[track_caller]
fn is_refused_under_a_cap<T: ReadBack>(value: &T, cpp: &str, body: &str, expected: &[&str]) {
    let mut dev = value.to_device(&device()).unwrap();
    run(&mut dev, cpp, body);
    fails(memory::capped(10 * dev.capacity() + (24 << 20), || T::from_device(&dev)), expected);
}

#[test]
fn a_million_slices_of_one_array_are_refused_under_a_memory_cap() {
    memory::alone(|| {
        let rows = [vec![vec![1u8; 1 << 20]], vec![vec![]; 1_000_000]].concat();
        let cpp = "marshal::Slice<marshal::Slice<unsigned char>>";
        is_refused_under_a_cap(&rows, cpp, "for (auto& row : v) row = v[0];", &["share their targets"]);
        let texts = [vec!["a".repeat(1 << 20)], vec![String::new(); 10_000]].concat();
        is_refused_under_a_cap(
            &texts,
            "marshal::Slice<marshal::Str>",
            "for (auto& row : v) row = v[0];",
            &["share"],
        );
    });
}

#[test]
fn a_huge_length_on_zero_sized_elements_is_refused_under_a_memory_cap() {
    #[derive(DeviceDeep, Clone)]
    struct OnTheHost(#[device(skip)] String);
    memory::alone(|| {
        let units = (vec![(); 3], vec![OnTheHost(String::new()); 3]);
        for field in ["0", "1"] {
            let body = format!("v._{field}.len = 1ull << 40;");
            is_refused_under_a_cap(
                &units,
                "Tuple_Slice_Empty_Slice_OnTheHost",
                &body,
                &[&format!("`{field}`"), "zero-sized"],
            );
        }
        let rows = [vec![vec![(); 1 << 40]], vec![vec![]; 10_000]].concat();
        let cpp = "marshal::Slice<marshal::Slice<marshal::Empty>>";
        is_refused_under_a_cap(&rows, cpp, "for (auto& row : v) row = v[0];", &["share their targets"]);
    });
}

#[test]
fn a_length_cannot_conjure_large_boxes_under_a_memory_cap() {
    memory::alone(|| {
        let value = (vec![Box::new([0u8; 1 << 16])], vec![0u64; 1 << 18]);
        let body = "v._0 = {(decltype(v._0.data))v._1.data, v._1.len};";
        is_refused_under_a_cap(
            &value,
            "Tuple_Slice_Ptr_Array_u8_65536_Slice_u64",
            body,
            &["`0`", "cannot grow"],
        );
    });
}

#[test]
fn boxes_that_double_at_every_level_are_refused_under_a_memory_cap() {
    #[derive(DeviceDeep)]
    struct Fork(Option<Box<Fork>>, Option<Box<Fork>>);
    memory::alone(|| {
        let value = (0..64).fold(Fork(None, None), |next, _| Fork(Some(Box::new(next)), None));
        is_refused_under_a_cap(
            &value,
            "Fork",
            "for (Fork* at = &v; at; at = at->_0) at->_1 = at->_0;",
            &["share"],
        );
    });
}

#[test]
fn a_failed_read_into_leaves_a_valid_value_and_a_usable_handle() {
    let mut value = (vec![1u32, 2], "old".to_owned(), true);
    let mut dev = value.to_device(&device()).unwrap();
    run(&mut dev, "Tuple_Slice_u32_Str_bool", "v._0[0] = 5; v._1[0] = -1;");
    fails(dev.read_into(&mut value), &["`1`", "UTF-8"]);
    assert_eq!((value.0.len(), value.1.as_str(), value.2), (2, "old", true));
    assert_eq!(dev.field(|value| value._0()).unwrap().read().unwrap(), [5, 2]);
}
