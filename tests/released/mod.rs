//! A header from the first release, and a kernel that was written against it.

#![allow(dead_code, reason = "each binary uses a part")]

pub mod types;

use marshal_runtime::{Device, DeviceDeep, Kernel, Scratch};
use types::{Everything, Level, Record, Shape};

use crate::support::ONE_THREAD;

/// What the kernel includes, by name.
pub const FILES: [(&str, &str); 2] =
    [("header.cuh", include_str!("header.cuh")), ("foreign.h", "struct Foreign { int id; };")];

pub const KERNEL: &str = r#"#include "header.cuh"
    extern "C" __global__ void visit(released::Everything* all) {
        const bool is_right = all->numbers._3 == -4 && all->text[1] == 'b' && (*all->by_id.find(7))[0] == 's'
            && all->shapes[0].Pair._0->Circle.radius == 1.5f && all->level.value == released::Level::High
            && all->counted[1] == 6 && all->columns.weights[1][0] == 2.5f && all->work.size() == 3 && all->bytes[0] == 'z';
        all->buffer.push(is_right ? 1 : 0);
    }"#;

/// Checks that `visit` finds its way through a value that is uploaded today.
pub fn run(device: &Device, visit: &Kernel<(*mut Everything,)>) {
    let mut value = Everything {
        text: "ab".into(),
        by_id: [(3, "three".into()), (7, "seven".into())].into(),
        shapes: vec![Shape::Pair(Box::new(Shape::Circle { radius: 1.5 }), None)],
        level: Some(Level::High),
        count: 2,
        counted: vec![5, 6],
        columns: vec![Record { flag: 1, weights: [0.0, 2.5] }, Record::default()],
        work: Scratch::zeroed(3),
        adapted: "z".into(),
        ..Everything::default()
    };
    value.numbers.3 = -4;
    let mut dev = value.to_device(device).unwrap();
    // SAFETY: one thread runs, and pushes to the buffer.
    unsafe { visit.launch(ONE_THREAD, (&mut dev,)) }.unwrap();
    assert_eq!(Everything::from_device(&dev).unwrap().buffer, [1]);
}
