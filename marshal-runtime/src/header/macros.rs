//! Keeps the user's macros out of generated C++. NVRTC has no `push_macro`, so they are undefined.

use std::collections::BTreeSet;

use super::{fingerprint, reserved};

/// The words that `MARSHAL_COMPARE` expands to, except those with marshal's prefix.
const COMPARE_WORDS: &str = "template class struct int static_assert InCpp InRust";

/// Wraps `text` in an include guard made from its hash, so that two headers can both hold it. A different type of the
/// same name is still a redefinition.
pub fn once(text: &str) -> String {
    let guard = format!("MARSHAL_{:016X}", fingerprint::hash(text));
    format!("\n#ifndef {guard}\n#define {guard}\n{text}#endif\n")
}

/// The words in `text` that a user's macro could replace. Each line is read only up to its first string.
pub fn words(text: &str) -> BTreeSet<&str> {
    let code = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split('"').next());
    let code = code.chain(text.contains("MARSHAL_COMPARE(").then_some(COMPARE_WORDS));
    let words = code.flat_map(|code| code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let is_name =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_alphabetic()) && !word.starts_with("MARSHAL_");
    words.filter(is_name).filter(|word| !reserved::for_macros(word)).collect()
}

pub fn define((name, value): &(String, String)) -> String {
    // The `/* */` closes a comment that the value has opened, and keeps a final backslash from joining two lines.
    format!("#define {name} {value} /* */\n")
}

pub fn undefine(name: &str) -> String {
    format!("#undef {name}\n")
}
