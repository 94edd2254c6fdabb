//! Lets a module that was built ahead of time say which types it was built for.

use std::hash::Hasher;

use super::names::{self, spell};
use crate::layout::{Kind, Member, Type};

/// A hash of all that C++ sees of one struct or enum, whatever namespace it is in. Modules outlive
/// releases, so what goes into it never changes.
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

    /// Puts `symbol` into a module. A template's instance, unlike a plain variable, can be in
    /// several files that are linked together.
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
