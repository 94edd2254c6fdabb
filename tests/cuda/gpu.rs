//! What only a card can show: cudarc and cuBLAS, streams, and faults.

use std::ffi::c_void;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use marshal_runtime::cudarc::cublas::{CudaBlas, Gemv, GemvConfig, sys::cublasOperation_t};
use marshal_runtime::cudarc::driver::{
    CudaContext, CudaFunction, CudaStream, DevicePtrMut, DeviceSlice, PushKernelArg, result, sys,
};
use marshal_runtime::cudarc::nvrtc::compile_ptx;
use marshal_runtime::{Device, DeviceDeep, DevicePointer, Error, Header, Placement, Program};

use crate::support::zoo::*;
use crate::support::*;
use crate::toolkit::{Counter, Part, build_counter, changed};

pub const STREAMS: &str = include_str!("../../kernels/tests/streams.cu");
/// Large enough to go through several lanes.
const LEN: usize = 4 << 20;

pub fn gpu() -> Result<(Device, Arc<CudaStream>)> {
    let device = Device::auto()?;
    let stream = device.stream().context("this is not a GPU")?.clone();
    Ok((device, stream))
}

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
