//! Which generic parameters reach the device, and the bounds that follow.
//!
//! Parameters are bounded, not field types: a bound on `Vec<Self>` would send the solver in circles.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, GenericParam, Generics, Ident, PathArguments, Type, TypeParamBound, WherePredicate,
    parse_quote,
};

use crate::ast::{Field, Item};
use crate::attr::Storage;
use crate::cpp_name;

/// The last word of a type's path, and its type arguments.
fn name_and_arguments(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(ty) = ty else { return None };
    let last = ty.path.segments.last()?;
    let PathArguments::AngleBracketed(list) = &last.arguments else { return None };
    let types = list.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    Some((last.ident.to_string(), types.collect()))
}

fn is_in(ty: &Type, module: &str) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.iter().any(|segment| segment.ident == module))
}

pub fn is_phantom(ty: &Type) -> bool {
    name_and_arguments(ty).is_some_and(|(name, _)| name == "PhantomData")
}

/// What the fields that go to the device ask of one type parameter.
struct Needs<'a> {
    parameter: &'a Ident,
    /// Its uses that need a device layout, as `T` or as in `T::Item`.
    stored: Vec<Type>,
    other: Vec<WherePredicate>,
}

impl<'a> Needs<'a> {
    fn of(item: &Item, parameter: &'a Ident) -> Self {
        let mut needs = Self { parameter, stored: Vec::new(), other: Vec::new() };
        let is_stored = |field: &&Field| match field.attrs.storage {
            Storage::Encoded(_) | Storage::Bytes => false,
            Storage::Opaque => !matches!(field.ty, Type::Ptr(_)),
            _ => true,
        };
        item.fields().filter(is_stored).for_each(|field| needs.visit_type(field.ty));
        let mut in_cpp = item.attrs.cpp.iter().flat_map(|cpp| cpp_name::split(&cpp.value(), item.generics).1);
        if in_cpp.any(|named| matches!(named, GenericParam::Type(named) if named.ident == *parameter)) {
            needs.visit_type(&parse_quote!(#parameter));
        }
        needs
    }

    fn starts(&self, ty: &Type) -> bool {
        let Type::Path(ty) = ty else { return false };
        match &ty.qself {
            Some(qself) => self.starts(&qself.ty),
            None => ty.path.leading_colon.is_none() && ty.path.segments[0].ident == *self.parameter,
        }
    }

    fn visit_collection(&mut self, arguments: &[&Type], stored: usize, hashes: bool) {
        let key = arguments[0];
        if mentions(key, self.parameter) {
            self.other.push(parse_quote!(#key: ::core::cmp::Ord));
            self.other.extend(hashes.then(|| parse_quote!(#key: ::core::hash::Hash)));
        }
        arguments[..stored].iter().for_each(|ty| self.visit_type(ty));
        if let Some(hasher) = arguments.get(stored).filter(|hasher| mentions(hasher, self.parameter)) {
            self.other.push(parse_quote! {
                #hasher: ::core::hash::BuildHasher + ::core::default::Default + ::core::marker::Send + ::core::marker::Sync
            });
        }
    }
}

impl Visit<'_> for Needs<'_> {
    fn visit_type(&mut self, ty: &Type) {
        let text = |ty: &Type| ty.to_token_stream().to_string();
        if self.starts(ty) {
            let is_new = self.stored.iter().all(|seen| text(seen) != text(ty));
            return self.stored.extend(is_new.then(|| ty.clone()));
        }
        let (name, arguments) = name_and_arguments(ty).unwrap_or_default();
        match (name.as_str(), arguments.len()) {
            ("PhantomData", _) => {
                self.other.push(parse_quote!(#ty: ::core::marker::Send + ::core::marker::Sync))
            }
            ("BTreeMap", 2..) => self.visit_collection(&arguments, 2, false),
            ("BTreeSet", 1..) => self.visit_collection(&arguments, 1, false),
            ("HashMap", 2..) => self.visit_collection(&arguments, 2, true),
            ("HashSet", 1..) => self.visit_collection(&arguments, 1, true),
            // A program may have types of its own with these names.
            ("BinaryHeap", 1..) if is_in(ty, "collections") => self.visit_collection(&arguments, 1, false),
            ("IndexMap", 2..) if is_in(ty, "indexmap") => self.visit_collection(&arguments, 2, true),
            ("IndexSet", 1..) if is_in(ty, "indexmap") => self.visit_collection(&arguments, 1, true),
            _ if matches!(ty, Type::FnPtr(_)) => {}
            _ => visit::visit_type(self, ty),
        }
    }
}

fn mentions(ty: &Type, parameter: &Ident) -> bool {
    struct Search<'a>(&'a Ident, bool);

    impl Visit<'_> for Search<'_> {
        fn visit_ident(&mut self, ident: &Ident) {
            self.1 |= ident == self.0;
        }
    }

    let mut search = Search(parameter, false);
    search.visit_type(ty);
    search.1
}

/// The types that stand for `parameter` in the C++ name of an instance.
pub fn name_arguments(item: &Item, parameter: &Ident) -> Vec<Type> {
    let is_deep =
        |bound: &TypeParamBound| {
            let TypeParamBound::Trait(bound) = bound else { return false };
            bound.path.segments.last().is_some_and(|last| {
                ["DeviceDeep", "ReadBack", "ReadInto"].iter().any(|name| last.ident == name)
            })
        };
    let mut types = match &item.attrs.bound {
        None => Needs::of(item, parameter).stored,
        Some(predicates) => predicates
            .iter()
            .filter_map(|predicate| match predicate {
                WherePredicate::Type(on) if on.bounds.iter().any(is_deep) => Some(on.bounded_ty.clone()),
                _ => None,
            })
            .filter(|ty| mentions(ty, parameter))
            .collect(),
    };
    if types.is_empty() {
        let adapted =
            item.fields().filter(|field| field.encoding().is_some() && mentions(field.ty, parameter));
        types.extend(adapted.map(|field| field.stored_type()));
    }
    types
}

/// The item's generics with the bounds that its impls need, and `Self` spelled out.
pub fn bounded(item: &Item) -> Generics {
    let mut generics = item.generics.clone();
    if !generics.params.is_empty() {
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync));
        if let Storage::Bytes = item.attrs.storage {
            predicates.push(parse_quote!(Self: ::core::marker::Copy));
        }
        match &item.attrs.bound {
            Some(given) => predicates.extend(given.iter().cloned()),
            None => predicates.extend(inferred(item)),
        }
        for field in item.variants.iter().flat_map(|variant| variant.fields.iter().chain(&variant.skipped)) {
            let ty = field.ty;
            match &field.attrs.storage {
                Storage::Skipped => predicates.push(parse_quote!(#ty: ::core::default::Default)),
                Storage::Bytes => predicates.push(parse_quote!(#ty: ::core::marker::Copy)),
                Storage::Encoded(encoding)
                    if item.generics.type_params().any(|parameter| {
                        encoding.named().into_iter().chain([ty]).any(|ty| mentions(ty, &parameter.ident))
                    }) =>
                {
                    let names_itself = |ty| mentions(&without_self(item, ty), item.ident);
                    // Through a recursion, this bound can depend on itself. `bound` is the way around that.
                    let is_circular = (item.attrs.bound.is_some() && names_itself(ty))
                        || (item.attrs.remote.is_some() && encoding.named().is_some_and(names_itself));
                    predicates.push(if is_circular {
                        parse_quote!(#ty: ::core::marker::Send)
                    } else {
                        parse_quote!(#encoding: __m::Encoding<#ty>)
                    });
                }
                _ => {}
            }
        }
    }
    ReplaceSelf(own_type(item)).visit_generics_mut(&mut generics);
    generics
}

fn inferred(item: &Item) -> Vec<WherePredicate> {
    let needs = item.generics.type_params().map(|parameter| Needs::of(item, &parameter.ident));
    needs
        .flat_map(|needs| {
            needs.stored.into_iter().map(|ty| parse_quote!(#ty: __m::Element)).chain(needs.other)
        })
        .collect()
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
