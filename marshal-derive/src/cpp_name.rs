//! The generic parameters in a `cpp = "Span<T>"`.

use syn::ext::IdentExt;
use syn::{GenericParam, Generics, Ident};

/// `cpp` with `{}` for each template argument that is one of `generics`, and those parameters in order.
pub fn split<'a>(cpp: &str, generics: &'a Generics) -> (String, Vec<&'a GenericParam>) {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut text, mut parameters, mut rest) = (String::new(), Vec::new(), cpp);
    while !rest.is_empty() {
        let (word, after) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()).max(1));
        let is_argument = text.contains('<') && !text.ends_with("::");
        let is_named = |parameter: &&GenericParam| name(parameter).is_some_and(|name| name.unraw() == word);
        match generics.params.iter().find(is_named).filter(|_| is_argument) {
            Some(parameter) => {
                text += "{}";
                parameters.push(parameter);
            }
            None => text += word,
        }
        rest = after;
    }
    (text, parameters)
}

fn name(parameter: &GenericParam) -> Option<&Ident> {
    match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    }
}
