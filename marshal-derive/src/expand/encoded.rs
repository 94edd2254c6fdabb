//! The impl for a type that has `with`, `pod` or `sequence` as a whole.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse_quote;

use super::probes;
use crate::ast::Item;
use crate::encoding::Encoding;
use crate::generics;

pub fn element(item: &Item, encoding: &Encoding) -> TokenStream {
    let (own, probe) = (generics::own_type(item), probes::depth(item, encoding, &generics::own_type(item)));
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
