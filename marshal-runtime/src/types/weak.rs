//! `Weak<T>`: a pointer to what an `Arc` in the same value holds, or null.

use std::mem::MaybeUninit;
use std::sync::Weak;

use crate::error::BoxedResult;
use crate::image::pack::Referent;
use crate::image::pack::items::One;
use crate::image::route::At;
use crate::image::shape::Shared;
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Pointer, Reference, Type};

// SAFETY: both constants are false, `marshal_placeholder` writes a dangling `Weak`, and a pointer is not flat.
unsafe impl<T: Element> Element for Weak<T> {
    const MARSHAL_TYPE: &'static Type = &Type::pointer(Pointer::Reference(Reference::Weak), type_of::<T>);

    type MarshalShape = Shared<T, ()>;
    type DevicePath = At<Self>;
    type MarshalColumns = At<[Self]>;

    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        if this.strong_count() == 0 {
            return Ok(());
        }
        sink.refer(slot, Referent::Weak(this.as_ptr().addr(), typeid::of::<One<T>>()))
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.follow_weak(source, this)
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        place.write(Self::new());
    }
}
