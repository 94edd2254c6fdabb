//! How much host memory a cold upload and a read of 4 GB take, by the kernel's count of resident pages.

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
    let mut value = shapes::protein(10_000_000, 4..=14);
    let (dev, mut upload) =
        peak(|| Ok(value.to_device(device).and_then(|dev| device.synchronize().map(|()| dev))?))?;
    let (image, ring) = (dev.capacity() as f64, device.counters().pinned_bytes as f64);
    // On the host device the image itself is host memory.
    upload -= ring + if device.is_gpu() { 0.0 } else { image };
    let ((), read) = peak(|| Ok(dev.read_into(&mut value)?))?;

    let (gigabytes, [ring_mib, upload_mib, read_mib]) =
        (image / 1e9, [ring, upload, read].map(|bytes| bytes / MIB));
    println!(
        "memory: beyond a ring of {ring_mib:.0} MiB, {gigabytes:.2} GB took {upload_mib:.1} MiB more at the peak \
         of a cold upload, and {read_mib:.1} MiB in read_into"
    );
    ensure!(ring <= 128.0 * MIB && upload <= 0.02 * image, "that is over 128 MiB pinned plus 2%");
    ensure!(read <= upload, "read_into took more than the upload");
    Ok(())
}

/// By how many bytes the resident memory rises while `work` runs.
fn peak<R>(work: impl FnOnce() -> Result<R>) -> Result<(R, f64)> {
    // Resets the high-water mark.
    fs::write("/proc/self/clear_refs", "5")?;
    let before = status("VmRSS")?;
    let result = work()?;
    Ok((result, status("VmHWM")? - before))
}

/// In bytes.
fn status(key: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kibibytes =
        status.lines().find(|line| line.starts_with(key)).and_then(|line| line.split_whitespace().nth(1));
    Ok(kibibytes.context("/proc/self/status has no memory figures")?.parse::<f64>()? * 1024.0)
}
