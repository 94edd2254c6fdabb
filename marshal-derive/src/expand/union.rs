//! A union under `unsafe(opaque)`: a struct on the device, whose one member is all its bytes.

use proc_macro2::TokenStream;
use quote::quote;

use super::describe;
use crate::ast::Item;
use crate::generics;

pub fn element(item: &Item) -> TokenStream {
    let generics = generics::bounded(item);
    let (own, (parameters, _, bounds)) = (generics::own_type(item), generics.split_for_impl());
    let (name, bytes) = (describe::name(item), quote!(<__m::opaque::Bytes<Self> as __m::Element>));
    // SAFETY: the attribute promises that every byte is initialised and that any bytes are valid. So both
    // constants hold, the casts to `Bytes` are valid, and the zeros that `marshal_placeholder` writes are a
    // value. `Bytes::marshal_unpack` does not use the reader.
    quote! {
        #[automatically_derived]
        unsafe impl #parameters __m::Element for #own #bounds {
            const MARSHAL_TYPE: &'static __m::Type =
                &__m::Type::record(#name, const { &[__m::Member::new("bytes", ::core::option::Option::None, #bytes::MARSHAL_TYPE).opaque()] }, 1);
            const MARSHAL_PACKS_AS_IS: ::core::primitive::bool = true;
            const MARSHAL_ZERO_IS_VALID: ::core::primitive::bool = true;

            type MarshalShape = ();
            type DevicePath = __m::At<Self>;
            type MarshalColumns = __m::Table<Self>;

            #[inline]
            fn marshal_pack<'__v, __S: __m::Sink<'__v>>(__this: &'__v Self, __slot: &__m::Slot<'_>, __sink: &mut __S) -> __m::BoxedResult {
                #bytes::marshal_pack(unsafe { __m::opaque::stored(__this) }, __slot, __sink)
            }

            #[inline]
            fn marshal_unpack<'__v>(__this: &'__v mut Self, __source: &__m::Source<'_>, __reader: &mut __m::Reader<'__v, '_>) -> __m::BoxedResult {
                #bytes::marshal_unpack(unsafe { __m::opaque::stored_mut(__this) }, __source, __reader)
            }

            #[inline]
            fn marshal_placeholder(__place: &mut ::core::mem::MaybeUninit<Self>, _: &mut __m::Placeholders) {
                *__place = ::core::mem::MaybeUninit::zeroed();
            }
        }
    }
}
