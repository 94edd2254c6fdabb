//! A constant for each field without generic parameters, which every use of the field's type names. If the field is at
//! fault, the constant is the one error: the compiler says nothing more about types that depend on it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Generics, Lifetime, Type, parse_quote};

use super::bare;
use crate::ast::{Field, Item};
use crate::attr::Storage;
use crate::encoding::{Encoding, Kind};
use crate::generics;

pub fn of_fields(item: &Item) -> TokenStream {
    let probe = |field: &Field| match field.encoding() {
        Some(encoding) => depth(item, encoding, field.ty),
        None => support(item, field),
    };
    item.fields().filter_map(probe).collect()
}

/// Fails to compile if the field's type cannot be stored as its attributes say.
fn support(item: &Item, field: &Field) -> Option<TokenStream> {
    let (name, ty) = (field.probe.as_ref()?, in_a_constant(item, field.ty));
    let bound = match &field.attrs.storage {
        Storage::Plain => quote!(__m::Element),
        Storage::Opaque => quote!(__m::opaque::Opaque),
        Storage::Bare(bare) => bare::pointer_trait(item, bare),
        _ => quote!(__m::OwnedSlice),
    };
    Some(
        quote_spanned!(ty.span()=> const #name: ::core::primitive::bool = <#ty as #bound>::MARSHAL_IS_SUPPORTED;),
    )
}

/// Counts the containers between `ty` and what `encoding` is for, or panics.
pub fn depth(item: &Item, encoding: &Encoding, ty: &Type) -> Option<TokenStream> {
    let (name, problem) = (encoding.probe.as_ref()?, problem(encoding, ty));
    let (known, ty) = (in_a_constant(item, &encoding.known_part()), in_a_constant(item, ty));
    let refusal = quote_spanned!(encoding.span()=> ::core::panic!("{}", #problem));
    Some(quote! {
        const #name: ::core::primitive::usize = match __m::depth_of!(#known, #ty) {
            ::core::option::Option::Some(__depth) => __depth,
            ::core::option::Option::None => #refusal,
        };
    })
}

/// A constant cannot name the item's lifetimes.
fn in_a_constant(item: &Item, ty: &impl ToTokens) -> Type {
    struct Static<'a>(&'a Generics);

    impl VisitMut for Static<'_> {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if self.0.lifetimes().any(|parameter| parameter.lifetime == *lifetime) {
                *lifetime = Lifetime::new("'static", lifetime.span());
            }
        }
    }

    let mut ty = generics::without_self(item, &parse_quote!(#ty));
    Static(item.generics).visit_type_mut(&mut ty);
    ty
}

fn problem(encoding: &Encoding, ty: &Type) -> String {
    const REACH: &str = "up to six levels of sequences, boxes, options and arrays";
    let (named, ty) = (encoding.named().map(text).unwrap_or_default(), text(ty));
    match encoding.kind {
        Kind::With(_) => format!(
            "`{named}` is not an adapter for `{ty}`, nor for what that holds in {REACH}; \
             write `impl marshal_runtime::Adapter<...> for {named}`"
        ),
        Kind::Pod(_) => format!(
            "neither `{ty}` nor what it holds in {REACH} can be stored as `{named}`: both must be `bytemuck::Pod` \
             and have one size, and `{named}` must be `DeviceDeep`; many crates have a `bytemuck` feature for that"
        ),
        Kind::Sequence(_) => {
            format!(
                "`sequence` needs `impl marshal_runtime::Sequence for {ty}`, with an `Item` that is `DeviceDeep`"
            )
        }
    }
}

/// `ty` as people write it.
fn text(ty: &Type) -> String {
    let spaced = ty.to_token_stream().to_string();
    [" ::", ":: ", " <", "< ", " >", " ,", " ;"]
        .iter()
        .fold(spaced, |text, gap| text.replace(gap, gap.trim()))
}
