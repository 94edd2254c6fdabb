//! Runs a kernel that nvcc built ahead of time.

mod types;

use marshal_runtime::{Device, DeviceDeep, Program, Result};
use types::{Station, Survey};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/mean.ptx"));
const HEADER: &str = include_str!(concat!(env!("OUT_DIR"), "/types.cuh"));

fn means(device: &Device, readings: Vec<Vec<f32>>) -> Result<Vec<f32>> {
    let program = if device.is_gpu() {
        Program::from_ptx(PTX)
    } else {
        // PTX needs a GPU, so the host device compiles the same source.
        Program::new(include_str!("mean.cu")).namespace("app").include_file("types.cuh", HEADER)
    };
    let mean = program.kernel::<(*mut Survey,)>(device, "mean")?;

    let stations: Vec<_> = readings.into_iter().map(|readings| Station { readings, mean: 0.0 }).collect();
    let count = stations.len();
    let mut dev = Survey { stations }.to_device(device)?;
    // SAFETY: that is the kernel's parameter, and each thread writes only its own station.
    unsafe { mean.launch_n(count, (&mut dev,)) }?;
    Ok(Survey::from_device(&dev)?.stations.iter().map(|station| station.mean).collect())
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    println!("means on {device}: {:?}", means(&device, vec![vec![1.0, 2.0], vec![4.0]])?);
    Ok(())
}

#[test]
fn the_kernel_finds_the_means() -> Result<()> {
    assert_eq!(means(&Device::auto()?, vec![vec![1.0, 2.0], vec![], vec![4.0]])?, [1.5, 0.0, 4.0]);
    Ok(())
}

#[test]
fn the_module_is_built_for_the_types_as_they_are() {
    // The host device checks the fingerprints before it refuses the module.
    let outcome = Program::from_ptx(PTX).kernel::<(*mut Survey,)>(&Device::host(), "mean");
    assert!(matches!(outcome, Err(marshal_runtime::Error::NeedsGpu { .. })), "{outcome:?}");
}
