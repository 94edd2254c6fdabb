//! Times uploads and reads of every shape against the other ways to do them.
//!
//! `cargo bench --bench transfer -- [--threads N] [--marshal-only] [SHAPE | memory]...`

mod by_hand;
mod memory;
mod report;
mod shapes;
mod timing;

use anyhow::{Context, Result, ensure};
use marshal_runtime::Device;

use timing::{Bench, Row};

type Case = (&'static str, fn(&Bench) -> Result<Row>);

const SHAPES: [Case; 11] = [
    ("tiny", |bench| bench.time(shapes::tiny())),
    ("protein-small", |bench| bench.time(shapes::protein(100, 1000..=1000))),
    ("overflow", |bench| bench.time(shapes::overflow())),
    ("protein-large", |bench| bench.time(shapes::protein(2000, 1000..=3000))),
    ("flat", |bench| bench.time(shapes::flat())),
    ("flat, as soa", |bench| bench.time(shapes::Columns { records: shapes::flat() })),
    ("residues", |bench| bench.time(shapes::protein(1_000_000, 4..=14))),
    ("residues, raw", |bench| bench.time_raw(shapes::protein(1_000_000, 4..=14))),
    ("strings", |bench| bench.time(shapes::strings())),
    ("tree", |bench| bench.time(shapes::tree())),
    ("skewed", |bench| bench.time(shapes::skewed())),
];

fn main() -> Result<()> {
    let mut bench = Bench { device: Device::auto()?, yardsticks: true };
    let mut chosen = Vec::new();
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            // Cargo adds this.
            "--bench" => {}
            "--marshal-only" => bench.yardsticks = false,
            "--threads" => {
                let threads = arguments.next().and_then(|threads| threads.parse().ok());
                bench.device = bench.device.with_threads(threads.context("--threads takes a number")?);
            }
            name => {
                let known = name == "memory" || SHAPES.iter().any(|(shape, _)| shape.starts_with(name));
                ensure!(known, "`{name}` is neither an option, `memory`, nor the start of a shape's name");
                chosen.push(argument);
            }
        }
    }
    let wanted = |name: &str| chosen.is_empty() || chosen.iter().any(|start| name.starts_with(start));

    println!("device: {}", bench.device);
    // First, so that the ring is not yet pinned and freed memory hides nothing.
    if wanted("memory") {
        memory::measure(&bench.device)?;
    }
    let rows = SHAPES.iter().filter(|(name, _)| wanted(name)).map(|(name, time)| Ok((*name, time(&bench)?)));
    report::print(&rows.collect::<Result<Vec<_>>>()?);
    Ok(())
}
