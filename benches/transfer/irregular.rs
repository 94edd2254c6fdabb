//! The shapes that nobody would flatten by hand: shared targets, maps, enums and rows that have grown.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;
use marshal_runtime::DeviceDeep;
use rkyv::{Archive, Deserialize, Serialize};

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Mesh {
    vertices: Vec<[f32; 3]>,
    indices: Vec<u32>,
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Instance {
    transform: [f32; 12],
    mesh: Arc<Mesh>,
}

pub fn arcs() -> Vec<Instance> {
    let mut random = Rng::with_seed(8);
    let mesh = |_| {
        let vertices = (0..random.usize(8..=24)).map(|_| std::array::from_fn(|_| random.f32())).collect();
        Arc::new(Mesh { vertices, indices: (0..random.usize(12..=30)).map(|_| random.u32(..8)).collect() })
    };
    let meshes: Vec<_> = (0..300_000).map(mesh).collect();
    let instance = |_| Instance {
        transform: std::array::from_fn(|_| random.f32()),
        mesh: meshes[random.usize(..meshes.len())].clone(),
    };
    (0..1_000_000).map(instance).collect()
}

pub fn table() -> HashMap<u64, f32> {
    let mut random = Rng::with_seed(9);
    (0..8_000_000).map(|_| (random.u64(..), random.f32())).collect()
}

pub fn index() -> HashMap<String, Vec<u32>> {
    let (mut random, mut index) = (Rng::with_seed(10), HashMap::new());
    while index.len() < 1_000_000 {
        let word = (0..random.usize(3..=12)).map(|_| random.lowercase()).collect();
        index.insert(word, (0..random.usize(1..=40)).map(|_| random.u32(..)).collect());
    }
    index
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
#[rkyv(serialize_bounds(__S: rkyv::ser::Writer + rkyv::ser::Allocator))]
#[rkyv(deserialize_bounds(__D::Error: rkyv::rancor::Source))]
#[rkyv(bytecheck(bounds(__C: rkyv::validation::ArchiveContext, __C::Error: rkyv::rancor::Source)))]
pub enum Decision {
    Leaf(f32),
    Split {
        feature: u32,
        threshold: f32,
        #[rkyv(omit_bounds)]
        below: Box<Decision>,
        #[rkyv(omit_bounds)]
        above: Box<Decision>,
    },
}

pub fn forest() -> Vec<Decision> {
    fn grow(random: &mut Rng, levels: u32) -> Decision {
        if levels == 0 || random.u32(..100) < 8 {
            return Decision::Leaf(random.f32());
        }
        let [below, above] = [(); 2].map(|()| Box::new(grow(random, levels - 1)));
        Decision::Split { feature: random.u32(..100), threshold: random.f32(), below, above }
    }
    let mut random = Rng::with_seed(11);
    (0..2000).map(|_| grow(&mut random, 11)).collect()
}

pub fn graph() -> Vec<Vec<u32>> {
    const ROWS: u32 = 2_000_000;
    let (mut random, mut rows) = (Rng::with_seed(12), vec![Vec::new(); ROWS as usize]);
    for _ in 0..30_000_000 {
        rows[(random.f64().powi(2) * f64::from(ROWS)) as usize].push(random.u32(..ROWS));
    }
    rows
}
