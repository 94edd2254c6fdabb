//! The smaller families: std's, nalgebra, smallvec, arrayvec, ordered-float, uuid, bytes, and the earlier glams.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::num::{Saturating, Wrapping};
use std::time::Duration;

use arrayvec::{ArrayString, ArrayVec};
use bytes::{Bytes, BytesMut};
use marshal_runtime::{DeviceDeep, OnDevice};
use nalgebra::{DMatrix, DVector, Isometry3, Matrix2x3, Matrix3xX, MatrixXx2, Point3, Rotation2, Vector3};
use ordered_float::{NotNan, OrderedFloat};
use smallvec::{SmallVec, smallvec};
use uuid::Uuid;

use crate::support::*;

#[test]
fn a_duration_has_seconds_and_less_than_one_more() {
    works_everywhere(Duration::MAX, Duration::from_millis(1500));
    let (step, cpp) = (Duration::from_millis(2250), "marshal::Duration");
    assert_eq!(after(&step, cpp, "CHECK(v.seconds() == 2.25); v.secs++;").unwrap().as_millis(), 3250);
    fails(after(&step, cpp, "v.nanos = 1000000000;"), &["`nanos` is 1000000000"]);
}

#[test]
fn wrapped_numbers_are_plain_ones() {
    works_everywhere((Wrapping(7u8), Saturating(-1i64)), (Wrapping(0), Saturating(2)));
    assert_eq!(
        after(&vec![Wrapping(255u8)], "marshal::Slice<unsigned char>", "v[0] += 2;").unwrap(),
        [Wrapping(1)]
    );
}

#[test]
fn a_result_is_an_enum() {
    works_everywhere(Ok::<Vec<u8>, String>(vec![1]), Err("no".into()));
    works_everywhere(Ok::<(), Box<u8>>(()), Err(Box::new(1)));
    let mut dev = Ok::<f64, u8>(1.5).to_device(&device()).unwrap();
    assert_eq!(dev.field(|result| result.Ok()._0()).unwrap().read().unwrap(), 1.5);
    run(&mut dev, "Result_f64_u8", "CHECK(v.Ok._0 == 1.5); v.tag = Result_f64_u8::Tag::Err; v.Err._0 = 4;");
    fails(dev.field(|result| result.Ok()._0()), &["holds the variant `Err`"]);
    assert_eq!(Result::from_device(&dev).unwrap(), Err(4));
}

#[test]
fn a_heap_has_its_top_first_and_is_a_heap_again_when_read() {
    let heap: BinaryHeap<_> = [3, 1, 4, 5].map(Reverse).into();
    let mut dev = heap.to_device(&device()).unwrap();
    run(&mut dev, "marshal::Slice<marshal::Reverse<int>>", "CHECK(v[0]._0 == 1); v[0]._0 = 9;");
    dev.edit(|e| e.field(|heap| heap).push(&Reverse(2))).unwrap();
    let mut file = Vec::new();
    dev.save(&mut file).unwrap();
    let mut back =
        BinaryHeap::<Reverse<i32>>::from_device(&OnDevice::load(&device(), &mut &file[..]).unwrap()).unwrap();
    assert!(std::iter::from_fn(|| back.pop()).eq([2, 3, 4, 5, 9].map(Reverse)));
}

#[test]
fn inline_vectors_are_slices_of_any_length_that_fits() {
    works_everywhere::<SmallVec<[String; 2]>>(smallvec!["a".into()], smallvec!["b".into(); 5]);
    works_everywhere(ArrayVec::from([Box::new(1u8), Box::new(2)]), ArrayVec::new());
    works_everywhere(ArrayString::<8>::from("café").unwrap(), ArrayString::new());
    let small =
        SmallVec::<[u8; 4]>::from_device(&SmallVec::from_slice(&[1, 2]).to_device(&device()).unwrap());
    assert!(!small.unwrap().spilled());

    let mut full = (ArrayVec::from([1u8, 2]), ArrayString::<2>::from("ab").unwrap());
    let mut dev = full.to_device(&device()).unwrap();
    dev.edit(|e| e.field(|it| it._1()).push('c')).unwrap();
    fails(dev.read_into(&mut full), &["`1`", "3 bytes, and the host has room for 2"]);
    dev.edit(|e| e.field(|it| it._0()).push(&3)).unwrap();
    fails(dev.read_into(&mut full), &["`0`", "3 elements, and the host has room for 2"]);
    assert_eq!((&full.0[..], &full.1[..]), (&[1, 2][..], "ab"));
}

#[test]
fn reading_bytes_leaves_their_other_holders_alone() {
    works_everywhere(Bytes::from_static(b"static"), Bytes::from(vec![7; 100_000]).slice(5..));
    works_everywhere(BytesMut::from("some"), BytesMut::new());
    let shared = Bytes::from(vec![1, 2, 3]);
    let (mut dev, mut read) = (shared.to_device(&device()).unwrap(), shared.clone());
    run(&mut dev, "marshal::Slice<unsigned char>", "v[1] = 9;");
    dev.read_into(&mut read).unwrap();
    assert_eq!([&shared[..], &read[..]], [[1, 2, 3], [1, 9, 3]]);
}

#[test]
fn kernels_find_the_new_kinds_of_key() {
    let floats =
        BTreeSet::from([f32::NEG_INFINITY, -1.0, 0.0, 2.5, f32::INFINITY, f32::NAN].map(OrderedFloat));
    let body = "for (float key : v) CHECK(v.contains(key)); CHECK(v.contains(-0.0f) && !v.contains(3.0f));";
    assert_eq!(after(&floats, "marshal::Set<float>", body).unwrap(), floats);

    #[derive(DeviceDeep, Clone, PartialEq)]
    struct Keys(BTreeMap<Uuid, u8>, BTreeSet<Duration>, BTreeSet<Reverse<u16>>);
    let ids = (0..40u8).map(|n| (Uuid::from_u128(u128::from(n) << (n * 3)), n)).collect();
    let keys =
        Keys(ids, (0..9).map(|n| Duration::from_millis(n * 700)).collect(), (0..9).map(Reverse).collect());
    let body = "for (auto& entry : v._0) CHECK(v._0.find(entry.key) == &entry.value); CHECK(v._0[1].key.bytes[15] == 8);
                for (auto key : v._1) CHECK(v._1.contains(key)); for (auto key : v._2) CHECK(v._2.contains(key));";
    works_everywhere(after(&keys, "Keys", body).unwrap(), Keys([].into(), [].into(), [].into()));
}

#[test]
fn not_nan_stays_so() {
    let number = NotNan::new(1.5f64).unwrap();
    works_everywhere(number, -number);
    fails(after(&number, "double", "v = (v - v) / (v - v);"), &["not a valid `NotNan`"]);
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Rig {
    pose: Isometry3<f32>,
    turn: Rotation2<f64>,
    points: Vec<Point3<f32>>,
    fixed: Matrix2x3<i16>,
    weights: DMatrix<f32>,
    bias: DVector<f32>,
    wide: Matrix3xX<u8>,
    tall: MatrixXx2<u8>,
}

fn rig(n: usize) -> Rig {
    Rig {
        pose: Isometry3::new(Vector3::new(1.0, 2.0, 3.0), Vector3::zeros()),
        turn: Rotation2::new(n as f64),
        points: vec![Point3::new(4.0, 5.0, 6.0); n],
        fixed: Matrix2x3::new(1, 2, 3, 4, 5, 6),
        weights: DMatrix::from_fn(n, n + 1, |row, column| (10 * row + column) as f32),
        bias: DVector::repeat(n, 0.5),
        wide: Matrix3xX::from_fn(n, |row, column| (row + column) as u8),
        tall: MatrixXx2::zeros(n),
    }
}

#[test]
fn nalgebras_matrices_are_indexed_by_row_and_column() {
    works_everywhere(rig(3), rig(0));
    let mut dev = rig(2).to_device(&device()).unwrap();
    let body = "CHECK(v.pose.translation[2] == 3 && v.pose.rotation[3] == 1 && v.points[1][1] == 5);
                CHECK(v.fixed(1, 0) == 4 && v.fixed[2] == 2 && v.weights(1, 2) == 12 && v.wide(2, 1) == 3);
                v.fixed(0, 2) = -1; v.weights(0, 1) = 8;";
    run(&mut dev, "Rig", body);
    dev.edit(|e| e.field(|rig| rig.bias()).push(&2.0)).unwrap();
    fails(dev.edit(|e| e.field(|rig| rig.weights().elements()).push(&2.0)), &["follows from its shape"]);
    assert_eq!(dev.field(|rig| rig.pose().translation()).unwrap().read().unwrap().y, 2.0);
    let back = Rig::from_device(&dev).unwrap();
    assert_eq!((back.fixed[(0, 2)], back.weights[(0, 1)], back.bias[2]), (-1, 8.0, 2.0));

    fails(after(&rig(2), "Rig", "v.weights.shape[0] = 3;"), &["weights", "do not cover its 6 element(s)"]);
    let reshape = "v.wide.shape[0] = v.wide.strides[1] = 2; v.wide.shape[1] = 3;";
    fails(after(&rig(2), "Rig", reshape), &["wide", "not one that its type can have"]);
}

#[test]
fn three_versions_of_glam_are_one_type_to_kernels() {
    #[derive(DeviceDeep, Clone, PartialEq)]
    struct Mixed(glam::Vec3, glam_033::Vec3, glam_032::Vec3, glam_033::Mat3A, glam_032::DAffine2);
    let mixed =
        Mixed(glam::Vec3::Y, glam_033::Vec3::X, glam_032::Vec3::Z, Default::default(), Default::default());
    let back = after(&mixed, "Mixed", "float3 y = v._0; v._1 = v._2 = y;").unwrap();
    assert_eq!((back.1, back.2), (glam_033::Vec3::Y, glam_032::Vec3::Y));
    works_everywhere(mixed, back);
}
