//! The C++ declarations of structs and enums.

use super::fingerprint;
use super::names::{self, identifier, spell};
use crate::layout::{Kind, Type};

pub fn definition(ty: &Type, scope: &str) -> String {
    let name = identifier(ty);
    match ty.kind {
        Kind::Enum { tag, has_data: false, .. } => enum_class(&name, tag, ty),
        Kind::Enum { tag, .. } => tagged_union(&name, tag, ty, scope),
        _ => record(&name, ty, scope),
    }
}

/// `head { body };`, with the body indented.
fn braced(head: &str, body: &str) -> String {
    let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
    format!("{head} {{\n{body}}};\n")
}

/// `struct name`, with `alignas` if `ty` needs more than `natural`, the alignment that its members give.
fn struct_head(name: &str, ty: &Type, natural: Option<usize>) -> String {
    if ty.align > natural.unwrap_or(1) {
        format!("struct alignas({}) {name}", ty.align)
    } else {
        format!("struct {name}")
    }
}

fn record(name: &str, ty: &Type, scope: &str) -> String {
    let fields: String = names::members(ty).map(|(name, member)| field(name, member.ty, scope)).collect();
    braced(&struct_head(name, ty, ty.members().iter().map(|member| member.ty.align).max()), &fields)
}

fn field(declarator: String, ty: &Type, scope: &str) -> String {
    match ty.kind {
        Kind::Array(element, len) => field(format!("{declarator}[{len}]"), element, scope),
        _ => format!("{} {declarator};\n", spell(ty, scope)),
    }
}

fn enum_class(name: &str, tag: &Type, ty: &Type) -> String {
    let enumerators = names::variant_names(ty).into_iter().zip(ty.variants());
    let enumerators: String =
        enumerators.map(|(name, variant)| format!("{name} = {},\n", literal(variant.tag))).collect();
    braced(&format!("enum class {name} : {}", spell(tag, "")), &enumerators)
}

pub fn literal(value: i128) -> String {
    match i64::try_from(value) {
        // C++ has no negative literals, and this one's magnitude does not fit.
        Ok(i64::MIN) => format!("{} - 1", i64::MIN + 1),
        Ok(_) => value.to_string(),
        Err(_) => format!("{value}ull"),
    }
}

fn tagged_union(name: &str, tag: &Type, ty: &Type, scope: &str) -> String {
    let variant_names = names::variant_names(ty);
    let tag_type = names::tag_type(ty);
    let mut body = enum_class(&tag_type, tag, ty);
    let mut alternatives = String::new();
    for (member, variant) in
        variant_names.iter().zip(ty.variants()).filter(|(_, variant)| variant.body.ty.size > 0)
    {
        // An unnamed union cannot declare types, so the variants' structs come before it.
        let fields = names::free(format!("{member}Fields"), |fields| {
            fields == name || variant_names.iter().any(|name| name == fields)
        });
        body += &record(&fields, variant.body.ty, scope);
        alternatives += &format!("{fields} {member};\n");
    }
    body += &format!("{tag_type} tag;\n");
    if !alternatives.is_empty() {
        body += &braced("union", &alternatives);
    }
    let natural = ty.variants().iter().map(|variant| variant.body.ty.align).chain([tag.align]).max();
    braced(&struct_head(name, ty, natural), &body)
}

/// The specialisation of `marshal::Soa` for a struct: its members' columns, under their names.
pub fn columns(ty: &Type, scope: &str) -> String {
    let names = names::member_names(ty.members(), &["Soa", "marshal_table", "marshal_at"]);
    let mut columns = "::marshal::Table marshal_table;\n".to_owned();
    for (name, member) in names.iter().zip(ty.members()).filter(|(_, member)| member.ty.size > 0) {
        columns +=
            &format!("::marshal::Soa<{}, marshal_at + {}> {name};\n", spell(member.ty, scope), member.offset);
    }
    let mut body = braced("union", &columns);
    if !names.iter().any(|name| name == "size") {
        body += "MARSHAL_FN ::marshal::Size size() const { return marshal_table.len; }\n";
    }
    let mut record = spell(ty, scope);
    if let Some((_, field)) = names::wrapped(ty).filter(|_| names::is_foreign(ty)) {
        let (is_one_column, id, field) =
            (field.ty.is_one_column(), fingerprint::hash(&spell(ty, "")), spell(field.ty, scope));
        record = format!(
            "typename ::marshal::compare::ColumnsOf<{record}, {field}, {is_one_column}, {id}ull>::type"
        );
    }
    braced(
        &format!("template <::marshal::Size marshal_at>\nstruct marshal::Soa<{record}, marshal_at>"),
        &body,
    )
}
