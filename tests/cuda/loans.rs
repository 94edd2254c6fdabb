//! Memory that is lent to cudarc and cuBLAS.

use anyhow::{Result, ensure};
use marshal_runtime::cudarc::cublas::{CudaBlas, Gemv, GemvConfig, sys::cublasOperation_t};
use marshal_runtime::cudarc::driver::{CudaFunction, CudaStream, DeviceSlice, PushKernelArg};
use marshal_runtime::cudarc::nvrtc::compile_ptx;
use marshal_runtime::{Device, DeviceDeep, Header};

use crate::gpu::{LEN, STREAMS, gpu};
use crate::support::zoo::*;
use crate::support::*;

/// Built with cudarc alone, as in a program that has no use for `Program`.
fn function(stream: &CudaStream, name: &str) -> Result<CudaFunction> {
    let source = Header::new().with::<Structure>().render()? + STREAMS;
    Ok(stream.context().load_module(compile_ptx(source)?)?.load_function(name)?)
}

pub fn cudarcs_launch_builder_takes_handles_and_fields() -> Result<()> {
    let (device, stream) = gpu()?;
    let (input, mut output) = (structure(5, 9).to_device(&device)?, structure(5, 9).to_device(&device)?);
    let count_atoms = function(&stream, "count_atoms")?;
    let mut atoms = output.field_mut(|s| s.residues().at(2).atoms())?;
    // SAFETY: these are the kernel's parameters, and it writes one atom.
    unsafe {
        stream
            .launch_builder(&count_atoms)
            .arg(&input.as_cuda()?)
            .arg(&mut atoms.as_cuda_mut()?)
            .launch(ONE_THREAD)
    }?;
    ensure!(atoms.read()?[1].serial == 4);
    ensure!((atoms.as_cuda()?.len(), atoms.as_cuda()?.num_bytes()) == (2, 56));
    Ok(())
}

pub fn cublas_works_on_inner_arrays() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Layer {
        weights: Vec<f32>,
        input: Vec<f32>,
        output: Vec<f32>,
    }
    let (device, stream) = gpu()?;
    let layers =
        vec![Layer { weights: vec![1.0, 2.0, 3.0, 4.0], input: vec![10.0, 100.0], output: vec![0.0; 2] }];
    let mut dev = layers.to_device(&device)?;
    let (weights, input, mut output) =
        dev.fields_mut(|all| (all.at(0).weights(), all.at(0).input(), all.at(0).output()))?;
    let config = GemvConfig {
        trans: cublasOperation_t::CUBLAS_OP_N,
        m: 2,
        n: 2,
        alpha: 1.0,
        lda: 2,
        incx: 1,
        beta: 0.0,
        incy: 1,
    };
    let blas = CudaBlas::new(stream.context().new_stream()?)?;
    // SAFETY: the sizes are the arrays'.
    unsafe { blas.gemv(config, &weights.as_cuda()?, &input.as_cuda()?, &mut output.as_cuda_mut()?) }?;
    ensure!(Vec::from_device(&dev)?[0].output == [310.0, 420.0]);
    Ok(())
}

pub fn a_read_waits_for_a_kernel_on_another_stream() -> Result<()> {
    let context = gpu()?.1.context().clone();
    let (ours, theirs) = (context.new_stream()?, context.new_stream()?);
    let (slowly_set, device) = (function(&theirs, "slowly_set")?, Device::from_stream(ours)?);
    let mut dev = vec![1u32; LEN].to_device(&device)?;
    // SAFETY: these are the kernel's parameters, and it writes one element.
    unsafe {
        theirs
            .launch_builder(&slowly_set)
            .arg(&mut dev.as_cuda_mut()?)
            .arg(&7u32)
            .arg(&300)
            .launch(ONE_THREAD)
    }?;
    ensure!(Vec::from_device(&dev)?[LEN - 2..] == [1, 7]);
    Ok(())
}

pub fn a_read_waits_for_a_stream_that_is_already_dropped() -> Result<()> {
    let (device, stream) = gpu()?;
    let slowly_set = function(&stream, "slowly_set")?;
    let mut dev = vec![1u32; 2].to_device(&device)?;
    let (mut loan, theirs) = (dev.as_cuda_mut()?, stream.context().new_stream()?);
    // SAFETY: these are the kernel's parameters, and it writes one element.
    unsafe { theirs.launch_builder(&slowly_set).arg(&mut loan).arg(&7u32).arg(&300).launch(ONE_THREAD) }?;
    drop(theirs);
    drop(loan);
    ensure!(Vec::from_device(&dev)? == [1, 7]);
    Ok(())
}

pub fn a_drop_waits_for_every_stream_that_reads() -> Result<()> {
    let (device, stream) = gpu()?;
    let (slow, quick) = (stream.context().new_stream()?, stream.context().new_stream()?);
    let slowly_get = function(&stream, "slowly_get")?;
    let mut seen = [slow.alloc_zeros::<u32>(1)?, quick.alloc_zeros::<u32>(1)?];
    let (dev, other) = (vec![5u32; LEN].to_device(&device)?, vec![6u32; LEN]);
    let loan = dev.as_cuda()?;
    for ((stream, milliseconds), seen) in [(&slow, 300), (&quick, 0)].into_iter().zip(&mut seen) {
        // SAFETY: these are the kernel's parameters, and it writes only `seen`.
        unsafe {
            stream.launch_builder(&slowly_get).arg(&loan).arg(seen).arg(&milliseconds).launch(ONE_THREAD)
        }?;
    }
    drop(loan);
    drop(dev);
    // This takes the freed memory's place.
    let _other = other.to_device(&device)?;
    ensure!(slow.clone_dtoh(&seen[0])? == [5] && quick.clone_dtoh(&seen[1])? == [5]);
    Ok(())
}
