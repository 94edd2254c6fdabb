//! A `len` expression in postfix order, so that the card's walker can evaluate it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{BinOp, Expr, Lit, Member, Type};

use crate::ast::Variant;

/// The `Term`s of `len`, if it is only fields, constants, casts and arithmetic.
pub fn terms(variant: &Variant, len: &Expr) -> Option<Vec<TokenStream>> {
    if let Some(steps) = steps(variant, len) {
        return Some(vec![quote!(__m::Term::Field(&[#(#steps),*]))]);
    }
    let (mut terms, last) = match len {
        Expr::Paren(inner) => return terms(variant, &inner.expr),
        Expr::Path(constant) => {
            (Vec::new(), quote!(__m::bare::Operand(::core::option::Option::Some(&#constant)).term()))
        }
        Expr::Lit(_) => {
            let (value, suffix) = literal(len)?;
            let typed = quote!(__m::bare::Operand(::core::option::Option::Some(&#len)).term());
            (Vec::new(), if suffix.is_empty() { quote!(__m::Term::literal(#value)) } else { typed })
        }
        Expr::Cast(cast) => {
            let Type::Path(ty) = &*cast.ty else { return None };
            (
                terms(variant, &cast.expr)?,
                quote!(__m::bare::Operand::<#ty>(::core::option::Option::None).term()),
            )
        }
        Expr::Binary(binary) => {
            let operation = match binary.op {
                BinOp::Add(_) => quote!(Add),
                BinOp::Sub(_) => quote!(Subtract),
                BinOp::Mul(_) => quote!(Multiply),
                BinOp::Div(_) => quote!(Divide),
                BinOp::Rem(_) => quote!(Remainder),
                _ => return None,
            };
            (
                [terms(variant, &binary.left)?, terms(variant, &binary.right)?].concat(),
                quote!(__m::Term::#operation),
            )
        }
        _ => return None,
    };
    terms.push(last);
    Some(terms)
}

/// The `Step`s to a field or a part of one, such as `size.x` or `shape[0]`.
fn steps(variant: &Variant, expr: &Expr) -> Option<Vec<TokenStream>> {
    let named = |name: String| quote!(__m::Step::Name(#name));
    let (mut steps, last) = match expr {
        Expr::Path(path) => {
            let name = path.path.get_ident()?;
            (Vec::new(), named(variant.fields.iter().find(|field| field.is(name))?.name()))
        }
        Expr::Field(field) => {
            let name = match &field.member {
                Member::Named(name) => name.unraw().to_string(),
                Member::Unnamed(index) => index.index.to_string(),
            };
            (steps(variant, &field.base)?, named(name))
        }
        Expr::Index(index) => {
            let number = literal(&index.index)?.0 as usize;
            (steps(variant, &index.expr)?, quote!(__m::Step::Index(#number)))
        }
        _ => return None,
    };
    steps.push(last);
    Some(steps)
}

/// The value and suffix of an integer.
fn literal(expr: &Expr) -> Option<(u64, &str)> {
    let Expr::Lit(syn::ExprLit { lit: Lit::Int(integer), .. }) = expr else { return None };
    Some((integer.base10_parse().ok()?, integer.suffix()))
}
