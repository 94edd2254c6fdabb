//! Parses `#[device(..)]` and `#[repr(..)]`.

use proc_macro2::{Span, TokenTree};
use syn::meta::ParseNestedMeta;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Error, Expr, Ident, LitInt, LitStr, Path, Result, Token, Type, WherePredicate};

use crate::grouping::Ungroup;

const STORAGES: &str = "`skip`, `soa`, `len`, `unsafe(len = ...)`, `capacity` and `with`";

/// How a field is stored.
#[derive(Default)]
pub enum Storage {
    #[default]
    Plain,
    Skipped,
    Soa,
    Counted(Expr),
    Raw(Expr),
    Buffer(Expr),
    Adapted(Type),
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
    pub runtime: Option<Path>,
    pub bound: Option<Punctuated<WherePredicate, Token![,]>>,
    pub storage: Storage,
}

impl Attrs {
    pub fn parse(attrs: &[Attribute], site: Site, errors: &mut Vec<Error>) -> Self {
        let mut parsed = Self::default();
        for attr in attrs.iter().filter(|attr| attr.path().is_ident("device")) {
            let list = attr.parse_nested_meta(|meta| {
                if let Err(error) = parsed.add(&meta, site) {
                    errors.push(error);
                    // The entries after a bad one are still checked.
                    while !meta.input.is_empty() && !meta.input.peek(Token![,]) {
                        meta.input.parse::<TokenTree>()?;
                    }
                }
                Ok(())
            });
            errors.extend(list.err());
        }
        parsed
    }

    fn add(&mut self, meta: &ParseNestedMeta, site: Site) -> Result<()> {
        let key = meta.path.get_ident().map(Ident::to_string).unwrap_or_default();
        let refuse = |message: String| Err(Error::new_spanned(&meta.path, message));
        let storage = match (site, key.as_str()) {
            (_, "rename") => {
                return once(meta, &mut self.rename, text(meta, is_identifier, "a C++ identifier in ASCII")?);
            }
            (Site::Type, "cpp") => {
                return once(meta, &mut self.cpp, text(meta, is_type_name, "the name of a C++ type")?);
            }
            (Site::Type, "include") => {
                return once(
                    meta,
                    &mut self.include,
                    text(meta, is_path, "a file's path, without quotes or backslashes")?,
                );
            }
            (Site::Type, "crate") => return once(meta, &mut self.runtime, literal(meta)?.parse()?),
            (Site::Type, "bound") => {
                return once(meta, &mut self.bound, literal(meta)?.parse_with(Punctuated::parse_terminated)?);
            }
            (Site::Field, "skip") => Storage::Skipped,
            (Site::Field, "soa") => Storage::Soa,
            (Site::Field, "len") => Storage::Counted(expression(meta)?),
            (Site::Field, "unsafe") => Storage::Raw(unsafe_len(meta)?),
            (Site::Field, "capacity") => Storage::Buffer(expression(meta)?),
            (Site::Field, "with") => Storage::Adapted(adapter(meta)?),
            (Site::Type, _) => {
                return refuse("a type takes `rename`, `cpp`, `include`, `bound` and `crate`".to_owned());
            }
            (Site::Variant, _) => return refuse("a variant takes only `rename`".to_owned()),
            (Site::Field, _) => return refuse(format!("a field takes `rename`, {STORAGES}")),
        };
        match std::mem::replace(&mut self.storage, storage) {
            Storage::Plain => Ok(()),
            _ => refuse(format!("a field takes only one of {STORAGES}; remove the others")),
        }
    }
}

fn expression(meta: &ParseNestedMeta) -> Result<Expr> {
    let mut expr = meta.value()?.parse()?;
    Ungroup.visit_expr_mut(&mut expr);
    Ok(expr)
}

fn unsafe_len(meta: &ParseNestedMeta) -> Result<Expr> {
    let mut len = None;
    meta.parse_nested_meta(|inner| {
        if !inner.path.is_ident("len") || len.is_some() {
            return Err(inner.error("expected `unsafe(len = ...)`"));
        }
        len = Some(expression(&inner)?);
        Ok(())
    })?;
    len.ok_or_else(|| meta.error("expected `unsafe(len = ...)`"))
}

fn adapter(meta: &ParseNestedMeta) -> Result<Type> {
    let value = meta.value()?;
    if value.peek(LitStr) {
        return Err(value.error("name the adapter without quotes, as in `with = Seconds`"));
    }
    let mut adapter = value.parse()?;
    Ungroup.visit_type_mut(&mut adapter);
    Ok(adapter)
}

fn literal(meta: &ParseNestedMeta) -> Result<LitStr> {
    meta.value()?.parse()
}

/// These strings are written into C++, so they may be nothing but what they claim to be.
fn text(meta: &ParseNestedMeta, is_valid: fn(&str) -> bool, expected: &str) -> Result<LitStr> {
    let literal = literal(meta)?;
    if is_valid(&literal.value()) {
        Ok(literal)
    } else {
        Err(Error::new(literal.span(), format!("expected {expected}")))
    }
}

fn once<T>(meta: &ParseNestedMeta, slot: &mut Option<T>, value: T) -> Result<()> {
    match slot.replace(value) {
        None => Ok(()),
        Some(_) => Err(Error::new(meta.path.span(), "this is given twice; remove one")),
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
