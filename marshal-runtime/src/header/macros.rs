//! Keeps the user's macros out of generated C++. NVRTC has no `push_macro`, so they are undefined.

use std::collections::BTreeSet;

use super::reserved;

/// The names in `text` that a macro could have, up to each line's first string.
pub fn words(text: &str) -> BTreeSet<&str> {
    let code = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split('"').next());
    let words = code.flat_map(|code| code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let is_name =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_alphabetic()) && !word.starts_with("MARSHAL_");
    words.filter(is_name).filter(|word| !reserved::for_macros(word)).collect()
}

pub fn define((name, value): &(String, String)) -> String {
    // The comment ends one that the value has opened, and keeps a final backslash from joining two lines.
    format!("#define {name} {value} /* */\n")
}

pub fn undefine(name: &str) -> String {
    format!("#undef {name}\n")
}
