//! Reading many fields at once, and writing a large one.

use std::ffi::CString;
use std::sync::Arc;

use fastrand::Rng;
use marshal_runtime::{DeviceDeep, Result};

use crate::support::any::Any;
use crate::support::walkers::{SMALL_GRID, devices};
use crate::support::*;

#[test]
fn many_fields_take_a_few_copies() -> Result<()> {
    let device = single_device().with_card_walker(SMALL_GRID);
    let rows: Vec<_> = (0..20_000u32).map(|row| (row, vec![row.to_string(); row as usize % 3])).collect();
    let (dev, indices) = (rows.to_device(&device)?, Vec::from_iter((0..500).map(|i| i * i * 31 % 20_000)));
    let before = device.counters();
    let read = dev.read_fields(|all| Vec::from_iter(indices.iter().map(|&i| all.at(i))))?;
    let after = device.counters();
    assert!(read.iter().eq(indices.iter().map(|&i| &rows[i])));
    assert!(
        after.copies - before.copies <= 8 && after.downloaded_bytes - before.downloaded_bytes < 30_000,
        "{after:?}"
    );
    Ok(())
}

#[test]
fn fields_of_any_kind_can_overlap_and_keep_their_sharing() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Mixed(Vec<Vec<String>>, CString, #[device(soa)] Vec<(u8, u32)>, [Option<Arc<u8>>; 2], Vec<u64>);

    for device in devices() {
        let (rows, shared) = (vec![vec!["a".to_owned()], vec![]], Some(Arc::new(5)));
        let dev =
            Mixed(rows.clone(), c"c".into(), vec![(1, 2), (3, 4)], [shared.clone(), shared], vec![9; 50_000])
                .to_device(&device)?;
        let (all, some, text, c_text, (table, column), arcs, large) = dev.read_fields(|m| {
            let some = vec![m._0().at(0), m._0().at(1), m._0().at(0)];
            (
                m._0(),
                some,
                m._0().at(0).at(0),
                m._1(),
                (m._2(), m._2()._1()),
                (m._3().at(0), m._3().at(1)),
                m._4(),
            )
        })?;
        assert_eq!(
            (&all, some, &*text, &*c_text),
            (&rows, [0, 1, 0].map(|i| rows[i].clone()).into(), "a", c"c")
        );
        assert_eq!((table, column, large), (vec![(1, 2), (3, 4)], vec![2, 4], vec![9; 50_000]));
        assert!(Arc::ptr_eq(&arcs.0.unwrap(), &arcs.1.unwrap()));
        fails(dev.read_fields(|m| vec![m._0().at(0), m._0().at(2)]), &["`0[2]`", "out of range"]);
        fails(dev.read_fields(|m| Vec::from_iter((0..100).map(|_| m._4()))), &["four times the value"]);
        assert!(dev.read_fields(|m| Vec::from_iter((0..0).map(|i| m._0().at(i))))?.is_empty());
    }
    Ok(())
}

#[test]
fn the_card_writes_a_field_of_the_same_shape_and_leaves_any_other_to_the_host() -> Result<()> {
    let device = single_device().with_card_walker(SMALL_GRID);
    let rows = |byte: u8| {
        Vec::from_iter(
            (0..300).map(|row| (byte, vec![vec![byte; row * 7 % 1500]; row % 3], Some(Box::new(byte)))),
        )
    };
    let mut dev = rows(1).to_device(&device)?;
    let cpp = "marshal::Slice<Tuple_u8_Slice_Slice_u8_Ptr_u8>";
    run(
        &mut dev,
        cpp,
        "auto* first = v[0]._2; v[0]._2 = v[299]._2, v[299]._2 = first; v[1]._1[0].data++, v[1]._1[0].len--;",
    );
    let (mut new, mut expected) = (rows(2), rows(1));
    fails(
        dev.field_mut(|all| all.range(1..299))?.write(&new[1..299]),
        &["[1..299][0].1[0]", "has 7 element(s)"],
    );
    new[1].1[0].pop();
    let mut field = dev.field_mut(|all| all.range(1..299))?;
    assert_eq!(traffic(&device, || field.write(&new[1..299]).unwrap()).1, 0);
    expected[1..299].clone_from_slice(&new[1..299]);
    assert!(Vec::from_device(&dev)? == expected);

    run(&mut dev, cpp, "v[2]._2 = v[3]._2;");
    new[2].2 = Some(Box::new(3));
    fails(dev.field_mut(|all| all)?.write(&new), &["share a target"]);
    Ok(())
}

#[test]
fn the_card_writes_generated_values_over_themselves() -> Result<()> {
    let device = single_device().with_card_walker(SMALL_GRID);
    for seed in 0..25 {
        let value = Any::random(&mut Rng::with_seed(seed), 3000);
        let mut dev = value.to_device(&device)?;
        let before = dev.image()?;
        dev.field_mut(|root| root)?.write(&value)?;
        assert!(dev.image()? == before, "seed {seed}");
    }
    Ok(())
}
