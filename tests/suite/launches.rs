//! `by_value` and `elements` give a kernel the root as it is, and read it only if it may have changed.

use marshal_runtime::{DeviceDeep, DevicePointer, Kernel, OnDevice, Program, Result};

use crate::support::*;

#[derive(DeviceDeep)]
struct Counter {
    step: u32,
    counts: Vec<u32>,
}

const SOURCE: &str = "__global__ void count(Counter counter) { counter.counts[0] += counter.step; }
    __global__ void peek(Counter counter, unsigned* step) { *step = counter.step; }";

/// The `step` that a kernel is given, and whether the launch has read from the device.
fn seen(peek: &Kernel<(Counter, *mut u32)>, dev: &OnDevice<Counter>) -> Result<(u32, bool)> {
    let mut step = 0u32.to_device(dev.device())?;
    // SAFETY: one thread writes one number.
    let launch = || unsafe { peek.launch(ONE_THREAD, (dev.by_value(), &mut step)) }.unwrap();
    let (_, down) = traffic(dev.device(), launch);
    Ok((u32::from_device(&step)?, down > 0))
}

#[test]
fn by_value_reads_the_root_only_after_something_could_change_it() -> Result<()> {
    let (device, program) = (device(), Program::new(SOURCE));
    let (count, peek) = (program.kernel::<(Counter,)>(&device, "count")?, program.kernel(&device, "peek")?);
    // SAFETY: one thread writes one number.
    let count = |dev: &mut OnDevice<Counter>| unsafe { count.launch(ONE_THREAD, (dev.by_value_mut(),)) };
    let mut dev = Counter { step: 1, counts: vec![0] }.to_device(&device)?;
    count(&mut dev)?;
    assert_eq!(seen(&peek, &dev)?, (1, false));
    dev.field_mut(|counter| counter.step())?.write(&2)?;
    assert_eq!([seen(&peek, &dev)?, seen(&peek, &dev)?], [(2, true), (2, false)]);
    dev.edit(|e| e.field(|counter| counter.step()).set(&3))?;
    assert_eq!(seen(&peek, &dev)?, (3, true));
    dev.compact()?;
    count(&mut dev)?;
    assert_eq!((seen(&peek, &dev)?, Counter::from_device(&dev)?.counts[0]), ((3, false), 4));

    // From here on, a kernel that takes the value by value writes to its root.
    run(&mut dev, "Counter", "v.step = 5; v.counts.data = &v.step;");
    assert_eq!([seen(&peek, &dev)?, seen(&peek, &dev)?], [(5, true), (5, false)]);
    count(&mut dev)?;
    count(&mut dev)?;
    assert_eq!(seen(&peek, &dev)?, (20, true));
    dev.update(&Counter { step: 6, counts: vec![0; 1000] })?;
    count(&mut dev)?;
    assert_eq!((seen(&peek, &dev)?, Counter::from_device(&dev)?.counts[0]), ((6, false), 6));

    let mut holder = dev.address()?.to_device(&device)?;
    for step in [7, 8] {
        dev.update(&Counter { step: 0, counts: vec![0] })?;
        assert_eq!(seen(&peek, &dev)?.0, 0);
        run::<DevicePointer<Counter>>(&mut holder, "Counter*", &format!("v->step = {step};"));
        assert_eq!(seen(&peek, &dev)?.0, step);
    }
    Ok(())
}

#[test]
fn elements_follow_a_vector_that_has_moved() -> Result<()> {
    let device = device();
    let increment = Program::new("__global__ void increment(unsigned* number) { ++*number; }")
        .kernel::<(*mut u32,)>(&device, "increment")?;
    let launch = |dev: &mut OnDevice<Vec<u32>>| {
        // SAFETY: one thread writes the first number.
        unsafe { increment.launch(ONE_THREAD, (dev.elements_mut(),)) }.unwrap()
    };
    let mut dev = vec![0, 10].to_device(&device)?;
    assert_eq!(traffic(&device, || (0..3).for_each(|_| launch(&mut dev))), (0, 0));
    dev.edit(|e| e.field(|all| all).push(&20))?;
    launch(&mut dev);
    assert_eq!(Vec::from_device(&dev)?, [4, 10, 20]);
    run(&mut dev, "marshal::Slice<unsigned>", "v.data++; v.len--;");
    launch(&mut dev);
    assert_eq!(Vec::from_device(&dev)?, [11, 20]);
    Ok(())
}

#[test]
fn a_pointer_that_one_field_gets_to_another_is_seen() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Table {
        total: u32,
        rows: Vec<Vec<u32>>,
    }
    let device = device();
    let program = Program::new(
        "__global__ void aim(const unsigned* total, marshal::Slice<unsigned>* rows) { rows->data = (unsigned*)total; }
        __global__ void add(Table table) { table.rows[0][0] = table.total + 1; }",
    )
    .with::<Table>();
    let aim = program.kernel::<(*const u32, *mut Vec<u32>)>(&device, "aim")?;
    let add = program.kernel::<(Table,)>(&device, "add")?;
    let mut dev = Table { total: 0, rows: vec![vec![0]] }.to_device(&device)?;
    let (total, mut rows) = dev.fields_mut(|table| (table.total(), table.rows()))?;
    // SAFETY: in each launch, one thread writes one field.
    unsafe {
        aim.launch(ONE_THREAD, (&total, &mut rows))?;
        (0..3).try_for_each(|_| add.launch(ONE_THREAD, (dev.by_value_mut(),)))?;
    }
    assert_eq!(Table::from_device(&dev)?.total, 3);
    Ok(())
}
