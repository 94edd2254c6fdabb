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

pub fn assert(condition: &str, message: &str) -> String {
    format!("static_assert({condition}, \"{message}\");\n")
}

/// A type as a message shows it.
pub fn plain(spelling: &str) -> String {
    spelling
        .replace("::marshal", "marshal")
        .replace(" ::", " ")
        .replace("<::", "<")
        .trim_start_matches(':')
        .to_owned()
}

pub fn layout(ty: &Type, scope: &str) -> String {
    // C++ gives even an empty struct a byte. No field has such a type, so that never shows.
    if ty.size == 0 {
        return String::new();
    }
    let is_foreign = name_of(ty).is_some_and(|name| name.foreign.is_some());
    let cpp = spell(ty, scope);
    let shown = plain(&cpp);
    let mut checks = "\n".to_owned();
    for (member, offset, expected) in names::fields(ty) {
        let message = format!("{shown}::{member} is at offset {offset} in Rust");
        checks += &assert(&format!("MARSHAL_OFFSET({member}, {cpp}) == {offset}"), &message);
        if is_foreign {
            let expected = spell(expected, scope);
            let alike =
                format!("::marshal::compare::alike<decltype((({cpp}*)0)->{member}), {expected}, true>");
            checks += &assert(&alike, &format!("{shown}::{member} is {} in Rust", plain(&expected)));
        }
    }
    if is_foreign && let Kind::Enum { has_data, .. } = ty.kind {
        let enumeration = if has_data { format!("decltype({cpp}::tag)") } else { cpp.clone() };
        for (name, variant) in names::variant_names(ty).iter().zip(ty.variants()) {
            let same = format!("(long long){enumeration}::{name} == (long long)({})", literal(variant.tag));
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

pub fn signature(kernel: &str, parameters: &[Parameter], scope: &str) -> String {
    let (function, count) = (format!("decltype(&{kernel})"), parameters.len());
    let mut checks = assert(
        &format!("::marshal::compare::parameter_count<{function}> == {count}"),
        &format!("Rust passes {count} parameter(s) to {kernel}"),
    );
    for (index, Parameter { ty, passing }) in parameters.iter().enumerate() {
        let expected = match passing {
            Passing::Value => spell(ty, scope),
            Passing::Const => names::pointer_to(ty, true, scope),
            Passing::Mut => names::pointer_to(ty, false, scope),
        };
        checks += &assert(
            &format!("::marshal::compare::Takes<{function}, {index}, {expected}>::value"),
            &format!("parameter {} of {kernel} is {} in Rust", index + 1, plain(&expected)),
        );
    }
    checks
}
