//! The part of a derived enum that is the same for all.

use std::mem::MaybeUninit;

use crate::error::Walk;
use crate::image::unpack::blank::moving;
use crate::image::unpack::{Blanks, Reader, dismantle};
use crate::image::{Element, Sink, Slot, Source, variant_in};
use crate::layout::Kind;

/// Variants are numbered in the order of their declaration.
pub trait Variants: Element + Sized {
    fn variant(this: &Self) -> usize;

    /// As [`Element::marshal_blank`], for one variant.
    fn blank_variant(variant: usize, blanks: &mut Blanks) -> Self;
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

/// Makes `this` the variant that `source` holds, keeping its fields if it is that already.
#[inline(always)]
pub fn unpack_tag<T: Variants>(this: &mut T, source: &Source, reader: &mut Reader) -> Walk {
    let variant = variant_in(T::MARSHAL_TYPE.variants(), &source.bytes[..const { tag_size::<T>() }]);
    let variant = variant.map_err(|reason| reader.refuse(source, reason))?;
    if variant != T::variant(this) {
        reader.create(source, T::MARSHAL_TYPE.variants()[variant].body.ty, |blanks| {
            blanks.refund(T::MARSHAL_TYPE.variants()[T::variant(this)].body.ty);
            dismantle(std::slice::from_mut(this), blanks);
            moving::<T, _>(|| *this = T::blank_variant(variant, blanks));
        })?;
    }
    Ok(())
}

#[inline]
pub fn blank<T: Variants>(place: &mut MaybeUninit<T>, blanks: &mut Blanks) {
    let variant = blanks.variant(T::MARSHAL_TYPE);
    moving::<T, _>(|| _ = place.write(T::blank_variant(variant, blanks)));
}
