//! What a compiler is given.

use std::fmt;
use std::path::PathBuf;

use crate::cxx::included::Included;
use crate::error::Error;

/// A C++ translation unit, and what is wanted from it.
#[derive(Clone, Hash)]
pub struct Unit {
    pub(crate) included: Included,
    pub(super) include_dirs: Vec<PathBuf>,
    /// The macros for the compiler's own headers and marshal's, as `NAME=value`.
    pub(super) defines: Vec<String>,
    /// Options for NVRTC, which the host's compiler is not given.
    pub(super) options: Vec<String>,
    pub(super) wanted: Wanted,
}

#[derive(Clone, Hash)]
pub enum Wanted {
    Module,
    Kernel(String),
    Variable(String),
}

impl Unit {
    /// `main` is the source, and `files` are in-memory headers by name. Other included files are read from disk now.
    pub(crate) fn new(
        main: &str,
        files: &[(String, String)],
        include_dirs: Vec<PathBuf>,
        defines: Vec<String>,
        options: Vec<String>,
        wanted: Wanted,
    ) -> Self {
        let joined = options.iter().filter_map(|option| option.strip_prefix("-I"));
        let in_options = joined.chain(option_values(&options, &["I", "include-path"])).map(PathBuf::from);
        let folders: Vec<_> =
            in_options.filter(|folder| folder.is_dir()).chain(include_dirs.iter().cloned()).collect();
        let mut included = Included::by(("marshal.cu", main), files, &folders);
        included.is_complete &= option_values(&options, &["include", "pre-include"]).is_empty();
        Self { included, include_dirs, defines, options, wanted }
    }

    /// The error for a compiler's or linker's `log`.
    pub(super) fn failure(&self, log: String) -> Error {
        let kernel = if let Wanted::Kernel(name) = &self.wanted { name.clone() } else { String::new() };
        Error::Compile { subject: self.wanted.to_string(), kernel, log }
    }
}

impl Wanted {
    /// The kernel's or variable's name; empty for a module.
    pub fn name(&self) -> &str {
        match self {
            Self::Module => "",
            Self::Kernel(name) | Self::Variable(name) => name,
        }
    }

    /// The C++ expression for the kernel's or variable's address.
    pub fn address(&self) -> Option<String> {
        (!self.name().is_empty()).then(|| format!("&{}", self.name()))
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Module => write!(f, "the module"),
            Self::Kernel(name) => write!(f, "kernel `{name}`"),
            Self::Variable(name) => write!(f, "variable `{name}`"),
        }
    }
}

/// The values of NVRTC's options with one of `names`: after `=` or a space, or in the next option.
pub fn option_values<'a>(options: &'a [String], names: &[&str]) -> Vec<&'a str> {
    let split =
        |option: &'a String| option.trim().splitn(if option.starts_with('-') { 2 } else { 1 }, ['=', ' ']);
    let words: Vec<_> = options.iter().flat_map(split).map(str::trim).collect();
    let is_named = |word: &str| word.starts_with('-') && names.contains(&word.trim_start_matches('-'));
    words.windows(2).filter(|pair| is_named(pair[0])).map(|pair| pair[1]).collect()
}
