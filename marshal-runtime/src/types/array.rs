//! `[T; N]`.

use std::mem::MaybeUninit;
use std::ops::RangeBounds;

use super::slice::range_turn;
use crate::error::{Step, Walk};
use crate::image::route::{ArrayTable, At, Path, Turn};
use crate::image::unpack::{Blanks, Pile, Reader};
use crate::image::{Element, Sink, Slot, Source, as_bytes, as_bytes_mut};
use crate::layout::Type;

// SAFETY: an array has no bytes but its elements', in order, on both sides, and `blank` writes each.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const DEVICE_TYPE: &'static Type = &Type::array(T::DEVICE_TYPE, N);
    const PACKS_AS_IS: bool = T::PACKS_AS_IS;
    const ZERO_IS_VALID: bool = T::ZERO_IS_VALID;

    type DeviceShape = T::DeviceShape;
    type DevicePath = At<Self>;
    type DeviceColumns = ArrayTable<Self>;

    #[inline(always)]
    fn pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> Walk {
        if let Some(bytes) = as_bytes(this) {
            sink.put(slot.offset, bytes);
        } else if S::WRITES || !T::DEVICE_TYPE.flat {
            for (index, item) in this.iter().enumerate() {
                T::pack(item, &slot.part(index * T::DEVICE_TYPE.size, Some(Step::Index(index))), sink)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> Walk {
        let ty = T::DEVICE_TYPE;
        match as_bytes_mut(this) {
            Ok(memory) => memory.copy_from_slice(source.bytes),
            Err(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    T::unpack(item, &source.part(index * ty.size, ty, Some(Step::Index(index))), reader)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn blank(place: &mut MaybeUninit<Self>, blanks: &mut Blanks) {
        let items: &mut [MaybeUninit<T>; N] = place.as_mut();
        blanks.write(items);
    }

    fn shed<'v>(this: &mut Self, pile: &mut Pile<'v, '_>)
    where
        Self: 'v,
    {
        pile.enter(this);
    }
}

impl<T: Element, const N: usize> At<[T; N]> {
    /// One element.
    pub fn at(&self, index: usize) -> T::DevicePath {
        Path::turn(self, Turn::Index(index))
    }

    /// Some consecutive elements.
    pub fn range(&self, range: impl RangeBounds<usize>) -> At<[T]> {
        Path::turn(self, range_turn(range))
    }
}

impl<T: Element, const N: usize> ArrayTable<[T; N]> {
    /// The column that holds this element of every record's array.
    pub fn at(&self, index: usize) -> T::DeviceColumns {
        Path::turn(self, Turn::Column(index))
    }

    /// The arrays of some consecutive records.
    pub fn range(&self, range: impl RangeBounds<usize>) -> Self {
        Path::turn(self, range_turn(range))
    }
}
