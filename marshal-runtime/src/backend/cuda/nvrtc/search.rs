//! Where NVRTC, and the headers that come with it, may be installed.

use std::collections::BTreeMap;
use std::iter::{once, once_with};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use glob::Pattern;
use parking_lot::Mutex;

use crate::backend::cache::{Stamp, key_of, on_path};
use crate::backend::cuda::library::are_linked;

/// The environment variable that names the library or its folder. If it is set, no other NVRTC is tried.
pub const SETTING: &str = "MARSHAL_NVRTC";

const FILES: &str = if cfg!(windows) { "nvrtc64_*_0.dll" } else { "libnvrtc.so*" };
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const LOADER_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };
/// The names to ask the system's loader for. 11.2 stands for all later releases of 11.
const NAMES: [&str; 4] = ["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"];
/// Where a toolkit, a conda environment and PyPI's packages keep their libraries.
const SUBFOLDERS: [&str; 6] = ["lib64", "lib", "bin", "bin/x*64", "Library/bin", "targets/*/lib"];

pub struct Candidate {
    /// `None` for one that is linked in. A bare name is for the loader to find, if it can.
    pub file: Option<PathBuf>,
    /// How it was found, as in "from CUDA_HOME".
    pub origin: &'static str,
}

/// The libraries to try, best first. The iterator is lazy, since the later ones take longer to find.
pub fn candidates() -> Box<dyn Iterator<Item = Candidate>> {
    candidates_with(installations())
}

/// A hash that changes when [`candidates`] may find other libraries. It loads none, and does not start Python.
pub fn surroundings() -> u64 {
    static SURROUNDINGS: LazyLock<u64> = LazyLock::new(|| {
        let libraries = candidates_with(toolkits()).filter_map(|candidate| candidate.file);
        let others = [Some("/etc/ld.so.cache".into()), on_path(PYTHON), variable("PYTHONPATH")];
        let files: Vec<_> = libraries.chain(others.into_iter().flatten()).collect();
        key_of((are_linked(), files.iter().map(|file| (file, Stamp::of(file))).collect::<Vec<_>>())) as u64
    });
    *SURROUNDINGS
}

fn candidates_with(
    installations: impl Iterator<Item = Installation> + 'static,
) -> Box<dyn Iterator<Item = Candidate>> {
    let from = |origin, files: Vec<PathBuf>| {
        files.into_iter().map(move |file| Candidate { file: Some(file), origin })
    };
    if let Some(given) = variable(SETTING) {
        let files = if given.is_dir() { libraries_in(&given) } else { Vec::new() };
        let given = std::path::absolute(&given).unwrap_or(given);
        return Box::new(from(SETTING, if files.is_empty() { vec![given] } else { files }));
    }
    let linked = are_linked().then_some(Candidate { file: None, origin: "the program" });
    let for_loader =
        from(LOADER_PATH, folders(LOADER_PATH).flat_map(|folder| libraries_in(&folder)).collect());
    let known = from("the system's library folders", NAMES.map(PathBuf::from).into());
    let installed = installations.flat_map(move |(origin, root)| {
        let folders = SUBFOLDERS.iter().flat_map(|folder| matching(&root, folder));
        from(origin, folders.flat_map(|folder| libraries_in(&folder)).collect())
    });
    Box::new(linked.into_iter().chain(for_loader).chain(known).chain(installed))
}

/// The folder of `cuda_fp16.h` and its like, in any toolkit.
pub fn headers() -> Option<PathBuf> {
    installations().find_map(|(_, root)| headers_in(&root))
}

/// The headers that come with the NVRTC in `library`, or else with another of its `major` version.
pub fn headers_beside(library: &Path, major: i32) -> Option<PathBuf> {
    static FOUND: Mutex<BTreeMap<PathBuf, Option<PathBuf>>> = Mutex::new(BTreeMap::new());
    let find = || {
        // A distribution's library is one folder deeper, in `lib/x86_64-linux-gnu`.
        let own = library.ancestors().skip(2).take(2).map(Path::to_owned);
        let roots = own.chain(installations().map(|(_, root)| root));
        roots.filter_map(|root| headers_in(&root)).find(|folder| major_version_of(folder) == Some(major))
    };
    FOUND.lock().entry(library.to_owned()).or_insert_with(find).clone()
}

fn headers_in(root: &Path) -> Option<PathBuf> {
    // Before CUDA 13, PyPI has them in a package beside NVRTC's.
    let subfolders = ["include", "targets/*/include", "../cuda_runtime/include"];
    let mut folders = subfolders.iter().flat_map(|folder| matching(root, folder));
    folders.find(|folder| folder.join("cuda_fp16.h").exists())
}

fn major_version_of(headers: &Path) -> Option<i32> {
    let text = fs::read_to_string(headers.join("cuda_runtime_api.h")).ok()?;
    Some(text.split_once("#define CUDART_VERSION")?.1.split_whitespace().next()?.parse::<i32>().ok()? / 1000)
}

/// `headers`, and the folders that CUDA 13 and PyPI keep CUB, `cuda/std`, cuRAND and `crt` in.
pub fn with_subfolders<'a>(headers: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    let others = ["cccl", "../../cuda_cccl/include", "../../curand/include", "../../cuda_nvcc/include"];
    let folders =
        headers.flat_map(|folder| once(folder.clone()).chain(others.map(|other| folder.join(other))));
    folders.filter(|folder| folder.is_dir()).collect()
}

/// Headers in `folders` that every release replaces, so that their stamps reveal an upgrade to the cache.
pub fn main_headers(folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let names = ["cuda_fp16.h", "cub/version.cuh", "curand_kernel.h"];
    folders.iter().flat_map(move |folder| names.map(|name| folder.join(name))).filter(|file| file.exists())
}

/// A CUDA installation: how it was found, and its folder.
type Installation = (&'static str, PathBuf);

fn installations() -> impl Iterator<Item = Installation> {
    let packages = once_with(python_folders).flatten().flat_map(|folder| matching(&folder, "nvidia/cu*"));
    toolkits().chain(packages.map(|root| ("Python's packages", root)))
}

fn toolkits() -> impl Iterator<Item = Installation> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"].into_iter();
    let named = named.filter_map(|name| Some((name, variable(name)?)));
    let nvcc = format!("nvcc{}", env::consts::EXE_SUFFIX);
    let compilers = folders("PATH").filter_map(move |folder| folder.join(&nvcc).canonicalize().ok());
    let of_nvcc =
        compilers.filter_map(|nvcc| Some(("the nvcc on PATH", nvcc.ancestors().nth(2)?.to_owned())));
    let usual = ["/usr/local", "/opt"].into_iter().flat_map(|parent| {
        let parent = Path::new(parent);
        once(parent.join("cuda"))
            .chain(matching(parent, "cuda-*"))
            .map(|root| ("the toolkit's usual folder", root))
    });
    named.chain(of_nvcc).chain(usual)
}

/// The active Python's package folders. Python is asked, since virtual environments and shims defeat guessing.
fn python_folders() -> Vec<PathBuf> {
    let mut python = Command::new(PYTHON);
    let printed = python.args(["-c", "import sys; print(*sys.path, sep='\\n')"]).output();
    let printed =
        printed.map_or(String::new(), |output| String::from_utf8_lossy(&output.stdout).into_owned());
    printed.lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folders in the environment variable `list`. An empty entry is skipped, since it would load a library from the
/// working folder.
fn folders(list: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let folders: Vec<_> = env::split_paths(&env::var_os(list).unwrap_or_default()).collect();
    folders.into_iter().filter(|folder| !folder.as_os_str().is_empty())
}

fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    matching(folder, FILES)
}

/// The paths in `folder` that match `pattern`, in reverse alphabetical order, so that higher versions come first.
fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let paths = glob::glob(&format!("{}/{pattern}", Pattern::escape(&folder.to_string_lossy())));
    let mut paths: Vec<_> = paths.into_iter().flatten().flatten().collect();
    paths.reverse();
    paths
}
