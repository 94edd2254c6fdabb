//! `Result<T, E>`: what the derive would make of it.

#![allow(non_snake_case, reason = "a path names a variant as the enum does")]

use std::mem::MaybeUninit;

use super::enums::{self, Variants};
use super::record::builtin;
use crate::error::BoxedResult;
use crate::image::route::{At, Turn, turn};
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::{Member, Name, Type, Variant};

const TAG: &Type = i32::MARSHAL_TYPE;

const fn variant<T: Element>(tag: i128, name: &'static str) -> Variant {
    let body = const { &Type::record(Name::NONE, <(T,)>::MARSHAL_TYPE.members(), 1) };
    Variant { tag, body: Member::new(name, None, body) }
}

// SAFETY: both constants are false, and `marshal_placeholder` writes a variant. The result is flat only if both its types
// are, and only their `marshal_unpack` can leave a borrow with the reader.
unsafe impl<T: Element, E: Element> Element for Result<T, E> {
    const MARSHAL_TYPE: &'static Type = &Type::choice(
        Name { builtin: false, ..builtin!("Result", T, E) },
        TAG,
        const { &Variant::place(TAG, [variant::<T>(0, "Ok"), variant::<E>(1, "Err")]) },
        1,
    )
    .moved_as::<Self>();

    type MarshalShape = (T::MarshalShape, E::MarshalShape);
    type DevicePath = At<Self>;
    type MarshalColumns = At<[Self]>;

    #[inline]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        enums::pack_tag(this, slot, sink);
        let body = Self::MARSHAL_TYPE.variants()[Self::variant(this)].body;
        match this {
            Ok(value) => T::marshal_pack_member(value, body.ty.members(), 0, &slot.member(body), sink),
            Err(error) => E::marshal_pack_member(error, body.ty.members(), 0, &slot.member(body), sink),
        }
    }

    #[inline]
    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        enums::unpack_tag(this, source, reader)?;
        let body = Self::MARSHAL_TYPE.variants()[Self::variant(this)].body;
        match this {
            Ok(value) => T::marshal_unpack_member(value, body.ty.members(), 0, &source.member(body), reader),
            Err(error) => E::marshal_unpack_member(error, body.ty.members(), 0, &source.member(body), reader),
        }
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, placeholders: &mut Placeholders) {
        enums::placeholder(place, placeholders);
    }

    fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>)
    where
        Self: 'v,
    {
        match this {
            Ok(value) => T::marshal_detach_children(value, drop_stack),
            Err(error) => E::marshal_detach_children(error, drop_stack),
        }
    }
}

impl<T: Element, E: Element> Variants for Result<T, E> {
    #[inline(always)]
    fn variant(this: &Self) -> usize {
        this.is_err().into()
    }

    fn placeholder_variant(variant: usize, placeholders: &mut Placeholders) -> Self {
        if variant == 0 { Ok(placeholders.value()) } else { Err(placeholders.value()) }
    }
}

impl<T: Element, E: Element> At<Result<T, E>> {
    /// The variant, which the device must hold. Its `_0` is the value.
    pub fn Ok(&self) -> At<(T,)> {
        turn(self, Turn::Variant(0))
    }

    /// As [`Ok`](Self::Ok).
    pub fn Err(&self) -> At<(E,)> {
        turn(self, Turn::Variant(1))
    }
}
