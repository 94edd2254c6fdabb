//! The input, with its attributes parsed. A struct is treated as an enum's one variant.

use quote::format_ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{
    Data, DeriveInput, Error, Expr, Generics, Ident, LitStr, Member, Type, Visibility, parse_quote_spanned,
};

use crate::attr::{Attrs, Repr, Site, Storage};

pub struct Item<'a> {
    pub ident: &'a Ident,
    pub generics: &'a Generics,
    pub attrs: Attrs,
    pub repr: Repr,
    pub is_enum: bool,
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
}

impl<'a> Item<'a> {
    pub fn parse(input: &'a DeriveInput, errors: &mut Vec<Error>) -> Self {
        let attrs = Attrs::parse(&input.attrs, Site::Type, errors);
        let variants = match &input.data {
            Data::Struct(data) => vec![Variant::of(&data.fields, errors)],
            Data::Enum(data) => data.variants.iter().map(|variant| Variant::parse(variant, errors)).collect(),
            Data::Union(_) => Vec::new(),
        };
        let (repr, is_enum) = (Repr::parse(&input.attrs), matches!(input.data, Data::Enum(_)));
        Self { ident: &input.ident, generics: &input.generics, attrs, repr, is_enum, variants }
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
            ..Self::of(&variant.fields, errors)
        }
    }

    fn of(fields: &'a syn::Fields, errors: &mut Vec<Error>) -> Self {
        let parsed = fields.iter().zip(fields.members()).map(|(field, member)| Field {
            member,
            visibility: &field.vis,
            ty: &field.ty,
            attrs: Attrs::parse(&field.attrs, Site::Field, errors),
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

    /// The type that the device has for it, unless an attribute changes how it is pointed to.
    pub fn stored_type(&self) -> Type {
        let ty = self.ty;
        match &self.attrs.storage {
            Storage::Adapted(adapter) => {
                parse_quote_spanned!(adapter.span()=> <#adapter as __m::Adapter<#ty>>::Stored<'static>)
            }
            _ => ty.clone(),
        }
    }

    pub fn is_adapted(&self) -> bool {
        matches!(self.attrs.storage, Storage::Adapted(_))
    }

    pub fn len(&self) -> Option<&Expr> {
        match &self.attrs.storage {
            Storage::Counted(len) | Storage::Raw(len) => Some(len),
            _ => None,
        }
    }
}

/// The single words that `expr` uses as values.
pub fn names_in(expr: &Expr) -> Vec<Ident> {
    struct Names(Vec<Ident>);

    impl Visit<'_> for Names {
        fn visit_expr_path(&mut self, expr: &syn::ExprPath) {
            self.0.extend(expr.path.get_ident().cloned());
            visit::visit_expr_path(self, expr);
        }
    }

    let mut names = Names(Vec::new());
    names.visit_expr(expr);
    names.0
}
