//! What stays off the bus: buffers' unused room and `upload_only` fields. And what an overflow leaves to be read.

use std::collections::BTreeMap;
use std::sync::Arc;

use marshal_runtime::{DeviceDeep, Error, Result};

use super::moved;
use crate::support::walkers::devices;
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Cell {
    #[device(capacity = 360)]
    hits: Vec<u32>,
    id: u32,
}

fn cells(count: u32) -> Vec<Cell> {
    (0..count).map(|id| Cell { hits: vec![id; usize::from(id % 50 == 0)], id }).collect()
}

#[test]
fn unused_room_stays_off_the_bus() -> Result<()> {
    for device in devices() {
        let (mut cells, mut dev) = (cells(600), None);
        let (up, _) = traffic(&device, || dev = cells.to_device(&device).ok());
        let mut dev = dev.unwrap();
        run(
            &mut dev,
            "marshal::Slice<Cell>",
            "CHECK(v[50].hits.data[359] == 0 && v[50].hits.push(1) && v[7].hits.push(2));",
        );
        let (_, down) = traffic(&device, || dev.read_into(&mut cells).unwrap());
        assert_eq!([&cells[50].hits[..], &cells[7].hits, &cells[8].hits], [&[50, 1][..], &[2], &[]]);
        assert!(up < 30_000 && down < 30_000, "{up} and {down} of {}", cells.device_size()?);
    }
    Ok(())
}

#[test]
fn one_read_gives_what_fitted_and_every_wanted_count() -> Result<()> {
    for device in devices() {
        let mut dev = cells(5).to_device(&device)?;
        run(
            &mut dev,
            "marshal::Slice<Cell>",
            "for (int i = 1; i < 4; i += 2) for (int j = 0; j < 400 + i; j++) v[i].hits.push(j); v[4].id = 9;",
        );
        assert!(dev.report()?.to_string().contains("721"));
        for copy in moved(&dev)?.iter().chain([&dev]) {
            let mut back = Vec::new();
            let Err(Error::Overflow { all, .. }) = copy.read_into(&mut back) else {
                panic!("it has overflowed")
            };
            let all = Vec::from_iter(
                all.iter().map(|overflow| (&*overflow.path, overflow.wanted, overflow.capacity)),
            );
            assert_eq!(all, [("[1].hits", 401, 360), ("[3].hits", 403, 360)]);
            assert!(back[3].hits.iter().copied().eq(0..360) && back[4].id == 9);
        }
        let (field, mut fitted) = (dev.field(|cells| cells.at(1).hits())?, Vec::new());
        fails(field.read_into(&mut fitted), &["`[1].hits` overflowed", "401 elements"]);
        assert_eq!((field.len(), fitted.len()), (360, 360));
        fails(dev.edit(|e| e.field(|cells| cells.at(1).hits()).push(&1)), &["`[1].hits` overflowed"]);
        dev.edit(|e| {
            e.field(|cells| cells.at(1).hits()).clear()?;
            e.field(|cells| cells.at(3).hits()).truncate(1000)
        })?;
        assert_eq!(Vec::from_device(&dev)?[3].hits.len(), 360);
    }
    Ok(())
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Cloth {
    #[device(upload_only)]
    rest: Vec<u32>,
    #[device(upload_only)]
    stiffness: u32,
    position: u32,
}

#[test]
fn read_into_neither_fetches_nor_touches_an_upload_only_field() -> Result<()> {
    // The larger has too many pointers for the host to gather.
    for (device, count) in devices().zip([9000, 9000, 3, 3]).chain([(device(), 3)]) {
        let cloth =
            |rest, stiffness, position| vec![Cloth { rest: vec![rest; 100], stiffness, position }; count];
        let mut dev = cloth(1, 1, 1).to_device(&device)?;
        run(
            &mut dev,
            "marshal::Slice<Cloth>",
            "for (Cloth& cloth : v) cloth.position += cloth.rest[99] + cloth.stiffness;",
        );
        let mut back = cloth(7, 7, 7);
        let (_, down) = traffic(&device, || dev.read_into(&mut back).unwrap());
        assert!(back == cloth(7, 7, 3) && down <= 16 + 2 * 24 * count, "{down}");
        assert!(Vec::from_device(&dev)? == cloth(1, 1, 3));
        assert_eq!(dev.field(|all| all.at(0).rest())?.read()?, [1; 100]);
    }
    Ok(())
}

#[test]
fn what_a_read_may_build_anew_is_read_whole() -> Result<()> {
    for device in devices().take(2) {
        let value = |number| {
            let cloth = Cloth { rest: vec![number], stiffness: number, position: number };
            (Arc::new(cloth.clone()), BTreeMap::from([(number, cloth)]), vec![vec![number]; 9000])
        };
        let mut back = value(2);
        value(1).to_device(&device)?.read_into(&mut back)?;
        assert!(back == value(1));
    }
    Ok(())
}
