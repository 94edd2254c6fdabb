//! Finds the declarations of a file or of a class, and the names that each one introduces.

use std::ops::Range;

use super::tokens::{Token, closing, text_at};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Function,
    Variable,
    /// A class, enum, alias or namespace.
    Type,
    /// `struct A;`, `using a::b;`, an assertion or a macro call, none of which introduces a new name.
    Other,
}

#[derive(Debug)]
pub struct Declaration<'a> {
    pub kind: Kind,
    /// The names that it declares. An operator has none.
    pub names: Vec<&'a str>,
    /// The indices of its tokens. The range is empty for a namespace, whose contents are listed separately.
    pub tokens: Range<usize>,
    /// What is between the braces of a function or class.
    pub body: Option<Range<usize>>,
    /// Whether its names are in the outermost scope.
    pub is_global: bool,
}

/// Keywords and attributes whose parentheses are not a parameter list.
const WITH_OPERANDS: [&str; 20] = [
    "__align__",
    "__asm",
    "__asm__",
    "__attribute",
    "__attribute__",
    "__builtin_align__",
    "__cluster_dims__",
    "__declspec",
    "__launch_bounds__",
    "__maxnreg__",
    "__typeof",
    "__typeof__",
    "_Pragma",
    "alignas",
    "alignof",
    "asm",
    "decltype",
    "noexcept",
    "sizeof",
    "throw",
];

/// The declarations in `range` of `tokens`, including those inside namespaces. `tokens` must hold no directives.
pub fn declarations<'a>(tokens: &[Token<'a>], range: Range<usize>) -> Vec<Declaration<'a>> {
    let (tokens, mut at) = (&tokens[..range.end], range.start);
    // For each open brace, whether it is that of `extern "C"`.
    let (mut found, mut scopes) = (Vec::new(), Vec::new());
    while at < tokens.len() {
        let is_global = scopes.iter().all(|&is_linkage| is_linkage);
        let end_of_head = || (at..tokens.len()).find(|&index| matches!(tokens[index].text, "{" | ";"));
        match [at, at + 1, at + 2].map(|index| text_at(tokens, index)) {
            ["}", ..] => (_, at) = (scopes.pop(), at + 1),
            [";", ..] | ["inline", "namespace", _] => at += 1,
            ["public" | "protected" | "private", ":", _] => at += 2,
            ["extern", _, "{"] => (_, at) = (scopes.push(true), at + 3),
            ["namespace", ..] if text_at(tokens, end_of_head().unwrap_or(at)) == "{" => {
                let names = tokens[at + 1].word().into_iter().collect();
                found.push(Declaration { kind: Kind::Type, names, tokens: at..at, body: None, is_global });
                (_, at) = (scopes.push(false), end_of_head().unwrap_or(at) + 1);
            }
            _ => {
                let mut declaration = read(tokens, at);
                declaration.is_global &= is_global;
                at = declaration.tokens.end;
                found.push(declaration);
            }
        }
    }
    found
}

/// The index after the template parameters or arguments that open at `open`.
fn after_angles(tokens: &[Token], open: usize) -> usize {
    let (mut depth, mut at) = (0, open);
    loop {
        match text_at(tokens, at) {
            "<" if at == open || tokens[at - 1].word().is_some() => depth += 1,
            ">" if depth == 1 => return at + 1,
            ">" => depth -= 1,
            "(" | "[" | "{" => at = closing(tokens, at),
            // The `<` was a comparison.
            ";" | "}" | "" => return open + 1,
            _ => {}
        }
        at += 1;
    }
}

/// The index of the `,` or `;` that ends the expression at `at`.
fn end_of_expression(tokens: &[Token], mut at: usize) -> usize {
    loop {
        match text_at(tokens, at) {
            "," | ";" | "}" | "" => return at,
            "(" | "[" | "{" => at = closing(tokens, at) + 1,
            "<" => at = after_angles(tokens, at),
            _ => at += 1,
        }
    }
}

fn read<'a>(tokens: &[Token<'a>], start: usize) -> Declaration<'a> {
    let mut this = Declaration {
        kind: Kind::Variable,
        names: Vec::new(),
        tokens: start..start,
        body: None,
        is_global: true,
    };
    // The index of the last word seen, which is the declarator's name unless another word follows.
    let (mut last_word, mut at) = (None::<usize>, start);
    let (mut is_alias, mut is_class, mut is_enum, mut words) = (false, false, false, 0);
    let name = |this: &mut Declaration<'a>, index: Option<usize>| {
        this.names.extend(index.map(|index| tokens[index].text));
        this.is_global &= index.is_none_or(|index| text_at(tokens, index.wrapping_sub(1)) != "::");
    };
    while at < tokens.len() {
        let (text, next) = (tokens[at].text, text_at(tokens, at + 1));
        let is_function = this.kind == Kind::Function;
        match text {
            "}" => break,
            ";" | "," | "=" | "[" if !is_function && next != "[" => {
                let has_body = tokens[start..at].iter().any(|token| token.text == "{");
                let is_forward = is_class && words == 1 && !is_alias && !has_body && this.names.is_empty();
                if is_forward || (tokens[start].text == "using" && this.names.is_empty() && text != "=") {
                    this.kind = Kind::Other;
                }
                name(&mut this, last_word.take().filter(|_| text_at(tokens, start + 1) != "namespace"));
                match text {
                    "=" => at = end_of_expression(tokens, at + 1) - 1,
                    "[" => at = closing(tokens, at),
                    _ => {}
                }
            }
            "[" => at = closing(tokens, at),
            "<" => at = after_angles(tokens, at) - 1,
            _ if next == "(" && WITH_OPERANDS.contains(&text) => at = closing(tokens, at + 1),
            "static_assert" => (this.kind, at) = (Kind::Other, end_of_expression(tokens, at) - 1),
            "operator" => {
                this.kind = Kind::Function;
                at = (at + 2..tokens.len()).find(|&index| tokens[index].text == "(").unwrap_or(at + 1) - 1;
            }
            "(" => {
                let close = closing(tokens, at);
                let after = text_at(tokens, close + 1);
                if is_function || (last_word.is_none() && !this.names.is_empty() && next != "*") {
                } else if matches!(next, "*" | "&") && matches!(after, "(" | "[") {
                    // A pointer to a function or an array.
                    name(&mut this, (at..close).rfind(|&index| tokens[index].word().is_some()));
                    last_word = None;
                } else if at == start + 1 && !matches!(after, "{" | ":" | "=" | "noexcept") {
                    return Declaration { kind: Kind::Other, tokens: start..close + 1, ..this };
                } else if is_class && words == 1 {
                    // A macro for an attribute, between `struct` and the name.
                    (last_word, words) = (None, 0);
                } else {
                    name(&mut this, last_word.take());
                    this.kind = if is_alias { Kind::Type } else { Kind::Function };
                }
                at = close;
            }
            ":" if is_class && !is_function && this.body.is_none() => {
                name(&mut this, last_word.take());
                at = (at..tokens.len())
                    .find(|&index| matches!(tokens[index].text, "{" | ";"))
                    .unwrap_or(at + 1)
                    - 1;
            }
            "{" => {
                let close = closing(tokens, at);
                if is_function && !matches!(text_at(tokens, close + 1), "," | "{" | "catch") {
                    (this.body, at) = (Some(at + 1..close.max(at + 1)), close + 1);
                    break;
                }
                name(&mut this, last_word.take());
                if is_enum && !matches!(text_at(tokens, start + 1), "class" | "struct") {
                    while at < close {
                        this.names.extend(tokens[at + 1].word());
                        at = end_of_expression(tokens, at + 1);
                    }
                } else if is_class && !is_function && !is_enum && this.body.is_none() {
                    this.body = Some(at + 1..close.max(at + 1));
                }
                if is_class && !is_function && text_at(tokens, close + 1) == ";" {
                    this.kind = Kind::Type;
                }
                at = close;
            }
            "typedef" | "using" | "namespace" => (is_alias, this.kind) = (true, Kind::Type),
            "struct" | "class" | "union" | "enum" => (is_class, is_enum) = (true, is_enum || text == "enum"),
            "template" | "final" | "const" => {}
            _ if !is_function && tokens[at].word().is_some() => (last_word, words) = (Some(at), words + 1),
            _ => {}
        }
        at += 1;
        if text == ";" {
            break;
        }
    }
    Declaration { tokens: start..at.clamp(start + 1, tokens.len()), ..this }
}

#[cfg(test)]
mod tests {
    use super::super::tokens::tokens;
    use super::*;

    /// Lists each declaration as a letter for its kind, `'` if it is not global, and its names.
    fn listed(text: &str) -> String {
        let tokens: Vec<_> = tokens(text).collect();
        let listed = declarations(&tokens, 0..tokens.len()).into_iter().map(|found| {
            let scope = if found.is_global { "" } else { "'" };
            format!("{}{scope}:{}", &format!("{:?}", found.kind)[..1], found.names.join(","))
        });
        listed.collect::<Vec<_>>().join(" ")
    }

    const CASES: [(&str, &str); 9] = [
        ("static const float a = f<1, 2>(3), *b, c[2][3] = {{1}, {2}}; int d{4};", "V:a,b,c V:d"),
        ("typedef struct a { int x; } b, *c; struct d; struct e f;", "T:a,b,c O:d V:f"),
        ("typedef int (*a)(int x); float (*b)[3]; using c = int; using std::d;", "T:a V:b T:c O':d"),
        ("enum a : int { b = 1 << 2, c }; enum class d { e };", "T:a,b,c T:d"),
        ("template <class T = X<(1 > 2)>> struct ALIGN(8) a final : b<T> { void f() {} };", "T:a"),
        ("extern \"C\" { __global__ void __launch_bounds__(8) a(int x) { } } int b() noexcept;", "F:a F:b"),
        ("namespace a { A::A() : x{1}, y(2) {} bool operator()(A) const {} } int b;", "T:a F':A F': V:b"),
        ("MAKE(a, b) MAKE(c) static_assert(1 < 2, \"\"); using namespace d;", "O: O: O: O:"),
        ("template <> If<sizeof(T) == 4, int> a<int>(T) { } namespace b = c;", "F:a T:b"),
    ];

    #[test]
    fn each_form_gives_its_kind_and_names() {
        CASES.iter().for_each(|(text, expected)| assert_eq!(listed(text), *expected, "{text}"));
    }

    #[test]
    fn every_token_of_broken_text_is_passed_once() {
        for (text, _) in CASES {
            let all: Vec<_> = tokens(text).collect();
            for (start, end) in
                (0..all.len()).flat_map(|start| (start..=all.len()).map(move |end| (start, end)))
            {
                let found = declarations(&all, start..end);
                assert!(found.is_sorted_by(|a, b| a.tokens.end <= b.tokens.start), "{text}");
                assert!(
                    found.iter().all(|one| one.body.clone().unwrap_or(one.tokens.clone()).end <= end),
                    "{text}"
                );
            }
        }
    }
}
