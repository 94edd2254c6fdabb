//! Separate placement and bounds checks.

use marshal_runtime::{Device, DeviceDeep, Placement, Program};

use crate::support::zoo::*;
use crate::support::*;

#[test]
fn separate_placement_gives_each_target_an_allocation() {
    let (device, value) = (device().with_placement(Placement::Separate), structure(5, 9));
    let mut dev = value.to_device(&device).unwrap();
    // The root, its string, its residues, and the atoms of all but the first.
    assert_eq!(device.counters().allocations, 7);
    run(&mut dev, "Structure", "v.step = (unsigned long long)&v;");
    let root = Structure::from_device(&dev).unwrap().step;

    dev.update(&structure(50, 3)).unwrap();
    run(
        &mut dev,
        "Structure",
        &format!("CHECK((unsigned long long)&v == {root}ull); v.residues[1].atoms.len = 2;"),
    );
    fails(Structure::from_device(&dev), &["`residues[1].atoms`", "runs past the end"]);
    drop(dev);
    assert_eq!(device.counters().allocations, device.counters().frees);
}

#[test]
fn the_environment_chooses_the_placement() {
    for (setting, expected) in
        [("separate", "Ok(Separate)"), ("", "Ok(Single)"), ("apart", "`single` or `separate`")]
    {
        let print = || println!("{:?}", Device::auto().map(|device| device.placement()));
        let Some(output) = memory::in_a_new_process(&[("MARSHAL_PLACEMENT", setting)], print) else { return };
        assert!(String::from_utf8(output.stdout).unwrap().contains(expected));
    }
}

#[test]
fn a_bounds_fault_prints_the_index_and_the_length() {
    let overrun = || {
        let (device, source) =
            (device(), "__global__ void k(marshal::Slice<int>* v, int i) { (*v)[i] = 1; }");
        let kernel = Program::new(source).kernel::<(*mut Vec<i32>, i32)>(&device, "k").unwrap();
        let mut dev = vec![0; 3].to_device(&device).unwrap();
        let mut write = |index| {
            // SAFETY: the index is checked.
            unsafe { kernel.launch(ONE_THREAD, (&mut dev, index)) }.and_then(|()| device.synchronize())
        };
        assert!(write(2).is_ok() && write(7).is_err());
    };
    let Some(output) = memory::in_a_new_process(&[("MARSHAL_CHECK_BOUNDS", "1")], overrun) else { return };
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(
        output.status.success() && printed.contains("index 7 is out of range for a length of 3"),
        "{printed}"
    );
}
