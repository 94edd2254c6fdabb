//! NVIDIA's compilers accept what marshal generates. None of this needs a card.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use marshal_runtime::{Device, DeviceDeep, Error, Header, Program};

use crate::support::library::Library;
use crate::support::zoo::*;
use crate::support::{fails, memory};

pub const ARCHITECTURE: &str = "sm_80";
const ZOO: &str = include_str!("../../kernels/tests/zoo.cu");
const LIBRARY: &str = include_str!("../../kernels/tests/library.cu");
const EXISTING: &str = include_str!("../../kernels/tests/existing.cu");
const EXISTING_H: &str = include_str!("../../kernels/tests/existing.h");

#[derive(DeviceDeep)]
#[device(cpp = "overflow", include = "existing.h")]
struct Overflow<Counter> {
    #[device(len = 25_000, rename = "OF")]
    of: Vec<Counter>,
    part_no: i32,
}

pub fn has_nvrtc() -> bool {
    let outcome = Program::new("").cubin::<()>(ARCHITECTURE, "k");
    let is_missing = matches!(outcome, Err(Error::Unavailable { .. }));
    if is_missing {
        fails(outcome, &["NVRTC", "install the CUDA toolkit"]);
    }
    !is_missing
}

/// Compiles `source`, with `header` as `name` beside it.
fn nvcc(name: &str, header: Header, source: &str) -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join(name), header.render()?)?;
    fs::write(dir.path().join("existing.h"), format!("#pragma once\n{EXISTING_H}"))?;
    fs::write(dir.path().join("main.cu"), format!("#include \"{name}\"\n{source}"))?;
    let flags = ["-c", "main.cu", "-arch", ARCHITECTURE, "-Werror", "all-warnings"];
    let output = Command::new("nvcc").args(flags).current_dir(&dir).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

pub fn nvcc_compiles_the_header_and_kernels() -> Result<()> {
    nvcc("zoo.cuh", Header::new().with::<Zoo>(), ZOO)?;
    nvcc("library.cuh", Header::new().with::<Library>(), LIBRARY)?;
    nvcc("checks.cuh", Header::new().with::<Overflow<u32>>(), EXISTING)?;
    let mismatch = nvcc("checks.cuh", Header::new().with::<Overflow<f32>>(), EXISTING);
    ensure!(mismatch.is_err_and(|error| error.to_string().contains("overflow::OF is float* in Rust")));
    Ok(())
}

pub fn nvcc_compiles_the_thrust_sort() -> Result<()> {
    nvcc("md.cuh", Header::new().with::<Atom>(), include_str!("../../kernels/md_sort.cu"))
}

fn existing() -> Program {
    Program::new(EXISTING).include_file("existing.h", EXISTING_H)
}

pub fn nvrtc_compiles_the_header_and_kernels() -> Result<()> {
    let zoo = Program::new(ZOO).cubin::<(*const Zoo, *mut i32)>(ARCHITECTURE, "inspect")?;
    let count = existing().cubin::<(*mut Overflow<u32>, i32)>(ARCHITECTURE, "count")?;
    let library =
        Program::new(LIBRARY).check_bounds().cubin::<(*mut Library, *mut i32)>(ARCHITECTURE, "inspect")?;
    ensure!([zoo, count, library].iter().all(|cubin| cubin.starts_with(b"\x7fELF")));
    Ok(())
}

pub fn nvrtc_checks_signatures_and_declarations() -> Result<()> {
    fails(
        existing().cubin::<(*mut Overflow<u32>, u32)>(ARCHITECTURE, "count"),
        &["parameter 2 of count is unsigned int in Rust"],
    );
    fails(
        existing().cubin::<(*mut Overflow<i32>, i32)>(ARCHITECTURE, "count"),
        &["overflow::OF is int* in Rust"],
    );
    let source = "\n__global__ void k(const long* __restrict__ a, char) { missing(); }";
    fails(
        Program::new(source).cubin::<(*const i64, u8)>(ARCHITECTURE, "k"),
        &["kernel.cu(2)", "missing", "1 error"],
    );
    Ok(())
}

pub fn nvrtc_takes_defines_and_options() -> Result<()> {
    let program =
        Program::new("static_assert(SIZE == 2 + 3 && __cplusplus > 201703); __global__ void k() {}")
            .define("SIZE", "2 + 3");
    fails(program.cubin::<()>(ARCHITECTURE, "k"), &["static assertion"]);
    fails(program.clone().option("--no-such-option").cubin::<()>(ARCHITECTURE, "k"), &["no-such-option"]);
    program.option("--std=c++20").option("--use_fast_math").cubin::<()>(ARCHITECTURE, "k")?;
    Ok(())
}

pub fn a_cubin_is_for_a_gpus_architecture_and_must_be_whole() -> Result<()> {
    let program = Program::new(
        "extern \"C\" __global__ void k(float* x) { __shared__ float all[9000]; *x = all[threadIdx.x]; }",
    );
    for name in ["", "90", "compute_80", "sm_80 -dlto"] {
        fails(program.cubin::<(*mut f32,)>(name, "k"), &["is not a GPU's architecture"]);
    }
    let cubin = program.cubin::<(*mut f32,)>(ARCHITECTURE, "k")?;
    let load = |bytes: &[u8]| Program::from_cubin(bytes).kernel::<(*mut f32,)>(&Device::host(), "k");
    ensure!(matches!(load(&cubin), Err(Error::NeedsGpu { .. })));
    (0..cubin.len())
        .for_each(|len| fails(load(&cubin[..len]), &[if len < 4 { "not a cubin" } else { "cut short" }]));
    Ok(())
}

pub fn nvrtc_keeps_macros_to_the_users_code() -> Result<()> {
    let source = "struct Body { float4 at; T mass; T moment() const { return at.x * mass; } };
        #define value 1
        __global__ void k(marshal::Map<unsigned short, float>* map, float* out) {
            *out = reinterpret_cast<Body*>(out)->moment() + map->contains(N) + map->contains(2.5f) + value + len;
        }";
    let program = Program::new(source).define("N", 65_539).define("T", "float").define("len", 2);
    program.cubin::<(*mut BTreeMap<u16, f32>, *mut f32)>(ARCHITECTURE, "k")?;
    fails(program.cubin::<(*mut BTreeMap<u16, f32>, f32)>(ARCHITECTURE, "k"), &["1 error"]);
    Ok(())
}

pub fn cub_needs_no_folder() -> Result<()> {
    let source = "#include <cub/block/block_reduce.cuh>
        #include <cuda/std/tuple>
        #include <stdint.h>
        __global__ void k(uint32_t* out) {
            const uint32_t sum = cub::BlockReduce<uint32_t, 256>().Sum(cuda::std::get<0>(cuda::std::make_tuple(threadIdx.x)));
            if (threadIdx.x == 0) *out = sum;
        }";
    Program::new(source).cubin::<(*mut u32,)>(ARCHITECTURE, "k")?;
    let device = Device::auto()?;
    if device.is_gpu() {
        let mut sum = 0u32.to_device(&device)?;
        // SAFETY: one thread of one block writes the sum.
        unsafe { Program::new(source).kernel::<(*mut u32,)>(&device, "k")?.launch_n(256, (&mut sum,)) }?;
        ensure!(u32::from_device(&sum)? == 255 * 128);
    }
    Ok(())
}

pub fn the_host_device_can_hold_each_kernel_to_nvrtc() -> Result<()> {
    memory::alone_with(&[("MARSHAL_TEST_ALSO_FOR", ARCHITECTURE)], || {
        let for_the_host = Program::new("__global__ void k() { fflush(stdin); }");
        fails(for_the_host.kernel::<()>(&Device::host(), "k"), &["identifier \"fflush\" is undefined"]);
    });
    Ok(())
}
