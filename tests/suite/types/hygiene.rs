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

    impl Sized {
        const LEN: ::core::primitive::usize = 2;
    }
}

#[test]
fn derived_code_needs_no_prelude() {
    use hostile::{Choice, Sized};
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
