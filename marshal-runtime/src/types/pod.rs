//! `#[device(pod = ...)]`: a type whose bytes are those of another.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use bytemuck::Pod;

use super::encoding::Encoding;
use crate::error::BoxedResult;
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::Type;

pub struct AsPod<P>(PhantomData<P>);

// SAFETY: `Bits` is a transparent `T`.
unsafe impl<T: Pod + Send + Sync, P: Pod + Element> Encoding<T> for AsPod<P> {
    type StandIn = Bits<T, P>;
    type Stored = P;
    const FITS: bool = size_of::<T>() == size_of::<P>();
}

#[repr(transparent)]
pub struct Bits<T, P>(T, PhantomData<P>);

// SAFETY: a `Pod` has no padding and any bytes are valid for it. It has the size of `P`, so its bytes are an image if those
// of `P` are. `marshal_placeholder` writes zeros, and if `P` is flat, `convert` finishes at once and keeps no borrow.
unsafe impl<T: Pod + Send + Sync, P: Pod + Element> Element for Bits<T, P> {
    const MARSHAL_TYPE: &'static Type = {
        assert!(size_of::<T>() == size_of::<P>(), "`pod` must name a type of the same size");
        P::MARSHAL_TYPE
    };
    const MARSHAL_PACKS_AS_IS: bool = P::MARSHAL_PACKS_AS_IS && size_of::<T>() == size_of::<P>();
    const MARSHAL_ZERO_IS_VALID: bool = true;

    type MarshalShape = P::MarshalShape;
    type DevicePath = P::DevicePath;
    type MarshalColumns = P::MarshalColumns;

    #[inline(always)]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.temporary::<P>(slot, bytemuck::cast(this.0))
    }

    #[inline(always)]
    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.convert::<P>(source, bytemuck::cast(this.0), |stored, _, _| {
            this.0 = bytemuck::cast(stored);
            Ok(())
        })
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        *place = MaybeUninit::zeroed();
    }
}
