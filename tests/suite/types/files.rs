//! A kept file of other crates' types, so that how they are stored cannot change.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::Wrapping;
use std::time::Duration;

use arrayvec::{ArrayString, ArrayVec};
use indexmap::{IndexMap, IndexSet};
use marshal_runtime::{DeviceDeep, OnDevice, Ragged, Result};
use nalgebra::{DMatrix, DVector, Isometry3, Matrix2x3, Point2};
use ordered_float::{NotNan, OrderedFloat};
use slotmap::{DefaultKey, SecondaryMap, SlotMap};

use crate::support::walkers::{devices, saved};

/// The type of tests/released/version-1-crates.marshal. It must never change.
#[derive(DeviceDeep, Debug)]
struct Crates {
    step: Duration,
    wrapping: Wrapping<i8>,
    heap: BinaryHeap<Reverse<u8>>,
    results: [std::result::Result<u16, String>; 2],
    small: smallvec::SmallVec<[u8; 2]>,
    inline: (ArrayVec<u16, 4>, ArrayString<4>),
    bytes: bytes::Bytes,
    id: uuid::Uuid,
    floats: (OrderedFloat<f32>, NotNan<f64>),
    hashed: hashbrown::HashMap<u8, u16>,
    indexed: (IndexMap<String, u8>, IndexSet<u8>),
    slots: SlotMap<DefaultKey, String>,
    secondary: SecondaryMap<DefaultKey, u8>,
    key: DefaultKey,
    fixed: (Matrix2x3<u8>, Point2<f32>, Isometry3<f32>),
    dynamic: (DVector<u8>, DMatrix<u8>),
    glam: (glam::Vec3, glam::Vec3A, glam::Mat2),
    numbers: (half::f16, num_complex::Complex<f32>),
    array: ndarray::Array2<u8>,
    #[device(pod = [u8; 4])]
    pod: Vec<u32>,
    ragged: Ragged<i32, u8>,
}

fn crates() -> Crates {
    let mut slots = SlotMap::new();
    let removed = slots.insert(String::new());
    slots.remove(removed);
    let key = slots.insert("kept".into());
    Crates {
        step: Duration::new(1, 2),
        wrapping: Wrapping(-3),
        heap: [5, 4].map(Reverse).into(),
        results: [Ok(6), Err("no".into())],
        small: smallvec::smallvec![7, 8, 9],
        inline: ([10, 11].into_iter().collect(), ArrayString::from("é").unwrap()),
        bytes: vec![12].into(),
        id: uuid::Uuid::from_u128(13),
        floats: (OrderedFloat(1.5), NotNan::new(-2.5).unwrap()),
        hashed: [(14, 15)].into(),
        indexed: ([("z".into(), 16), ("a".into(), 17)].into(), [19, 18].into()),
        slots,
        secondary: [(key, 20)].into_iter().collect(),
        key,
        fixed: (
            Matrix2x3::new(1, 2, 3, 4, 5, 6),
            Point2::new(7.0, 8.0),
            Isometry3::translation(1.0, 2.0, 3.0),
        ),
        dynamic: (vec![21, 22].into(), DMatrix::from_row_slice(2, 3, &[1, 2, 3, 4, 5, 6])),
        glam: (glam::Vec3::X, glam::Vec3A::Y, glam::Mat2::from_cols_array(&[1.0, 2.0, 3.0, 4.0])),
        numbers: (half::f16::PI, num_complex::Complex::new(1.0, -1.0)),
        array: ndarray::array![[1, 2, 3], [4, 5, 6]],
        pod: vec![0x0102_0304],
        ragged: Ragged { offsets: vec![0, 2], values: vec![23, 24] },
    }
}

#[test]
fn a_file_of_version_1_with_other_crates_types_loads_whole() -> Result<()> {
    let file = include_bytes!("../../released/version-1-crates.marshal");
    for device in devices() {
        let back = Crates::from_device(&OnDevice::load(&device, &mut &file[..])?)?;
        // Heaps and slot maps have no `==`, and an index map's ignores the order.
        assert_eq!(format!("{back:?}"), format!("{:?}", crates()));
        assert_eq!(back.slots[back.key], "kept");
        assert!(saved(&crates().to_device(&device)?) == file);
    }
    Ok(())
}
