//! What edits cost, in copies, bytes and memory.

use std::collections::BTreeSet;
use std::sync::Arc;

use marshal_runtime::{Device, DeviceDeep, Edit, Placement, Result};

use crate::support::walkers::SMALL_GRID;
use crate::support::*;

fn copies(device: &Device, work: impl FnOnce() -> Result<()>) -> Result<usize> {
    let before = device.counters().copies;
    work().map(|()| device.counters().copies - before)
}

#[test]
fn a_batch_takes_a_few_copies_however_many_edits_it_has() -> Result<()> {
    let device = single_device().with_card_walker(SMALL_GRID);
    let mut value = (vec![vec![1u32; 30]; 20_000], BTreeSet::from_iter((0..20_000u32).map(|key| 2 * key)));
    let mut dev = value.to_device(&device)?;
    let rows = copies(&device, || {
        dev.edit(|e| {
            (0..500).try_for_each(|i| {
                e.field(|v| v._0().at(i * 37)).push(&2).and_then(|()| e.field(|v| v._0()).swap_remove(i))
            })
        })
    })?;
    let keys =
        copies(&device, || dev.edit(|e| (0..300).try_for_each(|i| e.field(|v| v._1()).insert(&(i * 131)))))?;
    assert!(rows <= 12 && keys <= 16, "{rows} and {keys}");
    for i in 0..500 {
        value.0[i * 37].push(2);
        value.0.swap_remove(i);
    }
    value.1.extend((0..300).map(|i| i * 131));
    assert!(DeviceDeep::from_device(&dev).map(|back: (Vec<_>, _)| back == value)?);
    Ok(())
}

#[test]
fn one_edit_moves_a_few_bytes_of_a_large_value() -> Result<()> {
    let device = device();
    let mut dev = (vec![0u64; 300_000], String::new()).to_device(&device)?;
    let (up, down) = traffic(&device, || dev.edit(|e| e.field(|v| v._0()).insert(5, &1)).unwrap());
    assert!(up <= 64 && down <= 64, "{up} and {down}");
    assert_eq!(dev.field(|v| v._0().range(4..7))?.read()?, [0, 1, 0]);
    Ok(())
}

#[test]
fn pushing_and_updating_a_growing_value_rarely_allocate() -> Result<()> {
    let (device, mut numbers) = (single_device(), vec![0u64; 1000]);
    let (mut edited, mut updated) = (numbers.to_device(&device)?, numbers.to_device(&device)?);
    let mut addresses = BTreeSet::new();
    for number in 0..1000 {
        numbers.push(number);
        edited.edit(|e| e.field(|all| all).push(&number))?;
        addresses.insert(edited.field(|all| all)?.address()?.address());
        updated.update(&numbers)?;
    }
    assert!(
        addresses.len() <= 7 && device.counters().allocations <= 12,
        "{addresses:?}, {:?}",
        device.counters()
    );
    assert!(Vec::from_device(&edited)? == numbers && Vec::from_device(&updated)? == numbers);
    Ok(())
}

#[test]
fn edits_use_the_room_that_was_reserved() -> Result<()> {
    let device = single_device();
    let mut dev = vec![String::new()].to_device(&device)?;
    dev.reserve(1 << 20)?;
    let allocations = device.counters().allocations;
    (0..100).try_for_each(|_| dev.edit(|e| e.field(|all| all).push(&"x".repeat(1000))))?;
    assert_eq!(
        (device.counters().allocations, Vec::from_device(&dev)?.concat().len()),
        (allocations, 100_000)
    );
    Ok(())
}

#[test]
fn many_pushes_in_one_batch_move_an_array_a_few_times() -> Result<()> {
    let device = device().with_placement(Placement::Separate);
    let mut dev = (vec![0u32], Arc::<str>::from("")).to_device(&device)?;
    let push = |e: &mut Edit<(Vec<u32>, Arc<str>)>, number| {
        e.field(|v| v._0()).push(&number).and_then(|()| e.field(|v| v._1()).push('a'))
    };
    let (up, _) =
        traffic(&device, || dev.edit(|e| (1..3000).try_for_each(|number| push(e, number))).unwrap());
    assert!(up < 200_000 && device.counters().allocations < 100, "{:?}", device.counters());
    assert_eq!(dev.read_fields(|v| (v._0(), v._1()))?, (Vec::from_iter(0..3000), "a".repeat(2999)));
    Ok(())
}
