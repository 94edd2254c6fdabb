//! Mixed uploads, updates, reads and drops from eight threads on one device.

use marshal_runtime::{Device, DeviceDeep};

use super::any::Any;
use super::memory;

const THREADS: usize = 8;
/// Pools and thread stacks settle, but not to the byte. On a busy machine a helper can get its first task, and with it a
/// staging buffer of half this, after the first reading.
const SLACK_BYTES: usize = 1 << 20;

/// Checks every value read, and that `cycles` leave no more memory in use than a tenth as many did.
pub fn run(device: &Device, cycles: usize, device_bytes: impl Fn() -> usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<_> = (0..64).map(|index| Any::random(&mut random, 200 << (index % 8))).collect();
    // Every lane and every thread's staging buffer is there before the first reading.
    let large = Any::Bytes(vec![1; 3 << 20]);
    (0..100).for_each(|_| drop(large.to_device(device).unwrap()));
    drop(vec![0u8; 200 << 20].to_device(device).unwrap());

    let level_after = |cycles: usize| {
        std::thread::scope(|scope| {
            for seed in 0..THREADS as u64 {
                let (values, large) = (&values, &large);
                scope.spawn(move || {
                    let mut random = fastrand::Rng::with_seed(seed);
                    let mut pick =
                        || if random.u8(..50) == 0 { large } else { &values[random.usize(..values.len())] };
                    let mut back = Any::Nothing;
                    for _ in 0..cycles / THREADS {
                        let (first, second) = (pick(), pick());
                        let mut dev = first.to_device(device).unwrap();
                        assert!(Any::from_device(&dev).unwrap() == *first);
                        dev.update(second).unwrap();
                        dev.read_into(&mut back).unwrap();
                        assert!(back == *second);
                    }
                });
            }
        });
        device.synchronize().unwrap();
        let counters = device.counters();
        assert_eq!(counters.allocations, counters.frees);
        // On the host device the ring is on the heap, and a lane that no thread has needed yet can still be added.
        (memory::allocated() - if device.is_gpu() { 0 } else { counters.pinned_bytes }, device_bytes())
    };
    let (before, after) = (level_after(cycles / 10), level_after(cycles));
    let allocations = device.counters().allocations;
    println!(
        "{cycles} cycles, {allocations} allocations; bytes of (heap, device): {before:?} before, {after:?} after"
    );
    assert!(after.0 <= before.0 + SLACK_BYTES && after.1 <= before.1, "{before:?} before, {after:?} after");
}
