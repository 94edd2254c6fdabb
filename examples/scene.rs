//! A scene that stays on the device. Its bodies share meshes, and come, go and grow each frame.

use anyhow::{Result, ensure};
use marshal_runtime::{Device, DeviceDeep, Program, Resident};

const FRAMES: usize = 200;

#[derive(DeviceDeep)]
struct Mesh {
    vertices: Vec<i32>,
}

#[derive(DeviceDeep, PartialEq)]
struct Body {
    mesh: Resident<Mesh>,
    x: i32,
    speed: i32,
    reach: i32,
    trail: Vec<i32>,
}

#[derive(DeviceDeep, PartialEq)]
struct Scene {
    bodies: Vec<Body>,
}

fn main() -> Result<()> {
    let (device, mut random) = (Device::auto()?, fastrand::Rng::with_seed(1));
    let step = Program::new(include_str!("../kernels/scene.cu")).kernel::<(*mut Scene,)>(&device, "step")?;

    // Each mesh crosses the bus once, however many bodies have it.
    let upload = |radius: i32| Mesh { vertices: (-radius..=radius).collect() }.to_device(&device);
    let meshes = [(100, upload(100)?.into_resident()), (500, upload(500)?.into_resident())];
    let new_body = |speed: i32| Body {
        mesh: meshes[speed as usize % 2].1.clone(),
        x: 0,
        speed,
        reach: 0,
        trail: vec![],
    };

    // `scene` follows along on the host only to check the device's.
    let mut scene = Scene { bodies: (0..500).map(new_body).collect() };
    let mut dev = scene.to_device(&device)?;
    let before = device.counters();
    for _ in 0..FRAMES {
        let (gone, watched, newcomer) =
            (random.usize(..scene.bodies.len()), random.usize(..20), new_body(random.i32(0..9)));
        let x = dev.field(|scene| scene.bodies().at(watched).x())?.read()?;
        dev.edit(|e| {
            e.field(|scene| scene.bodies().at(watched).trail()).push(&x)?;
            e.field(|scene| scene.bodies()).swap_remove(gone)?;
            e.field(|scene| scene.bodies()).push(&newcomer)
        })?;
        // SAFETY: each thread writes only its own body.
        unsafe { step.launch_n(scene.bodies.len(), (&mut dev,)) }?;

        let x = scene.bodies[watched].x;
        scene.bodies[watched].trail.push(x);
        scene.bodies.swap_remove(gone);
        scene.bodies.push(newcomer);
        for body in &mut scene.bodies {
            body.x += body.speed;
            body.reach = body.x + meshes[body.speed as usize % 2].0;
        }
    }
    let after = device.counters();

    ensure!(Scene::from_device(&dev)? == scene, "the scene differs from the CPU's");
    let bytes =
        after.uploaded_bytes + after.downloaded_bytes - before.uploaded_bytes - before.downloaded_bytes;
    println!("device: {device}");
    println!("{} bytes a frame crossed the bus, for a scene of {}", bytes / FRAMES, scene.device_size()?);
    println!("bodies checked: {}", scene.bodies.len());
    Ok(())
}
