//! The accessors that field paths are written with.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Generics, Ident, parse_quote};

use super::{associated, bare, last_span, target};
use crate::ast::{Field, Item, Variant};
use crate::attr::Storage;
use crate::generics;

/// The accessor types with their impls, and the two associated types that name them.
pub fn accessors(item: &Item, generics: &Generics) -> (TokenStream, TokenStream) {
    let (parameters, _, bounds) = generics.split_for_impl();
    let own = generics::own_type(item);
    let implement = |ty: TokenStream, methods: TokenStream| quote!(impl #parameters #ty #bounds { #methods });
    let mut items = quote!(__m::accessors!(__Fields););

    if !item.is_enum {
        let variant = &item.variants[0];
        let mut either = generics.clone();
        either.params.push(parse_quote!(__P: __m::Records));
        let (either, shared) = (either.split_for_impl().0, methods(item, variant, of_any));
        items.extend(quote!(impl #either __Fields<__P, #own> #bounds { #shared }));
        items.extend(implement(quote!(__Fields<__m::At<#own>, #own>), methods(item, variant, only_of_one)));
        let types = quote! {
            type DevicePath = __Fields<__m::At<Self>, Self>;
            type MarshalColumns = __Fields<__m::Table<Self>, Self>;
        };
        return (items, types);
    }

    let mut variants = TokenStream::new();
    for (index, variant) in item.variants.iter().enumerate().filter(|(_, variant)| !variant.fields.is_empty())
    {
        let (ident, name) = (variant.ident, format_ident!("__Variant{index}"));
        let ty = quote!(#name<__m::At<#own>>);
        items.extend(quote!(#[doc(hidden)] pub struct #name<P>(P);));
        items.extend(implement(ty.clone(), methods(item, variant, one)));
        variants.extend(quote! {
            #[inline]
            pub fn #ident(&self) -> #ty {
                #name(__m::turn(&self.0, __m::Turn::Variant(#index)))
            }
        });
    }
    items.extend(implement(quote!(__Fields<__m::At<#own>, #own>), variants));
    let types = quote! {
        type DevicePath = __Fields<__m::At<Self>, Self>;
        type MarshalColumns = __m::At<[Self]>;
    };
    (items, types)
}

/// An accessor is as visible as its field.
fn methods(item: &Item, variant: &Variant, path: fn(&Item, &Field) -> Option<TokenStream>) -> TokenStream {
    let method = |(index, field): (usize, &Field)| {
        let (name, path, visibility) = (field.accessor(), path(item, field)?, field.visibility);
        let visibility = if item.is_enum { quote!(pub) } else { quote!(#visibility) };
        Some(quote! {
            #[inline]
            #visibility fn #name(&self) -> #path {
                __m::turn(&self.0, __m::Turn::Member(#index))
            }
        })
    };
    variant.fields.iter().enumerate().filter_map(method).collect()
}

/// The path to a field of one value.
fn one(item: &Item, field: &Field) -> Option<TokenStream> {
    let target = target(item, field);
    Some(match &field.attrs.storage {
        Storage::Bare(bare) => {
            let pointer = bare::pointer(item, field, bare);
            quote!(#pointer::Path)
        }
        Storage::Buffer(_) => quote!(__m::At<[#target]>),
        Storage::Soa => quote!(<#target as __m::Element>::MarshalColumns),
        _ => associated(&generics::without_self(item, &field.seen_type()), "DevicePath"),
    })
}

/// Whether a table has an accessor for this field's column. A bare, `soa` or `capacity` field has none, since
/// no Rust type describes how it is stored.
fn has_a_column(field: &Field) -> bool {
    matches!(field.attrs.storage, Storage::Plain | Storage::Encoded(_) | Storage::Opaque)
}

/// The path to a field of one record, or to its column in a table.
fn of_any(item: &Item, field: &Field) -> Option<TokenStream> {
    let ty = generics::without_self(item, &field.seen_type());
    let (one, column) = (associated(&ty, "DevicePath"), associated(&ty, "MarshalColumns"));
    // As in `associated`, the whole has the span of the type.
    let (records, end) = (Ident::new("__P", ty.span()), quote_spanned!(last_span(&ty)=> >));
    has_a_column(field).then(|| quote!(#records::Field<#one, #column #end))
}

fn only_of_one(item: &Item, field: &Field) -> Option<TokenStream> {
    if has_a_column(field) { None } else { one(item, field) }
}
