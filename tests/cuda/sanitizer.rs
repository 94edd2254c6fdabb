//! compute-sanitizer finds a planted overrun, once each array has an allocation of its own.

use std::ffi::OsStr;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use marshal_runtime::{Device, DeviceDeep, Program};

use crate::support::ONE_THREAD;

/// Makes this binary call [`overrun`] with the variable's value, and run no test.
pub const OVERRUN: &str = "MARSHAL_TEST_OVERRUN";

/// Writes one element past the first of two arrays.
pub fn overrun(len: &OsStr) -> ExitCode {
    let source =
        "__global__ void overrun(marshal::Slice<marshal::Slice<unsigned>>* v) { (*v)[0][(*v)[0].len] = 1; }";
    let device = Device::auto().unwrap();
    let mut dev = vec![vec![0u32; len.to_str().unwrap().parse().unwrap()]; 2].to_device(&device).unwrap();
    let kernel = Program::new(source).kernel::<(*mut Vec<Vec<u32>>,)>(&device, "overrun").unwrap();
    // SAFETY: the stray write lands in the next array, or is stopped by the sanitizer.
    unsafe { kernel.launch(ONE_THREAD, (&mut dev,)) }.unwrap();
    _ = device.synchronize();
    ExitCode::SUCCESS
}

pub fn an_overrun_shows_only_when_placed_separately() -> Result<()> {
    // The longer arrays fill the driver's 512-byte units exactly.
    for (placement, len, is_caught) in [
        ("single", "5", false),
        ("separate", "5", true),
        ("separate", "128", true),
        ("separate", "1024", true),
    ] {
        let mut sanitizer = Command::new("compute-sanitizer");
        sanitizer.arg(std::env::current_exe()?).env(OVERRUN, len).env("MARSHAL_PLACEMENT", placement);
        let report = String::from_utf8(sanitizer.output()?.stdout)?;
        let verdict =
            if is_caught { "Invalid __global__ write of size 4" } else { "ERROR SUMMARY: 0 errors" };
        ensure!(report.contains(verdict), "{placement}, {len} elements:\n{report}");
    }
    Ok(())
}
