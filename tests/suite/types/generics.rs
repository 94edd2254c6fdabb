//! The derive on generic types.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;

use marshal_runtime::{DeviceDeep, Header};

use crate::support::*;

#[derive(DeviceDeep, Clone, PartialEq)]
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

#[test]
fn several_instances_share_one_header() {
    type Instances<'a> = (Tree<u8, 1>, Tree<u8, 3>, Tree<Tree<f32>, 1>, Labelled<'a, i16>);
    #[derive(DeviceDeep)]
    struct Labelled<'a, T = u8>(&'a str, T);
    let value: Instances = (
        Tree { values: [1], children: vec![] },
        Tree { values: [2; 3], children: vec![] },
        Tree { values: [Tree { values: [3.0; 2], children: vec![] }], children: vec![] },
        Labelled("x", 4),
    );
    let mut dev = value.to_device(&device()).unwrap();
    run(
        &mut dev,
        "Tuple_Tree_u8_1_Tree_u8_3_Tree_Tree_f32_2_1_Labelled_i16",
        "CHECK(v._0.values[0] + v._1.values[2] + v._2.values[0].values[1] + v._3._1 == 10);",
    );
}

#[test]
fn keys_and_hashers_are_bounded_as_their_maps_need() {
    #[derive(DeviceDeep)]
    struct Index<K, V, H> {
        sorted: BTreeMap<K, V>,
        hashed: HashMap<K, Vec<V>, H>,
    }
    let index = Index { sorted: [(1u8, 2.0f32)].into(), hashed: HashMap::from([(3, vec![4.0])]) };
    let back = after(&index, "Index_u8_f32", "(*v.hashed.find(3))[0] += *v.sorted.find(1);").unwrap();
    assert_eq!(back.hashed[&3], [6.0]);
}

#[test]
fn bound_replaces_what_the_derive_would_ask() {
    struct Metres;
    #[derive(DeviceDeep)]
    struct Quantity<Unit>(f32, PhantomData<fn() -> Unit>);
    #[derive(DeviceDeep)]
    #[device(bound = "T: DeviceDeep")]
    struct Sample<T, Unit> {
        at: Quantity<Unit>,
        value: T,
    }
    let sample = Sample::<u8, Metres> { at: Quantity(1.0, PhantomData), value: 2 };
    assert_eq!(after(&sample, "Sample_u8", "v.value += v.at._0;").unwrap().value, 3);
}
