//! The generated code: one call into the runtime per field, inside a `const _` so that it adds no
//! name to the user's module. There, `__m` is the runtime's hidden module.

mod describe;
mod paths;
mod walk;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, parse_quote};

use crate::ast::{Field, Item};
use crate::attr::Storage;
use crate::generics;

pub fn derive(item: &Item) -> TokenStream {
    let generics = generics::bounded(item);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let own = generics::own_type(item);

    let shapes = item.fields().map(|field| shape(item, field));
    let description = describe::item(item);
    let promises = describe::promises(item);
    let (accessors, path_types) = paths::accessors(item, &generics);
    let methods = walk::methods(item);
    let variants = item.is_enum.then(|| {
        let methods = walk::variant_methods(item);
        quote! {
            #[automatically_derived]
            impl #parameters __m::enums::Variants for #own #bounds { #methods }
        }
    });

    scoped(quote! {
        #[doc(hidden)]
        pub struct __Shape #parameters (::core::marker::PhantomData<fn() -> #own>, #(#shapes),*) #bounds;

        #accessors

        #[automatically_derived]
        unsafe impl #parameters __m::Element for #own #bounds {
            const DEVICE_TYPE: &'static __m::Type = &#description;
            #promises

            type DeviceShape = __Shape #arguments;
            #path_types

            #methods
        }

        #variants
    })
}

/// An impl for input that has errors, so that they are not followed by one for every use of the type.
pub fn stand_in(input: &DeriveInput) -> TokenStream {
    let mut generics = input.generics.clone();
    // The `for` keeps the compiler from reporting a bound that can never hold.
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(for<'__a> Self: ::core::marker::Send + ::core::marker::Sync));
    let (ident, (parameters, arguments, bounds)) = (&input.ident, generics.split_for_impl());
    scoped(quote! {
        unsafe impl #parameters __m::Element for #ident #arguments #bounds {
            const DEVICE_TYPE: &'static __m::Type = __m::Type::EMPTY;

            type DeviceShape = ();
            type DevicePath = __m::At<Self>;
            type DeviceColumns = __m::At<[Self]>;

            fn pack<'__v, __S: __m::Sink<'__v>>(_: &Self, _: &__m::Slot, _: &mut __S) -> __m::Walk {
                ::core::unreachable!()
            }
        }
    })
}

fn scoped(items: TokenStream) -> TokenStream {
    quote! {
        #[allow(dead_code, non_snake_case, unused_qualifications)]
        const _: () = {
            use ::marshal_runtime::__private as __m;
            #items
        };
    }
}

/// `<T as Element>`, with errors about it shown at `ty`.
fn element(ty: &impl quote::ToTokens) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::marshal_runtime::__private::Element>)
}

/// What an array or raw pointer field leads to.
fn target(item: &Item, field: &Field) -> TokenStream {
    let ty = generics::without_self(item, field.ty);
    match field.attrs.storage {
        Storage::Raw(_) => {
            quote_spanned!(ty.span()=> <#ty as ::marshal_runtime::__private::raw::RawPointer>::Item)
        }
        _ => quote_spanned!(ty.span()=> <#ty as ::marshal_runtime::__private::Sequence>::Item),
    }
}

fn shape(item: &Item, field: &Field) -> TokenStream {
    let target = element(&target(item, field));
    match field.attrs.storage {
        Storage::Raw(_) => quote!(__m::Raw<#target::DeviceShape>),
        Storage::Soa | Storage::Counted(_) => quote!(__m::Owned<#target::DeviceShape>),
        _ => {
            let element = element(&generics::without_self(item, field.ty));
            quote!(#element::DeviceShape)
        }
    }
}
