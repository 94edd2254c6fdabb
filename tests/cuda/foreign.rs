//! cudarc's slices as arguments and fields, and exports, each against a slow kernel on another stream.

use std::sync::Arc;

use anyhow::{Result, ensure};
use marshal_runtime::cudarc::driver::{CudaContext, CudaStream};
use marshal_runtime::{Device, DeviceDeep, Kernel, OnDevice, Program, Signature, Tensor};

use crate::gpu::gpu;
use crate::support::*;

const SOURCE: &str = "
    __device__ void dawdle() { for (int i = 0; i < 300; i++) __nanosleep(1000000); }
    __global__ void slowly_add(const unsigned* from, unsigned* to) { dawdle(); *to += *from; }
    __global__ void slowly_read(const marshal::Tensor<unsigned>* from, unsigned* to) { dawdle(); *to = (*from)(0); }
    __global__ void copy(const unsigned* from, unsigned* to) { *to = *from; }";

fn program() -> Program {
    Program::new(SOURCE).with::<Tensor<u32>>()
}

fn kernel<S: Signature>(device: &Device, name: &str) -> Result<Kernel<S>> {
    Ok(program().kernel(device, name)?)
}

pub fn nvrtc_compiles_these_kernels() -> Result<()> {
    ensure!(program().cubin::<(*const u32, *mut u32)>("sm_80", "slowly_add")?.starts_with(b"\x7fELF"));
    Ok(())
}

fn two_streams(context: &Arc<CudaContext>) -> Result<(Device, Arc<CudaStream>)> {
    Ok((Device::from_stream(context.new_stream()?)?, context.new_stream()?))
}

pub fn a_slices_own_stream_waits_for_a_kernel_that_takes_it() -> Result<()> {
    for is_tracked in [true, false] {
        let context = CudaContext::new(gpu()?.1.context().ordinal())?;
        if !is_tracked {
            // SAFETY: the launch orders the two streams, which is what this tests.
            unsafe { context.disable_event_tracking() };
        }
        let (device, theirs) = two_streams(&context)?;
        let add = kernel::<(*const u32, *mut u32)>(&device, "slowly_add")?;
        let (from, mut to) = (theirs.clone_htod(&[1u32, 5])?, theirs.clone_htod(&[2u32])?);
        // SAFETY: one thread uses one element of each.
        unsafe { add.launch(ONE_THREAD, (&from.slice(1..), &mut to)) }?;
        drop(from);
        let _reused = theirs.clone_htod(&[100u32, 100])?;
        ensure!(theirs.clone_dtoh(&to)? == [7]);
    }
    Ok(())
}

/// cudarc counts streams for each `CudaContext`, and `Device::cuda` makes one of its own.
pub fn streams_from_another_context_object_are_ordered() -> Result<()> {
    let ordinal = gpu()?.1.context().ordinal();
    let (device, context) = (Device::cuda(ordinal)?, CudaContext::new(ordinal)?);
    let (first, second) = (context.new_stream()?, context.new_stream()?);
    let add = kernel::<(*const u32, *mut u32)>(&device, "slowly_add")?;
    let (step, mut sum, mut slice) =
        (3u32.to_device(&device)?, 4u32.to_device(&device)?, first.clone_htod(&[2u32])?);
    let slowly_add = |sum: &mut OnDevice<u32>| {
        // SAFETY: one thread uses one element of each.
        unsafe { add.launch(ONE_THREAD, (&step, sum)) }
    };

    // SAFETY: likewise.
    unsafe { add.launch(ONE_THREAD, (&step, &mut slice)) }?;
    ensure!(second.clone_dtoh(&slice)? == [5]);
    slowly_add(&mut sum)?;
    ensure!(first.clone_dtoh(&sum.as_cuda()?)? == [7]);
    slowly_add(&mut sum)?;
    first.memcpy_dtod(&slice, &mut sum.as_cuda_mut()?)?;
    ensure!(u32::from_device(&sum)? == 5);
    Ok(())
}

pub fn a_value_keeps_a_slice_until_its_kernels_are_done() -> Result<()> {
    let (device, theirs) = two_streams(gpu()?.1.context())?;
    let read = kernel::<(*const Tensor<u32>, *mut u32)>(&device, "slowly_read")?;
    let holder = Tensor::from_cuda(&device, theirs.clone_htod(&[9u32])?)?.to_device(&device)?;
    let mut found = 0u32.to_device(&device)?;
    // SAFETY: one thread uses one element of each.
    unsafe { read.launch(ONE_THREAD, (&holder, &mut found)) }?;
    drop(holder);
    let _reused = theirs.clone_htod(&[100u32])?;
    ensure!(u32::from_device(&found)? == 9);

    #[derive(DeviceDeep, Clone, Copy)]
    struct Reordered(u16, u32);
    #[derive(DeviceDeep, Clone, Copy)]
    #[repr(C)]
    struct Outer(Reordered);
    // SAFETY: the slice is empty.
    let empty = unsafe { theirs.upgrade_device_ptr::<Outer>(0, 0) };
    fails(Tensor::from_cuda(&device, empty), &["may lay a", "Outer"]);
    fails(Tensor::from_cuda(&Device::host(), theirs.clone_htod(&[1u32])?), &["a cudarc slice"]);
    Ok(())
}

pub fn the_consumers_stream_waits_for_an_export() -> Result<()> {
    let (device, theirs) = two_streams(gpu()?.1.context())?;
    let consumer = Device::from_stream(theirs.clone())?;
    let add = kernel::<(*const u32, *mut u32)>(&device, "slowly_add")?;
    let copy = kernel::<(*const u32, *mut u32)>(&consumer, "copy")?;
    let (step, mut sums, mut found) =
        (3u32.to_device(&device)?, [4u32].to_device(&device)?, 0u32.to_device(&consumer)?);
    let mut field = sums.field_mut(|all| all)?;
    // SAFETY: the stream is live, and in each kernel one thread uses one element of each argument.
    unsafe {
        add.launch(ONE_THREAD, (&step, &mut field))?;
        let tensor =
            Tensor::<u32>::from_dlpack(&consumer, field.export()?.to_dlpack_on(theirs.cu_stream())?)?;
        copy.launch(ONE_THREAD, (&tensor, &mut found))?;
    }
    ensure!(u32::from_device(&found)? == 7);
    Ok(())
}
