//! Cloning, copying, compacting, saving and loading.

mod copies;
mod files;
mod formulas;
mod walkers;

use marshal_runtime::{Device, DeviceDeep, OnDevice, Placement};

use crate::support::walkers::SMALL_GRID;
use crate::support::*;

/// Each walker with each placement.
fn devices() -> impl Iterator<Item = Device> {
    [Placement::Single, Placement::Separate].into_iter().flat_map(|placement| {
        [None, SMALL_GRID].map(|grid| device().with_placement(placement).with_card_walker(grid))
    })
}

fn saved<T: DeviceDeep>(dev: &OnDevice<T>) -> Vec<u8> {
    let mut bytes = Vec::new();
    dev.save(&mut bytes).unwrap();
    bytes
}
