//! A type with every kind of field from the standard library and the ecosystem that `Zoo` lacks.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::num::NonZero;
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::sync::Arc;
use std::time::Duration;

use glam::{Affine2, Affine3A, DVec4, IVec2, Mat2, Mat3, Mat4, Quat, U8Vec4, Vec2, Vec3, Vec3A, Vec4};
use half::{bf16, f16};
use marshal_runtime::{Adapter, DeviceDeep, DevicePointer, Scratch};
use ndarray::{Array2, array};
use num_complex::Complex;

pub struct Seconds;

impl Adapter<Duration> for Seconds {
    type Stored<'a> = f64;

    fn store(duration: &Duration) -> f64 {
        duration.as_secs_f64()
    }

    fn restore(seconds: f64) -> Result<Duration, String> {
        Duration::try_from_secs_f64(seconds).map_err(|_| format!("{seconds} is not a duration"))
    }

    fn placeholder() -> Duration {
        Duration::ZERO
    }
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
#[allow(clippy::type_complexity, reason = "tuples keep the families together")]
pub struct Library {
    pub shared: [Arc<Vec<u8>>; 2],
    pub shared_slice: Option<Arc<[u16]>>,
    pub shared_str: (Arc<str>, Arc<str>),
    pub cows: (Cow<'static, str>, Cow<'static, [u8]>, Cow<'static, u32>),
    pub deque: VecDeque<i16>,
    pub non_zero: (NonZero<u8>, Option<NonZero<i64>>),
    pub ranges: (Range<u8>, RangeInclusive<i32>, RangeFrom<u8>, RangeTo<u8>, RangeToInclusive<u8>),
    pub by_number: BTreeMap<i32, String>,
    pub by_name: HashMap<String, Vec<u8>>,
    pub by_wide: BTreeMap<i128, ()>,
    pub sets: (BTreeSet<u64>, HashSet<String>),
    pub halves: (f16, bf16, usize, i64),
    pub complex: (u8, Complex<f32>, Complex<f64>),
    pub vectors: (u8, Vec2, Vec3, Vec3A, Vec4, Quat, IVec2, DVec4, U8Vec4),
    pub matrices: (Mat2, Mat3, Mat4, Affine2, Affine3A),
    #[device(soa)]
    pub positions: Vec<Vec3>,
    pub grid: Array2<f32>,
    #[device(capacity = 3)]
    pub hits: Vec<u32>,
    pub scratch: Scratch<u64>,
    pub elsewhere: DevicePointer<Library>,
    #[device(with = Seconds)]
    pub step: Duration,
}

/// What kernels/tests/library.cu expects.
pub fn library() -> Library {
    let (shared, text): (_, Arc<str>) = (Arc::new(vec![1, 2]), "text".into());
    let mut deque = VecDeque::with_capacity(4);
    deque.extend([2, 3]);
    deque.push_front(1);
    Library {
        shared: [shared.clone(), shared],
        shared_slice: Some([3, 4].into()),
        shared_str: (text.clone(), text),
        cows: ("cow".into(), Cow::Borrowed(&[5]), Cow::Borrowed(&6)),
        deque,
        non_zero: (NonZero::new(7).unwrap(), NonZero::new(-8)),
        ranges: (1..2, -3..=4, 5.., ..6, ..=7),
        by_number: (-50..50).map(|key| (2 * key, key.to_string())).collect(),
        by_name: ["", "a", "ab", "b", "é"].map(|key| (key.to_owned(), vec![key.len() as u8])).into(),
        by_wide: [(-1 << 70, ()), (-1, ()), (1 << 70, ())].into(),
        sets: ([1, u64::MAX].into(), ["x".to_owned()].into()),
        halves: (f16::from_f32(1.5), bf16::from_f32(-2.5), 1 << 40, -1),
        complex: (0, Complex::new(1.0, 2.0), Complex::new(3.0, 4.0)),
        vectors: (
            0,
            Vec2::new(1.0, 2.0),
            Vec3::new(3.0, 4.0, 5.0),
            Vec3A::new(6.0, 7.0, 8.0),
            Vec4::new(9.0, 10.0, 11.0, 12.0),
            Quat::IDENTITY,
            IVec2::NEG_Y,
            DVec4::W,
            U8Vec4::new(1, 2, 3, 4),
        ),
        matrices: (
            Mat2::from_cols_array(&[1.0, 2.0, 3.0, 4.0]),
            Mat3::from_diagonal(Vec3::new(1.0, 2.0, 3.0)),
            Mat4::from_translation(Vec3::new(4.0, 5.0, 6.0)),
            Affine2::from_translation(Vec2::new(7.0, 8.0)),
            Affine3A::from_translation(Vec3::new(9.0, 10.0, 11.0)),
        ),
        positions: vec![Vec3::X, Vec3::new(1.0, 2.0, 3.0)],
        grid: array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]],
        hits: vec![9],
        scratch: Scratch::zeroed(5),
        elsewhere: DevicePointer::new(0x1000),
        step: Duration::from_millis(250),
    }
}
