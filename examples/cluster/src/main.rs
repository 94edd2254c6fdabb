//! Rank 0 broadcasts a model, every rank searches its own part of a text with it, and rank 0 gathers the hits.
//!
//! `cargo build && mpirun -n 2 target/debug/cluster`

use anyhow::{Context, Result, ensure};
use marshal_runtime::{Communicator, Device, DeviceDeep, OnDevice, Program, mpi};

#[derive(DeviceDeep)]
struct Model {
    words: Vec<String>,
}

/// Where one word starts in the text.
#[derive(DeviceDeep, Clone, Default)]
struct Hits {
    #[device(capacity = 1000)]
    positions: Vec<u32>,
}

const SEARCH: &str = r#"
    __global__ void search(const Model* model, const marshal::Str* text, unsigned first, unsigned step,
                           marshal::Slice<Hits>* hits) {
        unsigned at = first + (blockIdx.x * blockDim.x + threadIdx.x) * step;
        for (unsigned number = 0; number < model->words.size(); number++) {
            const marshal::Str& word = model->words[number];
            bool is_here = at + word.size() <= text->size();
            for (unsigned i = 0; is_here && i < word.size(); i++) is_here = (*text)[at + i] == word[i];
            if (is_here) (*hits)[number].positions.push(at);
        }
    }"#;

const WORDS: [&str; 4] = ["GATTACA", "TAG", "CAT", "CCCC"];

fn main() -> Result<()> {
    let universe = mpi::initialize().context("MPI has been started before")?;
    let (world, device) = (universe.world(), Device::auto()?);
    let mut ranks = Communicator::mpi(&device, &world)?;

    let model: OnDevice<Model> = if ranks.rank() == 0 {
        let model = Model { words: WORDS.map(String::from).into() }.to_device(&device)?;
        ranks.broadcast(&model)?;
        model
    } else {
        ranks.receive_broadcast(0)?
    };

    let text = "GATTACATAGCATG".repeat(100) + "TAG";
    let mut hits = vec![Hits::default(); WORDS.len()].to_device(&device)?;
    let search = Program::new(SEARCH)
        .kernel::<(*const Model, *const String, u32, u32, *mut Vec<Hits>)>(&device, "search")?;
    let (first, step) = (ranks.rank() as u32, ranks.size() as u32);
    // SAFETY: the threads write only through `push`, which is atomic.
    unsafe { search.launch_n(text.len(), (&model, &text.to_device(&device)?, first, step, &mut hits)) }?;
    if ranks.rank() > 0 {
        return Ok(ranks.send(&hits, 0)?);
    }

    let mut all = vec![Vec::from_device(&hits)?];
    for rank in 1..ranks.size() {
        all.push(Vec::from_device(&ranks.receive(rank)?)?);
    }
    for (number, word) in WORDS.into_iter().enumerate() {
        let counts: Vec<_> = all.iter().map(|hits| hits[number].positions.len()).collect();
        println!("{word}: {counts:?} hits on each rank");
        ensure!(counts.iter().sum::<usize>() == text.matches(word).count(), "the host finds another number");
    }
    Ok(())
}
