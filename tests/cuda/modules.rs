//! Modules that nvcc has built ahead of time.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use marshal_runtime::{Device, DeviceDeep, Error, Header, Program};

use crate::gpu::gpu;
use crate::released;
use crate::support::zoo::Level;
use crate::support::*;
use crate::toolkit::ARCHITECTURE;

/// What nvcc builds, with `option`, from two kernels on `Counter`, whose header is in two files.
fn build_counter(option: &str, architecture: &str) -> Result<Vec<u8>> {
    let dir = tempfile::tempdir()?;
    Header::new().with::<Counter>().namespace("app").write(dir.path().join("a.cuh"))?;
    Header::new().with::<(Counter, Level)>().namespace("app").write(dir.path().join("b.cuh"))?;
    let source = r#"#include "a.cuh"
        #include "b.cuh"
        extern "C" __global__ void add(app::Counter* counter) { counter->parts[0].count += 1; }"#;
    build(dir.path(), source, option, architecture)
}

fn build(dir: &Path, source: &str, option: &str, architecture: &str) -> Result<Vec<u8>> {
    fs::write(dir.join("kernel.cu"), source)?;
    let flags = [option, "kernel.cu", "-o", "built", "-arch", architecture, "-Werror", "all-warnings"];
    let output = Command::new("nvcc").args(flags).current_dir(dir).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(fs::read(dir.join("built"))?)
}

#[derive(DeviceDeep)]
pub struct Part {
    pub count: u32,
}

#[derive(DeviceDeep)]
pub struct Counter {
    pub parts: Vec<Part>,
}

/// Changes to `Part` that keep its size.
pub mod changed {
    use marshal_runtime::DeviceDeep;

    #[derive(DeviceDeep)]
    #[device(rename = "Part")]
    pub struct Retyped {
        pub count: f32,
    }

    #[derive(DeviceDeep)]
    #[device(rename = "Part")]
    pub struct Renamed {
        pub total: u32,
    }
}

pub fn a_module_built_against_a_stale_header_is_refused() -> Result<()> {
    let (ptx, cubin) = (build_counter("-ptx", ARCHITECTURE)?, build_counter("-cubin", ARCHITECTURE)?);
    let host = Device::host();
    let fatbin = build_counter("-fatbin", ARCHITECTURE)?;
    fails(Program::from_cubin(&fatbin[..fatbin.len() - 1]).kernel::<()>(&host, "add"), &["cut short"]);
    fails(Program::from_cubin(fatbin).kernel::<()>(&host, "add"), &["needs a GPU"]);
    for program in [Program::from_ptx(String::from_utf8(ptx)?), Program::from_cubin(cubin)] {
        fails(program.kernel::<(*mut Counter,)>(&host, "add"), &["needs a GPU"]);
        fails(program.kernel::<(*mut changed::Retyped,)>(&host, "add"), &["changed::Retyped`", "rebuild"]);
        fails(program.kernel::<(*mut changed::Renamed,)>(&host, "add"), &["changed::Renamed`", "rebuild"]);
    }
    Ok(())
}

pub fn modules_built_by_nvcc_load_and_run() -> Result<()> {
    let (device, stream) = gpu()?;
    let (major, minor) = stream.context().compute_capability()?;
    let [ptx, cubin] = ["-ptx", "-cubin"].map(|option| build_counter(option, &format!("sm_{major}{minor}")));
    let ptx = String::from_utf8(ptx?)?;
    let mut dev = Counter { parts: vec![Part { count: 5 }] }.to_device(&device)?;
    for program in [Program::from_ptx(&ptx), Program::from_cubin(cubin?)] {
        // SAFETY: that is the kernel's parameter, and one thread writes one number.
        unsafe { program.kernel::<(*mut Counter,)>(&device, "add")?.launch(ONE_THREAD, (&mut dev,)) }?;
    }
    ensure!(Counter::from_device(&dev)?.parts[0].count == 7);

    let module = stream.context().load_module(ptx.into())?;
    Header::new().with::<Counter>().check_module(&device, &module).context("the module is current")?;
    Ok(())
}

pub fn a_stale_or_broken_module_is_a_fault_with_a_name() -> Result<()> {
    let (device, stream) = gpu()?;
    let ptx = String::from_utf8(build_counter("-ptx", "sm_80")?)?;
    fails(Program::from_ptx(&ptx).kernel::<()>(&device, "subtract"), &["no kernel `subtract`"]);
    fails(Program::from_ptx("not PTX").kernel::<()>(&device, "add"), &["loading a module"]);
    let module = stream.context().load_module(ptx.into())?;
    fails(
        Header::new().with::<Vec<changed::Retyped>>().check_module(&device, &module),
        &["changed::Retyped`"],
    );
    Ok(())
}

/// On a GPU it also runs.
pub fn a_module_built_against_the_released_header_is_accepted() -> Result<()> {
    let (dir, device) = (tempfile::tempdir()?, Device::auto()?);
    released::FILES.iter().try_for_each(|(name, text)| fs::write(dir.path().join(name), text))?;
    let ptx = String::from_utf8(build(dir.path(), released::KERNEL, "-ptx", ARCHITECTURE)?)?;
    match Program::from_ptx(ptx).kernel(&device, "visit") {
        // The fingerprints are checked first.
        Err(Error::NeedsGpu { .. }) if !device.is_gpu() => {}
        visit => released::run(&device, &visit?),
    }
    Ok(())
}

pub fn a_built_modules_variables_are_checked_by_size() -> Result<()> {
    let source = r#"__constant__ int step; namespace tally { __device__ int total = 1; }
        extern "C" __global__ void add() { tally::total += step; }"#;
    let ptx = String::from_utf8(build(tempfile::tempdir()?.path(), source, "-ptx", ARCHITECTURE)?)?;
    let module = Program::from_ptx(ptx).load(&gpu()?.0)?;
    module.global::<i32>("step")?.write(&5)?;
    // SAFETY: it has no parameters, and one thread writes one number.
    unsafe { module.kernel::<()>("add")?.launch(ONE_THREAD, ()) }?;
    ensure!(module.global::<i32>("tally::total")?.read()? == 6);
    fails(module.global::<i64>("step"), &["`step` has 4 bytes", "has 8"]);
    fails(module.global::<i32>("missing"), &["no variable `missing`"]);
    Ok(())
}

pub fn a_kernel_lends_its_function_for_occupancy() -> Result<()> {
    let source = "__global__ void __launch_bounds__(64) k() {}";
    let kernel = Program::new(source).kernel::<()>(&gpu()?.0, "k")?;
    ensure!(kernel.as_cuda()?.max_threads_per_block()? == 64);
    ensure!(kernel.as_cuda()?.occupancy_max_active_blocks_per_multiprocessor(64, 0, None)? > 0);
    Ok(())
}
