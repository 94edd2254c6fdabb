//! A part of a value on a device.

use std::ffi::{CStr, CString};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::slice;

use super::bounds::{ReadBack, ReadInto};
use super::cuda::{CudaMut, CudaRef};
use super::deep::DeviceDeep;
use super::place::Place;
use super::read::HostValue;
use crate::error::{Error, FieldPath, Result};
use crate::image::route::{Path, Route};
use crate::types::DevicePointer;

/// A part of a value on a device, from [`OnDevice::field`](crate::OnDevice::field).
///
/// `V` is `[T]` for every kind of array, `str` or `CStr` for every kind of string, and otherwise the field's
/// type. Only its own bytes and those it points to cross the bus.
pub struct Field<'a, V: ?Sized> {
    pub(crate) place: Place<'a>,
    value: PhantomData<fn(&V)>,
}

/// A [`Field`] that can also be written, from [`OnDevice::field_mut`](crate::OnDevice::field_mut).
pub struct FieldMut<'a, V: ?Sized>(Field<'a, V>);

impl<'a, V: ?Sized> Field<'a, V> {
    pub(super) fn new(place: Place<'a>) -> Self {
        Self { place, value: PhantomData }
    }
}

impl<'a, V: ?Sized> FieldMut<'a, V> {
    pub(super) fn new(field: Field<'a, V>) -> Self {
        Self(field)
    }
}

impl<'a, V: ?Sized> Deref for FieldMut<'a, V> {
    type Target = Field<'a, V>;

    fn deref(&self) -> &Field<'a, V> {
        &self.0
    }
}

impl<T: DeviceDeep> Field<'_, T> {
    /// Reads the field into a new value.
    pub fn read(&self) -> Result<T>
    where
        T: ReadBack,
    {
        self.place.read()
    }

    /// Overwrites `value`, reusing the memory that it owns.
    pub fn read_into(&self, value: &mut T) -> Result<()>
    where
        T: ReadInto,
    {
        self.place.read_into(slice::from_mut(value), HostValue::Existing)
    }

    /// Lends the field to cudarc, to read.
    pub fn as_cuda(&self) -> Result<CudaRef<'_, T>> {
        CudaRef::new(&self.place)
    }
}

impl<T: DeviceDeep> FieldMut<'_, T> {
    /// Overwrites the field. Arrays inside it must keep their lengths, as must those whose `len` names this field, and
    /// pointers must stay present or absent. If not, nothing is written.
    ///
    /// The write does not wait for the GPU if the field has at most 64 KiB, holds no pointer and decides no length.
    pub fn write(&mut self, value: &T) -> Result<()> {
        self.place.write(slice::from_ref(value))
    }

    /// Lends the field to cudarc, to write.
    pub fn as_cuda_mut(&mut self) -> Result<CudaMut<'_, T>> {
        self.as_cuda().map(CudaMut::new)
    }
}

impl<T: DeviceDeep> Field<'_, [T]> {
    /// A new copy of the elements.
    pub fn read(&self) -> Result<Vec<T>>
    where
        T: ReadBack,
    {
        self.place.read_vec()
    }

    /// Overwrites `items` and gives it the device's length, reusing the memory that it owns.
    pub fn read_into(&self, items: &mut Vec<T>) -> Result<()>
    where
        T: ReadInto,
    {
        self.place.read_into_vec(items, HostValue::Existing)
    }

    /// The elements, for cudarc to read.
    pub fn as_cuda(&self) -> Result<CudaRef<'_, T>> {
        CudaRef::new(&self.place)
    }
}

impl<T: DeviceDeep> FieldMut<'_, [T]> {
    /// Overwrites the elements. This array and those inside it must keep their lengths; if not,
    /// nothing is written.
    pub fn write(&mut self, items: &[T]) -> Result<()> {
        self.place.write(items)
    }

    /// The elements, for cudarc to write.
    pub fn as_cuda_mut(&mut self) -> Result<CudaMut<'_, T>> {
        self.as_cuda().map(CudaMut::new)
    }
}

impl Field<'_, str> {
    /// A new copy of the text.
    pub fn read(&self) -> Result<String> {
        let mut text = String::new();
        self.read_into(&mut text).map(|()| text)
    }

    /// Overwrites `text`, reusing its memory.
    pub fn read_into(&self, text: &mut String) -> Result<()> {
        self.place.read_text(text)
    }

    /// The bytes, for cudarc to read.
    pub fn as_cuda(&self) -> Result<CudaRef<'_, u8>> {
        CudaRef::new(&self.place)
    }
}

impl FieldMut<'_, str> {
    /// Overwrites the text with another of as many bytes.
    pub fn write(&mut self, text: &str) -> Result<()> {
        self.place.write(text.as_bytes())
    }

    /// The bytes, for cudarc to write.
    pub fn as_cuda_mut(&mut self) -> Result<CudaMut<'_, u8>> {
        self.as_cuda().map(CudaMut::new)
    }
}

impl Field<'_, CStr> {
    /// A new copy of the text.
    pub fn read(&self) -> Result<CString> {
        c_string(&self.place.read_vec()?, &self.place.path)
    }

    /// Overwrites `text`.
    pub fn read_into(&self, text: &mut CString) -> Result<()> {
        self.read().map(|new| *text = new)
    }

    /// The bytes with their NUL, for cudarc to read.
    pub fn as_cuda(&self) -> Result<CudaRef<'_, u8>> {
        CudaRef::new(&self.place)
    }
}

pub(super) fn c_string(bytes: &[u8], path: &FieldPath) -> Result<CString> {
    let text = CStr::from_bytes_until_nul(bytes).map(CStr::to_owned);
    text.map_err(|_| Error::data(path, "it has lost its NUL since the field was looked up"))
}

impl FieldMut<'_, CStr> {
    /// Overwrites the text with another of as many bytes.
    pub fn write(&mut self, text: &CStr) -> Result<()> {
        self.place.write(text.to_bytes_with_nul())
    }

    /// The bytes with their NUL, for cudarc to write.
    pub fn as_cuda_mut(&mut self) -> Result<CudaMut<'_, u8>> {
        self.as_cuda().map(CudaMut::new)
    }
}

macro_rules! addresses {
    ($([$($generics:tt)*] $value:ty => $target:ty;)*) => {$(
        impl<$($generics)*> Field<'_, $value> {
            /// Where it is on the device; null for an empty array. That holds until the value is next edited, updated or
            /// moved.
            pub fn address(&self) -> Result<DevicePointer<$target>> {
                self.place.address().map(|address| DevicePointer::new(address as u64))
            }
        }
    )*};
}

addresses! {
    [T] T => T;
    [T] [T] => T;
    [] str => u8;
    [] CStr => u8;
}

macro_rules! lengths {
    ($([$($generics:tt)*] $value:ty, |$field:pat_param| $len:expr, $doc:literal;)*) => {$(
        impl<$($generics)*> Field<'_, $value> {
            #[doc = $doc]
            pub fn len(&self) -> usize {
                let $field = self;
                $len
            }

            /// Whether [`len`](Self::len) is zero.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }
    )*};
}

lengths! {
    [T] [T], |field| field.place.region.len, "The number of elements when the field was looked up. In a buffer that has overflowed, those that fitted.";
    [] str, |field| field.place.region.len, "The number of bytes when the field was looked up.";
    [] CStr, |field| field.place.region.len - 1, "The number of bytes before the NUL when the field was looked up.";
    [T, const N: usize] [T; N], |_| N, "The number of elements.";
}

impl<V: ?Sized> fmt::Debug for Field<'_, V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Field({})", self.place.path)
    }
}

impl<V: ?Sized> fmt::Debug for FieldMut<'_, V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "FieldMut({})", self.place.path)
    }
}

/// A tuple of 2 to 8 [`Path`]s, as the closure given to [`fields_mut`](crate::OnDevice::fields_mut) returns it.
#[diagnostic::on_unimplemented(
    message = "`fields_mut` takes a tuple of 2 to 8 paths",
    note = "for example `|s| (s.keys(), s.values())`; for one field, use `field_mut`"
)]
pub trait PathsMut {
    /// A tuple with a [`FieldMut`] for each path.
    type Fields<'a>;

    #[doc(hidden)]
    fn marshal_resolve<'a>(
        this: Self,
        find: impl Fn(&Route) -> Result<Place<'a>>,
    ) -> Result<Self::Fields<'a>>;
}

macro_rules! paths {
    ($last:ident $last_place:ident) => {};
    ($First:ident $first:ident $(, $P:ident $place:ident)+) => {
        impl<$First: Path, $($P: Path),+> PathsMut for ($First, $($P),+) {
            type Fields<'a> = (FieldMut<'a, $First::Value>, $(FieldMut<'a, $P::Value>),+);

            fn marshal_resolve<'a>(this: Self, find: impl Fn(&Route) -> Result<Place<'a>>) -> Result<Self::Fields<'a>> {
                let ($first, $($place),+) = this;
                let ($first, $($place),+) = (find(Path::marshal_route(&$first))?, $(find(Path::marshal_route(&$place))?),+);
                keep_apart(&[&$first, $(&$place),+])?;
                Ok((FieldMut(Field::new($first)), $(FieldMut(Field::new($place))),+))
            }
        }

        paths!($($P $place),+);
    };
}

paths!(A a, B b, C c, D d, E e, F f, G g, H h);

fn keep_apart(places: &[&Place]) -> Result<()> {
    let mut pairs =
        places.iter().enumerate().flat_map(|(index, a)| places[..index].iter().map(move |b| (a, b)));
    pairs.try_for_each(|(a, b)| a.keep_apart(b))
}
