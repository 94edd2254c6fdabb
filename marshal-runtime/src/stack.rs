//! Runs work that needs more stack than a thread usually has.

use std::cell::Cell;
use std::{panic, thread};

use crate::error::{Error, Result};

/// What a thread has for its own frames, as Rust's do by default.
const ORDINARY_BYTES: usize = 2 << 20;

thread_local!(static EXTRA_BYTES: Cell<usize> = const { Cell::new(0) });

/// How much more than an ordinary stack this thread was given.
pub fn extra_bytes() -> usize {
    EXTRA_BYTES.get()
}

/// Runs `work` with `bytes` of extra stack: here if this thread has them, else on a new one while
/// this one waits. Only the pages that are touched cost memory.
#[inline]
pub fn with_extra<R: Send>(bytes: usize, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    if bytes <= extra_bytes() {
        return work();
    }
    let (mut work, mut outcome) = (Some(work), None);
    on_a_thread(bytes, &mut || outcome = work.take().map(|work| work()))?;
    outcome.expect("the thread has called it")
}

fn on_a_thread(bytes: usize, work: &mut (dyn FnMut() + Send)) -> Result<()> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(ORDINARY_BYTES.saturating_add(bytes));
        let started = builder.spawn_scoped(scope, || {
            EXTRA_BYTES.set(bytes);
            work();
        });
        let thread = started.map_err(Error::system("making a stack for a very large or deep value"))?;
        thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
        Ok(())
    })
}
