//! `[T; N]`.

use std::mem::MaybeUninit;
use std::ops::RangeBounds;

use super::slice::range_turn;
use crate::error::{BoxedResult, Step};
use crate::image::route::{ArrayTable, At, Turn, turn};
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, as_bytes, as_bytes_mut};
use crate::layout::{HostLayout, Type};

// SAFETY: on host and device an array is just its elements in order, so `T`'s constants hold for it.
// `marshal_placeholder` writes each element. A flat array has flat elements or none, and unpacks only those.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const MARSHAL_TYPE: &'static Type = &Type::array(T::MARSHAL_TYPE, N);
    const MARSHAL_PACKS_AS_IS: bool = T::MARSHAL_PACKS_AS_IS;
    const MARSHAL_HOST_LAYOUT: &'static HostLayout = &HostLayout::Array(T::MARSHAL_HOST_LAYOUT);
    const MARSHAL_ZERO_IS_VALID: bool = T::MARSHAL_ZERO_IS_VALID;

    type MarshalShape = T::MarshalShape;
    type DevicePath = At<Self>;
    type MarshalColumns = ArrayTable<Self>;

    #[inline(always)]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        if let Some(bytes) = as_bytes(this) {
            sink.put(slot.offset, bytes);
        } else if S::WRITES || !T::MARSHAL_TYPE.flat {
            for (index, item) in this.iter().enumerate() {
                T::marshal_pack(
                    item,
                    &slot.part(index * T::MARSHAL_TYPE.size, Some(Step::Index(index))),
                    sink,
                )?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        let ty = T::MARSHAL_TYPE;
        match as_bytes_mut(this) {
            Ok(memory) => memory.copy_from_slice(source.bytes),
            Err(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    T::marshal_unpack(
                        item,
                        &source.part(index * ty.size, ty, Some(Step::Index(index))),
                        reader,
                    )?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn marshal_placeholder(place: &mut MaybeUninit<Self>, placeholders: &mut Placeholders) {
        // SAFETY: `MaybeUninit<[T; N]>` has the layout of `[MaybeUninit<T>; N]`.
        placeholders.write(unsafe { &mut *place.as_mut_ptr().cast::<[MaybeUninit<T>; N]>() });
    }

    fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>)
    where
        Self: 'v,
    {
        drop_stack.enter(this);
    }
}

impl<T: Element, const N: usize> At<[T; N]> {
    /// One element.
    pub fn at(&self, index: usize) -> T::DevicePath {
        turn(self, Turn::Index(index))
    }

    /// Some consecutive elements.
    pub fn range(&self, range: impl RangeBounds<usize>) -> At<[T]> {
        turn(self, range_turn(range))
    }
}

impl<T: Element, const N: usize> ArrayTable<[T; N]> {
    /// The column that holds this element of every record's array.
    pub fn at(&self, index: usize) -> T::MarshalColumns {
        turn(self, Turn::Column(index))
    }

    /// The arrays of some consecutive records.
    pub fn range(&self, range: impl RangeBounds<usize>) -> Self {
        turn(self, range_turn(range))
    }
}
