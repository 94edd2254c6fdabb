//! Machines that are not at hand, played by `driver.cpp` in a process of their own.

pub mod compilers;
pub mod drivers;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use libloading::Library;

use crate::support::memory;

const SOURCE: &str = include_str!("driver.cpp");

fn build(folder: &Path, options: &[&str]) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("driver.cpp"), SOURCE).unwrap();
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-shared", "-fPIC", "driver.cpp", "-o", "libcuda.so"]).args(options);
    assert!(compiler.current_dir(folder).status().unwrap().success());
}

/// Runs `work`, a closure written in a test, on each of `machines`: in a process with that
/// environment, where the stand-in is the driver.
///
/// In a value, `$DRIVER` is a folder with the stand-in, and `$STUB` one with a stub.
#[track_caller]
pub fn on_each<F: Fn()>(machines: &[&[(&str, &str)]], work: F) {
    if memory::is_alone() {
        return work();
    }
    let dir = tempfile::tempdir().unwrap();
    let [driver, stub] = ["driver", "stub"].map(|name| dir.path().join(name));
    build(&driver, &[]);
    build(&stub, &["-DSTUB"]);
    fs::hard_link(driver.join("libcuda.so"), driver.join("libcuda.so.1")).unwrap();

    let library_path = format!("$DRIVER:{}", env::var("LD_LIBRARY_PATH").unwrap_or_default());
    // With the last, glibc overwrites what is freed, so that reading it too late shows.
    let usual = [
        ("LD_LIBRARY_PATH", &*library_path),
        ("MARSHAL_CACHE", "off"),
        ("MARSHAL_DEVICE", ""),
        ("MARSHAL_PLACEMENT", ""),
        ("MALLOC_PERTURB_", "90"),
    ];
    for machine in machines {
        let expand = |value: &str| {
            value.replace("$DRIVER", driver.to_str().unwrap()).replace("$STUB", stub.to_str().unwrap())
        };
        let values: Vec<_> =
            usual.iter().chain(*machine).map(|(name, value)| (*name, expand(value))).collect();
        memory::alone_with(&Vec::from_iter(values.iter().map(|(name, value)| (*name, &**value))), &work);
    }
}

/// One of the functions that the stand-in has for the tests.
///
/// # Safety
///
/// `F` is its type, and a device is open.
unsafe fn hook<F: Copy>(name: &str) -> F {
    // SAFETY: the caller vouches for the type, and cudarc keeps the library loaded.
    unsafe { *Library::new("libcuda.so").unwrap().get(name).unwrap() }
}
