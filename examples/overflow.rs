//! An array of C structs that each point to counters, whose number is in no field: one allocation
//! and one call each way, with the C header and the kernel as they were.

use anyhow::{Result, ensure};
use marshal_runtime::{Device, DeviceDeep, Program};

const PARTS: i32 = 100;
const COUNTERS: i32 = 25_000;

#[derive(DeviceDeep)]
#[device(cpp = "overflow", include = "overflow.h")]
struct Overflow {
    #[device(len = COUNTERS, rename = "OF")]
    of: Vec<u32>,
    part_no: i32,
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let count = Program::new(include_str!("../kernels/overflow.cu"))
        .include_file("overflow.h", include_str!("../kernels/overflow.h"))
        .kernel::<(*mut Overflow, i32, i32)>(&device, "count")?;

    let part = |part_no| Overflow { of: (0..COUNTERS as u32).collect(), part_no };
    let mut parts: Vec<Overflow> = (0..PARTS).map(part).collect();

    let mut dev = parts.to_device(&device)?;
    // SAFETY: each thread writes only its own counter.
    unsafe { count.launch_n((PARTS * COUNTERS) as usize, (dev.elements_mut(), PARTS, COUNTERS)) }?;
    dev.read_into(&mut parts)?;

    for (part, first) in parts.iter().zip(0..) {
        ensure!(
            part.of.iter().copied().eq(first..first + COUNTERS as u32),
            "part {first} differs from the CPU's"
        );
    }
    println!("device: {device}");
    println!("counters checked: {}", parts.iter().map(|part| part.of.len()).sum::<usize>());
    println!("device allocations: {}", device.counters().allocations);
    Ok(())
}
