//! A neighbour search whose lists are allocated by the kernel, and read back as plain `Vec`s.

use anyhow::{Result, ensure};
use marshal_runtime::{Arena, Device, DeviceDeep, Error, Program};

const POINTS: usize = 3000;

#[derive(DeviceDeep)]
struct Search {
    #[device(upload_only)]
    points: Vec<[i32; 2]>,
    radius: i32,
    arena: Arena,
    neighbours: Vec<Vec<u32>>,
}

fn main() -> Result<()> {
    let (device, mut random) = (Device::auto()?, fastrand::Rng::with_seed(1));
    let source = include_str!("../kernels/neighbours.cu");
    let find = Program::new(source).kernel::<(*mut Search,)>(&device, "find_neighbours")?;

    let points = (0..POINTS).map(|_| [random.i32(0..1000), random.i32(0..1000)]).collect();
    let mut search = Search { points, radius: 40, arena: Arena::new(16 << 10), neighbours: Vec::new() };
    println!("device: {device}");
    loop {
        search.neighbours = vec![Vec::new(); POINTS];
        let mut dev = search.to_device(&device)?;
        // SAFETY: each thread writes only its own list.
        unsafe { find.launch_n(POINTS, (&mut dev,)) }?;
        match dev.read_into(&mut search) {
            Err(Error::Overflow { wanted, capacity, .. }) => {
                println!("{capacity} bytes were too few; trying {wanted}");
                search.arena = Arena::new(wanted);
            }
            read => break read?,
        }
    }

    let Search { points, radius, neighbours, .. } = &search;
    for (i, (&[x, y], found)) in points.iter().zip(neighbours).enumerate() {
        let is_near =
            |&j: &usize| j != i && (x - points[j][0]).pow(2) + (y - points[j][1]).pow(2) <= radius.pow(2);
        ensure!(
            (0..POINTS).filter(is_near).eq(found.iter().map(|&j| j as usize)),
            "the list of point {i} differs from the CPU's"
        );
    }
    println!("lists checked: {}, with {} neighbours", neighbours.len(), neighbours.concat().len());
    Ok(())
}
