//! Times one container at a time, and keeps its ratios to rkyv.

use std::ops::Range;

use anyhow::Result;
use marshal_runtime::Device;

use crate::common::operations::{Comparable, OPERATIONS, Times, with_marshal, with_rkyv};
use crate::common::table::{figure, line};

/// Makes a container from the numbers in a range.
type Make<T> = fn(Range<u32>) -> T;

pub fn large() -> Range<u32> {
    0..4_000_000
}

pub fn small() -> impl Iterator<Item = Range<u32>> {
    (0..1_000_000).map(|first| first..first + 2 + key(first) % 5)
}

/// Distinct keys in no order.
pub fn key(number: u32) -> u32 {
    number.wrapping_mul(0x9e37_79b9)
}

pub fn letters(numbers: Range<u32>) -> String {
    numbers.map(|number| char::from(b'a' + (key(number) % 26) as u8)).collect()
}

pub struct Sweep {
    pub device: Device,
    pub chosen: Vec<String>,
    /// Each row's time over rkyv's, and its name.
    pub ratios: Vec<(f64, String)>,
}

impl Sweep {
    pub fn both<T: Comparable>(&mut self, name: &str, make: Make<T>) -> Result<()>
    where
        Vec<T>: Comparable,
    {
        self.time(name, "one large", || make(large()))?;
        self.many(name, make)
    }

    pub fn many<T>(&mut self, name: &str, make: Make<T>) -> Result<()>
    where
        Vec<T>: Comparable,
    {
        self.time(name, "many small", || Vec::from_iter(small().map(make)))
    }

    fn time<T: Comparable>(&mut self, name: &str, size: &str, make: impl FnOnce() -> T) -> Result<()> {
        let device = &self.device.clone();
        self.row(name, size, || {
            let value = make();
            Ok((with_marshal(device, &value)?.map(Some), with_rkyv(device, &value)?))
        })
    }

    /// `time` gives marshal's times, for the operations that the type has, and rkyv's.
    pub fn row(
        &mut self,
        name: &str,
        size: &str,
        time: impl FnOnce() -> Result<([Option<f64>; 4], Times)>,
    ) -> Result<()> {
        if !self.chosen.is_empty() && !self.chosen.iter().any(|start| name.starts_with(start)) {
            return Ok(());
        }
        let ((ours, theirs), mut cells) = (time()?, vec![format!("`{name}`"), size.to_owned()]);
        for ((ours, theirs), operation) in ours.into_iter().zip(theirs).zip(OPERATIONS) {
            cells.push(format!("{} / {}", figure(ours), figure(Some(theirs))));
            self.ratios.extend(ours.map(|ours| (ours / theirs, format!("`{name}`, {size}, `{operation}`"))));
        }
        line(&cells);
        Ok(())
    }
}
