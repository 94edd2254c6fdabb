//! `T**`, with rows of one length or of lengths in another array.

use marshal_runtime::{DeviceDeep, DevicePointer, Program, Result, Scratch};

use super::devices;
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Jagged<T> {
    #[device(len = n, rows(len = |i| sizes[i]))]
    rows: Vec<Vec<T>>,
    n: u32,
    #[device(len = n)]
    sizes: Vec<i16>,
}

fn jagged<T>(rows: Vec<Vec<T>>) -> Jagged<T> {
    Jagged { n: rows.len() as u32, sizes: rows.iter().map(|row| row.len() as i16).collect(), rows }
}

fn small() -> Jagged<u8> {
    jagged(vec![vec![1, 2, 3], vec![], vec![4]])
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Grid {
    shape: [u8; 3],
    #[device(len = shape[0], rows(len = shape[1], rows(len = shape[2])))]
    cells: Vec<Box<[Vec<u16>]>>,
}

fn grid() -> Grid {
    let plane = |x: u16| (0..3).map(|y| vec![10 * x + y; 4]).collect();
    Grid { shape: [2, 3, 4], cells: (0..2).map(plane).collect() }
}

#[test]
fn an_upload_checks_every_row() {
    let upload = |change: fn(&mut Jagged<u8>)| {
        let mut value = small();
        change(&mut value);
        value.to_device(&device())
    };
    fails(upload(|value| value.rows[2].push(5)), &["`rows[2]`", "2 elements, but its count is 1"]);
    fails(upload(|value| value.sizes[1] = -1), &["`rows`", "in row 1, its count is -1"]);
    fails(upload(|value| value.n = u32::MAX), &["`rows`", "3 elements, but its count is 4294967295"]);
    fails(upload(|value| _ = value.sizes.pop()), &["`rows`", "come from `sizes`, but it has 2 elements"]);
    let mut value = grid();
    value.cells[1][2].pop();
    fails(value.to_device(&device()), &["`cells[1][2]`", "3 elements, but its count is 4"]);
}

#[test]
fn a_kernel_can_shorten_and_swap_rows() -> Result<()> {
    for device in devices() {
        let rows = |len: usize| (0..len).map(|row| vec![row as u8; row % 40]).collect::<Vec<_>>();
        let mut dev = jagged(rows(300)).to_device(&device)?;
        let reverse = "v.n--;
            for (unsigned a = 0, b = v.n - 1; a < b; a++, b--) {
                auto row = v.rows[a]; v.rows[a] = v.rows[b]; v.rows[b] = row;
                auto size = v.sizes[a]; v.sizes[a] = v.sizes[b]; v.sizes[b] = size;
            }
            v.sizes[0] = 1;";
        run(&mut dev, "Jagged_u8", reverse);
        let mut expected: Vec<_> = rows(299).into_iter().rev().collect();
        expected[0].truncate(1);
        assert_eq!(Jagged::from_device(&dev)?, jagged(expected.clone()));
        dev.reserve(1 << 20)?;
        assert_eq!(Jagged::from_device(&dev)?, jagged(expected));
    }
    Ok(())
}

#[test]
fn a_bad_length_or_row_is_an_error_that_names_it() {
    let cases = [
        ("v.sizes[2] = -4;", "`rows`", "in row 2, its count is -4"),
        ("v.sizes[2] = 30000;", "`rows[2]`", "runs past the end"),
        ("v.sizes[1] = 1;", "`rows[1]`", "its pointer is null"),
        ("v.sizes = nullptr;", "`rows`", "come from `sizes`, but its pointer is null"),
        ("v.n = 4000000000;", "`rows`", "runs past the end"),
    ];
    for (device, (body, path, reason)) in devices().iter().flat_map(|device| cases.map(|case| (device, case)))
    {
        let mut dev = small().to_device(device).unwrap();
        run(&mut dev, "Jagged_u8", body);
        fails(Jagged::from_device(&dev), &[path, reason]);
        fails(dev.report(), &[path, reason]);
    }
}

#[test]
fn rows_can_have_rows() -> Result<()> {
    for device in devices() {
        let mut dev = grid().to_device(&device)?;
        run(
            &mut dev,
            "Grid",
            "unsigned short*** cells = v.cells; CHECK(cells[1][2][3] == 12); v.shape[2] = 1;",
        );
        assert_eq!(dev.field(|grid| grid.cells().at(1).at(2))?.read()?, [12]);
        assert_eq!(*Grid::from_device(&dev)?.cells[1], [[10], [11], [12]]);
    }
    Ok(())
}

#[test]
fn rows_hold_anything_and_nest_anywhere() -> Result<()> {
    #[derive(DeviceDeep, Clone, Debug, PartialEq)]
    enum Tree {
        Leaf(String),
        Triangle(u8, #[device(len = _0, rows(len = |i| i + 1))] Vec<Option<Vec<Tree>>>),
        Offsets {
            #[device(len = 3)]
            starts: Vec<u32>,
            width: u32,
            #[device(len = 2, rows(len = |i| (starts[i + 1] - starts[i]) * width))]
            work: Vec<Scratch<f32>>,
        },
        Columns(#[device(soa)] Vec<Jagged<Box<Tree>>>),
    }
    let offsets =
        Tree::Offsets { starts: vec![0, 1, 4], width: 2, work: vec![Scratch::zeroed(2), Scratch::zeroed(6)] };
    let mut tree = Tree::Leaf("deep".into());
    for _ in 0..30 {
        tree = Tree::Columns(vec![jagged(vec![vec![], vec![Box::new(tree)]]), jagged(vec![])]);
        tree = Tree::Triangle(
            3,
            vec![Some(vec![offsets.clone()]), Some(vec![Tree::Leaf("a".into()), tree]), None],
        );
    }
    for device in devices() {
        let mut dev = tree.to_device(&device)?;
        dev.update(&tree)?;
        dev.field_mut(|tree| tree)?.write(&tree)?;
        assert!(Tree::from_device(&dev)? == tree);
        let work = dev.field(|tree| tree.Triangle()._1().at(0).some().at(0).Offsets().work().at(1))?;
        assert_eq!(work.read()?, [0.0; 6]);
    }
    Ok(())
}

#[test]
fn many_tables_can_take_their_lengths_from_one_large_array() -> Result<()> {
    #[derive(DeviceDeep, PartialEq)]
    struct Tables {
        #[device(len = 1 << 20)]
        sizes: Vec<u8>,
        #[device(len = 1, rows(len = |i| sizes[i]))]
        tables: [Vec<Vec<u8>>; 8],
    }
    let value = Tables { sizes: vec![1; 1 << 20], tables: std::array::from_fn(|_| vec![vec![7]]) };
    let mut dev = value.to_device(&device())?;
    dev.reserve(1)?;
    assert!(Tables::from_device(&dev)? == value);
    Ok(())
}

#[test]
fn many_pointers_to_one_long_table_are_refused() -> Result<()> {
    #[derive(DeviceDeep, Clone)]
    struct Table(u32, #[device(len = _0, rows(len = |i| i / 100_000))] Vec<Vec<u8>>);
    let tables = [vec![Table(20_000, vec![vec![]; 20_000])], vec![Table(0, vec![]); 20_000]].concat();
    let mut dev = tables.to_device(&device())?;
    run(&mut dev, "marshal::Slice<Table>", "for (Table& table : v) table = v[0];");
    fails(Vec::from_device(&dev), &["share"]);
    fails(dev.report(), &["over four times the value"]);
    Ok(())
}

#[test]
fn a_write_keeps_the_lengths_of_rows() -> Result<()> {
    let mut dev = small().to_device(&device())?;
    dev.field_mut(|v| v.sizes())?.write(&[3, 0, 1])?;
    fails(dev.field_mut(|v| v.sizes().at(0))?.write(&2), &["would change the length of `rows`"]);
    fails(dev.field_mut(|v| v.rows())?.write(&[DevicePointer::NULL; 3]), &["`rows`", "changes no pointer"]);
    let other = jagged(vec![vec![1, 2], vec![3], vec![4]]);
    fails(dev.field_mut(|v| v)?.write(&other), &["`rows[0]`", "has 2 element(s), the device 3"]);
    assert_eq!(Jagged::from_device(&dev)?, small());
    let mut dev = grid().to_device(&device())?;
    fails(dev.field_mut(|v| v.shape().at(2))?.write(&3), &["would change the length of `cells`"]);
    Ok(())
}

#[test]
fn a_table_can_be_a_kernels_parameter() -> Result<()> {
    let mut dev = small().to_device(&device())?;
    let program = Program::new("__global__ void k(unsigned char** rows) { rows[2][0] = rows[0][1]; }");
    let kernel = program.kernel::<(*mut DevicePointer<u8>,)>(dev.device(), "k")?;
    // SAFETY: one thread writes one element.
    unsafe { kernel.launch(ONE_THREAD, (&mut dev.field_mut(|v| v.rows())?,)) }?;
    assert_eq!(Jagged::from_device(&dev)?.rows[2], [2]);
    let table = dev.field(|v| v.rows())?.read()?;
    assert_eq!(Vec::from_iter(table.iter().map(|row| row.address() == 0)), [false, true, false]);
    Ok(())
}

#[test]
fn the_lengths_of_raw_rows_never_come_from_the_device() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Raw {
        #[device(len = n)]
        sizes: Vec<u8>,
        n: u8,
        #[device(unsafe(len = 2, rows(len = |i| sizes[i])))]
        rows: *mut *mut u32,
    }
    shareable!(Raw);

    for device in devices() {
        let (mut first, mut second) = ([1, 2, 3], [4]);
        let mut table = [first.as_mut_ptr(), second.as_mut_ptr()];
        let mut raw = Raw { sizes: vec![3, 1, 9], n: 3, rows: table.as_mut_ptr() };
        let mut dev = raw.to_device(&device)?;
        run(&mut dev, "Raw", "v.n = 2; v.sizes[0] = 2; v.rows[0][1] = v.rows[0][2] = v.rows[1][0] = 7;");
        dev.read_into(&mut raw)?;
        run(&mut dev, "Raw", "v.rows[1] = v.rows[0]; v.sizes[1] = 2;");
        fails(dev.read_into(&mut raw), &["`rows[1]`", "the device has 2 elements", "only 1"]);
        assert_eq!((first, second, raw.n, &raw.sizes[..]), ([1, 7, 3], [7], 3, &[3, 1, 9][..]));
    }
    Ok(())
}
