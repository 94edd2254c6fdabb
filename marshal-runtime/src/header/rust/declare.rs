//! The Rust declarations of structs and enums, with the assertions of their layouts.

use super::names::{self, accessor, escaped, is_tuple, spell};
use crate::layout::{Kind, Member, Type};

/// A struct's or variant's fields, with their brackets.
fn fields(members: &[Member], visibility: &str, indent: &str) -> String {
    if is_tuple(members) {
        let types = members.iter().map(|member| format!("{visibility}{}", spell(member.ty)));
        return format!("({})", Vec::from_iter(types).join(", "));
    } else if members.is_empty() {
        return String::new();
    }
    let field =
        |member: &Member| format!("{indent}    {visibility}{}: {},\n", accessor(member), spell(member.ty));
    format!(" {{\n{}{indent}}}", String::from_iter(members.iter().map(field)))
}

pub fn definition(ty: &Type) -> String {
    let (name, align) = (spell(ty), ty.align);
    let derives = match ty.kind {
        Kind::Enum { has_data: false, .. } => "#[derive(Clone, Copy, Debug, PartialEq, Eq)]\n",
        _ if ty.flat => "#[derive(Clone, Copy)]\n",
        _ => "",
    };
    let item = match ty.kind {
        Kind::Opaque => format!("#[repr(C, align({align}))]\npub struct {name}(pub [u8; {}]);", ty.size),
        Kind::Enum { tag, variants, .. } => {
            let has_fields = variants.iter().any(|variant| !variant.body.ty.members().is_empty());
            let repr = format!("{}{}, align({align})", if has_fields { "C, " } else { "" }, spell(tag));
            let variants = variants.iter().map(|variant| {
                format!(
                    "    {}{} = {},\n",
                    escaped(variant.body.name),
                    fields(variant.body.ty.members(), "", "    "),
                    variant.tag
                )
            });
            format!("#[repr({repr})]\npub enum {name} {{\n{}}}", String::from_iter(variants))
        }
        _ => {
            let fields = fields(ty.members(), "pub ", "");
            format!(
                "#[repr(C, align({align}))]\npub struct {name}{fields}{}",
                if fields.ends_with('}') { "" } else { ";" }
            )
        }
    };
    format!("\n{derives}{item}\n{}", order(ty))
}

/// A tuple is a key as it is on the host, if its members are.
fn order(ty: &Type) -> String {
    if !matches!(ty.kind, Kind::Struct(name, _) if name.ident == "Tuple" && name.origin.is_empty()) {
        return String::new();
    }
    // The `for` keeps the compiler from refusing a bound that does not hold.
    let bounds = String::from_iter(
        ty.members().iter().map(|member| format!(" for<'a> {}: marshal::Order,", spell(member.ty))),
    );
    let steps = ty.members().iter().map(|Member { name, .. }| {
        format!(".then_with(|| marshal::Order::order(&self.{name}, &other.{name}))")
    });
    format!(
        "impl marshal::Order for {} where{bounds} {{\n    fn order(&self, other: &Self) -> ::core::cmp::Ordering {{\n        \
         ::core::cmp::Ordering::Equal{}\n    }}\n}}\n",
        spell(ty),
        String::from_iter(steps)
    )
}

pub fn checks(ty: &Type) -> String {
    let (name, Type { size, align, .. }) = (spell(ty), ty);
    let assert =
        |function: String, value| format!("const _: () = assert!(::core::mem::{function} == {value});\n");
    let mut checks =
        assert(format!("size_of::<{name}>()"), *size) + &assert(format!("align_of::<{name}>()"), *align);
    for member in ty.members() {
        checks +=
            &assert(format!("offset_of!({name}, {})", names::field(ty.members(), member)), member.offset);
    }
    let Kind::Enum { tag, variants, .. } = ty.kind else { return checks };
    for variant in variants.iter().filter(|variant| !variant.body.ty.members().is_empty()) {
        let (body, members) = (variant.body, variant.body.ty.members());
        let offsets = members
            .iter()
            .map(|member| format!(", {}: {}", names::field(members, member), body.offset + member.offset));
        let (variant, tag) = (escaped(body.name), format!("{}{}", variant.tag, spell(tag)));
        checks += &format!("assert_variant!({name}::{variant} = {tag}{});\n", String::from_iter(offsets));
    }
    checks
}

/// What leads from the columns of a `ty` to a slice, or to the columns of its members.
pub fn columns(ty: &Type) -> String {
    if ty.is_one_column() {
        return format!("\nunsafe impl marshal::OneColumn for {} {{}}\n", spell(ty));
    }
    let method = |member: &Member| {
        let (name, ty, offset) = (accessor(member), spell(member.ty), member.offset);
        format!("    pub fn {name}(&self) -> marshal::Columns<'a, {ty}> {{ self.marshal_part({offset}) }}\n")
    };
    format!(
        "\nimpl<'a> marshal::Columns<'a, {}> {{\n{}}}\n",
        spell(ty),
        String::from_iter(ty.members().iter().map(method))
    )
}
