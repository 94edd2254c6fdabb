//! Writes the header for the crate's own types, and has nvcc build the kernel against it.

use std::path::PathBuf;
use std::process::Command;

#[path = "src/types.rs"]
mod types;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Cargo reruns this script when a module of it changes, so a changed type rebuilds the kernel.
    println!("cargo::rerun-if-changed=src/mean.cu");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("run this through cargo")?);
    marshal_runtime::Header::new().with::<types::Survey>().namespace("app").write(out.join("types.cuh"))?;

    let mut nvcc = Command::new("nvcc");
    nvcc.args(["-ptx", "src/mean.cu", "-I"]).arg(&out).arg("-o").arg(out.join("mean.ptx"));
    let status = nvcc
        .status()
        .map_err(|error| format!("cannot start nvcc ({error}); put the CUDA toolkit on PATH"))?;
    if status.success() { Ok(()) } else { Err("nvcc failed".into()) }
}
