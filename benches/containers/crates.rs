//! Other crates' containers. Each is timed beside rkyv on the same numbers in std's vector or map.

use std::collections::HashMap;
use std::hash::RandomState;
use std::ops::Range;

use anyhow::Result;
use marshal_runtime::{DeviceDeep, ReadBack};
use slotmap::{DefaultKey, DenseSlotMap, SecondaryMap, SlotMap};

use crate::common::operations::{Comparable, with_marshal, with_rkyv};
use crate::sweep::{Sweep, key, large, small};

macro_rules! comparable {
    ($($name:ident($map:ty);)*) => {$(
        #[derive(DeviceDeep)]
        struct $name($map);

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.0.len() == other.0.len() && self.0.iter().all(|(key, value)| other.0.get(key) == Some(value))
            }
        }
    )*};
}

comparable! {
    Slots(SlotMap<DefaultKey, u32>);
    Dense(DenseSlotMap<DefaultKey, u32>);
}

macro_rules! filled {
    ($map:ident, $numbers:expr) => {{
        let mut map = $map::new();
        $numbers.for_each(|number| _ = map.insert(number));
        map
    }};
}

fn entries<M: FromIterator<(u32, f32)>>(numbers: Range<u32>) -> M {
    numbers.map(|number| (key(number), number as f32)).collect()
}

impl Sweep {
    /// As `both`, with rkyv on what `twin` makes.
    fn beside<T, U>(&mut self, name: &str, make: fn(Range<u32>) -> T, twin: fn(Range<u32>) -> U) -> Result<()>
    where
        Vec<T>: ReadBack + PartialEq,
        Vec<U>: Comparable,
    {
        self.one_size(name, "one large", &[large()], make, twin)?;
        self.one_size(name, "many small", &Vec::from_iter(small()), make, twin)
    }

    fn one_size<T, U>(
        &mut self,
        name: &str,
        size: &str,
        rows: &[Range<u32>],
        make: fn(Range<u32>) -> T,
        twin: fn(Range<u32>) -> U,
    ) -> Result<()>
    where
        Vec<T>: ReadBack + PartialEq,
        Vec<U>: Comparable,
    {
        let (device, rows) = (&self.device.clone(), || rows.iter().cloned());
        self.row(name, size, || {
            let ours = with_marshal(device, &Vec::from_iter(rows().map(make)))?;
            Ok((ours.map(Some), with_rkyv(device, &Vec::from_iter(rows().map(twin)))?))
        })
    }
}

pub fn time(sweep: &mut Sweep) -> Result<()> {
    let (vector, map) = (Vec::<u32>::from_iter, entries::<HashMap<_, _>>);
    let rows = Vec::from_iter(small());
    sweep.one_size("ArrayVec", "many small", &rows, arrayvec::ArrayVec::<u32, 6>::from_iter, vector)?;
    sweep.beside("Bytes", |numbers| bytes::Bytes::from_iter(numbers.flat_map(u32::to_le_bytes)), vector)?;
    sweep.beside("hashbrown", entries::<hashbrown::HashMap<_, _, RandomState>>, map)?;
    sweep.beside("DVector", |numbers| nalgebra::DVector::from_vec(numbers.collect()), vector)?;
    sweep.beside("Array1", ndarray::Array1::from_iter, vector)?;
    // A slot also has a version.
    let slots = |numbers: Range<u32>| Vec::from_iter(numbers.map(|number| (1u32, Some(number))));
    sweep.beside("SlotMap", |numbers| Slots(filled!(SlotMap, numbers)), slots)?;
    sweep.beside("DenseSlotMap", |numbers| Dense(filled!(DenseSlotMap, numbers)), slots)?;
    sweep.beside("SecondaryMap", |numbers| SecondaryMap::from_iter(filled!(SlotMap, numbers)), slots)
}
