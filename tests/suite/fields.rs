//! Reading and writing parts of a value.

use marshal_runtime::{DeviceDeep, OnDevice};

use crate::support::zoo::*;
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Scene {
    camera: [f32; 4],
    name: String,
    materials: Vec<Material>,
    sky: Option<Box<Material>>,
    exposure: Option<(u8, f32)>,
    bvh: Box<Bvh>,
    // Named like the methods of paths.
    range: u8,
    at: u8,
}

fn scene() -> (Scene, OnDevice<Scene>) {
    let materials =
        vec![Material::Glass { ior: 1.5, tint: 0.5 }, Material::Textured(vec![1, 2, 3]), Material::Mirror];
    let (sky, bvh) = (Some(Box::new(Material::Matte([1.0, 2.0, 3.0]))), Box::new(bvh(0..6)));
    let scene = Scene {
        camera: [1.0, 2.0, 3.0, 4.0],
        name: "hall".into(),
        materials,
        sky,
        exposure: None,
        bvh,
        range: 8,
        at: 9,
    };
    let dev = scene.to_device(&device()).unwrap();
    (scene, dev)
}

#[test]
fn paths_go_through_structs_indices_ranges_boxes_options_and_variants() -> marshal_runtime::Result<()> {
    let (scene, dev) = scene();
    assert_eq!(dev.field(|s| s)?.read()?, scene);
    assert_eq!(dev.field(|s| s.camera().at(2))?.read()?, 3.0);
    assert_eq!(dev.field(|s| s.camera().range(1..=2))?.read()?, [2.0, 3.0]);
    assert_eq!(dev.field(|s| s.name())?.read()?, "hall");
    assert_eq!(dev.field(|s| s.materials().range(1..))?.read()?, scene.materials[1..]);
    assert_eq!(dev.field(|s| s.materials().range(3..))?.read()?, []);
    assert_eq!(dev.field(|s| s.materials().at(0).Glass().tint())?.read()?, 0.5);
    assert_eq!(dev.field(|s| s.materials().range(1..).at(0).Textured()._0().at(2))?.read()?, 3);
    assert_eq!(dev.field(|s| s.sky())?.read()?, scene.sky);
    assert_eq!(dev.field(|s| s.sky().some().Matte()._0())?.read()?, [1.0, 2.0, 3.0]);
    assert_eq!(dev.field(|s| s.bvh().Split().right().Leaf()._0())?.read()?, [3, 4, 5]);
    assert_eq!((dev.field(|s| s.range())?.read()?, dev.field(|s| s.at())?.read()?), (8, 9));
    assert_eq!(
        (
            dev.field(|s| s.materials())?.len(),
            dev.field(|s| s.name())?.len(),
            dev.field(|s| s.camera())?.len()
        ),
        (3, 4, 4)
    );
    Ok(())
}

#[test]
fn a_write_changes_its_field_and_nothing_else() -> marshal_runtime::Result<()> {
    let (mut scene, mut dev) = scene();
    scene.camera[1] = 9.0;
    dev.field_mut(|s| s.camera().at(1))?.write(&9.0)?;
    scene.name = "cave".into();
    dev.field_mut(|s| s.name())?.write("cave")?;
    scene.exposure = Some((1, 3.0));
    dev.field_mut(|s| s.exposure())?.write(&Some((1, 2.0)))?;
    dev.field_mut(|s| s.exposure().some()._1())?.write(&3.0)?;
    scene.materials = vec![Material::Mirror, Material::Textured(vec![4, 5, 6]), Material::Matte([0.0; 3])];
    dev.field_mut(|s| s.materials())?.write(&scene.materials)?;
    *scene.bvh = bvh(10..16);
    dev.field_mut(|s| s.bvh())?.write(&scene.bvh)?;
    assert_eq!(Scene::from_device(&dev)?, scene);
    Ok(())
}

#[test]
fn a_path_that_leads_nowhere_is_an_error_that_names_it() {
    let (_, dev) = scene();
    fails(dev.field(|s| s.materials().at(3)), &["`materials[3]`", "out of range", "3 element"]);
    fails(dev.field(|s| s.camera().at(4)), &["`camera[4]`", "out of range"]);
    fails(dev.field(|s| s.materials().range(2..4)), &["`materials[2..4]`", "out of range"]);
    fails(dev.field(|s| s.materials().range(..=usize::MAX)), &["`materials[0..", "out of range"]);
    fails(
        dev.field(|s| s.materials().at(2).Glass().ior()),
        &["`materials[2].Glass`", "holds the variant `Mirror`"],
    );
    fails(dev.field(|s| s.exposure().some()), &["`exposure`", "`None`"]);
    fails(
        Node::list(1).to_device(&device()).unwrap().field(|node| node.next().some()),
        &["`next`", "`None`"],
    );
}

#[test]
fn a_write_of_another_shape_is_an_error_and_writes_nothing() {
    let (scene, mut dev) = scene();
    fails(dev.field_mut(|s| s.name()).unwrap().write("hallway"), &["`name`", "7 element(s), the device 4"]);
    let mut materials = dev.field_mut(|s| s.materials()).unwrap();
    fails(materials.write(&scene.materials[1..]), &["`materials`", "2 element(s), the device 3"]);
    let with = |second| [Material::Mirror, second, Material::Mirror];
    fails(
        materials.write(&with(Material::Textured(vec![1]))),
        &["`materials[1].Textured.0`", "1 element(s), the device 3"],
    );
    fails(materials.write(&with(Material::Mirror)), &["`materials[1].Textured.0`", "only one"]);
    fails(dev.field_mut(|s| s.sky()).unwrap().write(&None), &["`sky`", "0 element(s), the device 1"]);
    assert_eq!(Scene::from_device(&dev).unwrap(), scene);
}

#[test]
fn mutable_fields_must_be_disjoint() {
    let (_, mut dev) = scene();
    fails(dev.fields_mut(|s| (s.name(), s.name())), &["`name`", "overlaps `name`"]);
    fails(
        dev.fields_mut(|s| (s.camera().range(..2), s.at(), s.camera().at(1))),
        &["`camera[1]`", "`camera[0..2]`"],
    );
    // These share no bytes, but one owns the other.
    fails(
        dev.fields_mut(|s| (s.materials(), s.materials().at(1).Textured()._0())),
        &["overlaps `materials`"],
    );
    fails(dev.fields_mut(|s| (s.sky().some(), s.sky())), &["overlaps"]);
    fails(dev.fields_mut(|s| (s.name(), s)), &["the value", "overlaps `name`"]);

    let (mut front, mut back, mut name) =
        dev.fields_mut(|s| (s.camera().range(..2), s.camera().range(2..), s.name())).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| front.write(&[5.0, 6.0]).unwrap());
        scope.spawn(|| back.write(&[7.0, 8.0]).unwrap());
        name.write("room").unwrap();
    });
    let scene = Scene::from_device(&dev).unwrap();
    assert_eq!((scene.camera, scene.name.as_str()), ([5.0, 6.0, 7.0, 8.0], "room"));
}

#[test]
fn only_a_fields_bytes_cross_the_bus() {
    let (device, value) = (single_device(), structure(100_000, 9));
    let mut dev = value.to_device(&device).unwrap();
    let (slice, atom, residue) = (16, 28, 24);

    assert_eq!(traffic(&device, || dev.field_mut(|s| s.step()).unwrap().write(&8).unwrap()), (8, 0));
    assert_eq!(traffic(&device, || assert_eq!(dev.field(|s| s.step()).unwrap().read().unwrap(), 8)), (0, 8));

    let atoms = &value.residues[5003].atoms;
    let read = || assert_eq!(dev.field(|s| s.residues().at(5003).atoms()).unwrap().read().unwrap(), *atoms);
    assert_eq!(traffic(&device, read), (0, 2 * slice + 3 * atom));
    let write = || dev.field_mut(|s| s.residues().at(5003).atoms()).unwrap().write(atoms).unwrap();
    assert_eq!(traffic(&device, write), (3 * atom, 2 * slice));

    let some = &value.residues[20_005..50_005];
    let own = some.iter().map(|r| residue + (r.atoms.len() * atom).next_multiple_of(8)).sum::<usize>();
    let (_, down) = traffic(&device, || {
        assert!(dev.field(|s| s.residues().range(20_005..50_005)).unwrap().read().unwrap() == some)
    });
    assert!((own - 64..=own + slice).contains(&down), "{down} bytes for {own}");
}

#[test]
fn a_large_field_is_written_and_read_into_the_same_memory() {
    let mut dev = (vec![0u32; 3_000_000], 7u8).to_device(&device()).unwrap();
    let new: Vec<u32> = (0..2_999_999).collect();
    dev.field_mut(|root| root._0().range(1..)).unwrap().write(&new).unwrap();
    let mut back = Vec::with_capacity(3_000_000);
    let memory = back.as_ptr();
    dev.field(|root| root._0()).unwrap().read_into(&mut back).unwrap();
    assert!(back[0] == 0 && back[1..] == new && back.as_ptr() == memory);
}

#[test]
fn a_path_works_only_on_the_type_that_it_starts_from() {
    let upload = |first: u64| (first, 0u8).to_device(&device()).unwrap();
    let (first, second, mut other) = (upload(1), upload(2), (1u8, 2u8).to_device(&device()).unwrap());
    let mut kept = Vec::new();
    for _ in 0..3 {
        _ = first.field(|pair| {
            kept.push(pair._0());
            pair
        });
    }
    assert_eq!(second.field(|_| kept.pop().unwrap()).unwrap().read().unwrap(), 2);
    fails(other.field(|_| kept.pop().unwrap()), &["does not start from a `(u8, u8)`"]);
    fails(other.fields_mut(|pair| (pair._1(), kept.pop().unwrap())), &["does not start from"]);
}
