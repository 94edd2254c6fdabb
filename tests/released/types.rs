//! Types whose C++ and fingerprints are in `header.cuh` as the first release wrote them. Neither file may change.

#![allow(dead_code, clippy::type_complexity)]

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::marker::PhantomData;
use std::num::NonZero;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use marshal_runtime::{Adapter, DeviceDeep, DevicePointer, Header, Scratch};

pub fn header() -> Header {
    Header::new().with::<Everything>().namespace("released")
}

#[derive(DeviceDeep, Default)]
pub struct Everything {
    pub numbers: (u8, i16, u32, i64, usize, f32, f64, bool, char, u128, Option<NonZero<u16>>),
    pub arrays: ([[u16; 3]; 2], Vec<[u8; 3]>, VecDeque<i8>, Arc<[f32]>, Cow<'static, [u8]>, Vec<()>),
    pub text: String,
    pub ranges: (Range<u8>, Option<RangeInclusive<u64>>),
    pub by_id: BTreeMap<u16, String>,
    pub sets: (BTreeSet<i64>, HashMap<String, ()>),
    pub shapes: Vec<Shape>,
    pub level: Option<Level>,
    pub generic: Option<Arc<Grid<f32, 3, String>>>,
    pub foreign: Vec<Foreign>,
    pub count: u32,
    #[device(len = count)]
    pub counted: Vec<u16>,
    #[device(capacity = 4)]
    pub buffer: Vec<u32>,
    #[device(soa)]
    pub columns: Vec<Record>,
    pub work: Scratch<f32>,
    pub elsewhere: DevicePointer<Record>,
    #[device(with = AsBytes, rename = "bytes")]
    pub adapted: String,
    #[device(skip)]
    pub skipped: u64,
    pub class: (),
    pub größe: (half::f16, half::bf16, num_complex::Complex<f32>, ndarray::Array2<u8>),
    pub vectors: (glam::Vec2, glam::Vec3, glam::Vec3A, glam::DVec4, glam::Mat3, glam::Affine3A),
}

#[derive(DeviceDeep)]
pub enum Shape {
    Point,
    Circle { radius: f32 },
    Pair(Box<Shape>, Option<Box<Shape>>),
}

#[derive(DeviceDeep)]
#[repr(i8)]
pub enum Level {
    Low = -3,
    High,
}

#[derive(DeviceDeep)]
#[repr(align(64))]
pub struct Grid<T, const N: usize, Unit> {
    pub cells: [T; N],
    pub int: u8,
    pub unit: PhantomData<Unit>,
}

#[derive(DeviceDeep, Default)]
#[device(rename = "Row")]
pub struct Record {
    pub flag: u8,
    pub weights: [f32; 2],
}

#[derive(DeviceDeep)]
#[device(cpp = "Foreign", include = "foreign.h")]
pub struct Foreign {
    pub id: i32,
}

pub struct AsBytes;

impl Adapter<String> for AsBytes {
    type Stored<'a> = Vec<u8>;

    fn store(text: &String) -> Vec<u8> {
        text.clone().into()
    }

    fn restore(bytes: Vec<u8>) -> Result<String, String> {
        String::from_utf8(bytes).map_err(|error| error.to_string())
    }

    fn placeholder() -> String {
        String::new()
    }
}
