//! Other libraries' arrays as fields and arguments. An export stands in for such a library.

use marshal_runtime::{Device, DeviceDeep, Program, Tensor};

use crate::support::*;

/// Memory that only the tensor keeps alive, and that `device` counts.
fn tensor<const N: usize>(device: &Device, shape: [usize; N]) -> Tensor<i32, N> {
    let mut dev = Vec::from_iter(0..shape.iter().product::<usize>() as i32).to_device(device).unwrap();
    let export = dev.field_mut(|all| all).unwrap().export_mut().unwrap().reshape(&shape).unwrap();
    Tensor::from_dlpack(device, export.to_dlpack().unwrap()).unwrap()
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Batch {
    images: Vec<Tensor<i32, 2>>,
    labels: Option<Tensor<i32>>,
}

#[test]
fn a_holder_keeps_its_tensors_alive_and_gives_them_back() {
    let device = device();
    let batch = Batch { images: vec![tensor(&device, [200, 300]), tensor(&device, [0, 1])], labels: None };
    let mut dev = None;
    let (up, _) = traffic(&device, || dev = batch.to_device(&device).ok());
    assert!(up < 256, "{up}");
    let (mut dev, first) = (dev.unwrap(), batch.images[0].clone());
    dev.edit(|e| e.field(|batch| batch.labels()).set(&Some(tensor(&device, [3])))).unwrap();
    drop(batch);

    let mut twin = dev.try_clone().unwrap();
    drop(dev);
    let body = "CHECK(v.images[0](2, 1) == 601 && v.labels.value(2) == 2 && v.images[1].size() == 0);
                auto first = v.images[0]; v.images[0] = v.images[1]; v.images[1] = first;";
    run(&mut twin, "Batch", body);
    assert_eq!(Batch::from_device(&twin).unwrap().images[1], first);
    fails(twin.save(&mut Vec::new()), &["labels.data", "cannot leave its device"]);
    run(&mut twin, "Batch", "v.labels.value.shape[0]++;");
    fails(Batch::from_device(&twin), &["labels", "a kernel has changed"]);
    drop((twin, first));
    assert_eq!(device.counters().frees, device.counters().allocations);
}

#[test]
fn a_copy_to_another_device_keeps_the_tensor_alive_too() {
    let (device, other) = (device(), device());
    let dev = tensor(&device, [4]).to_device(&device).unwrap();
    fails(Tensor::from_device(&dev).unwrap().to_device(&other), &["tensor was made for another `Device`"]);
    let mut copy = dev.copy_to(&other).unwrap();
    drop(dev);
    assert!(device.counters().frees < device.counters().allocations);
    run(&mut copy, "marshal::Tensor<int>", "CHECK(v(3) == 3);");
}

#[test]
fn a_tensor_without_gaps_is_a_pointer_to_a_kernel() {
    let device = device();
    let source = "__global__ void copy(const int* from, int* to) { if (threadIdx.x < 2) to[threadIdx.x] = from[threadIdx.x] + 5; }";
    let copy = Program::new(source).kernel::<(*const i32, *mut i32)>(&device, "copy").unwrap();
    let mut pairs = vec![[7, 8]; 2].to_device(&device).unwrap();
    let import =
        |export: marshal_runtime::Result<marshal_runtime::Export>| export.unwrap().to_dlpack().unwrap();
    let mut writable =
        Tensor::<i32, 2>::from_dlpack(&device, import(pairs.field_mut(|it| it).unwrap().export_mut()))
            .unwrap();
    let field = pairs.field(|it| it).unwrap();
    let mut firsts =
        Tensor::<i32>::from_dlpack(&device, import(field.export_member(|pair| pair.at(0)))).unwrap();
    // SAFETY: both arrays have two elements or more.
    unsafe {
        copy.launch_n(2, (&tensor(&device, [2]), &mut writable)).unwrap();
        fails(copy.launch_n(2, (&firsts, &mut writable)), &["strides [2] is no plain array"]);
        fails(copy.launch_n(2, (&writable, &mut firsts)), &["read-only"]);
    }
    assert_eq!(field.read().unwrap(), [[5, 6], [7, 8]]);

    let mut boxes = vec![(1,), (2,)].to_device(&device).unwrap();
    let member = boxes.field_mut(|it| it).unwrap().export_member_mut(|it| it._0());
    // SAFETY: as above.
    unsafe {
        copy.launch_n(2, (&writable, &mut Tensor::<i32>::from_dlpack(&device, import(member)).unwrap()))
    }
    .unwrap();
    assert_eq!(Vec::from_device(&boxes).unwrap(), [(10,), (11,)]);
    fails(
        Tensor::<u32, 2>::from_dlpack(&device, import(field.export())),
        &["holds int32, but uint32 is wanted"],
    );
    fails(Tensor::<i32, 3>::from_dlpack(&device, import(field.export())), &["[2, 2], but 3 axes"]);
    fails(Tensor::<[i32; 2]>::from_dlpack(&device, import(field.export())), &["use a number and more axes"]);
}
