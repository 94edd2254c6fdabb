//! Other libraries' arrays as kernels' arguments.

use cudarc::driver::{CudaSlice, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice};

use super::argument::Argument;
use super::launch::Launch;
use crate::access::{Tensor, check_slice};
use crate::error::Result;
use crate::image::Element;

macro_rules! tensors {
    ($($parameter:ty: $argument:ty $(, $check:ident)? => |$this:ident| $words:expr;)*) => {$(
        impl<T, const N: usize> Argument<$parameter> for $argument {
            fn into_bytes<'a>(self, launch: &mut Launch<'a>) -> Result<Vec<u8>> where Self: 'a {
                let $this = self;
                $($this.$check()?;)?
                launch.uses(&$this.place()?)?;
                Ok(bytemuck::cast_slice(&$words).to_vec())
            }
        }
    )*};
}

tensors! {
    Tensor<T, N>: &Tensor<T, N> => |tensor| tensor.words();
    Tensor<T, N>: &mut Tensor<T, N>, check_writable => |tensor| tensor.words();
    *const T: &Tensor<T, N> => |tensor| [tensor.contiguous_address()?];
    *mut T: &mut Tensor<T, N>, check_writable => |tensor| [tensor.contiguous_address()?];
}

macro_rules! slices {
    ($($parameter:ty: $argument:ty => $device_ptr:ident;)*) => {$(
        impl<T: Element> Argument<$parameter> for $argument {
            fn into_bytes<'a>(self, launch: &mut Launch<'a>) -> Result<Vec<u8>> where Self: 'a {
                let stream = check_slice::<T>(launch.device, DeviceSlice::stream(self))?;
                launch.borrows_from(DeviceSlice::stream(self))?;
                let (address, guard) = self.$device_ptr(stream);
                launch.guards.push(guard);
                Ok(address.to_le_bytes().to_vec())
            }
        }
    )*};
}

slices! {
    *const T: &CudaSlice<T> => device_ptr;
    *const T: &CudaView<'_, T> => device_ptr;
    *mut T: &mut CudaSlice<T> => device_ptr_mut;
    *mut T: &mut CudaViewMut<'_, T> => device_ptr_mut;
}
