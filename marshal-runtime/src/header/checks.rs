//! The `static_assert`s that hold C++ to Rust's layout and to a kernel's signature.

use super::declare::literal;
use super::names::{self, name_of, spell};
use crate::layout::{Kind, Type};

#[derive(Clone, Copy)]
pub enum Passing {
    Value,
    Const,
    Mut,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub ty: &'static Type,
    pub passing: Passing,
}

fn assert(condition: &str, message: &str) -> String {
    format!("static_assert({condition}, \"{message}\");\n")
}

/// A type as a message shows it.
fn plain(spelling: &str) -> String {
    spelling
        .replace("::marshal", "marshal")
        .replace(" ::", " ")
        .replace("<::", "<")
        .trim_start_matches(':')
        .to_owned()
}

pub fn layout(ty: &Type) -> String {
    // C++ gives even an empty struct a byte. No field has such a type, so that never shows.
    if ty.size == 0 {
        return String::new();
    }
    let is_foreign = name_of(ty).is_some_and(|name| name.foreign.is_some());
    let cpp = spell(ty);
    let shown = plain(&cpp);
    let mut checks = "\n".to_owned();
    for (member, offset, expected) in fields(ty) {
        let message = format!("{shown}::{member} is at offset {offset} in Rust");
        checks += &assert(&format!("MARSHAL_OFFSET({member}, {cpp}) == {offset}"), &message);
        if is_foreign {
            let expected = spell(expected);
            let alike =
                format!("::marshal::compare::alike<decltype((({cpp}*)0)->{member}), {expected}, true>");
            checks += &assert(&alike, &format!("{shown}::{member} is {} in Rust", plain(&expected)));
        }
    }
    if is_foreign && let Kind::Enum { has_data, .. } = ty.kind {
        let scope = if has_data { format!("decltype({cpp}::tag)") } else { cpp.clone() };
        for (name, variant) in names::variant_names(ty).iter().zip(ty.variants()) {
            let same = format!("(long long){scope}::{name} == (long long)({})", literal(variant.tag));
            checks += &assert(&same, &format!("{shown}::{name} is {} in Rust", variant.tag));
        }
    }
    checks +=
        &assert(&format!("sizeof({cpp}) == {}", ty.size), &format!("{shown} has {} bytes in Rust", ty.size));
    checks
        + &assert(
            &format!("alignof({cpp}) == {}", ty.align),
            &format!("{shown} is aligned to {} in Rust", ty.align),
        )
}

/// Every member of a struct or enum: how to name it, its offset and its type.
fn fields(ty: &Type) -> Vec<(String, usize, &'static Type)> {
    let Kind::Enum { tag, has_data: true, variants, .. } = ty.kind else {
        return names::members(ty).map(|(name, member)| (name, member.offset, member.ty)).collect();
    };
    let mut all = vec![("tag".to_owned(), 0, tag)];
    for (variant, body) in names::variant_names(ty).iter().zip(variants.iter().map(|variant| variant.body)) {
        let members = fields(body.ty).into_iter();
        all.extend(members.map(|(name, offset, ty)| (format!("{variant}.{name}"), body.offset + offset, ty)));
    }
    all
}

pub fn signature(kernel: &str, parameters: &[Parameter]) -> String {
    let (function, count) = (format!("decltype(&{kernel})"), parameters.len());
    let mut checks = assert(
        &format!("::marshal::compare::parameter_count<{function}> == {count}"),
        &format!("Rust passes {count} parameter(s) to {kernel}"),
    );
    for (index, Parameter { ty, passing }) in parameters.iter().enumerate() {
        let expected = match passing {
            Passing::Value => spell(ty),
            Passing::Const => names::pointer_to(ty, true),
            Passing::Mut => names::pointer_to(ty, false),
        };
        checks += &assert(
            &format!("::marshal::compare::Takes<{function}, {index}, {expected}>::value"),
            &format!("parameter {} of {kernel} is {} in Rust", index + 1, plain(&expected)),
        );
    }
    checks
}
