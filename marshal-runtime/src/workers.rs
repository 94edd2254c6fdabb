//! The threads that share a transfer's work.
//!
//! A transfer of a few megabytes is over in the time that it takes to wake a thread. So, unlike a
//! general pool, helpers stay awake for a moment after a task, and nobody waits for one that is late.

#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{hint, mem, thread};

use parking_lot::{Mutex, RwLock};

use crate::error::Result;
use crate::queue::Queue;
use crate::stack;

/// How long a thread that waits keeps its core to itself.
const SPINNING: Duration = Duration::from_micros(200);
/// How long it stays awake. Helpers that sleep through the steps that only one thread does are slow to come back, which
/// costs a tree's upload 5%.
const PATIENCE: Duration = Duration::from_millis(1);

/// The closure of one `distribute` call, or `None` once it is withdrawn. A helper holds the read lock while
/// it runs it.
type Offer = RwLock<Option<&'static (dyn Fn(usize) + Sync)>>;

/// A thread that is started when it is first needed.
type Helper = OnceLock<Sender<Arc<Offer>>>;

/// The calling thread and its helpers.
pub struct WorkerPool {
    helpers: Vec<Helper>,
    /// How many helpers the `distribute` calls that are under way have asked for.
    engaged: AtomicUsize,
}

impl WorkerPool {
    pub fn new(threads: usize) -> Self {
        Self { helpers: (1..threads).map(|_| OnceLock::new()).collect(), engaged: AtomicUsize::new(0) }
    }

    /// Runs `worker` on up to `most_workers` threads, and returns the results in the order of `tasks`.
    /// `work_for` is how many threads the tasks can keep busy. Each worker gets its number and the queue,
    /// from which it takes tasks and to which it returns results. The calling thread is number 0, and may be
    /// the only one.
    pub fn distribute<T: Send, R: Send>(
        &self,
        most_workers: usize,
        work_for: usize,
        tasks: Vec<T>,
        worker: impl Fn(usize, &Queue<T, R>) -> Result<()> + Sync,
    ) -> Result<Vec<R>> {
        let queue = Queue::new(tasks);
        self.run(most_workers, work_for, &|number| worker(number, &queue), &|| queue.close())?;
        Ok(queue.into_results())
    }

    /// The part of `distribute` that is the same for all types. `stop` is called after a failure.
    fn run(
        &self,
        most_workers: usize,
        work_for: usize,
        worker: &(dyn Fn(usize) -> Result<()> + Sync),
        stop: &(dyn Fn() + Sync),
    ) -> Result<()> {
        let helpers = &self.helpers[..self.helpers.len().min(most_workers - 1)];
        let wanted = helpers.len().min(work_for.saturating_sub(1));
        let failure = Mutex::new(None);
        let work = |number| {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| worker(number)));
            if !matches!(outcome, Ok(Ok(()))) {
                failure.lock().get_or_insert(outcome);
                stop();
            }
        };
        if wanted == 0 {
            work(0)
        } else {
            // The first helpers may be busy with other calls, so that many more are asked.
            let busy = self.engaged.fetch_add(wanted, Ordering::Relaxed);
            // A helper that cannot get as much stack as this thread has leaves the work to the others.
            let extra_stack = stack::extra_bytes();
            let work = |number| _ = stack::run(extra_stack, &mut || work(number));
            together(&helpers[..helpers.len().min(wanted + busy)], &work);
            self.engaged.fetch_sub(wanted, Ordering::Relaxed);
        }
        failure.into_inner().unwrap_or(Ok(Ok(()))).unwrap_or_else(|panic| panic::resume_unwind(panic))
    }

    pub fn map<T: Send, R: Send>(
        &self,
        tasks: Vec<T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if tasks.len() < 2 || self.helpers.is_empty() {
            return tasks.into_iter().map(work).collect();
        }
        self.distribute(usize::MAX, tasks.len(), tasks, |_, queue| {
            while let Some((ticket, task)) = queue.take() {
                queue.finish(ticket, work(task)?);
            }
            Ok(())
        })
    }

    /// As `map`, for work that cannot fail.
    pub fn each<T: Send, R: Send>(&self, tasks: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
        self.map(tasks, |task| Ok(work(task))).expect("only a task can fail")
    }

    /// Starts `work` on every helper and runs it here. It does not wait for the helpers.
    pub fn broadcast(&self, work: &'static (dyn Fn(usize) + Sync)) {
        offer_to(&self.helpers, &Arc::new(RwLock::new(Some(work))));
        work(0);
    }
}

/// Runs `work` on this thread, and on those of `helpers` that wake up before this thread is done.
fn together(helpers: &[Helper], work: &(dyn Fn(usize) + Sync)) {
    struct Withdrawal(Arc<Offer>);

    impl Drop for Withdrawal {
        fn drop(&mut self) {
            *eagerly(|| self.0.try_write()).unwrap_or_else(|| self.0.write()) = None;
        }
    }

    // SAFETY: helpers use the reference only under the read lock, and however this function
    // ends, `Withdrawal` removes it under the write lock.
    let borrowed =
        unsafe { mem::transmute::<&(dyn Fn(usize) + Sync), &'static (dyn Fn(usize) + Sync)>(work) };
    let offer = Withdrawal(Arc::new(RwLock::new(Some(borrowed))));
    offer_to(helpers, &offer.0);
    work(0);
}

/// If the system has no more threads to give, those that there are do the work.
fn offer_to(helpers: &[Helper], offer: &Arc<Offer>) {
    for (helper, number) in helpers.iter().zip(1..) {
        if helper.get().is_none() {
            let (sender, offers) = mpsc::channel();
            let thread = thread::Builder::new().name(format!("marshal-{number}"));
            if thread.spawn(move || help(number, &offers)).is_err() {
                return;
            }
            // If another transfer has started this helper meanwhile, the new thread ends at once.
            _ = helper.set(sender);
        }
        _ = helper.wait().send(offer.clone());
    }
}

/// A helper thread's loop. It ends when the `WorkerPool` is dropped.
fn help(number: usize, offers: &Receiver<Arc<Offer>>) {
    while let Some(offer) = eagerly(|| offers.try_recv().ok()).or_else(|| offers.recv().ok()) {
        if let Some(held) = offer.try_read()
            && let Some(work) = *held
        {
            work(number);
        }
    }
}

/// Repeats `attempt` until it succeeds or `PATIENCE` has passed.
pub fn eagerly<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < SPINNING => (0..16).for_each(|_| hint::spin_loop()),
            None if start.elapsed() < PATIENCE => thread::yield_now(),
            outcome => return outcome,
        }
    }
}
