//! What can be passed for each kind of parameter.

use std::marker::PhantomData;

use super::launch::Launch;
use crate::access::{DeviceDeep, Field, FieldMut, OnDevice};
use crate::error::Result;
use crate::image::pack::pack_flat;
use crate::image::shape::PointerFree;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a parameter of type `{P}`",
    note = "`*const T` takes `&dev` or `&field`; `*mut T` takes `&mut dev` or `&mut field`",
    note = "a pointer to the first element of an uploaded `Vec<T>` is `dev.elements()` or `dev.elements_mut()`",
    note = "a `T` that holds pointers takes `dev.by_value()` or `dev.by_value_mut()`"
)]
pub trait Argument<P> {
    /// The parameter's bytes.
    fn into_bytes<'a>(self, launch: &mut Launch<'a>) -> Result<Vec<u8>>
    where
        Self: 'a;
}

/// A value on a device, to be passed as a kernel's parameter `T`.
///
/// The kernel gets the value's own bytes as they are on the device. For a field, or a root that
/// may have changed there, the launch waits for earlier work and reads them.
#[derive(Debug)]
pub struct ByValue<'a, T>(Borrowed<'a, T>);

#[derive(Debug)]
enum Borrowed<'a, T> {
    Handle { handle: &'a OnDevice<T>, writes: bool },
    Field(&'a Field<'a, T>),
}

/// The elements of a `Vec<T>` on a device, to be passed as `*const T`.
///
/// If the `Vec` may have changed on the device, the launch waits for earlier work and reads its pointer.
#[derive(Debug)]
pub struct Elements<'a, T>(&'a OnDevice<Vec<T>>);

/// As [`Elements`], to be passed as `*mut T`.
#[derive(Debug)]
pub struct ElementsMut<'a, T>(&'a OnDevice<Vec<T>>, PhantomData<&'a mut ()>);

impl<T: DeviceDeep> OnDevice<T> {
    /// For a kernel that takes a `T` and only reads through its pointers.
    pub fn by_value(&self) -> ByValue<'_, T> {
        ByValue(Borrowed::Handle { handle: self, writes: false })
    }

    /// For a kernel that takes a `T` and writes through its pointers.
    pub fn by_value_mut(&mut self) -> ByValue<'_, T> {
        ByValue(Borrowed::Handle { handle: self, writes: true })
    }
}

impl<T: DeviceDeep> OnDevice<Vec<T>> {
    /// For a kernel that takes a pointer to the first element.
    pub fn elements(&self) -> Elements<'_, T> {
        Elements(self)
    }

    /// For a kernel that takes a pointer to the first element and writes.
    pub fn elements_mut(&mut self) -> ElementsMut<'_, T> {
        ElementsMut(self, PhantomData)
    }
}

impl<T: DeviceDeep> Field<'_, T> {
    /// For a kernel that takes a `T` and only reads through its pointers.
    pub fn by_value(&self) -> ByValue<'_, T> {
        ByValue(Borrowed::Field(self))
    }
}

impl<T: DeviceDeep> FieldMut<'_, T> {
    /// For a kernel that takes a `T` and writes through its pointers.
    pub fn by_value_mut(&mut self) -> ByValue<'_, T> {
        self.by_value()
    }
}

/// Pads an empty argument to one byte, which is the size of an empty struct in C++.
fn at_least_one(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.resize(bytes.len().max(1), 0);
    bytes
}

impl<T: PointerFree> Argument<T> for T {
    fn into_bytes<'a>(self, _: &mut Launch<'a>) -> Result<Vec<u8>>
    where
        Self: 'a,
    {
        let mut bytes = vec![0; T::MARSHAL_TYPE.size];
        pack_flat(&[self], &mut bytes)?;
        Ok(at_least_one(bytes))
    }
}

impl<T> Argument<T> for ByValue<'_, T> {
    fn into_bytes<'a>(self, launch: &mut Launch<'a>) -> Result<Vec<u8>>
    where
        Self: 'a,
    {
        let bytes = match self.0 {
            Borrowed::Handle { handle, writes } => {
                Ok(launch.uses(&handle.root()?)?.root_bytes(writes)?.to_vec())
            }
            Borrowed::Field(field) => launch.uses(&field.place)?.bytes(),
        };
        bytes.map(at_least_one)
    }
}

macro_rules! nullable {
    ($($parameter:ty),*) => {$(
        impl<T, A: Argument<$parameter>> Argument<$parameter> for Option<A> {
            fn into_bytes<'a>(self, launch: &mut Launch<'a>) -> Result<Vec<u8>> where Self: 'a {
                self.map_or(Ok(0usize.to_le_bytes().to_vec()), |argument| argument.into_bytes(launch))
            }
        }
    )*};
}

nullable!(*const T, *mut T);

macro_rules! pointers {
    ($(*$access:tt T $(, const $N:ident)?: $argument:ty => |$this:ident| $place:expr;)*) => {$(
        impl<T $(, const $N: usize)?> Argument<*$access T> for $argument {
            fn into_bytes<'a>(self, launch: &mut Launch<'a>) -> Result<Vec<u8>> where Self: 'a {
                let $this = self;
                Ok(launch.uses(&$place)?.address_for_launch(launch.device, stringify!($access) == "mut")?.to_le_bytes().to_vec())
            }
        }
    )*};
}

pointers! {
    *const T: &OnDevice<T> => |handle| handle.root()?;
    *const T: Elements<'_, T> => |elements| elements.0.root()?.root_elements(false)?;
    *const T: &Field<'_, T> => |field| field.place;
    *const T: &Field<'_, [T]> => |field| field.place;
    *const T, const N: &Field<'_, [T; N]> => |field| field.place;
    *const T: &FieldMut<'_, T> => |field| field.place;
    *const T: &FieldMut<'_, [T]> => |field| field.place;
    *const T, const N: &FieldMut<'_, [T; N]> => |field| field.place;
    *mut T: &mut OnDevice<T> => |handle| handle.root()?;
    *mut T: ElementsMut<'_, T> => |elements| elements.0.root()?.root_elements(true)?;
    *mut T: &mut FieldMut<'_, T> => |field| field.place;
    *mut T: &mut FieldMut<'_, [T]> => |field| field.place;
    *mut T, const N: &mut FieldMut<'_, [T; N]> => |field| field.place;
}
