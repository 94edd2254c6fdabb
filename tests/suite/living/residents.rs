//! Values that point to other uploads.

use std::sync::Arc;

use marshal_runtime::{Device, DeviceDeep, DevicePointer, OnDevice, Resident, Result};

use super::moved;
use crate::support::walkers::{devices, saved};
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Model {
    mesh: Resident<Vec<u32>>,
    scale: u32,
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Scene {
    models: Vec<Resident<Model>>,
    floor: Option<Resident<Vec<u32>>>,
}

fn scene(device: &Device) -> Result<Scene> {
    let mesh = vec![1, 2, 3].to_device(device)?.into_resident();
    let model = |scale| {
        Ok::<_, marshal_runtime::Error>(
            Model { mesh: mesh.clone(), scale }.to_device(device)?.into_resident(),
        )
    };
    let first = model(10)?;
    Ok(Scene { models: vec![first.clone(), model(20)?, first], floor: Some(mesh.clone()) })
}

const SEES_ALL: &str = "CHECK(v.models[0] == v.models[2] && v.models[1]->scale == 20);
    CHECK(v.models[0]->mesh == v.floor && v.models[1]->mesh == v.floor && (*v.floor)[2] == 3);";

#[test]
fn a_holder_sends_only_pointers_and_gives_the_same_residents_back() -> Result<()> {
    let device = device();
    let (scene, mut dev) = (scene(&device)?, None);
    assert_eq!(traffic(&device, || dev = scene.to_device(&device).ok()).0, 48);
    let mut dev = dev.unwrap();
    run(
        &mut dev,
        "Scene",
        &format!("{SEES_ALL} v.models[0] = v.models[1], v.models[1] = v.models[2], v.floor = nullptr;"),
    );
    let models = [1, 0, 0].map(|index| scene.models[index].clone()).into();
    assert_eq!(Scene::from_device(&dev)?, Scene { models, floor: None });
    assert_eq!(dev.field(|s| s.models().at(0))?.read()?.field(|model| model.scale())?.read()?, 20);
    Ok(())
}

#[test]
fn residents_travel_with_their_holder_and_stay_shared() -> Result<()> {
    for device in devices() {
        let dev = scene(&device)?.to_device(&device)?;
        let copies = moved(&dev)?;
        let is_same = copies
            .each_ref()
            .map(|copy| Scene::from_device(copy).unwrap() == Scene::from_device(&dev).unwrap());
        assert_eq!(is_same, [true, true, false, false, false]);
        drop(dev);
        copies.into_iter().for_each(|mut copy| run(&mut copy, "Scene", SEES_ALL));
        assert_eq!(device.counters().allocations, device.counters().frees);
    }
    Ok(())
}

#[test]
fn only_the_last_holder_gets_the_handle() -> Result<()> {
    for device in devices() {
        let mut mesh = vec![7u32; 1000].to_device(&device)?.into_resident();
        let mut dev = vec![mesh.clone()].to_device(&device)?;
        assert!(Resident::get_mut(&mut mesh).is_none());
        dev.edit(|e| e.field(|all| all).clear())?;
        assert!(saved(&dev).len() < 1000, "what is out of reach is not saved");
        dev.compact()?;
        Resident::get_mut(&mut mesh).unwrap().update(&[8][..])?;
        dev.edit(|e| e.field(|all| all).push(&mesh))?;
        assert!(Resident::get_mut(&mut mesh).is_none());
        assert_eq!(Vec::from_device(&Vec::from_device(&dev)?[0])?, [8]);
        dev.update(&vec![])?;
        assert!(Resident::get_mut(&mut mesh).is_some());
    }
    Ok(())
}

#[test]
fn residents_that_edits_have_replaced_are_freed_without_a_call() -> Result<()> {
    let device = single_device();
    let large = || vec![0u8; 1 << 20].to_device(&device).map(OnDevice::into_resident);
    let mut dev = large()?.to_device(&device)?;
    (0..30).try_for_each(|_| dev.edit(|e| e.field(|mesh| mesh).set(&large()?)))?;
    assert!(device.counters().allocations - device.counters().frees < 10, "{:?}", device.counters());
    Ok(())
}

#[test]
fn a_pointer_to_anything_else_is_an_error() -> Result<()> {
    for device in devices() {
        for change in ["nullptr", "(Model*)v.floor", "v.models[0] + 1", "(Model*)&v"] {
            let mut dev = scene(&device)?.to_device(&device)?;
            run(&mut dev, "Scene", &format!("v.models[1] = {change};"));
            let words = ["`models[1]`", "resident"];
            fails(Scene::from_device(&dev), &words);
            fails(dev.try_clone(), &words);
            fails(dev.to_portable(), &words);
        }
    }
    Ok(())
}

#[test]
fn one_from_another_device_or_a_write_of_another_is_an_error() -> Result<()> {
    let (here, there) = (device(), Device::host());
    fails(scene(&there)?.to_device(&here), &["cannot upload `", "another `Device`"]);
    let (mut dev, other) = (scene(&here)?.to_device(&here)?, scene(&there)?);
    fails(dev.edit(|e| e.field(|s| s.floor()).set(&other.floor)), &["`floor`", "another `Device`"]);
    fails(dev.field_mut(|s| s.models())?.write(&scene(&here)?.models), &["`models[0]`", "another resident"]);
    Ok(())
}

#[test]
fn nesting_has_a_limit() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Chain(Option<Resident<Chain>>, Arc<u8>);

    let device = device();
    let link = |next: Option<OnDevice<Chain>>| {
        Chain(next.map(OnDevice::into_resident), Arc::new(1)).to_device(&device)
    };
    let longest = (0..64).try_fold(link(None)?, |chain, _| link(Some(chain)))?;
    let loaded = OnDevice::load(&device, &mut &saved(&longest)[..])?;
    fails(link(Some(loaded)), &["64 deep"]);
    Ok(())
}

#[test]
fn addresses_make_a_table_of_separate_uploads() -> Result<()> {
    let device = device();
    let (pair, rows) = ((1u32, 2u32).to_device(&device)?, vec![vec![], vec![3u32, 4]].to_device(&device)?);
    let table: Vec<DevicePointer<u32>> = vec![
        DevicePointer::new(pair.address()?.address()),
        pair.field(|pair| pair._1())?.address()?,
        rows.field(|rows| rows.at(1))?.address()?,
        rows.field(|rows| rows.at(0))?.address()?,
    ];
    run(
        &mut table.to_device(&device)?,
        "marshal::Slice<unsigned*>",
        "CHECK(*v[0] == 1 && *v[1] == 2 && v[2][1] == 4 && !v[3]);",
    );
    Ok(())
}
