//! Removes the host code from a file that was written for nvcc.
//!
//! Declarations marked `__global__`, `__device__` or the like stay, with everything that they mention by name. This
//! works on the text before preprocessing, since NVRTC cannot run its preprocessor alone.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::declarations::{Declaration, Kind, declarations};
use super::included::{File, Include, Included};
use super::standard;
use super::tokens::{self, Edits, Token, text_at, tokens};

const DEVICE_MARKS: [&str; 5] = ["__constant__", "__device__", "__global__", "__managed__", "__shared__"];

/// The prefixes of the headers that only a host program can use.
const LIBRARIES: [&str; 25] = [
    "ATen/",
    "GL/",
    "GLUT/",
    "c10/",
    "cudaEGL",
    "cuda_gl_interop",
    "cuda_profiler",
    "cudaProfiler",
    "cublas",
    "cudnn",
    "cufft",
    "curand.h",
    "cusolver",
    "cusparse",
    "hip/",
    "mpi.h",
    "nccl",
    "npp",
    "nvToolsExt",
    "nvml",
    "nvrtc",
    "nvtx",
    "omp.h",
    "thrust/",
    "torch/",
];
/// The parts of Thrust that kernels use.
const FOR_KERNELS: [&str; 3] = ["thrust/complex.h", "thrust/pair.h", "thrust/tuple.h"];

fn is_library(header: &str) -> bool {
    LIBRARIES.iter().any(|start| header.starts_with(start)) && !FOR_KERNELS.contains(&header)
}

/// Whether only the host can use `word`: a launch, CUDA's runtime or one of its libraries.
fn needs_the_runtime(word: &str) -> bool {
    let continues =
        |start| word.strip_prefix(start).is_some_and(|rest: &str| rest.starts_with(char::is_uppercase));
    let is_for_kernels =
        ["Object_t", "cudaBoundary", "cudaExtent", "cudaGridDep", "cudaPitchedPtr", "cudaPos", "cudaRound"]
            .iter()
            .any(|part| word.contains(part));
    matches!(word, "<<<" | "thrust")
        || (["cuda", "cublas", "cudnn"].into_iter().any(continues) && !is_for_kernels)
}

fn suggests_a_program(word: &str) -> bool {
    needs_the_runtime(word) || matches!(word, "main" | "cout" | "cerr" | "exit" | "FILE" | "stderr")
}

struct Text<'a> {
    file: &'a File,
    code: Vec<Token<'a>>,
    directives: Vec<Token<'a>>,
}

/// The words in each macro's definitions.
struct Macros<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Macros<'a> {
    fn of(texts: &[Text<'a>]) -> Self {
        let mut macros: HashMap<_, Vec<_>> = HashMap::new();
        for parts in texts.iter().flat_map(|text| &text.directives).map(Token::parts) {
            if let [define, name, body @ ..] = &parts[..]
                && define.text == "define"
            {
                macros.entry(name.text).or_default().extend(body.iter().map(|token| token.text));
            }
        }
        Self(macros)
    }

    /// The texts of `tokens`, and of all that they can expand to.
    fn mentions(&self, tokens: &[Token<'a>]) -> HashSet<&'a str> {
        let (mut found, mut pending) =
            (HashSet::new(), Vec::from_iter(tokens.iter().map(|token| token.text)));
        while let Some(word) = pending.pop() {
            if found.insert(word) {
                pending.extend(self.0.get(word).into_iter().flatten());
            }
        }
        found
    }

    /// Like `mentions`, but only the words that could name a function, not plain uses of a variable or member.
    fn calls(&self, tokens: &[Token<'a>]) -> HashSet<&'a str> {
        let could_be = |&at: &usize| {
            let (before, after) = (text_at(tokens, at.wrapping_sub(1)), text_at(tokens, at + 1));
            let is_called = matches!(after, "(" | "<") && !matches!(before, "." | "->");
            is_called || before == "&" || self.0.contains_key(tokens[at].text)
        };
        self.mentions(&Vec::from_iter((0..tokens.len()).filter(could_be).map(|at| tokens[at])))
    }
}

/// A declaration, which stays or goes as a whole.
struct Part<'a> {
    text: usize,
    tokens: Range<usize>,
    names: Vec<&'a str>,
    is_function: bool,
    /// True for an operator or what a macro declares. Its uses cannot be found by name, so it counts as used.
    is_unnamed: bool,
    /// The class of a method that is defined outside it.
    owner: Option<&'a str>,
    mentions: HashSet<&'a str>,
    calls: HashSet<&'a str>,
    /// The token ranges of its host-only methods, which are removed even if the class stays.
    host_methods: Vec<Range<usize>>,
    is_kept: bool,
}

struct Cutter<'a> {
    macros: Macros<'a>,
    /// What the user declares with a name like those of CUDA's runtime, such as a kernel `cudaAdd`.
    own_names: HashSet<&'a str>,
}

impl<'a> Cutter<'a> {
    fn needs_the_runtime(&self, mentions: &HashSet<&str>) -> bool {
        mentions.iter().any(|word| needs_the_runtime(word) && !self.own_names.contains(word))
    }

    fn part(&self, text: usize, code: &[Token<'a>], declaration: Declaration<'a>) -> Part<'a> {
        let is_device = |mentions: &HashSet<&str>| DEVICE_MARKS.iter().any(|mark| mentions.contains(mark));
        let uses_std = |mentions: &HashSet<&str>| {
            ["cerr", "chrono", "cout", "istream", "ostream"].iter().any(|word| mentions.contains(word))
        };
        let is_host_method = |method: &Range<usize>| {
            let mentions = self.macros.mentions(&code[method.clone()]);
            let is_host = self.needs_the_runtime(&mentions) || uses_std(&mentions);
            is_host && !is_device(&mentions) && !mentions.contains("virtual")
        };
        let members = declaration.body.clone().filter(|_| declaration.kind != Kind::Function);
        let methods = members.into_iter().flat_map(|body| declarations(code, body));
        let methods = methods.filter(|member| member.kind == Kind::Function).map(|method| method.tokens);
        let host_methods: Vec<_> = methods.filter(is_host_method).collect();

        let indices =
            declaration.tokens.clone().filter(|index| !host_methods.iter().any(|cut| cut.contains(index)));
        let own: Vec<_> = indices.map(|index| code[index]).collect();
        let mentions = self.macros.mentions(&own);
        let is_host = self.needs_the_runtime(&mentions) || (uses_std(&mentions) && !is_device(&mentions));
        let is_function = declaration.kind == Kind::Function;
        let is_instantiation = text_at(&own, 0) == "template" && text_at(&own, 1) != "<";
        let is_unwanted =
            (is_host || is_instantiation) && declaration.kind != Kind::Type && !is_device(&mentions);
        Part {
            text,
            tokens: declaration.tokens,
            is_function,
            is_unnamed: !is_host
                && !is_unwanted
                && declaration.names.iter().all(|name| self.macros.0.contains_key(name)),
            owner: owner(&own, declaration.names.first().unwrap_or(&"operator")).filter(|_| is_function),
            names: if is_unwanted { Vec::new() } else { declaration.names },
            calls: self.macros.calls(&own),
            is_kept: mentions.contains("__global__") || (!is_host && is_device(&mentions)),
            mentions,
            host_methods,
        }
    }
}

/// The `A` of a declaration of `A::name`.
fn owner<'a>(tokens: &[Token<'a>], name: &str) -> Option<&'a str> {
    let at = tokens.iter().enumerate().position(|(at, token)| {
        token.text == name && (name == "operator" || text_at(tokens, at + 1) == "(")
    })?;
    let scope = at.checked_sub(if text_at(tokens, at.wrapping_sub(1)) == "~" { 3 } else { 2 })?;
    tokens[scope].word().filter(|_| tokens[scope + 1].text == "::")
}

/// Keeps every part that a kept one uses.
fn keep_what_is_used(parts: &mut [Part]) {
    let (mut mentioned, mut called) = (HashSet::new(), HashSet::new());
    let mut pending: Vec<_> = parts.iter_mut().collect();
    loop {
        let is_used = |part: &&mut Part| {
            // A free function must be called or have its address taken, since a variable may share its name.
            let uses = if part.is_function && part.owner.is_none() { &called } else { &mentioned };
            let is_named = part.is_unnamed || part.names.iter().any(|name| uses.contains(name));
            part.is_kept || (is_named && part.owner.is_none_or(|owner| mentioned.contains(owner)))
        };
        let (used, rest): (Vec<_>, _) = pending.into_iter().partition(is_used);
        if used.is_empty() {
            return;
        }
        for part in used {
            part.is_kept = true;
            mentioned.extend(part.mentions.iter().copied());
            called.extend(part.calls.iter().copied());
        }
        pending = rest;
    }
}

/// The name and text of each file with its host code removed. `None` if the files show no sign of host code.
pub fn without(included: &Included) -> Option<Vec<(String, String)>> {
    let texts = included.files.iter().map(|file| {
        let (directives, code) = tokens(&file.text).partition(|token| token.kind == tokens::Kind::Directive);
        Text { file, code, directives }
    });
    let texts: Vec<_> = texts.collect();
    let has_host_headers =
        included.others.iter().any(|name| is_library(name) || standard::is_for_the_host(name));
    if !has_host_headers
        && !texts.iter().flat_map(|text| &text.code).any(|token| suggests_a_program(token.text))
    {
        return None;
    }

    let declared: Vec<_> = texts.iter().map(|text| declarations(&text.code, 0..text.code.len())).collect();
    let is_for_devices = |text: &Text, declaration: &Declaration| {
        declaration.kind == Kind::Variable
            || text.code[declaration.tokens.clone()].iter().any(|token| DEVICE_MARKS.contains(&token.text))
    };
    let own = texts
        .iter()
        .zip(&declared)
        .flat_map(|(text, all)| all.iter().filter(|one| is_for_devices(text, one)));
    let cutter =
        Cutter { macros: Macros::of(&texts), own_names: own.flat_map(|one| one.names.clone()).collect() };
    let mut parts = Vec::new();
    for (index, (text, declared)) in texts.iter().zip(declared).enumerate() {
        parts.extend(declared.into_iter().map(|declaration| cutter.part(index, &text.code, declaration)));
    }
    // The first text is marshal's generated code, which is all kept.
    parts.iter_mut().filter(|part| part.text == 0).for_each(|part| part.is_kept = true);
    keep_what_is_used(&mut parts);

    let name_of = |index: usize| match included.files.get(index) {
        Some(File { is_in_memory: true, path, .. }) => path.to_string_lossy().into_owned(),
        _ => format!("marshal-included-{index}"),
    };
    let cut = texts.iter().enumerate().map(|(index, Text { file, code, directives })| {
        let mut edits = Edits::default();
        for part in parts.iter().filter(|part| part.text == index) {
            let cuts = if part.is_kept { &part.host_methods[..] } else { std::slice::from_ref(&part.tokens) };
            // Unbalanced braces mean that they depend on an `#if`, so such a declaration is left alone.
            let is_whole = |cut: &&Range<usize>| is_balanced(&code[(*cut).clone()]);
            cuts.iter().filter(is_whole).for_each(|cut| edits.replace_all(&code[cut.clone()], " "));
        }
        for (directive, include) in
            directives.iter().filter_map(|directive| Some((directive, Include::of(directive)?)))
        {
            match included.find(file, &include) {
                Some(found) => edits.replace(directive, format!("#include \"{}\"", name_of(found))),
                None if include.is_quoted && !is_library(include.name) => {}
                None => {
                    let number = included.others.iter().position(|name| name == include.name);
                    edits.replace(
                        directive,
                        format!("#include \"{}\"", name_of(texts.len() + number.unwrap_or(0))),
                    );
                }
            }
        }
        if !file.is_in_memory {
            edits.insert(0, format!("#line 1 {:?}\n", file.path));
        }
        (name_of(index), edits.apply(&file.text) + "\n")
    });
    let others =
        included.others.iter().zip(texts.len()..).map(|(name, index)| (name_of(index), in_place_of(name)));
    Some(cut.chain(others).collect())
}

/// The text to include for a header that is not the user's. A missing one is skipped, as it was likely for host code.
fn in_place_of(header: &str) -> String {
    let if_found = |name: &str| format!("#if __has_include(<{name}>)\n#include <{name}>\n#endif\n");
    if header.starts_with("cublas") {
        ["cuComplex.h", "cuda_bf16.h", "cuda_fp16.h"].map(if_found).concat()
    } else if is_library(header) {
        String::new()
    } else {
        let missing = format!("marshal: <{header}> was not found, and is left out");
        format!(
            "#if __has_include(<{header}>)\n#include <{header}>\n#else\n#pragma message({missing:?})\n#endif\n"
        )
    }
}

fn is_balanced(tokens: &[Token]) -> bool {
    let count = |brace| (0..tokens.len()).filter(|&index| text_at(tokens, index) == brace).count();
    count("{") == count("}")
}
