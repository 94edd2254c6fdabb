//! CUDA C++ source, and what it takes to compile it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::header::Header;
use super::kernel::Kernel;
use super::signature::Signature;
use crate::access::DeviceDeep;
use crate::backend::Unit;
use crate::backend::cuda::nvrtc;
use crate::device::{Device, setting};
use crate::error::{Error, Result};
use crate::header::Rendered;

/// What the compiler's messages call the user's source.
const SOURCE_NAME: &str = "kernel.cu";

/// CUDA C++ source, from which kernels are compiled at run time.
///
/// The source needs no `#include` for the Rust types in a kernel's signature: their header is put
/// in front of it. Compiler messages call it `kernel.cu`, and have its own line numbers.
#[derive(Clone, Debug)]
pub struct Program {
    source: String,
    header: Header,
    files: BTreeMap<String, String>,
    include_dirs: Vec<PathBuf>,
    checks_bounds: bool,
}

impl Program {
    /// Nothing is compiled until [`kernel`](Self::kernel).
    pub fn new(source: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            header: Header::new(),
            files: BTreeMap::new(),
            include_dirs: Vec::new(),
            checks_bounds: false,
        }
    }

    /// Declares `T` too, for a source that uses types beyond those in the signature.
    #[must_use]
    pub fn with<T: DeviceDeep + ?Sized>(self) -> Self {
        Self { header: self.header.with::<T>(), ..self }
    }

    /// Makes `#include "name"` find `text`, in the source and for `#[device(include = "name")]`.
    #[must_use]
    pub fn include_file(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.files.insert(name.into(), text.into());
        self
    }

    /// Adds a folder to look for includes in.
    #[must_use]
    pub fn include_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(dir.into());
        self
    }

    /// Makes `[]` on marshal's containers check its index. One that is out of range is printed with
    /// the length, and ends the kernel. `MARSHAL_CHECK_BOUNDS=1` does this for every program.
    #[must_use]
    pub fn check_bounds(self) -> Self {
        Self { checks_bounds: true, ..self }
    }

    /// Compiles the kernel `name` for `device`. The C++ compiler checks its parameters against `S`,
    /// a tuple such as `(*mut Structure, f32)`.
    ///
    /// The kernel need not be `extern "C"`, and `name` may have a namespace or template arguments.
    pub fn kernel<S: Signature>(&self, device: &Device, name: &str) -> Result<Kernel<S>> {
        let function = device.backend().compile(&self.unit::<S>(name)?)?;
        Ok(Kernel::new(device, name, function))
    }

    /// Runs NVRTC as `kernel` would for a card of this architecture, for tests that have no card.
    #[doc(hidden)]
    pub fn cubin<S: Signature>(&self, architecture: &str, name: &str) -> Result<Vec<u8>> {
        Ok(nvrtc::compile(&self.unit::<S>(name)?, architecture)?.code)
    }

    fn unit<S: Signature>(&self, kernel: &str) -> Result<Unit> {
        let is_name = |c: char| c.is_ascii_alphanumeric() || "_:<>, -".contains(c);
        if !kernel.starts_with(|c: char| c.is_ascii_alphabetic() || "_:".contains(c))
            || !kernel.chars().all(is_name)
        {
            return Err(Error::argument(format!("{kernel:?} is not the name of a C++ function")));
        }
        let parameters = S::parameters();
        let roots: Vec<_> =
            parameters.iter().map(|parameter| parameter.ty).chain(self.header.roots.clone()).collect();
        let mut header = Rendered::new(&roots)?;
        header.check_signature(kernel, &parameters);

        let mut files = vec![(SOURCE_NAME.to_owned(), clean(SOURCE_NAME, &self.source)?)];
        for (name, text) in &self.files {
            check_file_name(name)?;
            // The source may include it as well as the header, and old headers lack guards.
            let once = if header.includes.contains(&name.as_str()) { "\n#pragma once\n" } else { "" };
            files.push((name.clone(), clean(name, text)? + once));
        }
        if let Some(dir) = self.include_dirs.iter().find(|dir| !dir.is_dir()) {
            return Err(Error::argument(format!("the include folder {dir:?} does not exist")));
        }
        let checks_bounds = match setting("MARSHAL_CHECK_BOUNDS").as_str() {
            "" | "0" => self.checks_bounds,
            "1" => true,
            other => {
                return Err(Error::argument(format!(
                    "MARSHAL_CHECK_BOUNDS is `{other}`; set it to `1` or `0`"
                )));
            }
        };
        let switch = if checks_bounds { "#define MARSHAL_CHECK_BOUNDS\n" } else { "" };
        let main = format!("{switch}{}\n#include \"{SOURCE_NAME}\"\n{}", header.declarations, header.checks);
        Ok(Unit { main, files, include_dirs: self.include_dirs.clone(), kernel: kernel.to_owned() })
    }
}

/// The text as a compiler wants it: no byte order mark, and a final newline.
fn clean(name: &str, text: &str) -> Result<String> {
    match text.lines().position(|line| line.contains('\0')) {
        Some(line) => Err(Error::argument(format!("{name} has a NUL character in line {}", line + 1))),
        None => Ok(format!("{}\n", text.trim_start_matches('\u{feff}'))),
    }
}

fn check_file_name(name: &str) -> Result<()> {
    let is_relative = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    if name.is_empty() || name.contains('\0') || !is_relative {
        return Err(Error::argument(format!(
            "the include name {name:?} must be a relative path without `.` or `..`"
        )));
    }
    if [SOURCE_NAME, "marshal.cu", "marshal_host.hpp"].contains(&name) {
        return Err(Error::argument(format!("the include name {name:?} is one that marshal uses itself")));
    }
    Ok(())
}
