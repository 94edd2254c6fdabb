//! Parses `#[device(..)]` and `#[repr(..)]`.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::meta::ParseNestedMeta;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, Ident, LitInt, LitStr, Member, Path, Result, Token, TypePath, WherePredicate,
    parse_quote,
};

use crate::bare::{self, Bare, Keys};
use crate::encoding::{self, Encoding, Kind, unquoted};
use crate::grouping::expression;

const ONE_STORAGE: &str = "a field takes only one of `skip`, `soa`, `capacity`, `with`, `pod`, `unsafe(opaque)` and a length; remove the others";

/// How a field is stored.
#[derive(Default)]
pub enum Storage {
    #[default]
    Plain,
    Skipped,
    Soa,
    Bare(Bare),
    Buffer(Expr),
    Encoded(Encoding),
    /// `opaque` alone: as usual if the type has a device layout, and else as a host address.
    Opaque,
    /// `unsafe(opaque)`.
    Bytes,
    /// Its attribute has an error, so nothing more is said about it.
    Refused,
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
    pub remote: Option<TypePath>,
    pub bound: Option<Punctuated<WherePredicate, Token![,]>>,
    pub storage: Storage,
    /// Where `opaque` or `unsafe(opaque)` is.
    pub opaque: Option<Span>,
    pub upload_only: Option<Span>,
    /// What a type's `field(name, ...)` says about its fields.
    pub fields: Vec<(Member, Attribute)>,
    pointer: Keys,
    is_promised: bool,
}

impl Attrs {
    pub fn parse<'a>(
        attrs: impl IntoIterator<Item = &'a Attribute>,
        site: Site,
        errors: &mut Vec<Error>,
    ) -> Self {
        let (mut parsed, earlier_errors) = (Self::default(), errors.len());
        for attr in attrs.into_iter().filter(|attr| attr.path().is_ident("device")) {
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
        let is_complete = errors.len() == earlier_errors;
        if let Some(span) = parsed.pointer.span {
            let bare = std::mem::take(&mut parsed.pointer).finish(parsed.is_promised);
            let stored = bare.and_then(|bare| parsed.store(Storage::Bare(bare), span));
            // A key that was refused would be reported as missing too.
            errors.extend(stored.as_ref().err().filter(|_| is_complete).cloned());
            if stored.is_err() {
                parsed.storage = Storage::Refused;
            }
        }
        if let Some(span) = parsed.opaque {
            parsed.make_opaque(span);
        }
        if let (Some(span), Storage::Skipped) = (parsed.upload_only, &parsed.storage) {
            errors.push(Error::new(span, "a skipped field is not uploaded; remove `skip` or `upload_only`"));
        }
        parsed
    }

    pub fn make_opaque(&mut self, span: Span) {
        self.opaque.get_or_insert(span);
        if let Storage::Plain = self.storage {
            self.storage = Storage::Opaque;
        }
    }

    fn store(&mut self, storage: Storage, span: Span) -> Result<()> {
        match std::mem::replace(&mut self.storage, storage) {
            Storage::Plain | Storage::Refused => Ok(()),
            _ => Err(Error::new(span, ONE_STORAGE)),
        }
    }

    /// One entry of `unsafe(...)`.
    fn add_promise(&mut self, meta: &ParseNestedMeta, site: Site) -> Result<()> {
        if meta.path.is_ident("opaque") {
            self.opaque = Some(meta.path.span());
            return self.store(Storage::Bytes, meta.path.span());
        }
        if site == Site::Type {
            return Err(meta.error("expected `unsafe(opaque)`"));
        }
        self.is_promised = true;
        self.pointer.add(meta)
    }

    fn add(&mut self, meta: &ParseNestedMeta, site: Site) -> Result<()> {
        let key = meta.path.get_ident().map(Ident::to_string).unwrap_or_default();
        let refuse = |message: &str| Err(Error::new_spanned(&meta.path, message));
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
            (Site::Type, "remote") => {
                return once(meta, &mut self.remote, unquoted(meta, "remote = other::Pose")?);
            }
            (Site::Type, "sequence") => Storage::Encoded(Encoding::new(Kind::Sequence(meta.path.span()))),
            (Site::Type, "with" | "pod") => Storage::Encoded(Encoding::parse(meta)?),
            (Site::Type, "field") => return field(meta).map(|field| self.fields.push(field)),
            (Site::Type | Site::Field, "opaque") => return once(meta, &mut self.opaque, meta.path.span()),
            (Site::Type | Site::Field, "unsafe") => {
                return meta.parse_nested_meta(|inner| self.add_promise(&inner, site));
            }
            (Site::Field, key) if bare::KEYS.contains(&key) => return self.pointer.add(meta),
            (Site::Field, "upload_only") => return once(meta, &mut self.upload_only, meta.path.span()),
            (Site::Field, "skip") => Storage::Skipped,
            (Site::Field, "soa") => Storage::Soa,
            (Site::Field, "capacity") => Storage::Buffer(expression(meta)?),
            (Site::Field, key) if encoding::KEYS.contains(&key) => {
                Storage::Encoded(Encoding::parse(meta).inspect_err(|_| self.storage = Storage::Refused)?)
            }
            (Site::Type, _) => {
                return refuse(
                    "a type takes `rename`, `cpp`, `include`, `opaque`, `field`, `with`, `pod`, `sequence`, `remote`, \
                     `bound` and `crate`",
                );
            }
            (Site::Variant, _) => return refuse("a variant takes only `rename`"),
            (Site::Field, _) => {
                return refuse(
                    "a field takes `rename`, `skip`, `upload_only`, `soa`, `capacity`, `with`, `pod`, `each`, `opaque`, \
                     `len`, `until`, `until_null`, `inner`, `rows`, `nullable`, `scratch` and `unsafe(...)`",
                );
            }
        };
        self.store(storage, meta.path.span())
    }
}

/// `field(name, ...)`, as the attribute that it stands for.
fn field(meta: &ParseNestedMeta) -> Result<(Member, Attribute)> {
    let inner;
    syn::parenthesized!(inner in meta.input);
    let (member, _, keys): (Member, Token![,], TokenStream) =
        (inner.parse()?, inner.parse()?, inner.parse()?);
    Ok((member, parse_quote!(#[device(#keys)])))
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
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_:<>, *".contains(c))
}

fn is_path(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_control() || c == '"' || c == '\\')
}

#[derive(Default)]
pub struct Repr {
    pub align: Option<usize>,
    pub integer: Option<Ident>,
    pub packed: Option<Span>,
    pub is_transparent: bool,
    pub is_c: bool,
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
                    "C" => repr.is_c = true,
                    "transparent" => repr.is_transparent = true,
                    name if name.starts_with(['i', 'u']) => repr.integer = Some(ident.clone()),
                    _ => {}
                }
                Ok(())
            });
        }
        repr
    }
}
