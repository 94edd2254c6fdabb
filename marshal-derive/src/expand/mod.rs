//! The generated code: one call into the runtime per field, inside a `const _` so that it adds no
//! name to the user's module. There, `__m` is the runtime's hidden module.

mod bare;
mod capacity;
mod create;
mod describe;
mod formula;
mod paths;
mod union;
mod walk;

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, parse_quote};

use crate::ast::{Field, Item, Variant};
use crate::attr::Storage;
use crate::generics;

pub fn derive(item: &Item) -> TokenStream {
    if item.variants.is_empty() {
        return scoped(item, union::element(item));
    }
    let generics = generics::bounded(item);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let own = generics::own_type(item);

    let shapes = item.fields().map(|field| shape(item, field));
    let description = describe::item(item);
    let promises = describe::promises(item);
    let (accessors, path_types) = paths::accessors(item, &generics);
    let (walks, creation) = (walk::methods(item), create::methods(item));
    let rules = bare::rules(item, &generics);
    let variants = item.is_enum.then(|| {
        let methods = create::variant_methods(item);
        quote! {
            #[automatically_derived]
            impl #parameters __m::enums::Variants for #own #bounds { #methods }
        }
    });

    scoped(
        item,
        quote! {
            #[doc(hidden)]
            pub struct __Shape #parameters (#(#shapes,)* ::core::marker::PhantomData<fn() -> #own>) #bounds;

            #accessors
            #rules

            // SAFETY: `describe::promises` sets a constant only if it holds for every field and for the
            // layout. `marshal_placeholder` writes every field, skipped ones too, or a whole variant, and
            // panics if there is a raw pointer to follow. A flat type has only flat fields, which keep no
            // borrow; a flat adapted field is converted at once.
            #[automatically_derived]
            unsafe impl #parameters __m::Element for #own #bounds {
                const MARSHAL_TYPE: &'static __m::Type = &#description;
                #promises

                type MarshalShape = __Shape #arguments;
                #path_types

                #walks
                #creation
            }

            #variants
        },
    )
}

/// A dummy impl for input that has errors, so that each use of the type does not report another.
pub fn stand_in(item: &Item) -> TokenStream {
    let mut generics = item.generics.clone();
    // The `for` keeps the compiler from reporting a bound that can never hold.
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(for<'__a> Self: ::core::marker::Send + ::core::marker::Sync));
    let (ident, (parameters, arguments, bounds)) = (item.ident, generics.split_for_impl());
    scoped(
        item,
        quote! {
            // SAFETY: both constants are false, the default `marshal_placeholder` panics, and the default
            // `marshal_unpack` does nothing.
            unsafe impl #parameters __m::Element for #ident #arguments #bounds {
                const MARSHAL_TYPE: &'static __m::Type = __m::Type::EMPTY;

                type MarshalShape = ();
                type DevicePath = __m::At<Self>;
                type MarshalColumns = __m::At<[Self]>;

                fn marshal_pack<'__v, __S: __m::Sink<'__v>>(_: &Self, _: &__m::Slot, _: &mut __S) -> __m::BoxedResult {
                    ::core::unreachable!()
                }
            }
        },
    )
}

fn scoped(item: &Item, items: TokenStream) -> TokenStream {
    let runtime = item.attrs.runtime.clone().unwrap_or_else(|| parse_quote!(::marshal_runtime));
    quote! {
        #[allow(dead_code, non_snake_case, unused_braces, unused_parens, unused_qualifications)]
        #[allow(clippy::needless_question_mark, clippy::type_complexity)]
        const _: () = {
            use #runtime::__private as __m;
            #items
        };
    }
}

fn path(variant: &Variant) -> TokenStream {
    let ident = variant.ident.iter();
    quote!(Self #(::#ident)*)
}

/// The name of a field in a match arm. The skipped ones are numbered after the others.
fn binding(index: usize) -> Ident {
    format_ident!("__f{index}")
}

fn pattern(variant: &Variant) -> TokenStream {
    let members = variant.fields.iter().chain(&variant.skipped).map(|field| &field.member);
    let (path, bindings) = (path(variant), (0..variant.fields.len() + variant.skipped.len()).map(binding));
    quote!(#path { #(#members: #bindings),* })
}

/// `<T as Element>`, with errors about it shown at `ty`.
fn element(ty: &impl quote::ToTokens) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as __m::Element>)
}

/// Field `index` of a match arm, cast to its stand-in if it is opaque. `cast` is `stored` or `stored_mut`.
fn stored_value(item: &Item, field: &Field, index: usize, cast: TokenStream) -> TokenStream {
    let (value, ty) = (binding(index), generics::without_self(item, field.ty));
    // SAFETY: the cast is valid by the contract of `Opaque`, or by the promise of `unsafe(opaque)`.
    if field.has_stand_in() {
        quote!(unsafe { __m::opaque::#cast::<#ty, _>(#value) })
    } else {
        quote!(#value)
    }
}

/// The elements of a `soa` or `capacity` field.
fn target(item: &Item, field: &Field) -> TokenStream {
    let ty = generics::without_self(item, field.ty);
    quote_spanned!(ty.span()=> <#ty as __m::Sequence>::Item)
}

fn shape(item: &Item, field: &Field) -> TokenStream {
    let target = element(&target(item, field));
    match &field.attrs.storage {
        Storage::Bare(bare) => {
            let pointer = bare::pointer(item, field, bare);
            quote!(#pointer::Shape)
        }
        Storage::Soa | Storage::Buffer(_) => quote!(__m::Owned<#target::MarshalShape>),
        _ => {
            let ty = generics::without_self(item, &field.stored_type());
            quote_spanned!(ty.span()=> <#ty as __m::Element>::MarshalShape)
        }
    }
}
