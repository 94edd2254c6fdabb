//! Times the four operations on one shape, with marshal and in the other ways.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use anyhow::{Result, ensure};
use marshal_runtime::cudarc::driver::{CudaSlice, CudaStream, DevicePtr};
use marshal_runtime::{Device, DeviceDeep};
use rayon::prelude::*;

use crate::by_hand::{ByHand, Byte, Pool};
use crate::common::operations::{Comparable, Times, with_marshal, with_rkyv};
use crate::common::timing::{link, median, median_with, once};
use crate::shapes::{ParallelClone, RawResidue, Residue, reverse_atoms};

/// A copy per pointer is too slow to time beyond this many.
pub const MOST_POINTERS: usize = 100_000;

/// A value that can also be moved by hand.
pub trait Shape: Comparable + ByHand + ParallelClone {}

impl<T: Comparable + ByHand + ParallelClone> Shape for T {}

/// What needs a GPU, or was not asked for, is `None`.
#[derive(Default)]
pub struct Row {
    pub bytes: usize,
    pub pointers: usize,
    /// The first `to_device` on a new device.
    pub cold: f64,
    pub marshal: [Option<f64>; 4],
    pub two_threads: Option<Times>,
    pub link: Option<Times>,
    pub plain: Option<Times>,
    pub per_pointer: Option<Times>,
    pub hand_pool: Option<Times>,
    pub rkyv: Option<Times>,
    pub parallel_clone: Option<f64>,
    /// Listing and sorting a map's entries on all cores.
    pub sorted: Option<f64>,
    /// Collecting them into a new map.
    pub collected: Option<f64>,
}

pub struct Bench {
    pub device: Device,
    pub threads: Option<usize>,
    pub yardsticks: bool,
}

impl Bench {
    /// It has pinned nothing, started no thread and has an empty pool.
    pub fn new_device(threads: Option<usize>) -> Result<Device> {
        let device = Device::auto()?;
        Ok(threads.map_or(device.clone(), |threads| device.with_threads(threads)))
    }

    pub fn time<T: Shape>(&self, value: T) -> Result<Row> {
        let mut row = self.time_beside_rkyv(&value)?;
        row.parallel_clone = Some(median(&self.device, || Ok(value.parallel_clone()))?);
        if let Some(stream) = self.device.stream().filter(|_| self.yardsticks) {
            let mut blocks = Vec::new();
            value.blocks(&mut blocks);
            row.pointers = blocks.len();
            row.per_pointer = Some(self.copy_each(stream, &blocks[..MOST_POINTERS.min(row.pointers)])?);
            row.hand_pool = Some(self.hand_pool(stream, &value)?);
        }
        Ok(row)
    }

    /// As `time`, without the ways by hand.
    pub fn time_beside_rkyv(&self, value: &impl Comparable) -> Result<Row> {
        let mut row = self.start(value)?;
        row.marshal = with_marshal(&self.device, value)?.map(Some);
        // The tiny shape's targets are made of this.
        if let Some(stream) = self.device.stream().filter(|_| self.yardsticks || row.bytes < 1 << 20) {
            row.plain = Some(self.copy_each(stream, &[&vec![Byte::ONE; row.bytes]])?);
        }
        if self.yardsticks {
            row.two_threads = Some(with_marshal(&self.device.with_threads(2), value)?);
            row.rkyv = Some(with_rkyv(&self.device, value)?);
        }
        Ok(row)
    }

    /// As `time_beside_rkyv`, with the work that no transfer of a map can avoid.
    pub fn time_map<K, V>(&self, map: HashMap<K, V>) -> Result<Row>
    where
        K: Ord + Hash + Clone + Sync,
        V: Clone + Sync,
        HashMap<K, V>: Comparable,
    {
        let mut row = self.time_beside_rkyv(&map)?;
        let sorted = || {
            let mut entries: Vec<_> = map.par_iter().collect();
            entries.par_sort_unstable_by_key(|(key, _)| *key);
            entries
        };
        row.sorted = Some(median(&self.device, || Ok(sorted()))?);
        let entries =
            || Ok(Vec::from_iter(sorted().into_iter().map(|(key, value)| (key.clone(), value.clone()))));
        let collect = |entries: &mut Vec<_>| Ok(HashMap::<K, V>::from_iter(entries.drain(..)));
        row.collected = Some(median_with(&self.device, entries, collect)?);
        Ok(row)
    }

    /// As `time`, but `read_into` has scattered blocks to fill too. `scramble` changes no length.
    pub fn time_scattered<T: Shape>(&self, make: fn() -> T, scramble: fn(&mut T)) -> Result<Row> {
        let (mut row, mut value) = (self.time(make())?, make());
        let expected = value.parallel_clone();
        let mut read_into = |device: &Device| {
            let dev = expected.to_device(device)?;
            scramble(&mut value);
            let time = median(device, || Ok(dev.read_into(&mut value)?))?;
            ensure!(value == expected, "read_into gave another value");
            Ok(time)
        };
        row.marshal[2] = Some(read_into(&self.device)?);
        if let Some(times) = &mut row.two_threads {
            times[2] = read_into(&self.device.with_threads(2))?;
        }
        Ok(row)
    }

    /// The same residues behind raw pointers, which have no `from_device` and no yardsticks of their own.
    pub fn time_raw(&self, mut residues: Vec<Residue>) -> Result<Row> {
        let (device, expected) = (&self.device, residues.clone());
        let raw: Vec<_> = residues.iter_mut().map(RawResidue::new).collect();
        let (mut row, mut dev) = (self.start(&raw)?, raw.to_device(device)?);
        row.marshal[0] = Some(median(device, || Ok(raw.to_device(device)?))?);
        row.marshal[1] = Some(median(device, || Ok(dev.update(&raw)?))?);
        // Scrambled, so that the check below fails if nothing is read.
        reverse_atoms(&mut residues);
        let mut raw: Vec<_> = residues.iter_mut().map(RawResidue::new).collect();
        row.marshal[2] = Some(median(device, || Ok(dev.read_into(&mut raw)?))?);
        ensure!(residues == expected, "read_into gave another value");
        Ok(row)
    }

    fn start(&self, value: &impl DeviceDeep) -> Result<Row> {
        let (bytes, new) = (value.device_size()?, Self::new_device(self.threads)?);
        let cold = once(&new, || Ok(value.to_device(&new)?))?;
        let link = link(&self.device, bytes)?.map(|[up, down]| [up, up, down, down]);
        Ok(Row { bytes, cold, link, ..Row::default() })
    }

    /// One cudarc call for each block, patching no pointer.
    fn copy_each(&self, stream: &Arc<CudaStream>, blocks: &[&[Byte]]) -> Result<Times> {
        let upload =
            || Ok(blocks.iter().map(|block| stream.clone_htod(*block)).collect::<Result<Vec<_>, _>>()?);
        let download = |slices: &[CudaSlice<Byte>]| {
            Ok(slices.iter().map(|slice| stream.clone_dtoh(slice)).collect::<Result<Vec<_>, _>>()?)
        };
        let to_device = median(&self.device, upload)?;
        let mut slices = upload()?;
        let mut back = download(&slices)?;
        Ok([
            to_device,
            median(&self.device, || {
                Ok(blocks
                    .iter()
                    .zip(&mut slices)
                    .try_for_each(|(block, slice)| stream.memcpy_htod(*block, slice))?)
            })?,
            median(&self.device, || {
                Ok(slices
                    .iter()
                    .zip(&mut back)
                    .try_for_each(|(slice, block)| stream.memcpy_dtoh(slice, block))?)
            })?,
            median(&self.device, || download(&slices))?,
        ])
    }

    fn hand_pool<T: Shape>(&self, stream: &Arc<CudaStream>, value: &T) -> Result<Times> {
        let mut pool = Pool::default();
        pool.refill(value, 0);
        let bytes = pool.bytes.len();
        // SAFETY: `send` fills it before anything reads it.
        let allocate = || unsafe { stream.alloc::<Byte>(bytes) };
        let mut send = |buffer: &mut CudaSlice<Byte>| {
            pool.refill(value, buffer.device_ptr(stream).0);
            stream.memcpy_htod(&pool.bytes, buffer)
        };
        let to_device = median(&self.device, || {
            Ok(allocate().and_then(|mut buffer| send(&mut buffer).map(|()| buffer))?)
        })?;
        let mut buffer = allocate()?;
        let update = median(&self.device, || Ok(send(&mut buffer)?))?;

        let fetch = |pool: &mut Pool| {
            stream.memcpy_dtoh(&buffer, &mut pool.bytes).and_then(|()| stream.synchronize())
        };
        pool.bytes.fill(Byte::ONE);
        fetch(&mut pool)?;
        let mut back = T::rebuild(pool.root::<T>(), &pool);
        let read_into =
            median(&self.device, || Ok(fetch(&mut pool).map(|()| back.refresh(pool.root::<T>(), &pool))?))?;
        ensure!(back == *value, "the hand pool gave another value");
        drop(back);
        let from_device =
            median(&self.device, || Ok(fetch(&mut pool).map(|()| T::rebuild(pool.root::<T>(), &pool))?))?;
        Ok([to_device, update, read_into, from_device])
    }
}
