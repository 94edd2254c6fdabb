//! Builds a kernel into a shared library with `$CXX`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs, io};

use tempfile::TempDir;

use super::headers::{self, PRELUDE};
use super::rewrite::Preprocessed;
use crate::backend::binaries::{Binary, Built, compile_once};
use crate::backend::cache::{Stamp, on_path};
use crate::backend::{Unit, Wanted};
use crate::cxx::{revision, standard};
use crate::error::{Error, Result};

const REVISION: u64 = revision!("compile.rs", "gpu_only.rs", "headers.rs", "rewrite.rs");
const PRELUDE_NAME: &str = "marshal_host.hpp";
/// The subfolders for the user's files and for marshal's headers.
const SOURCES: &str = "source";
const HEADERS: &str = "include";

/// Options for code generation. nvcc allows narrowing and `register`, so these do too. A large stack frame must touch
/// each page, or it could step over the guard page.
const FOR_CODE: &str = "-shared -fno-strict-aliasing -fvisibility=hidden -fno-threadsafe-statics -ffunction-sections \
    -fdata-sections -fstack-clash-protection --param=stack-clash-protection-guard-size=12 -Wno-narrowing -Wno-register";
/// Makes a function that is declared but never defined a link error, as it is on a GPU.
const FOR_LINKING: &str = if cfg!(target_os = "linux") { "-Wl,-z,defs" } else { "" };
const DROP_UNUSED: &str = if cfg!(target_vendor = "apple") { "-Wl,-dead_strip" } else { "-Wl,--gc-sections" };
/// The environment variables that change what g++ or clang makes.
const SETTINGS: [&str; 5] =
    ["COMPILER_PATH", "CPATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "LIBRARY_PATH"];

/// `$CXX`, or `c++`.
pub fn compiler() -> String {
    env::var("CXX").ok().filter(|cxx| !cxx.trim().is_empty()).unwrap_or("c++".to_owned())
}

/// The bytes of the shared library for `unit`, cached or newly built.
pub fn compile(unit: &Unit) -> Result<Vec<u8>> {
    let compiler = &compiler();
    let programs = compiler.split_whitespace().filter_map(on_path).map(|file| Stamp::of(&file));
    let key =
        (REVISION, PRELUDE, headers::OWN, compiler, Vec::from_iter(programs), SETTINGS.map(env::var_os));
    Ok(compile_once(unit, key, |files| Build { unit, compiler, dir: private_folder()?.path() }.run(files))?
        .code)
}

/// A temporary folder that no other user can read, or put a library into.
pub fn private_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("marshal-").tempdir().map_err(Error::system("making a folder to compile in"))
}

/// Runs `compiler` with the arguments that `add` appends.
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

/// One compilation, in a folder of its own.
struct Build<'a> {
    unit: &'a Unit,
    compiler: &'a str,
    dir: &'a Path,
}

/// Joins an option and a folder into one argument, so that the folder is never taken for an option or an `@file`.
fn with_folder(option: &str, folder: &Path) -> OsString {
    [OsStr::new(option), folder.as_os_str()].join(OsStr::new(""))
}

impl Build<'_> {
    fn write(&self, name: impl AsRef<Path>, text: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.dir.join(name);
        write(&path, text.as_ref()).map_err(Error::system("writing a kernel's source")).map(|()| path)
    }

    /// Runs the compiler and returns its stdout. Preprocessing gets `-O2` and `-fPIC` too, since they define macros.
    fn step(&self, add: impl FnOnce(&mut Command) -> &mut Command) -> Result<Vec<u8>> {
        let output = run(self.compiler, |command| add(command.args(["-std=c++17", "-O2", "-fPIC", "-w"])))?;
        let log = String::from_utf8_lossy(&output.stderr)
            .replace(&format!("{}/", self.dir.join(SOURCES).display()), "");
        if output.status.success() { Ok(output.stdout) } else { Err(self.unit.failure(log)) }
    }

    fn preprocess(&self, files: &[(String, String)]) -> Result<String> {
        let Unit { included, include_dirs, defines, wanted, .. } = self.unit;
        let (headers, toolkit) = headers::for_source(included);
        headers
            .iter()
            .try_for_each(|(name, text)| self.write(Path::new(HEADERS).join(name), text).map(drop))?;
        let mut options = Vec::from(
            ["-E", "-x", "c++", "-DMARSHAL_INT64=long", "-DMARSHAL_CUDA_VERSION=13000"].map(OsString::from),
        );
        options.extend(defines.iter().map(|define| format!("-D{define}").into()));
        options.push(with_folder("-isystem", &self.dir.join(HEADERS)));

        let prelude = Path::new(HEADERS).join(PRELUDE_NAME);
        self.write(&prelude, [PRELUDE, &standard::implicit_names(included)].concat())?;
        // A user's `math.h`, such as an empty one for NVRTC, must not replace the system's in the prelude. So the
        // prelude's includes are resolved before the user's folders are on the include path.
        if files.len() > 2 || !include_dirs.is_empty() {
            let resolved =
                self.step(|command| command.args(&options).arg("-dD").arg(self.dir.join(&prelude)))?;
            // What comes before the prelude's first macro is the compiler's own, and would be redefined.
            let start = memchr::memmem::find(&resolved, b"#define MARSHAL_HOST_DEVICE").unwrap_or(0);
            self.write(&prelude, &resolved[start..])?;
        }

        let name = wanted.name();
        let entry = match wanted {
            Wanted::Module => "MARSHAL_MODULE".to_owned(),
            Wanted::Kernel(_) => format!("MARSHAL_KERNEL({name}) MARSHAL_SUBJECT({name})"),
            Wanted::Variable(_) => format!("MARSHAL_SUBJECT({name})"),
        };
        let (sources, (main_name, main)) = (self.dir.join(SOURCES), &files[0]);
        let main =
            self.write(sources.join(main_name), format!("#include <{PRELUDE_NAME}>\n{main}\n{entry}\n"))?;
        files[1..].iter().try_for_each(|(name, text)| self.write(sources.join(name), text).map(drop))?;
        options.push(format!("-fmacro-prefix-map={}/=", sources.display()).into());
        let own = [&sources].into_iter().chain(include_dirs.iter().filter(|dir| !toolkit.contains(dir)));
        options.extend(own.map(|dir| with_folder("-I", dir)));
        options.extend(toolkit.iter().map(|dir| with_folder("-idirafter", dir)));
        Ok(String::from_utf8_lossy(&self.step(|command| command.args(options).arg(main))?).into_owned())
    }

    fn run(&self, files: &[(String, String)]) -> Result<Built> {
        let text = self.preprocess(files)?;
        let preprocessed = Preprocessed::new(&text);
        let source = self.write("marshal.ii", preprocessed.for_the_host(&self.unit.wanted)?)?;
        let library = self.dir.join(libloading::library_filename("marshal_kernel"));
        // Rust can access a module's variables, so the linker must keep those that no kernel uses.
        let drops_unused = !matches!(self.unit.wanted, Wanted::Module);
        self.step(|command| {
            command
                .args(FOR_CODE.split(' '))
                .args(FOR_LINKING.split_terminator(' '))
                .args(drops_unused.then_some(DROP_UNUSED));
            command.arg(source).arg("-o").arg(&library)
        })?;
        let code = fs::read(library).map_err(Error::system("reading a compiled kernel"))?;
        let is_in_key = |file: &PathBuf| self.unit.included.files.iter().any(|known| known.path == *file);
        let others = preprocessed.files.into_iter().filter(|file| !is_in_key(file));
        let depends_on = others.filter(|file| file.exists() && !file.starts_with(self.dir));
        Ok(Built { binary: Binary { code, symbol: String::new() }, depends_on: depends_on.collect() })
    }
}

fn write(path: &Path, text: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().expect("it is inside a folder"))?;
    fs::write(path, text)
}
