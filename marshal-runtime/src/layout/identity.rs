//! Tells types apart. The address of a `Type` cannot, since the compiler may make several copies of one.

use super::{Kind, LengthRule, Pointer, Reference, Type};

impl Type {
    /// A key that is equal for two types only if the walkers treat both alike.
    pub fn identity(&self) -> String {
        match self.kind {
            Kind::Empty | Kind::Opaque => format!("{}/{}", self.size, self.align),
            Kind::Scalar { rust, .. } => rust.to_owned(),
            Kind::Address(_) => "address".to_owned(),
            Kind::Array(element, len) => format!("[{}; {len}]", element.identity()),
            Kind::Optional(value) => format!("?{}", value.identity()),
            Kind::Struct(name, _) | Kind::Enum { name, .. } => {
                format!("{} {} {}", (name.rust)(), name.origin, self.size)
            }
            // A length rule holds functions, which cannot be compared, so the description's address is the key.
            Kind::Pointer(Pointer::Bare(bare), _) if !matches!(bare.length, LengthRule::Nul) => {
                format!("{self:p}")
            }
            Kind::Pointer(pointer, target) => format!("{} {}", pointer.name(), target().identity()),
        }
    }

    pub fn identity_hash(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.identity().as_bytes())
    }
}

impl Pointer {
    /// The name of this kind of pointer. Saved values depend on these names, so they must never change.
    pub fn name(self) -> String {
        let kind = match self {
            Self::One { .. } => "box",
            Self::Slice { .. } => "slice",
            Self::Text { .. } => "text",
            Self::Table => "table",
            Self::Buffer => "buffer",
            Self::Scratch => "scratch",
            Self::Map => "map",
            Self::Set => "set",
            Self::Arena => "arena",
            Self::Reference(Reference::Resident { .. }) => "resident",
            Self::Reference(Reference::Weak) => "weak",
            Self::Reference(Reference::Inner(_)) => "inner",
            Self::Bare(bare) => match bare.length {
                LengthRule::Count(_) | LengthRule::PerRow(_) if bare.is_scratch => "counted-scratch",
                LengthRule::Count(_) | LengthRule::PerRow(_) => "counted",
                LengthRule::Until(_) => "until",
                LengthRule::Nul => "c-string",
                LengthRule::UntilNull => "until-null",
            },
        };
        let word = |is_set, word| if is_set { word } else { "" };
        format!("{}{}{kind}", word(self.is_nullable(), "nullable-"), word(self.is_shared(), "shared-"))
    }
}
