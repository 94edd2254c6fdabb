//! Kernels as people have written them for nvcc. A test that runs on either device also checks,
//! on a GPU, that its expected values are CUDA's.

mod blocks;
mod intrinsics;
mod sources;
mod warps;

use marshal_runtime::{Device, DeviceDeep, LaunchConfig, Program, Result};

use crate::support::*;

fn grid_of(blocks: u32, threads: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 }
}

/// What one block of `k(unsigned* out)` writes, with a number for each thread.
fn output_on(device: &Device, program: &Program, threads: u32) -> Result<Vec<u32>> {
    let mut out = vec![0u32; threads as usize].to_device(device)?;
    let kernel = program.kernel::<(*mut u32,)>(device, "k")?;
    // SAFETY: each of these kernels' threads writes only its own number.
    unsafe { kernel.launch(grid_of(1, threads), (out.elements_mut(),)) }?;
    Vec::from_device(&out)
}

#[track_caller]
fn output(program: &Program, threads: u32) -> Vec<u32> {
    output_on(&device(), program, threads).unwrap_or_else(|error| panic!("{error}"))
}
