//! Writes the Rust module for the crate's own types, and has rustc build the kernel against it.

use std::path::PathBuf;

mod ptx;
#[path = "src/shop.rs"]
mod shop;

fn build() -> Result<(), Box<dyn std::error::Error>> {
    // Cargo reruns this script when a module of it changes, so a changed type rebuilds the kernel.
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-env-changed=NVPTX_SYSROOT");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("run this through cargo")?);
    let types = out.join("types.rs");
    marshal_runtime::Header::new().with::<shop::Shop>().write_rust(&types)?;
    let ptx = ptx::build("kernels/gpu.rs".as_ref(), &types, &out)?;
    println!("cargo::rustc-env=TYPES={}\ncargo::rustc-env=PTX={}", types.display(), ptx.display());
    Ok(())
}

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}
