//! Read-back trusts nothing, and names what it refuses.

use marshal_runtime::DeviceDeep;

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

#[test]
fn sharing_cannot_blow_a_small_image_up() {
    let rows = [vec![vec![1u8; 1 << 20]], vec![vec![]; 10_000]].concat();
    let outcome =
        after(&rows, "marshal::Slice<marshal::Slice<unsigned char>>", "for (auto& row : v) row = v[0];");
    fails(outcome, &["share their targets"]);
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
