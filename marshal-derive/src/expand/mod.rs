//! The generated code: one call into the runtime per field, inside a `const _` so that it adds no
//! name to the user's module. There, `__m` is the runtime's hidden module.

mod bare;
mod capacity;
mod create;
mod describe;
mod encoded;
mod formula;
mod paths;
mod probes;
mod remote;
mod subject;
mod union;
mod walk;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Generics, Ident, Type, parse_quote};

use self::subject::{Subject, binding};
use crate::ast::{Field, Item};
use crate::attr::Storage;
use crate::generics;

pub fn derive(item: &Item) -> TokenStream {
    if let Storage::Encoded(encoding) = &item.attrs.storage {
        return scoped(item, encoded::element(item, encoding));
    } else if item.variants.is_empty() {
        return scoped(item, union::element(item));
    }
    let generics = generics::bounded(item);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let own = generics::own_type(item);

    let shapes = item.fields().map(|field| shape(item, field));
    let description = describe::item(item);
    let promises = describe::promises(item, Subject::Own);
    let (accessors, path_types) = paths::accessors(item, &generics);
    let (walks, creation) = (walk::methods(item, Subject::Own), create::methods(item, Subject::Own));
    let (rules, probes) = (bare::rules(item, &generics), probes::of_fields(item));
    let variants = variants(item, Subject::Own, &own, &generics);
    let remote = item.attrs.remote.as_ref().map(|remote| remote::stand_in(item, remote, &generics));

    scoped(
        item,
        quote! {
            #[doc(hidden)]
            pub struct __Shape #parameters (#(#shapes,)* ::core::marker::PhantomData<fn() -> #own>) #bounds;

            #accessors
            #rules
            #probes

            // SAFETY: `describe::promises` sets a constant only if it holds for every field and for the
            // layout. `marshal_placeholder` writes every field, skipped ones too, or a whole variant, and
            // panics if there is a raw pointer to follow. A flat type has only flat fields, which keep no
            // borrow.
            #[automatically_derived]
            unsafe impl #parameters __m::Element for #own #bounds {
                const MARSHAL_TYPE: &'static __m::Type = &#description;
                #promises

                type MarshalShape = __Shape #arguments;
                #path_types

                #walks
                #creation
            }

            #variants
            #remote
        },
    )
}

/// The impl of `Variants` for `ty`, if the item is an enum.
fn variants(item: &Item, subject: Subject, ty: &impl ToTokens, generics: &Generics) -> Option<TokenStream> {
    let (parameters, _, bounds) = generics.split_for_impl();
    item.is_enum.then(|| {
        let methods = create::variant_methods(item, subject);
        quote! {
            #[automatically_derived]
            impl #parameters __m::enums::Variants for #ty #bounds { #methods }
        }
    })
}

/// A dummy impl for input that has errors, so that each use of the type does not report another.
pub fn stand_in(item: &Item) -> TokenStream {
    let mut generics = item.generics.clone();
    // The `for` keeps the compiler from reporting a bound that can never hold.
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(for<'__a> Self: ::core::marker::Send + ::core::marker::Sync));
    let (ident, (parameters, arguments, bounds)) = (item.ident, generics.split_for_impl());
    scoped(
        item,
        quote! {
            // SAFETY: both constants are false, the default `marshal_placeholder` panics, and the default
            // `marshal_unpack` does nothing.
            unsafe impl #parameters __m::Element for #ident #arguments #bounds {
                const MARSHAL_TYPE: &'static __m::Type = __m::Type::EMPTY;

                type MarshalShape = ();
                type DevicePath = __m::At<Self>;
                type MarshalColumns = __m::At<[Self]>;

                fn marshal_pack<'__v, __S: __m::Sink<'__v>>(_: &Self, _: &__m::Slot, _: &mut __S) -> __m::BoxedResult {
                    ::core::unreachable!()
                }
            }
        },
    )
}

fn scoped(item: &Item, items: TokenStream) -> TokenStream {
    let runtime = item.attrs.runtime.clone().unwrap_or_else(|| parse_quote!(::marshal_runtime));
    quote! {
        #[allow(dead_code, non_snake_case, unused_braces, unused_parens, unused_qualifications)]
        #[allow(clippy::needless_question_mark, clippy::type_complexity)]
        const _: () = {
            use #runtime::__private as __m;
            #items
        };
    }
}

/// `<T as Element>`, with errors about it shown at `ty`.
fn element(ty: &impl ToTokens) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as __m::Element>)
}

/// `<T as Element>::name`, with the span of all of `ty`. The compiler reports errors that look alike only once.
fn associated(ty: &Type, name: &str) -> TokenStream {
    let (element, name) = (element(ty), Ident::new(name, last_span(ty)));
    quote!(#element::#name)
}

fn last_span(ty: &Type) -> Span {
    ty.to_token_stream().into_iter().last().map_or(ty.span(), |token| token.span())
}

/// Field `index` of a match arm, cast to its stand-in if it has one.
fn stored_value(item: &Item, field: &Field, index: usize, is_mut: bool) -> TokenStream {
    let (value, ty) = (binding(index), generics::without_self(item, field.ty));
    if let Some(encoding) = field.encoding() {
        let cast = if is_mut { quote!(cast_mut) } else { quote!(cast) };
        quote!(<#encoding as __m::Encoding<#ty>>::#cast(#value))
    } else if field.has_stand_in() {
        let cast = if is_mut { quote!(stored_mut) } else { quote!(stored) };
        // SAFETY: the cast is valid by the contract of `Opaque`, or by the promise of `unsafe(opaque)`.
        quote!(unsafe { __m::opaque::#cast::<#ty, _>(#value) })
    } else {
        quote!(#value)
    }
}

/// The elements of a `soa` or `capacity` field.
fn target(item: &Item, field: &Field) -> TokenStream {
    let ty = generics::without_self(item, &field.checked_type());
    quote_spanned!(ty.span()=> <#ty as __m::OwnedSlice>::Item)
}

fn shape(item: &Item, field: &Field) -> TokenStream {
    let target = element(&target(item, field));
    match &field.attrs.storage {
        Storage::Bare(bare) => {
            let pointer = bare::pointer(item, field, bare);
            quote!(#pointer::Shape)
        }
        Storage::Soa | Storage::Buffer(_) => quote!(__m::Owned<#target::MarshalShape>),
        _ => associated(&generics::without_self(item, &field.stored_type()), "MarshalShape"),
    }
}
