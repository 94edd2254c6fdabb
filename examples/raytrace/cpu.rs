//! kernels/raytrace.cu in Rust, to check it against.

use glam::{Vec3, vec3};
use rayon::prelude::*;

use crate::{Bounds, Bvh, Instance, Material, Scene, Triangle};

#[derive(Clone, Copy)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

struct Hit<'a> {
    distance: f32,
    surface: Option<(Vec3, &'a Material)>,
}

pub fn render(scene: &Scene) -> Vec<[u8; 3]> {
    let camera = &scene.camera;
    let pixel = |pixel: u32| {
        let samples = [(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)].map(|(x, y)| {
            let (x, y) = ((pixel % scene.width) as f32 + x, (pixel / scene.width) as f32 + y);
            let direction = (camera.corner + camera.right * x + camera.down * y).normalize();
            trace(scene, Ray { origin: camera.eye, direction })
        });
        samples.iter().sum::<Vec3>().to_array().map(|sum| (127.5 * sum.sqrt()) as u8)
    };
    (0..scene.pixels.len() as u32).into_par_iter().map(pixel).collect()
}

fn trace(scene: &Scene, mut ray: Ray) -> Vec3 {
    let mut filter = Vec3::ONE;
    for _ in 0..4 {
        let Hit { distance, surface: Some((normal, material)) } = nearest(scene, ray) else { break };
        let origin = ray.origin + ray.direction * distance + normal * 0.01;
        let colour = match material {
            Material::Matte(colour) => *colour,
            Material::Tiles(colours) => {
                colours[(origin.x.floor() + origin.z.floor() + 1024.0) as usize % colours.len()]
            }
            Material::Metal { .. } | Material::Mirror => {
                filter *= if let Material::Metal { tint } = material { *tint } else { Vec3::ONE };
                ray = Ray { origin, direction: ray.direction.reflect(normal) };
                continue;
            }
        };
        let lit = nearest(scene, Ray { origin, direction: scene.sun }).surface.is_none();
        return filter * colour * (0.25 + if lit { 0.75 * normal.dot(scene.sun).max(0.0) } else { 0.0 });
    }
    filter * (vec3(0.9, 0.92, 1.0) - vec3(0.7, 0.5, 0.1) * ray.direction.y.max(0.0))
}

fn nearest(scene: &Scene, ray: Ray) -> Hit<'_> {
    let mut hit = Hit { distance: 1e30, surface: None };
    for instance in &scene.instances {
        let shrink = 1.0 / instance.scale;
        let local =
            Ray { origin: (ray.origin - instance.position) * shrink, direction: ray.direction * shrink };
        descend(&instance.mesh.bvh, instance, local, &mut hit);
    }
    hit
}

fn descend<'a>(node: &Bvh, instance: &'a Instance, ray: Ray, hit: &mut Hit<'a>) {
    match node {
        Bvh::Leaf(indices) => {
            for &index in indices {
                hit_triangle(&instance.mesh.triangles[index as usize], &instance.material, ray, hit);
            }
        }
        Bvh::Split { bounds, left, right } if enters(bounds, ray, hit.distance) => {
            descend(left, instance, ray, hit);
            descend(right, instance, ray, hit);
        }
        Bvh::Split { .. } => {}
    }
}

fn enters(bounds: &Bounds, ray: Ray, limit: f32) -> bool {
    let [a, b] = [bounds.low, bounds.high].map(|corner| (corner - ray.origin) * ray.direction.recip());
    a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(limit)
}

fn hit_triangle<'a>(triangle: &Triangle, material: &'a Material, ray: Ray, hit: &mut Hit<'a>) {
    let Triangle { corners: [a, b, c], normals } = *triangle;
    let (ab, ac, from) = (b - a, c - a, ray.origin - a);
    let (p, q) = (ray.direction.cross(ac), from.cross(ab));
    let scale = 1.0 / ab.dot(p);
    let (u, v, distance) = (from.dot(p) * scale, ray.direction.dot(q) * scale, ac.dot(q) * scale);
    if u >= 0.0 && v >= 0.0 && u + v <= 1.0 && distance > 1e-3 && distance < hit.distance {
        let normal = (normals[0] * (1.0 - u - v) + normals[1] * u + normals[2] * v).normalize();
        *hit = Hit { distance, surface: Some((normal, material)) };
    }
}
