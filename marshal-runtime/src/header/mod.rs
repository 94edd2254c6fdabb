//! Type descriptions as C++, and in `rust` as Rust.

mod checks;
mod collect;
mod declare;
mod fingerprint;
mod macros;
mod names;
mod reserved;
pub mod rust;
mod subject;

use std::collections::HashSet;
use std::fmt;

pub use checks::{Parameter, Passing};
use collect::Collection;
use fingerprint::Fingerprint;
use macros::once;
pub use names::is_name;
pub use subject::Subject;

use crate::error::{Error, Result};
use crate::layout::{Kind, Name, Type};

const CONTAINERS: &str =
    concat!(include_str!("marshal.cuh"), "\n", include_str!("lookup.cuh"), "\n", include_str!("numeric.cuh"));
// Only the types that need these get them, so that other headers stay as they were written.
const ARENA: &str = concat!("\n", include_str!("arena.cuh"));
const CRATES: &str = concat!("\n", include_str!("crates.cuh"));
const COMPARE: &str = concat!(
    include_str!("foreign.cuh"),
    "\n",
    include_str!("compare.cuh"),
    "\n",
    include_str!("mismatch.cuh")
);

/// The C++ for some types.
pub struct Rendered {
    /// The containers that not every header has.
    extras: String,
    declarations: String,
    checks: String,
    /// The user's headers that `declarations` needs.
    pub includes: Vec<&'static str>,
    /// The words in the names of the user's own C++ types and their members, any of which may be a macro.
    foreign_words: HashSet<String>,
    /// The fingerprint of each of the user's types, after those of the types that it holds.
    fingerprints: Vec<(Name, Fingerprint)>,
    scope: String,
}

impl Rendered {
    /// Renders `roots` and every type that they need, inside `namespace` unless that is empty.
    pub fn new(roots: &[&'static Type], namespace: &str) -> Result<Self> {
        let is_word = |word| is_name(word, "_") && !reserved::for_types(word);
        if !namespace.is_empty() && !namespace.split("::").all(is_word) {
            return Err(Error::argument(format!(
                "{namespace:?} is not a C++ namespace, or has a reserved name"
            )));
        }
        let scope = if namespace.is_empty() { String::new() } else { format!("::{namespace}") };
        let inside = |text: String| {
            if namespace.is_empty() { text } else { format!("namespace {namespace} {{\n{text}}}\n") }
        };

        let types = Collection::of(roots)?;
        let users = || {
            types.named.iter().filter_map(|&ty| Some((ty, *names::name_of(ty).filter(|name| !name.builtin)?)))
        };
        let own = users().filter(|(_, name)| name.foreign.is_none()).map(|(ty, _)| ty);
        let (enum_classes, structs): (Vec<_>, Vec<_>) =
            own.partition(|ty| matches!(ty.kind, Kind::Enum { has_data: false, .. }));
        let mut includes = Vec::new();
        for include in users().filter_map(|(_, name)| name.foreign?.include) {
            includes.extend((!includes.contains(&include)).then_some(include));
        }

        let definition = |ty: &&Type| once(&inside(declare::definition(ty, &scope)));
        let forward = structs.iter().map(|ty| format!("struct {};\n", names::identifier(ty)));
        let mut declarations = format!("\n{}", inside(forward.collect()));
        declarations.extend(enum_classes.iter().map(definition));
        declarations.extend(types.tables.iter().map(|ty| once(&declare::columns(ty, &scope))));
        declarations.extend(structs.iter().map(definition));

        let mut foreign_words = HashSet::new();
        for (ty, foreign) in users().filter_map(|(ty, name)| Some((ty, name.foreign?))) {
            let members = names::fields(ty).into_iter().map(|(name, _)| name).chain(names::variant_names(ty));
            for name in members.chain([foreign.cpp.to_owned()]) {
                foreign_words.extend(macros::words(&name).into_iter().map(str::to_owned));
            }
        }
        let checks = types.named.iter().map(|ty| checks::layout(ty, &scope)).collect();
        let fingerprints = users().map(|(ty, name)| (name, Fingerprint::of(ty))).collect();
        let extras = [(types.has_arena, ARENA), (types.needs_crates, CRATES)];
        let extras = extras.into_iter().filter_map(|(is_needed, text)| is_needed.then_some(text)).collect();
        Ok(Self { extras, declarations, checks, includes, foreign_words, fingerprints, scope })
    }

    fn include_lines(&self) -> String {
        self.includes.iter().map(|include| once(&format!("#include \"{include}\"\n"))).collect()
    }

    /// A whole translation unit: the declarations, `source`, and then the checks, which may need types that `source`
    /// declares. The checks also assert the type of `subject`. Only the user's code sees `defines`.
    pub fn around(&self, source: &str, defines: &[(String, String)], subject: &Subject) -> String {
        let ours = |text| {
            let mut words = macros::words(text);
            words.retain(|word| !self.foreign_words.contains(*word));
            words
        };
        let checks = format!("{}{}", self.checks, subject.checks(&self.scope));
        let (declared, checked) = (ours(&self.declarations), &ours(&checks) - &macros::words(subject.name()));
        let in_the_way = || defines.iter().filter(|(name, _)| declared.contains(name.as_str()));

        let mut text = format!("{CONTAINERS}{}\n{COMPARE}", self.extras);
        text.extend(defines.iter().map(macros::define));
        text += &self.include_lines();
        text.extend(in_the_way().map(|(name, _)| macros::undefine(name)));
        text += &self.declarations;
        text.extend(in_the_way().map(macros::define));
        text += &format!("{source}\n");
        text.extend(checked.into_iter().map(macros::undefine));
        text + &checks
    }

    /// Fails unless a module was built with these types as they are now. `has` looks for a symbol in it.
    pub fn check_module(&self, has: impl Fn(&str) -> Result<bool>) -> Result<()> {
        for (name, fingerprint) in &self.fingerprints {
            if !has(&fingerprint.symbol())? {
                return Err(Error::StaleModule { type_name: (name.rust)().to_owned() });
            }
        }
        Ok(())
    }
}

/// A header that stands alone.
impl fmt::Display for Rendered {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "// Generated by marshal from Rust types. Change those, not this.\n")?;
        let compare = if self.foreign_words.is_empty() { String::new() } else { format!("\n{COMPARE}") };
        let Self { extras, declarations, checks, .. } = self;
        write!(f, "{CONTAINERS}{extras}{compare}{}{declarations}{checks}", self.include_lines())?;
        self.fingerprints
            .iter()
            .try_for_each(|(_, fingerprint)| f.write_str(&once(&fingerprint.definition())))
    }
}
