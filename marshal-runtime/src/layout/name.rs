//! What a struct or enum is called, and by whom it is declared.

use super::{Kind, Target, Type};

#[derive(Clone, Copy)]
pub struct Name {
    pub ident: &'static str,
    pub rename: Option<&'static str>,
    /// The generic arguments that tell one instance from another.
    pub arguments: &'static [Argument],
    pub foreign: Option<Foreign>,
    /// Whether it is a template or struct from marshal's own headers.
    pub builtin: bool,
    /// It has `#[repr(transparent)]`, so the user's C++ may have the type of its field in its place.
    pub is_transparent: bool,
    /// Where the type is defined. With `rust`, this identifies types that have no `TypeId`.
    pub origin: &'static str,
    pub rust: fn() -> &'static str,
}

#[derive(Clone, Copy)]
pub enum Argument {
    Type(Target),
    Const(i128),
}

/// The user's own C++ declaration of a type.
#[derive(Clone, Copy)]
pub struct Foreign {
    /// The C++ name, with a `{}` for each of `arguments`.
    pub cpp: &'static str,
    pub arguments: &'static [Argument],
    pub include: Option<&'static str>,
}

impl Name {
    /// For a variant's body, which C++ names after the variant.
    pub const NONE: Name = Name {
        ident: "",
        rename: None,
        arguments: &[],
        foreign: None,
        builtin: false,
        is_transparent: false,
        origin: "",
        rust: || "",
    };

    pub const fn builtin<T>(ident: &'static str, arguments: &'static [Argument]) -> Self {
        Name { ident, arguments, builtin: true, rust: std::any::type_name::<T>, ..Name::NONE }
    }
}

impl Type {
    /// Whether it is an instance of this struct or template from marshal's headers.
    pub fn is_builtin(&self, ident: &str) -> bool {
        matches!(self.kind, Kind::Struct(name, _) if name.builtin && name.ident == ident)
    }

    /// What an element of a map or set is ordered by: an entry's key, or else the element itself.
    pub fn key(&'static self) -> &'static Type {
        if self.is_builtin("Entry") { self.members()[0].ty } else { self }
    }
}
