//! The type's description, from which the runtime computes its layout and its C++.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, GenericParam};

use super::element;
use crate::ast::{Field, Item, Variant};
use crate::attr::Storage;
use crate::generics;

pub fn item(item: &Item) -> TokenStream {
    let (name, align) = (name(item), item.repr.align.unwrap_or(1));
    if !item.is_enum {
        let members = members(&item.variants[0]);
        return quote!(__m::Type::record(#name, #members, #align));
    }
    let tag = item.repr.integer.clone().unwrap_or_else(|| format_ident!("i32"));
    let tag = quote!(<::core::primitive::#tag as __m::Element>::MARSHAL_TYPE);
    let variants = item.variants.iter().zip(discriminants(item)).map(|(variant, discriminant)| {
        let name = variant.ident.map(|ident| ident.unraw().to_string());
        let (rename, members) = (option(variant.rename.as_ref()), members(variant));
        let body = quote!(const { &__m::Type::record(__m::Name::NONE, #members, 1) });
        quote!(__m::Variant { tag: #discriminant, body: __m::Member::new(#name, #rename, #body) })
    });
    let variants = quote!(const { &__m::Variant::place(#tag, [#(#variants),*]) });
    quote!(__m::Type::choice(#name, #tag, #variants, #align).moved_as::<Self>())
}

/// Rust's rule: the last explicit value, plus the number of variants since.
fn discriminants(item: &Item) -> impl Iterator<Item = TokenStream> {
    let integer = item.repr.integer.clone().unwrap_or_else(|| format_ident!("isize"));
    item.variants.iter().scan((quote!(0), -1i128), move |(base, since), variant| {
        *since += 1;
        if let Some(value) = variant.discriminant {
            *base = quote!(::core::convert::identity::<::core::primitive::#integer>(#value) as ::core::primitive::i128);
            *since = 0;
        }
        Some(quote!(#base + #since))
    })
}

fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

fn name(item: &Item) -> TokenStream {
    let (ident, rename) = (item.ident.unraw().to_string(), option(item.attrs.rename.as_ref()));
    let include = option(item.attrs.include.as_ref());
    let foreign =
        option(item.attrs.cpp.as_ref().map(|cpp| quote!(__m::Foreign { cpp: #cpp, include: #include })));
    let arguments = item.generics.params.iter().flat_map(|parameter| match parameter {
        GenericParam::Type(parameter) => {
            let uses = generics::name_arguments(item, &parameter.ident);
            uses.iter().map(|ty| quote!(__m::Argument::Type(__m::type_of::<#ty>))).collect()
        }
        GenericParam::Const(syn::ConstParam { ident, .. }) => {
            vec![quote!(__m::Argument::Const(#ident as ::core::primitive::i128))]
        }
        GenericParam::Lifetime(_) => Vec::new(),
    });
    // A block is a body of its own to check, which a type without parameters can do without.
    let arguments =
        if item.generics.params.is_empty() { quote!(&[]) } else { quote!(const { &[#(#arguments),*] }) };
    quote! {
        __m::Name {
            ident: #ident,
            rename: #rename,
            arguments: #arguments,
            foreign: #foreign,
            builtin: false,
            origin: ::core::concat!(::core::module_path!(), "::", #ident, ":", ::core::line!(), ":", ::core::column!()),
            rust: ::core::any::type_name::<Self>,
        }
    }
}

fn members(variant: &Variant) -> TokenStream {
    let members = variant.fields.iter().map(|field| {
        let (name, rename, ty) =
            (field.name(), option(field.attrs.rename.as_ref()), field_type(variant, field));
        quote!(__m::Member::new(#name, #rename, #ty))
    });
    quote!(const { &__m::Member::place([#(#members),*]) })
}

fn field_type(variant: &Variant, field: &Field) -> TokenStream {
    let ty = field.ty;
    let (module, len) = match &field.attrs.storage {
        Storage::Counted(len) => (quote!(counted), len),
        Storage::Raw(len) => (quote!(raw), len),
        Storage::Soa => return quote!(__m::soa::describe::<#ty>()),
        Storage::Buffer(_) => return quote!(__m::buffer::describe::<#ty>()),
        Storage::Plain | Storage::Skipped => {
            let element = element(ty);
            return quote!(#element::MARSHAL_TYPE);
        }
        Storage::Adapted(_) => {
            let element = element(&field.stored_type());
            return quote!(const { &#element::MARSHAL_TYPE.user_managed() });
        }
    };
    let count = count(variant, len);
    quote!(const { &__m::#module::describe::<#ty>(#count) })
}

/// `len` as a function of the device's bytes.
fn count(variant: &Variant, len: &Expr) -> TokenStream {
    let (indices, names): (Vec<_>, Vec<_>) = variant.named_in(len).into_iter().unzip();
    let types = indices.iter().map(|&index| variant.fields[index].ty);
    let elements = quote_spanned!(len.span()=> __m::counted::Length::elements(#len));
    quote! {
        __m::Count {
            reads: &[#(#indices),*],
            eval: |__record, __members| {
                #(let #names = __m::counted::peek::<#types>(__record, &__members[#indices])?;)*
                #elements
            },
        }
    }
}

/// The two constants that make the impl `unsafe`. Both default to false, as they are for every
/// enum and for a struct with a field that is not plainly stored.
pub fn promises(item: &Item) -> Option<TokenStream> {
    let variant = item.variants.first().filter(|variant| !item.is_enum && variant.skipped.is_empty())?;
    if variant.fields.iter().any(|field| !matches!(field.attrs.storage, Storage::Plain)) {
        return None;
    }
    let elements: Vec<_> = variant.fields.iter().map(|field| element(field.ty)).collect();
    let members = variant.fields.iter().map(|field| &field.member);
    Some(quote! {
        const MARSHAL_PACKS_AS_IS: ::core::primitive::bool = <Self as __m::Element>::MARSHAL_TYPE.is_laid_out_as(
            ::core::mem::size_of::<Self>(),
            &[#((#elements::MARSHAL_PACKS_AS_IS, ::core::mem::offset_of!(Self, #members))),*],
        );
        const MARSHAL_ZERO_IS_VALID: ::core::primitive::bool = true #(&& #elements::MARSHAL_ZERO_IS_VALID)*;
    })
}
