//! Rows in another order, as a kernel would leave them, on a device that may have no compiler.

use fastrand::Rng;
use marshal_runtime::{Device, DeviceDeep, OnDevice, Placement};

/// Uploads `rows`, each a pointer and a length, and shuffles them there. Also gives their new order.
pub fn shuffled<T: DeviceDeep + Clone>(device: &Device, rows: &[T]) -> (OnDevice<Vec<T>>, Vec<T>) {
    let mut dev = rows.to_device(&device.with_placement(Placement::Single)).unwrap();
    let (base, image) = dev.image().unwrap();
    let at = usize::from_le_bytes(image[..8].try_into().unwrap()) - base;
    let mut pairs: Vec<_> = image[at..].chunks(16).zip(rows.iter().cloned()).collect();
    Rng::with_seed(1).shuffle(&mut pairs);
    let (pointers, rows): (Vec<_>, _) = pairs.into_iter().unzip();
    dev.damage(at, &pointers.concat()).unwrap();
    (dev, rows)
}

/// `count` rows of seeded bytes, each shorter than `limit`.
pub fn random_rows(count: usize, limit: usize) -> Vec<Vec<u8>> {
    let mut random = Rng::with_seed(2);
    let row = |_| {
        let mut row = vec![0; random.usize(..limit)];
        random.fill(&mut row);
        row
    };
    (0..count).map(row).collect()
}

/// The copies and the bytes that it takes to read `dev`, which must hold `expected`.
pub fn cost_of_reading(dev: &OnDevice<Vec<Vec<u8>>>, expected: &[Vec<u8>]) -> (usize, usize) {
    let before = dev.device().counters();
    assert!(Vec::from_device(dev).unwrap() == expected);
    let after = dev.device().counters();
    (after.copies - before.copies, after.downloaded_bytes - before.downloaded_bytes)
}
