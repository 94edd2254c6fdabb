//! Values of every shape come back as they went.

use marshal_runtime::DeviceDeep;

use crate::support::zoo::*;
use crate::support::*;

#[test]
fn every_kind_of_field_round_trips() {
    round_trip(&zoo());
    round_trip(&vec![zoo(); 3000]);
}

#[test]
fn any_supported_type_can_be_the_root() {
    round_trip(&7u8);
    round_trip(&Unit);
    round_trip(&Level::Low);
    round_trip(&Some(Box::new("text".to_owned())));
    round_trip(&(1u8, vec![2.0f64]));
    round_trip(&[vec![1u32], vec![]]);
}

#[test]
fn a_slice_uploads_as_a_vec_and_a_str_as_a_string() {
    let (device, residues) = (device(), structure(20_000, 9).residues);
    let mut dev = residues[1..].to_device(&device).unwrap();
    assert!(Vec::from_device(&dev).unwrap() == residues[1..]);
    dev.update(&residues[..3]).unwrap();
    assert_eq!(Vec::from_device(&dev).unwrap(), residues[..3]);
    assert_eq!(String::from_device(&"héllo".to_device(&device).unwrap()).unwrap(), "héllo");
}

#[test]
fn a_value_whose_every_array_is_empty_round_trips() {
    round_trip(&Vec::<u8>::new());
    round_trip(&(Vec::<Residue>::new(), String::new(), vec![Vec::<f32>::new(); 10_000]));
}

#[test]
fn arrays_round_trip_on_both_sides_of_every_threshold() {
    for bytes in [1usize, 8, 4096, 64 << 10, 128 << 10, 256 << 10, 2 << 20] {
        for len in [bytes - 1, bytes, bytes + 1] {
            let bytes: Vec<u8> = (0..len).map(|i| (i % 251) as u8).collect();
            round_trip(&(1u8, bytes, "é".repeat(len / 2) + &"x".repeat(len % 2), vec![true; len / 8]));
        }
    }
}

#[test]
fn strings_of_every_short_length_round_trip_into_any_other() {
    let ascii = |len: usize| (0..len).map(|index| char::from(b'!' + index as u8)).collect::<String>();
    let with_an_accent =
        |len: usize| (0..len).map(move |at| [&ascii(len)[..at], "é", &ascii(len)[at..]].concat());
    let texts: Vec<_> = (0..60).flat_map(|len| with_an_accent(len).chain([ascii(len)])).collect();
    let mut back: Vec<_> = texts.iter().rev().cloned().collect();
    texts.to_device(&device()).unwrap().read_into(&mut back).unwrap();
    assert_eq!(back, texts);
}

#[test]
fn a_million_ragged_rows_take_one_allocation() {
    let lens = [3, 0, 1, 1000].into_iter().chain((0..many(1_000_000)).map(|row| row % 4));
    round_trip(&lens.map(|len| vec![len as f64; len]).collect::<Vec<_>>());
}

#[test]
fn the_bulk_can_be_anywhere() {
    let rows = |count: usize, len: usize| (0..count).map(|row| vec![row as u32; len]).collect::<Vec<_>>();
    round_trip(&vec![
        rows(3, 1_000_000),
        rows(0, 0),
        [rows(50, 3), rows(1, 2_000_000), rows(50, 3)].concat(),
    ]);
    round_trip(&Box::new(Some(vec![Box::new((1u8, vec![rows(50_000, 5)]))])));
    round_trip(&vec![vec![vec!["abc".to_owned(); 70]; 70]; many(70)]);
    round_trip(&bvh(0..many(400_000) as u32));
}

#[test]
fn an_element_larger_than_a_ring_buffer_round_trips() {
    let plain: Box<[u32; 1 << 20]> = (0..1 << 20).collect::<Box<[u32]>>().try_into().unwrap();
    let checked: Box<[bool; 3 << 20]> =
        (0..3 << 20).map(|i| i % 3 == 0).collect::<Box<[bool]>>().try_into().unwrap();
    let wide: [Vec<u8>; 40] = std::array::from_fn(|i| vec![i as u8; 100_000]);
    round_trip(&(plain, checked, wide));
}

#[test]
fn borrowed_data_uploads_and_its_fields_read_back() {
    #[derive(DeviceDeep)]
    struct View<'a> {
        name: &'a str,
        values: &'a [u32],
        atom: Option<&'a Atom>,
    }
    let atom = structure(2, 1).residues[1].atoms[0].clone();
    let mut dev = View { name: "v", values: &[1, 2], atom: Some(&atom) }.to_device(&device()).unwrap();
    run(&mut dev, "View", "CHECK(v.name[0] == 'v'); v.values[0] = v.atom->serial + 40;");
    assert_eq!(dev.field(|view| view.values()).unwrap().read().unwrap(), [41, 2]);
    assert_eq!(dev.field(|view| view.atom().some()).unwrap().read().unwrap(), atom);
}
