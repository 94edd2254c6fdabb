//! Finds what has no device layout, and says what to write instead.

use std::collections::HashSet;

use syn::visit::{self, Visit};
use syn::{Data, DeriveInput, Error, Expr, LitStr, Type};

use crate::ast::{Field, Item, Variant, names_in};
use crate::attr::Storage;

pub fn check(input: &DeriveInput, item: &Item, errors: &mut Vec<Error>) {
    match &input.data {
        Data::Union(data) => {
            errors.push(Error::new_spanned(
                data.union_token,
                "a union does not say which field it holds; use an enum",
            ));
        }
        Data::Enum(data) if data.variants.is_empty() => {
            errors.push(Error::new_spanned(item.ident, "an enum without variants has no value to copy"));
        }
        _ => {}
    }
    if let Some(span) = item.repr.packed {
        errors.push(Error::new(span, "a GPU cannot load misaligned fields; remove `packed`"));
    }
    if let Some(integer) = item.repr.integer.as_ref().filter(|integer| integer.to_string().ends_with("128")) {
        errors.push(Error::new_spanned(integer, "a tag has at most 64 bits"));
    }
    match (&item.attrs.cpp, &item.attrs.include, &item.attrs.rename) {
        (None, Some(include), _) => {
            errors.push(Error::new_spanned(
                include,
                "`include` needs `cpp = \"...\"`, the name that the file declares",
            ));
        }
        (Some(_), _, Some(rename)) => {
            errors.push(Error::new_spanned(rename, "`cpp` already names the type; remove `rename`"))
        }
        _ => {}
    }
    check_renames(item.variants.iter().filter_map(|variant| variant.rename.as_ref()), errors);
    for variant in &item.variants {
        check_renames(variant.fields.iter().filter_map(|field| field.attrs.rename.as_ref()), errors);
        for field in &variant.fields {
            check_type(field, errors);
            if let Some(len) = field.len() {
                check_len(len, variant, errors);
            }
            if let Storage::Buffer(capacity) = &field.attrs.storage {
                let selves = names_in(capacity).into_iter().filter(|name| name == "self");
                errors.extend(selves.map(|name| {
                    Error::new_spanned(name, "name the field directly, as in `capacity = nodes.len()`")
                }));
            }
        }
    }
}

fn check_renames<'a>(renames: impl Iterator<Item = &'a LitStr>, errors: &mut Vec<Error>) {
    let mut seen = HashSet::new();
    let repeated = renames.filter(|rename| !seen.insert(rename.value()));
    errors.extend(repeated.map(|rename| Error::new_spanned(rename, "this name is given twice")));
}

fn check_len(len: &Expr, variant: &Variant, errors: &mut Vec<Error>) {
    for name in names_in(len) {
        let problem = if name == "self" {
            "name the field directly, as in `len = size`"
        } else if variant.skipped.iter().any(|field| field.is(&name)) {
            "the device needs this field to know the length, so it cannot be skipped"
        } else if variant
            .fields
            .iter()
            .any(|field| field.is(&name) && !matches!(field.attrs.storage, Storage::Plain))
        {
            "a length can depend only on fields without pointers"
        } else {
            continue;
        };
        errors.push(Error::new_spanned(name, problem));
    }
}

fn check_type(field: &Field, errors: &mut Vec<Error>) {
    let mut unsupported = Unsupported(errors);
    match (&field.attrs.storage, field.ty) {
        (Storage::Raw(_), Type::Ptr(pointer)) => unsupported.visit_type(&pointer.elem),
        (Storage::Raw(_) | Storage::Adapted(_), _) => {}
        (_, ty) => unsupported.visit_type(ty),
    }
}

/// By name alone, so `Cell`, which many programs have a type of their own for, is not among them.
fn wrapper_problem(name: &str) -> Option<&'static str> {
    Some(match name {
        "Rc" => "several threads share an upload, and `Rc` cannot be sent to them; use `Arc`",
        "Weak" => {
            "a `Weak` does not keep its target, and usually closes a cycle; use an index, or leave it on \
             the host with `#[device(skip)]`"
        }
        "RefCell" | "UnsafeCell" => {
            "several threads share an upload, and they cannot share a cell; hold the inner type directly"
        }
        "Mutex" | "RwLock" => {
            "a value behind a lock could change half way through an upload; hold the inner \
             type directly, or take a snapshot with `#[device(with = ...)]`"
        }
        _ => return None,
    })
}

struct Unsupported<'a>(&'a mut Vec<Error>);

impl Visit<'_> for Unsupported<'_> {
    fn visit_type(&mut self, ty: &Type) {
        let problem = match ty {
            Type::Ptr(_) => {
                "a raw pointer does not say how much it points to; make it a field of its own with \
                 `#[device(unsafe(len = ...))]`, or leave it on the host with `#[device(skip)]`"
            }
            Type::TraitObject(_) => {
                "a kernel cannot call a trait object; use an enum with a variant for each implementation"
            }
            Type::FnPtr(_) => {
                "a kernel cannot call a host function; use an enum with a variant for each function"
            }
            Type::Path(path) => {
                let last = path.path.segments.last().expect("a path has a segment");
                if let Some(problem) =
                    wrapper_problem(&last.ident.to_string()).filter(|_| !last.arguments.is_empty())
                {
                    self.0.push(Error::new_spanned(&last.ident, problem));
                }
                if !crate::generics::is_phantom(ty) {
                    visit::visit_type(self, ty);
                }
                return;
            }
            _ => return visit::visit_type(self, ty),
        };
        self.0.push(Error::new_spanned(ty, problem));
    }
}
