//! What is particular to the host device.

use marshal_runtime::{Device, DeviceDeep, Error, LaunchConfig, Program};

use crate::support::*;

#[test]
fn a_kernel_that_needs_a_gpu_says_so_and_its_neighbours_still_run() {
    let source = "__global__ void barrier(int*) { __syncthreads(); }
        __global__ void shared(int* v) { __shared__ int tile[32]; tile[threadIdx.x] = 1; *v = tile[0]; }
        __global__ void warp(int* v) { *v = __shfl_down_sync(~0u, *v, 1); }
        __global__ void plain(int*) {}";
    let kernel = |source, name| Program::new(source).kernel::<(*mut i32,)>(&Device::host(), name);
    for name in ["barrier", "shared", "warp"] {
        fails(kernel(source, name), &[name, "needs a GPU"]);
    }
    kernel(source, "plain").unwrap();
    fails(
        kernel("__global__ void k(int* v) { extern __shared__ int tile[]; *v = tile[0]; }", "k"),
        &["needs a GPU"],
    );
    fails(
        kernel("__shared__ int tile[4]; __global__ void k(int* v) { *v = tile[0]; }", "k"),
        &["needs a GPU"],
    );
}

#[test]
fn shared_memory_and_cudarc_views_need_a_gpu() {
    let device = Device::host();
    let kernel = Program::new("__global__ void k() {}").kernel::<()>(&device, "k").unwrap();
    // SAFETY: it does nothing.
    fails(
        unsafe { kernel.launch(LaunchConfig { shared_mem_bytes: 4, ..LaunchConfig::for_num_elems(1) }, ()) },
        &["needs a GPU"],
    );
    fails(1u8.to_device(&device).unwrap().as_cuda(), &["`as_cuda` needs a GPU"]);
}

#[test]
fn a_trap_or_failed_assert_is_an_error() {
    for body in ["__trap();", "assert(threadIdx.x < 3);"] {
        let kernel = Program::new(format!("__global__ void k() {{ {body} }}"))
            .kernel::<()>(&Device::host(), "k")
            .unwrap();
        // SAFETY: it touches no memory.
        assert!(matches!(unsafe { kernel.launch_n(4, ()) }, Err(Error::Trap { .. })));
    }
}

/// On a GPU, this checks that the host's versions are CUDA's.
#[test]
fn atomics_vector_types_and_maths_behave_as_in_cuda() {
    let body = "CHECK(atomicInc(&v[0], 1u) == 1 && v[0] == 0 && atomicDec(&v[0], 5u) == 0 && v[0] == 5);
        CHECK(atomicCAS(&v[1], 9u, 7u) == 2 && atomicCAS(&v[1], 2u, 7u) == 2 && atomicExch(&v[1], 3u) == 7);
        CHECK(alignof(float4) == 16 && alignof(float3) == 4 && alignof(short4) == 8 && alignof(double2) == 16 && alignof(char2) == 2);
        CHECK(make_float3(1, 2, 3).z == 3 && min(1, 2) == 1 && max(1.5f, 0.5f) == 1.5f && sqrtf(9) == 3 && fabsf(rsqrtf(4) - 0.5f) < 1e-6f);
        CHECK(__popc(7) == 3 && __clz(1) == 31 && __float_as_uint(1) == 0x3f800000 && __ldg(&v[2]) == 3 && warpSize == 32);";
    run(&mut vec![1u32, 2, 3].to_device(&device()).unwrap(), "marshal::Slice<unsigned>", body);
}

#[test]
fn none_of_a_source_runs_before_its_launch() {
    let host = Device::host();
    for global in
        ["int x = (*nowhere = 1);", "__attribute__((constructor, destructor)) void f() { *nowhere = 1; }"]
    {
        let source = format!("int* volatile nowhere; {global} __global__ void k() {{}}");
        Program::new(source).kernel::<()>(&host, "k").unwrap();
    }
    let undefined = Program::new("void missing(); __global__ void k() { missing(); }");
    fails(undefined.kernel::<()>(&host, "k"), &["cannot compile", "missing"]);
}
