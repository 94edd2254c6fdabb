//! What C structs hold besides numbers and counted arrays, and how their types are compared with Rust's.

/// Lets threads share types that hold raw pointers.
macro_rules! shareable {
    ($($ty:ty),*) => {$(
        // SAFETY: in these tests the pointers lead to arrays that nothing else uses meanwhile.
        unsafe impl Send for $ty {}
        // SAFETY: as above.
        unsafe impl Sync for $ty {}
    )*};
}

mod damage;
mod matching;
mod null_terminated;
mod opaque;
mod optional;
mod problem;
mod rows;
mod terminated;

use marshal_runtime::{Device, Error, Placement, Program, Result, Signature};

use crate::support::*;

/// One that reads a small value from one copy, one that needs waves for it, and one with separate placement.
fn devices() -> [Device; 3] {
    [single_device(), cutting(&single_device(), 3, 500, true), device().with_placement(Placement::Separate)]
}

/// What the device's compiler makes of the kernel `k`, and NVRTC too where there is one.
fn compiled<S: Signature>(program: &Program) -> Vec<Result<()>> {
    let mut outcomes = vec![program.kernel::<S>(&device(), "k").map(drop)];
    match program.cubin::<S>("sm_80", "k") {
        Err(Error::Unavailable { .. }) if std::env::var_os("MARSHAL_TEST_TOOLKIT").is_none() => {}
        outcome => outcomes.push(outcome.map(drop)),
    }
    outcomes
}

#[track_caller]
fn compiles<S: Signature>(source: &str) {
    compiled::<S>(&Program::new(source))
        .into_iter()
        .for_each(|outcome| outcome.unwrap_or_else(|error| panic!("{error}")));
}

/// Checks that each compiler reports `message`, and says `cpp` in a line that is not the source's.
#[track_caller]
fn is_refused<S: Signature>(source: &str, cpp: &str, message: &str) {
    for outcome in compiled::<S>(&Program::new(source)) {
        let log = outcome.expect_err(message).to_string();
        let names_it = |line: &str| {
            line.contains("marshal_check") && line.replace(' ', "").contains(&cpp.replace(' ', ""))
        };
        assert!(
            log.contains(message) && log.lines().any(names_it),
            "expected {cpp:?} and {message:?} in: {log}"
        );
    }
}
