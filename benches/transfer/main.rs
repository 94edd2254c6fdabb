//! Times uploads and reads of every shape against the other ways to do them, in milliseconds.
//!
//! `cargo bench -p marshal-benches --bench transfer -- [--threads N] [--marshal-only] [SHAPE | memory | moving | living | tenfold]...`

mod by_hand;
#[path = "../common/mod.rs"]
mod common;
mod compare;
mod irregular;
mod living;
mod memory;
mod moving;
mod report;
mod scaling;
mod shuffle;

use anyhow::{Context, Result, ensure};

use common::shapes;
use compare::{Bench, Row};
use report::Target;

type Case = (&'static str, Target, fn(&Bench) -> Result<Row>);

const SHAPES: [Case; 18] = [
    ("tiny", Target::Tiny, |bench| bench.time(shapes::tiny())),
    ("protein-small", Target::Small(2.5, 2.5), |bench| bench.time(shapes::protein(100, 1000..=1000))),
    ("overflow", Target::Small(2.5, 2.5), |bench| bench.time(shapes::overflow())),
    ("protein-large", Target::Large(1.25, 1.4), |bench| bench.time(shapes::protein(2000, 1000..=3000))),
    ("flat", Target::Large(1.25, 1.4), |bench| bench.time(shapes::flat(1))),
    ("residues", Target::Large(1.5, 2.0), |bench| bench.time(shapes::protein(1_000_000, 4..=14))),
    ("strings", Target::Large(2.5, 3.0), |bench| bench.time(shapes::strings(1))),
    ("tree", Target::Linked(2.5, 3.0, 10.0), |bench| bench.time(shapes::tree(1))),
    ("skewed", Target::Large(1.5, 2.0), |bench| bench.time(shapes::skewed(1))),
    ("arcs", Target::Linked(10.0, 15.0, 3.0), |bench| bench.time_beside_rkyv(&irregular::arcs())),
    ("table", Target::Map, |bench| bench.time_map(irregular::table())),
    ("index", Target::Map, |bench| bench.time_map(irregular::index())),
    ("forest", Target::Irregular(3.5, 3.0), |bench| bench.time_beside_rkyv(&irregular::forest())),
    ("graph", Target::Irregular(2.75, 2.4), |bench| bench.time_beside_rkyv(&irregular::graph())),
    ("scattered-residues", Target::None, |bench| {
        bench.time_scattered(shapes::scattered_residues, |all| shapes::reverse_atoms(all))
    }),
    ("scattered-tree", Target::None, |bench| {
        bench.time_scattered(shapes::scattered_tree, shapes::reverse_bounds)
    }),
    ("soa-flat", Target::None, |bench| bench.time(shapes::Columns { records: shapes::flat(1) })),
    ("raw-residues", Target::None, |bench| bench.time_raw(shapes::protein(1_000_000, 4..=14))),
];

const EXTRAS: [&str; 4] = ["memory", "moving", "living", "tenfold"];

fn main() -> Result<()> {
    let (mut threads, mut yardsticks, mut chosen) = (None, true, Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            // Cargo adds this.
            "--bench" => {}
            "--marshal-only" => yardsticks = false,
            "--threads" => {
                threads = Some(
                    arguments
                        .next()
                        .and_then(|threads| threads.parse().ok())
                        .context("--threads takes a number")?,
                )
            }
            start => {
                let mut names = SHAPES.iter().map(|(name, ..)| name).chain(&EXTRAS);
                ensure!(
                    names.any(|name| name.starts_with(start)),
                    "`{start}` is no option, and starts no shape's name nor one of {EXTRAS:?}"
                );
                chosen.push(argument);
            }
        }
    }
    let wanted = |name: &str| chosen.is_empty() || chosen.iter().any(|start| name.starts_with(start));
    let bench = Bench { device: Bench::new_device(threads)?, threads, yardsticks };

    println!("device: {}", bench.device);
    // First, so that the ring is not yet pinned and freed memory hides nothing.
    if wanted("memory") {
        memory::measure(&bench.device)?;
    }
    let shapes = SHAPES.iter().filter(|(name, ..)| wanted(name));
    let rows = shapes.map(|(name, target, time)| Ok((*name, *target, time(&bench)?)));
    report::print(rows)?;
    if wanted("moving") {
        moving::measure(&bench)?;
    }
    if wanted("living") {
        living::measure(&bench.device)?;
    }
    if wanted("tenfold") {
        scaling::tenfold(&bench.device)?;
    }
    Ok(())
}
