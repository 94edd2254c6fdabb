//! Finds the user's files that a source includes.
//!
//! `#if` conditions are ignored, so this finds every file that the compiler could read, and perhaps more.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::tokens::{Kind, Token, text_at, tokens};

#[derive(Clone, Hash)]
pub struct File {
    /// The file's path, or its include name if it is in memory.
    pub path: PathBuf,
    pub is_in_memory: bool,
    pub text: String,
}

#[derive(Clone, Hash)]
pub struct Included {
    /// The main text first, then the other in-memory files, then those read from disk.
    pub files: Vec<File>,
    /// The names of headers that are not the user's.
    pub others: BTreeSet<String>,
    /// Whether `files` is sure to be complete. False if, for example, a macro names a header.
    pub is_complete: bool,
    /// The include folders with CUDA's own headers. Those are not read, since they are many and users do not edit them.
    pub toolkits: Vec<PathBuf>,
    /// The other include folders.
    pub folders: Vec<PathBuf>,
    /// `files` again, plus the CUDA headers that the user's folders supply. It is only hashed into the cache key.
    with_cudas: Vec<File>,
    skips_cudas: bool,
}

/// A header's name, as an `#include` has it.
pub struct Include<'a> {
    pub name: &'a str,
    pub is_quoted: bool,
}

impl<'a> Include<'a> {
    fn starting(text: &'a str) -> Option<Self> {
        let is_quoted = text.starts_with('"');
        let (name, _) = text.strip_prefix(['"', '<'])?.split_once(if is_quoted { '"' } else { '>' })?;
        Some(Self { name, is_quoted })
    }

    pub fn of(directive: &Token<'a>) -> Option<Self> {
        let parts = directive.parts();
        let name = parts.get(1).filter(|_| parts[0].text == "include")?;
        Self::starting(&directive.text[name.start - directive.start..])
    }
}

fn is_toolkit(folder: &Path) -> bool {
    folder.join("driver_types.h").exists()
}

/// CUB, Thrust and libcu++, of which a project may keep a copy among its own headers.
fn is_cccl(name: &str) -> bool {
    ["cub/", "cuda/", "nv/", "thrust/"].iter().any(|start| name.starts_with(start))
}

fn read(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim_start_matches('\u{feff}').to_owned())
}

impl Included {
    pub fn by(main: (&str, &str), in_memory: &[(String, String)], folders: &[PathBuf]) -> Self {
        let mut this = Self::follow(main, in_memory, folders, true);
        if this.others.iter().any(|name| this.has(name)) {
            this.with_cudas = Self::follow(main, in_memory, folders, false).files;
        }
        this
    }

    fn follow(
        main: (&str, &str),
        in_memory: &[(String, String)],
        folders: &[PathBuf],
        skips_cudas: bool,
    ) -> Self {
        let named = [main].into_iter().chain(in_memory.iter().map(|(name, text)| (&**name, &**text)));
        let (toolkits, folders) =
            folders.iter().cloned().partition(|folder| skips_cudas && is_toolkit(folder));
        let mut this = Self {
            files: named
                .map(|(name, text)| File { path: name.into(), is_in_memory: true, text: text.into() })
                .collect(),
            others: BTreeSet::new(),
            is_complete: true,
            toolkits,
            folders,
            with_cudas: Vec::new(),
            skips_cudas,
        };
        for index in 0.. {
            let Some(file) = this.files.get(index).cloned() else { break };
            for directive in tokens(&file.text).filter(|token| token.kind == Kind::Directive) {
                let parts = directive.parts();
                for (index, part) in parts.iter().enumerate() {
                    let name = match part.text {
                        "include" | "include_next" | "import" | "embed" if index == 0 => parts.get(1),
                        "__has_include" if text_at(&parts, index + 1) == "(" => parts.get(index + 2),
                        _ => None,
                    };
                    match name.map(|name| Include::starting(&file.text[name.start..])) {
                        Some(Some(include)) => this.add(&file, &include),
                        Some(None) => this.is_complete = false,
                        None => {}
                    }
                    this.is_complete &= part.text != "include_next";
                }
            }
        }
        this
    }

    fn add(&mut self, from: &File, include: &Include) {
        if self.find(from, include).is_some() {
            return;
        }
        match self.on_disk(from, include).and_then(|path| Some((read(&path)?, path))) {
            Some((text, path)) => self.files.push(File { path, is_in_memory: false, text }),
            None => _ = self.others.insert(include.name.to_owned()),
        }
    }

    /// The index in `files` of the file that `include` refers to, when it appears in `from`.
    pub fn find(&self, from: &File, include: &Include) -> Option<usize> {
        let position = |path: &Path, is_in_memory| {
            self.files.iter().position(|file| file.is_in_memory == is_in_memory && file.path == path)
        };
        let beside = from.path.with_file_name(include.name);
        let is_beside = include.is_quoted && !from.is_in_memory && beside.is_file();
        let in_memory = || position(&beside, true).or_else(|| position(include.name.as_ref(), true));
        (!is_beside).then(in_memory).flatten().or_else(|| position(&self.on_disk(from, include)?, false))
    }

    fn on_disk(&self, from: &File, include: &Include) -> Option<PathBuf> {
        if self.skips_cudas && is_cccl(include.name) {
            return None;
        }
        // For an in-memory file, NVRTC resolves a quoted include in the working folder.
        let beside = include.is_quoted.then(|| from.path.with_file_name(include.name));
        let in_folders = self.folders.iter().map(|folder| folder.join(include.name));
        let (first, last) = if from.is_in_memory { (None, beside) } else { (beside, None) };
        let found = first.into_iter().chain(in_folders).chain(last).find(|path| path.is_file())?;
        // The folder is canonicalised, so that `..` cannot give one file endless names.
        Some(std::path::absolute(&found).ok()?.parent()?.canonicalize().ok()?.join(found.file_name()?))
    }

    /// The name and text of each file that is in memory.
    pub fn in_memory(&self) -> Vec<(String, String)> {
        let files = self.files.iter().filter(|file| file.is_in_memory);
        files.map(|file| (file.path.to_string_lossy().into_owned(), file.text.clone())).collect()
    }

    /// Whether the user supplies a header of this name.
    pub fn has(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.is_in_memory && file.path == Path::new(name))
            || self.folders.iter().chain(&self.toolkits).any(|folder| folder.join(name).is_file())
    }

    /// An included file that has changed on disk since it was read, if there is one.
    pub fn changed(&self) -> Option<&Path> {
        let mut on_disk = self.files.iter().filter(|file| !file.is_in_memory);
        on_disk.find(|file| read(&file.path).as_ref() != Some(&file.text)).map(|file| &*file.path)
    }
}
