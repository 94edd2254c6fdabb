//! What both test binaries use.

#![allow(dead_code, reason = "each binary uses a part")]

pub mod any;
pub mod format;
pub mod late;
pub mod library;
pub mod linked;
pub mod memory;
pub mod others;
pub mod shuffle;
pub mod soak;
pub mod walkers;
pub mod world;
pub mod zoo;

use std::fmt::Debug;

use fastrand::Rng;
use marshal_runtime::{Device, DeviceDeep, LaunchConfig, OnDevice, Placement, Program, ReadBack, Result};

pub const ONE_THREAD: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };

pub fn has_nvcc() -> bool {
    std::process::Command::new("nvcc").arg("--version").output().is_ok()
}

/// A device of its own for each test, so that its counters are that test's.
pub fn device() -> Device {
    Device::auto().unwrap().with_threads(4)
}

/// For a test of what only one allocation gives, whatever `MARSHAL_PLACEMENT` says.
pub fn single_device() -> Device {
    device().with_placement(Placement::Single)
}

/// `count` pointers, or a tenth as many if each takes several driver calls of its own.
pub fn many(count: usize) -> usize {
    if device().placement() == Placement::Separate { count / 10 } else { count }
}

/// Runs `work` on a thread with a stack of `bytes`.
pub fn on_a_stack_of(bytes: usize, work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(bytes).spawn(work).unwrap().join().unwrap();
}

/// Runs `body` on one thread, with `v` the root, whose C++ type is `cpp`. It may use `CHECK(condition)`.
#[track_caller]
pub fn run<T: DeviceDeep>(dev: &mut OnDevice<T>, cpp: &str, body: &str) {
    let source = format!(
        "#define CHECK(...) if (!(__VA_ARGS__)) {{ *failed_line = __LINE__; return; }}
        __global__ void test({cpp}* root, int* failed_line) {{ if (threadIdx.x) return; auto& v = *root; {body}\n*failed_line = 0; }}"
    );
    let kernel = Program::new(&source).kernel::<(*mut T, *mut i32)>(dev.device(), "test");
    let kernel = kernel.unwrap_or_else(|error| panic!("{error}"));
    let mut failed_line = (-1).to_device(dev.device()).unwrap();
    // SAFETY: one thread runs, and the tests' bodies write only inside the value.
    unsafe { kernel.launch_n(1, (dev, &mut failed_line)) }.unwrap();
    let line = i32::from_device(&failed_line).unwrap();
    assert_eq!(line, 0, "in the kernel: {:?}", source.lines().nth(line as usize - 1).map(str::trim));
}

/// What comes back after `body` has run on `value`.
#[track_caller]
pub fn after<T: ReadBack>(value: &T, cpp: &str, body: &str) -> Result<T> {
    let mut dev = value.to_device(&device()).unwrap();
    run(&mut dev, cpp, body);
    T::from_device(&dev)
}

/// Checks that `value` takes one allocation of its `device_size`, and comes back equal.
#[track_caller]
pub fn round_trip<T: ReadBack + PartialEq>(value: &T) {
    let device = device();
    let dev = value.to_device(&device).unwrap();
    let (counters, size) = (device.counters(), value.device_size().unwrap());
    if device.placement() == Placement::Single {
        assert_eq!((counters.allocations, dev.capacity()), (1, size));
        assert!(counters.uploaded_bytes <= size);
    }
    let mut back = T::from_device(&dev).unwrap();
    assert!(back == *value, "from_device gave another value");
    dev.read_into(&mut back).unwrap();
    assert!(back == *value, "read_into gave another value");
}

/// As `round_trip`, also inside other types, through an edit, a clone and a saved file. `value` and `other` must differ.
#[track_caller]
pub fn works_everywhere<T: ReadBack + Clone + PartialEq>(value: T, other: T) {
    assert!(value != other);
    round_trip(&value);
    let mut nested = (vec![value.clone(); 3], Some(Box::new(other.clone())));
    let mut dev = nested.to_device(&device()).unwrap();
    let mut overwritten = (vec![other.clone()], Some(Box::new(value.clone())));
    dev.read_into(&mut overwritten).unwrap();
    assert!(overwritten == nested, "read_into another value gave a third");

    dev.edit(|e| e.field(|it| it._0()).insert(1, &other)).unwrap();
    nested.0.insert(1, other);
    let mut file = Vec::new();
    dev.try_clone().unwrap().save(&mut file).unwrap();
    let loaded = OnDevice::<(Vec<T>, Option<Box<T>>)>::load(&device(), &mut &file[..]).unwrap();
    assert!(
        loaded.field(|it| it._0()).unwrap().read().unwrap() == nested.0,
        "the saved file has another value"
    );
}

/// Checks that `outcome` is an error whose message has all of `parts`.
#[track_caller]
pub fn fails<T>(outcome: Result<T>, parts: &[impl AsRef<str> + Debug]) {
    let Err(error) = outcome else { panic!("it succeeded, but should have failed with {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part.as_ref())), "expected {parts:?} in: {message}");
}

/// Overwrites one to three words of an image with addresses, lengths or noise.
pub fn damage_words<T: DeviceDeep>(dev: &mut OnDevice<T>, random: &mut Rng) {
    let (base, image) = dev.image().unwrap();
    let word = |random: &mut Rng| 8 * random.usize(..image.len() / 8);
    for _ in 0..random.u8(1..4) {
        let bytes = match random.u8(..5) {
            0 => (base + word(random)).to_le_bytes(),
            1 => image[word(random)..][..8].try_into().unwrap(),
            2 => random.usize(..20).to_le_bytes(),
            3 => (1usize << random.u8(..64)).to_le_bytes(),
            _ => random.usize(..).to_le_bytes(),
        };
        dev.damage(word(random), &bytes).unwrap();
    }
}

/// Bytes up and down while `work` runs.
pub fn traffic(device: &Device, work: impl FnOnce()) -> (usize, usize) {
    let before = device.counters();
    work();
    let after = device.counters();
    (after.uploaded_bytes - before.uploaded_bytes, after.downloaded_bytes - before.downloaded_bytes)
}

/// `device` with `threads`, and pieces of `piece_bytes`. A `fine` one also cuts values into tiny
/// runs and tasks, so that small values meet every boundary.
pub fn cutting(device: &Device, threads: usize, piece_bytes: usize, fine: bool) -> Device {
    device.tuned(|sizes, split_limits| {
        (sizes.threads, sizes.buffer_bytes) = (threads, piece_bytes);
        (sizes.direct_bytes, sizes.cooperative_bytes) = (0, 8 * piece_bytes);
        if fine {
            (
                split_limits.run_bytes,
                split_limits.task_elements,
                split_limits.task_pointers,
                split_limits.task_depth,
            ) = (200, 5, 11, 3);
        }
    })
}
