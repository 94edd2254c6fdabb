//! What it costs to clone, compact, save and read a value, as uploaded and after a kernel has shuffled it.

use anyhow::{Result, ensure};
use marshal_runtime::{OnDevice, ReadBack};

use crate::common::table::{figure, heading, line};
use crate::common::timing::{link, median, median_with};
use crate::compare::Bench;
use crate::shapes;
use crate::shuffle;

const OPERATIONS: [&str; 11] = [
    "try_clone",
    "reserve",
    "compact",
    "report",
    "to_portable",
    "from_portable",
    "save",
    "load",
    "read_into",
    "read_into, first",
    "from_device",
];

pub fn measure(bench: &Bench) -> Result<()> {
    heading(&[&["shape", "order"], &OPERATIONS[..], &["link"]].concat(), 2);
    let residues = shapes::protein(1_000_000, 4..=14);
    time(bench, "residues", residues, |dev, rows| shuffle::rows(dev, rows, "Residue"))?;
    time(bench, "strings", shapes::strings(1), |dev, rows| shuffle::rows(dev, rows, "marshal::Str"))?;
    time(bench, "tree", shapes::tree(1), shuffle::tree)
}

fn time<T: ReadBack + PartialEq + Clone>(
    bench: &Bench,
    name: &str,
    value: T,
    shuffle: impl FnOnce(&mut OnDevice<T>, &T) -> Result<T>,
) -> Result<()> {
    let mut dev = value.to_device(&bench.device)?;
    let link = link(&bench.device, dev.capacity())?;
    let print = |order: &str, times: [f64; 11]| {
        let figures = times.map(Some).into_iter().chain([link.map(|[_, down]| down)]).map(figure);
        line(&Vec::from_iter([name.to_owned(), order.to_owned()].into_iter().chain(figures)));
    };
    print("uploaded", operations(&dev, &value, &value)?);
    let shuffled = shuffle(&mut dev, &value)?;
    print("shuffled", operations(&dev, &value, &shuffled)?);
    Ok(())
}

/// `dev` was uploaded from `original`, and now holds `expected`.
fn operations<T: ReadBack + PartialEq + Clone>(
    dev: &OnDevice<T>,
    original: &T,
    expected: &T,
) -> Result<[f64; 11]> {
    let (device, clone) = (dev.device(), || Ok(dev.try_clone()?));
    let (portable, mut saved, mut back) = (dev.to_portable()?, Vec::new(), original.clone());
    let times = [
        median(device, clone)?,
        median_with(device, clone, |twin| Ok(twin.reserve(1 << 20)?))?,
        median_with(device, clone, |twin| Ok(twin.compact()?))?,
        median(device, || Ok(dev.report()?))?,
        median(device, || Ok(dev.to_portable()?))?,
        median(device, || Ok(OnDevice::from_portable(&portable)?))?,
        median(device, || {
            saved.clear();
            Ok(dev.save(&mut saved)?)
        })?,
        median(device, || Ok(OnDevice::<T>::load(device, &mut &saved[..])?))?,
        median(device, || Ok(dev.read_into(&mut back)?))?,
        // The handle has yet to find out what has moved, and the host's vectors have their old lengths.
        median_with(device, || Ok((clone()?, original.clone())), |(twin, stale)| Ok(twin.read_into(stale)?))?,
        median(device, || Ok(T::from_device(dev)?))?,
    ];
    ensure!(back == *expected, "read_into gave another value");
    let loaded = OnDevice::<T>::load(device, &mut &saved[..])?.try_clone()?;
    ensure!(T::from_device(&loaded)? == *expected, "saving, loading and cloning gave another value");
    Ok(times)
}
