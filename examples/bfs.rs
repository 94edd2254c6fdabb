//! A breadth-first search over adjacency lists, with a frontier that kernels push to.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use marshal_runtime::{Device, DeviceDeep, Program};

const NODES: u32 = 200_000;
const UNREACHED: u32 = u32::MAX;

#[derive(DeviceDeep)]
struct Graph {
    neighbours: Vec<Vec<u32>>,
    distance: Vec<u32>,
    rounds: u32,
    #[device(capacity = neighbours.len())]
    frontier: Vec<u32>,
    #[device(capacity = neighbours.len())]
    next: Vec<u32>,
}

fn main() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let neighbours: Vec<Vec<u32>> =
        (0..NODES).map(|node| (0..1 + node % 5).map(|_| random.u32(..NODES)).collect()).collect();
    let distance: Vec<_> = (0..NODES).map(|node| if node == 0 { 0 } else { UNREACHED }).collect();
    let expected = search_on_the_cpu(&neighbours, distance.clone());

    let device = Device::auto()?;
    let program = Program::new(include_str!("../kernels/bfs.cu"));
    let expand = program.kernel::<(*mut Graph,)>(&device, "expand")?;
    let advance = program.kernel::<(*mut Graph,)>(&device, "advance")?;

    // The host's graph is dropped here: the device has all of it.
    let mut dev =
        Graph { neighbours, distance, rounds: 0, frontier: vec![0], next: vec![] }.to_device(&device)?;
    while let frontier @ 1.. = dev.field(|graph| graph.frontier())?.len() {
        // SAFETY: `expand` writes only through atomics and `push`, and `advance` on one thread.
        unsafe {
            expand.launch_n(frontier, (&mut dev,))?;
            advance.launch_n(1, (&mut dev,))?;
        }
    }

    let graph = Graph::from_device(&dev)?;
    let reached = || expected.iter().filter(|&&distance| distance != UNREACHED);
    ensure!(graph.distance == expected, "the distances differ from the CPU's");
    ensure!(reached().max() == Some(&(graph.rounds - 1)), "the rounds differ from the CPU's");
    println!("device: {device}");
    println!("reached {} nodes in {} rounds", reached().count(), graph.rounds);
    println!("distances checked: {}", graph.distance.len());
    Ok(())
}

fn search_on_the_cpu(neighbours: &[Vec<u32>], mut distance: Vec<u32>) -> Vec<u32> {
    let mut queue = VecDeque::from([0]);
    while let Some(node) = queue.pop_front() {
        for neighbour in neighbours[node].iter().map(|&neighbour| neighbour as usize) {
            if distance[neighbour] == UNREACHED {
                distance[neighbour] = distance[node] + 1;
                queue.push_back(neighbour);
            }
        }
    }
    distance
}
