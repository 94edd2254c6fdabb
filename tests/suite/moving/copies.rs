//! `try_clone`, `copy_to`, `reserve` and `compact`.

use std::sync::Arc;

use fastrand::Rng;
use marshal_runtime::{Device, DeviceDeep, DevicePointer, Error, OnDevice, Placement, Result, Scratch};

use super::{devices, saved};
use crate::support::any::Any;
use crate::support::late::Late;
use crate::support::shuffle::{cost_of_reading, random_rows, shuffled};
use crate::support::walkers::SMALL_GRID;
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Job {
    rows: Vec<Vec<u32>>,
    work: Scratch<u32>,
    #[device(capacity = 4)]
    found: Vec<u16>,
    names: [Arc<str>; 2],
}

fn job() -> Job {
    let name: Arc<str> = "shared".into();
    let rows = vec![vec![1; 2000], vec![2, 3], vec![4]];
    Job { rows, work: Scratch::zeroed(3), found: vec![], names: [name.clone(), name] }
}

const CHANGE: &str = "v.rows[0] = v.rows[2]; v.rows.len = 2; v.work[2] = 77; v.found.push(5);";
const IS_CHANGED: &str =
    "CHECK(v.rows.len == 2 && v.rows[0][0] == 4 && v.work[2] == 77 && &v.names[0][0] == &v.names[1][0]);
    CHECK(v.found.push(6) && v.found.push(7) && v.found.push(8));";

#[test]
fn every_way_to_move_a_value_keeps_what_kernels_have_done() -> Result<()> {
    type Way = fn(OnDevice<Job>) -> Result<OnDevice<Job>>;
    let ways: [Way; 7] = [
        |dev| dev.try_clone(),
        |dev| dev.copy_to(&Device::host())?.copy_to(dev.device()),
        |dev| dev.copy_to(&Device::auto()?),
        |mut dev| dev.reserve(1 << 16).map(|()| dev),
        |mut dev| dev.compact().map(|()| dev),
        |dev| OnDevice::from_portable(&dev.to_portable()?),
        |dev| OnDevice::load(dev.device(), &mut &saved(&dev)[..]),
    ];
    let expected = Job { rows: vec![vec![4], vec![2, 3]], found: vec![5, 6, 7, 8], ..job() };
    for (device, way) in devices().flat_map(|device| ways.map(|way| (device.clone(), way))) {
        let mut dev = job().to_device(&device)?;
        run(&mut dev, "Job", CHANGE);
        let mut moved = way(dev)?;
        run(&mut moved, "Job", IS_CHANGED);
        let back = Job::from_device(&moved)?;
        assert!(back == expected && Arc::ptr_eq(&back.names[0], &back.names[1]));
        moved.update(&job())?;
        assert_eq!(Job::from_device(&moved)?, job());
    }
    Ok(())
}

#[test]
fn an_update_keeps_the_scratch_arrays_of_a_value_that_has_moved() -> Result<()> {
    for device in devices() {
        let mut dev = job().to_device(&device)?;
        run(&mut dev, "Job", "v.work[2] = 77;");
        let mut all = [dev.try_clone()?, OnDevice::load(&device, &mut &saved(&dev)[..])?, dev];
        all[2].compact()?;
        for dev in &mut all {
            dev.update(&job())?;
            run(dev, "Job", "CHECK(v.work[1] == 0 && v.work[2] == 77);");
        }
    }
    Ok(())
}

#[test]
fn a_clone_is_a_value_of_its_own() -> Result<()> {
    for device in devices() {
        let mut dev = job().to_device(&device)?;
        let mut twin = dev.try_clone()?;
        dev.field_mut(|job| job.rows().at(1).at(0))?.write(&20)?;
        twin.field_mut(|job| job.rows().at(1).at(1))?.write(&30)?;
        assert_eq!(
            [&dev, &twin].map(|dev| Job::from_device(dev).unwrap().rows[1].clone()),
            [[20, 3], [2, 30]]
        );
        assert_eq!(twin.capacity(), dev.capacity());
    }
    Ok(())
}

#[test]
fn any_value_goes_between_any_two_devices() -> Result<()> {
    let all: Vec<_> = devices().chain([Device::host(), Late::new(1).device()]).collect();
    for (seed, (from, to)) in (0..).zip(all.iter().flat_map(|from| all.iter().map(move |to| (from, to)))) {
        let value = Any::random(&mut Rng::with_seed(seed), 20_000);
        let there = value.to_device(from)?.copy_to(to)?;
        assert_eq!(there.device().placement(), to.placement());
        assert!(Any::from_device(&there)? == value, "seed {seed}");
    }
    Ok(())
}

#[test]
fn compacting_frees_what_is_out_of_reach() -> Result<()> {
    for device in devices() {
        let mut dev = job().to_device(&device)?;
        run(&mut dev, "Job", CHANGE);
        dev.reserve(1 << 16)?;
        dev.compact()?;
        assert!(dev.capacity() < 200, "{}", dev.capacity());
        drop(dev);
        assert_eq!(device.counters().allocations, device.counters().frees);
    }
    Ok(())
}

#[test]
fn nothing_crosses_the_bus_on_one_card() -> Result<()> {
    let device = single_device().with_card_walker(SMALL_GRID);
    let (mut dev, expected) = shuffled(&device, &random_rows(3000, 100));
    let (up, down) = traffic(&device, || {
        dev = dev.try_clone().unwrap();
        dev.reserve(100).and_then(|()| dev.report()).and_then(|_| dev.compact()).unwrap();
        dev = OnDevice::from_portable(&dev.to_portable().unwrap()).unwrap();
    });
    assert_eq!([up, down], [format::HEADER_BYTES; 2]);
    assert!(cost_of_reading(&dev, &expected).0 < 5);
    Ok(())
}

#[test]
fn a_bad_pointer_is_named_and_the_value_stays() -> Result<()> {
    for device in devices() {
        let mut dev = job().to_device(&device)?;
        run(&mut dev, "Job", "v.rows[1].len = 1 << 20;");
        let before = dev.image()?;
        let outcomes = [
            dev.try_clone().map(drop),
            dev.compact(),
            dev.to_portable().map(drop),
            dev.save(&mut Vec::new()),
        ];
        outcomes.into_iter().for_each(|outcome| fails(outcome, &["`rows[1]`"]));
        assert!(dev.image()? == before);
    }
    Ok(())
}

#[test]
fn a_cycle_is_cloned_or_refused_but_never_saved() -> Result<()> {
    #[derive(DeviceDeep, Clone)]
    struct Link(Option<Arc<Link>>, Option<Box<Link>>);
    let end = || Link(None, None);
    for (device, field) in devices().flat_map(|device| [(device.clone(), "_0"), (device, "_1")]) {
        let mut dev = Link(Some(Arc::new(end())), Some(Box::new(end()))).to_device(&device)?;
        run(&mut dev, "Link", &format!("v.{field}->{field} = v.{field};"));
        fails(dev.compact(), &["cycle"]);
        fails(dev.to_portable(), &["cycle"]);
        run(&mut dev.try_clone()?, "Link", &format!("CHECK(v.{field}->{field} == v.{field});"));
    }
    Ok(())
}

#[test]
fn a_device_pointer_stays_on_its_device() -> Result<()> {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct View {
        pixels: DevicePointer<u8>,
    }
    let views =
        |address| vec![View { pixels: DevicePointer::NULL }, View { pixels: DevicePointer::new(address) }];
    let elsewhere = Late::new(1).device();
    for device in devices() {
        let mut dev = views(4096).to_device(&device)?;
        dev.compact()?;
        assert_eq!(Vec::from_device(&dev.copy_to(&device.with_placement(Placement::Single))?)?, views(4096));
        for outcome in [dev.to_portable().map(drop), dev.copy_to(&elsewhere).map(drop)] {
            assert!(matches!(outcome, Err(Error::NotPortable { path, .. }) if path == "[1].pixels"));
        }
        dev.update(&views(0))?;
        assert_eq!(Vec::from_device(&dev.copy_to(&elsewhere)?)?, views(0));
    }
    Ok(())
}

#[test]
fn a_failure_of_any_call_leaves_the_value_and_leaks_nothing() -> Result<()> {
    let (late, value) = (Late::new(1), job());
    let mut dev =
        value.to_device(&cutting(&late.device().with_placement(Placement::Single), 2, 2000, true))?;
    for calls in 0.. {
        late.state().calls_left = Some(calls);
        let moved = dev.compact().and_then(|()| OnDevice::from_portable(&dev.try_clone()?.to_portable()?));
        late.state().calls_left = None;
        assert_eq!(Job::from_device(moved.as_ref().unwrap_or(&dev))?, value);
        let failed = late.state().failed.take();
        assert_eq!(moved.is_ok(), failed.is_none_or(|call| call == "pinning"));
        drop(moved);
        assert_eq!(late.live_allocations(), 1);
        if failed.is_none() {
            assert!(calls > 30);
            break;
        }
    }
    Ok(())
}

#[test]
fn an_empty_row_does_not_end_its_table() -> Result<()> {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Table {
        width: u32,
        #[device(until_null, rows(len = width))]
        rows: Vec<Vec<u8>>,
    }
    let table = Table { width: 0, rows: vec![vec![]; 3] };
    for device in devices() {
        let mut dev = OnDevice::load(&device, &mut &saved(&table.to_device(&device)?)[..])?;
        dev.compact()?;
        assert_eq!(Table::from_device(&dev)?, table);
    }
    Ok(())
}

#[test]
fn a_clone_takes_any_number_of_pointers_to_one_c_string() -> Result<()> {
    let mut strings = vec![c"".to_owned(); 1200];
    strings[0] = std::ffi::CString::new("x".repeat(1000)).unwrap();
    for device in devices() {
        let mut dev = strings.to_device(&device)?;
        run(&mut dev, "marshal::Slice<char*>", "for (auto& string : v) string = v[0];");
        assert_eq!(dev.try_clone()?.field(|v| v.at(1199))?.len(), 1000);
    }
    Ok(())
}

#[test]
fn the_last_of_many_holders_is_named_if_it_is_null() -> Result<()> {
    let shared = Arc::new(7u32);
    let mut dev = vec![shared; 100_000].to_device(&device())?;
    run(&mut dev, "marshal::Slice<unsigned*>", "v[99999] = nullptr;");
    fails(dev.compact(), &["`[99999]`", "null"]);
    Ok(())
}

#[test]
fn a_copy_has_the_capacity_in_either_placement() -> Result<()> {
    let mut dev = job().to_device(&single_device())?;
    dev.reserve(1 << 16)?;
    for device in devices() {
        assert_eq!(dev.copy_to(&device)?.capacity(), dev.capacity());
    }
    Ok(())
}
