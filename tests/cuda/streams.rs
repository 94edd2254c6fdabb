//! Several streams, graphs and IPC.

use std::mem::MaybeUninit;

use anyhow::{Context, Result, ensure};
use marshal_runtime::cudarc::driver::sys::{self, CUgraphInstantiate_flags, CUstreamCaptureMode};
use marshal_runtime::cudarc::driver::{CudaGraph, CudaStream};
use marshal_runtime::{Device, DeviceDeep, Error, Kernel, Placement, Program, Resident};

use crate::gpu::{STREAMS, gpu};
use crate::support::zoo::*;
use crate::support::*;

/// It sets the last element to its second argument, after as many milliseconds as its third.
fn slowly_set(device: &Device) -> Result<Kernel<(*mut Vec<u32>, u32, i32)>> {
    Ok(Program::new(STREAMS).with::<Structure>().kernel(device, "slowly_set")?)
}

/// Two devices on new streams that share a ring.
fn two_streams() -> Result<[Device; 2]> {
    let (device, stream) = gpu()?;
    Ok([device.on(&stream.context().new_stream()?)?, device.on(&stream.context().new_stream()?)?])
}

fn stream_of(device: &Device) -> &std::sync::Arc<CudaStream> {
    device.stream().expect("it is a GPU")
}

pub fn an_upload_overlaps_a_kernel_on_another_stream() -> Result<()> {
    let [compute, copy] = two_streams()?;
    let (kernel, batch) = (slowly_set(&compute)?, |value| vec![value; 16 << 20]);
    let (mut present, mut next) = (batch(1).to_device(&copy)?, batch(0).to_device(&copy)?);
    let second = batch(2);
    // SAFETY: one thread writes one element.
    unsafe { kernel.launch(ONE_THREAD, (&mut present, 7, 2000)) }?;
    let kernel_end = stream_of(&compute).record_event(None)?;
    next.update(&second)?;
    ensure!(next.field(|all| all.at(second.len() - 1))?.read()? == 2);
    ensure!(!kernel_end.is_complete(), "the next batch waited for the kernel");
    ensure!(Vec::from_device(&present)?.last() == Some(&7));

    let pinned = compute.counters().pinned_bytes;
    drop(second.to_device(&compute)?);
    ensure!(
        compute.counters().pinned_bytes - pinned < copy.counters().pinned_bytes,
        "the ring is not shared"
    );
    Ok(())
}

pub fn a_handle_waits_for_a_kernel_of_another_stream() -> Result<()> {
    let [compute, copy] = two_streams()?;
    let (kernel, own_kernel) = (slowly_set(&compute)?, slowly_set(&copy)?);
    let mut dev = vec![1u32; 1000].to_device(&copy)?;
    // SAFETY: in each launch, one thread writes one element.
    let launch = |kernel: &Kernel<_>, dev: &mut _, value, delay| unsafe {
        kernel.launch(ONE_THREAD, (dev, value, delay))
    };

    launch(&kernel, &mut dev, 2, 200)?;
    launch(&own_kernel, &mut dev, 3, 100)?;
    launch(&kernel, &mut dev, 4, 0)?;
    ensure!(Vec::from_device(&dev)?[999] == 4);

    launch(&kernel, &mut dev, 5, 200)?;
    dev.update(&vec![6; 1000])?;
    compute.synchronize()?;
    ensure!(Vec::from_device(&dev)?[999] == 6);

    launch(&kernel, &mut dev, 7, 200)?;
    drop(dev);
    // This takes the freed memory's place.
    let after = vec![8u32; 1000].to_device(&copy)?;
    compute.synchronize()?;
    ensure!(Vec::from_device(&after)?[999] == 8);
    Ok(())
}

fn capture(stream: &std::sync::Arc<CudaStream>, work: impl FnOnce() -> Result<()>) -> Result<CudaGraph> {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    let worked = work();
    let graph = stream.end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    worked.and(graph?.context("nothing was captured"))
}

pub fn a_resident_and_its_holder_wait_for_each_others_streams() -> Result<()> {
    type Holder = Vec<Resident<Vec<u32>>>;
    const SLOWLY_GET: &str =
        "__global__ void slowly_get(const marshal::Slice<marshal::Slice<unsigned>*>* holder, unsigned* seen) {
        seen[0] = (*(*holder)[0])[999];
        for (long long start = clock64(); clock64() - start < 300000000;) {}
        seen[1] = *(volatile unsigned*)&(*(*holder)[0])[999];
    }";
    let [theirs, ours] = two_streams()?;
    let (set, get) = (
        slowly_set(&theirs)?,
        Program::new(SLOWLY_GET).kernel::<(*const Holder, *mut u32)>(&ours, "slowly_get")?,
    );
    let (mut dev, mut seen) = (vec![1u32; 1000].to_device(&theirs)?, vec![0u32; 2].to_device(&ours)?);
    // SAFETY: one thread writes one element.
    unsafe { set.launch(ONE_THREAD, (&mut dev, 2, 200)) }?;
    let mut resident = dev.into_resident();
    let holder = vec![resident.clone()].to_device(&ours)?;
    // SAFETY: one thread writes the two elements.
    unsafe { get.launch(ONE_THREAD, (&holder, seen.elements_mut())) }?;
    drop(holder);
    Resident::get_mut(&mut resident).context("it has no other holder")?.update(&vec![3; 1000])?;
    ensure!(Vec::from_device(&seen)? == [2, 2]);
    Ok(())
}

pub fn a_captured_graph_replays_after_update() -> Result<()> {
    let [device, elsewhere] = two_streams()?;
    let kernel = slowly_set(&device)?;
    let mut dev = vec![1u32; 3].to_device(&device)?;
    dev.reserve(1 << 20)?;
    // SAFETY: one thread writes one element, and `dev` outlives the graph.
    let graph =
        capture(stream_of(&device), || Ok(unsafe { kernel.launch(ONE_THREAD, (&mut dev, 9, 100)) }?))?;
    for len in [2, 100_000, 5] {
        dev.update(&vec![4; len])?;
        let guard = dev.guard_mut(stream_of(&elsewhere))?;
        // SAFETY: the graph and the stream are live. It is launched on another stream than it was captured on.
        unsafe { sys::cuGraphLaunch(graph.cu_graph_exec(), stream_of(&elsewhere).cu_stream()) }.result()?;
        drop(guard);
        ensure!(Vec::from_device(&dev)? == [vec![4; len - 1], vec![9]].concat());
    }
    Ok(())
}

pub fn elements_sees_what_a_graph_has_done_to_the_root() -> Result<()> {
    let [device, _] = two_streams()?;
    let program = Program::new(
        "__global__ void advance(marshal::Slice<unsigned>* all) { all->data++; all->len--; }
        __global__ void increment(unsigned* first) { ++*first; }",
    );
    let advance = program.kernel::<(*mut Vec<u32>,)>(&device, "advance")?;
    let increment = program.kernel::<(*mut u32,)>(&device, "increment")?;
    let mut dev = vec![0u32; 2].to_device(&device)?;
    // SAFETY: one thread writes the root, and `dev` outlives the graph.
    let graph = capture(stream_of(&device), || Ok(unsafe { advance.launch(ONE_THREAD, (&mut dev,)) }?))?;
    dev.update(&vec![10, 20])?;
    graph.launch()?;
    // SAFETY: one thread writes one element.
    unsafe { increment.launch(ONE_THREAD, (dev.elements_mut(),)) }?;
    ensure!(Vec::from_device(&dev)? == [21]);
    Ok(())
}

pub fn a_transfer_during_capture_is_an_error() -> Result<()> {
    let [device, _] = two_streams()?;
    let (kernel, value) = (slowly_set(&device)?, vec![1u32; 3]);
    let (mut dev, dropped) = (value.to_device(&device)?, value.to_device(&device)?);
    let graph = capture(stream_of(&device), || {
        let outcomes = [
            value.to_device(&device).map(drop),
            dev.update(&vec![2; 3]),
            dev.reserve(1 << 20),
            dev.read_into(&mut Vec::new()),
            dev.field(|all| all.at(0)).map(drop),
            dev.report().map(drop),
            device.synchronize(),
        ];
        ensure!(
            outcomes.iter().all(|outcome| matches!(outcome, Err(Error::Capturing { .. }))),
            "{outcomes:?}"
        );
        drop(dropped);
        // SAFETY: one thread writes one element, and `dev` outlives the graph.
        Ok(unsafe { kernel.launch(ONE_THREAD, (&mut dev, 9, 0)) }?)
    })?;
    graph.launch()?;
    ensure!(Vec::from_device(&dev)? == [1, 1, 9], "the capture or the value was spoilt");
    Ok(())
}

pub fn pooled_memory_is_a_fault_for_ipc_and_plain_is_not() -> Result<()> {
    let (pooled, stream) = gpu()?;
    let plain = pooled.with_plain_allocation()?.with_placement(Placement::Single);
    let can_export = |device: &Device| -> Result<bool> {
        let mut dev = vec![1u32; 3].to_device(device)?;
        // SAFETY: one thread writes one element.
        unsafe { slowly_set(&pooled)?.launch(ONE_THREAD, (&mut dev, 9, 0)) }?;
        ensure!(Vec::from_device(&dev)? == [1, 1, 9]);
        let (guard, mut handle) = (dev.guard(&stream)?, MaybeUninit::uninit());
        // SAFETY: the driver only writes the handle.
        Ok(unsafe { sys::cuIpcGetMemHandle(handle.as_mut_ptr(), guard.address()) }.result().is_ok())
    };
    ensure!((can_export(&plain)?, can_export(&pooled)?) == (true, false));
    Ok(())
}

pub fn the_host_device_has_no_streams() -> Result<()> {
    let stream = gpu()?.1;
    fails(Device::host().on(&stream), &["needs a GPU"]);
    fails(1u8.to_device(&Device::host())?.guard(&stream), &["needs a GPU"]);
    Ok(())
}
