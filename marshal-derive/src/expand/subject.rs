//! The type whose values the generated methods take apart and build.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Member, PathArguments, TypePath};

use crate::ast::Variant;

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// `Self` is the item.
    Own,
    /// `Self` is a wrapper around this type, which has the item's fields.
    Remote(&'a TypePath),
}

/// The name of a field in a match arm. The skipped ones are numbered after the others.
pub fn binding(index: usize) -> Ident {
    format_ident!("__f{index}")
}

impl Subject<'_> {
    /// A pattern or an expression for `variant`, with `fields` between its braces.
    pub fn braced(self, variant: &Variant, fields: TokenStream) -> TokenStream {
        let ident = variant.ident.iter();
        let Self::Remote(remote) = self else { return quote!(Self #(::#ident)* { #fields }) };
        let mut path = remote.path.clone();
        path.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
        // With this span, the compiler names a field that the description lacks.
        let record = quote_spanned!(remote.span()=> #path #(::#ident)* { #fields });
        quote!(Self(#record, ::core::marker::PhantomData))
    }

    /// Binds every field of `variant`.
    pub fn pattern(self, variant: &Variant) -> TokenStream {
        let members = variant.fields.iter().chain(&variant.skipped).map(|field| &field.member);
        let bindings = (0..variant.fields.len() + variant.skipped.len()).map(binding);
        self.braced(variant, quote!(#(#members: #bindings),*))
    }

    /// The struct that has the fields, and the layout of `Self`.
    pub fn record(self) -> TokenStream {
        match self {
            Self::Own => quote!(Self),
            Self::Remote(remote) => quote!(#remote),
        }
    }

    pub fn offset_of(self, member: &Member) -> TokenStream {
        let record = self.record();
        quote!(::core::mem::offset_of!(#record, #member))
    }
}
