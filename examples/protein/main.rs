//! Three levels of pointers: uploads a protein, finds each residue's centre in a kernel, reads it back.
//!
//! `cargo run --release --example protein [FILE.pdb]`

mod input;

use anyhow::{Result, ensure};
use marshal_runtime::{Device, DeviceDeep, Program};

#[derive(DeviceDeep)]
struct Atom {
    serial: i32,
    name: [u8; 5],
    coord: [f32; 4],
    occupancy: f32,
    temp_factor: f32,
    charge: f32,
}

#[derive(DeviceDeep)]
struct AminoAcid {
    name: [u8; 4],
    chain: [u8; 2],
    number: i32,
    atoms: Vec<Atom>,
    centre: [f64; 3],
}

#[derive(DeviceDeep)]
struct Structure {
    ident: String,
    residues: Vec<AminoAcid>,
}

fn main() -> Result<()> {
    let structure = match std::env::args_os().nth(1) {
        Some(path) => input::read(path.as_ref()).unwrap_or_else(|error| input::give_up(&error)),
        None => input::generate(),
    };

    let device = Device::auto()?;
    let program = Program::new(include_str!("../../kernels/protein.cu"));
    let find_centres = program.kernel::<(*mut Structure,)>(&device, "find_centres")?;

    let mut dev = structure.to_device(&device)?;
    // SAFETY: each thread writes only its own residue.
    unsafe { find_centres.launch_n(structure.residues.len(), (&mut dev,)) }?;
    let result = Structure::from_device(&dev)?;

    ensure!(result.residues.len() == structure.residues.len(), "residues were lost");
    let (mut atoms, mut sum) = (0, [0.0; 3]);
    for (before, after) in structure.residues.iter().zip(&result.residues) {
        let count = before.atoms.len() as f64;
        for (axis, sum) in sum.iter_mut().enumerate() {
            let expected = before.atoms.iter().map(|atom| f64::from(atom.coord[axis])).sum::<f64>() / count;
            ensure!(
                (after.centre[axis] - expected).abs() < 1e-9,
                "residue {} differs from the CPU's",
                before.number
            );
            *sum += after.centre[axis] * count;
        }
        atoms += after.atoms.len();
    }

    let [x, y, z] = sum.map(|sum| sum / atoms as f64);
    println!("device: {device}");
    println!("residues: {}", result.residues.len());
    println!("atoms: {atoms}");
    println!("centre: {x:.4} {y:.4} {z:.4}");
    Ok(())
}
