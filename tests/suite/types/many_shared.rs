//! A value with thousands of shared targets, which are gathered into groups and read in their order.

use std::sync::Arc;

use marshal_runtime::{DeviceDeep, ReadBack};

use crate::support::*;

const TARGETS: usize = 3000;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Part {
    is_used: bool,
    values: Vec<u32>,
    base: Option<Arc<Part>>,
}

fn part(number: usize) -> Arc<Part> {
    Arc::new(Part { is_used: true, values: vec![number as u32; 3], base: None })
}

/// Holders `n` and `n + TARGETS` share a target.
fn twice<V: ?Sized>(make: impl Fn(usize) -> Arc<V>) -> Vec<Arc<V>> {
    let once = Vec::from_iter((0..TARGETS).map(make));
    [&once[..], &once].concat()
}

fn addresses<V: ?Sized>(arcs: &[Arc<V>]) -> Vec<usize> {
    arcs.iter().map(|arc| Arc::as_ptr(arc).addr()).collect()
}

fn is_paired<V: ?Sized>(arcs: &[Arc<V>]) -> bool {
    addresses(&arcs[..TARGETS]) == addresses(&arcs[TARGETS..])
        && arcs.iter().all(|arc| Arc::strong_count(arc) == 2)
}

#[test]
fn every_kind_is_shared_again_whatever_it_is_read_into() {
    fn check<V: ?Sized + PartialEq>(make: impl Fn(usize) -> Arc<V>)
    where
        Vec<Arc<V>>: ReadBack,
    {
        let value = twice(&make);
        let dev = value.to_device(&single_device()).unwrap();
        let apart = Vec::from_iter((0..2 * TARGETS).map(|n| make(n + 1)));
        for mut back in [Vec::new(), twice(|n| make(n + 1)), apart, vec![make(0); 2 * TARGETS]] {
            dev.read_into(&mut back).unwrap();
            assert!(back == value && is_paired(&back));
        }
    }
    #[derive(DeviceDeep, PartialEq)]
    #[repr(align(64))]
    struct Aligned(u8, String);

    check(part);
    check(|n| Arc::<str>::from(n.to_string()));
    check(|n| Arc::<[String]>::from(vec![n.to_string(); 1 + n % 2]));
    check(|n| Arc::new(Aligned(n as u8, "x".repeat(if n == 9 { 300_000 } else { 1 }))));
    check(|n| Arc::<[u8]>::from(vec![n as u8; [3, 5000, 300_000][usize::from(n < 9) + usize::from(n < 2)]]));
}

#[test]
fn a_target_that_only_the_value_holds_is_overwritten_in_place() {
    let dev = twice(part).to_device(&single_device()).unwrap();
    let mut back = twice(|n| part(n + 1));
    let (held, watched, before) = (back[5].clone(), Arc::downgrade(&back[6]), addresses(&back));
    dev.read_into(&mut back).unwrap();
    assert!(back == twice(part) && is_paired(&back));
    assert!(held == part(6) && watched.upgrade().is_none());
    let moved = (0..TARGETS).filter(|&n| Arc::as_ptr(&back[n]).addr() != before[n]);
    assert_eq!(Vec::from_iter(moved), [5, 6]);
}

#[test]
fn skipped_fields_of_a_shared_target_are_default() {
    #[derive(DeviceDeep)]
    struct Cached(u32, #[device(skip)] u32);

    let mut value = twice(|n| Arc::new(Cached(n as u32, 7)));
    value.to_device(&single_device()).unwrap().read_into(&mut value).unwrap();
    assert!(is_paired(&value) && value.iter().all(|cached| cached.1 == 0));
}

#[test]
fn sharing_follows_a_kernel_from_inside_and_outside_the_targets() {
    let mut value = twice(part);
    let mut dev = value.to_device(&single_device()).unwrap();
    run(&mut dev, "marshal::Slice<Part*>", "v[0] = v[1]; v[2]->base = v[2900]; v[2901]->base = v[3];");
    dev.read_into(&mut value).unwrap();
    let base = |n: usize| value[n].base.as_ref().unwrap();
    assert!(Arc::ptr_eq(&value[0], &value[1]) && value[0] == part(1) && value[TARGETS] == part(0));
    assert!(Arc::ptr_eq(base(2), &value[2900]) && Arc::ptr_eq(base(2901), &value[3 + TARGETS]));

    run(&mut dev, "marshal::Slice<Part*>", "v[2900]->base = v[2];");
    fails(dev.read_into(&mut value), &["base`", "cycle"]);
}

#[test]
fn an_error_within_a_target_names_its_holder() {
    let mut value = twice(part);
    value.truncate(TARGETS + 2000);
    let mut dev = value.to_device(&single_device()).unwrap();
    run(&mut dev, "marshal::Slice<Part*>", "*(char*)&v[2500]->is_used = 2;");
    fails(dev.read_into(&mut value), &["`[2500].is_used`"]);

    #[derive(DeviceDeep)]
    struct Counted {
        count: usize,
        #[device(len = count)]
        values: Vec<u8>,
    }
    let inner = Arc::new(Counted { count: 2, values: vec![1] });
    let outer = |n| Arc::new(if n == 1234 { vec![inner.clone(); 2] } else { Vec::new() });
    fails(twice(outer).to_device(&device()), &["`[1234][0].values`"]);
}

#[test]
fn a_long_array_of_holders_is_read_from_nothing() {
    let parts = Vec::from_iter((0..TARGETS).map(part));
    let value = Vec::from_iter((0..many(100_000)).map(|n| ([n as u32; 14], parts[n % TARGETS].clone())));
    let back = Vec::from_device(&value.to_device(&device()).unwrap()).unwrap();
    assert!(back == value && Arc::ptr_eq(&back[1].1, &back[1 + TARGETS].1));
}

#[test]
fn a_few_shared_targets_in_a_large_value_are_fetched_once_and_without_a_repack() {
    let rows = vec![vec![1u32; 1000]; 1000];
    let value = (rows, twice(|n| Arc::new(vec![vec![n as u8; 50]; 2])));
    let device = single_device();
    let dev = value.to_device(&device).unwrap();
    let copies = device.counters().copies;
    let (_, down) =
        traffic(&device, || assert!(DeviceDeep::from_device(&dev).is_ok_and(|back| back == value)));
    assert!(down <= dev.capacity() * 21 / 20 && device.counters().copies - copies < 50, "{down}");
}
