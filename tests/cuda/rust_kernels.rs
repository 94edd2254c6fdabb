//! Kernels in Rust, against the generated module: on the CPU, through ptxas, and on a GPU.

#[path = "../../examples/rust-kernel/ptx.rs"]
pub mod ptx;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Error, Result, ensure};
use fastrand::Rng;
use marshal_runtime::{Device, DeviceDeep, DevicePointer, Header, OnDevice, Program, Scratch};

use crate::support::any::Any;
use crate::support::library::{Library, library};
use crate::support::others::{Others, others};
use crate::support::zoo::{Zoo, zoo};
use crate::support::{ONE_THREAD, fails};

/// Names a file for the PTX. It is written where there is a Rust for GPUs, and read where there is none.
pub const PTX: &str = "MARSHAL_TEST_PTX";
const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../kernels/tests/rust/lib.rs");

#[derive(DeviceDeep)]
struct Walk {
    root: Any,
    stack: Scratch<DevicePointer<Any>>,
}

pub fn has_rustc() -> bool {
    Command::new("rustc").arg("--version").output().is_ok()
}

fn write_types(folder: &Path) -> Result<PathBuf> {
    let (header, path) = (
        Header::new().with::<Walk>().with::<Zoo>().with::<Library>().with::<Others>(),
        folder.join("types.rs"),
    );
    header.write_rust(&path)?;
    Ok(path)
}

fn rustc(source: &Path, types: &Path, arguments: &[&str]) -> Result<()> {
    let mut rustc = Command::new("rustc");
    let output = rustc
        .args(arguments)
        .arg("--out-dir")
        .arg(types.with_file_name(""))
        .arg(source)
        .env("TYPES", types)
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn built_ptx() -> Result<String> {
    let kept = env::var_os(PTX);
    if let Some(kept) = kept.as_ref().filter(|_| ptx::check_target().is_err()) {
        return Ok(fs::read_to_string(kept)?);
    }
    let folder = tempfile::tempdir()?;
    let built =
        ptx::build(SOURCE.as_ref(), &write_types(folder.path())?, folder.path()).map_err(Error::msg)?;
    kept.map(|kept| fs::copy(&built, kept)).transpose()?;
    Ok(fs::read_to_string(built)?)
}

enum Kernels {
    OnTheCpu(libloading::Library),
    Built(Program),
}

impl Kernels {
    fn run<T: DeviceDeep>(&self, name: &str, dev: &mut OnDevice<T>) -> Result<u64> {
        let mut result = u64::MAX.to_device(dev.device())?;
        // SAFETY: every kernel takes a `T` and the result, and uses only those. On the host device they are ordinary memory.
        unsafe {
            match self {
                Self::OnTheCpu(library) => {
                    library.get::<unsafe extern "C" fn(u64, u64)>(name)?(
                        dev.address()?.address(),
                        result.address()?.address(),
                    );
                }
                Self::Built(program) => {
                    program
                        .kernel::<(*mut T, *mut u64)>(dev.device(), name)?
                        .launch(ONE_THREAD, (dev, &mut result))?;
                }
            }
        }
        Ok(u64::from_device(&result)?)
    }

    fn check_on(&self, device: &Device) -> Result<()> {
        for seed in 0..120 {
            let root = Any::random(&mut Rng::with_seed(seed), 1 << (8 + seed % 11));
            let expected = root.checksum();
            let mut dev = Walk { root, stack: Scratch::zeroed(1 << 16) }.to_device(device)?;
            ensure!(self.run("checksum", &mut dev)? == expected, "seed {seed}");
        }
        let mut dev = others(device).to_device(device)?;
        let in_cpp = Self::Built(Program::new(include_str!("../../kernels/tests/others.cu")).check_bounds());
        let lines = [
            self.run("inspect_zoo", &mut zoo().to_device(device)?)?,
            self.run("inspect_library", &mut library().to_device(device)?)?,
            self.run("inspect_others", &mut dev)?,
            in_cpp.run("inspect", &mut dev)?,
        ];
        ensure!(lines == [0; 4], "these lines of the kernels found something wrong: {lines:?}");

        ensure!(self.run("build", &mut dev)? == 0 && in_cpp.run("push_more", &mut dev)? == 0);
        let Others { list, rows, text, hits, indexed, .. } = Others::from_device(&dev)?;
        let links = std::iter::successors(list.as_deref(), |link| link.next.as_deref());
        ensure!(
            links.map(|link| link.number).eq((0..100).rev())
                && rows == [(0..=100).collect(), vec![], vec![7, 7]]
        );
        ensure!(text == format!("x{}", "é".repeat(100)) && hits == [0, 1, 2] && indexed["z"] == 17);
        ensure!(self.run("build", &mut dev)? == 3);
        fails(Others::from_device(&dev), &["hits", "6"]);
        while self.run("build", &mut dev)? != 1 {}
        fails(Others::from_device(&dev), &["hits", "so did 1 more"]);
        Ok(())
    }
}

pub fn a_kernel_in_rust_walks_every_type_on_the_cpu() -> Result<()> {
    let folder = tempfile::tempdir()?;
    rustc(
        SOURCE.as_ref(),
        &write_types(folder.path())?,
        &["--crate-type=cdylib", "--crate-name=kernel", "--edition=2024"],
    )?;
    // SAFETY: the library runs nothing when it is loaded.
    let library =
        unsafe { libloading::Library::new(folder.path().join(libloading::library_filename("kernel"))) }?;
    Kernels::OnTheCpu(library).check_on(&Device::host())
}

pub fn a_kernel_in_rust_walks_every_type_on_a_gpu() -> Result<()> {
    Kernels::Built(Program::from_ptx(built_ptx()?)).check_on(&crate::gpu::gpu()?.0)
}

pub fn a_panic_is_a_fault_on_a_gpu() -> Result<()> {
    // It kills the process's CUDA context.
    crate::support::memory::alone(|| {
        let (kernels, device) =
            (Kernels::Built(Program::from_ptx(built_ptx().unwrap())), crate::gpu::gpu().unwrap().0);
        let mut dev = others(&device).to_device(&device).unwrap();
        assert_eq!(kernels.run("inspect_others", &mut dev).unwrap(), 0);
        let error = kernels.run("past_the_end", &mut dev).unwrap_err();
        assert!(matches!(error.downcast_ref(), Some(marshal_runtime::Error::Cuda { .. })), "{error}");
    });
    Ok(())
}

pub fn ptxas_takes_the_ptx_and_a_stale_one_is_refused() -> Result<()> {
    let (folder, ptx) = (tempfile::tempdir()?, built_ptx()?);
    fs::write(folder.path().join("kernel.ptx"), &ptx)?;
    let output = Command::new("ptxas")
        .args(["-arch=sm_90", "kernel.ptx"])
        .current_dir(&folder)
        .output()
        .context("ptxas")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    ensure!(ptx.contains("trap;"), "a panic must be a trap");

    // The host device checks the fingerprints before it refuses the module.
    let (program, device) = (Program::from_ptx(ptx), Device::host());
    fails(program.kernel::<(*mut Others, *mut u64)>(&device, "build"), &["built ahead of time"]);
    #[derive(DeviceDeep)]
    struct Walk(Any);
    fails(program.kernel::<(*mut Walk, *mut u64)>(&device, "checksum"), &["Walk", "rebuild it"]);
    Ok(())
}

pub fn the_module_compiles_whatever_its_types_are_called() -> Result<()> {
    #[allow(non_camel_case_types, clippy::type_complexity)]
    mod awkward {
        use super::*;

        #[derive(DeviceDeep)]
        pub struct Pair<T>(T, #[device(skip)] (), T);

        #[derive(DeviceDeep)]
        #[repr(u64, align(32))]
        pub enum Option {
            r#loop { r#fn: u8, field: () } = u64::MAX,
            Some(u128) = 1,
        }

        #[derive(DeviceDeep)]
        #[device(rename = "u8")]
        pub struct marshal {
            instances:
                (Pair<Box<u8>>, Pair<Arc<u8>>, Pair<std::option::Option<Box<u8>>>, Pair<usize>, Pair<u64>),
            invalid_as_zeros: Scratch<Option>,
            #[device(soa)]
            columns: Vec<(Result<(), ()>, [(); 2], [[u8; 0]; 1], std::time::Duration, ndarray::Array1<()>)>,
            foreign: Foreign,
        }

        #[derive(DeviceDeep)]
        #[device(cpp = "ns::handle")]
        pub struct Foreign {
            #[device(unsafe(opaque))]
            bits: [u16; 3],
            #[device(inner)]
            next: *const u8,
        }

        // SAFETY: none is ever made.
        unsafe impl Send for Foreign {}
        // SAFETY: as above.
        unsafe impl Sync for Foreign {}
    }

    let (folder, header) = (tempfile::tempdir()?, Header::new().with::<awkward::marshal>());
    let (source, types) = (folder.path().join("lib.rs"), folder.path().join("types.rs"));
    fails(header.check_rust(&types), &["does not exist"]);
    ensure!(header.write_rust(&types)? && !header.write_rust(&types)?);
    header.check_rust(&types)?;
    let text = fs::read_to_string(&types)?;
    ensure!(
        text.contains("Slice<::core::mem::MaybeUninit<Option>>")
            && text.contains("pub struct Pair_Option_Box_u8 {")
    );
    fs::write(&source, "#![no_std]\n#![deny(warnings)]\npub mod types;\n#[path = \"types.rs\"]\nmod again;")?;
    let compile = |edition| rustc(&source, &types, &["--crate-type=lib", edition]);
    compile("--edition=2021").and_then(|()| compile("--edition=2024"))?;

    // The assertions are no formality.
    for (right, wrong) in [("pub bits:", "pub gap: u8, pub bits:"), ("r#fn: u8", "gap: u8, r#fn: u8")] {
        fs::write(&types, text.replace(right, wrong))?;
        ensure!(
            compile("--edition=2024").is_err_and(|error| error.to_string().contains("assertion failed")),
            "{wrong}"
        );
        fails(header.check_rust(&types), &["out of date"]);
    }
    Ok(())
}
