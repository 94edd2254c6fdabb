//! What holds for every value, tried on seeded random ones.

use fastrand::Rng;
use marshal_runtime::{DeviceDeep, DevicePointer, Error, OnDevice, Placement, Program, Scratch};

use crate::support::any::Any;
use crate::support::late::Late;
use crate::support::*;

/// `count` values of up to `1 << most_bits` bytes, each with its seed.
fn values(count: u64, most_bits: u64) -> impl Iterator<Item = (u64, Any)> {
    (0..count)
        .map(move |seed| (seed, Any::random(&mut Rng::with_seed(seed), 1 << (8 + seed % (most_bits - 7)))))
}

#[test]
fn a_round_trip_is_the_identity() {
    let cases = [(device(), values(60, 22)), (cutting(&device(), 3, 500, true), values(150, 14))];
    for (device, values) in cases {
        let mut back = Any::Nothing;
        let mut dev = back.to_device(&device).unwrap();
        for (seed, value) in values {
            dev.update(&value).unwrap();
            dev.read_into(&mut back).unwrap();
            assert!(back == value && back.checksum() == value.checksum(), "seed {seed}, after update");
            dev.reserve(dev.capacity()).unwrap();
            dev.field_mut(|root| root).unwrap().write(&value).unwrap();
            assert!(Any::from_device(&dev).unwrap() == value, "seed {seed}, after reserve and write");
            dev = back.to_device(&device).unwrap();
        }
    }
}

#[test]
fn the_image_is_the_same_for_any_thread_count_and_piece_size() {
    for (seed, value) in values(120, 19) {
        let fine = value.device_size().unwrap() < 20_000;
        let placement = if fine && seed % 4 == 0 { Placement::Separate } else { Placement::Single };
        // Each device litters its memory and buffers differently, so a byte left unwritten shows.
        let images = [(1, 1 << 20), (2, 4096), (5, 777), (3, if fine { 24 } else { 50_000 })].map(
            |(threads, piece_bytes)| {
                let device = Late::new(seed + piece_bytes as u64).device().with_placement(placement);
                let dev = value.to_device(&cutting(&device, threads, piece_bytes, fine)).unwrap();
                assert!(Any::from_device(&dev).unwrap() == value, "seed {seed}, pieces of {piece_bytes}");
                (placement == Placement::Single).then(|| dev.image().unwrap())
            },
        );
        assert!(images.iter().all(|image| *image == images[0]), "seed {seed}");
    }
}

#[test]
fn the_image_does_not_depend_on_holders_outside_the_value() {
    fn image(value: &impl DeviceDeep, is_fine: bool) -> (usize, Vec<u8>) {
        let device = cutting(&Late::new(0).device().with_placement(Placement::Single), 2, 4096, is_fine);
        value.to_device(&device).unwrap().image().unwrap()
    }
    for (seed, value) in values(150, 17) {
        // The references reach every `Arc` twice, whatever its count.
        let images =
            || (image(&value, seed % 2 == 0), image(&(&value, &value), false), value.device_size().unwrap());
        let (alone, _holders) = (images(), value.outside_holders(&mut Rng::with_seed(seed)));
        assert!(images() == alone, "seed {seed}");
    }
}

#[test]
fn the_root_stays_for_every_value_that_fits() {
    #[derive(DeviceDeep)]
    #[repr(align(4096))]
    struct Page(u8);
    let device = device();
    let address = |dev: &OnDevice<_>| dev.image().unwrap().0;
    for (seed, value) in values(40, 14) {
        let mut dev = (Any::Bytes(vec![0; 40_000 * (seed as usize % 2)]), None).to_device(&device).unwrap();
        dev.reserve(40_000 * (1 - seed as usize % 2)).unwrap();
        let (before, next) = (address(&dev), (value, Some(Box::new(vec![Page(seed as u8)]))));
        assert!(next.device_size().unwrap() <= dev.capacity(), "seed {seed}");
        dev.update(&next).unwrap();
        assert_eq!(address(&dev), before, "seed {seed}");
        assert_eq!(dev.field(|root| root._1().some().at(0)._0()).unwrap().read().unwrap(), seed as u8);
    }
}

#[test]
fn a_kernel_gets_the_checksum_that_rust_does() {
    type Stack = Scratch<DevicePointer<Any>>;
    let device = device();
    let program = Program::new(include_str!("../../../kernels/tests/checksum.cu")).check_bounds();
    let checksum = program.kernel::<(*mut Any, *mut Stack, *mut u64)>(&device, "checksum").unwrap();
    let (mut stack, mut result) =
        (Stack::zeroed(1 << 16).to_device(&device).unwrap(), 0.to_device(&device).unwrap());
    let fine = cutting(&device, 3, 500, true);
    for (seed, value) in values(200, 19) {
        let mut dev = value.to_device(if seed % 12 < 6 { &fine } else { &device }).unwrap();
        // SAFETY: one thread runs, and writes only `stack` and `result`.
        unsafe { checksum.launch(ONE_THREAD, (&mut dev, &mut stack, &mut result)) }.unwrap();
        assert_eq!(u64::from_device(&result).unwrap(), value.checksum(), "seed {seed}");
    }
}

#[test]
fn a_damaged_image_gives_a_value_or_an_error() {
    let (coarse, mut outcomes) = (single_device(), [0; 3]);
    let fine = cutting(&coarse, 2, 500, true);
    // This one fetches a value's blocks ahead of its waves, if they are few.
    let devices = [fine.tuned(|sizes, _| sizes.direct_bytes = 400), fine, coarse];
    for (seed, value) in values(1500, 12) {
        let mut random = Rng::with_seed(seed);
        let mut dev = value.to_device(&devices[random.usize(..3)]).unwrap();
        damage_words(&mut dev, &mut random);

        let mut reused = value.clone();
        let fresh = Any::from_device(&dev);
        assert_eq!(dev.read_into(&mut reused).is_ok(), fresh.is_ok(), "seed {seed}");
        outcomes[match fresh {
            Ok(fresh) => {
                assert!(fresh == reused, "seed {seed}");
                usize::from(fresh != value)
            }
            Err(Error::InvalidDeviceData { .. } | Error::Overflow { .. }) => 2,
            Err(error) => panic!("seed {seed}: {error}"),
        }] += 1;
        // Whether these succeed depends on the damage; they must return.
        _ = dev.field(|root| root.Many()._0().at(0)).and_then(|first| first.read());
        _ = dev.report();
        _ = dev.reserve(1);
        _ = dev.field_mut(|root| root).and_then(|mut root| root.write(&value));
        dev.update(&value).unwrap();
        assert!(Any::from_device(&dev).unwrap() == value, "seed {seed}, after an update");
    }
    assert!(outcomes.iter().all(|&count| count > 100), "unchanged, changed and refused: {outcomes:?}");
}
