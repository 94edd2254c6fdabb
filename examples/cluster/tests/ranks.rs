//! Runs the example, and this test itself, with `mpirun`. On a GPU it also sends over NCCL, and more than 2 GiB.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use marshal_runtime::cudarc::nccl::{Comm, Id};
use marshal_runtime::{Communicator, Device, DeviceDeep, DevicePointer, Error, OnDevice, Placement, mpi};

type Rows = BTreeMap<String, Vec<u64>>;

/// Another for each `seed`, of about so many `bytes`.
fn rows(seed: usize, bytes: usize) -> Rows {
    let row = |number: usize| {
        (
            format!("row {number}"),
            Vec::from_iter((0..bytes as u64 / 80).map(|i| i * seed as u64 + number as u64)),
        )
    };
    (0..10).map(row).collect()
}

/// More than one message takes.
const TWO_CHUNKS: usize = 33 << 20;
const PAST_31_BITS: usize = 2200 << 20;

fn main() -> Result<()> {
    if env::var_os("OMPI_COMM_WORLD_RANK").is_some() {
        return as_a_rank();
    }
    mpirun(2, &env::var_os("CLUSTER_EXAMPLE").unwrap_or(env!("CARGO_BIN_EXE_cluster").into()))?;
    mpirun(3, &env::current_exe()?)?;
    match Device::auto()? {
        device if device.is_gpu() => nccl_sends_to_itself(&device),
        _ => {
            println!("left out for want of a GPU: NCCL, and more than 2 GiB");
            Ok(())
        }
    }
}

fn mpirun(ranks: usize, program: &impl AsRef<Path>) -> Result<()> {
    let mut command = Command::new("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe", "--timeout", "400", "-n", &ranks.to_string()]);
    let status = command.arg(program.as_ref()).status().context("starting mpirun")?;
    ensure!(status.success(), "{} failed", program.as_ref().display());
    Ok(())
}

fn as_a_rank() -> Result<()> {
    let universe = mpi::initialize().context("MPI has been started before")?;
    let (world, device) = (universe.world(), Device::auto()?);
    let mut ranks = Communicator::mpi(&device, &world)?;
    values_of_other_sizes_go_round_a_ring(&mut ranks, TWO_CHUNKS)?;
    a_broadcast_of_another_type_fails_on_that_rank_alone(&mut ranks)?;
    a_value_that_cannot_be_sent_fails_on_both_sides(&mut ranks)?;
    a_rank_that_would_never_answer_is_refused(&mut ranks)?;
    values_of_other_sizes_go_round_a_ring(
        &mut Communicator::mpi(&device.with_placement(Placement::Separate), &world)?,
        800,
    )?;
    // SAFETY: the host device's addresses are ordinary ones, which any MPI takes.
    let mut in_place = unsafe { Communicator::cuda_aware_mpi(&Device::host(), &world) }?;
    values_of_other_sizes_go_round_a_ring(&mut in_place, 8000)?;
    if device.is_gpu() {
        a_value_can_be_past_31_bits(&mut ranks)?;
    }
    println!("{ranks:?} has passed");
    Ok(())
}

#[track_caller]
fn fails<T>(outcome: marshal_runtime::Result<T>, words: &str) {
    let message = outcome.err().expect(words).to_string();
    assert!(message.contains(words), "expected {words:?} in: {message}");
}

fn values_of_other_sizes_go_round_a_ring(ranks: &mut Communicator, most_bytes: usize) -> Result<()> {
    let (rank, size) = (ranks.rank(), ranks.size());
    let (value, previous) = (|rank| rows(rank, most_bytes >> (8 * rank)), (rank + size - 1) % size);
    let received =
        ranks.send_receive(&value(rank).to_device(ranks.device())?, (rank + 1) % size, previous)?;
    ensure!(Rows::from_device(&received)? == value(previous));
    Ok(())
}

fn a_broadcast_of_another_type_fails_on_that_rank_alone(ranks: &mut Communicator) -> Result<()> {
    let value = rows(7, 100_000);
    match ranks.rank() {
        0 => fails(ranks.receive_broadcast::<Vec<u64>>(1), "from rank 1, it holds another type"),
        1 => ranks.broadcast(&value.to_device(ranks.device())?)?,
        _ => ensure!(Rows::from_device(&ranks.receive_broadcast(1)?)? == value),
    }
    Ok(())
}

fn a_value_that_cannot_be_sent_fails_on_both_sides(ranks: &mut Communicator) -> Result<()> {
    if ranks.rank() == 0 {
        let outcome = ranks.broadcast(&DevicePointer::<u8>::new(4096).to_device(ranks.device())?);
        ensure!(matches!(outcome, Err(Error::NotPortable { .. })));
        fails(ranks.broadcast(&1u8.to_device(&Device::host())?), "another `Device`");
    } else {
        fails(ranks.receive_broadcast::<DevicePointer<u8>>(0), "rank 0 could not send");
        fails(ranks.receive_broadcast::<u8>(0), "rank 0 could not send");
    }
    Ok(())
}

fn a_rank_that_would_never_answer_is_refused(ranks: &mut Communicator) -> Result<()> {
    let (rank, dev) = (ranks.rank(), 5u8.to_device(ranks.device())?);
    fails(ranks.send(&dev, ranks.size()), "there is no rank");
    fails(ranks.receive::<u8>(rank), "would wait for itself");
    ensure!(u8::from_device(&ranks.send_receive(&dev, rank, rank)?)? == 5);
    Ok(())
}

fn a_value_can_be_past_31_bits(ranks: &mut Communicator) -> Result<()> {
    let value = rows(3, PAST_31_BITS);
    let dev: OnDevice<Rows> = match ranks.rank() {
        0 => value
            .to_device(ranks.device())
            .and_then(|dev| ranks.broadcast(&dev).and_then(|()| ranks.receive(1)))?,
        1 => ranks.receive_broadcast(0).and_then(|dev| ranks.send(&dev, 0).map(|()| dev))?,
        _ => ranks.receive_broadcast(0)?,
    };
    ensure!(Rows::from_device(&dev)? == value);
    Ok(())
}

/// NCCL allows one rank for each GPU.
fn nccl_sends_to_itself(device: &Device) -> Result<()> {
    let own = device.stream().context("it is a GPU")?;
    for stream in [own.clone(), own.context().new_stream()?] {
        let comm = Id::new().and_then(|id| Comm::from_rank(stream, 0, 1, id));
        let comm = comm.map_err(|error| anyhow::anyhow!("starting NCCL: {:?}", error.0))?;
        fails(Communicator::nccl(&Device::host(), &comm), "needs a GPU");
        let mut ranks = Communicator::nccl(device, &comm)?;
        for bytes in [80, TWO_CHUNKS, PAST_31_BITS] {
            values_of_other_sizes_go_round_a_ring(&mut ranks, bytes)?;
        }
        let dev = rows(1, 800).to_device(device)?;
        fails(ranks.send_receive::<_, Vec<u64>>(&dev, 0, 0), "another type");
        ranks.broadcast(&dev)?;
        a_value_that_cannot_be_sent_fails_on_both_sides(&mut ranks)?;
        a_rank_that_would_never_answer_is_refused(&mut ranks)?;
    }
    println!("NCCL has passed");
    Ok(())
}
