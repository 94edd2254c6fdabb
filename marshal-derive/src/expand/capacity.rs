//! A `capacity` expression, as it is evaluated on the host's value.

use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, parse_quote};

use super::binding;
use crate::ast::Variant;

/// Rewrites each field name in `capacity` to a place expression, so that `n` and `nodes.len()` both work.
pub fn on_the_host(capacity: &Expr, variant: &Variant) -> Expr {
    let mut capacity = capacity.clone();
    FieldPlaces { variant, hidden: Vec::new() }.visit_expr_mut(&mut capacity);
    capacity
}

struct FieldPlaces<'a> {
    variant: &'a Variant<'a>,
    /// Names that the expression binds itself.
    hidden: Vec<Ident>,
}

impl Visit<'_> for FieldPlaces<'_> {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.hidden.push(pattern.ident.clone());
    }
}

impl VisitMut for FieldPlaces<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let outer = self.hidden.len();
        if let Expr::Path(path) = expr
            && let Some(name) = path.path.get_ident().filter(|name| !self.hidden.contains(name))
            && let Some(index) =
                self.variant.fields.iter().chain(&self.variant.skipped).position(|field| field.is(name))
        {
            let field = binding(index);
            *expr = parse_quote!((*#field));
        } else {
            visit_mut::visit_expr_mut(self, expr);
        }
        self.hidden.truncate(outer);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        if let Some(init) = &mut local.init {
            self.visit_local_init_mut(init);
        }
        self.visit_pat(&local.pat);
    }

    fn visit_pat_mut(&mut self, pattern: &mut syn::Pat) {
        self.visit_pat(pattern);
    }
}
