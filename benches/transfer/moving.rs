//! What it costs to clone, compact, save and read a value, as uploaded and after a kernel has shuffled it.

use anyhow::{Result, ensure};
use marshal_runtime::{OnDevice, ReadBack};

use crate::common::table::{figure, heading, line};
use crate::common::timing::{link, median, median_with, medians_in_turn, once};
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
    "from_device",
    "read_into",
    "read_into, first",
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
    let (dev, mut moved) = (value.to_device(&bench.device)?, value.to_device(&bench.device)?);
    let (link, shuffled) = (link(&bench.device, dev.capacity())?, shuffle(&mut moved, &value)?);
    let cases = [(&dev, &value), (&moved, &shuffled)];
    for ((order, (dev, expected)), reads) in
        ["uploaded", "shuffled"].into_iter().zip(cases).zip(reads(cases, &value)?)
    {
        let times = operations(dev, expected)?.into_iter().chain(reads);
        let figures = times.map(Some).chain([link.map(|[_, down]| down)]).map(figure);
        line(&Vec::from_iter([name.to_owned(), order.to_owned()].into_iter().chain(figures)));
    }
    Ok(())
}

/// `dev` holds `expected`.
fn operations<T: ReadBack + PartialEq>(dev: &OnDevice<T>, expected: &T) -> Result<[f64; 9]> {
    let (device, clone) = (dev.device(), || Ok(dev.try_clone()?));
    let (portable, mut saved) = (dev.to_portable()?, Vec::new());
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
        median(device, || Ok(T::from_device(dev)?))?,
    ];
    let loaded = OnDevice::<T>::load(device, &mut &saved[..])?.try_clone()?;
    ensure!(T::from_device(&loaded)? == *expected, "saving, loading and cloning gave another value");
    Ok(times)
}

/// A later `read_into` and a first one, for each handle that was uploaded from `original`, with what it holds now.
fn reads<T: ReadBack + PartialEq + Clone>(
    cases: [(&OnDevice<T>, &T); 2],
    original: &T,
) -> Result<[[f64; 2]; 2]> {
    let (device, mut back) = (cases[0].0.device(), cases.map(|_| original.clone()));
    let later: [_; 2] =
        medians_in_turn(25, |case| once(device, || Ok(cases[case].0.read_into(&mut back[case])?)))?;
    ensure!(back.iter().eq(cases.map(|(_, expected)| expected)), "read_into gave another value");
    // The handle has yet to find out what has moved, and the host's vectors have their old lengths.
    let first: [_; 2] = medians_in_turn(7, |case| {
        let (twin, mut stale) = (cases[case].0.try_clone()?, original.clone());
        once(device, || Ok(twin.read_into(&mut stale)?))
    })?;
    Ok([0, 1].map(|case| [later[case], first[case]]))
}
