//! Tables of pointers that end with a null one.

use std::ffi::{CString, c_char};
use std::ptr;

use marshal_runtime::{DeviceDeep, Placement, Result};

use super::devices;
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Command {
    #[device(until_null)]
    arguments: Vec<CString>,
    #[device(len = 3)]
    widths: Vec<u8>,
    #[device(until_null, rows(len = |i| widths[i]))]
    rows: Option<Vec<Vec<u16>>>,
    #[device(len = 2, rows(until_null, rows(len = 2)))]
    pub polygons: Vec<Vec<Vec<i32>>>,
    #[device(until_null)]
    #[allow(clippy::vec_box, reason = "C has a pointer for each")]
    children: Vec<Box<Command>>,
}

pub fn command(arguments: usize, children: Vec<Command>) -> Command {
    Command {
        arguments: (0..arguments).map(|index| CString::new("x".repeat(index % 20)).unwrap()).collect(),
        widths: vec![2, 0, 1],
        rows: arguments.is_multiple_of(2).then(|| vec![vec![1, 2], vec![], vec![3]]),
        polygons: vec![vec![vec![0, 1], vec![2, 3]], vec![]],
        children: children.into_iter().map(Box::new).collect(),
    }
}

#[test]
fn a_table_of_any_length_and_depth_comes_back() -> Result<()> {
    let deep = (0..70).fold(command(1, vec![]), |child, len| command(len, vec![command(0, vec![]), child]));
    for device in devices() {
        let mut back = command(3, vec![]);
        let mut dev = back.to_device(&device)?;
        for value in [command(0, vec![]), deep.clone(), command(many(40_000), vec![]), command(8, vec![])] {
            dev.update(&value)?;
            dev.reserve(dev.capacity())?;
            dev.field_mut(|v| v)?.write(&value)?;
            dev.read_into(&mut back)?;
            assert!(back == value && Command::from_device(&dev)? == value);
            assert!(dev.field(|v| v.arguments())?.read()? == value.arguments);
        }
    }
    Ok(())
}

#[test]
fn a_kernel_finds_the_null_and_can_move_it() -> Result<()> {
    for device in devices() {
        let mut dev = command(4, vec![command(0, vec![])]).to_device(&device)?;
        let body = "CHECK(v.arguments[3][2] == 'x' && !v.arguments[4] && !v.children[1] && !*v.children[0]->arguments);
            CHECK(v.rows[1] && v.rows[2][0] == 3 && !v.rows[3] && v.polygons[0][1][1] == 3 && !v.polygons[0][2]);
            v.arguments[2] = nullptr; v.polygons[1] = v.polygons[0] + 1; v.polygons[0] += 2; v.children++;";
        run(&mut dev, "Command", body);
        assert_eq!(dev.field(|v| v.polygons().at(1).at(0))?.read()?, [2, 3]);
        fails(dev.field(|v| v.arguments().at(2)), &["`arguments[2]`", "out of range"]);
        fails(dev.field_mut(|v| v.widths().at(1))?.write(&1), &["would change the length of `rows`"]);
        let expected = Command { polygons: vec![vec![], vec![vec![2, 3]]], ..command(2, vec![]) };
        assert_eq!(Command::from_device(&dev)?, expected);
    }
    Ok(())
}

#[test]
fn a_bad_pointer_a_lost_null_or_a_cycle_is_an_error() -> Result<()> {
    let cases = [
        ("v.arguments = nullptr;", "`arguments`", "is null"),
        ("v.arguments[1] = (char*)8;", "`arguments[1]`", "outside the value"),
        ("v.rows = (unsigned short**)((char*)v.rows + 4);", "`rows`", "not a multiple of 8"),
        ("v.children[0]->children = v.children;", "`children[0].children", "cycle"),
    ];
    for (device, (body, path, reason)) in devices().iter().flat_map(|device| cases.map(|case| (device, case)))
    {
        let mut dev = command(2, vec![command(0, vec![])]).to_device(device)?;
        run(&mut dev, "Command", body);
        fails(Command::from_device(&dev), &[path, reason]);
    }

    #[derive(DeviceDeep)]
    struct Table(#[device(until_null)] Vec<CString>);
    // Only with an allocation of its own does nothing follow the table that could end it.
    let mut dev = Table(vec![c"a".into()]).to_device(&device().with_placement(Placement::Separate))?;
    run(&mut dev, "Table", "v._0[1] = v._0[0];");
    fails(Table::from_device(&dev), &["`0`", "no terminator"]);
    fails(dev.report(), &["`0`", "no terminator"]);
    Ok(())
}

#[test]
fn a_raw_table_is_read_into_its_own_rows() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Raw {
        #[device(unsafe(until_null, rows(c_str)))]
        argv: *mut *mut c_char,
        #[device(unsafe(until_null, rows(len = |i| i + 1)))]
        triangle: *const *const u32,
    }
    shareable!(Raw);

    for device in devices() {
        let (mut first, mut second, numbers) = (*b"ab\0", *b"c\0", [1, 2, 3]);
        let mut argv = [first.as_mut_ptr().cast(), second.as_mut_ptr().cast(), ptr::null_mut()];
        let triangle = [numbers.as_ptr(), numbers[1..].as_ptr(), ptr::null()];
        let mut raw = Raw { argv: argv.as_mut_ptr(), triangle: triangle.as_ptr() };
        let mut dev = raw.to_device(&device)?;
        let body = "CHECK(!v.argv[2] && !v.triangle[2]);
            v.argv[0][1] = '0' + v.triangle[1][1]; v.argv[1][0] = 'C'; v.argv[1] = nullptr;";
        run(&mut dev, "Raw", body);
        dev.read_into(&mut raw)?;
        assert_eq!((&first, &second), (b"a3\0", b"c\0"));
        dev.update(&raw)?;
        // SAFETY: the table has three pointers.
        raw.argv = unsafe { raw.argv.add(1) };
        fails(dev.read_into(&mut raw), &["`argv`", "the device has 2 elements", "only 1"]);
        fails(Raw { argv: ptr::null_mut(), ..raw }.to_device(&device), &["`argv`", "null", "`nullable`"]);
    }
    Ok(())
}
