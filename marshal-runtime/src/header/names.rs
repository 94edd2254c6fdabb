//! How types and members are spelled in C++.

use super::reserved;
use crate::layout::{
    Argument, Foreign, HostPointer, Kind, LengthRule, Member, Name, Pointer, Reference, Type,
};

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

pub fn is_foreign(ty: &Type) -> bool {
    name_of(ty).is_some_and(|name| name.foreign.is_some())
}

/// The one field of a transparent struct that takes room, with its name.
pub fn wrapped(ty: &Type) -> Option<(String, &'static Member)> {
    members(ty).next().filter(|_| name_of(ty).is_some_and(|name| name.is_transparent))
}

/// The user's name for a type, with each generic parameter replaced by what `of_type` gives or by its value.
fn instance(foreign: Foreign, of_type: impl Fn(&'static Type) -> String) -> String {
    let arguments = foreign.arguments.iter().map(|argument| match argument {
        Argument::Type(ty) => of_type(ty()),
        Argument::Const(value) => value.to_string(),
    });
    foreign
        .cpp
        .split("{}")
        .zip(arguments.chain([String::new()]))
        .map(|(text, argument)| format!("{text}{argument}"))
        .collect()
}

/// A type as one word: the name of a struct or enum, or a part of a generic instance's name.
pub fn identifier(ty: &Type) -> String {
    identifier_within(ty, &[])
}

/// `outer` are the types whose arguments are being named.
fn identifier_within(ty: &Type, outer: &[&str]) -> String {
    let identifier = |ty: &Type| identifier_within(ty, outer);
    match ty.kind {
        Kind::Empty => "Empty".to_owned(),
        // `usize` and `u64` are one C++ type, as are `isize` and `i64`, so instances with either get one name.
        Kind::Scalar { rust, .. } => rust.replace("size", "64"),
        Kind::Array(element, len) => format!("Array_{}_{len}", identifier(element)),
        Kind::Optional(value) => format!("Option_{}", identifier(value)),
        Kind::Opaque => format!("Opaque_{}_{}", ty.size, ty.align),
        Kind::Pointer(Pointer::Text { .. }, _) => "Str".to_owned(),
        Kind::Pointer(Pointer::Bare(bare), _) if matches!(bare.length, LengthRule::Nul) => "CStr".to_owned(),
        Kind::Pointer(Pointer::Slice { .. } | Pointer::Scratch, target) => {
            format!("Slice_{}", identifier(target()))
        }
        Kind::Pointer(Pointer::Arena, _) => "Arena".to_owned(),
        Kind::Pointer(Pointer::Map, target) => identifier(target()).replacen("Entry", "Map", 1),
        Kind::Pointer(Pointer::Set, target) => format!("Set_{}", identifier(target())),
        Kind::Pointer(_, target) | Kind::Address(target) => format!("Ptr_{}", identifier(target())),
        Kind::Struct(name, _) | Kind::Enum { name, .. } => match name.foreign {
            Some(foreign) => instance(foreign, identifier).replace(|c: char| !c.is_alphanumeric(), "_"),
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

/// Escapes non-ASCII characters, which NVRTC refuses in the names of a kernel's types.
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

/// The C++ spelling of `ty`, always qualified, since a member may be named like its type. `scope` is like `::sim`, or
/// empty.
pub fn spell(ty: &Type, scope: &str) -> String {
    spell_around(ty, scope, &|part| spell(part, scope))
}

/// As [`spell`], with each transparent struct replaced by its field.
pub fn spell_unwrapped(ty: &Type, scope: &str) -> String {
    /// `outer` lists the wrappers already replaced, which ends the recursion for a type that points to itself.
    fn within(ty: &Type, scope: &str, outer: &[&str]) -> String {
        match wrapped(ty).zip(name_of(ty).map(|name| (name.rust)())) {
            Some(((_, field), rust)) if !field.is_opaque && !outer.contains(&rust) => {
                within(field.ty, scope, &[outer, &[rust]].concat())
            }
            _ => spell_around(ty, scope, &|part| within(part, scope, outer)),
        }
    }
    within(ty, scope, &[])
}

/// Spells the outermost level of `ty`, and has `part` spell the types that it is made of.
fn spell_around(ty: &Type, scope: &str, part: &dyn Fn(&Type) -> String) -> String {
    match ty.kind {
        Kind::Struct(name, _) if name.builtin && ty.size > 0 => template(name.ident, name.arguments, part),
        Kind::Struct(name, _) | Kind::Enum { name, .. } if !name.builtin => name.foreign.map_or_else(
            || format!("{scope}::{}", declared(&name, &[])),
            |foreign| format!("::{}", instance(foreign, part)),
        ),
        _ if ty.size == 0 => "::marshal::Empty".to_owned(),
        Kind::Empty | Kind::Struct(..) | Kind::Enum { .. } => unreachable!("it has no size"),
        Kind::Opaque => format!("::marshal::Opaque<{}, {}>", ty.size, ty.align),
        Kind::Address(target) => pointer_to(&part(target()), false),
        Kind::Scalar { cpp, .. } => cpp.to_owned(),
        Kind::Array(element, len) => format!("::marshal::Array<{}, {len}>", part(element)),
        Kind::Optional(value) if value.size == 0 => "::marshal::Option<void>".to_owned(),
        Kind::Optional(value) => format!("::marshal::Option<{}>", part(value)),
        Kind::Pointer(pointer, target) => match pointer {
            Pointer::Reference(Reference::Inner(host)) => {
                pointer_to(&part(target()), host == HostPointer::RawConst)
            }
            Pointer::One { .. } | Pointer::Reference(_) => pointer_to(&part(target()), false),
            Pointer::Arena => "::marshal::Arena".to_owned(),
            Pointer::Bare(bare) => pointer_to(&part(target()), bare.host == HostPointer::RawConst),
            Pointer::Buffer => format!("::marshal::Buffer<{}>", part(target())),
            Pointer::Map => template("Map", name_of(target()).expect("an entry is a struct").arguments, part),
            Pointer::Set => format!("::marshal::Set<{}>", part(target())),
            Pointer::Slice { .. } | Pointer::Scratch => format!("::marshal::Slice<{}>", part(target())),
            Pointer::Text { .. } => "::marshal::Str".to_owned(),
            Pointer::Table => format!("::marshal::Soa<{}>", part(target())),
        },
    }
}

/// An instance of a template from marshal's headers. A zero-sized argument is `void`, except in an `NdArray`.
fn template(ident: &str, arguments: &[Argument], part: &dyn Fn(&Type) -> String) -> String {
    let argument = |argument: &Argument| match argument {
        Argument::Type(ty) if ty().size == 0 && ident != "NdArray" => "void".to_owned(),
        Argument::Type(ty) => part(ty()),
        Argument::Const(value) => value.to_string(),
    };
    match arguments.iter().map(argument).collect::<Vec<_>>().join(", ").as_str() {
        "" => format!("::marshal::{ident}"),
        arguments => format!("::marshal::{ident}<{arguments}>"),
    }
}

pub fn pointer_to(target: &str, constant: bool) -> String {
    match target {
        _ if !constant => format!("{target}*"),
        _ if target.ends_with('*') => format!("{target} const*"),
        _ => format!("const {target}*"),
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
    // A member whose name is taken gets underscores. One with an explicit `rename` always keeps its name.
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

/// Every member of a struct or enum, with its offset in the whole and its C++ path, such as `Variant.field`.
pub fn fields(ty: &Type) -> Vec<(String, Member)> {
    let Kind::Enum { tag, has_data: true, variants, .. } = ty.kind else {
        return members(ty).map(|(name, member)| (name, *member)).collect();
    };
    let mut all = vec![("tag".to_owned(), Member::new("tag", None, tag))];
    for (variant, body) in variant_names(ty).iter().zip(variants.iter().map(|variant| variant.body)) {
        all.extend(fields(body.ty).into_iter().map(|(name, member)| {
            (format!("{variant}.{name}"), Member { offset: body.offset + member.offset, ..member })
        }));
    }
    all
}
