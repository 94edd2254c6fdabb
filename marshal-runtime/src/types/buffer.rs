//! `#[device(capacity = ...)]`: a pointer, a length that kernels add to, and a capacity.

use super::bare::Length;
use super::slice::OwnedSlice;
use crate::error::BoxedResult;
use crate::image::pack::items::Contiguous;
use crate::image::unpack::Reader;
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Form, MOST_ROOM_BYTES, Pointer, Type, WORD};

struct Room<'v, T>(&'v [T], usize);

impl<'v, T: Element> Contiguous<'v> for Room<'v, T> {
    type Item = T;
    const FORM: Form = Form::Buffer;

    #[inline(always)]
    fn slice(&self) -> &'v [T] {
        self.0
    }

    #[inline(always)]
    fn capacity(&self) -> usize {
        self.1
    }
}

#[inline]
pub(super) fn check_room(ty: &Type, len: usize) -> Result<(), String> {
    match len.saturating_mul(ty.size) {
        0..=MOST_ROOM_BYTES => Ok(()),
        _ => Err(format!(
            "it asks for {len} elements of {} byte(s), which is over the limit of 16 TiB",
            ty.size
        )),
    }
}

pub const fn describe<V: OwnedSlice>() -> &'static Type {
    const { &Type::pointer(Pointer::Buffer, type_of::<V::Item>) }
}

#[inline]
pub fn pack<'v, V: OwnedSlice>(
    array: &'v V,
    capacity: impl Length,
    slot: &Slot,
    sink: &mut impl Sink<'v>,
) -> BoxedResult {
    let items = array.items();
    let Some(room) = capacity.try_into().ok().filter(|&room| room >= items.len()) else {
        return Err(
            sink.refuse(slot, format!("it has {} elements, but its capacity is {capacity}", items.len()))
        );
    };
    check_room(V::Item::MARSHAL_TYPE, room).map_err(|reason| sink.refuse(slot, reason))?;
    sink.put_word(slot.offset + WORD, items.len());
    sink.put_word(slot.offset + 2 * WORD, room);
    sink.point(slot, Room(items, room))
}

#[inline]
pub fn unpack<'v, V: OwnedSlice>(
    array: &'v mut V,
    source: &Source,
    reader: &mut Reader<'v, '_>,
) -> BoxedResult {
    array.follow(source, reader.buffer_len(source), None, reader)
}
