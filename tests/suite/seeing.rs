//! Reports, `Debug` and spans.

use std::sync::Arc;

use marshal_runtime::{DeviceDeep, Scratch};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::zoo::*;
use crate::support::*;

/// The report's lines after its heading, with single spaces.
fn report(value: &impl DeviceDeep) -> Vec<String> {
    let text = value.to_device(&single_device()).unwrap().report().unwrap().to_string();
    text.lines().skip(1).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_report_has_a_line_for_each_field_path() {
    // Residues of 0 to 3 atoms. A residue has 24 bytes, 6 of them padding, and an atom 28 with 3.
    let expected = [
        "(root) 1 1 40 0",
        "ident 1 4 5 0",
        "residues 1 4 96 24",
        "residues[].atoms 3 6 168 18",
        "(between arrays) 11 11",
        "(total) 320 53",
    ];
    assert_eq!(report(&structure(4, 9)), expected);
}

#[test]
fn a_report_folds_recursion_and_counts_shared_and_spare_bytes_once() {
    assert_eq!(report(&Node::list(1000))[1], "next 999 999 15984 0");
    let tree = report(&bvh(0..48));
    assert_eq!(tree[1..4], ["Leaf.0 16 48 192 0", "Split.left 15 15 360 60", "Split.right 15 15 360 60"]);

    #[derive(DeviceDeep)]
    struct Mixed {
        #[device(capacity = 100)]
        hits: Vec<u8>,
        names: Vec<Arc<str>>,
        work: Scratch<u64>,
    }
    let mixed = report(&Mixed { hits: vec![1], names: vec!["abc".into(); 50], work: Scratch::zeroed(1000) });
    assert_eq!(mixed[1..5], ["hits 1 1 100 0", "names 1 50 800 0", "names[] 1 3 4 0", "work 1 1000 8000 0"]);
}

#[test]
fn debug_on_a_handle_says_what_is_where() {
    let device = single_device();
    let mut dev = vec![1u8; 8].to_device(&device).unwrap();
    dev.reserve(100).unwrap();
    let expected = format!(
        "OnDevice<alloc::vec::Vec<u8>> {{ device: {device}, address: {:#x}, bytes: 24, capacity: 124, placement: Single }}",
        dev.image().unwrap().0
    );
    assert_eq!(format!("{dev:?}"), expected);
}

#[test]
fn each_step_has_a_span() {
    let traced = || {
        tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_span_events(FmtSpan::NEW).init();
        let mut dev = (1u32, 2u32).to_device(&device()).unwrap();
        dev.update(&(3, 4)).and_then(|()| dev.reserve(9)).unwrap();
        dev.field_mut(|pair| pair._1()).unwrap().write(&5).unwrap();
        run(&mut dev, "Tuple_u32_u32", "");
    };
    let Some(output) = memory::in_a_new_process(&[], traced) else { return };
    let log = String::from_utf8(output.stdout).unwrap();
    let spans = [
        "measure{root=\"(u32, u32)\"}",
        "upload{bytes=8}",
        "update{bytes=8}",
        "reserve{additional=9}",
        "write{field=\"1\"}",
        "kernel{name=\"test\"}",
        "launch{kernel=\"test\"}",
        "read{field=\"\"}",
    ];
    assert!(spans.iter().all(|span| log.contains(span)), "{log}");
}
