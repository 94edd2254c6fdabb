//! A ray tracer on the types that one would write anyway: enum materials, a recursive BVH, and
//! meshes that many instances share. Only the camera is written between frames.
//!
//! `cargo run --release --example raytrace [FILE.png [WIDTH]]`

mod cpu;
mod world;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use glam::Vec3;
use marshal_runtime::{Device, DeviceDeep, Program, Scratch};

#[derive(DeviceDeep)]
enum Material {
    Matte(Vec3),
    Metal { tint: Vec3 },
    Tiles(Vec<Vec3>),
    Mirror,
}

#[derive(DeviceDeep)]
struct Bounds {
    low: Vec3,
    high: Vec3,
}

#[derive(DeviceDeep)]
enum Bvh {
    Leaf(Vec<u32>),
    Split { bounds: Bounds, left: Box<Bvh>, right: Box<Bvh> },
}

#[derive(DeviceDeep)]
struct Triangle {
    corners: [Vec3; 3],
    normals: [Vec3; 3],
}

#[derive(DeviceDeep)]
struct Mesh {
    triangles: Vec<Triangle>,
    bvh: Bvh,
}

#[derive(DeviceDeep)]
struct Instance {
    mesh: Arc<Mesh>,
    position: Vec3,
    scale: f32,
    material: Material,
}

/// The ray through pixel `(x, y)` goes along `corner + right * x + down * y`.
#[derive(DeviceDeep)]
struct Camera {
    eye: Vec3,
    corner: Vec3,
    right: Vec3,
    down: Vec3,
}

#[derive(DeviceDeep)]
struct Scene {
    instances: Vec<Instance>,
    sun: Vec3,
    camera: Camera,
    width: u32,
    pixels: Scratch<[u8; 3]>,
}

const FRAMES: u32 = 3;

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    let path = PathBuf::from(arguments.next().unwrap_or("raytrace.png".into()));
    let width = arguments.next().map_or(Some(800), |width| width.to_str()?.parse().ok());
    let width =
        width.filter(|width| (2..=8192).contains(width)).context("the width must be from 2 to 8192")?;

    let device = Device::auto()?;
    let render =
        Program::new(include_str!("../../kernels/raytrace.cu")).kernel::<(*mut Scene,)>(&device, "render")?;
    let mut scene = world::scene(width);
    let mut dev = scene.to_device(&device)?;

    let mut pixels = Vec::new();
    for frame in 1..=FRAMES {
        scene.camera = world::camera(0.15 * frame as f32, width);
        dev.field_mut(|scene| scene.camera())?.write(&scene.camera)?;
        // SAFETY: each thread writes only its own pixel.
        unsafe { render.launch_n(scene.pixels.len(), (&mut dev,)) }?;
        dev.field(|scene| scene.pixels())?.read_into(&mut pixels)?;

        // A GPU rounds differently, which can move an edge across a sample.
        let differs = |(ours, theirs): &([u8; 3], &[u8; 3])| (0..3).any(|k| ours[k].abs_diff(theirs[k]) > 2);
        let different = cpu::render(&scene).into_iter().zip(&pixels).filter(differs).count();
        ensure!(
            different <= pixels.len() / 1000,
            "{different} pixels of frame {frame} differ from the CPU's"
        );
    }

    let file = File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
    let mut encoder = png::Encoder::new(file, width, width / 2);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;

    let mut meshes: Vec<_> =
        Scene::from_device(&dev)?.instances.into_iter().map(|instance| instance.mesh).collect();
    meshes.dedup_by(|a, b| Arc::ptr_eq(a, b));
    println!("device: {device}");
    println!("{} instances of {} meshes in {} bytes", scene.instances.len(), meshes.len(), dev.capacity());
    println!("frames checked: {FRAMES}; the last is in {}", path.display());
    Ok(())
}
