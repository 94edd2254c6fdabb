//! `#[device(soa)]`: a pointer to columns, the number of records, and the length of a column.

use std::ops::RangeBounds;

use super::slice::{Sequence, range_turn};
use crate::error::Walk;
use crate::image::route::{Path, Table, Turn};
use crate::image::{Element, Reader, Sink, Slot, Source, type_of};
use crate::layout::{Extent, Form, Pointer, Type, WORD};

pub const fn describe<V: Sequence>() -> &'static Type {
    const { &Type::pointer(Pointer::Table, type_of::<V::Item>) }
}

#[inline]
pub fn pack<'v, V: Sequence>(records: &'v V, slot: &Slot, sink: &mut impl Sink<'v>) -> Walk {
    let len = records.items().len();
    sink.put_word(slot.offset + WORD, len);
    sink.put_word(slot.offset + 2 * WORD, Extent::of(V::Item::DEVICE_TYPE, len, Form::Table).rows);
    sink.point(slot, records.items(), Form::Table)
}

#[inline]
pub fn unpack<'v>(records: &'v mut impl Sequence, source: &Source, reader: &mut Reader<'v, '_>) -> Walk {
    records.follow(source, source.word(1), Some(source.word(2)), reader)
}

impl<T: Element> Table<T> {
    /// One record, gathered from its columns.
    pub fn at(&self, index: usize) -> T::DevicePath {
        Path::turn(self, Turn::Index(index))
    }

    /// Some consecutive records.
    pub fn range(&self, range: impl RangeBounds<usize>) -> T::DeviceColumns {
        Path::turn(self, range_turn(range))
    }
}
