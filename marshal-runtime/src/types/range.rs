//! Ranges: structs of their ends.

use std::mem::{self, MaybeUninit};
use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

use super::record::{builtin, record};
use crate::error::Walk;
use crate::image::route::At;
use crate::image::unpack::{Blanks, Pile, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::{Reach, Type};

record!([T] Range<T>, builtin!("Range", T), 1, { 0 start start: T, 1 end end: T });
record!([T] RangeFrom<T>, builtin!("RangeFrom", T), 1, { 0 start start: T });
record!([T] RangeTo<T>, builtin!("RangeTo", T), 1, { 0 end end: T });
record!([T] RangeToInclusive<T>, builtin!("RangeToInclusive", T), 1, { 0 end end: T });

// SAFETY: it claims neither constant, and a conversion of flat parts finishes at once.
unsafe impl<T: Element> Element for RangeInclusive<T> {
    const MARSHAL_TYPE: &'static Type =
        &Type::record(builtin!("RangeInclusive", T), Range::<T>::MARSHAL_TYPE.members(), 1);

    type MarshalShape = T::MarshalShape;
    type DevicePath = At<Self>;
    type MarshalColumns = At<[Self]>;

    #[inline]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> Walk {
        if let Bound::Excluded(_) = this.end_bound() {
            let reason = "it has been iterated to its end, which its `start` and `end` alone cannot show";
            return Err(sink.refuse(slot, reason.to_owned()));
        }
        T::marshal_pack(this.start(), &slot.member(const { Self::MARSHAL_TYPE.members()[0] }), sink)?;
        T::marshal_pack(this.end(), &slot.member(const { Self::MARSHAL_TYPE.members()[1] }), sink)
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> Walk {
        let blank = reader.create(source, Self::MARSHAL_TYPE, Blanks::value)?;
        let (start, end) = mem::replace(this, blank).into_inner();
        reader.convert(source, start..end, |ends, _| {
            *this = ends.start..=ends.end;
            Ok(())
        })
    }

    fn marshal_blank(place: &mut MaybeUninit<Self>, blanks: &mut Blanks) {
        place.write(blanks.value()..=blanks.value());
    }

    fn marshal_shed<'v>(this: &mut Self, pile: &mut Pile<'v, '_>)
    where
        Self: 'v,
    {
        if Reach::of(T::MARSHAL_TYPE).is_recursive && pile.blanks.can_create(T::MARSHAL_TYPE) {
            let (start, end) = mem::replace(this, pile.blanks.value()).into_inner();
            pile.enter(&mut [start, end]);
        }
    }
}
