//! Parses `#[device(..)]` and `#[repr(..)]`.

use proc_macro2::Span;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Ident, LitInt, LitStr, Result};

/// How a field is stored.
#[derive(Default)]
pub enum Storage {
    #[default]
    Plain,
    Skipped,
    Soa,
    Counted(Expr),
    Raw(Expr),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Type,
    Variant,
    Field,
}

#[derive(Default)]
pub struct Attrs {
    pub rename: Option<LitStr>,
    pub cpp: Option<LitStr>,
    pub include: Option<LitStr>,
    pub storage: Storage,
}

impl Attrs {
    pub fn parse(attrs: &[Attribute], site: Site, errors: &mut Vec<Error>) -> Self {
        let mut parsed = Self::default();
        for attr in attrs.iter().filter(|attr| attr.path().is_ident("device")) {
            errors.extend(attr.parse_nested_meta(|meta| parsed.add(&meta, site)).err());
        }
        parsed
    }

    fn add(&mut self, meta: &ParseNestedMeta, site: Site) -> Result<()> {
        let key = meta.path.get_ident().map(Ident::to_string).unwrap_or_default();
        let storage = match (site, key.as_str()) {
            (_, "rename") => return text(meta, &mut self.rename, is_identifier, "a C++ identifier in ASCII"),
            (Site::Type, "cpp") => return text(meta, &mut self.cpp, is_type_name, "the name of a C++ type"),
            (Site::Type, "include") => {
                return text(
                    meta,
                    &mut self.include,
                    is_path,
                    "a file's path, without quotes or backslashes",
                );
            }
            (Site::Field, "skip") => Storage::Skipped,
            (Site::Field, "soa") => Storage::Soa,
            (Site::Field, "len") => Storage::Counted(meta.value()?.parse()?),
            (Site::Field, "unsafe") => Storage::Raw(unsafe_len(meta)?),
            (Site::Type, _) => return Err(meta.error("a type takes `rename`, `cpp` and `include`")),
            (Site::Variant, _) => return Err(meta.error("a variant takes only `rename`")),
            (Site::Field, _) => {
                return Err(
                    meta.error("a field takes `rename`, `skip`, `soa`, `len` and `unsafe(len = ...)`")
                );
            }
        };
        match std::mem::replace(&mut self.storage, storage) {
            Storage::Plain => Ok(()),
            _ => Err(Error::new(
                meta.path.span(),
                "a field takes only one of `skip`, `soa`, `len` and `unsafe(len = ...)`",
            )),
        }
    }
}

fn unsafe_len(meta: &ParseNestedMeta) -> Result<Expr> {
    let mut len = None;
    meta.parse_nested_meta(|inner| {
        if !inner.path.is_ident("len") || len.is_some() {
            return Err(inner.error("expected `unsafe(len = ...)`"));
        }
        len = Some(inner.value()?.parse()?);
        Ok(())
    })?;
    len.ok_or_else(|| meta.error("expected `unsafe(len = ...)`"))
}

/// These strings are written into C++, so they may be nothing but what they claim to be.
fn text(
    meta: &ParseNestedMeta,
    slot: &mut Option<LitStr>,
    is_valid: fn(&str) -> bool,
    expected: &str,
) -> Result<()> {
    let literal: LitStr = meta.value()?.parse()?;
    if !is_valid(&literal.value()) {
        return Err(Error::new(literal.span(), format!("expected {expected}")));
    }
    match slot.replace(literal) {
        None => Ok(()),
        Some(_) => Err(meta.error("this is given twice")),
    }
}

fn is_identifier(text: &str) -> bool {
    is_type_name(text) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_type_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_:<>, ".contains(c))
}

fn is_path(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_control() || c == '"' || c == '\\')
}

#[derive(Default)]
pub struct Repr {
    pub align: Option<usize>,
    pub integer: Option<Ident>,
    pub packed: Option<Span>,
}

impl Repr {
    /// A malformed `repr` is left for the compiler to report.
    pub fn parse(attrs: &[Attribute]) -> Self {
        let mut repr = Self::default();
        for attr in attrs.iter().filter(|attr| attr.path().is_ident("repr")) {
            _ = attr.parse_nested_meta(|meta| {
                let ident = meta.path.require_ident()?;
                let mut argument = None;
                if meta.input.peek(syn::token::Paren) {
                    let inner;
                    syn::parenthesized!(inner in meta.input);
                    argument = Some(inner.parse::<LitInt>()?.base10_parse()?);
                }
                match ident.to_string().as_str() {
                    "align" => repr.align = repr.align.max(argument),
                    "packed" => repr.packed = Some(ident.span()),
                    name if name.starts_with(['i', 'u']) => repr.integer = Some(ident.clone()),
                    _ => {}
                }
                Ok(())
            });
        }
        repr
    }
}
