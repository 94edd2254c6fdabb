//! Takes what only a GPU can run out of a preprocessed source, so that the rest compiles.
//!
//! Each use becomes a call of `marshal_needs_a_gpu`, whose marker stays in the library only if the kernel can reach it.
//! A declaration that cannot be kept is removed whole, and the names that it declares become GPU-only too.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::backend::Wanted;
use crate::cxx::declarations::{Declaration, Kind, declarations};
use crate::cxx::tokens::{self, Edits, Token, closing, text_at};
use crate::error::Error;

/// A GPU-only feature: the name of its marker in prelude/launch.hpp, and that marker's text.
#[derive(Clone, Copy, PartialEq)]
struct Feature(&'static str, &'static str);

const PTX: Feature = Feature("ptx", "inline PTX");
const TEXTURES: Feature = Feature("textures", "textures or surfaces");
const TENSOR_CORES: Feature = Feature("tensor_cores", "tensor cores");
const CUB: Feature = Feature("cub", "CUB");
const CURAND: Feature = Feature("curand", "cuRAND");
const PIPELINES: Feature = Feature("pipelines", "asynchronous copies or barriers");
const GRID: Feature = Feature("grid", "a barrier across blocks");

impl Feature {
    fn call(self) -> String {
        format!("marshal_needs_a_gpu(marshal_needs_{})", self.0)
    }

    /// The feature's names that a source can use unqualified after `using namespace`.
    fn members(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            CUB => "BlockLoad BlockRadixSort BlockReduce BlockScan BlockStore WarpReduce WarpScan",
            TENSOR_CORES => "fill_fragment load_matrix_sync mma_sync store_matrix_sync",
            _ => "",
        };
        names.split_whitespace()
    }

    /// The feature whose use starts at token `at`, judging by CUDA's names.
    fn named_at(code: &[Token], at: usize) -> Option<Self> {
        let [before, word, next, second] =
            [at.wrapping_sub(1), at, at + 1, at + 2].map(|at| text_at(code, at));
        let starts = |word: &str, starts: &str| starts.split(' ').any(|start| word.starts_with(start));
        let is_used = |names| matches!(next, "(" | "<") && starts(word, names);
        Some(match (word, next) {
            ("nvcuda" | "wmma", _) => TENSOR_CORES,
            ("cub", _) if next == "::" || before == "namespace" => CUB,
            ("texture" | "surface", "<") if matches!(before, "" | ";" | "}" | "static") => TEXTURES,
            ("this_cluster", "(") => GRID,
            ("cuda", "::")
                if starts(second, "aligned_size_t barrier make_pipeline memcpy_async pipeline ptx") =>
            {
                PIPELINES
            }
            _ if is_used("tex1D tex2D tex3D texCubemap surf1D surf2D surf3D surfCubemap") => TEXTURES,
            _ if is_used("__cvta_ __mbarrier_ __pipeline_") => PIPELINES,
            _ if is_used("curand") || word.starts_with("curandState") => CURAND,
            _ => return None,
        })
    }
}

pub fn refusal(wanted: &Wanted, feature: &str) -> Error {
    Error::NeedsGpu { what: format!("{wanted} uses {feature}, so it") }
}

/// Whether the string literals at the start of an `asm` statement's `operands` are PTX rather than host assembly.
fn is_ptx(operands: &[Token]) -> bool {
    let strings = operands.iter().take_while(|token| token.kind == tokens::Kind::Literal);
    let text = String::from_iter(strings.map(|string| string.text.trim_matches('"')));
    let text = text.replace("\\n", " ").replace("\\t", " ");
    let has_suffix = |word: &str| {
        word.trim_start_matches('.').contains('.')
            || matches!(word, "trap" | "exit" | "brkpt" | ".reg" | ".pragma")
    };
    text.contains([';', '{', '}']) && text.split([' ', ';', '{']).any(has_suffix)
        || text.trim().starts_with("//")
}

pub struct Remover<'t, 'a> {
    code: &'t [Token<'a>],
    /// The names that the source declares itself, which therefore do not mean CUDA's features.
    own: HashSet<&'a str>,
    removed: HashMap<&'a str, Feature>,
}

impl<'t, 'a> Remover<'t, 'a> {
    /// Adds the removals to `edits`. Fails if the `wanted` kernel or variable is itself removed.
    pub fn run(
        code: &'t [Token<'a>],
        declared: &[Declaration<'a>],
        wanted: &Wanted,
        edits: &mut Edits,
    ) -> Result<(), Error> {
        let members = declared.iter().flat_map(|one| Self::members(code, one));
        let names =
            members.flat_map(|member| member.names).chain(declared.iter().flat_map(|one| one.names.clone()));
        // `namespace wmma = nvcuda::wmma;` does not make that name the source's own, as a namespace with a body does.
        let is_own = |name: &&str| {
            !matches!(*name, "cub" | "wmma" | "nvcuda")
                || declared.iter().any(|one| one.tokens.is_empty() && one.names == [*name])
        };
        let mut this = Self { code, own: names.filter(is_own).collect(), removed: HashMap::new() };
        declared.iter().for_each(|declaration| this.clean(declaration, edits));
        this.replace_ptx(edits);

        let name =
            wanted.name().split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
        this.removed.get(name.trim()).map_or(Ok(()), |feature| Err(refusal(wanted, feature.1)))
    }

    fn members(code: &[Token<'a>], class: &Declaration) -> Vec<Declaration<'a>> {
        class
            .body
            .clone()
            .filter(|_| class.kind != Kind::Function)
            .map_or(Vec::new(), |body| declarations(code, body))
    }

    fn used_in(&self, range: Range<usize>) -> Option<Feature> {
        range.filter(|&at| self.code[at].word().is_some()).find_map(|at| {
            let word = self.code[at].text;
            let is_cudas =
                !self.own.contains(word) && !matches!(text_at(self.code, at.wrapping_sub(1)), "." | "->");
            self.removed.get(word).copied().or_else(|| Feature::named_at(self.code, at).filter(|_| is_cudas))
        })
    }

    fn clean(&mut self, declaration: &Declaration<'a>, edits: &mut Edits) {
        let Some(feature) = self.used_in(declaration.tokens.clone()) else { return };
        let members = Self::members(self.code, declaration);
        let head = declaration.tokens.start
            ..declaration.body.as_ref().map_or(declaration.tokens.end, |body| body.start);
        // The body of an `auto` or `constexpr` function cannot be replaced, since callers need its type or value.
        let needs_its_body =
            self.code[head.clone()].iter().any(|token| matches!(token.text, "auto" | "constexpr"));
        let is_data = |member: &&Declaration| member.kind != Kind::Function;
        let stays = self.used_in(head).is_none()
            && !needs_its_body
            && members.iter().filter(is_data).all(|member| self.used_in(member.tokens.clone()).is_none());
        match declaration.body.clone().filter(|_| stays) {
            Some(body) if declaration.kind == Kind::Function => {
                edits.replace_all(&self.code[body], &format!("{};", feature.call()))
            }
            Some(_) => members.iter().for_each(|member| self.clean(member, edits)),
            None => {
                edits.replace_all(&self.code[declaration.tokens.clone()], " ");
                self.removed.extend(declaration.names.iter().map(|&name| (name, feature)));
                if declaration.kind == Kind::Other {
                    self.removed.extend(feature.members().map(|name| (name, feature)));
                }
            }
        }
    }

    fn replace_ptx(&self, edits: &mut Edits) {
        let code = self.code;
        for at in (0..code.len()).filter(|&at| matches!(code[at].text, "asm" | "__asm" | "__asm__")) {
            let open = (at + 1..code.len()).take(3).find(|&open| code[open].text == "(");
            if let Some(open) = open.filter(|&open| is_ptx(&code[open + 1..])) {
                edits.replace_all(&code[at..=closing(code, open)], &PTX.call());
            }
        }
    }
}
