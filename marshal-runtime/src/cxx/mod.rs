//! The user's C++ as text: what it includes, what it declares, and what a compiler needs beside it.
//!
//! Nothing here fully parses C++. It only finds where declarations begin and end, and which names they declare.

/// A hash of some of this crate's files, taken when it is compiled.
macro_rules! revision {
    ($($file:literal),+ $(,)?) => {
        xxhash_rust::const_xxh3::xxh3_64(concat!($(include_str!($file)),+).as_bytes())
    };
}
pub(crate) use revision;

pub mod declarations;
pub mod host_code;
pub mod included;
pub mod standard;
pub mod tokens;
pub mod variables;

/// Part of every cache key, so that a change to this module's code or headers invalidates cached kernels.
pub const REVISION: u64 = revision!(
    "declarations.rs",
    "host_code.rs",
    "included.rs",
    "tokens.rs",
    "standard/mod.rs",
    "standard/stdint.h",
    "standard/limits.h",
    "standard/float.h",
    "standard/math.h",
    "standard/others.h",
);
