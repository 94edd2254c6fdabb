//! Where NVRTC, and the headers that come with it, may be installed.

use std::env;
use std::iter::{once, once_with};
use std::path::{Path, PathBuf};
use std::process::Command;

use glob::Pattern;

use crate::backend::cuda::library::are_linked;

/// Names the library, or its folder. No other is then tried.
pub const SETTING: &str = "MARSHAL_NVRTC";

const FILES: &str = if cfg!(windows) { "nvrtc64_*_0.dll" } else { "libnvrtc.so*" };
const LOADER_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };
/// What the system's loader may know. 11.2 stands for all later releases of 11.
const NAMES: [&str; 4] = ["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"];
/// Where a toolkit, a conda environment and PyPI's packages keep their libraries.
const SUBFOLDERS: [&str; 6] = ["lib64", "lib", "bin", "bin/x*64", "Library/bin", "targets/*/lib"];

pub struct Candidate {
    /// `None` for one that is linked in. A bare name is for the loader to find, if it can.
    pub file: Option<PathBuf>,
    /// How it was found, as in "from CUDA_HOME".
    pub origin: &'static str,
}

/// In the order of preference. The later ones take longer to find, so they are looked for when asked for.
pub fn candidates() -> Box<dyn Iterator<Item = Candidate>> {
    let from = |origin, files: Vec<PathBuf>| {
        files.into_iter().map(move |file| Candidate { file: Some(file), origin })
    };
    if let Some(given) = variable(SETTING) {
        let files = if given.is_dir() { libraries_in(&given) } else { Vec::new() };
        let given = std::path::absolute(&given).unwrap_or(given);
        return Box::new(from(SETTING, if files.is_empty() { vec![given] } else { files }));
    }
    let linked = are_linked().then_some(Candidate { file: None, origin: "the program" });
    let on_path = from(LOADER_PATH, folders(LOADER_PATH).flat_map(|folder| libraries_in(&folder)).collect());
    let known = from("the system's library folders", NAMES.map(PathBuf::from).into());
    let installed = installations().flat_map(move |(origin, root)| {
        let folders = SUBFOLDERS.iter().flat_map(|folder| matching(&root, folder));
        from(origin, folders.flat_map(|folder| libraries_in(&folder)).collect())
    });
    Box::new(linked.into_iter().chain(on_path).chain(known).chain(installed))
}

/// The folder of `cuda_fp16.h` and its like: that of the NVRTC in `library`, or of any toolkit.
pub fn headers(library: Option<&Path>) -> Option<PathBuf> {
    let own = library.and_then(|library| library.ancestors().nth(2)).map(Path::to_owned);
    let mut roots = own.into_iter().chain(installations().map(|(_, root)| root));
    // Before CUDA 13, PyPI has them in a package beside NVRTC's.
    let subfolders = ["include", "targets/*/include", "../cuda_runtime/include"];
    roots.find_map(|root| {
        subfolders
            .iter()
            .flat_map(|folder| matching(&root, folder))
            .find(|folder| folder.join("cuda_fp16.h").exists())
    })
}

fn installations() -> impl Iterator<Item = (&'static str, PathBuf)> {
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
    let packages = once_with(python_folders).flatten().flat_map(|folder| matching(&folder, "nvidia/cu*"));
    named.chain(of_nvcc).chain(usual).chain(packages.map(|root| ("Python's packages", root)))
}

/// Where the active Python has its packages. Only it knows, with virtual environments and shims.
fn python_folders() -> Vec<PathBuf> {
    let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" });
    let printed = python.args(["-c", "import sys; print(*sys.path, sep='\\n')"]).output();
    let printed =
        printed.map_or(String::new(), |output| String::from_utf8_lossy(&output.stdout).into_owned());
    printed.lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// An empty entry would be the working folder, which is no place to take a library from.
fn folders(list: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let folders: Vec<_> = env::split_paths(&env::var_os(list).unwrap_or_default()).collect();
    folders.into_iter().filter(|folder| !folder.as_os_str().is_empty())
}

fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    matching(folder, FILES)
}

/// The highest version first.
fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let paths = glob::glob(&format!("{}/{pattern}", Pattern::escape(&folder.to_string_lossy())));
    let mut paths: Vec<_> = paths.into_iter().flatten().flatten().collect();
    paths.reverse();
    paths
}
