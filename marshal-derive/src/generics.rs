//! Which generic parameters reach the device, and the bounds that follow.
//!
//! Parameters are bounded, not field types: a bound on `Vec<Self>` would send the solver in circles.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{GenericParam, Generics, Ident, Type, parse_quote};

use crate::ast::Item;

pub fn is_phantom(ty: &Type) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "PhantomData"))
}

/// The uses of `parameter`, as `T` or as in `T::Item`, in fields that go to the device.
pub fn uses(item: &Item, parameter: &Ident) -> Vec<Type> {
    struct Uses<'a>(&'a Ident, Vec<Type>);

    impl Uses<'_> {
        fn starts(&self, ty: &Type) -> bool {
            let Type::Path(ty) = ty else { return false };
            match &ty.qself {
                Some(qself) => self.starts(&qself.ty),
                None => ty.path.leading_colon.is_none() && ty.path.segments[0].ident == *self.0,
            }
        }
    }

    impl Visit<'_> for Uses<'_> {
        fn visit_type(&mut self, ty: &Type) {
            let text = |ty: &Type| ty.to_token_stream().to_string();
            if !self.starts(ty) && !is_phantom(ty) {
                visit::visit_type(self, ty);
            } else if self.starts(ty) && self.1.iter().all(|seen| text(seen) != text(ty)) {
                self.1.push(ty.clone());
            }
        }
    }

    let mut uses = Uses(parameter, Vec::new());
    item.fields().for_each(|field| uses.visit_type(field.ty));
    uses.1
}

fn phantoms(item: &Item) -> Vec<Type> {
    struct Phantoms(Vec<Type>);

    impl Visit<'_> for Phantoms {
        fn visit_type(&mut self, ty: &Type) {
            if is_phantom(ty) { self.0.push(ty.clone()) } else { visit::visit_type(self, ty) }
        }
    }

    let mut phantoms = Phantoms(Vec::new());
    item.fields().for_each(|field| phantoms.visit_type(field.ty));
    phantoms.0
}

/// The item's generics with the bounds that its impls need, and `Self` spelled out.
pub fn bounded(item: &Item) -> Generics {
    let mut generics = item.generics.clone();
    if !generics.params.is_empty() {
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync));
        for parameter in &item.generics.params {
            if let GenericParam::Type(parameter) = parameter {
                for ty in uses(item, &parameter.ident) {
                    predicates.push(parse_quote!(#ty: ::marshal_runtime::__private::Element));
                }
            }
        }
        for ty in phantoms(item) {
            predicates.push(parse_quote!(#ty: ::core::marker::Send + ::core::marker::Sync));
        }
        for ty in item.variants.iter().flat_map(|variant| &variant.skipped).map(|field| field.ty) {
            predicates.push(parse_quote!(#ty: ::core::default::Default));
        }
    }
    ReplaceSelf(own_type(item)).visit_generics_mut(&mut generics);
    generics
}

pub fn own_type(item: &Item) -> Type {
    let (ident, (_, arguments, _)) = (item.ident, item.generics.split_for_impl());
    parse_quote!(#ident #arguments)
}

/// `ty` as it can be written outside the item's own impls.
pub fn without_self(item: &Item, ty: &Type) -> Type {
    let mut ty = ty.clone();
    ReplaceSelf(own_type(item)).visit_type_mut(&mut ty);
    ty
}

struct ReplaceSelf(Type);

impl VisitMut for ReplaceSelf {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Path(path) if path.qself.is_none() && path.path.is_ident("Self") => *ty = self.0.clone(),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    /// As in `[u8; Self::LEN]`.
    fn visit_expr_path_mut(&mut self, expr: &mut syn::ExprPath) {
        if expr.qself.is_none() && expr.path.segments.len() > 1 && expr.path.segments[0].ident == "Self" {
            let (own, rest) = (&self.0, expr.path.segments.iter().skip(1));
            *expr = parse_quote!(<#own>#(::#rest)*);
        }
        visit_mut::visit_expr_path_mut(self, expr);
    }
}
