//! Values that stay on the device and change: edits, residents, arenas and graphs.

mod arenas;
mod costs;
mod damage;
mod edits;
mod files;
mod graphs;
mod parts;
mod refusals;
mod residents;
mod unused;

use marshal_runtime::{Device, DeviceDeep, OnDevice, Result};

use crate::support::walkers::saved;

/// The value after each way of moving it.
fn moved<T: DeviceDeep>(dev: &OnDevice<T>) -> Result<[OnDevice<T>; 5]> {
    let (mut compacted, mut reserved) = (dev.try_clone()?, dev.try_clone()?);
    compacted.compact()?;
    reserved.reserve(reserved.capacity())?;
    let loaded = OnDevice::load(dev.device(), &mut &saved(dev)[..])?;
    Ok([
        compacted,
        reserved,
        loaded,
        OnDevice::from_portable(&dev.to_portable()?)?,
        dev.copy_to(&Device::host())?,
    ])
}
