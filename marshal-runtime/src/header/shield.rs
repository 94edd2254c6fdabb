//! Keeps the user's macros out of marshal's C++.

use std::collections::BTreeSet;

use super::reserved;

/// The names in `text`, up to each line's first comment or string.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter_map(|line| line.split("//").next()?.split('"').next());
    let words = code.flat_map(|code| code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    words.filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()))
}

/// Whether `word` is spelled as macros usually are.
pub fn is_in_capitals(word: &str) -> bool {
    !word.contains(|c: char| c.is_ascii_lowercase())
}

/// `text`, with any macro set aside for its length that has the name of a word in it which `is_ours`.
pub fn shielded(text: &str, is_ours: impl Fn(&str) -> bool) -> String {
    let can_be_theirs = |word: &&str| !word.starts_with("MARSHAL_") && !reserved::must_stay_defined(word);
    let names: BTreeSet<_> = words(text).filter(can_be_theirs).filter(|word| is_ours(word)).collect();
    let set_aside = names.iter().map(|name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n"));
    let put_back = names.iter().map(|name| format!("#pragma pop_macro(\"{name}\")\n"));
    set_aside.chain([text.to_owned()]).chain(put_back).collect()
}
