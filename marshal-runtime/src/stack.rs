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
pub fn for_upload<R: Send>(ty: &'static Type, mut work: impl FnMut() -> Result<R> + Send) -> Result<R> {
    with_result(ty, 0, &mut work)
}

/// Runs `work` with the stack to read a `ty`. A read moves enums by value, and drops the values it replaces.
#[inline]
pub fn for_read<R: Send>(ty: &'static Type, mut work: impl FnMut() -> Result<R> + Send) -> Result<R> {
    with_result(ty, COPIES_OF_A_MOVE, &mut work)
}

fn with_result<R: Send>(
    ty: &'static Type,
    copies: usize,
    work: &mut (dyn FnMut() -> Result<R> + Send),
) -> Result<R> {
    let mut outcome = None;
    with_extra(ty, copies, &mut || outcome = Some(work()))?;
    outcome.expect("it has run")
}

/// Runs `work` once, with room for so many `copies` of each large value that a `ty` moves.
fn with_extra(ty: &'static Type, copies: usize, work: &mut (dyn FnMut() + Send)) -> Result<()> {
    let (reach, mut started) = (Reach::of(ty), Ok(()));
    for more in if reach.has_user_recursion { &RECURSION_BYTES[..] } else { &[0] } {
        started = run(reach.large_moves.saturating_mul(copies).saturating_add(*more), work);
        if started.is_ok() {
            break;
        }
    }
    started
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
