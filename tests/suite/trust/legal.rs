//! Read-back gives what is there now, wherever a kernel has moved the pointers.

use marshal_runtime::Path;
use marshal_runtime::{DeviceDeep, ReadBack};

use crate::support::zoo::*;
use crate::support::*;

const REVERSE: &str = "for (unsigned long long i = 0, j = v.residues.len - 1; i < j; i++, j--) {
    Residue first = v.residues[i]; v.residues[i] = v.residues[j]; v.residues[j] = first;
}";

/// Checks that every way to read gives `expected` after `body` has run on `value`.
#[track_caller]
fn reads_as<T>(value: T, cpp: &str, body: &str, expected: T)
where
    T: ReadBack<DevicePath: Path<Value = T>> + PartialEq,
{
    let mut holder = (0u8, value);
    let mut dev = holder.to_device(&device()).unwrap();
    run(&mut dev, &format!("Tuple_u8_{cpp}"), &format!("auto& whole = v._1; {{ auto& v = whole; {body} }}"));
    dev.read_into(&mut holder).unwrap();
    assert!(holder.1 == expected, "read_into");
    assert!(DeviceDeep::from_device(&dev).unwrap().1 == expected, "from_device");
    assert!(dev.field(|holder| holder._1()).unwrap().read().unwrap() == expected, "a field");
}

#[test]
fn records_that_a_kernel_shuffles_keep_their_arrays() {
    let body = "for (unsigned long long i = 0; i < v.residues.len; i++) {
        Residue &a = v.residues[i], &b = v.residues[i * 7919 % v.residues.len], first = a; a = b; b = first;
    }";
    for count in [5, 3000, many(60_000)] {
        let mut expected = structure(count, 9);
        (0..count).for_each(|i| expected.residues.swap(i, i * 7919 % count));
        reads_as(structure(count, 9), "Structure", body, expected);
    }
}

#[test]
fn buffers_can_be_swapped_shortened_narrowed_and_shared() {
    let value = [vec![1u32; 500_000], vec![2; 3], (0..10).collect(), vec![]];
    let body = "auto first = v[0]; v[0] = v[1]; v[1] = first; v[1].len -= 7; v[3] = v[2]; v[2].data += 8; v[2].len = 2;";
    reads_as(value, "Array_Slice_u32_4", body, [vec![2; 3], vec![1; 499_993], vec![8, 9], (0..10).collect()]);
}

#[test]
fn a_list_relinked_all_over_the_image_comes_back() {
    // Nodes from the two halves in turn, so that no link stays within one fetch.
    let body = "Node *front = &v, *middle = &v;
        for (int i = 1; i < 5000; i++) middle = middle->next;
        Node* back = middle->next; middle->next = nullptr;
        while (back) { Node *a = front->next, *b = back->next; front->next = back; back->next = a; front = a; back = b; }";
    let back = after(&Node::list(10_000), "Node", body).unwrap();
    assert!(back.values().eq((0..5000).flat_map(|value| [value, value + 5000])));
}

#[test]
fn variants_and_options_can_change() {
    let value = (
        vec![Material::Mirror, Material::Textured(vec![1, 2])],
        Some(Box::new(3u32)),
        None::<Box<u32>>,
        None::<u8>,
    );
    let body = "v._0[0] = v._0[1]; v._0[1].tag = Material::Tag::Glass; v._0[1].Glass = {1.5f, 2};
                v._2 = v._1; v._1 = nullptr; v._3 = {true, 4};";
    let materials = vec![Material::Textured(vec![1, 2]), Material::Glass { ior: 1.5, tint: 2.0 }];
    reads_as(
        value,
        "Tuple_Slice_Material_Ptr_u32_Ptr_u32_Option_u8",
        body,
        (materials, None, Some(Box::new(3)), Some(4)),
    );
}

#[test]
fn fields_and_reserve_follow_the_moved_pointers() {
    let mut value = structure(20_000, 9);
    let mut dev = value.to_device(&device()).unwrap();
    run(&mut dev, "Structure", REVERSE);
    value.residues.reverse();
    assert_eq!(dev.field(|s| s.residues().at(3).atoms()).unwrap().read().unwrap(), value.residues[3].atoms);

    value.residues.iter_mut().flat_map(|residue| &mut residue.atoms).for_each(|atom| atom.serial *= -1);
    dev.field_mut(|s| s.residues()).unwrap().write(&value.residues).unwrap();
    dev.reserve(1 << 20).unwrap();
    assert!(Structure::from_device(&dev).unwrap() == value);
}

#[test]
fn an_unmoved_value_crosses_the_bus_once() {
    let (device, value) = (single_device(), (structure(100_000, 9), bvh(0..200_000)));
    let dev = value.to_device(&device).unwrap();
    let (_, down) = traffic(&device, || drop(DeviceDeep::from_device(&dev).unwrap()));
    assert!(down < dev.capacity() / 100 * 105, "{down} bytes for {}", dev.capacity());
}

#[test]
fn a_row_can_grow_over_most_of_a_value_that_is_read_from_one_copy() {
    let device =
        single_device().tuned(|sizes, _| (sizes.direct_bytes, sizes.buffer_bytes) = (1 << 20, 4 << 20));
    let mut dev = vec![vec![7u8; 1000]; 400].to_device(&device).unwrap();
    run(&mut dev, "marshal::Slice<marshal::Slice<unsigned char>>", "v[0].len = 300000;");
    assert!(Vec::from_device(&dev).unwrap()[0] == [7; 300_000]);
}
