//! `marshal_placeholder` and `marshal_detach_children`: how read-back makes a value, and takes one apart.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::{element, path, pattern, stored_value};
use crate::ast::{Field, Item, Variant};
use crate::attr::Storage;

pub fn methods(item: &Item) -> TokenStream {
    let placeholder = if item.is_enum {
        quote!(__m::enums::placeholder(__place, __placeholders);)
    } else {
        in_place(&item.variants[0])
    };
    let arms = item.variants.iter().map(|variant| {
        let owners =
            variant.fields.iter().enumerate().filter(|(_, field)| !field.is_adapted() && !is_raw(field));
        let (values, elements): (Vec<_>, Vec<_>) = owners
            .map(|(index, field)| {
                (stored_value(item, field, index, quote!(stored_mut)), element(&field.stored_type()))
            })
            .unzip();
        let pattern = pattern(variant);
        quote!(#pattern => { #(#elements::marshal_detach_children(#values, __drop_stack);)* })
    });
    quote! {
        #[inline]
        fn marshal_placeholder(__place: &mut ::core::mem::MaybeUninit<Self>, __placeholders: &mut __m::Placeholders) {
            #placeholder
        }

        #[inline]
        fn marshal_detach_children<'__v>(__this: &mut Self, __drop_stack: &mut __m::DropStack<'__v, '_>) where Self: '__v {
            match __this { #(#arms)* }
        }
    }
}

pub fn variant_methods(item: &Item) -> TokenStream {
    let indices: Vec<_> = (0..item.variants.len()).collect();
    let (paths, placeholders) = (item.variants.iter().map(path), item.variants.iter().map(by_value));
    quote! {
        #[inline]
        fn variant(__this: &Self) -> ::core::primitive::usize {
            match __this { #(#paths { .. } => #indices,)* }
        }

        #[inline]
        fn placeholder_variant(__variant: ::core::primitive::usize, __placeholders: &mut __m::Placeholders) -> Self {
            match __variant {
                #(#indices => #placeholders,)*
                _ => ::core::unreachable!(),
            }
        }
    }
}

fn is_raw(field: &Field) -> bool {
    field.bare().is_some_and(|bare| bare.is_raw())
}

/// The placeholder of a skipped or adapted field, whose type need not be an `Element`.
fn given(field: &Field) -> Option<TokenStream> {
    let ty = field.ty;
    match &field.attrs.storage {
        Storage::Skipped => Some(quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default())),
        Storage::Adapted(adapter) => {
            Some(quote_spanned!(adapter.span()=> <#adapter as __m::Adapter<#ty>>::placeholder()))
        }
        _ => None,
    }
}

fn in_place(variant: &Variant) -> TokenStream {
    if variant.fields.iter().any(is_raw) {
        return quote!(::core::unreachable!());
    }
    let statements = variant.fields.iter().chain(&variant.skipped).map(|field| {
        let (member, element) = (&field.member, element(&field.stored_type()));
        let cast = field.has_stand_in().then(|| quote!(.cast()));
        // SAFETY: the field lies in `__place`, and each is borrowed only once. A stand-in has its field's
        // layout, and its placeholder is valid for the field, by `Opaque`'s contract or the promise of
        // `unsafe(opaque)`.
        let part = quote!(unsafe { __m::placeholder::part((&raw mut (*__whole).#member)#cast) });
        match given(field) {
            Some(value) => quote!(::core::mem::MaybeUninit::write(#part, #value);),
            None => quote!(#element::marshal_placeholder(#part, __placeholders);),
        }
    });
    quote!(let __whole = __place.as_mut_ptr(); #(#statements)*)
}

fn by_value(variant: &Variant) -> TokenStream {
    if variant.fields.iter().any(is_raw) {
        return quote!(::core::unreachable!());
    }
    let fields = variant.fields.iter().chain(&variant.skipped).map(|field| {
        let (member, ty) = (&field.member, field.ty);
        let value = given(field).unwrap_or_else(|| quote!(__placeholders.value::<#ty>()));
        quote!(#member: #value)
    });
    let path = path(variant);
    quote!(#path { #(#fields),* })
}
