//! Ranges: structs of their ends.

use std::mem::{self, MaybeUninit};
use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

use super::record::{builtin, record};
use crate::error::BoxedResult;
use crate::image::route::At;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::{Reach, Type};

record!([T] Range<T>, builtin!("Range", T), 1, { 0 start start: T, 1 end end: T });
record!([T] RangeFrom<T>, builtin!("RangeFrom", T), 1, { 0 start start: T });
record!([T] RangeTo<T>, builtin!("RangeTo", T), 1, { 0 end end: T });
record!([T] RangeToInclusive<T>, builtin!("RangeToInclusive", T), 1, { 0 end end: T });

// SAFETY: both constants are false, and `marshal_placeholder` writes a range. If the type is flat, so is
// `Range<T>`, and `convert` then finishes at once and keeps no borrow.
unsafe impl<T: Element> Element for RangeInclusive<T> {
    const MARSHAL_TYPE: &'static Type =
        &Type::record(builtin!("RangeInclusive", T), Range::<T>::MARSHAL_TYPE.members(), 1);

    type MarshalShape = T::MarshalShape;
    type DevicePath = At<Self>;
    type MarshalColumns = At<[Self]>;

    #[inline]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        if let Bound::Excluded(_) = this.end_bound() {
            let reason = "it has been iterated to its end, which its `start` and `end` alone cannot show";
            return Err(sink.refuse(slot, reason.to_owned()));
        }
        T::marshal_pack(this.start(), &slot.member(const { Self::MARSHAL_TYPE.members()[0] }), sink)?;
        T::marshal_pack(this.end(), &slot.member(const { Self::MARSHAL_TYPE.members()[1] }), sink)
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        let placeholder = reader.create(source, Self::MARSHAL_TYPE, Placeholders::value)?;
        let (start, end) = mem::replace(this, placeholder).into_inner();
        reader.convert(source, start..end, |ends, _, _| {
            *this = ends.start..=ends.end;
            Ok(())
        })
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, placeholders: &mut Placeholders) {
        place.write(placeholders.value()..=placeholders.value());
    }

    fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>)
    where
        Self: 'v,
    {
        if Reach::of(T::MARSHAL_TYPE).is_recursive && drop_stack.placeholders.can_create(T::MARSHAL_TYPE) {
            let (start, end) = mem::replace(this, drop_stack.placeholders.value()).into_inner();
            drop_stack.enter(&mut [start, end]);
        }
    }
}
