//! Edits act as the same calls on the host's value do.

use std::collections::BTreeMap;

use marshal_runtime::{Device, DeviceDeep, Placement, Program, Result, Scratch};

use crate::support::late::Late;
use crate::support::walkers::{SMALL_GRID, agree, devices};
use crate::support::world::{Maker, World};
use crate::support::*;

const STIR: &str = r#"__global__ void stir(World* w) {
    if (threadIdx.x) return;
    for (marshal::Size i = 0, n = w->bodies.size(); i < n / 2; i++) {
        Body body = w->bodies[i];
        w->bodies[i] = w->bodies[n - 1 - i];
        w->bodies[n - 1 - i] = body;
    }
    for (Body& body : w->bodies) {
        if (body.trail.len > 2) body.trail.data++, body.trail.len = 2;
        else w->arena.push(body.trail, 9), w->arena.push(body.name, 'k');
    }
    if (!w->hits.empty()) w->hits.len--, w->hits.push(4);
}"#;

fn stir(world: &mut World) {
    world.bodies.reverse();
    for body in &mut world.bodies {
        if body.trail.len() > 2 {
            body.trail = body.trail[1..3].to_vec();
        } else {
            body.trail.push(9);
            body.name.push('k');
        }
    }
    world.hits.last_mut().into_iter().for_each(|last| *last = 4);
}

fn live(device: &Device, seeds: std::ops::Range<u64>, has_kernels: bool) -> Result<()> {
    let kernel =
        has_kernels.then(|| Program::new(STIR).kernel::<(*mut World,)>(device, "stir")).transpose()?;
    for seed in seeds {
        let mut maker = Maker::new(seed, device);
        let mut world = maker.world();
        let mut dev = world.to_device(device)?;
        let address = dev.address()?;
        for batch in 0..12 {
            let edits = 1 << maker.random.u8(..8);
            dev.edit(|e| (0..edits).try_for_each(|_| maker.edit(e, &mut world)))?;
            if let Some(kernel) = kernel.as_ref().filter(|_| maker.random.bool()) {
                // SAFETY: one thread runs, and writes only inside the value.
                unsafe { kernel.launch_n(1, (&mut dev,)) }?;
                stir(&mut world);
            }
            assert!(World::from_device(&dev)? == world, "seed {seed}, batch {batch}");
        }
        assert_eq!(dev.address()?, address);
        let mut twin = dev.try_clone()?;
        dev.compact()?;
        assert!(World::from_device(&dev)? == world, "seed {seed}, compacted");
        drop(dev);
        twin.edit(|e| (0..9).try_for_each(|_| maker.edit(e, &mut world)))?;
        assert!(World::from_device(&twin)? == world, "seed {seed}, cloned");
        world = maker.world();
        twin.update(&world)?;
        assert!(World::from_device(&twin)? == world, "seed {seed}, updated");
    }
    Ok(())
}

#[test]
fn generated_edits_match_the_hosts_with_kernels_between_them() -> Result<()> {
    live(&single_device(), 0..30, true)?;
    live(&device().with_placement(Placement::Separate), 30..34, true)?;
    live(&single_device().with_card_walker(SMALL_GRID), 34..36, true)
}

#[test]
fn generated_edits_match_on_a_device_that_is_late() -> Result<()> {
    live(&cutting(&Late::new(1).device(), 3, 20_000, true), 40..44, false)
}

#[test]
fn both_walkers_agree_on_generated_edits() -> Result<()> {
    let device = single_device();
    for seed in 0..3 {
        let mut maker = Maker::new(seed, &device);
        let mut world = maker.world();
        let mut dev = world.to_device(&device)?;
        dev.edit(|e| (0..60).try_for_each(|_| maker.edit(e, &mut world)))?;
        // A clone has no gaps between segments, whose bytes are unspecified.
        assert_eq!(agree(&mut dev.try_clone()?, SMALL_GRID, &seed.to_string())[..2], [true; 2]);
    }
    Ok(())
}

#[test]
fn a_kernel_finds_the_keys_of_a_large_edited_map() -> Result<()> {
    let mut map: BTreeMap<_, _> =
        (0..many(3000)).map(|key| (format!("key {}", 2 * key), key as u32)).collect();
    let mut dev = map.to_device(&device())?;
    dev.edit(|e| {
        for key in (0..600).map(|key| format!("key {}", key * 7 % 500)) {
            match map.remove(&key) {
                Some(_) => e.field(|map| map).remove(&key)?,
                None => e.field(|map| map).insert(&key, &77).map(|()| _ = map.insert(key, 77))?,
            }
        }
        e.field(|map| map).insert("new", &5)
    })?;
    map.insert("new".into(), 5);
    let body =
        r#"CHECK(*v.find("new") == 5); for (auto& entry : v) CHECK(v.find(entry.key) == &entry.value);"#;
    run(&mut dev, "marshal::Map<marshal::Str, unsigned>", body);
    assert_eq!(BTreeMap::from_device(&dev)?, map);
    Ok(())
}

#[test]
fn set_changes_variants_ranges_and_columns() -> Result<()> {
    #[derive(DeviceDeep, Debug, PartialEq)]
    enum Shape {
        Point,
        Line(Box<[u8]>),
    }
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Drawing(Vec<Shape>, #[device(soa)] Vec<(u8, String)>);

    let mut dev =
        Drawing(vec![Shape::Line([1].into()), Shape::Point], vec![(1, "a".into()), (2, "b".into())])
            .to_device(&device())?;
    dev.edit(|e| {
        e.field(|d| d._0().range(..)).set(&[Shape::Point, Shape::Line([2].into())])?;
        e.field(|d| d._0().at(1).Line()._0()).push(&3)?;
        e.field(|d| d._1()._1()).set(&["longer".into(), String::new()])
    })?;
    let table = vec![(1, "longer".into()), (2, String::new())];
    assert_eq!(Drawing::from_device(&dev)?, Drawing(vec![Shape::Point, Shape::Line([2, 3].into())], table));
    Ok(())
}

#[test]
fn room_comes_back_and_the_root_stays_when_a_value_outgrows_its_allocation() -> Result<()> {
    for device in devices() {
        let mut rows = vec![vec![7u8; 3]];
        let mut dev = rows.to_device(&device)?;
        let address = dev.address()?;
        for round in 0..40u8 {
            let (index, row) = (usize::from(round) % 3, vec![round; if round < 25 { 600_000 } else { 2 }]);
            dev.edit(|e| {
                e.field(|rows| rows).insert(0, &vec![0; 600_000])?;
                e.field(|rows| rows.at(0)).set(&row)?;
                e.field(|rows| rows).truncate(index + 1)
            })?;
            rows.insert(0, row);
            rows.truncate(index + 1);
            assert!(dev.held_bytes() < 16 << 20, "round {round}: {}", dev.held_bytes());
        }
        assert!(Vec::from_device(&dev)? == rows && dev.address()? == address);
    }
    Ok(())
}

#[test]
fn an_update_keeps_a_scratch_array_that_an_edit_has_added() -> Result<()> {
    let mut dev = vec![(1u8, Scratch::<u32>::zeroed(2))].to_device(&device())?;
    dev.edit(|e| e.field(|all| all).push(&(2, Scratch::zeroed(3))))?;
    dev.field_mut(|all| all.at(1)._1())?.write(&[4, 5, 6])?;
    dev.update(&vec![(8, Scratch::zeroed(2)), (9, Scratch::zeroed(3))])?;
    assert_eq!(dev.read_fields(|all| (all.at(1)._0(), all.at(1)._1()))?, (9, vec![4, 5, 6]));
    Ok(())
}
