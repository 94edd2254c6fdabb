//! Gives a transfer the stack that its type needs, which can be more than a thread usually has.

use std::cell::Cell;
use std::{panic, thread};

use crate::error::{Error, Result};
use crate::layout::{Reach, Type};

/// The stack for ordinary frames, which is Rust's default for a new thread.
const ORDINARY_BYTES: usize = 2 << 20;
/// How many copies of a moved value to leave room for. An unoptimised build makes one at every call and binding.
const COPIES_OF_A_MOVE: usize = 32;
/// Extra stack sizes to try, in order, when the user's code clones or drops a recursive value of unknown
/// depth. Only the pages that are touched cost memory.
const RECURSION_BYTES: [usize; 3] = [4 << 30, 256 << 20, 0];

thread_local!(static EXTRA_BYTES: Cell<usize> = const { Cell::new(0) });

/// How much more than an ordinary stack this thread was given.
pub fn extra_bytes() -> usize {
    EXTRA_BYTES.get()
}

/// Runs `work` with the stack to upload a `ty`. An upload drops what adapters store, which may recurse.
#[inline]
pub fn for_upload<R: Send>(ty: &'static Type, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    with_extra(0, Reach::of(ty).has_user_recursion, work)
}

/// Runs `work` with the stack to read a `ty`. A read moves enums by value, and drops the values it replaces.
#[inline]
pub fn for_read<R: Send>(ty: &'static Type, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    let reach = Reach::of(ty);
    with_extra(reach.large_moves.saturating_mul(COPIES_OF_A_MOVE), reach.has_user_recursion, work)
}

#[inline]
fn with_extra<R: Send>(bytes: usize, recurses: bool, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    let (mut work, mut outcome) = (Some(work), None);
    let mut work = || outcome = work.take().map(|work| work());
    let mut started = Ok(());
    for more in if recurses { &RECURSION_BYTES[..] } else { &[0] } {
        started = run(bytes.saturating_add(*more), &mut work);
        if started.is_ok() {
            break;
        }
    }
    started.and_then(|()| outcome.expect("it has run"))
}

/// Runs `work` with `bytes` of extra stack: here if this thread has them, else on a new one while
/// this one waits. An error means that it has not run.
pub fn run(bytes: usize, work: &mut (dyn FnMut() + Send)) -> Result<()> {
    if bytes <= extra_bytes() {
        work();
        return Ok(());
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(ORDINARY_BYTES.saturating_add(bytes));
        let started = builder.spawn_scoped(scope, || {
            EXTRA_BYTES.set(bytes);
            work();
        });
        let thread = started.map_err(Error::system("making a stack for a very large enum or `Option`"))?;
        thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
        Ok(())
    })
}
