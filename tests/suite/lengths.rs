//! Bare pointers whose length is elsewhere: `len` on a `Vec`, and `unsafe(len)` on a raw pointer.

use std::ptr;

use marshal_runtime::DeviceDeep;

use crate::support::*;

#[derive(DeviceDeep, Debug, PartialEq)]
struct Counted {
    #[device(len = size)]
    values: Vec<u32>,
    size: i8,
}

#[derive(DeviceDeep)]
struct Matrix {
    rows: u32,
    #[device(unsafe(len = rows * columns))]
    cells: *mut u32,
    columns: u32,
    #[device(unsafe(len = 2))]
    weights: *const f32,
    tag: u8,
}

// SAFETY: in these tests the pointers lead to arrays that nothing else uses meanwhile.
unsafe impl Send for Matrix {}
// SAFETY: as above.
unsafe impl Sync for Matrix {}

static WEIGHTS: [f32; 2] = [0.5, 1.5];

/// Two by two of `cells`, whatever its length.
fn matrix(cells: &mut [u32]) -> Matrix {
    Matrix { rows: 2, cells: cells.as_mut_ptr(), columns: 2, weights: WEIGHTS.as_ptr(), tag: 0 }
}

#[test]
fn a_count_that_is_not_the_vecs_length_is_an_error() {
    let upload = |len, size| {
        vec![Counted { values: vec![], size: 0 }, Counted { values: vec![0; len], size }].to_device(&device())
    };
    fails(upload(3, 2), &["`[1].values`", "3 elements, but its count is 2"]);
    fails(upload(0, -1), &["`[1].values`", "its count is -1"]);
    fails(upload(300, 44), &["`[1].values`", "does not fit its count's type, `i8`"]);
}

#[test]
fn the_devices_count_decides_what_comes_back() {
    let value = Counted { values: vec![1, 2, 3], size: 3 };
    assert_eq!(
        after(&value, "Counted", "v.values++; v.size = 2;").unwrap(),
        Counted { values: vec![2, 3], size: 2 }
    );
    fails(after(&value, "Counted", "v.size = -1;"), &["`values`", "-1, which is not a length"]);
    fails(after(&value, "Counted", "v.size = 100;"), &["`values`", "runs past the end"]);
}

#[test]
fn a_length_can_be_any_expression_over_plain_fields() {
    #[derive(DeviceDeep, PartialEq)]
    enum Image {
        Rgb(u16, bool, #[device(len = usize::from(_0) * if _1 { 4 } else { 3 })] Box<[u8]>),
    }
    round_trip(&vec![Image::Rgb(2, true, [7; 8].into()), Image::Rgb(1, false, [8; 3].into())]);
}

#[test]
fn a_length_that_panics_on_the_devices_values_is_an_error() {
    #[derive(DeviceDeep)]
    struct Shares(u32, #[device(len = 4 / _0)] Vec<u8>);
    fails(after(&Shares(2, vec![1, 2]), "Shares", "v._0 = 0;"), &["`1`", "`len` expression panicked"]);
}

#[test]
fn counted_arrays_are_fields() {
    let mut dev = vec![Counted { values: vec![1, 2, 3], size: 3 }].to_device(&device()).unwrap();
    dev.field_mut(|all| all.at(0).values().range(1..)).unwrap().write(&[5, 6]).unwrap();
    assert_eq!(dev.field(|all| all.at(0).values()).unwrap().read().unwrap(), [1, 5, 6]);
    let shorter = Counted { values: vec![1], size: 1 };
    fails(dev.field_mut(|all| all.at(0)).unwrap().write(&shorter), &["`[0].values`", "the device 3"]);
}

#[test]
fn read_into_copies_back_through_mut_pointers_only() {
    let mut cells = [1, 2, 3, 4, 99];
    let mut value = matrix(&mut cells);
    let mut dev = value.to_device(&device()).unwrap();
    run(
        &mut dev,
        "Matrix",
        "for (int i = 0; i < 4; i++) v.cells[i] *= v.weights[1] * 2; *(float*)v.weights = 9; v.tag = 1;",
    );
    dev.reserve(1).unwrap();
    dev.read_into(&mut value).unwrap();
    assert_eq!((value.tag, value.weights), (1, WEIGHTS.as_ptr()));
    assert_eq!(cells, [3, 6, 9, 12, 99]);
    assert_eq!(dev.field(|matrix| matrix.weights()).unwrap().read().unwrap(), [9.0, 1.5]);
}

#[test]
fn read_into_never_passes_or_changes_the_hosts_length() {
    let mut dev = matrix(&mut [1, 2, 3, 4]).to_device(&device()).unwrap();
    let mut cells = [0; 5];
    let mut value = matrix(&mut cells);

    value.rows = 1;
    fails(dev.read_into(&mut value), &["`cells`", "the device has 4 elements", "only 2"]);
    value.rows = 2;
    run(&mut dev, "Matrix", "v.columns = 1;");
    dev.read_into(&mut value).unwrap();
    assert_eq!((value.rows, value.columns), (2, 2));
    assert_eq!(cells, [1, 2, 0, 0, 0]);
}

#[test]
fn null_is_an_error_unless_the_length_is_zero() {
    let null = |rows| Matrix { rows, cells: ptr::null_mut(), ..matrix(&mut []) };
    fails(null(2).to_device(&device()), &["`cells`", "null, but its length is 4"]);
    let mut dev = null(0).to_device(&device()).unwrap();
    run(&mut dev, "Matrix", "CHECK(v.cells == nullptr);");
    dev.read_into(&mut null(0)).unwrap();
    fails(dev.read_into(&mut null(2)), &["`cells`", "null"]);
}

#[test]
fn read_into_cannot_make_up_elements_with_raw_pointers() {
    let dev = vec![matrix(&mut [1, 2, 3, 4])].to_device(&device()).unwrap();
    fails(dev.read_into(&mut Vec::new()), &["raw pointers cannot be created"]);
}

#[test]
fn a_write_to_a_count_succeeds_just_if_it_keeps_the_length() {
    #[derive(DeviceDeep, Clone, PartialEq, Debug)]
    struct Image {
        size: [u16; 2],
        border: (u8, u8),
        #[device(len = size[0] * size[1] + u16::from(border.1))]
        pixels: Vec<u8>,
    }

    #[derive(DeviceDeep, Clone, PartialEq, Debug)]
    struct Album(Image, Vec<Image>, #[device(soa)] Vec<Image>);

    let image = Image { size: [2, 3], border: (0, 1), pixels: vec![9; 7] };
    let mut album = Album(image.clone(), vec![image.clone(); 2], vec![image; 3]);
    let (mut dev, mut random) = (album.to_device(&device()).unwrap(), fastrand::Rng::with_seed(1));
    let mut outcomes = [0; 2];
    for _ in 0..600 {
        let (mut new, [a, b], row) = (album.clone(), [(); 2].map(|()| random.u8(1..4)), random.usize(..2));
        let size = [a, b].map(u16::from);
        macro_rules! write_both {
            ($path:expr, $value:expr, $($place:expr => $part:expr),+) => {{
                $($place = $part;)+
                dev.field_mut($path).unwrap().write(&$value)
            }};
        }
        let written = match random.u8(..7) {
            0 => write_both!(|album| album._0().size(), size, new.0.size => size),
            1 => write_both!(|album| album._0().size().range(1..), size[1..], new.0.size[1] => size[1]),
            2 => write_both!(|album| album._1().at(row).border()._0(), a, new.1[row].border.0 => a),
            3 => write_both!(|album| album._1().at(row).border(), (a, b), new.1[row].border => (a, b)),
            4 => write_both!(|album| album._2().at(row).size(), size, new.2[row].size => size),
            5 => write_both!(|album| album._2().border()._1().at(row), a, new.2[row].border.1 => a),
            _ => {
                write_both!(|album| album._2().size().at(1).range(1..), size, new.2[1].size[1] => size[0], new.2[2].size[1] => size[1])
            }
        };
        let is_valid = new.device_size().is_ok();
        outcomes[usize::from(is_valid)] += 1;
        if is_valid {
            album = written.map(|()| new).unwrap();
        } else {
            fails(written, &["would change the length of `pixels`"]);
        }
        assert_eq!(Album::from_device(&dev).unwrap(), album);
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
