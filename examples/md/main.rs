//! A simulation that lives on the device. Thrust sorts two of its inner arrays in place, and only
//! the atoms ever come back.

mod sort;

use anyhow::{Result, ensure};
use marshal_runtime::{Device, DeviceDeep, Program};

const ATOMS: usize = 4000;

#[derive(DeviceDeep, Clone)]
struct Atom {
    id: u32,
    position: [f64; 3],
    velocity: [f64; 3],
    force: [f64; 3],
}

#[derive(DeviceDeep)]
struct Simulation {
    time_step: f64,
    mass: f64,
    stiffness: f64,
    box_size: f64,
    cells_per_side: i32,
    #[device(rename = "cellId")]
    cell_id: Vec<i32>,
    atoms: Vec<Atom>,
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let program = Program::new(include_str!("../../kernels/md.cu"));
    let advance = program.kernel::<(*mut Simulation,)>(&device, "advance")?;
    let assign_cells = program.kernel::<(*mut Simulation,)>(&device, "assign_cells")?;
    let sorter = sort::Sorter::for_device(&device)?;
    println!("device: {device}\nsort: {sorter}");

    let mut cpu = Simulation::new();
    let mut dev = cpu.to_device(&device)?;
    let mut frame = Vec::new();
    for step in 1..=300 {
        // SAFETY: each thread of both kernels writes only its own atom and cell.
        unsafe { advance.launch_n(ATOMS, (&mut dev,)) }?;
        cpu.advance();
        if step % 20 == 0 {
            // SAFETY: as above.
            unsafe { assign_cells.launch_n(ATOMS, (&mut dev,)) }?;
            let (mut cells, mut atoms) = dev.fields_mut(|md| (md.cell_id(), md.atoms()))?;
            sorter.sort_by_key(&mut cells, &mut atoms)?;
        }
        if step % 100 == 0 {
            dev.field(|md| md.atoms())?.read_into(&mut frame)?;
            cpu.check(&frame)?;
            println!("step {step}: {} atoms in cell order, where the CPU has them", frame.len());

            cpu.time_step /= 2.0;
            dev.field_mut(|md| md.time_step())?.write(&cpu.time_step)?;
        }
    }
    Ok(())
}

impl Simulation {
    fn new() -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let atom = |id| Atom {
            id,
            position: [(); 3].map(|()| random.f64() * 10.0),
            velocity: [0.0; 3],
            force: [0.0; 3],
        };
        let atoms = (0..ATOMS as u32).map(atom).collect();
        Self {
            time_step: 0.02,
            mass: 2.0,
            stiffness: 3.0,
            box_size: 10.0,
            cells_per_side: 8,
            cell_id: vec![0; ATOMS],
            atoms,
        }
    }

    fn advance(&mut self) {
        for atom in &mut self.atoms {
            for axis in 0..3 {
                atom.force[axis] = self.stiffness * (self.box_size / 2.0 - atom.position[axis]);
                atom.velocity[axis] += atom.force[axis] / self.mass * self.time_step;
                atom.position[axis] += atom.velocity[axis] * self.time_step;
            }
        }
    }

    fn check(&self, frame: &[Atom]) -> Result<()> {
        let along = |position: f64| (position / self.box_size * f64::from(self.cells_per_side)) as i32;
        let cell =
            |atom: &Atom| atom.position.map(|position| along(position).clamp(0, self.cells_per_side - 1));
        ensure!(frame.is_sorted_by_key(cell), "the atoms are not in cell order");

        let mut by_id = frame.to_vec();
        by_id.sort_by_key(|atom| atom.id);
        let near = |(a, b): (&Atom, &Atom)| {
            a.id == b.id && (0..3).all(|axis| (a.position[axis] - b.position[axis]).abs() < 1e-9)
        };
        ensure!(
            by_id.len() == ATOMS && by_id.iter().zip(&self.atoms).all(near),
            "the atoms differ from the CPU's"
        );
        Ok(())
    }
}
