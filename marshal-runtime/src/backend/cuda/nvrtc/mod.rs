//! Compiles with NVRTC. Machine code is preferred, since unlike PTX it loads on a driver that is older than NVRTC.

mod api;
mod choice;
mod compilation;
mod search;

pub use choice::{Code, Target};
pub use search::{headers, headers_beside, with_subfolders};

use std::env;
use std::path::PathBuf;

use super::driver;
use super::library::Version;
use crate::backend::Unit;
use crate::backend::binaries::{Binary, Built, compile_once};
use crate::backend::unit::option_values;
use crate::cxx::{revision, standard};
use crate::error::{Error, Result};

const REVISION: u64 = revision!("mod.rs", "compilation.rs");

/// What is wanted of a compilation.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Output {
    Code,
    Symbol,
}

/// Code that loads on GPU number `ordinal`, unless the unit's options ask for another architecture.
pub fn compile_for_card(unit: &Unit, ordinal: usize, output: Output) -> Result<Binary> {
    let (_, architecture) = driver::card(ordinal)?;
    let target =
        Target { driver: Some(driver::version()?), architecture: Some(architecture), code: Code::Any };
    compile(unit, target, &format!("sm_{architecture}"), output)
}

/// Machine code for `architecture`, such as `sm_90a`. It needs no driver.
pub fn cubin(unit: &Unit, architecture: &str) -> Result<Vec<u8>> {
    let name = given_architecture(&unit.options).unwrap_or(architecture);
    let Some((Code::Cubin, number)) = parse(name) else {
        return Err(Error::argument(format!("{name:?} is not a GPU's architecture, as `sm_90` is")));
    };
    let target = Target { driver: None, architecture: Some(number), code: Code::Cubin };
    Ok(compile(unit, target, name, Output::Code)?.code)
}

/// Compiles `unit` through the cache. `name` is the architecture of `target`, as NVRTC spells it.
fn compile(unit: &Unit, mut target: Target, name: &str, output: Output) -> Result<Binary> {
    if let Some((code, number)) = given_architecture(&unit.options).and_then(parse) {
        (target.code, target.architecture) = (code, Some(number));
    }
    let supplied = standard::for_nvrtc(&unit.included);
    // Loading NVRTC would dominate a cache hit, so the key holds what decides the choice of NVRTC, not its version.
    let compiler = (REVISION, target, name, output, &supplied, search::surroundings());
    compile_once(unit, compiler, |files| {
        let choice = target.choose()?;
        let Version { major, minor } = choice.nvrtc.version;
        let toolkit =
            search::headers_beside(&choice.nvrtc.path, major).filter(|_| unit.included.toolkits.is_empty());
        let folders = search::with_subfolders(toolkit.iter().chain(&unit.included.toolkits));

        let name = choice.older_architecture.map_or(name.to_owned(), |older| format!("compute_{older}"));
        let mut options = options(unit, choice.nvrtc.version, &name, &folders);
        options.extend((output == Output::Symbol && major >= 13).then(|| "--fdevice-syntax-only".to_owned()));
        let names = standard::implicit_names(&unit.included);
        let first = format!(
            "#define MARSHAL_INT64 long long\n#define MARSHAL_CUDA_VERSION {}\n{names}",
            major * 1000 + minor * 10
        );
        let mut files = [files, &supplied].concat();
        files[0].1.insert_str(0, &first);

        let code = if target.code == Code::Ptx || choice.older_architecture.is_some() {
            Code::Ptx
        } else {
            Code::Cubin
        };
        let binary = compilation::compile(
            choice.nvrtc,
            unit,
            &files,
            &options,
            (output == Output::Code).then_some(code),
        )?;
        // An NVRTC that is linked in has no file of its own.
        let library =
            Some(choice.nvrtc.path.clone()).filter(|path| path.exists()).or(env::current_exe().ok());
        Ok(Built { binary, depends_on: library.into_iter().chain(search::main_headers(&folders)).collect() })
    })
}

/// NVRTC's options for `unit`. `toolkit` lists the folders of CUDA's headers.
fn options(unit: &Unit, nvrtc: Version, architecture: &str, toolkit: &[PathBuf]) -> Vec<String> {
    // As on the host device, a method in an existing header needs no `__device__`.
    let mut options = vec!["--device-as-default-execution-space".to_owned()];
    // With line information, NVRTC 11.8 and 12.0 overflow their stack on some inlined methods.
    options.extend((nvrtc >= Version { major: 12, minor: 1 }).then(|| "--generate-line-info".to_owned()));
    // Before CUDA 13, an option that is given twice is an error.
    options.extend(
        given_architecture(&unit.options).is_none().then(|| format!("--gpu-architecture={architecture}")),
    );
    options.extend(option_values(&unit.options, &["std"]).is_empty().then(|| "--std=c++17".to_owned()));
    options.extend(unit.defines.iter().map(|define| format!("--define-macro={define}")));
    options.extend(unit.options.iter().cloned());
    let folders = unit.include_dirs.iter().chain(toolkit);
    options.extend(folders.map(|folder| format!("--include-path={}", folder.display())));
    options
}

fn given_architecture(options: &[String]) -> Option<&str> {
    option_values(options, &["arch", "gpu-architecture"]).pop()
}

/// `sm_90a` is a cubin for 90, and `compute_80` is PTX for 80.
fn parse(architecture: &str) -> Option<(Code, i32)> {
    let (kind, number) = architecture.split_once('_')?;
    let code = match kind {
        "sm" => Code::Cubin,
        "compute" => Code::Ptx,
        _ => return None,
    };
    Some((code, number.trim_end_matches(|c: char| c.is_ascii_lowercase()).parse().ok()?))
}
