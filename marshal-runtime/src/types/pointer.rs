//! `Box<T>` and `&T`: a pointer that is never null.

use std::mem::{self, MaybeUninit};
use std::slice;

use crate::error::BoxedResult;
use crate::image::pack::items::One;
use crate::image::route::At;
use crate::image::shape::{Borrowed, Owned};
use crate::image::tuning::prefetch;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{HostLayout, Pointer, Type};

/// Reads the one element that the pointer in `source` leads to.
#[inline(always)]
pub fn follow_one<'v, T: Element>(
    target: &'v mut T,
    source: &Source,
    reader: &mut Reader<'v, '_>,
) -> BoxedResult {
    let region = reader.locate(source, T::MARSHAL_TYPE, 1, None)?;
    reader.follow_as::<T, true>(source, region, slice::from_mut(target))
}

// SAFETY: both constants are false, `marshal_placeholder` writes a box, and a pointer is not flat.
unsafe impl<T: Element> Element for Box<T> {
    const MARSHAL_TYPE: &'static Type =
        &Type::pointer(Pointer::One { nullable: false, shared: false }, type_of::<T>);
    const MARSHAL_HOST_LAYOUT: &'static HostLayout = &prefetch::owner::<Self>(!T::MARSHAL_TYPE.flat);

    type MarshalShape = Owned<T::MarshalShape>;
    type DevicePath = T::DevicePath;
    type MarshalColumns = At<[Self]>;

    #[inline(always)]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.point(slot, One(&**this))
    }

    #[inline(always)]
    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        follow_one(&mut **this, source, reader)
    }

    #[inline]
    fn marshal_placeholder(place: &mut MaybeUninit<Self>, placeholders: &mut Placeholders) {
        place.write(placeholders.boxed());
    }

    fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>)
    where
        Self: 'v,
    {
        if !T::MARSHAL_TYPE.flat
            && drop_stack.is_deep()
            && drop_stack.placeholders.can_create(T::MARSHAL_TYPE)
        {
            let whole = mem::replace(this, drop_stack.placeholders.boxed());
            drop_stack.push_owner(whole);
        } else {
            drop_stack.enter([&mut **this]);
        }
    }
}

// SAFETY: both constants are false, the default `marshal_placeholder` panics, and a pointer is not flat.
unsafe impl<T: Element> Element for &T {
    const MARSHAL_TYPE: &'static Type = &Box::<T>::MARSHAL_TYPE.borrowed();

    type MarshalShape = Borrowed;
    type DevicePath = T::DevicePath;
    type MarshalColumns = At<[Box<T>]>;

    #[inline(always)]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.point(slot, One(*this))
    }
}
