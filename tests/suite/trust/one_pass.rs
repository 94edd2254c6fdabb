//! A large value is packed while it is measured, and the card puts its parts in their places.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use marshal_runtime::{Adapter, Device, DeviceDeep, OnDevice, Placement, Scratch};

use crate::support::*;

#[derive(DeviceDeep, PartialEq)]
enum Tree {
    Bytes(Vec<u8>),
    Name(String, u16),
    Shared(Arc<Vec<u32>>),
    Work(Scratch<u8>),
    Pair(bool, Box<Tree>, Box<Tree>),
    Many(Vec<Tree>),
}

fn tree(random: &mut Rng, shared: &[Arc<Vec<u32>>], nodes: usize) -> Tree {
    match random.u8(..8) {
        0..6 if nodes > 1 => {
            let left = random.usize(1..nodes);
            let [left, right] = [left, nodes - left].map(|nodes| Box::new(tree(random, shared, nodes)));
            Tree::Pair(true, left, right)
        }
        _ if nodes > 1 => Tree::Many((0..nodes.min(9)).map(|_| tree(random, shared, nodes / 9)).collect()),
        // The longest are aligned, which only their address tells.
        0..3 => Tree::Bytes(vec![0x80; if random.u8(..) == 0 { 5000 } else { random.usize(..300) }]),
        3..6 => Tree::Name("é".repeat(random.usize(..9)), 7),
        6 => Tree::Shared(shared[random.usize(..shared.len())].clone()),
        _ => Tree::Work(Scratch::zeroed(random.usize(..9))),
    }
}

/// Its first upload, which always takes two passes, is over.
fn warm(device: Device) -> Device {
    let device = device.with_card_walker(Some((3, 32))).with_placement(Placement::Single);
    vec![0u8; 1 << 20].to_device(&device).unwrap();
    device
}

fn image<T>(dev: &OnDevice<T>) -> Vec<usize> {
    let (base, image) = dev.image().unwrap();
    let words = image.as_chunks().0.iter().map(|&word| usize::from_le_bytes(word));
    words.map(|word| if word.wrapping_sub(base) < image.len() { word - base } else { word }).collect()
}

#[test]
fn the_image_is_that_of_two_passes() {
    for (seed, threads, run_bytes) in [(1, 1, 200), (2, 3, 200), (3, 4, 8000), (4, 2, 1000)] {
        let mut random = Rng::with_seed(seed);
        // Those that the value holds once have it measured again.
        let shared = Vec::from_iter((0..[5, 400][seed as usize % 2]).map(|n| Arc::new(vec![n; 3])));
        let value = tree(&mut random, &shared, 8000);
        let device = warm(cutting(&device(), threads, 32 << 10, true).tuned(|_, split_limits| {
            (split_limits.run_bytes, split_limits.task_pointers, split_limits.task_depth) =
                (run_bytes, run_bytes / 16, 9);
        }));
        let expected = image(&value.to_device(&device.with_card_walker(None)).unwrap());
        let mut dev = value.to_device(&device).unwrap();
        assert!(image(&dev) == expected && Tree::from_device(&dev).unwrap() == value, "seed {seed}");
        dev.damage(0, &vec![0xff; 8 * expected.len()]).unwrap();
        dev.update(&value).unwrap();
        // The scratch arrays, which come last, have kept the damage.
        let kept = expected.iter().rposition(|&word| word != 0).unwrap();
        assert!(image(&dev)[..kept] == expected[..kept], "seed {seed}");
    }
}

/// The leaves in the order in which the upload has looked at them.
static VISITS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

struct Logged;

impl Adapter<u32> for Logged {
    type Stored<'a> = Box<u32>;

    fn store(leaf: &u32) -> Box<u32> {
        VISITS.lock().unwrap().push(*leaf);
        Box::new(*leaf)
    }

    fn restore(leaf: Box<u32>) -> Result<u32, String> {
        Ok(*leaf)
    }

    fn placeholder() -> u32 {
        0
    }
}

#[derive(DeviceDeep)]
enum Full<L> {
    Leaf(L),
    Pair(Box<Full<L>>, Box<Full<L>>),
}

fn full<L>(leaves: std::ops::Range<u32>, leaf: fn(u32) -> L) -> Full<L> {
    let middle = leaves.start.midpoint(leaves.end);
    if middle == leaves.start {
        return Full::Leaf(leaf(middle));
    }
    Full::Pair(Box::new(full(leaves.start..middle, leaf)), Box::new(full(middle..leaves.end, leaf)))
}

fn with_small_tasks() -> Device {
    warm(device().with_threads(1).tuned(|_, limits| (limits.run_bytes, limits.task_pointers) = (1000, 200)))
}

#[test]
fn much_of_a_tree_is_packed_before_the_last_of_it_is_measured() {
    #[derive(DeviceDeep)]
    struct Leaf(#[device(with = Logged)] u32);

    const LEAVES: u32 = 1 << 13;
    full(0..LEAVES, Leaf).to_device(&with_small_tasks()).unwrap();
    let visits = VISITS.lock().unwrap();
    let mut unmeasured = std::collections::BTreeSet::from_iter(0..LEAVES);
    let measuring = visits.iter().position(|leaf| unmeasured.remove(leaf) && unmeasured.is_empty()).unwrap();
    assert!(visits.len() == 2 * LEAVES as usize && measuring > visits.len() * 5 / 8, "{measuring}");
}

#[test]
fn a_length_that_changes_after_it_is_measured_is_refused() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);

    /// One leaf's array is a block, and is longer each time.
    struct Growing;

    impl Adapter<u32> for Growing {
        type Stored<'a> = Vec<u8>;

        fn store(leaf: &u32) -> Vec<u8> {
            vec![0; if *leaf == 5000 { 2000 + CALLS.fetch_add(1, Ordering::Relaxed) } else { 1 }]
        }

        fn restore(_: Vec<u8>) -> Result<u32, String> {
            Ok(0)
        }

        fn placeholder() -> u32 {
            0
        }
    }

    #[derive(DeviceDeep)]
    struct Leaf(#[device(with = Growing)] u32);

    fails(full(0..1 << 13, Leaf).to_device(&with_small_tasks()), &["changed between"]);
    assert_eq!(CALLS.load(Ordering::Relaxed), 3, "it is measured, packed early, and packed again");
}

#[test]
fn a_device_with_room_for_the_value_only_once_takes_it() {
    memory::alone(|| {
        let limits = |device: Device| {
            device.tuned(|_, limits| (limits.run_bytes, limits.task_pointers) = (16 << 10, 1000))
        };
        let device = warm(limits(cutting(&Device::host(), 1, 64 << 10, false)));
        let value = full(0..1 << 16, |leaf| [leaf; 16]);
        let expected = image(&value.to_device(&device).unwrap());
        let dev = memory::capped(8 * expected.len() * 3 / 2, || value.to_device(&device).unwrap());
        assert!(image(&dev) == expected);
    });
}
