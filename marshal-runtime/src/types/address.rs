//! An address in memory that marshal does not own.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::error::BoxedResult;
use crate::image::route::At;
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::Type;

/// A device address in someone else's allocation, such as a `CudaSlice`. Kernels see a `T*`.
///
/// It is copied like a number, both ways, and never followed or checked. Keeping its target alive,
/// and ordering work on it, is up to whoever launches the kernel.
#[repr(transparent)]
pub struct DevicePointer<T>(u64, PhantomData<fn() -> T>);

impl<T> DevicePointer<T> {
    /// The null pointer, which is also the default.
    pub const NULL: Self = Self::new(0);

    /// From an address such as cudarc's `device_ptr` gives.
    pub const fn new(address: u64) -> Self {
        Self(address, PhantomData)
    }

    /// The address, as cudarc's `CUdeviceptr`.
    pub const fn address(self) -> u64 {
        self.0
    }
}

// SAFETY: it is a transparent `u64`, so it has no padding and any bytes, zeros included, are valid.
// `marshal_placeholder` writes null, and `marshal_unpack` only copies the number.
unsafe impl<T: Element> Element for DevicePointer<T> {
    const MARSHAL_TYPE: &'static Type = &Type::address(type_of::<T>);
    const MARSHAL_PACKS_AS_IS: bool = true;
    const MARSHAL_ZERO_IS_VALID: bool = true;

    type MarshalShape = ();
    type DevicePath = At<Self>;
    type MarshalColumns = At<[Self]>;

    #[inline(always)]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        u64::marshal_pack(&this.0, slot, sink)
    }

    #[inline(always)]
    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        u64::marshal_unpack(&mut this.0, source, reader)
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        place.write(Self::NULL);
    }
}

// Written by hand, because derives would require the same traits of `T`.

impl<T> Clone for DevicePointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePointer<T> {}

impl<T> Default for DevicePointer<T> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<T> PartialEq for DevicePointer<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for DevicePointer<T> {}

impl<T> Hash for DevicePointer<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for DevicePointer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "DevicePointer({:#x})", self.0)
    }
}
