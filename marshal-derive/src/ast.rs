//! The input, with its attributes parsed. A struct is treated as an enum's one variant.

use quote::format_ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{
    Data, DeriveInput, Error, Expr, Generics, Ident, LitStr, Member, Pat, Type, Visibility, parse_quote,
    parse_quote_spanned,
};

use crate::attr::{Attrs, Repr, Site, Storage};
use crate::bare::Bare;
use crate::encoding::Encoding;

pub struct Item<'a> {
    pub ident: &'a Ident,
    pub visibility: &'a Visibility,
    pub generics: &'a Generics,
    pub attrs: Attrs,
    pub repr: Repr,
    pub is_enum: bool,
    /// A union has none, nor has a type that is stored as another.
    pub variants: Vec<Variant<'a>>,
}

pub struct Variant<'a> {
    /// `None` for a struct.
    pub ident: Option<&'a Ident>,
    pub rename: Option<LitStr>,
    pub discriminant: Option<&'a Expr>,
    /// The fields that go to the device. Their indices are those of the members there.
    pub fields: Vec<Field<'a>>,
    pub skipped: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    pub visibility: &'a Visibility,
    pub ty: &'a Type,
    pub attrs: Attrs,
    /// The constant that checks its type, unless that is generic or has an encoding.
    pub probe: Option<Ident>,
}

impl<'a> Item<'a> {
    pub fn parse(input: &'a DeriveInput, errors: &mut Vec<Error>) -> Self {
        let mut attrs = Attrs::parse(&input.attrs, Site::Type, errors);
        let mut variants = match &input.data {
            _ if matches!(attrs.storage, Storage::Encoded(_)) => Vec::new(),
            Data::Struct(data) => vec![Variant::of(&data.fields, Some(&attrs), errors)],
            Data::Enum(data) => data.variants.iter().map(|variant| Variant::parse(variant, errors)).collect(),
            Data::Union(_) => Vec::new(),
        };
        let is_generic = |ty: &Type| has_parameters(ty, &input.generics);
        let mut rules = 0;
        for (index, field) in variants.iter_mut().flat_map(|variant| &mut variant.fields).enumerate() {
            let has_probe = match field.attrs.storage {
                Storage::Encoded(_) | Storage::Bytes => false,
                // Its scheme names the item.
                Storage::Bare(_) => !is_generic(&parse_quote!(Self)),
                _ => !is_generic(field.ty),
            };
            field.probe = has_probe.then(|| format_ident!("__SUPPORTED_{index}"));
            match &mut field.attrs.storage {
                Storage::Bare(bare) => (bare.first_rule, rules) = (rules, rules + bare.levels.len()),
                Storage::Encoded(encoding) => {
                    encoding.resolve(
                        field.ty,
                        index,
                        is_generic(field.ty) || encoding.named().is_some_and(is_generic),
                    );
                }
                _ => {}
            }
        }
        if let Storage::Encoded(encoding) = &mut attrs.storage {
            let own = parse_quote!(Self);
            encoding.resolve(&own, 0, is_generic(&own));
        }
        let (repr, is_enum) = (Repr::parse(&input.attrs), matches!(input.data, Data::Enum(_)));
        let DeriveInput { ident, vis: visibility, generics, .. } = input;
        Self { ident, visibility, generics, attrs, repr, is_enum, variants }
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }
}

impl<'a> Variant<'a> {
    fn parse(variant: &'a syn::Variant, errors: &mut Vec<Error>) -> Self {
        Self {
            ident: Some(&variant.ident),
            rename: Attrs::parse(&variant.attrs, Site::Variant, errors).rename,
            discriminant: variant.discriminant.as_ref().map(|(_, value)| value),
            ..Self::of(&variant.fields, None, errors)
        }
    }

    /// `of_type` are a struct's own attributes, some of which are about its fields.
    fn of(fields: &'a syn::Fields, of_type: Option<&Attrs>, errors: &mut Vec<Error>) -> Self {
        let parsed = fields.iter().zip(fields.members()).map(|(field, member)| {
            let given = of_type.iter().flat_map(|attrs| &attrs.fields).filter(|(name, _)| *name == member);
            let mut attrs =
                Attrs::parse(field.attrs.iter().chain(given.map(|(_, attr)| attr)), Site::Field, errors);
            if let Some(span) = of_type.and_then(|attrs| attrs.opaque) {
                attrs.make_opaque(span);
            }
            Field { member, visibility: &field.vis, ty: &field.ty, attrs, probe: None }
        });
        let (skipped, fields) = parsed.partition(|field| matches!(field.attrs.storage, Storage::Skipped));
        Self { ident: None, rename: None, discriminant: None, fields, skipped }
    }

    /// The fields that `len` names: the index of each, and the name as `len` has it.
    pub fn named_in(&self, len: &Expr) -> Vec<(usize, Ident)> {
        let names = names_in(len);
        let named = |(index, field): (usize, &Field)| {
            Some((index, names.iter().find(|name| field.is(name))?.clone()))
        };
        self.fields.iter().enumerate().filter_map(named).collect()
    }
}

impl Field<'_> {
    /// Its name in paths and `len` expressions: `_0` for a tuple's first field.
    pub fn accessor(&self) -> Ident {
        match &self.member {
            Member::Named(ident) => ident.clone(),
            Member::Unnamed(index) => format_ident!("_{}", index.index),
        }
    }

    /// Its name in error messages.
    pub fn name(&self) -> String {
        match &self.member {
            Member::Named(ident) => ident.unraw().to_string(),
            Member::Unnamed(index) => index.index.to_string(),
        }
    }

    pub fn is(&self, name: &Ident) -> bool {
        self.accessor().unraw() == name.unraw()
    }

    /// Its type, in a form about which the compiler reports nothing if the probe has failed.
    pub fn checked_type(&self) -> Type {
        let ty = self.ty;
        self.probe
            .as_ref()
            .map_or_else(|| ty.clone(), |probe| parse_quote_spanned!(ty.span()=> __m::Checked<#ty, #probe>))
    }

    /// The type that the device has for it, unless an attribute changes how it is pointed to.
    pub fn stored_type(&self) -> Type {
        let ty = self.checked_type();
        match &self.attrs.storage {
            Storage::Encoded(encoding) => {
                parse_quote_spanned!(encoding.span()=> __m::StandIn<#encoding, #ty>)
            }
            Storage::Opaque => parse_quote_spanned!(ty.span()=> <#ty as __m::opaque::Opaque>::Stored),
            Storage::Bytes => parse_quote_spanned!(ty.span()=> __m::opaque::Bytes<#ty>),
            _ => ty,
        }
    }

    /// The type that a path to it gives.
    pub fn seen_type(&self) -> Type {
        let ty = self.ty;
        match self.encoding() {
            Some(encoding) => {
                parse_quote_spanned!(encoding.span()=> <#encoding as __m::Encoding<#ty>>::Stored)
            }
            None => self.stored_type(),
        }
    }

    pub fn encoding(&self) -> Option<&Encoding> {
        match &self.attrs.storage {
            Storage::Encoded(encoding) => Some(encoding),
            _ => None,
        }
    }

    /// Whether it is stored as another type of the same layout.
    pub fn has_stand_in(&self) -> bool {
        matches!(self.attrs.storage, Storage::Opaque | Storage::Bytes | Storage::Encoded(_))
    }

    pub fn bare(&self) -> Option<&Bare> {
        match &self.attrs.storage {
            Storage::Bare(bare) => Some(bare),
            _ => None,
        }
    }
}

/// Whether `ty` may depend on a type or const parameter in `generics`, or on a lifetime that a macro hides.
pub fn has_parameters(ty: &Type, generics: &Generics) -> bool {
    struct Search<'a>(&'a Generics, bool);

    impl Visit<'_> for Search<'_> {
        fn visit_ident(&mut self, ident: &Ident) {
            let types = self.0.type_params().map(|parameter| &parameter.ident);
            let mut names = types.chain(self.0.const_params().map(|parameter| &parameter.ident));
            self.1 |= names.any(|name| name == ident || ident == "Self");
        }

        fn visit_macro(&mut self, _: &syn::Macro) {
            self.1 |= !self.0.params.is_empty();
        }
    }

    let mut search = Search(generics, false);
    search.visit_type(ty);
    search.1
}

/// The single words that `expr` uses as values, but for the parameters of its closures.
pub fn names_in(expr: &Expr) -> Vec<Ident> {
    struct Names(Vec<Ident>);

    impl Visit<'_> for Names {
        fn visit_expr_path(&mut self, expr: &syn::ExprPath) {
            self.0.extend(expr.path.get_ident().cloned());
            visit::visit_expr_path(self, expr);
        }

        fn visit_expr_closure(&mut self, closure: &syn::ExprClosure) {
            let is_parameter = |name: &Ident| closure.inputs.iter().any(|input| binds(input, name));
            self.0.extend(names_in(&closure.body).into_iter().filter(|name| !is_parameter(name)));
        }
    }

    let mut names = Names(Vec::new());
    names.visit_expr(expr);
    names.0
}

fn binds(pattern: &Pat, name: &Ident) -> bool {
    match pattern {
        Pat::Ident(pattern) => pattern.ident == *name,
        Pat::Type(typed) => binds(&typed.pat, name),
        _ => false,
    }
}
