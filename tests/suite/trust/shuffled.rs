//! Reading arrays that have all moved.

use marshal_runtime::{Device, DeviceDeep};

use crate::support::late::Late;
use crate::support::shuffle::{cost_of_reading, random_rows, shuffled};
use crate::support::walkers::SMALL_GRID;
use crate::support::*;

#[test]
fn rows_of_any_size_come_back_through_any_ring() {
    let devices = [device(), device().with_threads(1), device().with_plain_allocation().unwrap()];
    let devices =
        devices.into_iter().chain([cutting(&device(), 3, 50_000, false).with_card_walker(SMALL_GRID)]);
    for (number, device) in devices.enumerate() {
        for (count, limit) in [(40_000, 9), (3000, 3000), (100, 130_000)] {
            let mut rows = random_rows(count, limit);
            let (dev, expected) = shuffled(&device, &rows);
            assert!(Vec::from_device(&dev).unwrap() == expected, "device {number}, {count} rows");
            dev.read_into(&mut rows).unwrap();
            assert!(rows == expected, "device {number}, {count} rows");
        }
    }
}

#[test]
fn so_do_strings() {
    let mut words: Vec<_> = (0..50_000).map(|number| format!("{number}é").repeat(number % 7)).collect();
    let (dev, expected) = shuffled(&cutting(&device(), 3, 100_000, false), &words);
    dev.read_into(&mut words).unwrap();
    assert!(words == expected);
}

#[test]
fn threads_that_outnumber_the_lanes_can_all_read() {
    let (dev, expected) = shuffled(&cutting(&device(), 2, 100_000, false), &random_rows(10_000, 300));
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert!(Vec::from_device(&dev).unwrap() == expected));
        }
    });
}

#[test]
fn any_copy_can_be_late_or_fail() {
    let (late, rows) = (Late::new(1), random_rows(400, 60));
    let (dev, expected) = shuffled(&cutting(&late.device(), 3, 1000, true), &rows);
    let mut errors = 0;
    for calls in 0.. {
        let mut back = rows.clone();
        late.state().calls_left = Some(calls);
        let outcome = dev.read_into(&mut back);
        let failed = late.state().failed.take();
        // A copy can fail on one thread just as another gives the attempt up. The next attempt then succeeds.
        if failed.is_some_and(|call| call != "pinning") && outcome.is_err() {
            fails(outcome, &["planted failure"]);
            errors += 1;
            continue;
        }
        assert!(outcome.is_ok() && back == expected);
        if failed.is_none() {
            assert!(errors > 20);
            break;
        }
    }
}

#[test]
fn they_take_few_copies_and_cross_the_bus_once_with_either_walker() {
    for grid in [None, SMALL_GRID] {
        let (dev, expected) =
            shuffled(&device().with_threads(1).with_card_walker(grid), &random_rows(20_000, 600));
        // The first read fetches a little before it finds out.
        for most_bytes in [dev.capacity() + (5 << 20), dev.capacity() + (64 << 10)] {
            let (copies, bytes) = cost_of_reading(&dev, &expected);
            assert!(copies < 40 && bytes < most_bytes, "{copies} copies, {bytes} bytes");
        }
    }
}

#[test]
fn a_device_too_full_to_repack_still_reads_them() {
    memory::alone(|| {
        let device = Device::host().with_threads(1).with_card_walker(SMALL_GRID);
        let mut rows = random_rows(5000, 9);
        rows.iter_mut().for_each(|row| row.reserve(9));
        let (dev, expected) = shuffled(&device, &rows);
        dev.read_into(&mut rows.clone()).unwrap();
        // The host device's memory is the heap, and the card's list of targets is larger than this.
        memory::capped(3 * dev.capacity(), || dev.read_into(&mut rows)).unwrap();
        assert!(rows == expected);
    });
}

#[test]
fn vectors_that_trade_their_memory_keep_their_skipped_fields() {
    #[derive(DeviceDeep, Clone, Debug, PartialEq)]
    struct Noted(usize, #[device(skip)] String);
    // The longest are too large to be traded.
    let lens = [1, 2, 3, 100, 1000];
    let row = |number: usize| vec![Noted(number, format!("note {number}")); lens[number % 5]];
    let mut rows: Vec<_> = (0..100).map(row).collect();
    let (dev, mut expected) = shuffled(&device(), &rows);
    for (new, old) in expected.iter_mut().zip(&rows) {
        let mut notes = old.iter().map(|item| item.1.clone());
        new.iter_mut().for_each(|item| item.1 = notes.next().unwrap_or_default());
    }
    dev.read_into(&mut rows).unwrap();
    assert_eq!(rows, expected);
}

#[test]
fn trading_leaves_the_heap_as_large_as_it_was() {
    memory::alone(|| {
        let mut rows = random_rows(100_000, 16);
        rows.iter_mut().for_each(|row| *row = [&row[..], &[1]].concat().repeat(20));
        let (dev, expected) = shuffled(&Device::host().with_threads(1), &rows);
        drop(Vec::from_device(&dev).unwrap());
        let before = memory::allocated();
        dev.read_into(&mut rows).unwrap();
        let grown = memory::allocated().saturating_sub(before);
        assert!(rows == expected && grown < dev.capacity() / 50, "{grown} bytes more");
    });
}

#[test]
fn room_that_was_reserved_is_not_traded_away() {
    let mut rows = random_rows(1000, 50);
    rows.iter_mut().step_by(2).for_each(|row| row.reserve_exact(100));
    let roomy = |rows: &[Vec<u8>]| rows.iter().step_by(2).map(|row| (row.as_ptr(), row.capacity())).collect();
    let ((dev, expected), before): (_, Vec<_>) = (shuffled(&device(), &rows), roomy(&rows));
    dev.read_into(&mut rows).unwrap();
    assert!(rows == expected && roomy(&rows) == before);
}
