//! Builds a kernel into a shared library with `$CXX`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use tempfile::TempDir;

use crate::backend::binaries::compile_once;
use crate::backend::{Binary, Unit};
use crate::error::{Error, Result};

const PRELUDE: &str = include_str!("prelude.hpp");
/// The prelude makes every use of a GPU-only feature mention this.
const GPU_ONLY: &str = "marshal_needs_a_gpu";

pub fn compile(unit: &Unit) -> Result<Binary> {
    let compiler = env::var("CXX").ok().filter(|cxx| !cxx.trim().is_empty()).unwrap_or("c++".to_owned());
    compile_once(unit, &compiler, || build(unit, &compiler, private_folder()?.path()))
}

/// One that no other user can read, or slip a library into.
pub fn private_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("marshal-").tempdir().map_err(Error::system("making a folder to compile in"))
}

fn build(unit: &Unit, compiler: &str, dir: &Path) -> Result<Binary> {
    let main = format!("#include \"marshal_host.hpp\"\n{}\nMARSHAL_ENTRY({})\n", unit.main, unit.kernel);
    let files = unit.files.iter().map(|(name, text)| (name.as_str(), text.as_str()));
    for (name, text) in files.chain([("marshal_host.hpp", PRELUDE), ("marshal.cu", &main)]) {
        write(&dir.join(name), text).map_err(Error::system("writing a kernel's source"))?;
    }

    // Split as make does, so that `ccache g++` works. No shell sees it.
    let mut words = compiler.split_whitespace();
    let library = dir.join(libloading::library_filename("marshal_kernel"));
    let mut command = Command::new(words.next().expect("it is not blank"));
    command.args(words).args(["-std=c++17", "-O2", "-fno-strict-aliasing", "-Werror=attributes"]);
    command.args(["-shared", "-fPIC", "-fvisibility=hidden"]);
    if cfg!(target_os = "linux") {
        // An undefined function fails the load, rather than aborting the process when it is called.
        command.arg("-Wl,-z,now");
    }
    for include in [dir].into_iter().chain(unit.include_dirs.iter().map(PathBuf::as_path)) {
        // One word, so that no name is taken for an option or a file of them.
        command.arg([OsStr::new("-I"), include.as_os_str()].join(OsStr::new("")));
    }
    command.args(unit.defines.iter().map(|define| format!("-D{define}")));
    command.args(["-x", "c++"]).arg(dir.join("marshal.cu")).arg("-o").arg(&library);

    let output = command.output().map_err(|cause| {
        Error::unavailable(format!(
            "the host device needs a C++17 compiler, but `{compiler}` did not start ({cause}); \
             install g++ or clang++, or name one in $CXX"
        ))
    })?;
    if output.status.success() {
        let code = fs::read(library).map_err(Error::system("reading a compiled kernel"))?;
        return Ok(Binary { code, symbol: "marshal_entry".to_owned() });
    }
    let log = String::from_utf8_lossy(&output.stderr).replace(&format!("{}/", dir.display()), "");
    Err(failure(unit, log))
}

/// The error for what the compiler or the loader said.
pub fn failure(unit: &Unit, log: String) -> Error {
    // The compiler takes an `extern __shared__` array for an ordinary one, which the loader then misses.
    let misses = |declaration: &str| {
        let name = declaration.split('[').next().and_then(|head| head.split_whitespace().last());
        name.is_some_and(|name| log.trim_end().ends_with(&format!("undefined symbol: {name}")))
    };
    let mut shared = unit.files.iter().flat_map(|(_, text)| text.split("__shared__").skip(1));
    // Outside a function, the attribute that `__shared__` stands for is itself the error.
    let is_global_shared = log.contains("cleanup") && log.contains("__shared__");
    if !log.contains(GPU_ONLY) && !is_global_shared && !shared.any(misses) {
        return Error::Compile { kernel: unit.kernel.clone(), log };
    }
    let what = format!("kernel `{}` uses barriers, shared memory or warp operations, so it", unit.kernel);
    Error::NeedsGpu { what }
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().expect("it is inside a folder"))?;
    fs::write(path, text)
}
