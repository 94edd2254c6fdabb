//! What is particular to the host device.

use std::env;

use marshal_runtime::{Device, DeviceDeep, DevicePointer, Error, LaunchConfig, Program, Result};

use crate::support::*;

fn launch(source: &str, threads: u32) -> Result<()> {
    let kernel = Program::new(source).kernel::<()>(&Device::host(), "k")?;
    // SAFETY: these kernels touch only their own stacks.
    unsafe {
        kernel.launch(LaunchConfig { grid_dim: (2, 1, 1), block_dim: (threads, 1, 1), ..ONE_THREAD }, ())
    }
}

#[test]
fn a_kernel_that_needs_a_gpu_says_so_in_one_line_and_its_neighbours_still_run() {
    let source = r#"#include <cooperative_groups.h>
        #include <cub/block/block_reduce.cuh>
        #include <mma.h>
        using namespace nvcuda;
        __device__ int lane() { int own; asm("mov.u32 %0, %%laneid;" : "=r"(own)); return own; }
        __global__ void ptx(int* v) { *v = lane(); }
        __global__ void texture(int* v) { *v = tex2D<int>(cudaTextureObject_t(*v), 0, 0); }
        __global__ void tensor(int*) { wmma::fragment<wmma::accumulator, 16, 16, 16, float> f; wmma::fill_fragment(f, 0); }
        __global__ void grid(int*) { cooperative_groups::this_grid().sync(); }
        __global__ void library(int* v) { *v = cub::BlockReduce<int, 32>().Sum(1); }
        __global__ void plain(int* v) { *v = 1; }"#;
    let (host, program) = (Device::host(), Program::new(source));
    let module = program.load(&host).unwrap_or_else(|error| panic!("{error}"));
    for (name, feature) in [
        ("ptx", "inline PTX"),
        ("texture", "textures"),
        ("tensor", "tensor cores"),
        ("grid", "a barrier across blocks"),
        ("library", "CUB"),
    ] {
        let error = module.kernel::<(*mut i32,)>(name).unwrap_err();
        assert!(matches!(error, Error::NeedsGpu { .. }) && error.to_string().lines().count() == 1, "{error}");
        fails(program.kernel::<(*mut i32,)>(&host, name), &[name, feature, "needs a GPU"]);
    }
    let mut dev = 0.to_device(&host).unwrap();
    // SAFETY: one thread writes one number.
    unsafe { module.kernel::<(*mut i32,)>("plain").unwrap().launch(ONE_THREAD, (&mut dev,)) }.unwrap();
    assert_eq!(i32::from_device(&dev).unwrap(), 1);
}

#[test]
fn cudarcs_views_need_a_gpu() {
    let device = Device::host();
    let kernel = Program::new("__global__ void k() {}").kernel::<()>(&device, "k").unwrap();
    fails(kernel.as_cuda(), &["`as_cuda` needs a GPU"]);
    fails(1u8.to_device(&device).unwrap().as_cuda(), &["`as_cuda` needs a GPU"]);
}

#[test]
fn a_barrier_that_can_never_complete_is_an_error() {
    let source =
        "__global__ void k() { if (blockIdx.x == 1 && threadIdx.x == 35) __syncwarp(); __syncthreads(); }";
    let outcome = launch(source, 64);
    assert!(matches!(outcome, Err(Error::Deadlock { .. })));
    fails(
        outcome,
        &["`k`", "block (1, 0, 0)", "thread 35 is at a warp operation", "thread 32 is at a barrier"],
    );
    let source = "__global__ void k() { if (threadIdx.x) __any_sync(3, 1); else __shfl_sync(3, 1, 0); }";
    fails(launch(source, 2), &["thread 0", "thread 1", "0x00000003"]);
}

#[test]
fn a_stack_overflow_names_the_kernel() {
    // Its frame is larger than a guard page, and than a whole stack of a thread that synchronises.
    let source = "__global__ void k() { volatile char large[BYTES]; large[threadIdx.x] = 1; WAIT; }";
    let work = || {
        let (bytes, wait) =
            if env::var("WAITS").unwrap() == "1" { ("3 << 20", "__syncthreads()") } else { ("1 << 27", "") };
        launch(&source.replace("BYTES", bytes).replace("WAIT", wait), 64).unwrap();
    };
    for (waits, stack) in [("1", "1 MiB"), ("0", "64 MiB")] {
        let environment = [("WAITS", waits), ("MARSHAL_TEST_ALSO_FOR", "")];
        let Some(output) = memory::in_a_new_process(&environment, work) else { return };
        let message = String::from_utf8_lossy(&output.stderr);
        let is_named = message.contains(&format!("kernel `k` has overflowed its stack of {stack}"));
        assert!(!output.status.success() && is_named, "{message}");
    }
}

#[test]
fn a_trap_or_failed_assert_is_an_error() {
    for body in [
        "__trap();",
        "assert(threadIdx.x < 3);",
        "__syncthreads(); assert(threadIdx.x != 2); __syncthreads();",
    ] {
        let outcome = launch(&format!("__global__ void k() {{ {body} }}"), 4);
        assert!(matches!(outcome, Err(Error::Trap { .. })), "{body}");
    }
}

#[test]
fn none_of_a_source_runs_before_its_launch() {
    let host = Device::host();
    for global in
        ["int x = (*nowhere = 1);", "__attribute__((constructor, destructor)) void f() { *nowhere = 1; }"]
    {
        let source =
            format!("#ifndef __CUDACC__\nint* volatile nowhere; {global}\n#endif\n__global__ void k() {{}}");
        Program::new(source).kernel::<()>(&host, "k").unwrap();
    }
    let undefined = Program::new("void missing(); __global__ void k() { missing(); }");
    fails(undefined.kernel::<()>(&host, "k"), &["cannot compile", "missing"]);
}

#[test]
fn a_barrier_behind_a_function_pointer_is_never_skipped() {
    let source = "__device__ void (*step)(); __device__ void wait_for_all() { __syncthreads(); }
        __global__ void choose() { step = wait_for_all; } __global__ void k() { step(); }";
    let module = Program::new(source).load(&Device::host()).unwrap();
    // SAFETY: they touch only the module's variable, and give it one value.
    let launch = |name| unsafe { module.kernel::<()>(name).unwrap().launch_n(64, ()) };
    launch("choose").unwrap();
    fails(launch("k"), &["through a pointer", "__syncwarp()"]);
}

#[test]
fn an_address_in_a_variable_is_not_read_before_it_is_known() {
    let source = "__device__ int table[2]; __device__ int* cursor = table; __global__ void k() {}";
    let module = Program::new(source).load(&Device::host()).unwrap();
    let cursor = module.global::<DevicePointer<i32>>("cursor").unwrap();
    fails(cursor.read(), &["after the module's first launch"]);
    // SAFETY: it does nothing.
    unsafe { module.kernel::<()>("k").unwrap().launch(ONE_THREAD, ()) }.unwrap();
    cursor.read().unwrap();
}
