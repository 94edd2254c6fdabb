//! Keeps what a `macro_rules!` fragment has grouped.
//!
//! An `$x:expr` or `$t:ty` arrives in an invisible group, which the compiler ignores in a derive's
//! output: `n - $x` with `1 + 1` would become `n - 1 + 1`.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::meta::ParseNestedMeta;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Type, parse_quote};

/// The value of an attribute's `key = EXPR`.
pub fn expression(meta: &ParseNestedMeta) -> syn::Result<Expr> {
    let mut expr = meta.value()?.parse()?;
    Ungroup.visit_expr_mut(&mut expr);
    Ok(expr)
}

/// Replaces each invisible group with parentheses, or with its content where that is one operand.
pub struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(group) = expr {
            *expr = match &*group.expr {
                inner @ (Expr::Path(_) | Expr::Block(_) | Expr::Paren(_)) => inner.clone(),
                inner => parse_quote!((#inner)),
            };
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::Group(group) = ty {
            *ty = match &*group.elem {
                inner @ (Type::TraitObject(_) | Type::FnPtr(_)) => parse_quote!((#inner)),
                inner => inner.clone(),
            };
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        call.tokens = parenthesised(std::mem::take(&mut call.tokens));
    }

    /// A constant argument takes braces in place of parentheses.
    fn visit_generic_argument_mut(&mut self, argument: &mut syn::GenericArgument) {
        visit_mut::visit_generic_argument_mut(self, argument);
        if let syn::GenericArgument::Const(value) = argument
            && let Expr::Paren(syn::ExprParen { expr: inner, .. }) = value
        {
            *value = parse_quote!({ #inner });
        }
    }
}

/// A macro's arguments have no known grammar, so only a group that is an operation gets parentheses.
fn parenthesised(tokens: TokenStream) -> TokenStream {
    let regroup = |tree| {
        let TokenTree::Group(group) = tree else { return tree };
        let inner = parenthesised(group.stream());
        let is_operation = || {
            let parsed = syn::parse2(inner.clone());
            matches!(parsed, Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_) | Expr::Unary(_)))
        };
        let delimiter = match group.delimiter() {
            Delimiter::None if is_operation() => Delimiter::Parenthesis,
            delimiter => delimiter,
        };
        let mut regrouped = Group::new(delimiter, inner);
        regrouped.set_span(group.span());
        regrouped.into()
    };
    tokens.into_iter().map(regroup).collect()
}
