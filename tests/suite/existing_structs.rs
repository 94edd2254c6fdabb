//! Kernels written against hand-written C structs, fed from `Vec`s and from raw pointers.

use marshal_runtime::{DeviceDeep, OnDevice, Program, Result, Signature};

use crate::support::*;

const COUNTERS: u32 = 25_000;

#[derive(DeviceDeep, Clone, Default)]
#[device(cpp = "Atom", include = "existing.h")]
struct Atom {
    serial: i32,
    atom_name: [i8; 5],
    coord: [f32; 4],
    occupancy: f32,
    temp_factor: f32,
    charge: f32,
}

/// Declares the mirrors of existing.h with every array as `$array<T>`, under the given attributes.
macro_rules! mirrors {
    ($module:ident, $array:ident, [$($atoms:tt)*], [$($residues:tt)*], [$($counters:tt)*], [$($column:tt)*]) => {
        mod $module {
            use super::*;

            #[derive(DeviceDeep)]
            #[device(cpp = "Amino_Acid", include = "existing.h")]
            pub struct AminoAcid {
                pub res_name: [u8; 4],
                #[device(rename = "chainID")]
                pub chain: [u8; 2],
                #[device(rename = "res_seq_plus_iCode")]
                pub sequence: [u8; 6],
                pub olc: [u8; 2],
                pub nc: i32,
                pub size: i32,
                #[device($($atoms)*, rename = "Atom")]
                pub atoms: $array<Atom>,
            }

            #[derive(DeviceDeep)]
            #[device(cpp = "Structure", include = "existing.h")]
            pub struct Structure {
                pub ident: [u8; 256],
                pub length: i32,
                #[device($($residues)*, rename = "Residue")]
                pub residues: $array<AminoAcid>,
            }

            #[derive(DeviceDeep)]
            #[device(cpp = "overflow", include = "existing.h")]
            pub struct Overflow {
                #[device($($counters)*, rename = "OF")]
                pub of: $array<u32>,
                pub part_no: i32,
            }

            #[derive(DeviceDeep)]
            #[device(cpp = "soa", include = "existing.h")]
            pub struct Soa {
                #[device($($column)*)]
                pub x: $array<f32>,
                #[device($($column)*)]
                pub y: $array<f32>,
                #[device($($column)*)]
                pub out: $array<f32>,
                pub size: i32,
            }

            pub fn residue(size: usize, atoms: $array<Atom>) -> AminoAcid {
                AminoAcid { res_name: *b"GLY\0", chain: *b"A\0", sequence: [0; 6], olc: [3, 0], nc: 0, size: size as i32, atoms }
            }
        }
    };
}

type Pointer<T> = *mut T;

mirrors!(owned, Vec, [len = size], [len = length], [len = COUNTERS], [len = size]);
mirrors!(raw, Pointer, [unsafe(len = size)], [unsafe(len = length)], [unsafe(len = COUNTERS)], [unsafe(len = size)]);

macro_rules! shareable {
    ($($ty:ty),*) => {$(
        // SAFETY: in these tests the pointers lead to arrays that nothing else uses meanwhile.
        unsafe impl Send for $ty {}
        // SAFETY: as above.
        unsafe impl Sync for $ty {}
    )*};
}

shareable!(raw::AminoAcid, raw::Structure, raw::Overflow, raw::Soa);

fn launch<S: Signature>(
    device: &marshal_runtime::Device,
    name: &str,
    n: usize,
    arguments: impl marshal_runtime::Arguments<S>,
) -> Result<()> {
    let program = Program::new(include_str!("../../kernels/tests/existing.cu"))
        .include_file("existing.h", include_str!("../../kernels/tests/existing.h"));
    // SAFETY: in each of these kernels a thread checks its index and writes only its own elements.
    unsafe { program.kernel::<S>(device, name)?.launch_n(n, arguments) }
}

fn upload<T: DeviceDeep>(value: &T) -> (marshal_runtime::Device, OnDevice<T>) {
    let device = device();
    let dev = value.to_device(&device).unwrap();
    assert!(device.counters().allocations == 1 || device.placement() == marshal_runtime::Placement::Separate);
    (device, dev)
}

fn atoms() -> Vec<Vec<Atom>> {
    let atom = |serial| Atom { serial, coord: [0.0, 0.0, 0.0, 0.5], ..Atom::default() };
    (0..5000).map(|residue| (0..residue % 40).map(atom).collect()).collect()
}

fn is_charged(atoms: &[Atom]) -> bool {
    atoms.iter().zip(0..).all(|(atom, index)| atom.charge == index as f32 + 0.5)
}

#[test]
fn the_protein_kernel_runs_on_vecs() -> Result<()> {
    let residues = atoms().into_iter().map(|atoms| owned::residue(atoms.len(), atoms)).collect();
    let (device, mut dev) = upload(&owned::Structure { ident: [4; 256], length: 5000, residues });
    launch::<(*mut owned::Structure,)>(&device, "charge", 5000, (&mut dev,))?;
    let back = owned::Structure::from_device(&dev)?.residues;
    assert!(back.iter().map(|residue| residue.atoms.len()).eq(atoms().iter().map(Vec::len)));
    assert!(back.iter().all(|residue| residue.nc == 7 && is_charged(&residue.atoms)));
    Ok(())
}

#[test]
fn the_protein_kernel_runs_on_raw_pointers() -> Result<()> {
    let mut atoms = atoms();
    let mut residues: Vec<_> =
        atoms.iter_mut().map(|atoms| raw::residue(atoms.len(), atoms.as_mut_ptr())).collect();
    let mut structure = raw::Structure { ident: [4; 256], length: 5000, residues: residues.as_mut_ptr() };
    let (device, mut dev) = upload(&structure);
    launch::<(*mut raw::Structure,)>(&device, "charge", 5000, (&mut dev,))?;
    dev.read_into(&mut structure)?;
    assert!(residues.iter().all(|residue| residue.nc == 7) && atoms.iter().all(|atoms| is_charged(atoms)));
    Ok(())
}

fn counters(first: u32) -> Vec<u32> {
    (first..first + COUNTERS).collect()
}

#[test]
fn the_overflow_kernel_runs_on_vecs() -> Result<()> {
    let (device, mut dev) =
        upload(&(0..100).map(|part_no| owned::Overflow { of: counters(0), part_no }).collect::<Vec<_>>());
    launch::<(*mut owned::Overflow, i32)>(&device, "count", 2_500_000, (dev.elements_mut(), 100))?;
    assert!(Vec::from_device(&dev)?.into_iter().map(|part| part.of).eq((0..100).map(counters)));
    Ok(())
}

#[test]
fn the_overflow_kernel_runs_on_raw_pointers() -> Result<()> {
    let mut arrays = vec![counters(0); 100];
    let mut parts: Vec<_> = arrays
        .iter_mut()
        .zip(0..)
        .map(|(of, part_no)| raw::Overflow { of: of.as_mut_ptr(), part_no })
        .collect();
    let (device, mut dev) = upload(&parts);
    launch::<(*mut raw::Overflow, i32)>(&device, "count", 2_500_000, (dev.elements_mut(), 100))?;
    dev.read_into(&mut parts)?;
    assert!(arrays.into_iter().eq((0..100).map(counters)));
    Ok(())
}

#[test]
fn the_soa_kernel_runs_on_vecs() -> Result<()> {
    let (device, mut dev) =
        upload(&owned::Soa { x: vec![1.0, 2.0], y: vec![3.0, 4.0], out: vec![0.0; 2], size: 2 });
    launch::<(owned::Soa,)>(&device, "multiply", 2, (dev.by_value_mut(),))?;
    assert_eq!(owned::Soa::from_device(&dev)?.out, [3.0, 8.0]);
    Ok(())
}

#[test]
fn the_soa_kernel_runs_on_raw_pointers() -> Result<()> {
    let (mut x, mut y, mut out) = ([1.0, 2.0], [3.0, 4.0], [0.0; 2]);
    let mut soa = raw::Soa { x: x.as_mut_ptr(), y: y.as_mut_ptr(), out: out.as_mut_ptr(), size: 2 };
    let (device, mut dev) = upload(&soa);
    launch::<(raw::Soa,)>(&device, "multiply", 2, (dev.by_value_mut(),))?;
    dev.read_into(&mut soa)?;
    assert_eq!(out, [3.0, 8.0]);
    Ok(())
}

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
#[device(cpp = "Phase")]
enum Phase {
    Solid = 1,
    Liquid,
}

#[derive(DeviceDeep, Debug, PartialEq)]
#[device(cpp = "physics::Body")]
#[repr(align(16))]
struct Body {
    position: [f32; 4],
    mass: f32,
    phase: Phase,
    #[device(len = 1)]
    history: Vec<i64>,
}

const BODY: &str = "
    enum Phase { Solid = 1, Liquid };
    namespace physics {
        struct Body { float4 position; float mass; Phase phase; long* history; float moment() const { return position.x * mass; } };
    }
    __global__ void melt(physics::Body* body) { body->history[0] = body->moment(); body->phase = Liquid; }";

#[test]
fn methods_vector_types_and_c_enums_keep_working() -> Result<()> {
    let (device, mut dev) =
        upload(&Body { position: [2.0; 4], mass: 3.0, phase: Phase::Solid, history: vec![0] });
    // SAFETY: one thread, within the value.
    unsafe { Program::new(BODY).kernel::<(*mut Body,)>(&device, "melt")?.launch(ONE_THREAD, (&mut dev,)) }?;
    assert_eq!(
        Body::from_device(&dev)?,
        Body { position: [2.0; 4], mass: 3.0, phase: Phase::Liquid, history: vec![6] }
    );
    Ok(())
}

#[test]
fn a_declaration_that_differs_fails_to_compile_and_names_the_field() {
    let cases = [
        ("float mass; Phase phase;", "Phase phase; float mass;", "Body::mass is at offset 16 in Rust"),
        ("float mass;", "int mass;", "Body::mass is float in Rust"),
        ("float4 position", "int4 position", "Body::position is marshal::Array<float, 4> in Rust"),
        ("long* history", "int* history", "Body::history is long long* in Rust"),
        ("long* history", "double* history", "Body::history is long long* in Rust"),
        ("long* history;", "long* history; int more;", "Body has 32 bytes in Rust"),
        ("Solid = 1", "Solid", "Phase::Solid is 1 in Rust"),
    ];
    for (right, wrong, message) in cases {
        fails(Program::new(BODY.replace(right, wrong)).kernel::<(*mut Body,)>(&device(), "melt"), &[message]);
    }
}
