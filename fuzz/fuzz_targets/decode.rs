//! Damages the image of a random value, then reads it in every way: `cargo fuzz run decode`.

#![no_main]

#[allow(dead_code)]
#[path = "../../tests/support/any.rs"]
mod any;

use std::sync::LazyLock;

use any::Any;
use marshal_runtime::{Device, DeviceDeep};

/// One that cuts as usual, and one that cuts so finely that small values take several waves.
static DEVICES: LazyLock<[Device; 2]> = LazyLock::new(|| {
    let fine = Device::host().tuned(|sizes, split_limits| {
        (sizes.threads, sizes.buffer_bytes, sizes.direct_bytes) = (1, 500, 300);
        (
            split_limits.run_bytes,
            split_limits.task_elements,
            split_limits.task_pointers,
            split_limits.task_depth,
        ) = (200, 5, 11, 3);
    });
    [Device::host().with_threads(1), fine]
});

libfuzzer_sys::fuzz_target!(|input: (u16, bool, Vec<(u16, u8, u64)>)| {
    let (seed, fine, damage) = input;
    let value = Any::random(&mut fastrand::Rng::with_seed(seed.into()), 256 << (seed % 4));
    let mut dev = value.to_device(&DEVICES[usize::from(fine)]).unwrap();
    let (base, image) = dev.image().unwrap();
    for (place, kind, number) in damage {
        let (at, elsewhere) = (usize::from(place) % image.len(), number as usize % image.len());
        // A fuzzer would never guess an address.
        match kind % 4 {
            0 => dev.damage(at, &[number as u8]),
            1 => dev.damage(at & !7, &number.to_le_bytes()),
            2 => dev.damage(at & !7, &(base + elsewhere).to_le_bytes()),
            _ => dev.damage(at & !7, &image[elsewhere & !7..][..8]),
        }
        .unwrap();
    }

    let (fresh, mut reused) = (Any::from_device(&dev), value.clone());
    if let (Ok(fresh), Ok(())) = (fresh, dev.read_into(&mut reused)) {
        assert!(fresh == reused);
    }
    _ = dev.field(|root| root.Many()._0().at(0)).and_then(|first| first.read());
    _ = dev.report();
    _ = dev.reserve(1);
    _ = dev.field_mut(|root| root).and_then(|mut root| root.write(&value));
    dev.update(&value).unwrap();
    assert!(Any::from_device(&dev).unwrap() == value);
});
