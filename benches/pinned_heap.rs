//! Times uploads and reads of values in the pinned heap, in milliseconds and as multiples of the link.
//!
//! `cargo bench -p marshal-benches --bench pinned-heap`

mod common;

use anyhow::{Result, ensure};
use marshal_runtime::{Device, PinnedHeap, ReadBack};

use common::shapes;
use common::table::{figure, heading, line};
use common::timing::{link, median, once};

#[global_allocator]
static HEAP: PinnedHeap = PinnedHeap::new(8 << 30);

fn main() -> Result<()> {
    let device = Device::auto()?;
    println!("device: {device}");
    heading(
        &["shape", "threads", "first", "to_device", "x link", "update", "x link", "read_into", "x link"],
        1,
    );
    let reverse = |residues: &mut Vec<_>| shapes::reverse_atoms(residues);
    time(&device, "protein-large", || shapes::protein(2000, 1000..=3000), reverse)?;
    time(&device, "flat", || shapes::flat(1), |records| records.reverse())?;
    time(&device, "residues", || shapes::protein(1_000_000, 4..=14), reverse)?;
    time(&device, "scattered-residues", shapes::scattered_residues, reverse)?;
    time(
        &device,
        "strings",
        || shapes::strings(1),
        |all| all.iter_mut().for_each(|text| text.make_ascii_lowercase()),
    )
}

/// `scramble` changes the value, but no length.
fn time<T: ReadBack + PartialEq>(
    device: &Device,
    name: &str,
    make: impl Fn() -> T,
    scramble: impl Fn(&mut T),
) -> Result<()> {
    let (mut value, expected) = (make(), make());
    let link = link(device, value.device_size()?)?;
    for threads in [1, 2, 16] {
        let device = &device.with_threads(threads);
        let first = once(device, || Ok(value.to_device(device)?))?;
        let to_device = median(device, || Ok(value.to_device(device)?))?;
        let mut dev = value.to_device(device)?;
        let update = median(device, || Ok(dev.update(&value)?))?;
        scramble(&mut value);
        let read_into = median(device, || Ok(dev.read_into(&mut value)?))?;
        ensure!(value == expected, "read_into gave another value");
        let times = [(to_device, 0), (update, 0), (read_into, 1)];
        let figures =
            times.into_iter().flat_map(|(time, way)| [Some(time), link.map(|link| time / link[way])]);
        let figures = [Some(first)].into_iter().chain(figures).map(figure);
        line(&Vec::from_iter([name.to_owned(), threads.to_string()].into_iter().chain(figures)));
    }
    Ok(())
}
