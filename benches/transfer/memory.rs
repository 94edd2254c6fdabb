//! How much host memory a cold upload of 4 GB takes, by the kernel's count of resident pages.

use std::fs;

use anyhow::{Context, Result, ensure};
use marshal_runtime::{Device, DeviceDeep};

use crate::shapes;

const MIB: f64 = (1 << 20) as f64;

pub fn measure(device: &Device) -> Result<()> {
    if !cfg!(target_os = "linux") {
        println!("memory: not measured, because that needs Linux's /proc");
        return Ok(());
    }
    let value = shapes::protein(10_000_000, 4..=14);
    // Resets the high-water mark.
    fs::write("/proc/self/clear_refs", "5")?;
    let before = status("VmRSS")?;
    let dev = value.to_device(device)?;
    device.synchronize()?;

    let image = dev.capacity() as f64;
    // On the host device the image itself is host memory.
    let extra = status("VmHWM")? - before - if device.is_gpu() { 0.0 } else { image };
    let pinned = device.counters().pinned_bytes as f64;
    println!(
        "memory: uploading {:.2} GB took {:.1} MiB more at its peak, with a ring of {:.0} MiB; all of it is {:.2}% of the image",
        image / 1e9,
        extra / MIB,
        pinned / MIB,
        100.0 * extra / image
    );
    ensure!(pinned <= 128.0 * MIB && extra - pinned <= 0.02 * image, "that is over 128 MiB pinned plus 2%");
    Ok(())
}

/// In bytes.
fn status(key: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kibibytes =
        status.lines().find(|line| line.starts_with(key)).and_then(|line| line.split_whitespace().nth(1));
    Ok(kibibytes.context("/proc/self/status has no memory figures")?.parse::<f64>()? * 1024.0)
}
