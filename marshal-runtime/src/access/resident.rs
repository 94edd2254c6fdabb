//! A value on a device that other values point to.

#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, LazyLock};

use super::handle::OnDevice;
use super::store::Store;
use crate::error::BoxedResult;
use crate::image::pack::{Erased, Referent};
use crate::image::route::At;
use crate::image::shape::Owned;
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Pointer, Reference, Type};

/// A `T` that is on a device already, as a field of other values. Kernels see a `T*`, and must not write through it.
///
/// Uploading a holder sends only the pointer, and the holder keeps the resident alive. Reading it gives the same
/// resident back. Clones share one upload, and compare equal.
///
/// ```
/// use marshal_runtime::{Device, DeviceDeep, Resident};
///
/// #[derive(DeviceDeep)]
/// struct Body {
///     mesh: Resident<Vec<[f32; 3]>>,
///     scale: f32,
/// }
///
/// let device = Device::auto()?;
/// let mesh = vec![[0.0; 3]; 100_000].to_device(&device)?.into_resident();
/// let body = Body { mesh: mesh.clone(), scale: 2.0 }.to_device(&device)?; // 16 bytes
/// assert!(Resident::ptr_eq(&Body::from_device(&body)?.mesh, &mesh));
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
pub struct Resident<T> {
    pub(super) store: Arc<Store>,
    value: PhantomData<fn() -> T>,
}

impl<T> OnDevice<T> {
    /// Makes the value one that others can hold. Nothing is copied.
    pub fn into_resident(self) -> Resident<T> {
        Resident::of(Arc::new(self.store))
    }
}

impl<T> Resident<T> {
    fn of(store: Arc<Store>) -> Self {
        Self { store, value: PhantomData }
    }

    /// Whether the two are the same upload.
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        Arc::ptr_eq(&this.store, &other.store)
    }

    /// The handle, to change the value, if nothing else holds it: no clone, and no value on the device.
    ///
    /// A value whose edits or kernels have dropped its pointers holds on until it is updated or
    /// [compacted](OnDevice::compact).
    pub fn get_mut(this: &mut Self) -> Option<&mut OnDevice<T>> {
        // SAFETY: `OnDevice<T>` is a transparent `Store`, and this one's root is a `T`.
        Arc::get_mut(&mut this.store).map(|store| unsafe { &mut *ptr::from_mut(store).cast() })
    }
}

impl<T: Element> Resident<T> {
    /// The one that the pointer in `source` leads to.
    pub(super) fn read(source: &Source, reader: &Reader) -> BoxedResult<Self> {
        Ok(Self::of(reader.resident(source, T::MARSHAL_TYPE)?.downcast().expect("a resident is a store")))
    }
}

impl<T> Deref for Resident<T> {
    type Target = OnDevice<T>;

    fn deref(&self) -> &OnDevice<T> {
        // SAFETY: as in `get_mut`.
        unsafe { &*Arc::as_ptr(&self.store).cast() }
    }
}

// SAFETY: both constants are false, `marshal_placeholder` writes a resident, and a pointer is not flat.
unsafe impl<T: Element> Element for Resident<T> {
    const MARSHAL_TYPE: &'static Type =
        &Type::pointer(Pointer::Reference(Reference::Resident { nullable: false }), type_of::<T>);

    type MarshalShape = Owned<()>;
    type DevicePath = At<Self>;
    type MarshalColumns = At<[Self]>;

    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        let (key, device_address) = (Arc::as_ptr(&this.store).addr(), this.store.address());
        sink.refer(slot, Referent::Resident { key, device_address, store: &|| this.store.clone() as Erased })
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        Self::read(source, reader).map(|resident| *this = resident)
    }

    /// One whose every use is an [`Error::Incomplete`](crate::Error::Incomplete).
    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        static NOTHING: LazyLock<Arc<Store>> = LazyLock::new(|| Arc::new(Store::incomplete()));
        place.write(Self::of(NOTHING.clone()));
    }
}

// Written by hand, because derives would require the same traits of `T`.

impl<T> Clone for Resident<T> {
    fn clone(&self) -> Self {
        Self::of(self.store.clone())
    }
}

/// As [`ptr_eq`](Resident::ptr_eq).
impl<T> PartialEq for Resident<T> {
    fn eq(&self, other: &Self) -> bool {
        Self::ptr_eq(self, other)
    }
}

impl<T> Eq for Resident<T> {}

impl<T> fmt::Debug for Resident<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Resident({:#x})", self.store.address())
    }
}
