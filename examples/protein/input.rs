//! Where the example's structure comes from.

use std::collections::HashSet;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use pdbtbx::{Format, PDB, ReadOptions, StrictnessLevel};

use crate::{AminoAcid, Atom, Structure};

pub fn generate() -> Structure {
    let mut random = fastrand::Rng::with_seed(1);
    let mut serial = 0;
    let residues = (1..=2000).map(|number| {
        let atoms = (0..random.usize(4..=1000)).map(|_| {
            serial += 1;
            let coord = [random.f32() * 100.0, random.f32() * 100.0, random.f32() * 100.0, 1.0];
            Atom { serial, name: c_name("CA"), coord, occupancy: 1.0, temp_factor: 20.0, charge: 0.0 }
        });
        AminoAcid {
            name: c_name("GLY"),
            chain: c_name("A"),
            number,
            atoms: atoms.collect(),
            centre: [0.0; 3],
        }
    });
    Structure { ident: "generated".to_owned(), residues: residues.collect() }
}

/// The first model of a PDB file.
pub fn read(path: &Path) -> Result<Structure> {
    let structure = std::fs::read(path).map_err(Into::into).and_then(|bytes| convert(&parse(&bytes)?));
    structure.with_context(|| format!("cannot read {path:?}"))
}

pub fn give_up(error: &anyhow::Error) -> ! {
    eprintln!("error: {error:#}");
    std::process::exit(1)
}

fn parse(bytes: &[u8]) -> Result<PDB> {
    // The format is ASCII in fixed columns, and pdbtbx panics on a wider character.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let text: String =
        bytes.iter().map(|&byte| if byte.is_ascii() { char::from(byte) } else { '?' }).collect();
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let parsed = ReadOptions::new()
        .set_format(Format::Pdb)
        .set_level(StrictnessLevel::Loose)
        .set_only_atomic_coords(true)
        .set_only_first_model(true)
        .read_raw(BufReader::new(text.as_bytes()));
    let (pdb, _warnings) = parsed.map_err(|errors| {
        let fatal = errors.iter().find(|error| error.fails(StrictnessLevel::Loose));
        match fatal.map(|error| (error.short_description(), error.context())) {
            Some((
                problem,
                pdbtbx::Context::Line { linenumber, .. } | pdbtbx::Context::FullLine { linenumber, .. },
            )) => {
                anyhow!("line {linenumber}: {problem}")
            }
            Some((problem, _)) => anyhow!("{problem}"),
            None => anyhow!("it is not a PDB file"),
        }
    })?;
    Ok(pdb)
}

fn convert(pdb: &PDB) -> Result<Structure> {
    let mut residues = Vec::new();
    for chain in pdb.models().take(1).flat_map(|model| model.chains()) {
        for residue in chain.residues() {
            // pdbtbx repeats a residue's shared atoms in each of its alternate conformers.
            let mut seen = HashSet::new();
            let atoms = residue
                .atoms()
                .filter(|atom| seen.insert((atom.serial_number(), atom.name(), atom.x().to_bits())));
            residues.push(AminoAcid {
                name: c_name(residue.name().unwrap_or_default()),
                chain: c_name(chain.id()),
                number: residue.serial_number() as i32,
                atoms: atoms.map(convert_atom).collect(),
                centre: [0.0; 3],
            });
        }
    }
    ensure!(!residues.is_empty(), "it has no ATOM or HETATM records");
    Ok(Structure { ident: pdb.identifier.clone().unwrap_or_default(), residues })
}

fn convert_atom(atom: &pdbtbx::Atom) -> Atom {
    Atom {
        serial: atom.serial_number() as i32,
        name: c_name(atom.name()),
        coord: [atom.x() as f32, atom.y() as f32, atom.z() as f32, 1.0],
        occupancy: atom.occupancy() as f32,
        temp_factor: atom.b_factor() as f32,
        charge: atom.charge() as f32,
    }
}

/// `name` with a NUL after it, cut short if need be.
fn c_name<const N: usize>(name: &str) -> [u8; N] {
    std::array::from_fn(|index| name.as_bytes().get(index).copied().filter(|_| index < N - 1).unwrap_or(0))
}
