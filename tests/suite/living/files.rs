//! A kept file of the forms that only these values have.

use std::sync::{Arc, Weak};

use marshal_runtime::{Arena, DeviceDeep, OnDevice, Resident, Result};

use crate::support::walkers::devices;
use crate::support::*;

#[derive(DeviceDeep)]
struct Part {
    name: Resident<String>,
    mass: u32,
}

#[derive(DeviceDeep)]
struct Machine {
    parts: Vec<Resident<Part>>,
    spare: Option<Resident<String>>,
    arena: Arena,
    owner: Arc<u16>,
    seen: Weak<u16>,
}

#[test]
fn a_file_of_version_1_with_residents_loads_whole() -> Result<()> {
    let file = include_bytes!("../../released/version-1-residents.marshal");
    for device in devices() {
        let mut dev = OnDevice::<Machine>::load(&device, &mut &file[..])?;
        let body = "CHECK(v.parts.len == 2 && v.parts[0]->mass == 3 && v.parts[1]->mass == 4);
            CHECK(v.parts[0]->name == v.spare && v.parts[1]->name == v.spare && v.seen == v.owner && *v.owner == 7);
            CHECK(v.arena.capacity == 4096 && *v.arena.used == 0);";
        run(&mut dev, "Machine", body);
        assert_eq!(String::from_device(&Machine::from_device(&dev)?.spare.unwrap())?, "bolt");
    }
    Ok(())
}
