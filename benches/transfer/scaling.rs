//! What ten times the data costs, and what a kernel's shuffle does to read-back.

use anyhow::{Result, ensure};
use marshal_runtime::{Device, DeviceDeep, LaunchConfig, Program, ReadBack};

use crate::compare::{Bench, OPERATIONS};
use crate::report::{figure, heading, line, table};
use crate::shapes::{self, Residue};
use crate::timing::{median, once};

pub fn tenfold(device: &Device) -> Result<()> {
    fn time<T: ReadBack + PartialEq>(device: &Device, name: &str, make: impl Fn(usize) -> T) -> Result<()> {
        let small = Bench::operations(device, &make(1))?;
        let large = Bench::operations(device, &make(10))?;
        let cell = |(small, large): (f64, f64)| {
            format!("{} ({}x)", figure(Some(large)), figure(Some(large / small)))
        };
        line(
            &[name.to_owned()].into_iter().chain(small.into_iter().zip(large).map(cell)).collect::<Vec<_>>(),
        );
        Ok(())
    }
    heading(&[&["ten times"], &OPERATIONS[..]].concat(), 1);
    time(device, "protein-large", |times| shapes::protein(2000 * times, 1000..=3000))?;
    time(device, "flat", shapes::flat)?;
    time(device, "residues", |times| shapes::protein(1_000_000 * times, 4..=14))?;
    time(device, "strings", shapes::strings)?;
    time(device, "tree", shapes::tree)?;
    time(device, "skewed", shapes::skewed)?;
    time(device, "list", shapes::list)
}

pub fn shuffled(device: &Device) -> Result<()> {
    let source =
        "__global__ void permute(Residue* to, const Residue* from, const unsigned* order, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) to[i] = from[order ? order[i] : i];
    }";
    let mut residues = shapes::protein(1_000_000, 4..=14);
    let permute =
        Program::new(source).kernel::<(*mut Residue, *const Residue, *const u32, u32)>(device, "permute")?;
    let mut dev = residues.to_device(device)?;
    let mut time = |dev: &marshal_runtime::OnDevice<Vec<Residue>>| -> Result<_> {
        let read_into = median(device, || Ok(dev.read_into(&mut residues)?))?;
        Ok(([read_into, median(device, || Ok(Vec::from_device(dev)?))?], residues.clone()))
    };
    let (before, original) = time(&dev)?;

    let mut order: Vec<u32> = (0..original.len() as u32).collect();
    fastrand::Rng::with_seed(8).shuffle(&mut order);
    let (mut spare, count) = (original.to_device(device)?, order.len() as u32);
    let (shuffle, none) = (order.to_device(device)?, Vec::new().to_device(device)?);
    // SAFETY: each thread writes one record. `spare` gets pointers into `dev`, but is never read back.
    unsafe {
        permute.launch(
            LaunchConfig::for_num_elems(count),
            (spare.elements_mut(), dev.elements(), shuffle.elements(), count),
        )?;
        permute.launch(
            LaunchConfig::for_num_elems(count),
            (dev.elements_mut(), spare.elements(), none.elements(), count),
        )?;
    }
    let (after, back) = time(&dev)?;
    ensure!(
        order.iter().map(|&index| &original[index as usize]).eq(&back),
        "the shuffled read gave another value"
    );

    // Above, only the warm-up had vectors to lengthen.
    let first = |_| {
        let mut stale = original.clone();
        once(device, || Ok(dev.read_into(&mut stale)?))
    };
    let mut firsts = (0..7).map(first).collect::<Result<Vec<_>>>()?;
    firsts.sort_by(f64::total_cmp);

    let rows = [
        ("read_into", before[0], after[0]),
        ("read_into, with the lengths of the old order", before[0], firsts[3]),
        ("from_device", before[1], after[1]),
    ];
    let rows = rows.map(|(operation, before, after)| {
        let figures = [before, after, after / before].map(|value| figure(Some(value)));
        [&[operation.to_owned()], &figures[..]].concat()
    });
    table(&["residues", "unmoved", "shuffled by a kernel", "ratio"], &rows);
    Ok(())
}
