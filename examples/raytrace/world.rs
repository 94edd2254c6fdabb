//! What is in the picture: a ring of doughnuts on a tiled floor.

use std::f32::consts::TAU;
use std::sync::Arc;

use glam::{Quat, Vec3, vec3};
use marshal_runtime::Scratch;

use crate::{Bounds, Bvh, Camera, Instance, Material, Mesh, Scene, Triangle};

pub fn scene(width: u32) -> Scene {
    let floor = surface(1, |u, v| (vec3(u - 0.5, 0.0, v - 0.5), Vec3::Y));
    let doughnut = surface(48, |u, v| {
        let turn = Quat::from_rotation_z(u * TAU);
        let normal = turn * vec3((v * TAU).cos(), 0.0, (v * TAU).sin());
        (turn * Vec3::X * 0.68 + normal * 0.32 + Vec3::Y, normal)
    });

    let tiles = Material::Tiles(vec![Vec3::splat(0.85), vec3(0.25, 0.3, 0.38)]);
    let mut instances = vec![
        Instance { mesh: floor, position: Vec3::ZERO, scale: 16.0, material: tiles },
        Instance { mesh: doughnut.clone(), position: Vec3::ZERO, scale: 1.7, material: Material::Mirror },
    ];
    instances.extend((0..10).map(|index| {
        let angle = index as f32 * TAU / 10.0;
        let colour = vec3(0.0, 2.1, 4.2).map(|shift| 0.5 + 0.45 * (angle + shift).cos());
        Instance {
            mesh: doughnut.clone(),
            position: vec3(angle.cos(), 0.0, angle.sin()) * 4.2,
            scale: 0.7,
            material: if index % 2 == 0 { Material::Matte(colour) } else { Material::Metal { tint: colour } },
        }
    }));
    let pixels = Scratch::zeroed((width * (width / 2)) as usize);
    Scene { instances, sun: vec3(-0.4, 0.8, 0.5).normalize(), camera: camera(0.0, width), width, pixels }
}

/// Looks at the middle from `angle` radians around it.
pub fn camera(angle: f32, width: u32) -> Camera {
    let eye = vec3(10.0 * angle.sin(), 4.5, 10.0 * angle.cos());
    let forward = (vec3(0.0, 0.5, 0.0) - eye).normalize();
    let right = forward.cross(Vec3::Y).normalize() * 1.15 / width as f32;
    let down = forward.cross(right);
    Camera { eye, corner: forward - (right * 2.0 + down) * width as f32 / 4.0, right, down }
}

/// A grid of `steps` by `steps` quads over `at`, which gives a point and its normal.
fn surface(steps: u32, at: impl Fn(f32, f32) -> (Vec3, Vec3)) -> Arc<Mesh> {
    let triangle = |corners: [(u32, u32); 3]| {
        let points = corners.map(|(u, v)| at(u as f32 / steps as f32, v as f32 / steps as f32));
        Triangle { corners: points.map(|point| point.0), normals: points.map(|point| point.1) }
    };
    let quads = (0..steps).flat_map(|u| (0..steps).map(move |v| (u, v)));
    let triangles: Vec<_> = quads
        .flat_map(|(u, v)| [[(u, v), (u + 1, v), (u, v + 1)], [(u + 1, v + 1), (u, v + 1), (u + 1, v)]])
        .map(triangle)
        .collect();
    Arc::new(Mesh { bvh: split(&triangles, (0..triangles.len() as u32).collect()), triangles })
}

fn split(triangles: &[Triangle], mut indices: Vec<u32>) -> Bvh {
    if indices.len() <= 4 {
        return Bvh::Leaf(indices);
    }
    let corners = || indices.iter().flat_map(|&index| triangles[index as usize].corners);
    let bounds =
        Bounds { low: corners().fold(Vec3::MAX, Vec3::min), high: corners().fold(Vec3::MIN, Vec3::max) };
    let axis = (bounds.high - bounds.low).max_position();
    let along = |index: &u32| triangles[*index as usize].corners[0][axis];
    indices.sort_by(|a, b| along(a).total_cmp(&along(b)));
    let right = Box::new(split(triangles, indices.split_off(indices.len() / 2)));
    Bvh::Split { bounds, left: Box::new(split(triangles, indices)), right }
}
