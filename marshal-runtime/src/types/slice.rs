//! `Vec<T>`, `Box<[T]>` and `&[T]`: a pointer and a length.

use std::mem::{self, MaybeUninit};
use std::ops::RangeBounds;

use crate::error::BoxedResult;
use crate::image::route::{At, Turn, turn};
use crate::image::shape::{Borrowed, Owned};
use crate::image::tuning::prefetch;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{HostLayout, Pointer, Type, WORD};

mod sealed {
    /// Seals `OwnedSlice`, whose methods get the `Reader`, which must stay inside this crate.
    pub trait Owned {}

    impl<T> Owned for Vec<T> {}
    impl<T> Owned for Box<[T]> {}
}

/// An owned array, whose length read-back can change.
#[diagnostic::on_unimplemented(
    message = "`len`, `soa` and `capacity` apply to a `Vec<T>` or a `Box<[T]>`, not to `{Self}`",
    note = "a raw pointer takes `#[device(unsafe(len = ...))]`"
)]
pub trait OwnedSlice: Element + sealed::Owned {
    type Item: Element;
    /// As [`Element`]'s.
    const MARSHAL_IS_SUPPORTED: bool = true;

    fn items(&self) -> &[Self::Item];

    fn resized(&mut self, len: usize, source: &Source, reader: &mut Reader)
    -> BoxedResult<&mut [Self::Item]>;

    /// Reads what the pointer in `source` leads to: a table if it has a `stride`, else an array.
    #[inline(always)]
    fn follow<'v>(
        &'v mut self,
        source: &Source,
        len: usize,
        stride: Option<usize>,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult {
        let region = reader.locate(source, Self::Item::MARSHAL_TYPE, len, stride)?;
        let items = self.resized(len, source, reader)?;
        reader.follow(source, region, items)
    }
}

impl<T: Element> OwnedSlice for Vec<T> {
    type Item = T;

    fn items(&self) -> &[T] {
        self
    }

    #[inline(always)]
    fn resized(&mut self, len: usize, source: &Source, reader: &mut Reader) -> BoxedResult<&mut [T]> {
        reader.resize(source, self, len)?;
        Ok(self)
    }
}

impl<T: Element> OwnedSlice for Box<[T]> {
    type Item = T;

    fn items(&self) -> &[T] {
        self
    }

    fn resized(&mut self, len: usize, source: &Source, reader: &mut Reader) -> BoxedResult<&mut [T]> {
        let mut items = mem::take(self).into_vec();
        let outcome = reader.resize(source, &mut items, len);
        *self = items.into_boxed_slice();
        outcome.map(|()| &mut **self)
    }
}

macro_rules! slice {
    ($slice:ty $(: $borrowed:ident)?, $shape:ty $(, $owned:ident)?) => {
        // SAFETY: both constants are false, and a pointer is not flat. `marshal_placeholder` writes an empty
        // array, or for a borrowed type is the default, which panics.
        unsafe impl<T: Element> Element for $slice {
            const MARSHAL_TYPE: &'static Type = &Type::pointer(Pointer::Slice { shared: false }, type_of::<T>)$(.$borrowed())?;

            type MarshalShape = $shape;
            type DevicePath = At<[T]>;
            type MarshalColumns = At<[Vec<T>]>;

            #[inline(always)]
            fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                sink.put_word(slot.offset + WORD, this.len());
                sink.point(slot, &this[..])
            }

            $(
                const MARSHAL_HOST_LAYOUT: &'static HostLayout = &prefetch::owner::<Self>(!T::MARSHAL_TYPE.flat);

                #[inline(always)]
                fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                    this.follow(source, source.word(1), None, reader)
                }

                #[inline(always)]
                fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                    place.write($owned::default());
                }

                fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                    if const { !T::MARSHAL_TYPE.flat } && drop_stack.is_deep() && !this.is_empty() {
                        drop_stack.push_owner(mem::take(this));
                    } else {
                        drop_stack.enter(this.iter_mut());
                    }
                }
            )?
        }
    };
}

slice!(Vec<T>, Owned<T::MarshalShape>, Vec);
slice!(Box<[T]>, Owned<T::MarshalShape>, Box);
slice!(&[T]: borrowed, Borrowed);
slice!([T], Borrowed);

impl<T: Element> At<[T]> {
    /// One element.
    pub fn at(&self, index: usize) -> T::DevicePath {
        turn(self, Turn::Index(index))
    }

    /// Some consecutive elements.
    pub fn range(&self, range: impl RangeBounds<usize>) -> Self {
        turn(self, range_turn(range))
    }
}

pub fn range_turn(range: impl RangeBounds<usize>) -> Turn {
    Turn::Range(range.start_bound().cloned(), range.end_bound().cloned())
}
