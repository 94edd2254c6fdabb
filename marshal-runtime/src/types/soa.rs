//! `#[device(soa)]`: a pointer to columns, the number of records, and the length of a column.

use std::ops::RangeBounds;

use super::slice::{OwnedSlice, range_turn};
use crate::error::BoxedResult;
use crate::image::pack::items::Contiguous;
use crate::image::route::{Table, Turn, turn};
use crate::image::unpack::Reader;
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Extent, Form, Pointer, Type, WORD};

struct Records<'v, T>(&'v [T]);

impl<'v, T: Element> Contiguous<'v> for Records<'v, T> {
    type Item = T;
    const FORM: Form = Form::Table;

    #[inline(always)]
    fn slice(&self) -> &'v [T] {
        self.0
    }
}

pub const fn describe<V: OwnedSlice>() -> &'static Type {
    const { &Type::pointer(Pointer::Table, type_of::<V::Item>) }
}

#[inline]
pub fn pack<'v, V: OwnedSlice>(records: &'v V, slot: &Slot, sink: &mut impl Sink<'v>) -> BoxedResult {
    let len = records.items().len();
    sink.put_word(slot.offset + WORD, len);
    sink.put_word(slot.offset + 2 * WORD, Extent::of(V::Item::MARSHAL_TYPE, len, Form::Table).rows);
    sink.point(slot, Records(records.items()))
}

#[inline]
pub fn unpack<'v, V: OwnedSlice>(
    records: &'v mut V,
    source: &Source,
    reader: &mut Reader<'v, '_>,
) -> BoxedResult {
    records.follow(source, source.word(1), Some(source.word(2)), reader)
}

impl<T: Element> Table<T> {
    /// One record, gathered from its columns.
    pub fn at(&self, index: usize) -> T::DevicePath {
        turn(self, Turn::Index(index))
    }

    /// Some consecutive records.
    pub fn range(&self, range: impl RangeBounds<usize>) -> T::MarshalColumns {
        turn(self, range_turn(range))
    }
}
