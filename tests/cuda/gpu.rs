//! What only a card can show: a transfer's fences, its largest sizes, and faults.

use std::ffi::c_void;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use marshal_runtime::cudarc::driver::{CudaContext, CudaStream, DevicePtrMut, result, sys};
use marshal_runtime::{Device, DeviceDeep, DevicePointer, Error, Placement, Program};

use crate::support::shuffle::{random_rows, shuffled};
use crate::support::zoo::*;
use crate::support::*;

pub const STREAMS: &str = include_str!("../../kernels/tests/streams.cu");
/// Large enough to go through several lanes.
pub const LEN: usize = 4 << 20;

pub fn gpu() -> Result<(Device, Arc<CudaStream>)> {
    let device = Device::auto()?;
    let stream = device.stream().context("this is not a GPU")?.clone();
    Ok((device, stream))
}

pub fn transfers_are_ordered_with_event_tracking_off() -> Result<()> {
    let context = CudaContext::new(gpu()?.1.context().ordinal())?;
    // SAFETY: everything here is on one stream.
    unsafe { context.disable_event_tracking() };
    let device = Device::from_stream(context.new_stream()?)?;
    let program = Program::new(STREAMS).with::<Structure>();
    let slowly_set = program.kernel::<(*mut Vec<u32>, u32, i32)>(&device, "slowly_set")?;
    let mut dev = vec![1u32; LEN].to_device(&device)?;
    // Far more than the ring holds, so that buffers are reused while the stream is held up.
    let next: Vec<u32> = (0..16 * LEN as u32).collect();
    dev.reserve(next.device_size()?)?;
    // SAFETY: one thread writes one element.
    unsafe { slowly_set.launch(ONE_THREAD, (&mut dev, 7, 300)) }?;
    dev.update(&next)?;
    // SAFETY: as above.
    unsafe { slowly_set.launch(ONE_THREAD, (&mut dev, 8, 300)) }?;
    let back = Vec::from_device(&dev)?;
    ensure!(back[..next.len() - 1] == next[..next.len() - 1] && back.last() == Some(&8));
    Ok(())
}

pub fn a_driver_whose_compiler_is_at_fault_still_reads_moved_rows() -> Result<()> {
    let no_compiler = [("CUDA_DISABLE_PTX_JIT", "1"), ("CUDA_CACHE_DISABLE", "1")];
    memory::alone_with(&no_compiler, || {
        let (device, stream) = gpu().unwrap();
        let ptx = ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry nothing() { ret; }";
        let refusal = stream.context().load_module(ptx.into()).unwrap_err();
        assert_eq!(refusal.0, sys::CUresult::CUDA_ERROR_JIT_COMPILATION_DISABLED);
        let (dev, expected) = shuffled(&device, &random_rows(5000, 600));
        assert!(Vec::from_device(&dev).unwrap() == expected);
    });
    Ok(())
}

pub fn a_full_card_still_reads_moved_rows() -> Result<()> {
    let (device, stream) = gpu()?;
    let (mut dev, expected) = shuffled(&device, &random_rows(100_000, 2000));
    // The walker is loaded while there is room for it.
    dev.report()?;
    let mut ballast = Vec::new();
    for bytes in [1 << 30, 16 << 20] {
        // SAFETY: the memory is never read.
        ballast.extend(std::iter::from_fn(|| unsafe { stream.alloc::<u8>(bytes) }.ok()));
    }
    assert!(Vec::from_device(&dev)? == expected);
    assert!(matches!(dev.compact(), Err(marshal_runtime::Error::OutOfMemory { .. })));
    drop(ballast);
    stream.synchronize()?;
    dev.compact()?;
    assert!(Vec::from_device(&dev)? == expected);
    Ok(())
}

pub fn writing_an_inline_field_does_not_wait() -> Result<()> {
    /// Holds the stream until told, and answers whether it was told in time.
    unsafe extern "C" fn gate(channels: *mut c_void) {
        // SAFETY: it is the box made below, and the driver calls this once.
        let (opened, answer) =
            *unsafe { Box::from_raw(channels.cast::<(mpsc::Receiver<()>, mpsc::Sender<bool>)>()) };
        _ = answer.send(opened.recv_timeout(Duration::from_secs(10)).is_ok());
    }
    let (device, stream) = gpu()?;
    let mut dev = (structure(5, 9), [0u32; 16 << 10]).to_device(&device)?;
    let ((open, opened), (answer, answered)) = (mpsc::channel::<()>(), mpsc::channel::<bool>());
    // SAFETY: the stream is live, and `gate` makes no CUDA call.
    unsafe {
        result::stream::launch_host_function(
            stream.cu_stream(),
            gate,
            Box::into_raw(Box::new((opened, answer))).cast(),
        )
    }?;
    for step in 0..20 {
        dev.field_mut(|root| root._0().step())?.write(&step)?;
    }
    dev.field_mut(|root| root._1())?.write(&[3; 16 << 10])?;
    _ = open.send(());
    ensure!(answered.recv()?, "a write waited for the stream");
    ensure!(
        dev.field(|root| root._0().step())?.read()? == 19
            && dev.field(|root| root._1())?.read()? == [3; 16 << 10]
    );
    Ok(())
}

pub fn the_per_thread_stream_is_refused() -> Result<()> {
    fails(Device::from_stream(gpu()?.1.context().per_thread_stream()), &["per-thread stream"]);
    Ok(())
}

/// cudarc can make one only for some versions of CUDA, while every driver has this function.
fn second_context(first: &CudaContext) -> Result<Arc<CudaContext>> {
    type Create = unsafe extern "C" fn(&mut sys::CUcontext, u32, sys::CUdevice) -> sys::CUresult;
    let mut context = std::ptr::null_mut();
    // SAFETY: that is the function's signature, and cudarc becomes the only owner of the context.
    unsafe {
        let driver = libloading::Library::new("libcuda.so.1")?;
        driver.get::<Create>(b"cuCtxCreate_v2")?(&mut context, 0, first.cu_device()).result()?;
        Ok(CudaContext::from_raw_context(first.ordinal(), first.cu_device(), context)?)
    }
}

pub fn a_stream_of_another_context_is_refused() -> Result<()> {
    let (device, stream) = gpu()?;
    let dev = 7u32.to_device(&device)?;
    let foreign = second_context(stream.context())?.new_stream()?;
    fails(device.on(&foreign), &["another context", "from_stream"]);
    fails(dev.guard(&foreign), &["another context"]);
    drop(foreign);
    ensure!(u32::from_device(&dev)? == 7);
    Ok(())
}

pub fn lengths_past_four_gibibytes_do_not_wrap() -> Result<()> {
    let mut value = (vec![0u8; (1 << 32) + 5], vec![1usize << 40]);
    value.0[(1 << 32) + 4] = 9;
    let mut dev = value.to_device(&gpu()?.0)?;
    run(
        &mut dev,
        "Tuple_Slice_u8_Slice_u64",
        "v._1[0] += v._0.len + v._0[v._0.len - 1]; v._0[1ull << 32] = 8;",
    );
    dev.read_into(&mut value)?;
    ensure!(value.0[1 << 32..] == [8, 0, 0, 0, 9] && value.1 == [(1 << 40) + (1 << 32) + 5 + 9]);
    Ok(())
}

pub fn huge_numbers_of_cycles_leave_memory_level() -> Result<()> {
    let (device, stream) = gpu()?;
    // Placed separately, a cycle is hundreds of allocations.
    let cycles = if device.placement() == Placement::Separate { 2000 } else { 100_000 };
    soak::run(&device, cycles, || {
        let (free, total) = stream.context().mem_get_info().unwrap();
        total - free
    });
    Ok(())
}

pub fn a_device_pointer_reaches_a_cuda_slice() -> Result<()> {
    let (device, stream) = gpu()?;
    let mut theirs = stream.clone_htod(&[1u32, 2])?;
    let (address, in_use) = theirs.device_ptr_mut(&stream);
    let mut dev = (DevicePointer::<u32>::new(address), 5u32).to_device(&device)?;
    run(&mut dev, "Tuple_Ptr_u32_u32", "v._0[1] += v._1;");
    drop(in_use);
    ensure!(stream.clone_dtoh(&theirs)? == [1, 7]);
    Ok(())
}

pub fn a_kernel_fault_is_an_error_then_a_quiet_drop() -> Result<()> {
    let device = gpu()?.0;
    let mut dev = vec![1u32; LEN].to_device(&device)?;
    let program = Program::new("__global__ void trap(marshal::Slice<unsigned>*) { __trap(); }");
    // SAFETY: it touches no memory.
    unsafe { program.kernel::<(*mut Vec<u32>,)>(&device, "trap")?.launch(ONE_THREAD, (&mut dev,)) }?;
    ensure!(matches!(Vec::from_device(&dev), Err(Error::Cuda { .. })));
    ensure!(dev.as_cuda().is_err() && dev.update(&vec![2; LEN]).is_err());
    Ok(())
}
