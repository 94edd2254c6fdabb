//! Every call into the device fails in turn, and so do adapters.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use marshal_runtime::{Adapter, Device, DeviceDeep, Error, OnDevice, Placement, Result, Scratch};

use crate::support::any::Any;
use crate::support::late::Late;
use crate::support::zoo::{Bvh, Node, bvh};
use crate::support::*;

/// Over a dozen pieces, in several waves.
fn value(byte: u8, rows: usize) -> Any {
    let row = |_| Any::Keyed([(1, Any::Bytes(vec![byte; 900])), (2, Any::Text("t".into()))].into());
    Any::Many((0..rows).map(row).chain([Any::Work(Scratch::zeroed(5))]).collect())
}

/// What a failed operation must leave in the handle.
enum Leaves {
    TheOldValue,
    /// The old value if no copy has started, and else `Error::Incomplete`.
    OldOrIncomplete,
    AMixture,
}

/// Fails the first call of `operation`, then the second, and so on. Returns the kinds of call that it failed.
fn fail_each_call(
    placement: Placement,
    leaves: Leaves,
    operation: impl Fn(&Device, &mut OnDevice<Any>) -> Result<()>,
) -> BTreeSet<&'static str> {
    let (old, mut kinds) = (value(1, 4), BTreeSet::new());
    for threads in [1, 3] {
        for calls in 0.. {
            let late = Late::new(calls as u64);
            let device = cutting(&late.device().with_placement(placement), threads, 600, true);
            let mut dev = old.to_device(&device).unwrap();
            let (live, copies) = (late.live_allocations(), late.state().copies_to_device);

            late.state().calls_left = Some(calls);
            // A new ring has yet to pin its lanes.
            let outcome = operation(&cutting(&device, threads, 600, true), &mut dev);
            late.state().calls_left = None;
            let Some(kind) = late.state().failed else {
                outcome.unwrap();
                break;
            };
            kinds.insert(kind);
            if kind == "pinning" {
                outcome.unwrap();
                continue;
            }
            fails(outcome, &["planted failure", kind]);
            let has_copied = late.state().copies_to_device > copies;
            match (&leaves, Any::from_device(&dev)) {
                (Leaves::OldOrIncomplete, held) if has_copied => {
                    assert!(matches!(held, Err(Error::Incomplete)))
                }
                (Leaves::AMixture, held) => drop(held.unwrap()),
                (_, held) => assert!(held.unwrap() == old, "call {calls}, a {kind}"),
            }
            assert_eq!(late.live_allocations(), live, "call {calls}, a {kind}");

            dev.update(&value(9, 3)).unwrap();
            assert!(Any::from_device(&dev).unwrap() == value(9, 3));
            drop(dev);
            assert_eq!(late.live_allocations(), 0);
        }
    }
    kinds
}

const PLACEMENTS: [Placement; 2] = [Placement::Single, Placement::Separate];

#[test]
fn a_failed_upload_leaks_nothing() {
    for placement in PLACEMENTS {
        let kinds = fail_each_call(placement, Leaves::TheOldValue, |device, _| {
            value(2, 4).to_device(device).map(drop)
        });
        assert_eq!(kinds, ["allocation", "copy", "fence", "fill", "pinning"].into());
    }
}

#[test]
fn a_failed_update_leaves_the_old_value_or_an_incomplete_handle() {
    for placement in PLACEMENTS {
        let kinds = fail_each_call(placement, Leaves::OldOrIncomplete, |_, dev| dev.update(&value(2, 3)));
        assert!(kinds.is_superset(&["copy", "fence"].into()));
    }
    let kinds = fail_each_call(Placement::Single, Leaves::TheOldValue, |_, dev| dev.update(&value(2, 5)));
    assert!(kinds.contains("allocation"));
}

#[test]
fn a_failed_read_or_reserve_leaves_the_handle_as_it_was() {
    for placement in PLACEMENTS {
        let kinds = fail_each_call(placement, Leaves::TheOldValue, |_, dev| {
            Any::from_device(dev)?;
            dev.read_into(&mut value(3, 2))?;
            dev.field(|root| root.Many()._0().at(1))?.read().map(drop)
        });
        assert!(kinds.is_superset(&["copy", "fence"].into()));
    }
    let kinds = fail_each_call(Placement::Single, Leaves::TheOldValue, |_, dev| dev.reserve(1));
    assert!(kinds.is_superset(&["allocation", "copy"].into()));
}

#[test]
fn threads_that_wait_for_more_of_a_tree_stop_when_a_copy_fails() {
    let (late, tree) = (Late::new(1), bvh(0..2000));
    let dev =
        tree.to_device(&cutting(&late.device().with_placement(Placement::Single), 4, 600, true)).unwrap();
    for calls in (0..).step_by(7) {
        late.state().calls_left = Some(calls);
        let outcome = Bvh::from_device(&dev);
        let failed = late.state().failed.take();
        if failed.is_some_and(|call| call != "pinning") {
            fails(outcome, &["planted failure"]);
            continue;
        }
        assert!(outcome.unwrap() == tree);
        if failed.is_none() {
            assert!(calls > 100);
            break;
        }
    }
}

#[test]
fn a_failed_field_write_leaves_a_readable_value() {
    for placement in PLACEMENTS {
        let write = |_: &Device, dev: &mut OnDevice<Any>| dev.field_mut(|root| root)?.write(&value(2, 4));
        assert!(fail_each_call(placement, Leaves::AMixture, write).contains("copy"));
    }
}

#[test]
fn without_pinned_memory_copies_go_through_ordinary_memory() {
    let late = Late::new(1);
    let device = late.device().with_placement(Placement::Single).with_threads(1);
    let mut dev = vec![1u8].to_device(&device).unwrap();
    // The first call is the allocation.
    late.state().calls_left = Some(1);
    dev.update(&vec![2; 5 << 20]).unwrap();
    assert_eq!((late.state().failed, device.counters().pinned_bytes), (Some("pinning"), 0));
    assert!(Vec::from_device(&dev).unwrap() == vec![2; 5 << 20]);
}

#[test]
fn running_out_of_device_memory_says_how_much_was_needed_before_any_copy() {
    let (late, large) = (Late::new(1), vec![vec![0u8; 10], vec![0; 1 << 20]]);
    let device = late.device().with_placement(Placement::Single);
    let mut dev = vec![vec![1u8]].to_device(&device).unwrap();
    late.state().largest_allocation = 1 << 19;
    let needed = format!("{} bytes were needed", large.device_size().unwrap());
    fails(large.to_device(&device), &[&needed]);
    fails(dev.update(&large), &[&needed]);
    fails(large.to_device(&device.with_placement(Placement::Separate)), &["out of device memory: 1048"]);
    assert_eq!(late.state().copies_to_device, 1);
    assert_eq!(Vec::from_device(&dev).unwrap(), [[1]]);
    assert_eq!(late.live_allocations(), 1);
}

#[test]
fn a_memory_fault_on_the_real_device_leaves_it_usable() {
    let device = device();
    let outcome = Scratch::<u64>::zeroed(1 << 40).to_device(&device);
    assert!(matches!(outcome, Err(Error::OutOfMemory { bytes, .. }) if bytes >= 8 << 40));
    assert_eq!(
        (device.counters().uploaded_bytes, u8::from_device(&7.to_device(&device).unwrap()).unwrap()),
        (0, 7)
    );
}

/// Stores as many bytes as its number says. 1 and 2 make it panic, and 3 to 5 change its answer.
struct Moody;

impl Adapter<usize> for Moody {
    type Stored<'a> = Vec<u8>;

    fn store(&mood: &usize) -> Vec<u8> {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        let is_second_call = || CALLS.fetch_add(1, Ordering::SeqCst) % 2 == 1;
        vec![
            0;
            match mood {
                1 => panic!("in a bad mood"),
                2 if is_second_call() => panic!("in a bad mood"),
                3 if is_second_call() => 1 << 20,
                4 if is_second_call() => 0,
                5 if !is_second_call() => 1 << 20,
                len => len,
            }
        ]
    }

    fn restore(bytes: Vec<u8>) -> Result<usize, String> {
        assert_ne!(bytes.len(), 6, "in a bad mood");
        Ok(bytes.len())
    }

    fn placeholder() -> usize {
        0
    }
}

#[test]
fn an_adapter_cannot_trade_its_bytes_for_a_deep_list_or_a_scratch_array() {
    struct Trader;
    impl Adapter<(Node, bool)> for Trader {
        type Stored<'a> = (Vec<u8>, Option<&'a Node>, Scratch<u8>);

        fn store((list, is_deep): &(Node, bool)) -> Self::Stored<'_> {
            static CALLS: AtomicUsize = AtomicUsize::new(0);
            match CALLS.fetch_add(1, Ordering::SeqCst) % 2 {
                0 => (vec![0; 120_000], None, Scratch::default()),
                _ => (Vec::new(), is_deep.then_some(list), Scratch::zeroed(8)),
            }
        }

        fn restore(_: Self::Stored<'static>) -> Result<(Node, bool), String> {
            Err("it is only uploaded".to_owned())
        }

        fn placeholder() -> (Node, bool) {
            (Node::list(1), false)
        }
    }
    #[derive(DeviceDeep)]
    struct Traded(#[device(with = Trader)] (Node, bool));
    on_a_stack_of(1 << 20, || {
        for is_deep in [true, false] {
            fails(Traded((Node::list(7000), is_deep)).to_device(&single_device()), &["changed between"]);
        }
    });
}

#[derive(DeviceDeep, Debug, PartialEq)]
struct Adapted {
    #[device(with = Moody)]
    mood: usize,
}

#[test]
fn an_adapter_that_panics_or_changes_its_answer_is_an_error() {
    let value = |last| (0..2000).map(|_| 2000).chain([last]).map(|mood| Adapted { mood }).collect::<Vec<_>>();
    let late = Late::new(1);
    let device = late.device().with_placement(Placement::Single).with_threads(3);
    let mut dev = value(2 << 20).to_device(&device).unwrap();

    fails(dev.update(&value(1)), &["`[2000].mood`", "Moody`, panicked: in a bad mood"]);
    assert!(Vec::from_device(&dev).unwrap() == value(2 << 20));
    for (mood, reason) in
        [(2, "mood`: its adapter"), (3, "changed between"), (4, "changed between"), (5, "changed between")]
    {
        fails(value(mood).to_device(&device), &[reason]);
        fails(dev.update(&value(mood)), &[reason]);
        assert!(matches!(Vec::from_device(&dev), Err(Error::Incomplete)));
        assert_eq!(late.live_allocations(), 1);
    }

    dev.update(&value(6)).unwrap();
    fails(Vec::from_device(&dev), &["`[2000].mood`", "panicked", "in a bad mood"]);
    dev.update(&value(7)).unwrap();
    assert!(Vec::from_device(&dev).unwrap() == value(7));
}
