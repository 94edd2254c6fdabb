//! The values that are timed: seeded contents, every `Vec` and `Box` its own heap block.

use std::ops::RangeInclusive;

use fastrand::Rng;
use marshal_runtime::DeviceDeep;
use rayon::prelude::*;
use rkyv::{Archive, Deserialize, Serialize};

#[derive(DeviceDeep, Clone, Copy, PartialEq, Archive, Serialize, Deserialize)]
#[repr(C)]
pub struct Atom {
    serial: i32,
    name: [u8; 5],
    coord: [f32; 4],
    occupancy: f32,
    temp_factor: f32,
    charge: f32,
}

#[derive(DeviceDeep, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Residue {
    pub name: [u8; 4],
    pub chain: [u8; 2],
    pub number: [u8; 6],
    pub code: [u8; 2],
    pub nc: i32,
    pub atoms: Vec<Atom>,
}

#[derive(DeviceDeep)]
pub struct RawResidue {
    names: [u8; 14],
    nc: i32,
    size: i32,
    #[device(unsafe(len = size))]
    atoms: *mut Atom,
}

// SAFETY: the benchmark leaves the atoms alone while it holds their `RawResidue`.
unsafe impl Send for RawResidue {}
// SAFETY: as above.
unsafe impl Sync for RawResidue {}

impl RawResidue {
    pub fn new(Residue { nc, atoms, .. }: &mut Residue) -> Self {
        Self { names: [b'A'; 14], nc: *nc, size: atoms.len() as i32, atoms: atoms.as_mut_ptr() }
    }
}

#[derive(DeviceDeep, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Tiny {
    pub a: Vec<f32>,
    pub b: Vec<u32>,
    pub c: Vec<u8>,
}

#[derive(DeviceDeep, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Overflow {
    pub counters: Vec<u32>,
    pub part_no: i32,
}

#[derive(DeviceDeep, Clone, Copy, PartialEq, Archive, Serialize, Deserialize)]
#[repr(C)]
pub struct Record {
    i: i32,
    l: [f32; 1000],
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Columns {
    #[device(soa)]
    pub records: Vec<Record>,
}

#[derive(DeviceDeep, Clone, PartialEq, Archive, Serialize, Deserialize)]
#[rkyv(serialize_bounds(__S: rkyv::ser::Writer + rkyv::ser::Allocator))]
#[rkyv(deserialize_bounds(__D::Error: rkyv::rancor::Source))]
#[rkyv(bytecheck(bounds(__C: rkyv::validation::ArchiveContext, __C::Error: rkyv::rancor::Source)))]
pub struct Node {
    pub bounds: [f32; 6],
    #[rkyv(omit_bounds)]
    pub left: Option<Box<Node>>,
    #[rkyv(omit_bounds)]
    pub right: Option<Box<Node>>,
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Skewed {
    pub groups: Vec<Vec<Vec<u8>>>,
}

fn bytes(random: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    random.fill(&mut bytes);
    bytes
}

pub fn tiny() -> Tiny {
    let mut random = Rng::with_seed(1);
    Tiny {
        a: (0..100).map(|_| random.f32()).collect(),
        b: (0..100).map(|_| random.u32(..)).collect(),
        c: bytes(&mut random, 176),
    }
}

pub fn protein(residues: usize, atoms: RangeInclusive<usize>) -> Vec<Residue> {
    let mut random = Rng::with_seed(2);
    let residue = |nc| {
        let atoms = (0..random.usize(atoms.clone())).map(|_| Atom {
            serial: random.i32(..),
            name: *b"CA\0\0\0",
            coord: [random.f32(), random.f32(), random.f32(), 1.0],
            occupancy: 1.0,
            temp_factor: random.f32(),
            charge: 0.0,
        });
        Residue {
            name: *b"GLY\0",
            chain: *b"A\0",
            number: *b"1234A\0",
            code: *b"G\0",
            nc,
            atoms: atoms.collect(),
        }
    };
    (0..residues as i32).map(residue).collect()
}

pub fn overflow() -> Vec<Overflow> {
    let mut random = Rng::with_seed(3);
    (0..100)
        .map(|part_no| Overflow { counters: (0..25_000).map(|_| random.u32(..)).collect(), part_no })
        .collect()
}

pub fn flat(times: usize) -> Vec<Record> {
    let mut random = Rng::with_seed(4);
    (0..100_000 * times as i32).map(|i| Record { i, l: std::array::from_fn(|_| random.f32()) }).collect()
}

pub fn strings(times: usize) -> Vec<String> {
    let mut random = Rng::with_seed(5);
    (0..4_000_000 * times)
        .map(|_| (0..random.usize(4..=40)).map(|_| random.alphanumeric()).collect())
        .collect()
}

const TREE_NODES: usize = (1 << 22) - 1;

pub fn tree(times: usize) -> Node {
    fn grow(random: &mut Rng, nodes: usize) -> Node {
        let bounds = std::array::from_fn(|_| random.f32());
        let mut child = |nodes| (nodes > 0).then(|| Box::new(grow(random, nodes)));
        Node { bounds, left: child(nodes / 2), right: child((nodes - 1) / 2) }
    }
    grow(&mut Rng::with_seed(6), TREE_NODES * times)
}

/// The tree, with its boxes allocated in a shuffled order.
pub fn scattered_tree() -> Node {
    fn link(spare: &mut Vec<Option<Box<Node>>>, nodes: usize) -> Option<Box<Node>> {
        let mut node = (nodes > 0).then(|| spare.pop())???;
        (node.left, node.right) = (link(spare, nodes / 2), link(spare, nodes / 2));
        Some(node)
    }
    let mut random = Rng::with_seed(6);
    let leaf =
        |_| Some(Box::new(Node { bounds: std::array::from_fn(|_| random.f32()), left: None, right: None }));
    let mut spare: Vec<_> = (0..TREE_NODES).map(leaf).collect();
    random.shuffle(&mut spare);
    *link(&mut spare, TREE_NODES).expect("there are nodes")
}

/// The residues, with their atoms allocated in a shuffled order.
pub fn scattered_residues() -> Vec<Residue> {
    let mut residues = protein(1_000_000, 4..=14);
    Rng::with_seed(2).shuffle(&mut residues);
    residues
}

pub fn reverse_atoms(residues: &mut [Residue]) {
    residues.iter_mut().for_each(|residue| residue.atoms.reverse());
}

pub fn reverse_bounds(node: &mut Node) {
    node.bounds.reverse();
    node.left.iter_mut().chain(&mut node.right).for_each(|child| reverse_bounds(child));
}

/// A list whose drop and comparison do not recurse.
#[derive(DeviceDeep)]
pub struct List {
    value: usize,
    next: Option<Box<List>>,
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        let values = |list| {
            std::iter::successors(Some(list), |node: &&List| node.next.as_deref()).map(|node| node.value)
        };
        values(self).eq(values(other))
    }
}

impl Drop for List {
    fn drop(&mut self) {
        while let Some(mut next) = self.next.take() {
            self.next = next.next.take();
        }
    }
}

pub fn list(times: usize) -> List {
    (1..1_000_000 * times)
        .fold(List { value: 0, next: None }, |next, value| List { value, next: Some(Box::new(next)) })
}

pub fn skewed(times: usize) -> Skewed {
    let mut random = Rng::with_seed(7);
    let uneven =
        (0..1001).map(|row| bytes(&mut random, if row == 500 { 200_000_000 * times } else { 100 })).collect();
    let even = (0..1_000_000 * times).map(|_| bytes(&mut random, 100)).collect();
    Skewed { groups: vec![uneven, even, Vec::new()] }
}

/// Cloning on all cores: the floor for building a fresh value.
pub trait ParallelClone {
    fn parallel_clone(&self) -> Self;
}

impl<T: Clone + Send + Sync> ParallelClone for Vec<T> {
    fn parallel_clone(&self) -> Self {
        self.par_iter().cloned().collect()
    }
}

impl ParallelClone for Tiny {
    fn parallel_clone(&self) -> Self {
        self.clone()
    }
}

impl ParallelClone for Columns {
    fn parallel_clone(&self) -> Self {
        Self { records: self.records.parallel_clone() }
    }
}

impl ParallelClone for Node {
    fn parallel_clone(&self) -> Self {
        fn split(node: &Node, levels: u32) -> Node {
            if levels == 0 {
                return node.clone();
            }
            let clone =
                |child: &Option<Box<Node>>| child.as_ref().map(|child| Box::new(split(child, levels - 1)));
            let (left, right) = rayon::join(|| clone(&node.left), || clone(&node.right));
            Node { bounds: node.bounds, left, right }
        }
        split(self, 8)
    }
}

impl ParallelClone for Skewed {
    fn parallel_clone(&self) -> Self {
        let row = |row: &Vec<u8>| if row.len() > 1 << 20 { row.parallel_clone() } else { row.clone() };
        Self { groups: self.groups.par_iter().map(|rows| rows.par_iter().map(row).collect()).collect() }
    }
}
