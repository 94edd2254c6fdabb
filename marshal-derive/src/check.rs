//! Finds what has no device layout, and says what to write instead.

use std::collections::HashSet;

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Data, DeriveInput, Error, Expr, LitStr, Type};

use crate::ast::{Field, Item, Variant, names_in};
use crate::attr::{Attrs, Storage};
use crate::bare::{Bare, Length};

pub fn check(input: &DeriveInput, item: &Item, errors: &mut Vec<Error>) {
    if let Storage::Encoded(_) = item.attrs.storage {
        return check_encoded(input, item, errors);
    }
    match &input.data {
        Data::Union(_) if item.attrs.remote.is_some() => {
            errors.push(Error::new_spanned(&item.attrs.remote, "`remote` applies to a struct or an enum"));
        }
        Data::Union(data) if !matches!(item.attrs.storage, Storage::Bytes) => {
            errors.push(Error::new_spanned(
                data.union_token,
                "a union does not say which field it holds; use an enum, or for one that C++ declares, \
                 `#[device(cpp = \"...\", unsafe(opaque))]`",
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
    check_opaque(input, item, errors);
    check_named_fields(input, item, errors);
    check_renames(item.variants.iter().filter_map(|variant| variant.rename.as_ref()), errors);
    for variant in &item.variants {
        check_renames(variant.fields.iter().filter_map(|field| field.attrs.rename.as_ref()), errors);
        for field in &variant.fields {
            check_type(field, errors);
            for level in field.bare().iter().flat_map(|bare| &bare.levels) {
                match &level.length {
                    Length::Count(len) => check_len(len, false, variant, errors),
                    Length::PerRow(len) => check_len(len, true, variant, errors),
                    Length::Until(_) | Length::UntilNull(_) | Length::CStr(_) | Length::Inner(_) => {}
                }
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

/// A type that is stored as another has no name and no fields on the device.
fn check_encoded(input: &DeriveInput, item: &Item, errors: &mut Vec<Error>) {
    const UNUSED: &str = "this has no effect on a type that is stored as another; remove it";

    struct Inner<'a>(&'a mut Vec<Error>);

    impl Visit<'_> for Inner<'_> {
        fn visit_attribute(&mut self, attr: &Attribute) {
            self.0.extend(attr.path().is_ident("device").then(|| Error::new_spanned(attr, UNUSED)));
        }
    }

    let Attrs { rename, cpp, include, remote, opaque, fields, .. } = &item.attrs;
    let texts = [rename, cpp, include].into_iter().flatten().map(LitStr::span);
    let others =
        remote.iter().map(Spanned::span).chain(*opaque).chain(fields.iter().map(|(name, _)| name.span()));
    errors.extend(texts.chain(others).map(|span| Error::new(span, UNUSED)));
    Inner(errors).visit_data(&input.data);
}

fn check_renames<'a>(renames: impl Iterator<Item = &'a LitStr>, errors: &mut Vec<Error>) {
    let mut seen = HashSet::new();
    let repeated = renames.filter(|rename| !seen.insert(rename.value()));
    errors.extend(repeated.map(|rename| Error::new_spanned(rename, "this name is given twice")));
}

fn check_opaque(input: &DeriveInput, item: &Item, errors: &mut Vec<Error>) {
    let skipped =
        item.variants.iter().flat_map(|variant| &variant.skipped).filter(|_| item.attrs.opaque.is_none());
    let mut refuse = |span, problem: &str| errors.push(Error::new(span, problem));
    for span in skipped.filter_map(|field| field.attrs.opaque) {
        refuse(span, "an opaque field has a place on the device and a skipped one has none; remove `skip`");
    }
    let Some(span) = item.attrs.opaque.or_else(|| item.fields().find_map(|field| field.attrs.opaque)) else {
        return;
    };
    if item.is_enum {
        refuse(span, "`opaque` applies to a struct and its fields, not to an enum");
    } else if item.attrs.cpp.is_none() {
        refuse(span, "`opaque` is for a type that C++ declares; give the type `cpp = \"...\"`");
    } else if matches!((&item.attrs.storage, &input.data), (Storage::Bytes, Data::Struct(_))) {
        refuse(span, "only a union takes `unsafe(opaque)` as a whole; put it on the struct's fields");
    }
}

/// Each `field(name, ...)` must be about a field.
fn check_named_fields(input: &DeriveInput, item: &Item, errors: &mut Vec<Error>) {
    for (name, _) in &item.attrs.fields {
        match &input.data {
            Data::Struct(data) if data.fields.members().any(|member| member == *name) => {}
            Data::Struct(_) => errors.push(Error::new_spanned(name, "the struct has no such field")),
            _ => errors.push(Error::new_spanned(name, "`field(...)` applies to a struct")),
        }
    }
}

const NO_PLAIN_LEN: &str = "the lengths of rows can be looked up only in an array with a plain `len`";

fn is_vec(ty: &Type) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "Vec"))
}

fn check_len(len: &Expr, is_per_row: bool, variant: &Variant, errors: &mut Vec<Error>) {
    for name in names_in(len) {
        let field = variant.fields.iter().chain(&variant.skipped).find(|field| field.is(&name));
        let problem = match field.map(|field| &field.attrs.storage) {
            _ if name == "self" => "name the field directly, as in `len = size`",
            Some(Storage::Plain) if is_per_row && field.is_some_and(|field| is_vec(field.ty)) => NO_PLAIN_LEN,
            None | Some(Storage::Plain | Storage::Opaque | Storage::Refused) => continue,
            Some(Storage::Skipped) => {
                "the device needs this field to know the length, so it cannot be skipped"
            }
            Some(Storage::Bytes) => "a length cannot depend on an `unsafe(opaque)` field",
            Some(Storage::Encoded(_)) => "a length cannot depend on a field with `with` or `pod`",
            Some(Storage::Bare(bare)) if is_per_row && bare.plain_count().is_some() => continue,
            Some(_) if is_per_row => NO_PLAIN_LEN,
            Some(_) => "a length can depend only on fields without pointers",
        };
        errors.push(Error::new_spanned(name, problem));
    }
}

fn check_type(field: &Field, errors: &mut Vec<Error>) {
    match &field.attrs.storage {
        Storage::Bare(bare) if bare.is_raw() => check_raw(field.ty, bare, 0, errors),
        Storage::Encoded(_) | Storage::Opaque | Storage::Bytes | Storage::Refused => {}
        _ => Unsupported(errors).visit_type(field.ty),
    }
}

/// `ty` is `depth` pointers into a raw field. Behind an alias, only the compiler can tell what is wrong.
fn check_raw(ty: &Type, bare: &Bare, depth: usize, errors: &mut Vec<Error>) {
    match ty {
        Type::Array(array) => check_raw(&array.elem, bare, depth, errors),
        Type::Ptr(pointer) if depth < bare.levels.len() => check_raw(&pointer.elem, bare, depth + 1, errors),
        Type::Ptr(_) => errors.push(Error::new_spanned(
            ty,
            "each element is a pointer too; say how long its array is, as in `unsafe(len = n, rows(len = m))`",
        )),
        _ if depth == bare.levels.len() => Unsupported(errors).visit_type(ty),
        _ => {}
    }
}

/// By name alone, so `Cell`, which many programs have a type of their own for, is not among them.
fn wrapper_problem(name: &str) -> Option<&'static str> {
    Some(match name {
        "Rc" => "several threads share an upload, and `Rc` cannot be sent to them; use `Arc`",
        "RefCell" | "UnsafeCell" => {
            "several threads share an upload, and they cannot share a cell; use a `Mutex`, or hold the inner type directly"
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
                 `#[device(unsafe(len = ...))]`, mark it `#[device(inner)]` if it points into the same value, keep it \
                 unfollowed in a `cpp` struct with `#[device(opaque)]`, \
                 or leave it on the host with `#[device(skip)]`"
            }
            Type::TraitObject(_) => {
                "a kernel cannot call a trait object; use an enum with a variant for each implementation"
            }
            Type::FnPtr(_) => {
                "a kernel cannot call a host function; use an enum with a variant for each function, or \
                 `#[device(opaque)]` in a `cpp` struct"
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
