//! The rest of the standard library.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use marshal_runtime::{DeviceDeep, Program};

use crate::support::library::*;
use crate::support::*;

#[test]
fn a_kernel_sees_and_changes_every_kind_of_field() {
    let (device, mut value) = (device(), library());
    let program = Program::new(include_str!("../../../kernels/tests/library.cu")).check_bounds();
    let inspect = program
        .kernel::<(*mut Library, *mut i32)>(&device, "inspect")
        .unwrap_or_else(|error| panic!("{error}"));
    let (mut dev, mut failed_line) = (value.to_device(&device).unwrap(), (-1).to_device(&device).unwrap());
    // SAFETY: one thread runs, and writes only inside its arguments.
    unsafe { inspect.launch(ONE_THREAD, (&mut dev, &mut failed_line)) }.unwrap();
    assert_eq!(i32::from_device(&failed_line).unwrap(), 0);

    let mut expected = library();
    expected.shared = [Arc::new(vec![11, 2]), Arc::new(vec![11, 2])];
    expected.cows.2 = Cow::Owned(12);
    expected.by_name.insert("b".to_owned(), vec![13]);
    expected.halves.0 = half::f16::from_f32(3.0);
    expected.vectors.4 = glam::Vec4::W;
    expected.matrices.4.translation.x = 14.0;
    expected.grid[(0, 1)] = 15.0;
    expected.hits.push(10);
    expected.step = Duration::from_secs(2);
    dev.reserve(1).unwrap();
    dev.read_into(&mut value).unwrap();
    assert_eq!((&value, &Library::from_device(&dev).unwrap()), (&expected, &expected));

    dev.field_mut(|root| root.by_name().at(0)._1()).unwrap().write(&[20]).unwrap();
    dev.field_mut(|root| root.grid().elements().at(5)).unwrap().write(&21.0).unwrap();
    let back = Library::from_device(&dev).unwrap();
    assert_eq!((back.by_name[""][0], back.grid[(1, 2)]), (20, 21.0));
    dev.field_mut(|root| root).unwrap().write(&expected).unwrap();
    assert_eq!(Library::from_device(&dev).unwrap(), expected);
}

#[test]
fn many_of_them_round_trip() {
    round_trip(&vec![library(); 500]);
    round_trip(&(0u8, 1u16, 2u32, 3u64, 4i8, 5i16, 6i32, 7i64, 8.0f32, 9.0f64, '0', true));
}

#[test]
fn nested_strings_keep_their_lengths_and_bytes() {
    let rows = [vec![], vec!["", "a\0b"], vec!["größe"]]
        .map(|row| row.into_iter().map(String::from).collect::<Vec<_>>())
        .to_vec();
    let body = r"CHECK(v[0].empty() && v[1][0].len == 0 && v[1][0].data[0] == 0);
        CHECK(v[1][1].len == 3 && v[1][1][1] == 0 && v[1][1][2] == 'b' && v[1][1].data[3] == 0);
        CHECK(v[2][0].len == 7 && v[2][0][2] == '\xc3' && v[2][0][3] == '\xb6' && v[2][0][6] == 'e');";
    assert_eq!(after(&rows, "marshal::Slice<marshal::Slice<marshal::Str>>", body).unwrap(), rows);
}

#[test]
fn a_deque_that_wraps_around_is_one_slice() {
    for len in [5, 1_000_000] {
        let mut numbers: VecDeque<u32> = (0..len).collect();
        numbers.shrink_to_fit();
        numbers.rotate_left(len as usize / 3);
        assert!(!numbers.as_slices().1.is_empty());
        let mut rows: VecDeque<_> = (0..len / 100 + 3).map(|row| vec![row]).collect();
        rows.rotate_left(2);
        round_trip(&(numbers, rows));
    }
}

#[test]
fn a_borrowed_cow_comes_back_owned_and_its_lender_is_untouched() {
    let lent = [1u8, 2];
    let mut cow = Cow::Borrowed(&lent[..]);
    let mut dev = cow.to_device(&device()).unwrap();
    run(&mut dev, "marshal::Slice<unsigned char>", "v[0] = 3;");
    dev.read_into(&mut cow).unwrap();
    assert!(matches!(cow, Cow::Owned(owned) if owned == [3, 2]) && lent == [1, 2]);
}

#[test]
fn an_inclusive_range_that_has_been_used_up_is_refused() {
    let mut range = 1..=1;
    range.next();
    fails(range.to_device(&device()), &["iterated to its end"]);
}

#[test]
fn a_number_finds_only_the_key_of_its_value() {
    // In C++, and as an integer if it is one.
    let numbers = [
        ("0", Some(0)),
        ("3", Some(3)),
        ("-1", Some(-1)),
        ("259", Some(259)),
        ("65539u", Some(65_539)),
        ("0xffffffffu", Some(u32::MAX.into())),
        ("0x100000003ll", Some((1 << 32) + 3)),
        ("~0ull", Some(u64::MAX.into())),
        ("(short)-1", Some(-1)),
        ("(unsigned char)255", Some(255)),
        ("3.0f", Some(3)),
        ("-1.0", Some(-1)),
        ("3.5", None),
        ("1e30", None),
    ];
    macro_rules! keys {
        ($($key:ident)*) => {$({
            let keys = [0, 3, $key::MAX, -1i8 as $key];
            let check = |&(number, value): &(&str, Option<i128>)| {
                let is_key = keys.iter().any(|&key| Some(key.into()) == value);
                format!("CHECK(v._0.contains({number}) == {is_key} && !v._0.find({number}) != {is_key} && v._1.contains({number}) == {is_key});\n")
            };
            let value = (BTreeMap::from(keys.map(|key| (key, 1u8))), BTreeSet::from(keys));
            let cpp = format!("Tuple_Map_{0}_u8_Set_{0}", stringify!($key));
            run(&mut value.to_device(&device()).unwrap(), &cpp, &numbers.iter().map(check).collect::<String>());
        })*};
    }
    keys!(u8 i8 u16 i32 u32 i64 u64);

    let mut bytes = (BTreeSet::from([0xc3u8]), "é").to_device(&device()).unwrap();
    run(&mut bytes, "Tuple_Set_u8_Str", "CHECK(v._0.contains(v._1[0]) && !v._0.contains(v._1[1]));");
}
