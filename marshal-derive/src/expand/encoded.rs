//! `with`, `pod` and `sequence`: the constants that find their depths, and the impl for a type that has one as a whole.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Lifetime, Type, parse_quote};

use crate::ast::Item;
use crate::encoding::{Encoding, Kind};
use crate::generics;

pub fn element(item: &Item, encoding: &Encoding) -> TokenStream {
    let (own, probe) = (generics::own_type(item), probe(item, encoding, &generics::own_type(item)));
    let mut generics = item.generics.clone();
    generics.params.push(parse_quote!(__E));
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(parse_quote!(#encoding: __m::Encoding<Self> + __m::Itself<Type = __E>));
    predicates.push(parse_quote!(__E: __m::Encoding<Self>));
    predicates.push(parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync));
    predicates.extend(item.attrs.bound.iter().flatten().cloned());
    let (parameters, _, bounds) = generics.split_for_impl();
    let columns = quote!(<__m::StandIn<__E, Self> as __m::Element>::MarshalColumns);
    quote!(#probe __m::encoded!([#parameters] #own as #encoding, named: __E, columns: #columns, #bounds);)
}

pub fn probes(item: &Item) -> TokenStream {
    item.fields().filter_map(|field| probe(item, field.encoding()?, field.ty)).collect()
}

/// If nothing fits, this constant is the one error: the compiler says nothing more about the types that name it.
fn probe(item: &Item, encoding: &Encoding, ty: &Type) -> Option<TokenStream> {
    let (name, problem) = (encoding.probe.as_ref()?, problem(encoding, ty));
    let [known, ty] = [encoding.known_part(), ty.to_token_stream()].map(|ty| {
        let mut ty = generics::without_self(item, &parse_quote!(#ty));
        Static.visit_type_mut(&mut ty);
        ty
    });
    let refusal = quote_spanned!(encoding.span()=> ::core::panic!("{}", #problem));
    Some(quote! {
        const #name: ::core::primitive::usize = match __m::depth_of!(#known, #ty) {
            ::core::option::Option::Some(__depth) => __depth,
            ::core::option::Option::None => #refusal,
        };
    })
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

/// A constant cannot name the item's lifetimes.
struct Static;

impl VisitMut for Static {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = Lifetime::new("'static", lifetime.span());
    }

    // These bind lifetimes of their own.

    fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}

    fn visit_trait_bound_mut(&mut self, bound: &mut syn::TraitBound) {
        if bound.lifetimes.is_none() {
            self.visit_path_mut(&mut bound.path);
        }
    }
}
