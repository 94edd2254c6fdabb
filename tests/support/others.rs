//! A type with every kind of field that `Zoo` and `Library` lack.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::ffi::CString;
use std::num::Wrapping;
use std::sync::atomic::AtomicU16;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use marshal_runtime::{Arena, Device, DeviceDeep, Resident, Tensor};
use nalgebra::{DMatrix, Isometry3};
use ordered_float::OrderedFloat;
use slotmap::{DefaultKey, SlotMap};

#[derive(DeviceDeep)]
pub struct Link {
    pub number: u32,
    pub name: String,
    pub next: Option<Box<Link>>,
}

#[derive(DeviceDeep)]
pub struct Others {
    label: CString,
    no_label: Option<CString>,
    mesh: Resident<Vec<u8>>,
    strong: Arc<u8>,
    weak: Weak<u8>,
    locked: Mutex<Vec<u8>>,
    atomic: AtomicU16,
    wrapping: Wrapping<i8>,
    step: Duration,
    heap: BinaryHeap<Reverse<u8>>,
    reversed: BTreeSet<Reverse<u8>>,
    results: [Result<u16, String>; 2],
    small: smallvec::SmallVec<[u8; 4]>,
    bytes: bytes::Bytes,
    id: uuid::Uuid,
    floats: hashbrown::HashSet<OrderedFloat<f32>>,
    pairs: BTreeSet<(u8, i8)>,
    pub indexed: IndexMap<String, u8>,
    indexed_set: IndexSet<u8>,
    slots: SlotMap<DefaultKey, Box<u8>>,
    keys: [DefaultKey; 2],
    pose: Isometry3<f32>,
    matrix: DMatrix<u8>,
    tensor: Tensor<i32>,

    arena: Arena,
    pub list: Option<Box<Link>>,
    pub rows: Vec<Vec<u32>>,
    pub text: String,
    #[device(capacity = 3)]
    pub hits: Vec<u8>,
}

/// What kernels/tests/others.cu expects.
pub fn others(device: &Device) -> Others {
    let (strong, mut slots) = (Arc::new(4), SlotMap::new());
    let removed = slots.insert(Box::new(0));
    slots.remove(removed);
    let export = vec![21, 22].to_device(device).unwrap().field(|all| all).unwrap().export().unwrap();
    Others {
        label: c"abc".into(),
        no_label: None,
        mesh: vec![1, 2, 3].to_device(device).unwrap().into_resident(),
        weak: Arc::downgrade(&strong),
        strong,
        locked: vec![5].into(),
        atomic: 6.into(),
        wrapping: Wrapping(7),
        step: Duration::new(8, 9),
        heap: [12, 10].map(Reverse).into(),
        reversed: [1, 2, 3].map(Reverse).into(),
        results: [Ok(11), Err("no".into())],
        small: smallvec::smallvec![12, 13],
        bytes: vec![14].into(),
        id: uuid::Uuid::from_u128(15),
        floats: [1.0, f32::NAN].map(OrderedFloat).into(),
        pairs: [(1, 1), (1, -1), (2, 0)].into(),
        indexed: [("z".into(), 16), ("a".into(), 17)].into(),
        indexed_set: [2, 1].into(),
        keys: [removed, slots.insert(Box::new(18))],
        slots,
        pose: Isometry3::translation(0.0, 0.0, 19.0),
        matrix: DMatrix::from_row_slice(2, 2, &[0, 20, 0, 0]),
        tensor: Tensor::from_dlpack(device, export.to_dlpack().unwrap()).unwrap(),
        arena: Arena::new(1 << 14),
        list: None,
        rows: vec![vec![]],
        text: "x".into(),
        hits: Vec::new(),
    }
}
