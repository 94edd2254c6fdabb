//! Fields as DLPack tensors. What a consumer would see is checked by importing them again.

use marshal_runtime::dlpark::DlpackFlags;
use marshal_runtime::{Device, DeviceDeep, Export, Program, Result, Scratch, Tensor};
use nalgebra::{DMatrix, Matrix2x3, Vector3};
use ndarray::Array3;
use num_complex::Complex;

use crate::support::*;

/// The shape of a tensor of floats, and its numbers row by row.
fn seen<const N: usize>(device: &Device, export: &Result<Export>) -> ([usize; N], Vec<f32>) {
    let tensor =
        Tensor::<f32, N>::from_dlpack(device, export.as_ref().unwrap().to_dlpack().unwrap()).unwrap();
    let source = format!(
        "__global__ void gather(marshal::Tensor<float, {N}> t, float* out) {{
            for (marshal::Size i = 0; threadIdx.x == 0 && i < t.size(); i++) {{
                long long offset = 0, rest = i;
                for (int axis = {N} - 1; axis >= 0; rest /= t.shape[axis--]) offset += rest % t.shape[axis] * t.strides[axis];
                out[i] = t.data[offset];
            }}
        }}"
    );
    let gather = Program::new(&source).kernel::<(Tensor<f32, N>, *mut f32)>(device, "gather").unwrap();
    let mut out = vec![0f32; tensor.shape().iter().product()].to_device(device).unwrap();
    // SAFETY: one thread writes, and `out` has room for every number.
    unsafe { gather.launch_n(1, (&tensor, out.elements_mut())) }.unwrap();
    (tensor.shape(), Vec::from_device(&out).unwrap())
}

#[derive(DeviceDeep, Clone)]
struct Particle {
    name: String,
    kind: u8,
    position: [f32; 2],
    mass: f32,
}

#[derive(DeviceDeep, Clone)]
struct World {
    rows: Vec<Particle>,
    #[device(soa)]
    columns: Vec<Particle>,
    normals: Vec<glam::Vec3A>,
    turn: glam::Mat2,
    frames: Vec<Matrix2x3<f32>>,
    axis: Vector3<f32>,
    weights: DMatrix<f32>,
    grid: Array3<f32>,
    waves: Vec<Complex<f64>>,
    work: Scratch<f32>,
}

fn world(particles: u8) -> World {
    let particle = |n: u8| Particle {
        name: n.to_string(),
        kind: n,
        position: [n.into(), -f32::from(n)],
        mass: f32::from(n) + 0.5,
    };
    World {
        rows: (1..=particles).map(particle).collect(),
        columns: (1..=particles).map(particle).collect(),
        normals: vec![glam::Vec3A::X, glam::Vec3A::Z],
        turn: glam::Mat2::from_cols_array(&[1.0, 3.0, 2.0, 4.0]),
        frames: vec![Matrix2x3::new(1.0, 2.0, 3.0, 4.0, 5.0, 6.0)],
        axis: Vector3::y(),
        weights: DMatrix::from_row_slice(2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        grid: Array3::from_shape_vec((1, 2, 2), vec![1.0, 3.0, 2.0, 4.0]).unwrap().permuted_axes([2, 0, 1]),
        waves: vec![Complex::I],
        work: Scratch::zeroed(2),
    }
}

#[test]
fn every_kind_of_array_has_its_numbers_in_order() {
    let (device, one_to) = (device(), |last: u8| Vec::from_iter((1..=last).map(f32::from)));
    let dev = world(3).to_device(&device).unwrap();
    let (rows, columns) =
        (dev.field(|w| w.rows().range(1..)).unwrap(), dev.field(|w| w.columns().range(1..)).unwrap());
    let (masses, positions) = (([2], vec![2.5, 3.5]), ([2, 2], vec![2.0, -2.0, 3.0, -3.0]));
    for particles in [&rows, &columns] {
        assert_eq!(seen(&device, &particles.export_member(|it| it.mass())), masses);
        assert_eq!(seen(&device, &particles.export_member(|it| it.position())), positions);
        assert_eq!(
            seen(&device, &particles.export_member(|it| it.position().at(1))),
            ([2], vec![-2.0, -3.0])
        );
    }
    macro_rules! seen {
        (|$w:ident| $path:expr) => {
            seen(&device, &dev.field(|$w| $path).unwrap().export())
        };
    }
    assert_eq!(seen!(|w| w.columns().range(1..).mass()), masses);
    assert_eq!(seen!(|w| w.columns().range(1..).position()), positions);
    assert_eq!(seen!(|w| w.columns().at(2).position()), ([2], vec![3.0, -3.0]));
    assert_eq!(seen!(|w| w.normals()), ([2, 3], vec![1.0, 0.0, 0.0, 0.0, 0.0, 1.0]));
    assert_eq!(seen!(|w| w.normals().range(..0)), ([0, 3], vec![]));
    assert_eq!(seen!(|w| w.turn()), ([2, 2], one_to(4)));
    assert_eq!(seen!(|w| w.frames()), ([1, 2, 3], one_to(6)));
    assert_eq!(seen!(|w| w.axis()), ([3], vec![0.0, 1.0, 0.0]));
    assert_eq!(seen!(|w| w.weights()), ([2, 3], one_to(6)));
    assert_eq!(seen!(|w| w.grid()), ([2, 1, 2], one_to(4)));
    assert_eq!(seen!(|w| w.work()), ([2], vec![0.0; 2]));

    let described = [dev.field(|w| w.waves()).unwrap().export(), rows.export_member(|it| it.kind())];
    let described = described.map(|export| format!("{:?}", export.unwrap()));
    assert!(
        described[0].contains("[1] of complex128") && described[1].contains("[2] of uint8"),
        "{described:?}"
    );
}

#[test]
fn what_is_no_tensor_is_refused() {
    let mut dev = world(2).to_device(&device()).unwrap();
    let rows = dev.field(|w| w.rows()).unwrap();
    fails(rows.export(), &["rows", "export a member"]);
    fails(rows.export_member(|it| it.name()), &["flatten"]);
    fails(rows.export_member(|it| it.position().at(2)), &["index 2 is out of range"]);
    fails(rows.export_member(|it| it.mass()).unwrap().reshape(&[1, 2]), &["shape [1, 2]", "row by row"]);
    let elements = dev.field(|w| w.weights().elements()).unwrap().export().unwrap();
    fails(elements.clone().reshape(&[7]), &["shape [7]", "another number"]);
    assert_eq!(seen(dev.device(), &elements.reshape(&[3, 2])), ([3, 2], vec![1.0, 4.0, 2.0, 5.0, 3.0, 6.0]));
    #[derive(DeviceDeep)]
    struct Waves(#[device(soa)] Vec<(Complex<f32>, u128)>);
    let waves = Waves(vec![(Complex::new(1.0, 2.0), 3)]).to_device(&device()).unwrap();
    fails(waves.field(|it| it._0()._0()).unwrap().export(), &["export `re` and `im`"]);
    assert_eq!(
        seen(waves.device(), &waves.field(|it| it._0()._0().im()).unwrap().export()),
        ([1], vec![2.0])
    );
    fails(waves.field(|it| it._0()._1()).unwrap().export(), &["no number that DLPack has"]);
    run(&mut dev, "World", "v.weights.strides[1] = 3;");
    fails(dev.field(|w| w.weights()).unwrap().export(), &["weights", "reach past its 6 element(s)"]);
}

#[test]
fn a_tensor_shares_the_memory_until_the_value_moves_and_then_keeps_it() {
    type Change = fn(&mut marshal_runtime::OnDevice<World>) -> Result<()>;
    let changes: [Change; 5] = [
        |dev| dev.update(&world(1)),
        |dev| dev.update(&world(200)),
        |dev| dev.edit(|e| e.field(|w| w.rows()).remove(0)),
        |dev| dev.compact(),
        |dev| dev.reserve(1 << 20),
    ];
    for change in changes {
        let device = device();
        let mut dev = world(2).to_device(&device).unwrap();
        let masses = dev.field(|w| w.rows()).unwrap().export_member(|it| it.mass());
        dev.field_mut(|w| w.rows().at(1).mass()).unwrap().write(&9.0).unwrap();
        change(&mut dev).unwrap();
        assert_eq!(World::from_device(&dev).unwrap().weights, world(0).weights);
        drop(dev);
        assert_eq!(seen(&device, &masses), ([2], vec![1.5, 9.0]));
        let held = masses.unwrap().to_dlpack().unwrap();
        assert!(device.counters().frees < device.counters().allocations);
        drop(held);
        assert_eq!(device.counters().frees, device.counters().allocations);
    }
}

#[test]
fn a_failed_edit_leaves_the_value_with_its_tensors() -> Result<()> {
    let device = device();
    let mut dev = world(2).to_device(&device)?;
    let (address, masses) = (dev.address()?, dev.field(|w| w.rows())?.export_member(|it| it.mass()));
    fails(dev.edit(|e| e.field(|w| w.rows()).remove(7)), &["out of range"]);
    assert_eq!(dev.address()?, address);
    dev.field_mut(|w| w.rows().at(1).mass())?.write(&9.0)?;
    dev.edit(|e| e.field(|w| w.rows()).swap_remove(0))?;
    assert_eq!(seen(&device, &masses), ([2], vec![1.5, 9.0]));
    Ok(())
}

#[test]
fn an_export_that_has_been_dropped_moves_nothing() {
    let mut dev = vec![1f32; 4].to_device(&device()).unwrap();
    let address = dev.address().unwrap();
    assert_eq!(
        dev.field(|all| all).unwrap().export().unwrap().to_dlpack().unwrap().flags(),
        DlpackFlags::READ_ONLY
    );
    dev.update(&[2.0; 4][..]).unwrap();
    assert_eq!(dev.address().unwrap(), address);
}
