//! `Box<T>` and `&T`: a pointer that is never null.

use std::slice;

use crate::error::Walk;
use crate::image::route::At;
use crate::image::shape::{Borrowed, Owned};
use crate::image::{Element, Reader, Sink, Slot, Source, blank, type_of};
use crate::layout::{Form, Pointer, Type};

// SAFETY: it claims neither constant.
unsafe impl<T: Element> Element for Box<T> {
    const DEVICE_TYPE: &'static Type = &Type::pointer(Pointer::One { nullable: false }, type_of::<T>);

    type DeviceShape = Owned<T::DeviceShape>;
    type DevicePath = T::DevicePath;
    type DeviceColumns = At<[Self]>;

    #[inline(always)]
    fn pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> Walk {
        sink.point(slot, slice::from_ref(&**this), Form::One)
    }

    #[inline(always)]
    fn unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> Walk {
        let region = reader.locate(source, T::DEVICE_TYPE, 1, None)?;
        reader.follow(source, region, slice::from_mut(&mut **this), Form::One)
    }

    #[inline]
    fn blank(enums: u32) -> Option<Self> {
        blank::boxed(enums)
    }
}

// SAFETY: it claims neither constant.
unsafe impl<T: Element> Element for &T {
    const DEVICE_TYPE: &'static Type = Box::<T>::DEVICE_TYPE;

    type DeviceShape = Borrowed;
    type DevicePath = T::DevicePath;
    type DeviceColumns = At<[Box<T>]>;

    #[inline(always)]
    fn pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> Walk {
        sink.point(slot, slice::from_ref(*this), Form::One)
    }
}
