//! A hash of a whole type, by which a saved value is matched to it. docs/format.md specifies it.

use std::collections::hash_map::Entry;
use std::fmt::Write;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::layout::{Kind, Member, Type};

pub fn fingerprint(ty: &Type) -> u64 {
    let mut description = Description::default();
    description.add(ty).expect("a string takes any text");
    xxh3_64(description.text.as_bytes())
}

#[derive(Default)]
struct Description {
    text: String,
    /// The structs and enums so far, by their identity. Each is spelt out once.
    numbers: FxHashMap<String, usize>,
}

impl Description {
    fn add(&mut self, ty: &Type) -> std::fmt::Result {
        let (text, size, align) = (&mut self.text, ty.size, ty.align);
        let inner = match ty.kind {
            Kind::Empty => return write!(text, "empty"),
            Kind::Scalar { rust, .. } => return write!(text, "{}", rust.replace("size", "64")),
            Kind::Opaque => return write!(text, "opaque {size} {align}"),
            Kind::Address(_) => return write!(text, "address"),
            Kind::Array(element, len) => write!(text, "array {len} ").map(|()| element)?,
            Kind::Optional(value) => write!(text, "option ").map(|()| value)?,
            Kind::Pointer(pointer, target) => write!(text, "{} ", pointer.name()).map(|()| target())?,
            Kind::Struct(name, _) | Kind::Enum { name, .. } => {
                let next = self.numbers.len();
                match self.numbers.entry(ty.identity()) {
                    Entry::Occupied(known) => return write!(text, "#{}", known.get()),
                    Entry::Vacant(new) => new.insert(next),
                };
                write!(text, "{} {size} {align} ", name.ident)?;
                let Kind::Enum { tag, variants, .. } = ty.kind else { return self.members(ty.members()) };
                self.add(tag)?;
                return variants.iter().try_for_each(|variant| {
                    write!(self.text, " {}={}@{}", variant.body.name, variant.tag, variant.body.offset)?;
                    self.members(variant.body.ty.members())
                });
            }
        };
        self.add(inner)
    }

    fn members(&mut self, members: &[Member]) -> std::fmt::Result {
        write!(self.text, "{{")?;
        for member in members {
            write!(self.text, "{}@{}:", member.name, member.offset)?;
            self.add(member.ty)?;
            write!(self.text, ";")?;
        }
        write!(self.text, "}}")
    }
}
