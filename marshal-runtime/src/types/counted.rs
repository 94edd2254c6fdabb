//! `#[device(len = ...)]`: a bare pointer, whose length is an expression over the fields beside it.

use std::any::type_name;
use std::fmt::Display;

use super::slice::Sequence;
use crate::error::Walk;
use crate::image::shape::PointerFree;
use crate::image::unpack::{Reader, unpack_flat};
use crate::image::{Sink, Slot, Source, type_of};
use crate::layout::{Count, Holder, Kind, Member, Pointer, Type};

/// The type of a `len` or `capacity` expression.
#[diagnostic::on_unimplemented(message = "a `len` or `capacity` must be an integer, not `{Self}`")]
pub trait Length: Copy + Display + TryInto<usize> + TryFrom<usize> {
    #[inline(always)]
    fn elements(self) -> Result<usize, String> {
        self.try_into().map_err(|_| format!("its count is {self}, which is not a length"))
    }
}

macro_rules! lengths {
    ($($integer:ty)*) => { $(impl Length for $integer {})* };
}

lengths!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

pub const fn describe<V: Sequence>(count: Count) -> Type {
    Type::pointer(Pointer::Counted(count, Holder::Owned), type_of::<V::Item>)
}

/// The device's value of a field that a `len` expression names.
#[inline(always)]
pub fn peek<T: PointerFree>(record: &[u8], member: &Member) -> Result<T, String> {
    unpack_flat(&record[member.offset..][..member.ty.size])
}

#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn pack<'v, L: Length>(
    array: &'v impl Sequence,
    count: L,
    slot: &Slot,
    sink: &mut impl Sink<'v>,
) -> Walk {
    let len = array.items().len();
    if count.try_into().ok() != Some(len) {
        return Err(sink.refuse(slot, disagreement(len, count)));
    }
    sink.point(slot, array.items())
}

#[cold]
fn disagreement<L: Length>(len: usize, count: L) -> String {
    match L::try_from(len) {
        Ok(_) => format!("it has {len} elements, but its count is {count}; make them agree"),
        Err(_) => {
            format!("it has {len} elements, which does not fit its count's type, `{}`", type_name::<L>())
        }
    }
}

/// The length that the device has for member `index` of `record`, a struct of type `ty`.
#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn device_len(record: &Source, ty: &Type, index: usize, reader: &Reader) -> Walk<usize> {
    let member = ty.members()[index];
    let Kind::Pointer(Pointer::Counted(count, _), _) = member.ty.kind else {
        unreachable!("the derive asks only for counted members")
    };
    count.of(record.bytes, ty.members()).map_err(|reason| reader.refuse(&record.member(member), reason))
}

#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn unpack<'v>(
    array: &'v mut impl Sequence,
    len: usize,
    source: &Source,
    reader: &mut Reader<'v, '_>,
) -> Walk {
    array.follow(source, len, None, reader)
}
