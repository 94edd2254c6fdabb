//! `remote`: a second impl, for a wrapper around the type that the item describes. `with` casts that type to it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Generics, TypePath, parse_quote};

use super::{Subject, create, describe, variants, walk};
use crate::ast::Item;
use crate::generics;

pub fn stand_in(item: &Item, remote: &TypePath, generics: &Generics) -> TokenStream {
    let mut generics = generics.clone();
    if !generics.params.is_empty() {
        let bound = parse_quote!(#remote: ::core::marker::Send + ::core::marker::Sync);
        generics.make_where_clause().predicates.push(bound);
    }
    let (own, (parameters, arguments, bounds)) = (generics::own_type(item), generics.split_for_impl());
    let (visibility, subject, wrapper) =
        (item.visibility, Subject::Remote(remote), quote!(__Remote #arguments));
    let (promises, variants) =
        (describe::promises(item, subject), variants(item, subject, &wrapper, &generics));
    let (walks, creation) = (walk::methods(item, subject), create::methods(item, subject));
    let moved = item.is_enum.then(|| quote!(.moved_as::<Self>()));
    // SAFETY: `__Remote` is transparent. Its patterns name every field of the remote type and `marshal_placeholder`
    // checks their types, so the rest is as for the item's own impl.
    quote! {
        #[doc(hidden)]
        #[repr(transparent)]
        #visibility struct __Remote #parameters (#remote, ::core::marker::PhantomData<fn() -> #own>) #bounds;

        #[automatically_derived]
        unsafe impl #parameters __m::Adapts<#remote> for #own #bounds {
            type StandIn = #wrapper;
            type Stored = Self;
        }

        #[automatically_derived]
        unsafe impl #parameters __m::Element for #wrapper #bounds {
            const MARSHAL_TYPE: &'static __m::Type = &<#own as __m::Element>::MARSHAL_TYPE.unmirrored()#moved;
            #promises

            type MarshalShape = <#own as __m::Element>::MarshalShape;
            type DevicePath = <#own as __m::Element>::DevicePath;
            type MarshalColumns = <#own as __m::Element>::MarshalColumns;

            #walks
            #creation
        }

        #variants
    }
}
