//! Bare pointers: their schemes, and their lengths as functions of the device's bytes and of the host's fields.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Generics, Ident};

use super::{binding, formula};
use crate::ast::{Field, Item, Variant};
use crate::bare::{Bare, Length};
use crate::generics;

/// `<T as BarePointer<Scheme>>` for a field's type.
pub fn pointer(item: &Item, field: &Field, bare: &Bare) -> TokenStream {
    let (ty, bound) = (generics::without_self(item, &field.checked_type()), pointer_trait(item, bare));
    quote_spanned!(ty.span()=> <#ty as #bound>)
}

pub fn pointer_trait(item: &Item, bare: &Bare) -> TokenStream {
    let (own, is_raw) = (generics::own_type(item), bare.is_raw());
    let mut scheme = None;
    for (depth, level) in bare.levels.iter().enumerate().rev() {
        let rule = bare.first_rule + depth;
        let elements = scheme.map_or(quote!(__m::bare::Values), |rows| quote!(__m::bare::Rows<#rows>));
        let plain = match level.length {
            _ if level.scratch.is_some() => quote!(__m::bare::DeviceOnly<#own, #rule>),
            Length::Count(_) | Length::PerRow(_) => {
                quote!(__m::bare::Counted<#is_raw, #own, #rule, #elements>)
            }
            Length::Until(_) => quote!(__m::bare::Until<#is_raw, #own, #rule>),
            Length::UntilNull(_) => quote!(__m::bare::UntilNull<#is_raw, #elements>),
            Length::CStr(_) => quote!(__m::bare::NulTerminated),
            Length::Inner(_) => quote!(__m::bare::Inner),
        };
        scheme = Some(if level.nullable.is_some() { quote!(__m::bare::Nullable<#plain>) } else { plain });
    }
    quote!(__m::bare::BarePointer<#scheme>)
}

/// The elements that a field leads to at `depth`.
fn elements(item: &Item, field: &Field, depth: usize) -> TokenStream {
    // Not the checked type, since its probe looks at the impls that name this.
    let ty = generics::without_self(item, field.ty);
    (0..=depth).fold(quote!(#ty), |outer, _| quote_spanned!(ty.span()=> <#outer as __m::bare::Pointee>::Item))
}

/// The `Rule` and `Terminator` impls that the schemes refer to.
pub fn rules(item: &Item, generics: &Generics) -> TokenStream {
    let (own, (parameters, _, bounds)) = (generics::own_type(item), generics.split_for_impl());
    let mut impls = TokenStream::new();
    let fields =
        item.variants.iter().flat_map(|variant| variant.fields.iter().map(move |field| (variant, field)));
    for (variant, field, bare) in fields.filter_map(|(variant, field)| Some((variant, field, field.bare()?)))
    {
        for (depth, level) in bare.levels.iter().enumerate() {
            let number = bare.first_rule + depth;
            let rule = match &level.length {
                Length::Count(len) => count(variant, len),
                Length::PerRow(len) => row_count(item, variant, len),
                Length::UntilNull(_) | Length::CStr(_) | Length::Inner(_) => continue,
                Length::Until(until) => {
                    let element = elements(item, field, depth);
                    impls.extend(quote! {
                        impl #parameters __m::bare::Terminator<#element, #number> for #own #bounds {
                            #[inline]
                            fn is_terminator(__element: &#element) -> ::core::primitive::bool {
                                let __until: fn(&#element) -> ::core::primitive::bool = #until;
                                __until(__element)
                            }
                        }
                    });
                    quote!(Until(__m::bare::find_terminator::<#element, Self, #number>))
                }
            };
            impls.extend(quote! {
                impl #parameters __m::bare::Rule<#number> for #own #bounds {
                    const RULE: __m::LengthRule = __m::LengthRule::#rule;
                }
            });
        }
    }
    impls
}

type Named = Vec<(usize, Ident)>;

/// The fields that `len` names: the plain values, and the arrays.
fn named(variant: &Variant, len: &Expr) -> (Named, Named) {
    variant.named_in(len).into_iter().partition(|&(index, _)| variant.fields[index].bare().is_none())
}

/// Binds each of `values` to what the device's record has.
fn peek(variant: &Variant, values: &Named) -> TokenStream {
    let bind = |(index, name): &(usize, Ident)| {
        let ty = variant.fields[*index].ty;
        quote!(let #name = __m::bare::peek::<#ty>(__record, &__members[#index])?;)
    };
    values.iter().map(bind).collect()
}

fn count(variant: &Variant, len: &Expr) -> TokenStream {
    let values = variant.named_in(len);
    let (reads, peeks) = (values.iter().map(|(index, _)| index), peek(variant, &values));
    let elements = quote_spanned!(len.span()=> __m::bare::Length::elements(#len));
    let terms = formula::terms(variant, len).unwrap_or_default();
    quote! {
        Count(__m::Count {
            reads: &[#(#reads),*],
            eval: |__record, __members| { #peeks #elements },
            terms: |__terms| { #(__terms.push(#terms);)* },
        })
    }
}

fn row_count(item: &Item, variant: &Variant, len: &Expr) -> TokenStream {
    let (values, arrays) = named(variant, len);
    let (reads, peeks) = (values.iter().map(|(index, _)| index), peek(variant, &values));
    let slices = arrays.iter().enumerate().map(|(number, (index, name))| {
        let element = elements(item, &variant.fields[*index], 0);
        quote!(let #name = &__m::bare::peek_all::<#element>(&__arrays[#number])?[..];)
    });
    let indices = arrays.iter().map(|(index, _)| index);
    quote! {
        PerRow(__m::RowCount {
            reads: &[#(#reads),*],
            arrays: &[#(#indices),*],
            eval: |__record, __members, __arrays, __rows| { #peeks #(#slices)* __m::bare::each_row(__rows, #len) },
        })
    }
}

/// Binds each of `values` to a copy of the host's field.
fn copy(values: &Named) -> TokenStream {
    values
        .iter()
        .map(|(index, name)| (binding(*index), name))
        .map(|(field, name)| quote!(let #name = *#field;))
        .collect()
}

fn host_count(variant: &Variant, len: &Expr) -> TokenStream {
    let copies = copy(&variant.named_in(len));
    // At the start of a statement, `if a { 1 } else { 2 } - 1` would end at its last brace.
    quote!({ #copies ::core::convert::identity(#len) })
}

/// The lengths of the host's `__rows` rows, from `len`, with `inner` for their own rows.
fn host_row_counts(variant: &Variant, len: &Expr, inner: TokenStream) -> TokenStream {
    let (values, arrays) = named(variant, len);
    let slices = arrays.iter().map(|(index, name)| {
        let (field, value) = (&variant.fields[*index], binding(*index));
        let bare = field.bare().expect("only bare pointers are listed");
        let count = host_count(variant, bare.plain_count().expect("`check` has refused any other"));
        let (is_raw, text) = (bare.is_raw(), field.name());
        let not_null = bare.levels[0].nullable.map(|_| quote!(.filter(|__pointer| !__pointer.is_null())));
        // SAFETY: a raw array has its own `unsafe(len = ...)`, and a read does not overwrite it or its length
        // (see `kept`). An owned array needs no promise.
        quote! {
            let #name = {
                let (__array, __count) = (__m::bare::Pointee::present(&*#value)#not_null, #count);
                unsafe { __m::bare::slice_of::<#is_raw, _>(__array, __count, #text) }?
            };
        }
    });
    let copies = copy(&values);
    quote!(__m::RowLengths::each({ #(#slices)* #copies __m::bare::each_row(__rows, #len)? }, #inner))
}

/// A `HostCounts`, in a match arm that has bound the fields.
pub fn host_counts(variant: &Variant, bare: &Bare) -> TokenStream {
    let count = match &bare.levels[0].length {
        Length::Count(len) => host_count(variant, len),
        _ => quote!(0usize),
    };
    let rows =
        bare.levels[1..].iter().rfold(quote!(__m::RowLengths::NONE), |inner, level| match &level.length {
            Length::Count(len) => {
                let count = host_count(variant, len);
                quote!(__m::bare::same_rows(#count, #inner)?)
            }
            Length::PerRow(len) => host_row_counts(variant, len, inner),
            Length::UntilNull(_) => quote!(__m::RowLengths::same(0, #inner)),
            Length::Until(_) | Length::CStr(_) | Length::Inner(_) => inner,
        });
    let rows = match bare.levels.len() {
        1 => quote!(__m::bare::no_rows),
        _ => quote!(|__rows| ::core::result::Result::Ok(#rows)),
    };
    quote!(__m::bare::HostCounts { count: #count, rows: &#rows })
}

/// The fields that a read does not overwrite: those that give a raw pointer's host length, which must never
/// come from the device.
pub fn kept(variant: &Variant) -> Vec<usize> {
    let sources = |bare: &Bare| {
        Vec::from_iter(bare.counts().flat_map(|len| variant.named_in(len)).map(|(index, _)| index))
    };
    let raw = variant.fields.iter().filter_map(Field::bare).filter(|bare| bare.is_raw());
    let direct: Vec<_> = raw.flat_map(sources).collect();
    let of_arrays = direct.iter().filter_map(|&index| variant.fields[index].bare()).flat_map(sources);
    of_arrays.chain(direct.iter().copied()).collect()
}
