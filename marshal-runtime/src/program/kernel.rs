//! A compiled kernel.

#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;

use cudarc::driver::{CudaFunction, LaunchConfig};

use super::launch::Launch;
use super::signature::{Arguments, Signature};
use crate::backend::{Function, LaunchShape, cuda};
use crate::device::Device;
use crate::error::{Error, Result};

/// The block size of `launch_n`: enough to fill a multiprocessor with few blocks, on any card.
const BLOCK_THREADS: u32 = 256;
/// CUDA's limits on every card, which the host device enforces too.
const MAX_GRID: (u32, u32, u32) = (i32::MAX as u32, 65_535, 65_535);
const MAX_BLOCK_DEPTH: u32 = 64;

/// A kernel whose parameters are `S`, from [`Program::kernel`](crate::Program::kernel) or a [`Module`](crate::Module).
///
/// | parameter | argument |
/// |---|---|
/// | `*const T` | `&dev`, `&field`, or `dev.elements()` of a `Vec<T>` |
/// | `*mut T` | `&mut dev`, `&mut field`, or `dev.elements_mut()` |
/// | either pointer | an `Option` of those, with `None` for null |
/// | `T` without pointers | the value |
/// | any `T` | `dev.by_value()` or `dev.by_value_mut()`, also of a field |
/// | either pointer | `&` or `&mut` of a cudarc slice or view, or of a contiguous [`Tensor`](crate::Tensor) |
/// | `Tensor<T, N>` | `&tensor` or `&mut tensor` |
///
/// A field that is an array is passed as a pointer to its first element.
///
/// ```
/// # use marshal_runtime::{Device, DeviceDeep, LaunchConfig, Program};
/// let device = Device::auto()?;
/// let source = "__global__ void scale(float* values, float by) { values[threadIdx.x] *= by; }";
/// let scale = Program::new(source).kernel::<(*mut f32, f32)>(&device, "scale")?;
/// let mut dev = vec![1.0f32, 2.0].to_device(&device)?;
/// let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (2, 1, 1), shared_mem_bytes: 0 };
/// // SAFETY: each thread has a value.
/// unsafe { scale.launch(config, (dev.elements_mut(), 3.0)) }?;
/// assert_eq!(Vec::from_device(&dev)?, [3.0, 6.0]);
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
pub struct Kernel<S> {
    function: Box<dyn Function>,
    device: Device,
    name: String,
    signature: PhantomData<fn(S)>,
}

impl<S: Signature> Kernel<S> {
    pub(super) fn new(device: &Device, name: &str, function: Box<dyn Function>) -> Self {
        Self { function, device: device.clone(), name: name.to_owned(), signature: PhantomData }
    }

    /// Queues the kernel on the device's stream. An empty grid does nothing. Dynamic shared memory
    /// can be as much as the card has.
    ///
    /// # Safety
    ///
    /// - The kernel must stay within the values it is given, be free of data races, and keep no pointer to them.
    /// - A kernel that writes anywhere in a value must be given that value mutably. `const` is shallow in C++, so the
    ///   compiler does not check this.
    /// - A kernel from a module that was built ahead of time must have the parameters `S`.
    /// - On the host device the first launch also runs the initialisers of the source's globals, which must be sound.
    pub unsafe fn launch(&self, config: LaunchConfig, arguments: impl Arguments<S>) -> Result<()> {
        let LaunchConfig { grid_dim: grid, block_dim: block, shared_mem_bytes: shared } = config;
        if grid.0 == 0 || grid.1 == 0 || grid.2 == 0 {
            return Ok(());
        }
        let (threads, most) =
            (block.0.saturating_mul(block.1).saturating_mul(block.2), self.function.max_block_threads());
        if !(1..=most).contains(&threads) || block.2 > MAX_BLOCK_DEPTH {
            return Err(self.refuse(format!(
                "a block of {block:?}; it takes 1 to {most} threads, at most {MAX_BLOCK_DEPTH} deep"
            )));
        }
        if grid.0 > MAX_GRID.0 || grid.1 > MAX_GRID.1 || grid.2 > MAX_GRID.2 {
            return Err(self.refuse(format!("a grid of {grid:?}; the largest is {MAX_GRID:?}")));
        }
        if shared > 0 {
            self.function.allow_shared_memory(shared)?.map_err(|most| {
                self.refuse(format!(
                    "{shared} bytes of dynamic shared memory; it can have {most} on this device"
                ))
            })?;
        }
        let (_span, mut launch) = (span!("launch", kernel = self.name), Launch::on(&self.device));
        let bytes = Arguments::marshal_bytes(arguments, &mut launch)?;
        let shape = LaunchShape { grid: grid.into(), block: block.into(), shared_bytes: shared };
        // SAFETY: the caller vouches for the kernel, and for its parameters unless the compiler checked them.
        unsafe { self.function.launch(shape, &bytes) }
    }

    /// Launches at least `n` threads along `x`, in blocks of a size that suits the kernel.
    /// `n == 0` does nothing.
    ///
    /// # Safety
    ///
    /// As [`launch`](Self::launch). The last block is a whole one, so the kernel must check its index.
    pub unsafe fn launch_n(&self, n: usize, arguments: impl Arguments<S>) -> Result<()> {
        let block = BLOCK_THREADS.min(self.function.max_block_threads());
        let blocks = u32::try_from(n.div_ceil(block as usize))
            .map_err(|_| self.refuse(format!("{n} threads; no grid is that large")))?;
        let config = LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (block, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: the caller's promise is the same.
        unsafe { self.launch(config, arguments) }
    }

    /// cudarc's function, for its attributes and occupancy.
    pub fn as_cuda(&self) -> Result<&CudaFunction> {
        cuda::function_of(&*self.function).ok_or_else(|| Error::NeedsGpu { what: "`as_cuda`".to_owned() })
    }

    fn refuse(&self, what: String) -> Error {
        Error::argument(format!("cannot launch `{}` with {what}", self.name))
    }
}

impl<S> fmt::Debug for Kernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Kernel({} on {})", self.name, self.device)
    }
}
