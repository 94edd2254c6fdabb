//! `marshal_pack` and `marshal_unpack`.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Subject, bare, capacity, element, stored_value};
use crate::ast::{Item, Variant};
use crate::attr::Storage;

pub fn methods(item: &Item, subject: Subject) -> TokenStream {
    let variants = || item.variants.iter().enumerate();
    let pack_arms = variants().map(|(index, variant)| Arm::new(item, subject, index, variant).pack());
    let unpack_arms = variants().map(|(index, variant)| Arm::new(item, subject, index, variant).unpack());
    let pack_tag = item.is_enum.then(|| quote!(__m::enums::pack_tag(__this, __slot, __sink);));
    let unpack_tag = item.is_enum.then(|| quote!(__m::enums::unpack_tag(__this, __source, __reader)?;));
    // Offsets become constants only if these are inlined into the loop over the elements; a call there halves
    // the speed. Debug builds do not force it, since a recursion would get very large frames.
    let inline =
        quote!(#[cfg_attr(debug_assertions, inline)] #[cfg_attr(not(debug_assertions), inline(always))]);
    quote! {
        #inline
        fn marshal_pack<'__v, __S: __m::Sink<'__v>>(__this: &'__v Self, __slot: &__m::Slot<'_>, __sink: &mut __S) -> __m::BoxedResult {
            #pack_tag
            match __this { #(#pack_arms)* }
            ::core::result::Result::Ok(())
        }

        #inline
        fn marshal_unpack<'__v>(__this: &'__v mut Self, __source: &__m::Source<'_>, __reader: &mut __m::Reader<'__v, '_>) -> __m::BoxedResult {
            #unpack_tag
            match __this { #(#unpack_arms)* }
            ::core::result::Result::Ok(())
        }
    }
}

/// The match arm for one variant, in which its fields are `__f0`, `__f1` and so on.
struct Arm<'a> {
    item: &'a Item<'a>,
    subject: Subject<'a>,
    variant: &'a Variant<'a>,
    /// For an enum, the member that holds the variant's fields.
    body: Option<TokenStream>,
    /// The description of the struct that the fields are members of.
    record: TokenStream,
}

fn member(index: usize) -> TokenStream {
    quote!(member_at(__members, #index))
}

/// The same as `call?`, which takes several times as long to compile, for each of a crate's many fields.
fn attempt(call: TokenStream) -> TokenStream {
    quote!(if let __failed @ ::core::result::Result::Err(_) = #call { return __failed; })
}

impl<'a> Arm<'a> {
    fn new(item: &'a Item<'a>, subject: Subject<'a>, index: usize, variant: &'a Variant<'a>) -> Self {
        let own = quote!(<Self as __m::Element>::MARSHAL_TYPE);
        let body = item.is_enum.then(|| quote!(#own.variants()[#index].body));
        let record = body.as_ref().map_or(own, |body| quote!(#body.ty));
        Self { item, subject, variant, body, record }
    }

    /// `cursor` is the slot or source, which an enum's arm first moves to the variant's body.
    fn arm(&self, cursor: TokenStream, statements: impl Iterator<Item = TokenStream>) -> TokenStream {
        let (pattern, record) = (self.subject.pattern(self.variant), &self.record);
        let body = self.body.iter().filter(|_| !self.variant.fields.is_empty());
        quote! {
            #pattern => {
                #(let #cursor = &#cursor.member(const { #body });)*
                let __members = const { #record.members() };
                #(#statements)*
            }
        }
    }

    fn pack(&self) -> TokenStream {
        let statements = self.variant.fields.iter().enumerate().map(|(index, field)| {
            let (value, member) = (stored_value(self.item, field, index, false), member(index));
            let (element, ty) = (element(&field.stored_type()), field.checked_type());
            let rest = quote!(&__slot.#member, __sink);
            match &field.attrs.storage {
                Storage::Soa => quote!(__m::soa::pack::<#ty>(#value, #rest)?;),
                Storage::Buffer(capacity) => {
                    let capacity = capacity::on_the_host(capacity, self.variant);
                    quote!(__m::buffer::pack::<#ty>(#value, #capacity, #rest)?;)
                }
                // SAFETY: only a field with `unsafe(...)` has a scheme that follows raw pointers, and that
                // attribute is the promise that `pack` needs. The user's length expressions stay outside the
                // `unsafe` block.
                Storage::Bare(bare) => {
                    let (pointer, host) =
                        (bare::pointer(self.item, field, bare), bare::host_counts(self.variant, bare));
                    quote!({ let __host = #host; unsafe { #pointer::pack(#value, __host, #rest) }?; })
                }
                _ => {
                    attempt(quote!(#element::marshal_pack_member(#value, __members, #index, __slot, __sink)))
                }
            }
        });
        self.arm(quote!(__slot), statements)
    }

    fn unpack(&self) -> TokenStream {
        let kept = bare::kept(self.variant);
        let fields = self.variant.fields.iter().enumerate().filter(|(index, _)| !kept.contains(index));
        let statements = fields.map(|(index, field)| {
            let (value, member) = (stored_value(self.item, field, index, true), member(index));
            let (element, ty) = (element(&field.stored_type()), field.checked_type());
            let rest = quote!(&__source.#member, __reader);
            let statement = match &field.attrs.storage {
                Storage::Soa => quote!(__m::soa::unpack::<#ty>(#value, #rest)?;),
                Storage::Buffer(_) => quote!(__m::buffer::unpack::<#ty>(#value, #rest)?;),
                Storage::Bare(bare) => {
                    let pointer = bare::pointer(self.item, field, bare);
                    let host =
                        if bare.is_raw() { bare::host_counts(self.variant, bare) } else { quote!(__m::bare::HostCounts::NONE) };
                    let device = quote!(__m::Counts::Record(__source.bytes, __members));
                    // SAFETY: as in `pack`. `kept` ensures that the host's lengths have not been overwritten.
                    quote!({ let __host = #host; unsafe { #pointer::unpack(#value, __host, #device, #rest) }?; })
                }
                _ => attempt(quote!(#element::marshal_unpack_member(#value, __members, #index, __source, __reader))),
            };
            match field.attrs.upload_only {
                Some(_) => quote!(if !__reader.skips_upload_only() { #statement }),
                None => statement,
            }
        });
        self.arm(quote!(__source), statements)
    }
}
