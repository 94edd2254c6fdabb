//! Another library's array, as a field or a kernel's argument.

#![allow(unsafe_code)]

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DevicePtr};

use super::foreign::{ForeignMemory, Hold};
use super::handle::OnDevice;
use super::place::Place;
use super::resident::Resident;
use super::store::Store;
use crate::backend::Allocation;
use crate::backend::cuda::{ORDERING, failed};
use crate::device::Device;
use crate::error::{BoxedResult, Error, Result};
use crate::image::route::At;
use crate::image::shape::{Owned, PointerFree};
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Map, Sink, Slot, Source, type_of};
use crate::layout::{Argument, Member, Name, Type};
use crate::types::DevicePointer;

/// An array with `N` axes in another library's device memory, which it keeps alive. Nothing is copied.
///
/// As a field, kernels see a `marshal::Tensor<T, N>`: `data`, `shape`, `strides` and `t(i, j)`. The holder keeps the
/// memory alive too, and reading it gives the same tensor back. `&tensor` is also a kernel's argument for such a parameter
/// or, if it has no gaps, for a `*const T`; `&mut tensor` is one for a `*mut T`.
///
/// Clones share the memory. Dropping the last waits for the device's stream, and then gives the memory back.
///
/// ```no_run
/// use marshal_runtime::{Device, DeviceDeep, Tensor};
///
/// #[derive(DeviceDeep)]
/// struct Filter {
///     samples: Tensor<f32>,
///     taps: Vec<f32>,
/// }
///
/// let device = Device::cuda(0)?;
/// let slice = device.stream().unwrap().alloc_zeros::<f32>(1 << 20).unwrap();
/// let filter = Filter { samples: Tensor::from_cuda(&device, slice)?, taps: vec![0.5; 2] }.to_device(&device)?;
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
pub struct Tensor<T, const N: usize = 1> {
    data: DevicePointer<T>,
    shape: [usize; N],
    strides: [isize; N],
    /// One byte, whose store has the `Hold`. As a resident, it goes wherever the value does.
    owner: Resident<u8>,
}

/// Fails unless elements that cudarc has on `theirs` are `T`s to the kernels of `device`, whose stream it gives.
pub(crate) fn check_slice<'d, T: Element>(
    device: &'d Device,
    theirs: &CudaStream,
) -> Result<&'d Arc<CudaStream>> {
    let stream = device.gpu_stream("a cudarc slice")?;
    if stream.context().cu_ctx() != theirs.context().cu_ctx() {
        Err(Error::argument("the slice is of another context than the device"))
    } else if !(T::MARSHAL_PACKS_AS_IS || T::MARSHAL_TYPE.flat && T::MARSHAL_TYPE.is_mirrored_throughout()) {
        let name = std::any::type_name::<T>();
        Err(Error::argument(format!(
            "cudarc and kernels may lay a `{name}` out differently; make it and the structs in it `#[repr(C)]`"
        )))
    } else {
        Ok(stream)
    }
}

impl<T: PointerFree + 'static> Tensor<T> {
    /// From a slice, or from an `Arc` of one that you go on using.
    ///
    /// The device's stream waits for the work on the slice so far. Later work on other streams is yours to order.
    pub fn from_cuda(device: &Device, slice: impl Into<Arc<CudaSlice<T>>>) -> Result<Self> {
        let slice = slice.into();
        let stream = check_slice::<T>(device, slice.stream())?;
        device.refuse_capture()?;
        stream.join(slice.stream()).map_err(failed(ORDERING))?;
        let (address, shape) = (slice.device_ptr(stream).0 as usize, vec![slice.len()]);
        Self::new(
            device,
            ForeignMemory { address, shape, strides: vec![1], is_writable: true, _owner: Box::new(slice) },
        )
    }
}

impl<T: PointerFree, const N: usize> Tensor<T, N> {
    pub(crate) fn new(device: &Device, mut memory: ForeignMemory) -> Result<Self> {
        let align = T::MARSHAL_TYPE.align;
        if memory.shape.len() != N {
            return Err(Error::argument(format!(
                "the tensor's shape is {:?}, but {N} axes are wanted",
                memory.shape
            )));
        } else if memory.shape.contains(&0) {
            // Not null, so that an empty tensor can no more be saved than another.
            memory.address = align;
        } else if memory.address == 0 || !memory.address.is_multiple_of(align) {
            return Err(Error::argument(format!(
                "the tensor is at {:#x}, and its elements need a multiple of {align}",
                memory.address
            )));
        }
        let byte = Allocation::staging(&device.backend, 1, 1)?;
        byte.fill(0..1, None)?;
        let map = Map::flat(byte.bounds());
        let mut store = Store::of(device, u8::MARSHAL_TYPE, byte, map);
        store.hold = Some(Hold::new(device, Arc::new(memory)));
        Ok(Self::of(OnDevice::new(store).into_resident()).expect("it has a hold on `N` axes"))
    }
}

impl<T, const N: usize> Tensor<T, N> {
    fn of(owner: Resident<u8>) -> Option<Self> {
        let ForeignMemory { address, shape, strides, .. } = &*owner.store.hold.as_ref()?.memory;
        let (shape, strides) = (shape[..].try_into().ok()?, strides[..].try_into().ok()?);
        Some(Self { data: DevicePointer::new(*address as u64), shape, strides, owner })
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// How many elements apart two neighbours on each axis are.
    pub fn strides(&self) -> [isize; N] {
        self.strides
    }

    /// What a launch orders against other streams.
    pub(crate) fn place(&self) -> Result<Place<'_>> {
        self.owner.root()
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        match &self.owner.store.hold {
            Some(hold) if !hold.memory.is_writable => Err(Error::argument("the tensor is read-only")),
            _ => Ok(()),
        }
    }

    /// The address of the first element, if the others follow it row by row.
    pub(crate) fn contiguous_address(&self) -> Result<u64> {
        let (Self { shape, strides, .. }, mut next) = (self, 1);
        for (&len, &stride) in shape.iter().zip(strides).rev().filter(|_| !shape.contains(&0)) {
            if len > 1 && stride != next {
                return Err(Error::argument(format!(
                    "a tensor of shape {shape:?} with strides {strides:?} is no plain array; make it contiguous, \
                     or give the kernel a `Tensor` parameter"
                )));
            }
            next *= len as isize;
        }
        Ok(self.data.address())
    }

    /// The words that kernels see.
    pub(crate) fn words(&self) -> Vec<usize> {
        let axes = self.shape.into_iter().chain(self.strides.map(isize::cast_unsigned));
        [self.data.address() as usize].into_iter().chain(axes).chain([self.owner.store.address()]).collect()
    }
}

// SAFETY: both constants are false, `marshal_placeholder` writes a tensor, and a resident is not flat.
unsafe impl<T: Element, const N: usize> Element for Tensor<T, N> {
    const MARSHAL_TYPE: &'static Type = &{
        assert!(N > 0, "a tensor needs at least one axis");
        let arguments = const { &[Argument::Type(type_of::<T>), Argument::Const(N as i128)] };
        let members = const {
            &Member::place([
                Member::new("data", None, DevicePointer::<T>::MARSHAL_TYPE),
                Member::new("shape", None, <[usize; N]>::MARSHAL_TYPE),
                Member::new("strides", None, <[isize; N]>::MARSHAL_TYPE),
                Member::new("owner", None, Resident::<u8>::MARSHAL_TYPE),
            ])
        };
        Type::record(Name::builtin::<Self>("Tensor", arguments), members, 1)
    };

    type MarshalShape = Owned<()>;
    type DevicePath = At<Self>;
    type MarshalColumns = At<[Self]>;

    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.put(slot.offset, bytemuck::cast_slice(&this.words()[..=2 * N]));
        Resident::marshal_pack(&this.owner, &slot.inner(Self::MARSHAL_TYPE.members()[3].offset), sink)
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        let member = Self::MARSHAL_TYPE.members()[3];
        let found = Self::of(Resident::read(&source.inner(member.offset, member.ty), reader)?);
        let found = found.filter(|found| bytemuck::cast_slice::<_, u8>(&found.words()) == source.bytes);
        *this = found
            .ok_or_else(|| reader.refuse(source, "a kernel has changed its address, shape or strides"))?;
        Ok(())
    }

    /// An empty one, whose every use is an error.
    fn marshal_placeholder(place: &mut MaybeUninit<Self>, placeholders: &mut Placeholders) {
        place.write(Self {
            data: DevicePointer::NULL,
            shape: [0; N],
            strides: [0; N],
            owner: placeholders.value(),
        });
    }
}

impl<T, const N: usize> Clone for Tensor<T, N> {
    fn clone(&self) -> Self {
        Self { owner: self.owner.clone(), ..*self }
    }
}

/// Whether one is a clone of the other.
impl<T, const N: usize> PartialEq for Tensor<T, N> {
    fn eq(&self, other: &Self) -> bool {
        self.owner == other.owner
    }
}

impl<T, const N: usize> fmt::Debug for Tensor<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Tensor({:?} at {:#x})", self.shape, self.data.address())
    }
}
