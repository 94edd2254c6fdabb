//! Edits and damages a random value by turns: `cargo fuzz run edit`.

#![no_main]

#[allow(dead_code)]
#[path = "../../tests/support/any.rs"]
mod any;
#[path = "../../tests/support/world.rs"]
mod world;

use std::sync::LazyLock;

use marshal_runtime::{Arena, Device, DeviceDeep};
use world::{Maker, World};

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::host().with_threads(1));

/// How many edits a batch has, and the place and number for what a kernel then overwrites.
type Turn = (u8, Option<(u16, bool, u64)>);

libfuzzer_sys::fuzz_target!(|input: (u16, Vec<Turn>)| {
    let (seed, turns) = input;
    let mut maker = Maker::new(seed.into(), &DEVICE);
    let mut world = World { arena: Arena::new(64), ..maker.world() };
    let (mut dev, mut is_damaged) = (world.to_device(&DEVICE).unwrap(), false);
    for (edits, damage) in turns {
        let edited = dev.edit(|e| (0..edits % 16).try_for_each(|_| maker.edit(e, &mut world)));
        let read = World::from_device(&dev);
        assert!(is_damaged || (edited.is_ok() && read.unwrap() == world));
        if let Some((place, is_copied, number)) = damage {
            // A fuzzer would never guess an address, so it can copy another word.
            let (_, image) = dev.image().unwrap();
            let word = |number: usize| number % (image.len() / 8) * 8;
            let bytes = if is_copied { &image[word(number as usize)..][..8] } else { &number.to_le_bytes() };
            dev.damage(word(place.into()), bytes).unwrap();
            is_damaged = true;
        }
    }
    _ = dev.try_clone();
    _ = dev.to_portable();
    dev.update(&world).unwrap();
    assert!(World::from_device(&dev).unwrap() == world);
});
