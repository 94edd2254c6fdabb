//! Runs a launch's threads as fibers, so that they can wait for each other and be abandoned after a trap.

use std::cell::Cell;
use std::ptr;

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, Yielder};
use parking_lot::Mutex;

use super::abi::{Dimensions, Launch, Meeting, Outcome, RunThreads, Scope, Threads};
use super::block::{Block, Stop};
use super::overflow::Watch;
use crate::error::{Error, Result};

/// Stacks kept from earlier launches for reuse. Only the pages that were touched cost memory.
struct Pool {
    stack_bytes: usize,
    /// Limits the pool, since each stack takes two of the 65,530 mappings that Linux allows a process.
    most_kept: usize,
    stacks: Mutex<Vec<DefaultStack>>,
}

/// A stack for each thread of a block, with twice the local memory that a GPU's thread can have.
static FOR_THREADS: Pool = Pool { stack_bytes: 1 << 20, most_kept: 4096, stacks: Mutex::new(Vec::new()) };
/// A kernel that does not synchronise needs only one stack, which can then be a deep one.
static FOR_GRIDS: Pool = Pool { stack_bytes: 64 << 20, most_kept: 16, stacks: Mutex::new(Vec::new()) };

const UNSEEN: &str = "it waits only in a function that it calls through a pointer, so the host device ran its \
    threads one after another; add a `__syncwarp()` to the kernel itself";

thread_local!(static RUNNING: Cell<*const Yielder<Outcome, Meeting>> = const { Cell::new(ptr::null()) });

/// Suspends the calling kernel thread at a barrier or warp operation.
///
/// # Safety
///
/// The caller is a kernel that [`Fibers`] runs.
pub unsafe extern "C" fn meet(meeting: &Meeting) -> Outcome {
    let own = RUNNING.get();
    // SAFETY: `RUNNING` is this fiber's yielder: each fiber sets it when it starts, and below when it is resumed.
    let outcome = unsafe { &*own }.suspend(*meeting);
    RUNNING.set(own);
    outcome
}

struct Fiber {
    coroutine: Coroutine<Outcome, Meeting, ()>,
    /// The start of its stack's guard page.
    limit: usize,
}

/// The fibers of one launch.
pub struct Fibers<'a> {
    kernel: &'a str,
    run: RunThreads,
    launch: &'a Launch,
    pool: &'static Pool,
    idle: Vec<DefaultStack>,
    /// Each thread's fiber until it returns, indexed by the thread's rank in its block.
    started: Vec<Option<Fiber>>,
    watch: Watch<'a>,
}

/// Every index below `size`, with `x` changing fastest.
fn indices([x, y, z]: Dimensions) -> impl Iterator<Item = Dimensions> {
    (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
}

impl<'a> Fibers<'a> {
    /// Runs the whole grid, whose sizes are not zero. Unless the kernel `synchronises`, that is one loop in C++.
    ///
    /// # Safety
    ///
    /// Calling `run` with `launch` is sound, for any of its threads. No other launch of that library is under way.
    pub unsafe fn launch(
        kernel: &'a str,
        run: RunThreads,
        launch: &'a Launch,
        synchronises: bool,
    ) -> Result<()> {
        let threads: Vec<_> = if synchronises { indices(launch.block).collect() } else { vec![[0; 3]] };
        let pool = if synchronises { &FOR_THREADS } else { &FOR_GRIDS };
        let idle = {
            let mut stacks = pool.stacks.lock();
            let rest = stacks.len().saturating_sub(threads.len());
            stacks.split_off(rest)
        };
        let started = threads.iter().map(|_| None).collect();
        let mut this =
            Self { kernel, run, launch, pool, idle, started, watch: Watch::new(kernel, pool.stack_bytes) };
        while this.idle.len() < threads.len() {
            this.idle.push(
                DefaultStack::new(pool.stack_bytes).map_err(Error::system("making a kernel's stacks"))?,
            );
        }

        if !synchronises {
            return this.run_as_one_loop();
        }
        let mut block = Block::new(threads.len());
        indices(launch.grid).try_for_each(|index| {
            this.run_block(&mut block, index, |rank| Threads {
                blocks: [index; 2],
                threads: [threads[rank]; 2],
            })
        })
    }

    fn run_as_one_loop(&mut self) -> Result<()> {
        let all = |size: Dimensions| [[0; 3], size.map(|size| size - 1)];
        let (blocks, threads) = (all(self.launch.grid), all(self.launch.block));
        let nothing = Outcome { members: 0, votes: 0, values: ptr::null() };
        let kernel = self.kernel;
        while let Some(meeting) = self.resume(0, nothing, |_| Threads { blocks, threads }) {
            match meeting {
                Meeting { scope: Scope::Trap, .. } => return Err(Error::Trap { kernel: kernel.to_owned() }),
                // An empty mask only yields to other threads, so there is nothing to wait for.
                Meeting { scope: Scope::Warp, group: 0, .. } => {}
                _ => return Err(Error::Deadlock { kernel: kernel.to_owned(), reason: UNSEEN.to_owned() }),
            }
        }
        Ok(())
    }

    fn run_block(
        &mut self,
        block: &mut Block,
        [x, y, z]: Dimensions,
        work_of: impl Fn(usize) -> Threads,
    ) -> Result<()> {
        let kernel = self.kernel;
        block.run(|rank, outcome| self.resume(rank, outcome, &work_of)).map_err(|stop| match stop {
            Stop::Trap => Error::Trap { kernel: kernel.to_owned() },
            Stop::Deadlock(reason) => Error::Deadlock {
                kernel: kernel.to_owned(),
                reason: format!("in block ({x}, {y}, {z}), {reason}"),
            },
        })
    }

    fn resume(
        &mut self,
        rank: usize,
        outcome: Outcome,
        work_of: impl Fn(usize) -> Threads,
    ) -> Option<Meeting> {
        let fiber = self.started[rank].get_or_insert_with(|| {
            let stack = self.idle.pop().expect("there is one for each thread");
            let (run, launch, threads, limit) = (self.run, self.launch, work_of(rank), stack.limit().get());
            let thread = move |yielder: &Yielder<_, _>, _| {
                RUNNING.set(yielder);
                // SAFETY: the caller of `Fibers::launch` promises that this call is sound.
                unsafe { run(launch, &threads) }
            };
            // SAFETY: `drop` ends every fiber, while `launch` is still borrowed.
            Fiber { coroutine: unsafe { Coroutine::with_stack_unchecked(stack, thread) }, limit }
        });
        self.watch.switch_to(fiber.limit);
        let meeting = fiber.coroutine.resume(outcome).as_yield();
        self.idle.extend(
            self.started[rank].take_if(|_| meeting.is_none()).map(|done| done.coroutine.into_stack()),
        );
        meeting
    }
}

impl Drop for Fibers<'_> {
    fn drop(&mut self) {
        for Fiber { mut coroutine, .. } in self.started.drain(..).flatten() {
            // SAFETY: the fiber's Rust frames own nothing. As on a GPU, the kernel's destructors do not run.
            unsafe { coroutine.force_reset() };
            self.idle.push(coroutine.into_stack());
        }
        let mut stacks = self.pool.stacks.lock();
        let room = self.pool.most_kept - stacks.len();
        stacks.extend(self.idle.drain(..).take(room));
    }
}
