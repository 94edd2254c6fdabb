//! Lets a module that was built ahead of time say which types it was built for.

use std::hash::Hasher;

use super::names::{self, spell};
use crate::layout::{Kind, Member, Type};

/// A hash of all that C++ sees of one struct or enum, apart from its namespace. Built modules must keep working with
/// later releases, so the hash's inputs must never change.
#[derive(Clone, Copy)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(ty: &Type) -> Self {
        let mut facts = format!("{} {} {}", spell(ty, ""), ty.size, ty.align);
        for (name, Member { offset, ty, .. }) in names::fields(ty) {
            facts += &format!(";{name} {offset} {}", spell(ty, ""));
        }
        if let Kind::Enum { tag, variants, .. } = ty.kind {
            for (name, variant) in names::variant_names(ty).iter().zip(variants) {
                facts += &format!(";{name}={} {}", variant.tag, spell(tag, ""));
            }
        }
        Self(hash(&facts))
    }

    /// The C++ that defines `symbol` in a module. It is a template instance because that, unlike a plain variable, can
    /// be in several files that are linked together.
    pub fn definition(self) -> String {
        format!("MARSHAL_FINGERPRINT({}ull)\n", self.0)
    }

    pub fn symbol(self) -> String {
        format!("_ZN7marshal11fingerprintILy{}EEE", self.0)
    }
}

pub fn hash(text: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}
