//! Lends device memory to cudarc.
//!
//! marshal's own work is all on one stream, so a handle needs no events. A loan is a `CudaSlice` with new events. It
//! starts out as last written by that stream, and when it ends that stream waits for its users.

#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::sync::Arc;

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{
    CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, LaunchArgs, PushKernelArg, SyncOnDrop,
};

use super::place::Place;
use crate::backend::cuda::capture::{beside_any_capture, refuse_implicit_capture};
use crate::backend::cuda::{failed, wait};
use crate::error::Result;

/// Elements on a GPU, as cudarc reads them: pass `&this` to a launch builder's `arg`, or use it as
/// a [`DevicePtr`].
///
/// Any stream of the device's context may use it; cudarc's event tracking orders that against
/// marshal's work before and after, provided it is dropped. Streams that use it at the same moment,
/// from several threads or through several live guards, need one each. Its
/// [`num_bytes`](DeviceSlice::num_bytes) are those of the device layout.
pub struct CudaRef<'a, T> {
    /// Never dropped, since that would free the memory.
    slice: ManuallyDrop<CudaSlice<u8>>,
    len: usize,
    /// The address of the slice's event for writes, which cudarc shows only to a writer.
    write_event: Option<usize>,
    borrow: PhantomData<&'a fn() -> T>,
}

/// As [`CudaRef`], to write to: pass `&mut this` to `arg`, or use it as a [`DevicePtrMut`].
pub struct CudaMut<'a, T>(CudaRef<'a, T>);

impl<T> CudaRef<'_, T> {
    pub(crate) fn new(place: &Place) -> Result<Self> {
        let stream = place.device().gpu_stream("`as_cuda`")?;
        refuse_implicit_capture(stream, "a loan from the default stream")?;
        place.store.settle()?;
        let address = place.address()? as CUdeviceptr;
        // cudarc panics if it cannot make the slice's events, as after a trap. Find that out here.
        stream.context().new_event(None).map_err(failed("lending memory to cudarc"))?;
        // SAFETY: these bytes are in the handle's allocation, which callers borrow for as long as
        // the result lives, and the slice is leaked, not dropped.
        let mut slice =
            ManuallyDrop::new(unsafe { stream.upgrade_device_ptr(address, place.region.bytes()) });
        let (_, guard) = slice.device_ptr_mut(stream);
        let write_event = match &guard {
            SyncOnDrop::Record(Some((event, _))) => Some(event.cu_event().expose_provenance()),
            _ => None,
        };
        wait::record(guard);
        Ok(Self { slice, len: place.region.len, write_event, borrow: PhantomData })
    }

    /// Makes `stream` wait for the last write where cudarc will not, since the device's `CudaContext` has one stream and
    /// `stream` is from another of the same GPU.
    fn await_write(&self, stream: &CudaStream) {
        let own = self.slice.stream();
        if let Some(event) = self.write_event
            && !own.context().is_managing_stream_synchronization()
            && stream.cu_stream() != own.cu_stream()
        {
            let event = std::ptr::with_exposed_provenance_mut(event);
            // SAFETY: the stream is live, and so is the event as long as the slice.
            let wait = |()| unsafe { wait::on_raw_stream(stream.cu_stream(), event) };
            stream.context().record_err(wait::bind(stream.context()).and_then(wait));
        }
    }

    /// Makes the device's stream wait for the last reader before the next one starts. A `CudaSlice` has only one event
    /// for reads, so a second stream's read would otherwise hide the first's.
    fn remember_readers(&self) {
        await_event(self.slice.device_ptr(self.slice.stream()).1);
    }
}

/// Makes a guard's stream wait for the event that the guard would record. cudarc itself waits only
/// while the context has a second stream, and dropping a stream does not end its work.
fn await_event(guard: SyncOnDrop) {
    if let SyncOnDrop::Record(Some((event, stream))) = &guard
        && wait::on_stream(stream, event).is_err()
    {
        _ = beside_any_capture(|| wait::for_event(event));
    }
    mem::forget(guard);
}

impl<'a, T> CudaMut<'a, T> {
    pub(crate) fn new(loan: CudaRef<'a, T>) -> Self {
        Self(loan)
    }

    /// Makes the next write wait for every reader, not only the last.
    fn settle(&mut self) -> &mut CudaSlice<u8> {
        let stream = self.0.slice.stream().clone();
        if !stream.context().is_managing_stream_synchronization() {
            self.0.remember_readers();
            await_event(self.0.slice.device_ptr_mut(&stream).1);
        }
        wait::record(self.0.slice.device_ptr_mut(&stream).1);
        &mut self.0.slice
    }
}

impl<T> Drop for CudaRef<'_, T> {
    fn drop(&mut self) {
        let stream = self.slice.stream().clone();
        // While cudarc holds a pending error it records no events, so the borrowers' may be missing. Wait for all work.
        let kept_error =
            stream.context().check_err().inspect_err(|_| _ = wait::for_context(stream.context()));
        self.remember_readers();
        await_event(self.slice.device_ptr_mut(&stream).1);
        stream.context().record_err(kept_error);
        // SAFETY: the slice is not used again.
        unsafe { ManuallyDrop::take(&mut self.slice) }.leak();
    }
}

macro_rules! readable {
    ($loan:ident $(, $inner:tt)?) => {
        impl<T> $loan<'_, T> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self$(.$inner)?.len
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }

        impl<T> DeviceSlice<T> for $loan<'_, T> {
            /// The number of Rust `T`s that cudarc may copy. It is less than the number of elements if a `T` is smaller
            /// on the device than on the host.
            fn len(&self) -> usize {
                self.num_bytes().checked_div(size_of::<T>()).unwrap_or(usize::MAX).min(self$(.$inner)?.len)
            }

            fn num_bytes(&self) -> usize {
                self$(.$inner)?.slice.len()
            }

            fn stream(&self) -> &Arc<CudaStream> {
                self$(.$inner)?.slice.stream()
            }
        }

        impl<T> DevicePtr<T> for $loan<'_, T> {
            fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
                self$(.$inner)?.remember_readers();
                self$(.$inner)?.await_write(stream);
                self$(.$inner)?.slice.device_ptr(stream)
            }
        }

        // SAFETY: the trait needs an argument that CUDA can represent, behind a reference that lasts until the launch.
        // This passes the loan's `CudaSlice` to cudarc's own impl, which pushes a pointer to the slice's device
        // address, never a `T`. That pointer is into the loan, which `'b: 'a` keeps borrowed as long as the builder.
        unsafe impl<'a, 'b: 'a, T> PushKernelArg<&'b $loan<'_, T>> for LaunchArgs<'a> {
            fn arg(&mut self, loan: &'b $loan<'_, T>) -> &mut Self {
                loan$(.$inner)?.remember_readers();
                self.arg(&*loan$(.$inner)?.slice)
            }
        }

        impl<T> fmt::Debug for $loan<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.debug_struct(stringify!($loan)).field("len", &self.len()).finish_non_exhaustive()
            }
        }
    };
}

readable!(CudaRef);
readable!(CudaMut, 0);

impl<T> DevicePtrMut<T> for CudaMut<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.settle();
        self.0.await_write(stream);
        self.0.slice.device_ptr_mut(stream)
    }
}

// SAFETY: as for a shared loan, CUDA is given only the device address in the loan's `CudaSlice`, through cudarc's own
// impl. `'b: 'a` keeps the loan in place, and exclusively borrowed, as long as the builder.
unsafe impl<'a, 'b: 'a, T> PushKernelArg<&'b mut CudaMut<'_, T>> for LaunchArgs<'a> {
    fn arg(&mut self, loan: &'b mut CudaMut<'_, T>) -> &mut Self {
        self.arg(loan.settle())
    }
}
