//! Times every container and attribute beside rkyv, as one large instance and as a million small ones.
//!
//! `cargo bench -p marshal-benches --bench containers -- [--threads N] [CONTAINER]...`

#[path = "../common/mod.rs"]
mod common;
mod crates;
mod sweep;
mod twins;
mod wrappers;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ffi::CString;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use marshal_runtime::Device;

use common::operations::OPERATIONS;
use common::table::{figure, heading, table};
use sweep::{Sweep, key, letters};
use wrappers::*;

impl Sweep {
    fn containers(&mut self) -> Result<()> {
        self.both("Vec", Vec::from_iter)?;
        self.both("Box<[T]>", Box::<[u32]>::from_iter)?;
        self.both("VecDeque", VecDeque::from_iter)?;
        self.both("Cow<[T]>", |numbers| Copied(numbers.collect()))?;
        self.both("String", letters)?;
        self.both("CString", |numbers| CString::new(letters(numbers)).expect("no letter is NUL"))?;
        self.both("Option<Vec>", |numbers| (numbers.start % 3 < 2).then(|| Vec::from_iter(numbers)))?;
        self.both("enum", Either::new)?;
        self.both("Mutex<Vec>", |numbers| Locked(Vec::from_iter(numbers).into()))?;
        self.both("Arc<[T]>", Arc::<[u32]>::from_iter)?;
        self.both("Arc<str>", |numbers| Arc::<str>::from(letters(numbers)))?;
        self.both("BTreeMap", |numbers| BTreeMap::from_iter(numbers.map(|n| (key(n), n as f32))))?;
        self.both("BTreeSet", |numbers| BTreeSet::from_iter(numbers.map(key)))?;
        self.both("HashMap", |numbers| HashMap::<_, _>::from_iter(numbers.map(|n| (key(n), n as f32))))?;
        self.both("HashSet", |numbers| HashSet::<_>::from_iter(numbers.map(key)))?;
        self.both("IndexMap", |numbers| {
            indexmap::IndexMap::<_, _>::from_iter(numbers.map(|n| (key(n), n as f32)))
        })?;
        self.both("SmallVec", smallvec::SmallVec::<[u32; 4]>::from_iter)?;
        self.many(
            "Result",
            |numbers| if numbers.start % 3 < 2 { Ok(numbers.end) } else { Err(letters(numbers)) },
        )?;
        self.many("Box", |numbers| Box::new([numbers.start; 4]))?;
        self.many("Arc", |numbers| Arc::new([numbers.start; 4]))?;
        self.many("Arc, held twice", |numbers| {
            let shared = Arc::new([numbers.start; 4]);
            (shared.clone(), shared)
        })?;
        self.many("Weak", |numbers| Watched::new(numbers.start))?;
        self.many("Range", |numbers| (numbers.start..=numbers.end, numbers))
    }

    fn attributes(&mut self) -> Result<()> {
        self.both("skip", |numbers| Skipping { values: numbers.collect(), cache: 0 })?;
        self.both("upload_only", |numbers| Uploaded {
            input: numbers.clone().collect(),
            output: numbers.collect(),
        })?;
        self.both("soa", |numbers| Columns { points: numbers.map(Point::new).collect() })?;
        self.both("capacity", |numbers| Buffer {
            room: 2 * numbers.len() as u32,
            values: numbers.collect(),
        })?;
        self.both("len", |numbers| Counted { count: numbers.len() as u32, values: numbers.collect() })?;
        self.both("until", |numbers| Terminated { values: numbers.chain([u32::MAX]).collect() })?;
        self.both("rows", Rows::new)?;
        self.both("sequence", |numbers| Listed(numbers.collect()))?;
        self.both("pod", |numbers| Bits(numbers.collect()))?;
        self.both("remote", |numbers| Described(numbers.map(|n| n..n + 1).collect()))?;
        self.both("with", |numbers| Adapted { text: letters(numbers) })
    }
}

fn main() -> Result<()> {
    let mut sweep = Sweep { device: Device::auto()?, chosen: Vec::new(), ratios: Vec::new() };
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            // Cargo adds this.
            "--bench" => {}
            "--threads" => {
                let threads = arguments.next().and_then(|threads| threads.parse().ok());
                sweep.device = sweep.device.with_threads(threads.context("--threads takes a number")?);
            }
            _ => sweep.chosen.push(argument),
        }
    }
    println!("device: {}; milliseconds, marshal / rkyv", sweep.device);
    heading(&[&["container", "instances"], &OPERATIONS[..]].concat(), 2);
    sweep.containers()?;
    sweep.attributes()?;
    twins::time(&mut sweep)?;
    crates::time(&mut sweep)?;
    ensure!(!sweep.ratios.is_empty(), "no container's name starts with one of {:?}", sweep.chosen);

    sweep.ratios.sort_by(|a, b| b.0.total_cmp(&a.0));
    let worst = sweep.ratios.into_iter().take(5).map(|(ratio, name)| vec![name, figure(Some(ratio))]);
    table(&["the worst five", "x rkyv"], &Vec::from_iter(worst));
    Ok(())
}
