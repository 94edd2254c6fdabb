//! What rkyv cannot take or cannot compare. Each is timed beside rkyv on a twin: the same numbers in plain vectors.

use std::collections::BinaryHeap;
use std::ffi::CString;
use std::sync::RwLock;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, ensure};
use marshal_runtime::{Arena, DeviceDeep, Resident, Scratch};

use crate::common::operations::{with_marshal, with_rkyv};
use crate::common::timing::median;
use crate::sweep::{Sweep, large, letters, small};

#[derive(DeviceDeep)]
struct Raw {
    len: usize,
    #[device(unsafe(len = len))]
    values: *mut u32,
}

// SAFETY: the benchmark leaves the values alone while it holds their `Raw`.
unsafe impl Send for Raw {}
// SAFETY: as above.
unsafe impl Sync for Raw {}

#[derive(DeviceDeep)]
struct Cursor {
    values: Vec<u32>,
    #[device(inner)]
    last: *const u32,
}

// SAFETY: its pointer is never followed.
unsafe impl Send for Cursor {}
// SAFETY: as above.
unsafe impl Sync for Cursor {}

#[derive(DeviceDeep, PartialEq)]
struct Arguments {
    #[device(until_null)]
    words: Vec<CString>,
}

#[derive(DeviceDeep)]
struct Heap(BinaryHeap<u32>);

impl PartialEq for Heap {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().eq(&other.0)
    }
}

#[derive(DeviceDeep)]
struct Guarded(RwLock<Vec<u32>>);

impl PartialEq for Guarded {
    fn eq(&self, other: &Self) -> bool {
        self.0.read().ok().as_deref() == other.0.read().ok().as_deref()
    }
}

#[derive(DeviceDeep)]
struct Counter(AtomicU32);

impl PartialEq for Counter {
    fn eq(&self, other: &Self) -> bool {
        self.0.load(Ordering::Relaxed) == other.0.load(Ordering::Relaxed)
    }
}

pub fn time(sweep: &mut Sweep) -> Result<()> {
    let device = &sweep.device.clone();
    let rows = |size| if size == "one large" { vec![large()] } else { small().collect() };
    for size in ["one large", "many small"] {
        let twin = Vec::from_iter(rows(size).into_iter().map(Vec::from_iter));
        let theirs = with_rkyv(device, &twin)?;
        macro_rules! each_row {
            ($name:literal, $make:expr) => {
                sweep.row($name, size, || {
                    let value = Vec::from_iter(twin.iter().map($make));
                    Ok((with_marshal(device, &value)?.map(Some), theirs))
                })?
            };
        }
        each_row!("BinaryHeap", |row| Heap(row.clone().into()));
        each_row!("RwLock<Vec>", |row| Guarded(row.clone().into()));
        each_row!("AtomicU32", |row| Vec::from_iter(row.iter().map(|&number| Counter(number.into()))));
        each_row!("Scratch", |row| Scratch::<u32>::zeroed(row.len()));
        each_row!("Arena", |row| Arena::new(4 * row.len()));
        // A million uploads would only time the driver, so the holders share a thousand.
        let residents = twin.iter().take(1000).map(|row| Ok(row.to_device(device)?.into_resident()));
        let residents = residents.collect::<Result<Vec<Resident<Vec<u32>>>>>()?;
        each_row!("Resident", |row| residents[row[0] as usize % residents.len()].clone());

        sweep.row("&[T]", size, || {
            let slices = Vec::from_iter(twin.iter().map(Vec::as_slice));
            let (mut dev, to_device) =
                (slices.to_device(device)?, median(device, || Ok(slices.to_device(device)?))?);
            Ok(([Some(to_device), Some(median(device, || Ok(dev.update(&slices)?))?), None, None], theirs))
        })?;
        sweep.row("*mut T", size, || {
            let mut owners = twin.clone();
            let raw = |rows: &mut [Vec<u32>]| {
                Vec::from_iter(rows.iter_mut().map(|row| Raw { len: row.len(), values: row.as_mut_ptr() }))
            };
            let from = raw(&mut owners);
            let (mut dev, to_device) =
                (from.to_device(device)?, median(device, || Ok(from.to_device(device)?))?);
            let update = median(device, || Ok(dev.update(&from)?))?;
            owners.iter_mut().for_each(|row| row.fill(0));
            let mut to = raw(&mut owners);
            let read_into = median(device, || Ok(dev.read_into(&mut to)?))?;
            ensure!(owners == twin, "read_into gave another value");
            Ok(([Some(to_device), Some(update), Some(read_into), None], theirs))
        })?;
        sweep.row("inner", size, || {
            let cursor = |values: Vec<u32>| Cursor { last: &values[values.len() - 1], values };
            let mut value = Vec::from_iter(twin.iter().cloned().map(cursor));
            let (mut dev, to_device) =
                (value.to_device(device)?, median(device, || Ok(value.to_device(device)?))?);
            let update = median(device, || Ok(dev.update(&value)?))?;
            value.iter_mut().for_each(|cursor| cursor.values.fill(0));
            let read_into = median(device, || Ok(dev.read_into(&mut value)?))?;
            ensure!(value.iter().map(|cursor| &cursor.values).eq(&twin), "read_into gave another value");
            Ok(([Some(to_device), Some(update), Some(read_into), None], theirs))
        })?;
        sweep.row("until_null", size, || {
            let word = |number: &u32| CString::new(letters(*number..number + 4)).expect("no letter is NUL");
            let words = Vec::from_iter(twin.iter().map(|row| Vec::from_iter(row.iter().map(word))));
            let theirs = with_rkyv(device, &words)?;
            let value = Vec::from_iter(words.into_iter().map(|words| Arguments { words }));
            Ok((with_marshal(device, &value)?.map(Some), theirs))
        })?;
    }
    Ok(())
}
