//! `VecDeque<T>`: a slice, from its front to its back.

use std::collections::VecDeque;
use std::mem::{self, MaybeUninit};
use std::ops::Range;

use crate::error::BoxedResult;
use crate::image::pack::{Items, pack_flat};
use crate::image::route::At;
use crate::image::shape::Owned;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::{Type, WORD};

impl<'v, T: Element> Items<'v> for &'v VecDeque<T> {
    const TYPE: &'static Type = T::MARSHAL_TYPE;

    fn len(&self) -> usize {
        VecDeque::len(self)
    }

    fn address(&self) -> usize {
        self.as_slices().0.as_ptr().addr()
    }

    #[inline(always)]
    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        T::marshal_pack(&self[row], slot, sink)
    }

    fn pack_flat(&self, rows: Range<usize>, bytes: &mut [u8]) -> BoxedResult {
        let (front, back) = self.as_slices();
        let back = &back[rows.start.saturating_sub(front.len())..rows.end.saturating_sub(front.len())];
        let front = &front[rows.start.min(front.len())..rows.end.min(front.len())];
        let (first, second) = bytes.split_at_mut(front.len() * Self::TYPE.size);
        pack_flat(front, first).and_then(|()| pack_flat(back, second))
    }
}

// SAFETY: both constants are false, `marshal_placeholder` writes an empty deque, and a pointer is not flat.
unsafe impl<T: Element> Element for VecDeque<T> {
    const MARSHAL_TYPE: &'static Type = Vec::<T>::MARSHAL_TYPE;

    type MarshalShape = Owned<T::MarshalShape>;
    type DevicePath = At<[T]>;
    type MarshalColumns = At<[Self]>;

    #[inline]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.put_word(slot.offset + WORD, this.len());
        sink.point(slot, this)
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        let region = reader.locate(source, T::MARSHAL_TYPE, source.word(1), None)?;
        let mut items = Vec::from(mem::take(this));
        let resized = reader.resize(source, &mut items, region.len);
        *this = items.into();
        resized.and_then(|()| reader.follow(source, region, this.make_contiguous()))
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        place.write(Self::new());
    }

    fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>)
    where
        Self: 'v,
    {
        if !T::MARSHAL_TYPE.flat && !this.is_empty() {
            drop_stack.push(mem::take(this), |mut items, drop_stack| drop_stack.enter(&mut items));
        }
    }
}
