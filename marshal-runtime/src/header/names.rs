//! How types and members are spelled in C++.

use super::reserved;
use crate::layout::{Argument, Holder, Kind, Member, Name, Pointer, Type};

/// Whether `text` is ASCII letters, digits and `others`, and starts as a C++ name does.
pub fn is_name(text: &str, others: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || "_:".contains(c))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

pub fn name_of(ty: &Type) -> Option<&Name> {
    match &ty.kind {
        Kind::Struct(name, _) | Kind::Enum { name, .. } => Some(name),
        _ => None,
    }
}

/// A type as one word: the name of a struct or enum, or a part of a generic instance's name.
pub fn identifier(ty: &Type) -> String {
    identifier_within(ty, &[])
}

/// `outer` are the types whose arguments are being named.
fn identifier_within(ty: &Type, outer: &[&str]) -> String {
    let identifier = |ty| identifier_within(ty, outer);
    match ty.kind {
        Kind::Empty => "Empty".to_owned(),
        // These have one C++ type, so instances that differ only in them are one type too.
        Kind::Scalar { rust, .. } => rust.replace("size", "64"),
        Kind::Array(element, len) => format!("Array_{}_{len}", identifier(element)),
        Kind::Optional(value) => format!("Option_{}", identifier(value)),
        Kind::Pointer(Pointer::Text, _) => "Str".to_owned(),
        Kind::Pointer(Pointer::Slice | Pointer::Scratch, target) => format!("Slice_{}", identifier(target())),
        Kind::Pointer(Pointer::Map, target) => identifier(target()).replacen("Entry", "Map", 1),
        Kind::Pointer(Pointer::Set, target) => format!("Set_{}", identifier(target())),
        Kind::Pointer(_, target) | Kind::Address(target) => format!("Ptr_{}", identifier(target())),
        Kind::Struct(name, _) | Kind::Enum { name, .. } => match name.foreign {
            Some(foreign) => foreign.cpp.replace(|c: char| !c.is_alphanumeric(), "_"),
            None => declared(&name, outer),
        },
    }
}

fn declared(name: &Name, outer: &[&str]) -> String {
    let mut text = name.rename.map_or_else(|| ascii(name.ident), str::to_owned);
    // An adapter's stored type, or an associated type, can lead back to the type that it is an argument of.
    let rust = (name.rust)();
    let arguments = if outer.contains(&rust) { &[] } else { name.arguments };
    for argument in arguments {
        text += "_";
        text += &match argument {
            Argument::Type(ty) => identifier_within(ty(), &[outer, &[rust]].concat()),
            Argument::Const(value) => value.to_string().replace('-', "minus"),
        };
    }
    if name.rename.is_some() { text } else { free(text, reserved::for_types) }
}

/// NVRTC takes only ASCII in the names of a kernel's types.
fn ascii(name: &str) -> String {
    name.chars()
        .map(|c| if c.is_ascii() { c.to_string() } else { format!("u{:04x}", u32::from(c)) })
        .collect()
}

pub fn free(mut name: String, taken: impl Fn(&str) -> bool) -> String {
    while taken(&name) {
        name.push('_');
    }
    name
}

/// Always qualified, since a member may be named like its type. `scope` is like `::sim`, or empty.
pub fn spell(ty: &Type, scope: &str) -> String {
    match ty.kind {
        Kind::Struct(name, _) if name.builtin && ty.size > 0 => template(name.ident, name.arguments, scope),
        Kind::Struct(name, _) | Kind::Enum { name, .. } if !name.builtin => name.foreign.map_or_else(
            || format!("{scope}::{}", declared(&name, &[])),
            |foreign| format!("::{}", foreign.cpp),
        ),
        _ if ty.size == 0 => "::marshal::Empty".to_owned(),
        Kind::Empty | Kind::Struct(..) | Kind::Enum { .. } => unreachable!("it has no size"),
        Kind::Address(target) => pointer_to(target(), false, scope),
        Kind::Scalar { cpp, .. } => cpp.to_owned(),
        Kind::Array(element, len) => format!("::marshal::Array<{}, {len}>", spell(element, scope)),
        Kind::Optional(value) if value.size == 0 => "::marshal::Option<void>".to_owned(),
        Kind::Optional(value) => format!("::marshal::Option<{}>", spell(value, scope)),
        Kind::Pointer(pointer, target) => match pointer {
            Pointer::One { .. } => pointer_to(target(), false, scope),
            Pointer::Counted(_, holder) => pointer_to(target(), holder == Holder::RawConst, scope),
            Pointer::Buffer => format!("::marshal::Buffer<{}>", spell(target(), scope)),
            Pointer::Map => {
                template("Map", name_of(target()).expect("an entry is a struct").arguments, scope)
            }
            Pointer::Set => format!("::marshal::Set<{}>", spell(target(), scope)),
            Pointer::Slice | Pointer::Scratch => format!("::marshal::Slice<{}>", spell(target(), scope)),
            Pointer::Text => "::marshal::Str".to_owned(),
            Pointer::Table => format!("::marshal::Soa<{}>", spell(target(), scope)),
        },
    }
}

/// An instance of a hand-written template. What takes no room in an entry is `void`, as in an option.
fn template(ident: &str, arguments: &[Argument], scope: &str) -> String {
    let argument = |argument: &Argument| match argument {
        Argument::Type(ty) if ty().size == 0 && ident != "NdArray" => "void".to_owned(),
        Argument::Type(ty) => spell(ty(), scope),
        Argument::Const(value) => value.to_string(),
    };
    match arguments.iter().map(argument).collect::<Vec<_>>().join(", ").as_str() {
        "" => format!("::marshal::{ident}"),
        arguments => format!("::marshal::{ident}<{arguments}>"),
    }
}

pub fn pointer_to(target: &Type, constant: bool, scope: &str) -> String {
    match spell(target, scope) {
        target if !constant => format!("{target}*"),
        target if target.ends_with('*') => format!("{target} const*"),
        target => format!("const {target}*"),
    }
}

/// The C++ names of `members`, in order, none of them in `taken`.
pub fn member_names(members: &[Member], taken: &[&str]) -> Vec<String> {
    let wanted = |member: &Member| match member.rename {
        Some(rename) => rename.to_owned(),
        None if member.name.starts_with(|c: char| c.is_ascii_digit()) => format!("_{}", member.name),
        None => ascii(member.name),
    };
    let mut names: Vec<String> = members.iter().map(wanted).collect();
    // A member gives way to those that were renamed or need no change, wherever they stand.
    for (index, member) in members.iter().enumerate().filter(|(_, member)| member.rename.is_none()) {
        let is_taken = |name: &str| {
            let by_sibling = names.iter().enumerate().any(|(other, theirs)| other != index && theirs == name);
            by_sibling || taken.contains(&name) || reserved::for_members(name)
        };
        names[index] = free(wanted(member), is_taken);
    }
    names
}

/// The members of a struct that take room, with their names.
pub fn members(ty: &Type) -> impl Iterator<Item = (String, &'static Member)> + use<> {
    member_names(ty.members(), &[]).into_iter().zip(ty.members()).filter(|(_, member)| member.ty.size > 0)
}

/// The `enum class` inside an enum with data. A nested type cannot have the name of the struct around it.
pub fn tag_type(ty: &Type) -> String {
    free("Tag".to_owned(), |name| name == identifier(ty))
}

/// The names of an enum's variants, as enumerators and as members of its union.
pub fn variant_names(ty: &Type) -> Vec<String> {
    let bodies: Vec<Member> = ty.variants().iter().map(|variant| variant.body).collect();
    match ty.kind {
        Kind::Enum { has_data: true, .. } => member_names(&bodies, &["tag", &tag_type(ty), &identifier(ty)]),
        _ => member_names(&bodies, &[]),
    }
}

/// Every member of a struct or enum: how to name it, its offset and its type.
pub fn fields(ty: &Type) -> Vec<(String, usize, &'static Type)> {
    let Kind::Enum { tag, has_data: true, variants, .. } = ty.kind else {
        return members(ty).map(|(name, member)| (name, member.offset, member.ty)).collect();
    };
    let mut all = vec![("tag".to_owned(), 0, tag)];
    for (variant, body) in variant_names(ty).iter().zip(variants.iter().map(|variant| variant.body)) {
        let members = fields(body.ty).into_iter();
        all.extend(members.map(|(name, offset, ty)| (format!("{variant}.{name}"), body.offset + offset, ty)));
    }
    all
}
