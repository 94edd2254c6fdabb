//! Types that several tests use, and one that has every kind of field.

use std::marker::PhantomData;

use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Atom {
    pub serial: i32,
    pub name: [u8; 5],
    pub coord: [f32; 4],
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Residue {
    pub id: u16,
    pub atoms: Vec<Atom>,
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Structure {
    pub ident: String,
    pub step: u64,
    pub residues: Vec<Residue>,
}

/// Residue `i` has `i % (most_atoms + 1)` atoms.
pub fn structure(residues: usize, most_atoms: usize) -> Structure {
    let atom = |serial: usize| Atom { serial: serial as i32, name: *b"CA\0\0\0", coord: [serial as f32; 4] };
    let residue =
        |i: usize| Residue { id: i as u16, atoms: (i..i + i % (most_atoms + 1)).map(atom).collect() };
    Structure { ident: "1abc".into(), step: 7, residues: (0..residues).map(residue).collect() }
}

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
#[repr(i8)]
pub enum Level {
    Low = -2,
    Middle,
    High = 100,
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub enum Material {
    Matte([f32; 3]),
    Glass { ior: f32, tint: f64 },
    Textured(Vec<u8>),
    Mirror,
}

/// The recursive variant comes first, so read-back cannot just start from that.
#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub enum Bvh {
    Split { left: Box<Bvh>, right: Box<Self> },
    Leaf(Vec<u32>),
}

pub fn bvh(items: std::ops::Range<u32>) -> Bvh {
    let middle = items.start.midpoint(items.end);
    match items.len() {
        0..=3 => Bvh::Leaf(items.collect()),
        _ => Bvh::Split { left: Box::new(bvh(items.start..middle)), right: Box::new(bvh(middle..items.end)) },
    }
}

/// A list whose own drop and comparison do not recurse.
#[derive(DeviceDeep)]
pub struct Node {
    pub value: u64,
    pub next: Option<Box<Node>>,
}

impl Node {
    pub fn list(len: u64) -> Self {
        let last = Node { value: len - 1, next: None };
        (0..len - 1).rev().fold(last, |next, value| Node { value, next: Some(Box::new(next)) })
    }

    pub fn values(&self) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(self), |node| node.next.as_deref()).map(|node| node.value)
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.values().eq(other.values())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        while let Some(mut next) = self.next.take() {
            self.next = next.next.take();
        }
    }
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Point {
    pub x: f32,
    pub seen: bool,
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Particle {
    pub id: u16,
    pub mass: f64,
    pub at: Point,
    pub trail: [Point; 2],
    pub tensor: [[i32; 2]; 3],
    pub level: Level,
}

pub fn particle(i: usize) -> Particle {
    let point = |k: usize| Point { x: (i + k) as f32, seen: (i + k).is_multiple_of(3) };
    let tensor = [0, 2, 4].map(|k| [i as i32 + k, i as i32 + k + 1]);
    Particle {
        id: i as u16,
        mass: i as f64 / 2.0,
        at: point(0),
        trail: [point(1), point(2)],
        tensor,
        level: Level::High,
    }
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Columns<T> {
    #[device(soa)]
    pub records: Vec<T>,
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Unit;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Pair<A, B>(pub A, pub B);

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
#[repr(align(16))]
pub struct Aligned([f32; 4]);

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Zoo {
    signed: (i8, i16, i32, i64, isize, i128),
    unsigned: (u8, u16, u32, u64, usize, u128),
    others: (f32, f64, bool, char),
    grid: [[u16; 3]; 2],
    vectors: Vec<[f32; 3]>,
    boxed_slice: Box<[i16]>,
    strings: [String; 2],
    boxed_str: Box<str>,
    boxed: Box<Pair<u8, Vec<u8>>>,
    present: Option<Box<u32>>,
    absent: Option<Box<u32>>,
    optional: Option<f64>,
    nested: Option<Option<Box<Unit>>>,
    flag: Option<()>,
    marker: PhantomData<String>,
    units: Vec<Unit>,
    aligned: Aligned,
    level: Level,
    materials: Vec<Material>,
    bvh: Bvh,
    columns: Columns<Particle>,
    count: u8,
    #[device(len = count)]
    counted: Vec<f32>,
    #[device(rename = "Atom")]
    atom: Atom,
    r#type: u8,
    class: u8,
    class_: u8,
    größe: u8,
    #[device(skip)]
    cache: std::collections::BTreeSet<u8>,
}

/// What kernels/tests/zoo.cu expects.
pub fn zoo() -> Zoo {
    Zoo {
        signed: (-1, -2, -3, -4 << 40, -5, -6 << 64 | 7),
        unsigned: (255, 65535, u32::MAX, u64::MAX, 1 << 40, 8 << 64 | 9),
        others: (1.5, 2.5, true, '🦀'),
        grid: [[1, 2, 3], [4, 5, 6]],
        vectors: vec![[0.0; 3], [1.0, 2.0, 3.0]],
        boxed_slice: Box::new([10, 20]),
        strings: [String::new(), "é\0x".into()],
        boxed_str: "abc".into(),
        boxed: Box::new(Pair(1, vec![2])),
        present: Some(Box::new(11)),
        absent: None,
        optional: Some(0.25),
        nested: Some(Some(Box::new(Unit))),
        flag: Some(()),
        marker: PhantomData,
        units: vec![Unit; 5],
        aligned: Aligned([1.0, 2.0, 3.0, 4.0]),
        level: Level::Middle,
        materials: vec![
            Material::Matte([0.5; 3]),
            Material::Glass { ior: 1.5, tint: 0.75 },
            Material::Textured(vec![9, 8]),
            Material::Mirror,
        ],
        bvh: bvh(0..6),
        columns: Columns { records: (0..3).map(particle).collect() },
        count: 2,
        counted: vec![6.0, 7.0],
        atom: Atom { serial: 12, name: *b"N\0\0\0\0", coord: [0.0; 4] },
        r#type: 1,
        class: 2,
        class_: 3,
        größe: 4,
        cache: Default::default(),
    }
}
