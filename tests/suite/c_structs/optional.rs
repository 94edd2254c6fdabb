//! Bare pointers that may be null, and those whose arrays only the device has.

use std::ptr;

use marshal_runtime::{DeviceDeep, Result, Scratch};

use super::devices;
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Particles {
    n: u32,
    #[device(len = n)]
    mass: Option<Vec<f32>>,
    #[device(len = n)]
    names: Option<Box<[String]>>,
    #[device(len = 2 * n)]
    work: Option<Scratch<u64>>,
}

fn particles(n: u32, present: [bool; 3]) -> Particles {
    let len = n as usize;
    Particles {
        n,
        mass: present[0].then(|| vec![1.5; len]),
        names: present[1].then(|| vec!["name".to_owned(); len].into()),
        work: present[2].then(|| Scratch::zeroed(2 * len)),
    }
}

#[test]
fn absent_and_empty_arrays_come_back_as_they_were() -> Result<()> {
    let values = (0..24).map(|bits| particles(bits / 8, [1, 2, 4].map(|bit| bits & bit != 0)));
    for device in devices() {
        let mut back = particles(9, [true; 3]);
        let mut dev = back.to_device(&device)?;
        for value in values.clone() {
            dev.update(&value)?;
            dev.reserve(dev.capacity())?;
            dev.read_into(&mut back)?;
            assert_eq!((&back, &Particles::from_device(&dev)?), (&value, &value));
            assert_eq!(dev.field(|v| v.mass())?.read()?.address() != 0, value.mass.is_some());
            assert_eq!(dev.field(|v| v.mass().some()).and_then(|mass| mass.read()).ok(), value.mass);
        }
    }
    Ok(())
}

#[test]
fn a_kernel_can_drop_an_array_or_move_it_to_another_field() -> Result<()> {
    let body = "CHECK(!v.mass && v.work[3] == 0); v.mass = (float*)v.work; v.mass[0] = 2; v.work = nullptr; v.names = nullptr; v.n = 1;";
    let back = after(&particles(2, [false, true, true]), "Particles", body)?;
    assert_eq!(back, Particles { n: 1, mass: Some(vec![2.0]), names: None, work: None });
    Ok(())
}

#[test]
fn only_an_array_that_is_there_holds_its_count() -> Result<()> {
    fails(
        Particles { n: 3, ..particles(2, [true, false, false]) }.to_device(&device()),
        &["`mass`", "its count is 3"],
    );
    fails(
        Particles { n: 3, ..particles(2, [false, false, true]) }.to_device(&device()),
        &["`work`", "its count is 6"],
    );
    let mut dev = particles(2, [false; 3]).to_device(&device())?;
    dev.field_mut(|v| v.n())?.write(&0)?;
    fails(dev.field_mut(|v| v)?.write(&particles(0, [true, false, false])), &["`mass`", "only one of"]);
    dev.update(&particles(2, [false, true, false]))?;
    fails(dev.field_mut(|v| v.n())?.write(&0), &["would change the length of `names`"]);
    Ok(())
}

#[test]
fn a_raw_pointer_may_be_null_only_if_it_is_nullable() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Raw {
        n: i32,
        #[device(unsafe(len = n))]
        mass: *mut f32,
        #[device(unsafe(len = n), nullable)]
        charge: *mut f32,
    }
    shareable!(Raw);

    let (mut mass, mut charge) = ([1.0; 2], [2.0; 2]);
    let mut raw = Raw { n: 2, mass: mass.as_mut_ptr(), charge: ptr::null_mut() };
    fails(Raw { mass: ptr::null_mut(), ..raw }.to_device(&device()), &["`mass`", "null", "`nullable`"]);
    let mut dev = raw.to_device(&device())?;
    run(&mut dev, "Raw", "CHECK(!v.charge); v.charge = v.mass;");
    fails(dev.read_into(&mut raw), &["`charge`", "the host pointer is null"]);
    raw.charge = charge.as_mut_ptr();
    dev.update(&raw)?;
    run(&mut dev, "Raw", "v.mass[1] = v.charge[0]; v.charge[0] = 9; v.charge = nullptr;");
    dev.read_into(&mut raw)?;
    assert_eq!((mass, charge, raw.charge.is_null()), ([1.0, 2.0], [2.0; 2], false));
    Ok(())
}

#[test]
fn a_bare_scratch_array_crosses_the_bus_only_as_a_field() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Both {
        n: usize,
        #[device(len = n)]
        owned: Scratch<u32>,
        #[device(scratch, len = n)]
        raw: *mut u32,
    }
    shareable!(Both);

    let (device, n) = (device(), 1 << 20);
    // The host's pointer leads nowhere, and must not be followed.
    let mut both = Both { n, owned: Scratch::zeroed(n), raw: ptr::dangling_mut() };
    let mut dev = both.to_device(&device)?;
    run(
        &mut dev,
        "Both",
        "CHECK(v.owned[5] == 0); v.owned[5] = 1; v.raw[5] = 2; auto t = v.raw; v.raw = v.owned; v.owned = t;",
    );
    dev.read_into(&mut both)?;
    dev.update(&both)?;
    let counters = device.counters();
    assert!(counters.uploaded_bytes + counters.downloaded_bytes < 4096, "{counters:?}");
    assert_eq!((dev.field(|v| v.owned().at(5))?.read()?, dev.field(|v| v.raw().at(5))?.read()?), (2, 1));
    run(&mut dev, "Both", "v.n *= 4;");
    fails(dev.read_into(&mut both), &["`owned`", "runs past the end"]);
    Ok(())
}
