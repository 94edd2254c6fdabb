//! The attributes that make a field a bare pointer: `len`, `until`, `rows` and their like.

use proc_macro2::Span;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Error, Expr, Result};

use crate::grouping::expression;

pub struct Bare {
    /// It has `unsafe(...)`.
    pub is_promised: bool,
    /// The pointer, then its rows, then theirs.
    pub levels: Vec<Level>,
    /// The number of its first level among all those of the type.
    pub first_rule: usize,
}

pub struct Level {
    pub length: Length,
    pub nullable: Option<Span>,
    pub scratch: Option<Span>,
}

pub enum Length {
    Count(Expr),
    /// A closure from a row's index to its length.
    PerRow(Expr),
    Until(Expr),
    UntilNull(Span),
    CStr(Span),
    /// It has none, since it points into another part of the value.
    Inner(Span),
}

impl Bare {
    /// Whether the host has a raw pointer.
    pub fn is_raw(&self) -> bool {
        self.is_promised
            || self.levels[0].scratch.is_some()
            || matches!(self.levels[0].length, Length::Inner(_))
    }

    /// The `len` expressions of all levels.
    pub fn counts(&self) -> impl Iterator<Item = &Expr> {
        self.levels.iter().filter_map(|level| match &level.length {
            Length::Count(len) | Length::PerRow(len) => Some(len),
            Length::Until(_) | Length::UntilNull(_) | Length::CStr(_) | Length::Inner(_) => None,
        })
    }

    /// The `len` of an array that the lengths of another's rows can be looked up in.
    pub fn plain_count(&self) -> Option<&Expr> {
        match &self.levels[..] {
            [Level { length: Length::Count(len), scratch: None, .. }] => Some(len),
            _ => None,
        }
    }
}

/// The keys of one level, as far as they have been read.
#[derive(Default)]
pub struct Keys {
    /// Where the first was.
    pub span: Option<Span>,
    length: Option<Length>,
    nullable: Option<Span>,
    scratch: Option<Span>,
    rows: Option<Box<Keys>>,
}

pub const KEYS: [&str; 8] = ["len", "until", "until_null", "c_str", "inner", "rows", "nullable", "scratch"];

impl Keys {
    pub fn add(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        let (span, key) = (meta.path.span(), meta.path.get_ident().map(ToString::to_string));
        let length = match key.as_deref() {
            Some("len") => match expression(meta)? {
                closure if is_closure(&closure) => Some(Length::PerRow(closure)),
                count => Some(Length::Count(count)),
            },
            Some("until") => Some(Length::Until(expression(meta)?)),
            Some("until_null") => Some(Length::UntilNull(span)),
            Some("c_str") => Some(Length::CStr(span)),
            Some("inner") => Some(Length::Inner(span)),
            Some("nullable") => {
                self.nullable = Some(span);
                None
            }
            Some("scratch") => {
                self.scratch = Some(span);
                None
            }
            Some("rows") => {
                let rows =
                    self.rows.get_or_insert_with(|| Box::new(Self { span: Some(span), ..Self::default() }));
                meta.parse_nested_meta(|inner| rows.add(&inner))?;
                None
            }
            _ => {
                return Err(meta.error(
                    "expected `len`, `until`, `until_null`, `c_str`, `inner`, `rows`, `nullable` or `scratch`",
                ));
            }
        };
        self.span.get_or_insert(span);
        match length.and_then(|length| self.length.replace(length)) {
            None => Ok(()),
            Some(_) => Err(Error::new(
                span,
                "a pointer takes only one of `len`, `until`, `until_null`, `c_str` and `inner`",
            )),
        }
    }

    pub fn finish(self, is_promised: bool) -> Result<Bare> {
        let (mut levels, mut next) = (Vec::new(), Some(self));
        while let Some(Keys { span, length, nullable, scratch, rows }) = next {
            let missing =
                "say how long the array is, with `len = ...`, `until = ...`, `until_null` or `c_str`";
            let length = length.ok_or_else(|| Error::new(span.unwrap_or_else(Span::call_site), missing))?;
            let level = Level { length, nullable, scratch };
            level.check(levels.len(), rows.as_ref().and_then(|rows| rows.span), is_promised)?;
            if let (Some(span), Some(Level { length: Length::UntilNull(_), .. })) = (nullable, levels.last())
            {
                return Err(Error::new(span, "a null row would end the table; remove `nullable`"));
            }
            levels.push(level);
            next = rows.map(|rows| *rows);
        }
        Ok(Bare { is_promised, levels, first_rule: 0 })
    }
}

/// A `macro_rules!` fragment arrives in parentheses.
fn is_closure(expr: &Expr) -> bool {
    match expr {
        Expr::Paren(inner) => is_closure(&inner.expr),
        _ => matches!(expr, Expr::Closure(_)),
    }
}

impl Level {
    /// `rows` is where this level has that key.
    fn check(&self, depth: usize, rows: Option<Span>, is_promised: bool) -> Result<()> {
        let is_counted = matches!(self.length, Length::Count(_) | Length::PerRow(_));
        let (span, problem) = match (&self.length, self.nullable, self.scratch, rows) {
            (Length::PerRow(closure), ..) if depth != 1 => (
                closure.span(),
                "a closure gives the length of each row of a `T**`, as in `rows(len = |i| sizes[i])`",
            ),
            (Length::Inner(_), Some(span), ..) | (Length::Inner(_), .., Some(span)) => {
                (span, "`inner` takes nothing else: it may be null, and is not followed")
            }
            (Length::Inner(span), ..) if depth > 0 && !is_promised => {
                (*span, "a table of `inner` pointers is raw too, as in `unsafe(len = n, rows(inner))`")
            }
            (Length::Until(_) | Length::CStr(_), .., Some(rows)) => {
                (rows, "an array of rows needs a `len`, or `until_null` if a null pointer ends it")
            }
            (Length::UntilNull(span), .., None) if is_promised => {
                (*span, "say how long each pointer's array is, as in `unsafe(until_null, rows(c_str))`")
            }
            (_, nullable, Some(scratch), rows) if !is_counted || nullable.is_some() || rows.is_some() => {
                (scratch, "`scratch` takes a `len` and nothing else, since the host pointer is not looked at")
            }
            _ if is_promised => return Ok(()),
            (Length::CStr(span), ..) => {
                (*span, "write `unsafe(c_str)` for a raw pointer; a `CString` needs no attribute")
            }
            (_, Some(nullable), ..) => (
                nullable,
                "`nullable` is for a raw pointer with `unsafe(...)`; put an owned array in an `Option`",
            ),
            (_, _, Some(scratch), _) if depth > 0 => {
                (scratch, "`scratch` is for a raw pointer; make each owned row a `Scratch<T>`")
            }
            _ => return Ok(()),
        };
        Err(Error::new(span, problem))
    }
}
