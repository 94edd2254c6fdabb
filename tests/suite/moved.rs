//! Read-back gives what is there now, wherever a kernel has moved the pointers.

use marshal_runtime::DeviceDeep;

use crate::support::zoo::*;
use crate::support::*;

const REVERSE: &str = "for (unsigned long long i = 0, j = v.residues.len - 1; i < j; i++, j--) {
    Residue first = v.residues[i]; v.residues[i] = v.residues[j]; v.residues[j] = first;
}";

#[test]
fn records_that_a_kernel_reorders_keep_their_arrays() {
    for count in [5, 60_000] {
        let mut value = structure(count, 9);
        let back = after(&value, "Structure", REVERSE).unwrap();
        value.residues.reverse();
        assert!(back == value, "{count} residues");
    }
}

#[test]
fn buffers_can_be_swapped_shortened_and_shared() {
    let value = [vec![1u32; 500_000], vec![2; 3], (0..10).collect(), vec![]];
    let body = "auto first = v[0]; v[0] = v[1]; v[1] = first; v[1].len -= 7; v[3] = v[2]; v[2].data += 8; v[2].len = 2;";
    let back = after(&value, "marshal::Array<marshal::Slice<unsigned>, 4>", body).unwrap();
    assert!(back == [vec![2; 3], vec![1; 499_993], vec![8, 9], (0..10).collect()]);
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
    let mut dev = value.to_device(&device()).unwrap();
    let body = "v._0[0] = v._0[1]; v._0[1].tag = Material::Tag::Glass; v._0[1].Glass = {1.5f, 2};
                v._2 = v._1; v._1 = nullptr; v._3 = {true, 4};";
    run(&mut dev, "Tuple_Slice_Material_Ptr_u32_Ptr_u32_Option_u8", body);
    let mut back = value;
    dev.read_into(&mut back).unwrap();
    let materials = vec![Material::Textured(vec![1, 2]), Material::Glass { ior: 1.5, tint: 2.0 }];
    assert_eq!(back, (materials, None, Some(Box::new(3)), Some(4)));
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
    let (device, value) = (device(), (structure(100_000, 9), bvh(0..200_000)));
    let dev = value.to_device(&device).unwrap();
    let (_, down) = traffic(&device, || drop(DeviceDeep::from_device(&dev).unwrap()));
    assert!(down < dev.capacity() / 100 * 105, "{down} bytes for {}", dev.capacity());
}
