//! The part of a derived enum that is the same for all.

use crate::error::Walk;
use crate::image::{Element, Reader, Sink, Slot, Source, variant_in};
use crate::layout::Kind;

/// Variants are numbered in the order of their declaration.
pub trait Variants: Element + Sized {
    fn variant(this: &Self) -> usize;

    /// As [`Element::blank`], for one variant.
    fn blank_variant(variant: usize, enums: u32) -> Option<Self>;
}

const fn tag_size<T: Variants>() -> usize {
    match T::DEVICE_TYPE.kind {
        Kind::Enum { tag, .. } => tag.size,
        _ => panic!("only enums have variants"),
    }
}

#[inline(always)]
pub fn pack_tag<'v, T: Variants>(this: &T, slot: &Slot, sink: &mut impl Sink<'v>) {
    let tag = T::DEVICE_TYPE.variants()[T::variant(this)].tag;
    sink.put(slot.offset, &tag.to_le_bytes()[..const { tag_size::<T>() }]);
}

/// Makes `this` the variant that `source` holds, keeping its fields if it is that already.
#[inline(always)]
pub fn unpack_tag<T: Variants>(this: &mut T, source: &Source, reader: &Reader) -> Walk {
    let variant = variant_in(T::DEVICE_TYPE.variants(), &source.bytes[..const { tag_size::<T>() }]);
    let variant = variant.map_err(|reason| reader.refuse(source, reason))?;
    if variant != T::variant(this) {
        *this = reader.create(source, |enums| T::blank_variant(variant, enums))?;
    }
    Ok(())
}

/// The first variant that can be made; in a recursive enum, one that ends the recursion.
#[inline]
pub fn blank<T: Variants>(enums: u32) -> Option<T> {
    let within = enums.checked_sub(1)?;
    (0..T::DEVICE_TYPE.variants().len()).find_map(|variant| T::blank_variant(variant, within))
}
