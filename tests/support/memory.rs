//! Counts and caps the heap. Both need a process in which no other test runs.

use std::alloc::System;
use std::env;
use std::process::{Command, Output};

use cap::Cap;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

const IS_ALONE: &str = "MARSHAL_TEST_ALONE";

/// Whether this is the new process of [`in_a_new_process`].
pub fn is_alone() -> bool {
    env::var_os(IS_ALONE).is_some()
}

pub fn allocated() -> usize {
    HEAP.allocated()
}

pub fn ever_allocated() -> usize {
    HEAP.total_allocated()
}

/// Runs `work` with at most `bytes` more on the heap. Past that an allocation fails, which most
/// often aborts.
pub fn capped<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    HEAP.set_limit(HEAP.allocated() + bytes).unwrap();
    let result = work();
    HEAP.set_limit(usize::MAX).unwrap();
    result
}

/// Runs `work`, a closure written in a test, by running that test again in a new process.
/// That process gets `None`, and the first gets its output.
pub fn in_a_new_process<F: FnOnce()>(environment: &[(&str, &str)], work: F) -> Option<Output> {
    if is_alone() {
        work();
        return None;
    }
    let (_binary, test) = std::any::type_name::<F>()
        .trim_start_matches('&')
        .trim_end_matches("::{{closure}}")
        .split_once("::")
        .unwrap();
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", test, "--nocapture"]).env(IS_ALONE, "1").envs(environment.iter().copied());
    Some(again.output().unwrap())
}

#[track_caller]
pub fn alone(work: impl FnOnce()) {
    alone_with(&[], work);
}

#[track_caller]
pub fn alone_with(environment: &[(&str, &str)], work: impl FnOnce()) {
    if let Some(Output { status, stdout, stderr }) = in_a_new_process(environment, work) {
        let output = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
        assert!(status.success() && output.contains("1 passed"), "{status} with {environment:?}:\n{output}");
    }
}
