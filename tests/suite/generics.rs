//! The derive on generic types, and in unfriendly surroundings.

use std::marker::PhantomData;

use marshal_runtime::{DeviceDeep, Header};

use crate::support::*;

#[derive(DeviceDeep, PartialEq)]
struct Tree<T: Clone, const N: usize = 2>
where
    Self: Sized,
{
    values: [T; N],
    children: Vec<Self>,
}

#[test]
fn generic_instances_are_named_after_their_arguments() {
    let tree: Tree<usize> =
        Tree { values: [1, 2], children: vec![Tree { values: [3, 4], children: vec![] }] };
    assert!(after(&tree, "Tree_u64_2", "CHECK(v.children[0].values[1] == 4);").unwrap() == tree);
    let header = Header::new().with::<(Tree<usize>, Tree<u64>)>().render().unwrap();
    assert_eq!(header.matches("struct Tree_u64_2 {").count(), 1);
}

#[test]
fn only_what_reaches_the_device_is_bounded() {
    trait Precision {
        type Real;
    }
    #[derive(PartialEq)]
    struct Single;
    impl Precision for Single {
        type Real = f32;
    }
    #[derive(DeviceDeep)]
    struct Field<P: Precision, Unit, Cache> {
        values: Vec<P::Real>,
        unit: PhantomData<Unit>,
        #[device(skip)]
        cache: Option<Cache>,
    }
    let field = Field::<Single, Single, Single> { values: vec![1.0], unit: PhantomData, cache: Some(Single) };
    let back = after(&field, "Field_f32", "v.values[0] = 2;").unwrap();
    assert!(back.values == [2.0] && back.cache.is_none());
}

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
    round_trip(&[Choice::One(1u8), Choice::Many { count: 1, items: vec![Sized([1, 2])] }]);
}
