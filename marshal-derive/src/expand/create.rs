//! `marshal_placeholder` and `marshal_detach_children`: how read-back makes a value, and takes one apart.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::{Subject, element, stored_value};
use crate::ast::{Field, Item, Variant};
use crate::attr::Storage;

pub fn methods(item: &Item, subject: Subject) -> TokenStream {
    let placeholder = if item.is_enum {
        quote!(__m::enums::placeholder(__place, __placeholders);)
    } else {
        in_place(&item.variants[0], subject)
    };
    let arms = item.variants.iter().map(|variant| {
        let owners = variant.fields.iter().enumerate().filter(|(_, field)| !is_raw(field));
        let (values, elements): (Vec<_>, Vec<_>) = owners
            .map(|(index, field)| (stored_value(item, field, index, true), element(&field.stored_type())))
            .unzip();
        let pattern = subject.pattern(variant);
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

pub fn variant_methods(item: &Item, subject: Subject) -> TokenStream {
    let indices: Vec<_> = (0..item.variants.len()).collect();
    let patterns = item.variants.iter().map(|variant| subject.braced(variant, quote!(..)));
    let placeholders = item.variants.iter().map(|variant| by_value(variant, subject));
    quote! {
        #[inline]
        fn variant(__this: &Self) -> ::core::primitive::usize {
            match __this { #(#patterns => #indices,)* }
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

/// The placeholder of a skipped field, whose type need not be an `Element`.
fn default(field: &Field) -> Option<TokenStream> {
    let ty = field.ty;
    matches!(field.attrs.storage, Storage::Skipped)
        .then(|| quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default()))
}

fn in_place(variant: &Variant, subject: Subject) -> TokenStream {
    if variant.fields.iter().any(is_raw) {
        return quote!(::core::unreachable!());
    }
    let statements = variant.fields.iter().chain(&variant.skipped).map(|field| {
        let (member, ty, element) = (&field.member, field.ty, element(&field.stored_type()));
        let mut pointer = quote!(&raw mut (*__whole).#member);
        if field.has_stand_in() {
            pointer = quote!(<*mut #ty>::cast(#pointer));
        }
        // SAFETY: the field lies in `__place`, and each is borrowed only once. A stand-in has its field's
        // layout, and its placeholder is valid for the field, by the contract of `Opaque` or `Encoding`, or the
        // promise of `unsafe(opaque)`.
        let part = quote!(unsafe { __m::placeholder::part(#pointer) });
        match default(field) {
            Some(value) => quote!(::core::mem::MaybeUninit::write(#part, #value);),
            None => quote!(#element::marshal_placeholder(#part, __placeholders);),
        }
    });
    let record = subject.record();
    quote!(let __whole = __place.as_mut_ptr().cast::<#record>(); #(#statements)*)
}

fn by_value(variant: &Variant, subject: Subject) -> TokenStream {
    if variant.fields.iter().any(is_raw) {
        return quote!(::core::unreachable!());
    }
    let fields = variant.fields.iter().chain(&variant.skipped).map(|field| {
        let (member, ty) = (&field.member, field.ty);
        let value = default(field).unwrap_or_else(|| match field.encoding() {
            Some(encoding) => quote!(<#encoding as __m::Encoding<#ty>>::placeholder(__placeholders)),
            None => {
                let element = element(&field.checked_type());
                quote!(#element::marshal_placeholder_value(__placeholders))
            }
        });
        quote!(#member: #value)
    });
    subject.braced(variant, quote!(#(#fields),*))
}
