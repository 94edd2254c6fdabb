//! Times one shape. Every figure is a whole public call, allocation included, up to a synchronise.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use marshal_runtime::cudarc::driver::{CudaStream, DevicePtr};
use marshal_runtime::{Device, DeviceDeep, ReadBack};
use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::Error as RkyvError;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;

use crate::by_hand::{ByHand, Byte, Pool};
use crate::shapes::{ParallelClone, RawResidue, Residue};

/// A copy per pointer is too slow to time beyond this many.
pub const MOST_POINTERS: usize = 100_000;

pub trait Shape:
    ReadBack
    + PartialEq
    + ByHand
    + ParallelClone
    + for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, RkyvError>>
    + rkyv::Archive<
        Archived: for<'a> CheckBytes<HighValidator<'a, RkyvError>>
                      + rkyv::Deserialize<Self, HighDeserializer<RkyvError>>,
    >
{
}

impl Shape for crate::shapes::Tiny {}
impl Shape for Vec<Residue> {}
impl Shape for Vec<crate::shapes::Overflow> {}
impl Shape for Vec<crate::shapes::Record> {}
impl Shape for crate::shapes::Columns {}
impl Shape for Vec<String> {}
impl Shape for crate::shapes::Node {}
impl Shape for crate::shapes::Skewed {}

/// Milliseconds. What needs a GPU, or was not asked for, is `None`.
#[derive(Default)]
pub struct Row {
    pub bytes: usize,
    pub upload: f64,
    pub read_into: f64,
    pub from_device: Option<f64>,
    pub link_up: Option<f64>,
    pub link_down: Option<f64>,
    pub per_pointer: Option<f64>,
    pub pointers: usize,
    pub hand_pool: Option<f64>,
    pub rkyv_up: Option<f64>,
    pub rkyv_down: Option<f64>,
    pub parallel_clone: Option<f64>,
}

pub struct Bench {
    pub device: Device,
    pub yardsticks: bool,
}

impl Bench {
    pub fn time<T: Shape>(&self, value: T) -> Result<Row> {
        let device = &self.device;
        let mut row = Row { bytes: value.device_size()?, ..Row::default() };
        row.upload = self.median(|| Ok(value.to_device(device)?))?;

        let dev = value.to_device(device)?;
        let mut back = T::from_device(&dev)?;
        ensure!(back == value, "from_device gave another value");
        row.read_into = self.median(|| Ok(dev.read_into(&mut back)?))?;
        ensure!(back == value, "read_into gave another value");
        drop(back);
        row.from_device = Some(self.median(|| Ok(T::from_device(&dev)?))?);

        if self.yardsticks {
            row.parallel_clone = Some(self.median(|| Ok(value.parallel_clone()))?);
        }
        if let Some(stream) = device.stream() {
            self.link(stream, &mut row)?;
            if self.yardsticks {
                self.by_hand(stream, &value, &mut row)?;
                self.rkyv(stream, &value, &mut row)?;
            }
        }
        Ok(row)
    }

    /// The same residues behind raw pointers, which have no `from_device` and no yardsticks of their own.
    pub fn time_raw(&self, mut residues: Vec<Residue>) -> Result<Row> {
        let expected = residues.clone();
        let raw: Vec<_> = residues.iter_mut().map(RawResidue::new).collect();
        let mut row = Row { bytes: raw.device_size()?, ..Row::default() };
        row.upload = self.median(|| Ok(raw.to_device(&self.device)?))?;
        let dev = raw.to_device(&self.device)?;
        // Scrambled, so that the check below fails if nothing is read.
        residues.iter_mut().for_each(|residue| residue.atoms.reverse());
        let mut raw: Vec<_> = residues.iter_mut().map(RawResidue::new).collect();
        row.read_into = self.median(|| Ok(dev.read_into(&mut raw)?))?;
        ensure!(residues == expected, "read_into gave another value");
        if let Some(stream) = self.device.stream() {
            self.link(stream, &mut row)?;
        }
        Ok(row)
    }

    fn link(&self, stream: &Arc<CudaStream>, row: &mut Row) -> Result<()> {
        // SAFETY: the copy into it comes before anything reads it.
        let mut pinned = unsafe { stream.context().alloc_pinned_with_flags::<u8>(row.bytes, 0) }?;
        let mut buffer = stream.alloc_zeros::<u8>(row.bytes)?;
        row.link_down = Some(self.median(|| Ok(stream.memcpy_dtoh(&buffer, &mut pinned)?))?);
        row.link_up = Some(self.median(|| Ok(stream.memcpy_htod(&pinned, &mut buffer)?))?);
        Ok(())
    }

    fn by_hand(&self, stream: &Arc<CudaStream>, value: &impl ByHand, row: &mut Row) -> Result<()> {
        let mut blocks = Vec::new();
        value.blocks(&mut blocks);
        row.pointers = blocks.len();
        blocks.truncate(MOST_POINTERS);
        let copy_each =
            || blocks.iter().map(|block| Ok(stream.clone_htod(*block)?)).collect::<Result<Vec<_>>>();
        row.per_pointer = Some(self.median(copy_each)?);

        let mut pool = Pool::default();
        pool.refill(value, 0);
        row.hand_pool = Some(self.median(|| {
            // SAFETY: the copy below fills it.
            let mut buffer = unsafe { stream.alloc::<Byte>(pool.bytes.len()) }?;
            pool.refill(value, buffer.device_ptr(stream).0);
            stream.memcpy_htod(&pool.bytes, &mut buffer)?;
            Ok(buffer)
        })?);
        Ok(())
    }

    fn rkyv<T: Shape>(&self, stream: &Arc<CudaStream>, value: &T, row: &mut Row) -> Result<()> {
        let mut bytes = AlignedVec::new();
        let mut upload = || {
            bytes.clear();
            bytes = rkyv::api::high::to_bytes_in::<_, RkyvError>(value, std::mem::take(&mut bytes))?;
            Ok(stream.clone_htod(bytes.as_slice())?)
        };
        row.rkyv_up = Some(self.median(&mut upload)?);

        let buffer = upload()?;
        bytes.fill(0);
        let mut download = || {
            stream.memcpy_dtoh(&buffer, bytes.as_mut_slice())?;
            stream.synchronize()?;
            Ok(rkyv::from_bytes::<T, RkyvError>(&bytes)?)
        };
        ensure!(download()? == *value, "rkyv gave another value");
        row.rkyv_down = Some(self.median(download)?);
        Ok(())
    }

    /// Warm, with results dropped outside the timing. Quick things are run more often.
    fn median<R>(&self, mut run: impl FnMut() -> Result<R>) -> Result<f64> {
        let mut once = || -> Result<f64> {
            self.device.synchronize()?;
            let start = Instant::now();
            let _result = run()?;
            self.device.synchronize()?;
            Ok(start.elapsed().as_secs_f64() * 1e3)
        };
        once()?;
        let mut times = Vec::new();
        while times.len() < 7 || (times.len() < 201 && times.iter().sum::<f64>() < 200.0) {
            times.push(once()?);
        }
        times.sort_by(f64::total_cmp);
        Ok(times[times.len() / 2])
    }
}
