//! Gives a transfer the stack that its type needs, which can be more than a thread usually has.

use std::cell::Cell;
use std::{panic, thread};

use crate::error::{Error, Result};
use crate::layout::{Reach, Type};

/// What a thread has for its own frames, as Rust's do by default.
const ORDINARY_BYTES: usize = 2 << 20;
/// An unoptimised build copies a value at every call and binding.
const COPIES_OF_A_MOVE: usize = 32;
/// For a recursion in the user's code, whose depth cannot be known: the first that the system grants.
/// Only the pages that are touched cost memory.
const RECURSION_BYTES: [usize; 3] = [4 << 30, 256 << 20, 0];

thread_local!(static EXTRA_BYTES: Cell<usize> = const { Cell::new(0) });

/// How much more than an ordinary stack this thread was given.
pub fn extra_bytes() -> usize {
    EXTRA_BYTES.get()
}

/// Runs `work`, which uploads a `ty`, and so drops what its adapters store.
#[inline]
pub fn for_upload<R: Send>(ty: &'static Type, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    with_extra(0, Reach::of(ty).has_user_recursion, work)
}

/// Runs `work`, which reads a `ty`, and so moves enums and drops what it replaces.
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
