//! The type's description, from which the runtime computes its layout and its C++.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::GenericParam;
use syn::ext::IdentExt;

use super::{Subject, bare, element};
use crate::ast::{Field, Item, Variant};
use crate::attr::Storage;
use crate::{cpp_name, generics};

pub fn item(item: &Item) -> TokenStream {
    let (name, align) = (name(item), item.repr.align.unwrap_or(1));
    let skips = item.variants.iter().any(|variant| !variant.skipped.is_empty());
    let skips = skips.then(|| quote!(.with_skipped_fields()));
    if !item.is_enum {
        let members = members(item, &item.variants[0]);
        // Only inner pointers need the host's offsets, and other structs need not pay to compile them.
        let fields = item.variants[0].fields.iter().map(|field| &field.member);
        let mirror = (item.repr.is_c || item.repr.is_transparent).then(
            || quote!(.mirroring(::core::mem::size_of::<Self>(), &[#(::core::mem::offset_of!(Self, #fields)),*])),
        );
        return quote!(__m::Type::record(#name, #members, #align)#skips #mirror);
    }
    let tag = item.repr.integer.clone().unwrap_or_else(|| format_ident!("i32"));
    let tag = quote!(<::core::primitive::#tag as __m::Element>::MARSHAL_TYPE);
    let variants = item.variants.iter().zip(discriminants(item)).map(|(variant, discriminant)| {
        let name = variant.ident.map(|ident| ident.unraw().to_string());
        let (rename, members) = (option(variant.rename.as_ref()), members(item, variant));
        let body = quote!(const { &__m::Type::record(__m::Name::NONE, #members, 1) });
        quote!(__m::Variant { tag: #discriminant, body: __m::Member::new(#name, #rename, #body) })
    });
    let variants = quote!(const { &__m::Variant::place(#tag, [#(#variants),*]) });
    quote!(__m::Type::choice(#name, #tag, #variants, #align).moved_as::<Self>()#skips)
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

fn type_argument(ty: impl quote::ToTokens) -> TokenStream {
    quote!(__m::Argument::Type(__m::type_of::<#ty>))
}

fn const_argument(parameter: &syn::ConstParam) -> TokenStream {
    let ident = &parameter.ident;
    quote!(__m::Argument::Const(#ident as ::core::primitive::i128))
}

/// An empty list gets no `const` block, since each block is one more body for the compiler to check.
fn argument_list(arguments: Vec<TokenStream>) -> TokenStream {
    if arguments.is_empty() { quote!(&[]) } else { quote!(const { &[#(#arguments),*] }) }
}

fn foreign(item: &Item, cpp: &str) -> TokenStream {
    let (cpp, parameters) = cpp_name::split(cpp, item.generics);
    let arguments = parameters.into_iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(type_argument(&parameter.ident)),
        GenericParam::Const(parameter) => Some(const_argument(parameter)),
        GenericParam::Lifetime(_) => None,
    });
    let (arguments, include) = (argument_list(arguments.collect()), option(item.attrs.include.as_ref()));
    quote!(__m::Foreign { cpp: #cpp, arguments: #arguments, include: #include })
}

pub fn name(item: &Item) -> TokenStream {
    let (ident, rename) = (item.ident.unraw().to_string(), option(item.attrs.rename.as_ref()));
    let foreign = option(item.attrs.cpp.as_ref().map(|cpp| foreign(item, &cpp.value())));
    let arguments = item.generics.params.iter().flat_map(|parameter| match parameter {
        GenericParam::Type(parameter) => {
            generics::name_arguments(item, &parameter.ident).iter().map(type_argument).collect()
        }
        GenericParam::Const(parameter) => vec![const_argument(parameter)],
        GenericParam::Lifetime(_) => Vec::new(),
    });
    let (arguments, is_transparent) = (argument_list(arguments.collect()), item.repr.is_transparent);
    quote! {
        __m::Name {
            ident: #ident,
            rename: #rename,
            arguments: #arguments,
            foreign: #foreign,
            builtin: false,
            is_transparent: #is_transparent,
            origin: ::core::concat!(::core::module_path!(), "::", #ident, ":", ::core::line!(), ":", ::core::column!()),
            rust: ::core::any::type_name::<Self>,
        }
    }
}

fn members(item: &Item, variant: &Variant) -> TokenStream {
    let members = variant.fields.iter().map(|field| {
        let (name, rename, ty) = (field.name(), option(field.attrs.rename.as_ref()), field_type(item, field));
        let opaque = field.attrs.opaque.map(|_| quote!(.opaque()));
        let upload_only = field.attrs.upload_only.map(|_| quote!(.upload_only()));
        quote!(__m::Member::new(#name, #rename, #ty)#opaque #upload_only)
    });
    quote!(const { &__m::Member::place([#(#members),*]) })
}

fn field_type(item: &Item, field: &Field) -> TokenStream {
    let (ty, element) = (field.checked_type(), element(&field.stored_type()));
    match &field.attrs.storage {
        Storage::Bare(bare) => {
            let pointer = bare::pointer(item, field, bare);
            quote!(#pointer::TYPE)
        }
        Storage::Soa => quote!(__m::soa::describe::<#ty>()),
        Storage::Buffer(_) => quote!(__m::buffer::describe::<#ty>()),
        _ => quote!(#element::MARSHAL_TYPE),
    }
}

/// What the runtime may assume of the host's bytes, from what it may of each field's. An enum promises nothing, nor
/// does a struct with a field that is skipped, is `upload_only`, or has a length, a capacity or columns.
pub fn promises(item: &Item, subject: Subject) -> Option<TokenStream> {
    let variant = item.variants.first().filter(|variant| !item.is_enum && variant.skipped.is_empty())?;
    if variant.fields.iter().any(|field| {
        field.attrs.upload_only.is_some()
            || !(matches!(field.attrs.storage, Storage::Plain) || field.has_stand_in())
    }) {
        return None;
    }
    let elements: Vec<_> = variant.fields.iter().map(|field| element(&field.stored_type())).collect();
    let offsets = variant.fields.iter().map(|field| subject.offset_of(&field.member));
    Some(quote! {
        const MARSHAL_HOST_LAYOUT: &'static __m::HostLayout = &__m::HostLayout::Struct(
            ::core::mem::size_of::<Self>(),
            &[#((#offsets, #elements::MARSHAL_HOST_LAYOUT)),*],
        );
        const MARSHAL_PACKS_AS_IS: ::core::primitive::bool =
            <Self as __m::Element>::MARSHAL_HOST_LAYOUT.is_image_of(<Self as __m::Element>::MARSHAL_TYPE);
        const MARSHAL_ZERO_IS_VALID: ::core::primitive::bool = true #(&& #elements::MARSHAL_ZERO_IS_VALID)*;
    })
}
