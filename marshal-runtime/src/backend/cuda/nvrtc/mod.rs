//! Compiles with NVRTC. Machine code is preferred, since unlike PTX it loads on a driver that is older than NVRTC.

mod api;
mod choice;
mod compilation;
mod search;

pub use choice::{Code, Target};
pub use search::headers;

use super::library::Version;
use crate::backend::binaries::compile_once;
use crate::backend::{Binary, Unit};
use crate::error::{Error, Result};

/// Code that loads on a card of this `architecture`, unless the unit's options ask for another.
pub fn compile_for_card(unit: &Unit, driver: Version, architecture: i32) -> Result<Binary> {
    let target = Target { driver: Some(driver), architecture: Some(architecture), code: Code::Any };
    compile(unit, target, &format!("sm_{architecture}"))
}

/// Machine code for `architecture`, such as `sm_90a`. It needs no driver.
pub fn cubin(unit: &Unit, architecture: &str) -> Result<Vec<u8>> {
    let name = given_architecture(&unit.options).unwrap_or(architecture);
    let Some((Code::Cubin, number)) = parse(name) else {
        return Err(Error::argument(format!("{name:?} is not a GPU's architecture, as `sm_90` is")));
    };
    Ok(compile(unit, Target { driver: None, architecture: Some(number), code: Code::Cubin }, name)?.code)
}

/// `name` is the architecture of `target`, as NVRTC spells it.
fn compile(unit: &Unit, mut target: Target, name: &str) -> Result<Binary> {
    let given = given_architecture(&unit.options);
    if let Some((code, number)) = given.and_then(parse) {
        (target.code, target.architecture) = (code, Some(number));
    }
    let choice = target.choose()?;
    let name = choice.older_architecture.map_or(name.to_owned(), |older| format!("compute_{older}"));

    // As on the host device, a method in an existing header needs no `__device__`.
    let mut options = vec!["--device-as-default-execution-space".to_owned()];
    // With line information, NVRTC 11.8 and 12.0 overflow their stack on some inlined methods.
    let has_lines = choice.nvrtc.version >= Version { major: 12, minor: 1 };
    options.extend(has_lines.then(|| "--generate-line-info".to_owned()));
    // Before CUDA 13, an option that is given twice is an error.
    options.extend(given.is_none().then(|| format!("--gpu-architecture={name}")));
    options.extend(value_of(&unit.options, &["std"]).is_none().then(|| "--std=c++17".to_owned()));
    options.extend(unit.defines.iter().map(|define| format!("--define-macro={define}")));
    options.extend(unit.options.iter().cloned());
    options.extend(unit.include_dirs.iter().map(|dir| format!("--include-path={}", dir.display())));

    let is_ptx = target.code == Code::Ptx || choice.older_architecture.is_some();
    let compiler = format!("{} {name}", choice.nvrtc.path.display());
    compile_once(unit, &compiler, || compilation::compile(choice.nvrtc, unit, &options, is_ptx))
}

fn given_architecture(options: &[String]) -> Option<&str> {
    value_of(options, &["arch", "gpu-architecture"])
}

/// The last value of an option with one of `names`: after `=` or a space, or in the next option.
fn value_of<'a>(options: &'a [String], names: &[&str]) -> Option<&'a str> {
    let words: Vec<_> =
        options.iter().flat_map(|option| option.split(['=', ' '])).filter(|word| !word.is_empty()).collect();
    let is_named = |word: &str| word.starts_with('-') && names.contains(&word.trim_start_matches('-'));
    words.windows(2).rfind(|pair| is_named(pair[0])).map(|pair| pair[1])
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
