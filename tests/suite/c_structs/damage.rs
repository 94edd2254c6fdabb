//! Whatever overwrites a bare pointer, its count or its terminator, a read gives a value or an error.

use std::ffi::c_void;
use std::ptr;

use fastrand::Rng;
use marshal_runtime::{Device, DeviceDeep, Error, Result};

use super::null_terminated::command;
use super::problem::problem;
use crate::support::*;

/// Those of one allocation: one that reads from one copy, one in waves, and one that fetches ahead of its waves.
fn devices() -> [Device; 3] {
    let fine = cutting(&single_device(), 2, 500, true);
    [single_device(), fine.tuned(|sizes, _| sizes.direct_bytes = 400), fine]
}

#[test]
fn owned_fields_give_a_value_that_uploads_again_or_an_error() -> Result<()> {
    let (devices, mut outcomes) = (devices(), [0; 3]);
    for seed in 0..1200 {
        let random = &mut Rng::with_seed(seed);
        let device = &devices[random.usize(..3)];
        let value =
            (problem(random.i32(0..6), random.bool()), command(random.usize(..4), vec![command(1, vec![])]));
        let mut dev = value.to_device(device)?;
        damage_words(&mut dev, random);

        let (fresh, mut reused) = (DeviceDeep::from_device(&dev), value.clone());
        assert_eq!(dev.read_into(&mut reused).is_ok(), fresh.is_ok(), "seed {seed}");
        outcomes[match fresh {
            Ok(fresh) => {
                // A NaN is not equal to itself, but prints the same.
                assert_eq!(format!("{fresh:?}"), format!("{reused:?}"), "seed {seed}");
                reused.device_size().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
                usize::from(value != fresh)
            }
            Err(Error::InvalidDeviceData { .. }) => 2,
            Err(error) => panic!("seed {seed}: {error}"),
        }] += 1;
        // Whether these succeed depends on the damage; they must return.
        _ = dev.field(|v| v._0().neighbours().at(1)).and_then(|row| row.read());
        _ = dev.field(|v| v._1().polygons().at(0).at(1)).and_then(|row| row.read());
        _ = dev.field_mut(|v| v._0().degrees().at(0)).and_then(|mut degree| degree.write(&1));
        _ = dev.report();
        _ = dev.reserve(1);
        _ = dev.field_mut(|v| v).and_then(|mut root| root.write(&value));
        dev.update(&value)?;
        dev.read_into(&mut reused)?;
        assert!(reused == value, "seed {seed}, after an update");
    }
    assert!(outcomes.iter().all(|&count| count > 25), "unchanged, changed and refused: {outcomes:?}");
    Ok(())
}

#[test]
fn raw_fields_are_written_only_within_the_hosts_lengths() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Raw {
        n: u64,
        #[device(unsafe(len = n))]
        sizes: *mut u8,
        #[device(unsafe(len = n, rows(len = |i| sizes[i])))]
        rows: *mut *mut u8,
        #[device(unsafe(until_null, rows(c_str)))]
        names: *mut *mut u8,
        #[device(unsafe(until = |&byte| byte == 1), nullable)]
        marked: *mut u8,
    }
    shareable!(Raw);

    // Each array lies between bytes of this value, which no read may touch.
    const FENCE: u8 = 0xee;
    let arrays: [&[u8]; 6] = [&[3, 9], &[7; 3], &[8; 9], b"a long name\0", b"b\0", &[5, 4, 3, 2, 1]];
    let (devices, mut outcomes) = (devices(), [0; 2]);
    for seed in 0..1200 {
        let random = &mut Rng::with_seed(seed);
        let mut fenced = arrays.map(|array| [&[FENCE; 16], array, &[FENCE; 16]].concat());
        let at = fenced.each_mut().map(|array| array[16..].as_mut_ptr());
        let (mut rows, mut names) = ([at[1], at[2]], [at[3], at[4], ptr::null_mut()]);
        let mut raw =
            Raw { n: 2, sizes: at[0], rows: rows.as_mut_ptr(), names: names.as_mut_ptr(), marked: at[5] };
        let mut dev = raw.to_device(&devices[random.usize(..3)])?;
        damage_words(&mut dev, random);
        outcomes[usize::from(dev.read_into(&mut raw).is_ok())] += 1;

        assert_eq!((raw.n, raw.sizes, raw.marked), (2, at[0], at[5]), "seed {seed}");
        assert_eq!((rows, names), ([at[1], at[2]], [at[3], at[4], ptr::null_mut()]), "seed {seed}");
        let inside = fenced.each_ref().map(|array| {
            let inside = array.strip_prefix(&[FENCE; 16]).and_then(|rest| rest.strip_suffix(&[FENCE; 16]));
            inside.unwrap_or_else(|| panic!("seed {seed} has written outside an array"))
        });
        assert!(inside[0] == arrays[0] && inside[3].contains(&0) && inside[5].contains(&1), "seed {seed}");
    }
    assert!(outcomes.iter().all(|&count| count > 100), "refused and read: {outcomes:?}");
    Ok(())
}

#[test]
fn a_kernel_cannot_make_a_read_create_a_host_address() -> Result<()> {
    #[derive(DeviceDeep)]
    #[device(cpp = "Handle")]
    struct Handle(#[device(opaque)] *mut c_void);
    shareable!(Handle);

    #[derive(DeviceDeep)]
    #[repr(u8)]
    enum Slot {
        Free,
        Taken(Handle),
    }

    for (device, tag) in devices().iter().flat_map(|device| [(device, 0), (device, 16)]) {
        let mut value = (None::<Handle>, Slot::Free, Slot::Taken(Handle(ptr::null_mut())));
        let mut dev = value.to_device(device)?;
        dev.damage(tag, &[1])?;
        fails(dev.read_into(&mut value), &["cannot be created"]);
    }
    Ok(())
}
