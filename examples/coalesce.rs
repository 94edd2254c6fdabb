//! One attribute turns an array of records into a struct of arrays on the device, so that a
//! kernel's reads coalesce. The host keeps its `Vec<Record>`.

use std::time::Instant;

use anyhow::{Result, ensure};
use marshal_runtime::{Device, DeviceDeep, Program};

#[derive(DeviceDeep, Clone, PartialEq)]
struct Record {
    i: i32,
    #[device(rename = "L")]
    l: [f32; 1000],
}

#[derive(DeviceDeep)]
struct Records {
    records: Vec<Record>,
}

#[derive(DeviceDeep)]
struct Columns {
    #[device(soa)]
    records: Vec<Record>,
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let count = if device.is_gpu() { 100_000 } else { 2_000 };
    let mut random = fastrand::Rng::with_seed(1);
    let records: Vec<_> =
        (0..count).map(|i| Record { i, l: std::array::from_fn(|_| random.f32()) }).collect();
    let expected: Vec<f32> = records.iter().map(|record| record.l.iter().sum()).collect();
    let gigabytes = (records.len() * size_of::<[f32; 1000]>()) as f64 / 1e9;

    let plain = add_up(&device, "add_up<Records>", &Records { records: records.clone() }, &expected)?;
    let columns = Columns { records };
    let transposed = add_up(&device, "add_up<Columns>", &columns, &expected)?;
    ensure!(
        Columns::from_device(&columns.to_device(&device)?)?.records == columns.records,
        "the records changed"
    );

    println!("device: {device}");
    println!("records: {:.3} ms, {:.0} GB/s", plain * 1e3, gigabytes / plain);
    println!("columns: {:.3} ms, {:.0} GB/s", transposed * 1e3, gigabytes / transposed);
    if let Some(stream) = device.stream() {
        let (from, mut to) =
            (stream.clone_htod(&expected.repeat(1000))?, stream.alloc_zeros::<f32>(expected.len() * 1000)?);
        // A copy moves every byte twice.
        let copy = seconds(&device, || Ok(stream.memcpy_dtod(&from, &mut to)?))? / 2.0;
        println!(
            "copy bandwidth: {:.0} GB/s, of which columns reach {:.0}%",
            gigabytes / copy,
            100.0 * copy / transposed
        );
    }
    Ok(())
}

/// Checks the kernel's sums, and returns its time.
fn add_up<Data: DeviceDeep>(device: &Device, name: &str, data: &Data, expected: &[f32]) -> Result<f64> {
    let program = Program::new(include_str!("../kernels/coalesce.cu")).with::<Records>().with::<Columns>();
    let kernel = program.kernel::<(*const Data, *mut f32)>(device, name)?;
    let (data, mut sums) = (data.to_device(device)?, vec![f32::NAN; expected.len()].to_device(device)?);
    let mut sums = sums.field_mut(|sums| sums)?;
    // SAFETY: each thread writes only its own sum.
    let time = seconds(device, || Ok(unsafe { kernel.launch_n(expected.len(), (&data, &mut sums)) }?))?;
    ensure!(sums.read()? == expected, "the sums of {name} differ from the CPU's");
    Ok(time)
}

/// The mean of twenty runs, after one to warm up.
fn seconds(device: &Device, mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    run()?;
    device.synchronize()?;
    let start = Instant::now();
    (0..20).try_for_each(|_| run())?;
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64() / 20.0)
}
