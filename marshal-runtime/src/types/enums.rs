//! The code that all derived enums share.

use std::mem::MaybeUninit;

use crate::error::BoxedResult;
use crate::image::unpack::placeholder::moving;
use crate::image::unpack::{Placeholders, Reader, dismantle};
use crate::image::{Element, Sink, Slot, Source, variant_in};
use crate::layout::Kind;

/// Variants are numbered in the order of their declaration.
pub trait Variants: Element + Sized {
    fn variant(this: &Self) -> usize;

    /// As [`Element::marshal_placeholder`], for one variant.
    fn placeholder_variant(variant: usize, placeholders: &mut Placeholders) -> Self;
}

const fn tag_size<T: Variants>() -> usize {
    match T::MARSHAL_TYPE.kind {
        Kind::Enum { tag, .. } => tag.size,
        _ => panic!("only enums have variants"),
    }
}

#[inline(always)]
pub fn pack_tag<'v, T: Variants>(this: &T, slot: &Slot, sink: &mut impl Sink<'v>) {
    let tag = T::MARSHAL_TYPE.variants()[T::variant(this)].tag;
    sink.put(slot.offset, &tag.to_le_bytes()[..const { tag_size::<T>() }]);
}

/// Switches `this` to the variant that `source` holds. If it is that variant already, it keeps its fields.
#[inline(always)]
pub fn unpack_tag<T: Variants>(this: &mut T, source: &Source, reader: &mut Reader) -> BoxedResult {
    let variant = variant_in(T::MARSHAL_TYPE.variants(), &source.bytes[..const { tag_size::<T>() }]);
    let variant = variant.map_err(|reason| reader.refuse(source, reason))?;
    if variant != T::variant(this) {
        reader.create(source, T::MARSHAL_TYPE.variants()[variant].body.ty, |placeholders| {
            placeholders.refund(T::MARSHAL_TYPE.variants()[T::variant(this)].body.ty);
            dismantle(std::slice::from_mut(this), placeholders);
            moving::<T, _>(|| *this = T::placeholder_variant(variant, placeholders));
        })?;
    }
    Ok(())
}

#[inline]
pub fn placeholder<T: Variants>(place: &mut MaybeUninit<T>, placeholders: &mut Placeholders) {
    let variant = placeholders.variant(T::MARSHAL_TYPE);
    moving::<T, _>(|| _ = place.write(T::placeholder_variant(variant, placeholders)));
}
