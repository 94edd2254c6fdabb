//! Turns preprocessed CUDA C++ into C++ for the host, where no macro can.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use super::gpu_only::Remover;
use crate::backend::Wanted;
use crate::cxx::declarations::{Declaration, Kind, declarations};
use crate::cxx::standard;
use crate::cxx::tokens::{self, Edits, Token, closing, text_at, tokens};
use crate::error::Result;

const USED: &str = "__attribute__((__used__)) ";

/// The preprocessor's output, split into the user's tokens and the system's.
#[derive(Default)]
pub struct Preprocessed<'a> {
    text: &'a str,
    /// The source, its includes and the generated header.
    user: Vec<Token<'a>>,
    /// The system's headers and marshal's stand-ins for CUDA's.
    system: Vec<Token<'a>>,
    user_pragmas: Vec<Token<'a>>,
    /// Every file that the preprocessor has read.
    pub files: BTreeSet<PathBuf>,
}

impl<'a> Preprocessed<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut this = Self { text, ..Self::default() };
        // For each open file, whether it is a system header. A system macro in a user's file has the line marker's flag
        // 3 too, so only the markers that enter a file (flag 1) or return to one (flag 2) count.
        let mut entered = Vec::new();
        for token in tokens(text) {
            let is_system = entered.last() == Some(&true);
            if token.kind != tokens::Kind::Directive {
                if is_system { &mut this.system } else { &mut this.user }.push(token);
                continue;
            }
            let parts = token.parts();
            match [0, 2, 3].map(|at| text_at(&parts, at)) {
                ["pragma", ..] => this.user_pragmas.extend((!is_system).then_some(token)),
                [_, "1", next_flag] => {
                    this.files.insert(parts[1].text.trim_matches('"').into());
                    entered.push(next_flag == "3");
                }
                [_, "2", _] => _ = entered.pop(),
                _ => {}
            }
        }
        this
    }

    pub fn for_the_host(&self, wanted: &Wanted) -> Result<String> {
        let (code, mut edits) = (&self.user[..], Edits::default());
        let declared = declarations(code, 0..code.len());
        Remover::run(code, &declared, wanted, &mut edits)?;
        self.rename_clashes(&declared, &mut edits);
        remove_repeated_externs(code, &declared, &mut edits);
        rewrite_keywords(code, matches!(wanted, Wanted::Module), &mut edits);
        if !matches!(wanted, Wanted::Kernel(_)) {
            keep_variables(code, &declared, &mut edits);
        }
        // clang knows `#pragma unroll` too, but is stricter about it than nvcc.
        let unrolls = self.user_pragmas.iter().filter(|pragma| text_at(&pragma.parts(), 1) == "unroll");
        unrolls.for_each(|pragma| edits.replace(pragma, ""));
        Ok(edits.apply(self.text))
    }

    /// Renames the system's declarations that clash with the user's names, such as `gamma` or `random`.
    fn rename_clashes(&self, declared: &[Declaration], edits: &mut Edits) {
        let is_new = |one: &&Declaration| one.is_global && one.kind != Kind::Other;
        let system = declarations(&self.system, 0..self.system.len());
        // A function that kernels can call keeps its name, so that the user's is an overload. The system's functions
        // with bodies count as callable, except libc's, which are the only `extern` ones.
        let mut callable = standard::device_functions();
        let defined =
            system.iter().filter(|one| one.kind == Kind::Function && one.body.is_some() && one.is_global);
        callable.extend(
            defined
                .filter(|one| !self.system[one.tokens.clone()].iter().any(|token| token.text == "extern"))
                .flat_map(|one| &one.names),
        );
        let taken = system.iter().filter(is_new).flat_map(|one| &one.names);
        // Names that start with `marshal` are no clash: the prelude declares them, and generated code defines them.
        let taken: HashSet<_> = taken.filter(|name| !name.starts_with("marshal")).collect();
        let clashes = declared.iter().filter(is_new).flat_map(|one| {
            one.names.iter().filter(|name| {
                taken.contains(name) && !(one.kind == Kind::Function && callable.contains(*name))
            })
        });
        let clashes: HashSet<_> = clashes.collect();
        let in_std = self
            .user
            .windows(3)
            .filter(|path| [path[0].text, path[1].text] == ["std", "::"])
            .map(|path| &path[2]);
        for token in self.system.iter().chain(in_std).filter(|token| clashes.contains(&token.text)) {
            edits.replace(token, format!("marshal_system_{}", token.text));
        }
    }
}

/// The head of the declaration around token `at`: from its start up to its parameters, array bounds or initialiser.
fn head_around(code: &[Token], at: usize) -> Range<usize> {
    let start =
        (0..at).rfind(|&index| matches!(code[index].text, ";" | "{" | "}" | ":")).map_or(0, |end| end + 1);
    let mut end = at;
    while !matches!(text_at(code, end), "" | "(" | "[" | "=" | ";" | "{") {
        let has_operands = matches!(code[end].text, "__attribute__" | "alignas" | "decltype")
            && text_at(code, end + 1) == "(";
        end = if has_operands { closing(code, end + 1) } else { end } + 1;
    }
    start..end
}

fn rewrite_keywords(code: &[Token], is_module: bool, edits: &mut Edits) {
    let waits = |word: &str| word.contains("sync") || matches!(word, "cooperative_groups" | "__nanosleep");
    let may_wait = code.iter().filter_map(Token::word).any(waits);
    for (at, token) in code.iter().enumerate() {
        let head = || head_around(code, at);
        let head_has = |words: &[&str]| head().any(|other| other != at && words.contains(&code[other].text));
        match token.text {
            "__global__" if is_module && !is_instantiation(code, head().start) => edits.replace(token, USED),
            // An inline function is compiled only if it is used, so the source's other kernels are skipped.
            "__global__" if !is_instantiation(code, head().start) && !head_has(&["inline", "__inline__"]) => {
                edits.replace(token, "__inline__");
            }
            "__global__" => edits.replace(token, ""),
            "__inline__"
                if code[head().start..at].iter().any(|other| other.text == "__inline__")
                    || head_has(&["inline"]) =>
            {
                edits.replace(token, "");
            }
            "__noinline__" if !matches!(text_at(code, at.wrapping_sub(1)), "(" | ",") => {
                edits.replace(token, "__attribute__((__noinline__))");
            }
            // `restrict` would be false: while one thread waits, the others write through their copies of its pointers.
            "__restrict__" | "__restrict" if may_wait => edits.replace(token, ""),
            "__shared__" => rewrite_shared(code, at, edits),
            _ => {}
        }
    }
}

fn is_instantiation(code: &[Token], start: usize) -> bool {
    let start = start + usize::from(code[start].text == "extern");
    text_at(code, start) == "template" && text_at(code, start + 1) != "<"
}

/// An `extern __shared__` array may be declared twice, but it becomes a definition here.
fn remove_repeated_externs(code: &[Token], declared: &[Declaration], edits: &mut Edits) {
    let mut seen = HashSet::new();
    for variable in declared.iter().filter(|one| one.kind == Kind::Variable && one.is_global) {
        let tokens = &code[variable.tokens.clone()];
        if tokens.iter().any(|token| token.text == "__shared__") && !seen.insert(&variable.names) {
            edits.replace_all(tokens, " ");
        }
    }
}

/// Blocks run one after another, so shared memory is `static`. An `extern` array is a reference to the dynamic part.
fn rewrite_shared(code: &[Token], at: usize, edits: &mut Edits) {
    let head = head_around(code, at);
    let storage = head.clone().find(|&index| matches!(code[index].text, "static" | "extern"));
    // `alignas` must come before any keyword of the declaration, so it moves to the front.
    for open in head.clone().filter(|&index| code[index].text == "alignas" && index > head.start) {
        let alignment = &code[open..=closing(code, open + 1)];
        edits.insert(
            code[head.start].start,
            String::from_iter(alignment.iter().flat_map(|token| [token.text, " "])),
        );
        edits.replace_all(alignment, "");
    }
    edits.replace(&code[at], if storage.is_some() { "" } else { "static" });
    let Some(storage) = storage.filter(|&index| code[index].text == "extern") else { return };
    edits.replace(&code[storage], "static");

    let end = (at..code.len()).find(|&index| code[index].text == ";").unwrap_or(code.len() - 1);
    let names =
        declarations(code, storage..end + 1).pop().map_or(Vec::new(), |declaration| declaration.names);
    let mut from = at;
    for name in names {
        let is_name =
            |&index: &usize| code[index].text == name && matches!(code[index + 1].text, "[" | "," | ";");
        let Some(declarator) = (from..end).find(is_name) else { continue };
        from = (declarator..end).find(|&index| code[index].text == ",").unwrap_or(end);
        edits.replace(&code[declarator], format!("(&{name})"));
        edits.insert(code[from].start, format!(" = *(decltype(&{name}))marshal_dynamic_shared"));
    }
}

/// Rust can reach a module's variables, so the compiler must neither drop one nor take it for a constant.
fn keep_variables(code: &[Token], declared: &[Declaration], edits: &mut Edits) {
    for variable in declared.iter().filter(|one| one.kind == Kind::Variable && !one.names.is_empty()) {
        let mut at = variable.tokens.start;
        // The attribute must follow any `alignas(..)`, `[[..]]` or `extern "C"`.
        while matches!([at, at + 1].map(|at| text_at(code, at)), ["alignas", "("] | ["[", "["]) {
            at = closing(code, at + usize::from(code[at].text == "alignas")) + 1;
        }
        at += if text_at(code, at + 1).starts_with('"') { 2 } else { 0 };
        if let Some(first) = code.get(at).filter(|first| first.text != "template") {
            edits.insert(first.start, USED);
        }
    }
}
