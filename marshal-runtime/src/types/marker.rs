//! Types with nothing to copy.

use std::marker::{PhantomData, PhantomPinned};
use std::mem::MaybeUninit;

use crate::error::BoxedResult;
use crate::image::route::At;
use crate::image::unpack::Placeholders;
use crate::image::{Element, Sink, Slot};
use crate::layout::Type;

macro_rules! marker {
    ([$($generics:tt)*] $marker:ty) => {
        // SAFETY: the type has no bytes and one value, so both constants hold. `marshal_placeholder` writes
        // that value, and the default `marshal_unpack` does nothing.
        unsafe impl<$($generics)*> Element for $marker where Self: Send + Sync {
            const MARSHAL_TYPE: &'static Type = Type::EMPTY;
            const MARSHAL_PACKS_AS_IS: bool = true;
            const MARSHAL_ZERO_IS_VALID: bool = true;

            type MarshalShape = ();
            type DevicePath = At<Self>;
            type MarshalColumns = At<[Self]>;

            fn marshal_pack<'v, S: Sink<'v>>(_: &Self, _: &Slot, _: &mut S) -> BoxedResult {
                Ok(())
            }

            fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                place.write(Default::default());
            }
        }
    };
}

marker!([]());
marker!([] PhantomPinned);
marker!([T: ?Sized] PhantomData<T>);
