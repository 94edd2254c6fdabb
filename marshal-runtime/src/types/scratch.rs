//! An array that only the device has.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::error::BoxedResult;
use crate::image::pack::Items;
use crate::image::route::At;
use crate::image::shape::Owned;
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Form, Pointer, Type, WORD};

/// An array that exists only on the device. Kernels see a `marshal::Slice<T>`, or a bare `T*`
/// if the field has `#[device(len = ...)]`.
///
/// The host holds just its length, and no upload or read-back moves its elements. An `update` that changes no
/// length in the value keeps them, wherever kernels have swapped them to; one that moves the array zeroes it.
/// To look at them, read it as a [field](crate::OnDevice::field).
///
/// ```
/// # use marshal_runtime::{Device, DeviceDeep, Scratch};
/// #[derive(DeviceDeep)]
/// struct Solver {
///     residuals: Scratch<f32>,
/// }
///
/// let dev = Solver { residuals: Scratch::zeroed(1 << 20) }.to_device(&Device::auto()?)?;
/// assert_eq!(dev.field(|solver| solver.residuals().range(0..2))?.read()?, [0.0, 0.0]);
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
pub struct Scratch<T> {
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T> Scratch<T> {
    /// `len` elements whose bytes are all zero. `T` must hold no pointers.
    pub const fn zeroed(len: usize) -> Self {
        Self { len, element: PhantomData }
    }

    /// The number of elements.
    pub const fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub const fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T: Element> Scratch<T> {
    /// Reserves the array in `sink`, and writes its address to `slot`.
    #[inline]
    pub(super) fn point<'v>(self, slot: &Slot, sink: &mut impl Sink<'v>) -> BoxedResult
    where
        T: 'v,
    {
        const { assert!(T::MARSHAL_TYPE.flat, "the elements of a scratch array cannot hold pointers") };
        super::buffer::check_room(T::MARSHAL_TYPE, self.len).map_err(|reason| sink.refuse(slot, reason))?;
        sink.point(slot, self)
    }
}

impl<'v, T: Element + 'v> Items<'v> for Scratch<T> {
    const TYPE: &'static Type = T::MARSHAL_TYPE;
    const FORM: Form = Form::Scratch;

    fn len(&self) -> usize {
        self.len
    }

    fn address(&self) -> usize {
        0
    }

    fn pack<S: Sink<'v>>(&self, _: usize, _: &Slot, _: &mut S) -> BoxedResult {
        unreachable!("a scratch array is always detached, and has no runs")
    }
}

// SAFETY: both constants are false, `marshal_placeholder` writes an empty array, and a pointer is not flat.
unsafe impl<T: Element> Element for Scratch<T> {
    const MARSHAL_TYPE: &'static Type = &Type::pointer(Pointer::Scratch, type_of::<T>);

    type MarshalShape = Owned<()>;
    type DevicePath = At<[T]>;
    type MarshalColumns = At<[Self]>;

    #[inline]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.put_word(slot.offset + WORD, this.len);
        this.clone().point(slot, sink)
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.check_scratch(source, T::MARSHAL_TYPE, source.word(1))?;
        this.len = source.word(1);
        Ok(())
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        place.write(Self::default());
    }
}

// Written by hand, because derives would require the same traits of `T`.

impl<T> Clone for Scratch<T> {
    fn clone(&self) -> Self {
        Self::zeroed(self.len)
    }
}

/// An empty array.
impl<T> Default for Scratch<T> {
    fn default() -> Self {
        Self::zeroed(0)
    }
}

/// Compares the lengths, which is all that the host has.
impl<T> PartialEq for Scratch<T> {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len
    }
}

impl<T> Eq for Scratch<T> {}

impl<T> fmt::Debug for Scratch<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Scratch({})", self.len)
    }
}
