//! `with`, `pod` and `each`: a field that is stored as another type.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Ident, LitStr, Result, Type};

use crate::grouping::Ungroup;

pub const KEYS: [&str; 3] = ["with", "pod", "each"];

#[derive(Clone)]
pub enum Kind {
    With(Type),
    Pod(Type),
    /// Only on a type.
    Sequence(Span),
}

#[derive(Clone)]
pub struct Encoding {
    pub kind: Kind,
    /// How many containers it is known to reach through.
    pub depth: usize,
    /// The constant that counts the further ones. Only the compiler can, and only for types without parameters.
    pub probe: Option<Ident>,
}

impl Encoding {
    pub fn new(kind: Kind) -> Self {
        Self { kind, depth: 0, probe: None }
    }

    /// One of [`KEYS`].
    pub fn parse(meta: &ParseNestedMeta) -> Result<Self> {
        if meta.path.is_ident("with") {
            return named_type(meta, "with = Seconds").map(Kind::With).map(Self::new);
        } else if meta.path.is_ident("pod") {
            return named_type(meta, "pod = [f32; 3]").map(Kind::Pod).map(Self::new);
        }
        let mut found = None;
        meta.parse_nested_meta(|inner| {
            if found.is_some() || !KEYS.iter().any(|key| inner.path.is_ident(key)) {
                return Err(inner.error("`each` takes one of `with`, `pod` and another `each`"));
            }
            Self::parse(&inner).map(|encoding| found = Some(encoding))
        })?;
        let inner = found.expect("an empty list is an error");
        Ok(Self { depth: inner.depth + 1, ..inner })
    }

    /// The type after the `=`.
    pub fn named(&self) -> Option<&Type> {
        match &self.kind {
            Kind::With(ty) | Kind::Pod(ty) => Some(ty),
            Kind::Sequence(_) => None,
        }
    }

    /// Settles how it reaches into `ty`, the type of the item's field number `index`.
    pub fn resolve(&mut self, ty: &Type, index: usize, is_generic: bool) {
        if !is_generic {
            self.probe = Some(format_ident!("__DEPTH_{index}"));
        } else if let (Kind::Pod(_), 0) = (&self.kind, self.depth) {
            self.depth = containers_around(ty);
        }
    }

    pub fn span(&self) -> Span {
        match &self.kind {
            Kind::With(ty) | Kind::Pod(ty) => ty.span(),
            Kind::Sequence(span) => *span,
        }
    }

    /// The runtime's `Encoding`, without the containers that `probe` counts.
    pub fn known_part(&self) -> TokenStream {
        let innermost = match &self.kind {
            Kind::With(adapter) => quote_spanned!(self.span()=> __m::With<#adapter>),
            Kind::Pod(stored) => quote_spanned!(self.span()=> __m::AsPod<#stored>),
            Kind::Sequence(_) => quote_spanned!(self.span()=> __m::AsSequence<__m::Plain>),
        };
        (0..self.depth).fold(innermost, |inner, _| quote_spanned!(self.span()=> __m::Each<#inner>))
    }
}

/// The runtime's `Encoding`.
impl ToTokens for Encoding {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let known = self.known_part();
        tokens.extend(match &self.probe {
            Some(probe) => quote_spanned!(self.span()=> __m::probe::Nested<#known, #probe>),
            None => known,
        });
    }
}

/// The type after the `=`, as in `example`.
pub fn unquoted<T: Parse>(meta: &ParseNestedMeta, example: &str) -> Result<T> {
    let value = meta.value()?;
    if value.peek(LitStr) {
        return Err(value.error(format!("name the type without quotes, as in `{example}`")));
    }
    value.parse()
}

fn named_type(meta: &ParseNestedMeta, example: &str) -> Result<Type> {
    let mut ty = unquoted(meta, example)?;
    Ungroup.visit_type_mut(&mut ty);
    Ok(ty)
}

/// By their names, so it does not see through an alias.
fn containers_around(ty: &Type) -> usize {
    let path = match ty {
        Type::Array(array) => return 1 + containers_around(&array.elem),
        Type::Slice(slice) => return containers_around(&slice.elem),
        Type::Path(ty) => ty.path.segments.last().expect("a path has a segment"),
        _ => return 0,
    };
    let syn::PathArguments::AngleBracketed(list) = &path.arguments else { return 0 };
    let Some(syn::GenericArgument::Type(first)) = list.args.first() else { return 0 };
    match path.ident.to_string().as_str() {
        "Vec" | "VecDeque" | "Box" | "Option" | "ArrayVec" => 1 + containers_around(first),
        // Its argument is an array of its items.
        "SmallVec" => containers_around(first),
        _ => 0,
    }
}
