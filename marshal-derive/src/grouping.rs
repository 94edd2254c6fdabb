//! Keeps what a `macro_rules!` fragment has grouped.
//!
//! An `$x:expr` or `$t:ty` arrives in an invisible group, which the compiler ignores in a derive's
//! output: `n - $x` with `1 + 1` would become `n - 1 + 1`.

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Type, parse_quote};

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
