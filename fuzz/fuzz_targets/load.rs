//! Forges the file of a random value, checksums included, and loads it: `cargo fuzz run load`.

#![no_main]

#[allow(dead_code)]
#[path = "../../tests/support/any.rs"]
mod any;
#[allow(dead_code)]
#[path = "../../tests/support/format.rs"]
mod format;

use std::sync::LazyLock;

use any::Any;
use format::{forge, word};
use marshal_runtime::{Device, DeviceDeep, Error, OnDevice};

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::host().with_threads(1));

fn saved(dev: &OnDevice<Any>) -> Vec<u8> {
    let mut bytes = Vec::new();
    dev.save(&mut bytes).expect("what is uploaded or loaded can be saved");
    bytes
}

libfuzzer_sys::fuzz_target!(|input: (u16, Option<u16>, Vec<(u16, u8, u64)>)| {
    let (seed, cut, damage) = input;
    let value = Any::random(&mut fastrand::Rng::with_seed(seed.into()), 256 << (seed % 4));
    let mut file = saved(&value.to_device(&DEVICE).unwrap());
    for (place, kind, number) in damage {
        let (at, elsewhere) = (usize::from(place) % file.len(), number as usize % file.len());
        let forged = match kind % 4 {
            0 => word(&file, at & !7) ^ (number & 0xff) << (at % 8 * 8),
            1 => number,
            2 => elsewhere as u64,
            _ => word(&file, elsewhere & !7),
        };
        forge(&mut file, at & !7, forged);
    }
    file.truncate(cut.map_or(usize::MAX, usize::from));

    match OnDevice::<Any>::load(&DEVICE, &mut &file[..]) {
        Err(error) => assert!(matches!(error, Error::InvalidSavedValue { .. }), "{error}"),
        // Saving checks every pointer again, and a read may refuse only what a loader cannot see.
        Ok(dev) => {
            let again = OnDevice::<Any>::load(&DEVICE, &mut &saved(&dev)[..]).unwrap();
            assert!(Any::from_device(&dev).ok() == Any::from_device(&again.try_clone().unwrap()).ok());
        }
    }
});
