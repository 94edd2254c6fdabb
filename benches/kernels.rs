//! What a kernel costs to get, in a first process and a second, to launch, and to run on the host device.

mod common;

use std::env;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use marshal_runtime::{Device, DeviceDeep, LaunchConfig, OnDevice, Program};

use common::timing::{medians_in_turn, middle};

const SOURCE: &str = "#include <cuda_fp16.h>
    __global__ void scale(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
    __global__ void wait(float*) { for (int turn = 0; turn < 16; turn++) __syncthreads(); }";
const THREADS: usize = 1 << 20;
const RUNS: usize = 7;
/// Set in the processes that this one starts, each of which times one kernel.
const IS_CHILD: &str = "MARSHAL_BENCH_CHILD";

/// The milliseconds from the source to the end of the first launch.
fn get_a_kernel() -> Result<f64> {
    let device = Device::auto()?;
    let mut values = vec![1f32; 256].to_device(&device)?;
    let start = Instant::now();
    let scale = Program::new(SOURCE).kernel::<(*mut f32,)>(&device, "scale")?;
    // SAFETY: each thread has a value.
    unsafe { scale.launch_n(256, (values.elements_mut(),)) }?;
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn median(mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    Ok(middle((0..RUNS).map(|_| measure()).collect::<Result<_>>()?))
}

fn in_a_new_process(device: &str, cache: &std::ffi::OsStr) -> Result<f64> {
    let mut command = Command::new(env::current_exe()?);
    let output =
        command.env(IS_CHILD, "1").env("MARSHAL_DEVICE", device).env("MARSHAL_CACHE", cache).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

/// The nanoseconds for each thread of `name` on the host device.
fn run_on_the_host(name: &str) -> Result<f64> {
    let host = Device::host();
    let kernel = Program::new(SOURCE).kernel::<(*mut f32,)>(&host, name)?;
    let mut values = vec![1f32; THREADS].to_device(&host)?;
    let config =
        LaunchConfig { grid_dim: (THREADS as u32 / 256, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
    median(|| {
        let start = Instant::now();
        // SAFETY: each thread has a value.
        unsafe { kernel.launch(config, (values.elements_mut(),)) }?;
        Ok(start.elapsed().as_secs_f64() * 1e9 / THREADS as f64)
    })
}

/// The microseconds for each of many launches: by pointer, by value and with `elements`.
fn launch(device: &Device) -> Result<[f64; 3]> {
    const LAUNCHES: usize = 10_000;
    let program = Program::new(
        "__global__ void pointer(marshal::Slice<float>* values) { (*values)[0]++; }
        __global__ void value(marshal::Slice<float> values) { values[0]++; }
        __global__ void elements(float* values) { values[0]++; }",
    );
    let pointer = program.kernel::<(*mut Vec<f32>,)>(device, "pointer")?;
    let value = program.kernel::<(Vec<f32>,)>(device, "value")?;
    let elements = program.kernel::<(*mut f32,)>(device, "elements")?;
    let time = |launch: &dyn Fn(&mut OnDevice<Vec<f32>>) -> marshal_runtime::Result<()>| -> Result<f64> {
        let (mut dev, start) = (vec![0f32].to_device(device)?, Instant::now());
        (0..LAUNCHES).try_for_each(|_| launch(&mut dev))?;
        device.synchronize()?;
        Ok(start.elapsed().as_secs_f64() * 1e6 / LAUNCHES as f64)
    };
    let one = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: one thread writes one number.
    medians_in_turn(RUNS, |case| unsafe {
        match case {
            0 => time(&|dev| pointer.launch(one, (dev,))),
            1 => time(&|dev| value.launch(one, (dev.by_value_mut(),))),
            _ => time(&|dev| elements.launch(one, (dev.elements_mut(),))),
        }
    })
}

fn main() -> Result<()> {
    if env::var_os(IS_CHILD).is_some() {
        println!("{}", get_a_kernel()?);
        return Ok(());
    }
    let cache = tempfile::tempdir()?;
    for device in Device::auto()?.is_gpu().then_some("cuda").into_iter().chain(["host"]) {
        let compiled = median(|| in_a_new_process(device, "off".as_ref()))?;
        in_a_new_process(device, cache.path().as_os_str())?;
        let cached = median(|| in_a_new_process(device, cache.path().as_os_str()))?;
        println!("{device}: {compiled:.0} ms to compile and launch, {cached:.1} ms from the cache");
    }
    let [pointer, value, elements] = launch(&Device::auto()?)?;
    println!("a launch: {pointer:.2} µs by pointer, {value:.2} by value, {elements:.2} with `elements`");
    println!("host: {:.2} ns a thread without barriers", run_on_the_host("scale")?);
    println!("host: {:.0} ns a thread for each barrier", run_on_the_host("wait")? / 16.0);
    Ok(())
}
