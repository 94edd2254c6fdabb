//! Time steps: `update`, `reserve` and `read_into`, and the life of a handle.

use std::sync::atomic::{AtomicUsize, Ordering};

use marshal_runtime::{Device, DeviceDeep, Error, Field, FieldMut, Kernel, OnDevice};

use crate::support::zoo::*;
use crate::support::*;

fn root_address(dev: &mut OnDevice<Structure>) -> u64 {
    run(dev, "Structure", "v.step = (unsigned long long)&v;");
    dev.field(|s| s.step()).unwrap().read().unwrap()
}

#[test]
fn an_unchanged_shape_allocates_nothing_on_either_side() {
    let (device, mut value) = (single_device(), structure(30_000, 9));
    let mut dev = value.to_device(&device).unwrap();
    let buffers = |value: &Structure| {
        let atoms: Vec<_> = value.residues.iter().map(|residue| residue.atoms.as_ptr()).collect();
        (value.ident.as_ptr(), value.residues.as_ptr(), atoms)
    };
    let before = buffers(&value);
    for step in 1..=3 {
        value.residues[29_999].atoms[0].serial = step;
        dev.update(&value).unwrap();
        value.residues[29_999].atoms[0].serial = 0;
        dev.read_into(&mut value).unwrap();
        assert_eq!(value.residues[29_999].atoms[0].serial, step);
    }
    assert!(buffers(&value) == before);
    assert_eq!(device.counters().allocations, 1);
}

#[test]
fn update_keeps_the_root_while_the_value_fits_and_reallocates_after() {
    let mut dev = structure(100, 9).to_device(&single_device()).unwrap();
    let address = root_address(&mut dev);
    let mut back = structure(500, 3);
    for (residues, moves) in [(10, false), (100, false), (2000, true)] {
        dev.update(&structure(residues, 9)).unwrap();
        dev.read_into(&mut back).unwrap();
        assert!(back == structure(residues, 9));
        assert_eq!(root_address(&mut dev) != address, moves);
    }
}

#[test]
fn reserve_keeps_the_value_and_makes_room() {
    let (small, large) = (structure(10, 9), structure(5000, 9));
    let mut dev = small.to_device(&device()).unwrap();
    dev.reserve(large.device_size().unwrap() - small.device_size().unwrap()).unwrap();
    assert_eq!(Structure::from_device(&dev).unwrap(), small);
    let address = root_address(&mut dev);
    dev.update(&large).unwrap();
    assert_eq!(root_address(&mut dev), address);

    let mut dev = zoo().to_device(&device()).unwrap();
    dev.reserve(1).unwrap();
    assert_eq!(Zoo::from_device(&dev).unwrap(), zoo());
}

#[test]
fn a_memory_fault_in_reserve_loses_nothing() {
    let mut dev = zoo().to_device(&single_device()).unwrap();
    for bytes in [1 << 50, usize::MAX] {
        assert!(matches!(dev.reserve(bytes), Err(Error::OutOfMemory { .. })));
    }
    assert_eq!(Zoo::from_device(&dev).unwrap(), zoo());
}

#[test]
fn an_update_that_fails_half_way_is_reported_until_one_succeeds() {
    /// A length of 2 for this many more calls, and of 1 after.
    static HONEST_CALLS: AtomicUsize = AtomicUsize::new(usize::MAX);
    fn fickle() -> usize {
        1 + usize::from(
            HONEST_CALLS
                .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |calls| calls.checked_sub(1))
                .is_ok(),
        )
    }
    #[derive(DeviceDeep)]
    struct Fickle(#[device(len = fickle())] Vec<u64>);

    // The padding is packed, and sent, before the fickle part.
    let value = |padding: usize, items: &[u64]| {
        let mut parts: Vec<_> = (0..padding).map(|_| None).collect();
        parts.push(Some(Fickle(items.to_vec())));
        parts
    };
    let held =
        |dev: &OnDevice<_>| Vec::<Option<Fickle>>::from_device(dev).map(|mut back| back.remove(0).unwrap().0);
    let mut dev = value(0, &[1, 2]).to_device(&device().with_threads(1)).unwrap();
    fails(dev.update(&value(0, &[3])), &["its count is 2"]);
    HONEST_CALLS.store(1, Ordering::SeqCst);
    fails(dev.update(&value(0, &[3, 4])), &["its count is 1"]);
    HONEST_CALLS.store(usize::MAX, Ordering::SeqCst);
    assert_eq!(held(&dev).unwrap(), [1, 2], "a failure before the first copy keeps the old value");

    dev.reserve(8 << 20).unwrap();
    HONEST_CALLS.store(1, Ordering::SeqCst);
    fails(dev.update(&value(300_000, &[3, 4])), &["its count is 1"]);
    assert!(matches!(held(&dev), Err(Error::Incomplete)));
    assert!(matches!(dev.field(|root| root.at(0)), Err(Error::Incomplete)));

    dev.update(&value(0, &[5])).unwrap();
    assert_eq!(held(&dev).unwrap(), [5]);
}

#[test]
fn a_skipped_field_is_default_in_from_device_and_untouched_by_read_into() {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Cached {
        #[device(skip)]
        note: String,
        value: u64,
    }
    let mut value = vec![Cached { note: "mine".into(), value: 1 }];
    let mut dev = value.to_device(&device()).unwrap();
    run(&mut dev, "marshal::Slice<Cached>", "CHECK(sizeof(Cached) == 8); v[0].value = 2;");
    assert_eq!(Vec::from_device(&dev).unwrap(), [Cached { note: String::new(), value: 2 }]);
    dev.read_into(&mut value).unwrap();
    assert_eq!(value, [Cached { note: "mine".into(), value: 2 }]);
}

#[test]
fn a_thousand_uploads_leak_nothing() {
    let (device, value) = (single_device(), structure(400, 20));
    (0..1000).for_each(|_| drop(value.to_device(&device).unwrap()));
    let counters = device.counters();
    assert_eq!((counters.allocations, counters.frees, counters.pinned_bytes), (1000, 1000, 4 << 20));
}

const _: () = {
    const fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(Device, Error, OnDevice<Zoo>, Kernel<(*mut Zoo,)>, Field<[u8]>, FieldMut<str>)>();
    is_send_and_sync::<(
        marshal_runtime::Resident<Zoo>,
        marshal_runtime::Portable<Zoo>,
        marshal_runtime::Tensor<f32>,
    )>();
    is_send_and_sync::<(marshal_runtime::Module, marshal_runtime::Global<u32>, marshal_runtime::Export)>();
};
