//! Drivers that lack something, fail, or read memory late.

use std::env;

use anyhow::Result;
use fastrand::Rng;
use marshal_runtime::cudarc::driver::sys::{CUresult, CUstream};
use marshal_runtime::cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut, DriverError};
use marshal_runtime::{Device, DeviceDeep, Error, describe_setup};

use super::{hook, on_each};
use crate::capture;
use crate::support::any::Any;
use crate::support::shuffle::{cost_of_reading, random_rows, shuffled};
use crate::support::*;

fn stand_in() -> Device {
    let device = Device::auto().unwrap();
    assert_eq!(device.to_string(), "Stand-in (cuda:0)");
    device.with_threads(2)
}

/// On the device and pinned, once all work is done.
fn allocations() -> usize {
    // SAFETY: that is its type.
    unsafe { hook::<extern "C" fn() -> usize>("stand_in_allocations")() }
}

fn fail_waits(count: i32) {
    // SAFETY: that is its type.
    unsafe { hook::<extern "C" fn(i32)>("stand_in_fail_waits")(count) }
}

fn values() -> impl Iterator<Item = Any> {
    (0..60).map(|seed| Any::random(&mut Rng::with_seed(seed), 256 << (seed % 15)))
}

pub fn transfers_work_without_pools_or_pinned_memory() -> Result<()> {
    let lacks = ["nothing", "pools", "address space", "pinning"].map(|what| [("STAND_IN_LACKS", what)]);
    on_each(&lacks.each_ref().map(|machine| &machine[..]), || {
        let device = stand_in();
        for value in values().chain([Any::Bytes(vec![1; 9 << 20])]) {
            assert!(Any::from_device(&value.to_device(&device).unwrap()).unwrap() == value);
        }
        assert_eq!(device.counters().pinned_bytes == 0, env::var("STAND_IN_LACKS").unwrap() == "pinning");
        drop(device);
        assert_eq!(allocations(), 0);
    });
    Ok(())
}

pub fn the_source_of_an_upload_outlives_its_copy() -> Result<()> {
    on_each(&[&[]], || {
        let device = stand_in();
        // Nothing is waited for until all have been uploaded. The last ring is too small for a large row.
        for device in [device.clone(), cutting(&device, 2, 500, false)] {
            let handles: Vec<_> = values().map(|value| value.to_device(&device).unwrap()).collect();
            assert!(handles.iter().map(|dev| Any::from_device(dev).unwrap()).eq(values()));
        }
        let mut dev = vec![[0u32; 1000]; 200].to_device(&device).unwrap();
        (0..200).for_each(|row| {
            dev.field_mut(|rows| rows.range(row..=row)).unwrap().write(&[[row as u32; 1000]]).unwrap()
        });
        assert!(Vec::from_device(&dev).unwrap().into_iter().eq((0..200).map(|row| [row; 1000])));
    });
    Ok(())
}

pub fn moved_rows_are_read_without_the_cards_walker() -> Result<()> {
    on_each(&[&[]], || {
        let (dev, expected) = shuffled(&stand_in(), &random_rows(20_000, 600));
        let (copies, _) = cost_of_reading(&dev, &expected);
        assert!(copies < 40, "{copies} copies");
    });
    Ok(())
}

pub fn a_copy_between_two_gpus_is_direct_where_they_allow() -> Result<()> {
    let machines =
        ["nothing", "pools", "peer access"].map(|what| [("STAND_IN_CARDS", "2"), ("STAND_IN_LACKS", what)]);
    on_each(&machines.each_ref().map(|machine| &machine[..]), || {
        let [first, second] = [0, 1].map(|ordinal| Device::cuda(ordinal).unwrap());
        // The stand-in runs no walker, and a value without pointers needs none.
        let value = Box::new([7u8; 100_000]);
        let there = (*value).to_device(&first).unwrap().copy_to(&second).unwrap();
        assert_eq!((first.counters().downloaded_bytes, second.counters().uploaded_bytes), (0, 0));
        assert!(<[u8; 100_000]>::from_device(&there).unwrap() == *value);
        // SAFETY: that is its type.
        let grants = unsafe { hook::<extern "C" fn() -> i32>("stand_in_peer_grants")() };
        assert_eq!(grants, if env::var("STAND_IN_LACKS").unwrap() == "peer access" { 0 } else { 2 });

        for value in values() {
            let there = value.to_device(&first).unwrap().copy_to(&second).unwrap();
            assert!(Any::from_device(&there).unwrap() == value);
        }
    });
    Ok(())
}

pub fn a_wait_that_fails_leaves_no_copy_behind() -> Result<()> {
    on_each(&[&[]], || {
        let value = vec![7u8; 9 << 20];
        for is_plain in [false, true] {
            let own = stand_in().stream().unwrap().context().new_stream().unwrap();
            let mut device = Device::from_stream(own).unwrap().with_threads(1);
            if is_plain {
                device = device.with_plain_allocation().unwrap();
            }
            let (large, small) = (value.to_device(&device).unwrap(), 7u8.to_device(&device).unwrap());
            fail_waits(i32::MAX);
            assert!(matches!(Vec::from_device(&large), Err(Error::Cuda { .. })));
            assert!(matches!(u8::from_device(&small), Err(Error::Cuda { .. })));
            // The stand-in aborts if any of this is freed too early.
            drop((vec![1u8; 100_000].to_device(&device), large, small, device));
            fail_waits(0);
            assert_eq!(allocations(), 0);
        }
    });
    Ok(())
}

pub fn a_loan_orders_a_stream_from_another_context_object() -> Result<()> {
    on_each(&[&[]], || {
        let (device, theirs) = (stand_in(), CudaContext::new(0).unwrap().new_stream().unwrap());
        // SAFETY: that is the hook's type, and the stream is the stand-in's.
        let awaits_all =
            || unsafe { hook::<extern "C" fn(CUstream) -> bool>("stand_in_awaits_all")(theirs.cu_stream()) };
        let mut dev = 1u32.to_device(&device).unwrap();
        assert!(!awaits_all());
        drop(dev.as_cuda().unwrap().device_ptr(&theirs));
        assert!(awaits_all());
        dev.update(&2).unwrap();
        assert!(!awaits_all());
        drop(dev.as_cuda_mut().unwrap().device_ptr_mut(&theirs));
        assert!(awaits_all());
    });
    Ok(())
}

pub fn an_error_that_cudarc_has_kept_stops_no_wait() -> Result<()> {
    on_each(&[&[]], || {
        let device = stand_in().with_threads(1);
        let (context, value) = (device.stream().unwrap().context().clone(), vec![7u8; 9 << 20]);
        let keep_an_error = || context.record_err::<()>(Err(DriverError(CUresult::CUDA_ERROR_INVALID_VALUE)));
        let mut dev = value.to_device(&device).unwrap();
        keep_an_error();
        assert!(Vec::from_device(&dev).unwrap() == value);
        fails(device.synchronize(), &["INVALID_VALUE"]);

        dev.update(&value).unwrap();
        keep_an_error();
        drop((dev, device));
        assert!(allocations() == 0 && context.check_err().is_err());
    });
    Ok(())
}

pub fn a_capture_of_a_blocking_stream_leaks_nothing() -> Result<()> {
    on_each(&[&[]], || {
        capture::use_the_default_stream_during_a_capture(stand_in(), |device| {
            marshal_runtime::Program::from_ptx("").kernel(device, "nothing").unwrap()
        });
        drop(stand_in());
        assert_eq!(allocations(), 0);
    });
    Ok(())
}

pub fn a_stub_that_hides_the_driver_is_an_error_that_names_it() -> Result<()> {
    on_each(&[&[("LD_LIBRARY_PATH", "$STUB:$DRIVER")]], || {
        fails(Device::auto(), &["/stub/libcuda.so", "hides the GPU's driver", "LD_LIBRARY_PATH"]);
        assert!(describe_setup().contains("/stub/libcuda.so"));
    });
    Ok(())
}
