//! `Option<T>`: a nullable pointer if `T` is a `Box` or another non-null pointer, else a flag and a value.

use std::mem::MaybeUninit;

use crate::error::BoxedResult;
use crate::image::route::{At, Turn, turn};
use crate::image::unpack::placeholder::moving;
use crate::image::unpack::{DropStack, Placeholders, Reader, dismantle};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::{Kind, Type};

const fn has_flag<T: Element>() -> bool {
    matches!(Option::<T>::MARSHAL_TYPE.kind, Kind::Optional(_))
}

const fn value_offset<T: Element>() -> usize {
    if has_flag::<T>() { T::MARSHAL_TYPE.align } else { 0 }
}

// SAFETY: both constants are false, and `marshal_placeholder` writes `None`. The option is flat only if `T`
// is, and only `T::marshal_unpack` can leave a borrow with the reader.
unsafe impl<T: Element> Element for Option<T> {
    const MARSHAL_TYPE: &'static Type = &Type::option(T::MARSHAL_TYPE).moved_as::<Self>();

    type MarshalShape = T::MarshalShape;
    type DevicePath = At<Self>;
    type MarshalColumns = At<[Self]>;

    #[inline(always)]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        let Some(value) = this else { return Ok(()) };
        if const { has_flag::<T>() } {
            bool::marshal_pack(&true, slot, sink)?;
        }
        T::marshal_pack(value, &slot.inner(const { value_offset::<T>() }), sink)
    }

    #[inline(always)]
    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        let present = match source.bytes[0] {
            _ if const { !has_flag::<T>() } => source.word(0) != 0,
            flag @ 0..=1 => flag == 1,
            flag => {
                return Err(
                    reader.refuse(source, format!("its `has_value` is {flag}, which is not a valid `bool`"))
                );
            }
        };
        if present && this.is_none() {
            reader.create(source, T::MARSHAL_TYPE, |placeholders| {
                moving::<T, _>(|| *this = Some(placeholders.value()))
            })?;
        } else if !present && this.is_some() {
            dismantle(this.as_mut_slice(), &mut reader.placeholders);
            moving::<T, _>(|| *this = None);
        }
        let Some(value) = this else { return Ok(()) };
        T::marshal_unpack(value, &source.inner(const { value_offset::<T>() }, T::MARSHAL_TYPE), reader)
    }

    #[inline(always)]
    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        moving::<T, _>(|| _ = place.write(None));
    }

    fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>)
    where
        Self: 'v,
    {
        drop_stack.enter(this);
    }
}

impl<T: Element> At<Option<T>> {
    /// The value, which must be there.
    pub fn some(&self) -> T::DevicePath {
        turn(self, Turn::Some)
    }
}
