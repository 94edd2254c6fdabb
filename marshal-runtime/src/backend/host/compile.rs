//! Builds a kernel into a shared library with `$CXX`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs, io};

use tempfile::TempDir;

use crate::backend::binaries::compile_once;
use crate::backend::{Binary, Unit};
use crate::error::{Error, Result};

const PRELUDE: &str = include_str!("prelude.hpp");
const PRELUDE_NAME: &str = "marshal_host.hpp";
/// The prelude makes every use of a GPU-only feature mention this.
const GPU_ONLY: &str = "marshal_needs_a_gpu";

/// `$CXX`, or `c++`.
pub fn compiler() -> String {
    env::var("CXX").ok().filter(|cxx| !cxx.trim().is_empty()).unwrap_or("c++".to_owned())
}

pub fn compile(unit: &Unit) -> Result<Binary> {
    let compiler = compiler();
    compile_once(unit, &compiler, || build(unit, &compiler, private_folder()?.path()))
}

/// One that no other user can read, or slip a library into.
pub fn private_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("marshal-").tempdir().map_err(Error::system("making a folder to compile in"))
}

/// Runs `compiler`, whose arguments `add` completes.
pub fn run(compiler: &str, add: impl FnOnce(&mut Command) -> &mut Command) -> Result<Output> {
    // Split as make does, so that `ccache g++` works. No shell sees it.
    let mut words = compiler.split_whitespace();
    let mut command = Command::new(words.next().expect("it is not blank"));
    add(command.args(words)).output().map_err(|cause| {
        Error::unavailable(format!(
            "the host device needs a C++17 compiler, but `{compiler}` did not start ({cause}); \
             install g++ or clang++, or name one in $CXX"
        ))
    })
}

fn build(unit: &Unit, compiler: &str, dir: &Path) -> Result<Binary> {
    let write = |name: &str, text: &[u8]| {
        write(&dir.join(name), text).map_err(Error::system("writing a kernel's source"))
    };
    let step = |source: &str, options: &[OsString]| {
        let output = run(compiler, |command| {
            command
                .args(["-std=c++17", "-O2", "-fPIC"])
                .args(unit.defines.iter().map(|define| format!("-D{define}")));
            command.args(["-x", "c++"]).arg(dir.join(source)).args(options)
        })?;
        let log = String::from_utf8_lossy(&output.stderr).replace(&format!("{}/", dir.display()), "");
        if output.status.success() { Ok(output.stdout) } else { Err(failure(unit, log)) }
    };

    write(PRELUDE_NAME, PRELUDE.as_bytes())?;
    // A `math.h` of the user's, such as an empty one for NVRTC, must not stand in for the system's
    // here. So the prelude's includes are resolved before any file of theirs is in reach.
    if unit.files.len() > 1 || !unit.include_dirs.is_empty() {
        let resolved = step(PRELUDE_NAME, &["-E".into(), "-dD".into()])?;
        // What comes before the prelude's first macro is the compiler's own, and would be redefined.
        let start = memchr::memmem::find(&resolved, b"#define MARSHAL_HOST_DEVICE").unwrap_or(0);
        write(PRELUDE_NAME, &resolved[start..])?;
    }
    let main = format!("#include \"{PRELUDE_NAME}\"\n{}\nMARSHAL_ENTRY({})\n", unit.main, unit.kernel);
    write("marshal.cu", main.as_bytes())?;
    unit.files.iter().try_for_each(|(name, text)| write(name, text.as_bytes()))?;

    let library = dir.join(libloading::library_filename("marshal_kernel"));
    let mut options = Vec::from(
        ["-shared", "-fno-strict-aliasing", "-fvisibility=hidden", "-Werror=attributes"].map(OsString::from),
    );
    if cfg!(target_os = "linux") {
        // As on a GPU, a function that is declared but never defined is an error now.
        options.push("-Wl,-z,defs".into());
    }
    for include in [dir].into_iter().chain(unit.include_dirs.iter().map(PathBuf::as_path)) {
        // One word, so that no name is taken for an option or a file of them.
        options.push([OsStr::new("-I"), include.as_os_str()].join(OsStr::new("")));
    }
    options.extend(["-o".into(), library.clone().into()]);
    step("marshal.cu", &options)?;
    let code = fs::read(library).map_err(Error::system("reading a compiled kernel"))?;
    Ok(Binary { code, symbol: "marshal_entry".to_owned() })
}

/// The error for what the compiler or the linker said.
fn failure(unit: &Unit, log: String) -> Error {
    // The compiler takes an `extern __shared__` array for an ordinary one, which the linker then misses.
    let misses = |declaration: &str| {
        let name = declaration.split('[').next().and_then(|head| head.split_whitespace().last());
        name.is_some_and(|name| {
            log.contains(&format!("`{name}'")) || log.contains(&format!("symbol: {name}\n"))
        })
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

fn write(path: &Path, text: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().expect("it is inside a folder"))?;
    fs::write(path, text)
}
