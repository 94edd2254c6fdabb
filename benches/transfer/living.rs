//! What it costs to edit a value that stays on the device, to read and write parts of it, and to allocate in a kernel.

use anyhow::{Result, ensure};
use fastrand::Rng;
use marshal_runtime::{Arena, Device, DeviceDeep, OnDevice, Program};

use crate::common::table::{figure, table};
use crate::common::timing::{median, median_with};
use crate::shapes::{self, Atom, Residue};

const ROWS: usize = 1_000_000;
const BATCH: usize = 1000;

pub fn measure(device: &Device) -> Result<()> {
    let mut lines = Vec::new();
    let mut note = |what: &str, time: f64, beside: &str, other: Option<f64>| {
        lines.push(vec![what.to_owned(), figure(Some(time)), beside.to_owned(), figure(other)]);
    };
    let (mut residues, mut random) = (shapes::protein(ROWS, 4..=14), Rng::with_seed(1));
    let (others, mut dev) = (shapes::protein(BATCH, 4..=14), residues.to_device(device)?);
    let indices = || Ok(Vec::from_iter(std::iter::repeat_with(|| fastrand::usize(..ROWS)).take(BATCH)));

    let read = median_with(device, indices, |indices| {
        Ok(dev.read_fields(|all| Vec::from_iter(indices.iter().map(|&i| all.at(i))))?)
    })?;
    note("1,000 random rows read", read, "", None);
    let range = &residues[300_000..400_000];
    let written = median(device, || Ok(dev.field_mut(|all| all.range(300_000..400_000))?.write(range)?))?;
    note(
        "100,000 rows written as one range",
        written,
        "their upload",
        Some(median(device, || Ok(range.to_device(device)?))?),
    );

    let (atom, mut pushed) = (others[0].atoms[0], Vec::new());
    let push = median(device, || {
        pushed.push(random.usize(..ROWS));
        Ok(dev.edit(|e| e.field(|all| all.at(pushed[pushed.len() - 1]).atoms()).push(&atom))?)
    })?;
    pushed.into_iter().for_each(|row| residues[row].atoms.push(atom));
    note("one atom pushed to a random row", push, "", None);
    let mut is_inserted = false;
    let mut toggle = || {
        is_inserted = !is_inserted;
        Ok(dev.edit(|e| {
            if is_inserted { e.field(|all| all).insert(0, &others[0]) } else { e.field(|all| all).remove(0) }
        })?)
    };
    note("one row inserted or removed at the front", median(device, &mut toggle)?, "", None);
    residues.splice(..0, is_inserted.then(|| others[0].clone()));
    let mut replaced = Vec::new();
    let batch = median_with(device, indices, |indices| {
        replace(&mut dev, indices, &others)?;
        replaced.push(std::mem::take(indices));
        Ok(())
    })?;
    replaced
        .iter()
        .flat_map(|indices| indices.iter().zip(&others))
        .for_each(|(&i, row)| residues[i] = row.clone());
    note("1,000 random rows replaced in one batch", batch, "", None);
    ensure!(Vec::from_device(&dev)? == residues, "the edits gave another value");
    drop(dev);

    let [allocated, read, ordinary] = allocate(device)?;
    note("a million threads each allocate a row", allocated, "", None);
    note("reading those rows back", read, "the same rows, uploaded", Some(ordinary));
    table(&["residues", "ms", "beside", "ms"], &lines);
    churn(device, &residues, &others)
}

fn replace(dev: &mut OnDevice<Vec<Residue>>, indices: &[usize], rows: &[Residue]) -> Result<()> {
    Ok(dev.edit(|e| indices.iter().zip(rows).try_for_each(|(&i, row)| e.field(|all| all.at(i)).set(row)))?)
}

#[derive(DeviceDeep)]
struct Job {
    arena: Arena,
    rows: Vec<Vec<Atom>>,
}

const FILL: &str = "__global__ void fill(Job* job) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < job->rows.size() && job->arena.resize(job->rows[i], 4 + i * 2654435761u % 11)) job->rows[i][0].serial = i;
}";

/// The kernel, the first `read_into` after it, and one of an upload of what that gave.
fn allocate(device: &Device) -> Result<[f64; 3]> {
    let fill = Program::new(FILL).kernel::<(*mut Job,)>(device, "fill")?;
    let empty = || Job { arena: Arena::new(400 << 20), rows: vec![Vec::new(); ROWS] };
    let (job, mut back) = (empty(), empty());
    // SAFETY: each thread writes only its own row.
    let launch = |dev: &mut OnDevice<Job>| Ok(unsafe { fill.launch_n(ROWS, (dev,)) }?);
    let upload = || Ok(job.to_device(device)?);
    let allocated = median_with(device, upload, launch)?;
    let filled = || upload().and_then(|mut dev| launch(&mut dev).map(|()| dev));
    let read = median_with(device, filled, |dev| Ok(dev.read_into(&mut back)?))?;
    ensure!(back.rows.iter().all(|row| (4..=14).contains(&row.len())), "a row was not allocated");
    let ordinary = back.rows.to_device(device)?;
    Ok([allocated, read, median(device, || Ok(ordinary.read_into(&mut back.rows)?))?])
}

/// Prints the most device memory between batches, in each million edits that keep the live size level.
fn churn(device: &Device, residues: &[Residue], others: &[Residue]) -> Result<()> {
    let Some(stream) = device.stream() else { return Ok(()) };
    // With no pool, the driver's count of free memory follows the value's allocations.
    let (plain, live) = (device.with_plain_allocation()?, residues.device_size()?);
    let free = || Ok::<_, anyhow::Error>(stream.context().mem_get_info()?.0);
    let (before, mut dev, mut lines) = (free()?, residues.to_device(&plain)?, Vec::new());
    for million in 1..=5 {
        let mut most = 0;
        for _ in 0..1_000_000 / BATCH {
            replace(&mut dev, &Vec::from_iter((0..BATCH).map(|_| fastrand::usize(..ROWS))), others)?;
            most = most.max(before.saturating_sub(free()?));
        }
        lines.push(vec![
            million.to_string(),
            figure(Some(most as f64 / 1e6)),
            figure(Some(most as f64 / live as f64)),
        ]);
    }
    table(&["million edits", "most device memory, MB", "x live"], &lines);
    Ok(())
}
