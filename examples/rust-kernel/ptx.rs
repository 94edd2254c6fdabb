//! Has rustc build a `no_std` kernel to PTX, with no linker.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const TARGET: &str = "nvptx64-nvidia-cuda";

/// rustc for the GPU. `NVPTX_SYSROOT` names a sysroot that has the target, if rustc's own does not.
fn rustc() -> Command {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--target", TARGET]);
    if let Some(sysroot) = env::var_os("NVPTX_SYSROOT") {
        rustc.arg("--sysroot").arg(sysroot);
    }
    rustc
}

pub fn check_target() -> Result<(), String> {
    let output = rustc()
        .arg("--print=target-libdir")
        .output()
        .map_err(|error| format!("cannot start rustc: {error}"))?;
    let is_installed = Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir();
    is_installed
        .then_some(())
        .ok_or(format!("Rust's GPU target is not installed; run `rustup target add {TARGET}`"))
}

/// Builds `source` into `folder`, and returns the path of the PTX. The source finds the file `types` as `env!("TYPES")`.
pub fn build(source: &Path, types: &Path, folder: &Path) -> Result<PathBuf, String> {
    check_target()?;
    let mut rustc = rustc();
    // A kernel's entry point and the thread's index are unstable. This allows them in that one crate.
    rustc.env("RUSTC_BOOTSTRAP", "kernel").env("TYPES", types);
    // Link-time optimisation puts what the kernel uses of `core` into the one file.
    rustc.args([
        "--crate-name=kernel",
        "--crate-type=staticlib",
        "--edition=2024",
        "--emit=asm,link",
        "-Clto=fat",
    ]);
    rustc.args(["-Copt-level=3", "-Cpanic=abort", "-Ccodegen-units=1", "-Ctarget-cpu=sm_75"]);
    let status =
        rustc.arg("--out-dir").arg(folder).arg(source).status().map_err(|error| error.to_string())?;
    status
        .success()
        .then(|| folder.join("kernel.s"))
        .ok_or(format!("rustc could not build {}", source.display()))
}
