//! The derive in unfriendly surroundings.

#![warn(clippy::pedantic)]

use marshal_runtime::DeviceDeep;

use crate::support::{after, round_trip};

#[no_implicit_prelude]
#[forbid(unsafe_code)]
#[allow(dead_code, non_camel_case_types)]
mod hostile {
    struct Option;
    struct Some;
    struct None;
    struct Result;
    struct Ok;
    struct Default;
    struct Send;
    struct bool;
    struct usize;
    struct u32;
    struct i32;
    struct i128;
    mod core {}
    mod marshal_runtime {}

    #[derive(::marshal_runtime::DeviceDeep, ::core::cmp::PartialEq)]
    pub enum Choice<T> {
        One(T),
        Many {
            count: u8,
            #[device(len = count)]
            items: ::std::vec::Vec<Sized>,
            #[device(capacity = *items.first().map_or(&4, |first| &first.0[0]))]
            more: ::std::vec::Vec<u8>,
            #[device(skip)]
            cache: u8,
        },
    }

    #[derive(::marshal_runtime::DeviceDeep, ::core::cmp::PartialEq)]
    pub struct Sized(pub [u8; Self::LEN]);

    #[derive(::marshal_runtime::DeviceDeep, ::core::cmp::PartialEq)]
    #[device(cpp = "Tables")]
    pub struct Tables {
        #[device(opaque, len = 1)]
        pub sizes: ::core::option::Option<::std::vec::Vec<u8>>,
        #[device(until_null, rows(len = |i| sizes[i], rows(until = |&last| last == 0)))]
        pub rows: ::std::vec::Vec<::std::vec::Vec<::std::vec::Vec<u8>>>,
        #[device(opaque)]
        pub bits: u8,
    }

    impl Sized {
        const LEN: ::core::primitive::usize = 2;
    }
}

#[test]
fn derived_code_needs_no_prelude() {
    use hostile::{Choice, Sized, Tables};
    round_trip(&Tables { sizes: Some(vec![2]), rows: vec![vec![vec![1, 0], vec![0]]], bits: 3 });
    round_trip(&[
        Choice::One(1u8),
        Choice::Many { count: 1, items: vec![Sized([1, 2])], more: vec![3], cache: 0 },
    ]);
}

macro_rules! declare {
    ($name:ident { $count:ident: $number:ty, $items:ident: $array:ty = $capacity:expr }) => {
        #[derive(DeviceDeep, PartialEq)]
        struct $name<T> {
            $count: $number,
            #[device(len = $count)]
            counted: $array,
            #[device(capacity = $capacity)]
            $items: $array,
            own: Option<Box<Self>>,
            extra: T,
        }
    };
}

declare!(Declared { count: u8, items: Vec<f32> = count + 2 });

#[test]
fn the_derive_works_inside_macro_rules() {
    let value = Declared { count: 1, counted: vec![1.0], items: vec![], own: None, extra: 0u8 };
    let back =
        after(&value, "Declared_u8", "CHECK(v.items.capacity == 3); v.items.push(v.counted[0]);").unwrap();
    assert_eq!(back.items, [1.0]);
}

macro_rules! table {
    ($name:ident, $sizes:ident, $len:expr, $until:expr) => {
        #[derive(DeviceDeep, PartialEq)]
        struct $name<T> {
            #[device(len = 2)]
            $sizes: Vec<u8>,
            #[device(len = 2, rows(len = $len))]
            rows: Vec<Vec<T>>,
            #[device(until = $until)]
            marked: Vec<i8>,
        }
    };
}

table!(Table, sizes, |i| sizes[i] + 1, |&x| x < 0);

#[test]
fn closures_can_come_from_macro_rules() {
    round_trip(&Table { sizes: vec![0, 1], rows: vec![vec![1u8], vec![2, 3]], marked: vec![4, -1] });
}

#[test]
fn the_derive_works_beside_serdes() {
    #[derive(DeviceDeep, serde::Serialize, serde::Deserialize, PartialEq)]
    #[serde(rename_all = "kebab-case")]
    #[device(rename = "Settings")]
    enum Config {
        #[serde(rename = "default")]
        Standard,
        Custom {
            #[serde(default)]
            #[device(rename = "n")]
            steps: u32,
        },
    }
    let back = after(&Config::Custom { steps: 1 }, "Settings", "v.Custom.n = 2;").unwrap();
    assert!(back == Config::Custom { steps: 2 });
}

#[test]
fn the_derive_works_through_a_re_export() {
    mod facade {
        pub use marshal_runtime as gpu;
    }
    #[derive(DeviceDeep, PartialEq)]
    #[device(crate = "facade::gpu")]
    struct Renamed<T>(Vec<T>);
    round_trip(&Renamed(vec![1u8]));
}

#[derive(DeviceDeep, PartialEq)]
struct Row<const N: usize>([u8; N]);

macro_rules! same {
    ($value:expr) => {
        $value
    };
}

/// Checks that the derive takes each `$x`, which is 2, for one operand wherever it writes it again.
macro_rules! operands {
    ($object:ty, $two:expr; $($x:expr),*) => {$({
        #[derive(DeviceDeep, PartialEq)]
        #[repr(u32)]
        enum Kind { First = 10 * $x, Second, Third = same!(4 - $x) }

        #[derive(DeviceDeep)]
        struct Uses {
            n: usize,
            #[device(len = n - $x)]
            owned: Vec<u8>,
            #[device(unsafe(len = n - $x))]
            raw: *const u8,
            #[device(capacity = 3 * $x)]
            buffer: Vec<u8>,
            #[device(len = if n > 0 { 3 } else { 9 } - $x)]
            branched: Vec<u8>,
            array: [u8; 3 * $x],
            row: Row<{ 3 * $x }>,
            plain_row: Row<$two>,
            kinds: [Kind; 2],
            #[device(skip)]
            _hook: Option<&'static $object>,
        }
        // SAFETY: the pointer leads to constant bytes.
        unsafe impl Send for Uses {}
        // SAFETY: as above.
        unsafe impl Sync for Uses {}

        let value = Uses {
            n: 6,
            owned: vec![0; 4],
            raw: b"abcd??".as_ptr(),
            buffer: Vec::new(),
            branched: vec![0],
            array: [0; 6],
            row: Row([0; 6]),
            plain_row: Row([0; 2]),
            kinds: [Kind::First, Kind::Second],
            _hook: None,
        };
        let mut dev = value.to_device(&crate::support::device()).unwrap();
        assert_eq!(dev.field(|uses| uses.raw()).unwrap().read().unwrap(), b"abcd");
        let body = "CHECK(v.buffer.capacity == 6 && sizeof v.array == 6 && sizeof v.row == 6);
                    CHECK(int(v.kinds[0]) == 20 && int(v.kinds[1]) == 21 && int(Kind::Third) == 2);";
        crate::support::run(&mut dev, "Uses", body);
    })*};
}

#[test]
fn a_macros_fragment_stays_one_operand() {
    operands!(dyn Fn() + Send + Sync, 2; 1 + 1, 5 - 3, 8 >> 2);
}

#[test]
fn a_users_trait_can_have_the_names_that_a_serialiser_would() {
    trait Mine {
        const DEVICE_TYPE: u8 = 1;
        type DeviceShape: Default;

        fn pack(&self) -> u8 {
            2
        }
        fn unpack() -> u8 {
            3
        }
        fn blank() -> u8 {
            4
        }
        fn plan() -> u8 {
            5
        }
    }

    impl Mine for u8 {
        type DeviceShape = ();
    }

    fn all<T: DeviceDeep + marshal_runtime::Root + Mine>(value: &T) -> [u8; 5] {
        let _ = T::DeviceShape::default();
        [T::DEVICE_TYPE, T::pack(value), T::unpack(), T::blank(), T::plan()]
    }
    assert_eq!(all(&0), [1, 2, 3, 4, 5]);
}

#[test]
fn generic_code_can_name_every_bound() {
    use marshal_runtime::{Field, OnDevice, Path, PathsMut, Root};

    fn upload<T: Root<Stored: DeviceDeep> + ?Sized>(value: &T) -> OnDevice<T::Stored> {
        let mut dev = value.to_device(&crate::support::device()).unwrap();
        dev.update(value).unwrap();
        dev
    }
    fn field<T: DeviceDeep, P: Path>(dev: &OnDevice<T>, path: fn(T::DevicePath) -> P) -> Field<'_, P::Value> {
        dev.field(path).unwrap()
    }
    fn fields<T: DeviceDeep, P: PathsMut>(
        dev: &mut OnDevice<T>,
        paths: fn(T::DevicePath) -> P,
    ) -> P::Fields<'_> {
        dev.fields_mut(paths).unwrap()
    }

    assert_eq!(String::from_device(&upload("text")).unwrap(), "text");
    let mut dev = upload(&[1u8, 2][..]);
    fields(&mut dev, |all| (all.at(0), all.at(1))).1.write(&3).unwrap();
    assert_eq!(field(&dev, |all| all.at(1)).read().unwrap(), 3);
}
