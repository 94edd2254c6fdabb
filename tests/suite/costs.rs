//! What a transfer costs, in what can be counted without a clock.

use std::sync::Arc;

use marshal_runtime::{Device, DeviceDeep, Placement, ReadBack};

use crate::support::zoo::*;
use crate::support::*;

/// The copies of an upload and of a read, which must each move the image once.
#[track_caller]
fn copies<T: ReadBack>(value: &T) -> (usize, usize) {
    let device = single_device();
    let dev = value.to_device(&device).unwrap();
    let up = device.counters();
    drop(T::from_device(&dev).unwrap());
    let both = device.counters();
    assert_eq!((both.allocations, both.uploaded_bytes), (1, dev.capacity()));
    assert!(both.downloaded_bytes <= dev.capacity() / 100 * 105 + 200, "{both:?}");
    (up.copies, both.copies - up.copies)
}

#[test]
fn a_small_value_takes_one_copy_each_way() {
    assert_eq!(copies(&(vec![1.0f32; 100], vec![2u32; 100], "text".to_owned())), (1, 1));
    let shared = Arc::new(7u8);
    assert_eq!(copies(&(Node::list(1000), vec![shared; 3])), (1, 1));
}

#[test]
fn copies_go_by_bytes_and_not_by_pointers() {
    #[track_caller]
    fn at_most<T: ReadBack>(most: usize, value: T) {
        let (up, down) = copies(&value);
        assert!(up.max(down) <= most, "{up} and {down} copies");
    }
    // 10 MB is five buffers, and the root and the rows take one more copy.
    at_most(6, vec![vec![1u32; 25_000]; 100]);
    at_most(24, vec![0u8; 40 << 20]);
    at_most(48, structure(200_000, 9));
    at_most(100, Node::list(200_000));
    at_most(200, bvh(0..400_000));
}

#[test]
fn rows_that_a_kernel_has_reordered_do_not_fetch_their_heap_twice() {
    let device = single_device().with_threads(1);
    let mut expected = structure(200_000, 9);
    let mut dev = expected.to_device(&device).unwrap();
    let body = "for (int i = 0, j = 99999; i < j; i++, j--) {
        Residue first = v.residues[i]; v.residues[i] = v.residues[j]; v.residues[j] = first;
    }";
    run(&mut dev, "Structure", body);
    expected.residues[..100_000].reverse();
    let (_, down) = traffic(&device, || assert!(Structure::from_device(&dev).unwrap() == expected));
    assert!(down < dev.capacity() / 100 * 125, "{down} bytes for {}", dev.capacity());
}

#[test]
fn steady_transfers_allocate_by_the_piece_and_not_by_the_pointer() {
    memory::alone(|| {
        let mut value = structure(200_000, 9);
        let mut dev = value.to_device(&single_device()).unwrap();
        dev.read_into(&mut value).unwrap();
        let before = memory::ever_allocated();
        dev.update(&value).and_then(|()| dev.read_into(&mut value)).unwrap();
        let bytes = memory::ever_allocated() - before;
        assert!(bytes < dev.capacity() / 50, "{bytes} bytes for an image of {}", dev.capacity());
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_small_value_pins_nothing_and_starts_no_thread() {
    memory::alone(|| {
        let device = Device::auto().unwrap().with_placement(Placement::Single);
        // By their names, since the driver and the sanitizer start threads too.
        let threads = || {
            let name = |task: std::fs::DirEntry| std::fs::read_to_string(task.path().join("comm")).ok();
            let names = std::fs::read_dir("/proc/self/task").unwrap().flatten().filter_map(name);
            names.filter(|name| name.starts_with("marshal-")).count()
        };
        assert_eq!(Zoo::from_device(&zoo().to_device(&device).unwrap()).unwrap(), zoo());
        assert_eq!((device.counters().pinned_bytes, threads()), (0, 0));

        let _dev = vec![0u8; 4 << 20].to_device(&device.with_threads(3)).unwrap();
        // A thread names itself when it starts, and of two that race to be one helper, the loser takes a moment to end.
        let stays_at_two = || {
            (0..5).all(|_| {
                std::thread::sleep(std::time::Duration::from_millis(10));
                threads() == 2
            })
        };
        assert!((0..1000).any(|_| stays_at_two()), "{} helpers", threads());
    });
}

#[test]
fn the_ring_keeps_to_its_size() {
    for bytes in [512 << 10, 3 << 20] {
        let (device, value) = (single_device().with_ring_size(bytes), vec![7u8; 30 << 20]);
        assert!(Vec::from_device(&value.to_device(&device).unwrap()).unwrap() == value);
        assert!((512 << 10..=bytes).contains(&device.counters().pinned_bytes));
    }
}
