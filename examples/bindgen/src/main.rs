//! Uploads a model that a C library has built, solves it in a kernel, and compares that with the library's answer.

mod reactor;

use std::process::ExitCode;

use marshal_runtime::{Device, Program, Result};
use reactor::{Model, Reactor};

/// A GPU fuses multiplications with additions, so the last bits can differ.
const TOLERANCE: f64 = 1e-12;

fn program(header: &str) -> Program {
    Program::new(include_str!("../c/solve.cu"))
        .include_file("reactor.h", header)
        .define("REACTOR_FN", "__device__ inline")
}

const HEADER: &str = include_str!("../c/reactor.h");

fn solve(model: &mut Model, device: &Device) -> Result<()> {
    let kernel = program(HEADER).kernel::<(*mut Reactor,)>(device, "solve")?;
    let mut dev = model.upload(device)?;
    // SAFETY: each thread checks its index, and writes only its own group.
    unsafe { kernel.launch_n(model.groups(), (&mut dev,)) }?;
    model.read(&dev)
}

fn agree(a: &Model, b: &Model) -> bool {
    a.depths().concat().iter().zip(b.depths().concat()).all(|(a, b)| (a - b).abs() < TOLERANCE)
}

fn main() -> Result<ExitCode> {
    let device = Device::auto()?;
    let (mut model, mut reference) = (Model::new(10_000, true), Model::new(10_000, true));
    print!("{}", model.upload(&device)?.report()?);
    solve(&mut model, &device)?;
    reference.solve_in_c();

    let first_group: Vec<_> = model.depths().iter().map(|cell| cell[0]).collect();
    println!("\noptical depths on {device}: {first_group:.3?}");
    if !agree(&model, &reference) {
        eprintln!("the C library has other depths");
        return Ok(ExitCode::FAILURE);
    }
    println!("the C library agrees");
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use marshal_runtime::{Error, Placement};

    use super::*;

    #[test]
    fn the_kernel_gives_what_the_library_does() -> Result<()> {
        for (placement, is_swollen) in [(Placement::Single, true), (Placement::Separate, false)] {
            let (mut model, mut reference) = (Model::new(300, is_swollen), Model::new(300, is_swollen));
            reference.solve_in_c();
            assert!(!agree(&model, &reference));
            solve(&mut model, &Device::auto()?.with_placement(placement))?;
            assert!(agree(&model, &reference));
        }
        Ok(())
    }

    #[test]
    fn field_paths_reach_the_librarys_arrays() -> Result<()> {
        let dev = Model::new(2, false).upload(&Device::auto()?)?;
        assert_eq!(&*dev.field(|r| r.nuclides().at(3).name())?.read()?, c"U-235");
        assert_eq!(dev.field(|r| r.densities().at(3))?.read()?, [0.067, 0.033]);
        assert_eq!(dev.field(|r| r.macro_xs())?.read()?, [0.0; 8]);
        Ok(())
    }

    #[test]
    fn a_header_that_has_changed_is_refused() {
        let changed = program(&HEADER.replace("double **densities", "float **densities"));
        let error = changed.kernel::<(*mut Reactor,)>(&Device::host(), "solve").unwrap_err().to_string();
        assert!(error.contains("Reactor::densities is double** in Rust"), "{error}");
    }

    #[test]
    fn nvrtc_builds_the_kernel() -> Result<()> {
        match program(HEADER).cubin::<(*mut Reactor,)>("sm_80", "solve") {
            Err(Error::Unavailable { .. }) if std::env::var_os("MARSHAL_TEST_TOOLKIT").is_none() => {}
            cubin => assert!(cubin?.starts_with(b"\x7fELF")),
        }
        Ok(())
    }
}
