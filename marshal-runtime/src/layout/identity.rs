//! Tells types apart. Their addresses cannot, since the compiler may make several copies of one description.

use super::{Kind, LengthRule, Pointer, Type};

impl Type {
    /// Text that is the same for two descriptions only if a walk does the same with both.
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
            // The rule for a row's length is a function, which has only its address to go by.
            Kind::Pointer(Pointer::Bare(bare), _) if !matches!(bare.length, LengthRule::Nul) => {
                format!("{self:p}")
            }
            Kind::Pointer(pointer, target) => format!("{} {}", pointer.name(), target().identity()),
        }
    }
}

impl Pointer {
    /// Its kind in a few words. Saved values depend on these, so they never change.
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
