//! Structs of arrays: passed by value, with columns chosen at run time, and nested.
//!
//! `cargo run --release --example soa [u8|i32|f64]...`

use anyhow::{Result, bail, ensure};
use marshal_runtime::{Device, DeviceDeep, Program};

const ROWS: i32 = 10_000;

#[derive(DeviceDeep)]
struct Arrays {
    #[device(len = size)]
    a: Vec<i32>,
    #[device(len = size)]
    b: Vec<i32>,
    #[device(len = size)]
    sum: Vec<i32>,
    size: i32,
}

#[derive(DeviceDeep)]
enum Column {
    Bytes(Vec<u8>),
    Integers(Vec<i32>),
    Reals(Vec<f64>),
}

#[derive(DeviceDeep)]
struct Table {
    columns: Vec<Column>,
    totals: Vec<f64>,
}

#[derive(DeviceDeep, PartialEq)]
struct Series {
    values: Vec<i32>,
}

#[derive(DeviceDeep, PartialEq)]
struct Batch {
    series: Vec<Series>,
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let program = Program::new(include_str!("../kernels/soa.cu")).with::<(Arrays, Table, Batch)>();
    println!("device: {device}");
    by_value(&device, &program)?;
    chosen_at_run_time(&device, &program)?;
    in_and_out(&device, &program)
}

fn by_value(device: &Device, program: &Program) -> Result<()> {
    let arrays =
        Arrays { a: (0..ROWS).collect(), b: vec![7; ROWS as usize], sum: vec![0; ROWS as usize], size: ROWS };
    let mut dev = arrays.to_device(device)?;
    let add = program.kernel::<(Arrays,)>(device, "add")?;
    // SAFETY: each thread writes only its own row.
    unsafe { add.launch_n(ROWS as usize, (dev.by_value_mut(),)) }?;

    let sum = dev.field(|arrays| arrays.sum())?.read()?;
    ensure!(sum.iter().copied().eq(7..ROWS + 7), "the sums differ from the CPU's");
    println!("by value: {} sums checked", sum.len());
    Ok(())
}

fn chosen_at_run_time(device: &Device, program: &Program) -> Result<()> {
    let mut types: Vec<String> = std::env::args().skip(1).collect();
    if types.is_empty() {
        types = ["i32", "f64", "u8", "f64"].map(String::from).into();
    }
    let column = |name: &String| match name.as_str() {
        "u8" => Ok(Column::Bytes((0..ROWS).map(|row| row as u8).collect())),
        "i32" => Ok(Column::Integers((0..ROWS).map(|row| -row).collect())),
        "f64" => Ok(Column::Reals((0..ROWS).map(|row| f64::from(row) / 4.0).collect())),
        other => bail!("`{other}` is not a column type; use u8, i32 or f64"),
    };
    let table =
        Table { columns: types.iter().map(column).collect::<Result<_>>()?, totals: vec![0.0; ROWS as usize] };

    let mut dev = table.to_device(device)?;
    let total_rows = program.kernel::<(Table,)>(device, "total_rows")?;
    // SAFETY: each thread writes only its own row, which every column has.
    unsafe { total_rows.launch_n(ROWS as usize, (dev.by_value_mut(),)) }?;

    let expected = (0..ROWS as usize).map(|row| {
        let cells = table.columns.iter().map(|column| match column {
            Column::Bytes(cells) => f64::from(cells[row]),
            Column::Integers(cells) => f64::from(cells[row]),
            Column::Reals(cells) => cells[row],
        });
        cells.sum::<f64>()
    });
    ensure!(expected.eq(dev.field(|table| table.totals())?.read()?), "the totals differ from the CPU's");
    println!("run-time columns: {} checked", types.join(", "));
    Ok(())
}

fn in_and_out(device: &Device, program: &Program) -> Result<()> {
    let batch = |value: fn(i32) -> i32| Batch {
        series: (0..500).map(|len| Series { values: (0..len).map(value).collect() }).collect(),
    };
    let (input, mut output) = (batch(|k| k).to_device(device)?, batch(|_| 0).to_device(device)?);
    let accumulate = program.kernel::<(*const Batch, *mut Batch)>(device, "accumulate")?;
    // SAFETY: the two have one shape, and each thread writes only its own series of the output.
    unsafe { accumulate.launch_n(500, (&input, &mut output)) }?;

    let result = Batch::from_device(&output)?;
    ensure!(result == batch(|k| k * (k + 1) / 2), "the running totals differ from the CPU's");
    println!("input and output: {} series checked", result.series.len());
    Ok(())
}
