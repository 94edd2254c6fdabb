//! Edits, arenas and residents on values that kernels have damaged, and on a device whose calls fail.

use marshal_runtime::{DeviceDeep, Error, OnDevice, Placement, Result};

use crate::support::late::Late;
use crate::support::walkers::{SMALL_GRID, agree, saved};
use crate::support::world::{Maker, World};
use crate::support::*;

#[track_caller]
fn is_about_the_data<T>(outcome: Result<T>) -> bool {
    match outcome {
        Ok(_) => false,
        Err(Error::InvalidDeviceData { .. } | Error::InvalidField { .. } | Error::Overflow { .. }) => true,
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn generated_edits_of_a_damaged_value_give_a_value_or_an_error() -> Result<()> {
    let (device, mut refused) = (single_device(), [0; 2]);
    for seed in 0..300 {
        let mut maker = Maker::new(seed, &device);
        let mut world = World { arena: marshal_runtime::Arena::new(64), ..maker.world() };
        let mut dev = world.to_device(&device)?;
        (0..3).for_each(|_| damage_words(&mut dev, &mut maker.random));
        if seed % 20 == 0 {
            agree(&mut dev.try_clone().or_else(|_| world.to_device(&device))?, SMALL_GRID, &seed.to_string());
        }
        let before = dev.image()?;
        if is_about_the_data(dev.edit(|e| (0..20).try_for_each(|_| maker.edit(e, &mut world)))) {
            assert!(dev.image()? == before, "seed {seed}");
            refused[0] += 1;
        }
        refused[1] += usize::from(is_about_the_data(World::from_device(&dev)));
        is_about_the_data(dev.read_fields(|w| (w.bodies(), w.arena(), w.label())));
        is_about_the_data(dev.compact());
        dev.update(&world)?;
        assert!(World::from_device(&dev)? == world, "seed {seed}");
    }
    assert!(refused.iter().all(|count| (10..290).contains(count)), "{refused:?}");
    Ok(())
}

#[test]
fn a_failure_of_any_call_in_an_edit_leaves_the_old_value_or_an_incomplete_handle() -> Result<()> {
    let old = vec![vec![1u8; 9], vec![2; 9], vec![3; 9]];
    // The second is large enough for a repack to follow.
    for (placement, bytes) in [(Placement::Single, 1), (Placement::Single, 5 << 20), (Placement::Separate, 1)]
    {
        let new = vec![vec![2; 8], vec![3; 9], vec![4; bytes]];
        for calls in 0.. {
            let late = Late::new(calls as u64);
            let mut dev = old.to_device(&late.device().with_placement(placement).with_threads(1))?;
            late.state().calls_left = Some(calls);
            let outcome = dev.edit(|e| {
                e.field(|rows| rows).remove(0)?;
                e.field(|rows| rows.at(0)).remove(0)?;
                e.field(|rows| rows).push(&new[2])
            });
            late.state().calls_left = None;
            match (outcome, Vec::from_device(&dev)) {
                (Ok(()), held) => assert!(held? == new, "call {calls}"),
                (Err(_), Err(error)) => assert!(matches!(error, Error::Incomplete), "call {calls}"),
                (Err(_), Ok(held)) => assert!(held == old, "call {calls}"),
            }
            dev.update(&old)?;
            assert_eq!(Vec::from_device(&dev)?, old);
            drop(dev);
            assert_eq!(late.live_allocations(), 0);
            if late.state().failed.is_none() {
                assert!(calls > 4);
                break;
            }
        }
    }
    Ok(())
}

#[test]
fn right_checksums_do_not_let_a_bad_bundle_of_residents_in() -> Result<()> {
    let (device, mut loaded) = (device(), 0);
    let mut maker = Maker::new(3, &device);
    let mut world = maker.world();
    world.arena = marshal_runtime::Arena::new(8);
    while world.bodies.iter().all(|body| body.mesh.is_none()) {
        world.bodies = maker.world().bodies;
    }
    world.bodies.iter_mut().for_each(|body| body.trail.truncate(2));
    let file = saved(&world.to_device(&device)?);
    // The first part's label and header, and then some of the others' bytes.
    for at in (64..144).chain((144..file.len().min(1200)).step_by(40)).step_by(8) {
        for word in [0, 1, 2, 1 << 40, u64::MAX] {
            let mut forged = file.clone();
            format::forge(&mut forged, at, word);
            match OnDevice::<World>::load(&device, &mut &forged[..]) {
                Ok(dev) => loaded += usize::from(World::from_device(&dev).is_ok()),
                Err(error) => assert!(matches!(error, Error::InvalidSavedValue { .. }), "{error}"),
            }
        }
    }
    assert!((1..40).contains(&loaded), "{loaded}");
    Ok(())
}
