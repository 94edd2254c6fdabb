//! Finds the structs and enums that some types need, in an order in which C++ can define them.

use std::collections::{HashMap, HashSet, VecDeque};

use super::declare;
use super::names::{name_of, spell};
use crate::error::{Error, Result};
use crate::layout::{Argument, Kind, Name, Pointer, Type};

const IN_CRATES: [&str; 10] = [
    "Duration", "IndexMap", "IndexSet", "Isometry", "Reverse", "SMatrix", "SlotKey", "SlotMap", "Tensor",
    "Uuid",
];

fn has_float_keys(entry: &'static Type) -> bool {
    matches!(entry.key().kind, Kind::Scalar { rust: "f32" | "f64", .. })
}

#[derive(Default)]
pub struct Collection {
    /// The structs and enums, each after those that it holds by value.
    pub named: Vec<&'static Type>,
    /// The structs that are stored as columns somewhere, in the same order.
    pub tables: Vec<&'static Type>,
    pub has_arena: bool,
    /// Whether they need what crates.cuh declares.
    pub needs_crates: bool,
    seen: HashSet<(&'static str, &'static str)>,
    by_spelling: HashMap<String, &'static Type>,
    pointed_to: VecDeque<&'static Type>,
}

impl Collection {
    pub fn of(roots: &[&'static Type]) -> Result<Self> {
        let mut all = Self { pointed_to: roots.iter().copied().collect(), ..Self::default() };
        while let Some(ty) = all.pointed_to.pop_front() {
            all.visit(ty)?;
        }
        Ok(all)
    }

    fn visit(&mut self, ty: &'static Type) -> Result<()> {
        match ty.kind {
            Kind::Empty | Kind::Scalar { .. } | Kind::Opaque => {}
            Kind::Array(inner, _) | Kind::Optional(inner) => self.visit(inner)?,
            Kind::Address(target) => self.pointed_to.push_back(target()),
            Kind::Pointer(pointer, target) => {
                self.pointed_to.push_back(target());
                self.has_arena |= matches!(pointer, Pointer::Arena);
                self.needs_crates |=
                    matches!(pointer, Pointer::Map | Pointer::Set) && has_float_keys(target());
                if let Pointer::Table = pointer {
                    self.add_table(target());
                }
            }
            Kind::Struct(name, _) | Kind::Enum { name, .. } => {
                self.needs_crates |= IN_CRATES.iter().any(|ident| ty.is_builtin(ident));
                if self.seen.insert((name.origin, (name.rust)())) {
                    let in_variants = ty.variants().iter().flat_map(|variant| variant.body.ty.members());
                    ty.members().iter().chain(in_variants).try_for_each(|member| self.visit(member.ty))?;
                    self.add(ty, &name)?;
                    for argument in name.foreign.iter().flat_map(|foreign| foreign.arguments) {
                        if let Argument::Type(argument) = argument {
                            self.pointed_to.push_back(argument());
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, ty: &'static Type, name: &Name) -> Result<()> {
        if name.builtin {
            if self.by_spelling.insert(spell(ty, ""), ty).is_none() {
                self.named.push(ty);
            }
            return Ok(());
        }
        let earlier = *self.by_spelling.entry(spell(ty, "")).or_insert(ty);
        let other = name_of(earlier).expect("only named types are kept");
        let is_first = (other.origin, (other.rust)()) == (name.origin, (name.rust)());
        // Several Rust types may mirror one C++ type; each is checked against it.
        if is_first || (other.foreign.is_some() && name.foreign.is_some()) {
            self.named.push(ty);
        } else if other.origin != name.origin
            || declare::definition(earlier, "") != declare::definition(ty, "")
        {
            let name_in_cpp = spell(ty, "").trim_start_matches(':').to_owned();
            return Err(Error::NameClash {
                name: name_in_cpp,
                first: (other.rust)().into(),
                second: (name.rust)().into(),
            });
        }
        Ok(())
    }

    fn add_table(&mut self, ty: &'static Type) {
        match ty.kind {
            _ if ty.is_one_column() => {}
            Kind::Array(element, _) => self.add_table(element),
            _ if self.tables.iter().any(|table| spell(table, "") == spell(ty, "")) => {}
            _ => {
                ty.members().iter().for_each(|member| self.add_table(member.ty));
                self.tables.push(ty);
            }
        }
    }
}
