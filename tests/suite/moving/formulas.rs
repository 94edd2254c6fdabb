//! Lengths that the card works out, and those that it leaves to Rust.

use std::ffi::CString;

use fastrand::Rng;
use marshal_runtime::{DeviceDeep, Result};

use crate::support::walkers::{SMALL_GRID, agree};
use crate::support::*;

const CORNERS: usize = 3;

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
struct Size {
    width: u16,
    height: i8,
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Mesh {
    size: Size,
    shape: [u8; 2],
    faces: i64,
    #[device(len = size.width as usize * size.height as usize + 1)]
    heights: Vec<f32>,
    #[device(len = CORNERS * (faces - 1) as usize)]
    corners: Vec<u32>,
    #[device(len = (shape[0] + 9 - 2) / 8 + shape[1] % 2)]
    bits: Option<Vec<u8>>,
    #[device(len = shape[0], rows(len = shape[1]))]
    grid: Vec<Vec<bool>>,
    #[device(until_null)]
    names: Vec<CString>,
}

fn mesh(faces: i64) -> Mesh {
    Mesh {
        size: Size { width: 3, height: 2 },
        shape: [9, 3],
        faces,
        heights: vec![0.5; 7],
        corners: (0..3 * (faces as u32 - 1)).collect(),
        bits: (faces % 2 == 0).then(|| vec![1, 2, 3]),
        grid: vec![vec![true, false, true]; 9],
        names: vec![c"one".into(), c"".into()],
    }
}

#[test]
fn the_card_works_out_fields_constants_casts_and_arithmetic() -> Result<()> {
    let value: Vec<_> = (1..40).map(mesh).collect();
    let mut dev = value.to_device(&single_device())?;
    assert_eq!(agree(&mut dev, SMALL_GRID, "meshes"), [true; 3]);
    dev.compact()?;
    assert_eq!(Vec::from_device(&dev)?, value);
    Ok(())
}

#[test]
fn a_damaged_operand_means_the_same_to_both() -> Result<()> {
    let (device, mut on_the_card) = (single_device(), 0);
    for seed in 0..200 {
        let (mut dev, random) = (mesh(4).to_device(&device)?, &mut Rng::with_seed(seed));
        // None makes the arithmetic overflow, which Rust would panic at.
        match random.u8(..4) {
            0 => dev.damage(0, &[random.u8(..5), 0, random.u8(..4)])?,
            1 => dev.damage(4, &[random.u8(..12), random.u8(..5)])?,
            2 => dev.damage(8, &random.i64(1..9).to_le_bytes())?,
            _ => {
                dev.damage(16 + 8 * random.usize(..5), &(dev.image()?.0 + random.usize(..200)).to_le_bytes())?
            }
        }
        on_the_card += usize::from(agree(&mut dev, SMALL_GRID, &format!("seed {seed}"))[2]);
    }
    assert!((50..190).contains(&on_the_card), "{on_the_card}");
    Ok(())
}

#[test]
fn the_host_takes_any_other_length() -> Result<()> {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Other {
        bits: u32,
        #[device(len = bits.div_ceil(8))]
        bytes: Vec<u8>,
        #[device(len = 2, rows(len = |i| bytes[i]))]
        rows: Vec<Vec<String>>,
        #[device(until = |&stop| stop == 0)]
        stops: Vec<u16>,
    }
    let value = Other { bits: 9, bytes: vec![0, 1], rows: vec![vec![], vec!["a".into()]], stops: vec![3, 0] };
    let mut dev = value.to_device(&single_device())?;
    assert_eq!(agree(&mut dev, SMALL_GRID, "other"), [false; 3]);
    dev.compact()?;
    assert_eq!(Other::from_device(&dev.try_clone()?)?, value);
    Ok(())
}
