//! Finds the items that some types need. Rust tells apart instances that C++ does not, such as those of a `Box` and an `Arc`.

use std::collections::{HashMap, HashSet};

use super::declare;
use super::names::{is_hand_written, spell};
use crate::error::{Error, Result};
use crate::layout::{Kind, Pointer, Type};

#[derive(Default)]
pub struct Collection {
    pub items: Vec<String>,
    seen: HashSet<(&'static str, &'static str)>,
    /// Each type's definition and Rust's own name for it, by its name in the module.
    by_spelling: HashMap<String, (String, &'static str)>,
    tables: HashSet<String>,
}

impl Collection {
    pub fn of(roots: &[&'static Type]) -> Result<Self> {
        let (mut all, mut left) = (Self::default(), Vec::from_iter(roots.iter().copied().rev()));
        while let Some(ty) = left.pop() {
            match ty.kind {
                Kind::Empty | Kind::Scalar { .. } => {}
                Kind::Opaque => all.add(ty, declare::definition(ty), "an opaque member")?,
                Kind::Array(inner, _) | Kind::Optional(inner) => left.push(inner),
                Kind::Address(target) => left.push(target()),
                Kind::Pointer(pointer, target) => {
                    left.push(target());
                    if let Pointer::Table = pointer {
                        all.add_table(target());
                    }
                }
                Kind::Struct(name, _) | Kind::Enum { name, .. }
                    if all.seen.insert((name.origin, (name.rust)())) =>
                {
                    if !is_hand_written(&name) {
                        all.add(ty, declare::definition(ty), (name.rust)())?;
                    } else if ty.size > 0 {
                        all.add(ty, String::new(), (name.rust)())?;
                    }
                    let in_variants = ty.variants().iter().flat_map(|variant| variant.body.ty.members());
                    left.extend(ty.members().iter().chain(in_variants).rev().map(|member| member.ty));
                }
                Kind::Struct(..) | Kind::Enum { .. } => {}
            }
        }
        Ok(all)
    }

    fn add(&mut self, ty: &Type, definition: String, rust: &'static str) -> Result<()> {
        let name = spell(ty);
        match self.by_spelling.get(&name) {
            Some((earlier, first)) if *earlier != definition => {
                return Err(Error::NameClash { name, first: (*first).into(), second: rust.into() });
            }
            Some(_) => {}
            None => {
                self.items.push(format!("{definition}{}", declare::checks(ty)));
                self.by_spelling.insert(name, (definition, rust));
            }
        }
        Ok(())
    }

    fn add_table(&mut self, ty: &'static Type) {
        match ty.kind {
            Kind::Array(element, _) if !ty.is_one_column() => self.add_table(element),
            _ if self.tables.insert(spell(ty)) => {
                self.items.push(declare::columns(ty));
                ty.members().iter().for_each(|member| self.add_table(member.ty));
            }
            _ => {}
        }
    }
}
