//! The threads that share a transfer's work.
//!
//! A transfer of a few megabytes is over in the time that it takes to wake a thread. So, unlike a
//! general pool, helpers stay awake for a moment after a job, and nobody waits for one that is late.

#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{hint, mem, thread};

use parking_lot::{Mutex, RwLock};

use crate::error::{Error, Result};
use crate::queue::Queue;
use crate::stack;

/// How long a thread looks for something to do before it sleeps.
const PATIENCE: Duration = Duration::from_micros(200);

/// The work of one `share`, until that takes it back. A helper holds the lock while it works.
type Offer = RwLock<Option<&'static (dyn Fn(usize) + Sync)>>;

/// A thread that is started when it is first needed.
type Helper = OnceLock<Sender<Arc<Offer>>>;

/// The calling thread and its helpers.
pub struct Crew {
    helpers: Vec<Helper>,
    /// How many helpers the work that is under way has asked for.
    engaged: AtomicUsize,
}

impl Crew {
    pub fn new(threads: usize) -> Self {
        Self { helpers: (1..threads).map(|_| OnceLock::new()).collect(), engaged: AtomicUsize::new(0) }
    }

    /// Gives `jobs` out in order to up to `most_workers`, and returns the results in order. It calls
    /// for as many as it has `work_for`.
    /// A worker gets its number and the queue, and hands each result back to the queue.
    /// The calling thread is number 0, and may be the only one.
    pub fn share<J: Send, R: Send>(
        &self,
        most_workers: usize,
        work_for: usize,
        jobs: Vec<J>,
        worker: impl Fn(usize, &Queue<J, R>) -> Result<()> + Sync,
    ) -> Result<Vec<R>> {
        let helpers = &self.helpers[..self.helpers.len().min(most_workers - 1)];
        let wanted = helpers.len().min(work_for.saturating_sub(1));
        let queue = Queue::new(jobs);
        let failure = Mutex::new(None);
        let work = |number| {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| worker(number, &queue)));
            if !matches!(outcome, Ok(Ok(()))) {
                failure.lock().get_or_insert(outcome);
                queue.close();
            }
        };
        if wanted == 0 {
            work(0)
        } else {
            // The first helpers may be busy with other work, so as many more are asked.
            let busy = self.engaged.fetch_add(wanted, Ordering::Relaxed);
            // One that cannot get as much stack as this thread has leaves the work to the others.
            let extra_stack = stack::extra_bytes();
            let work = |number| _ = stack::run(extra_stack, &mut || work(number));
            let started = together(&helpers[..helpers.len().min(wanted + busy)], &work);
            self.engaged.fetch_sub(wanted, Ordering::Relaxed);
            started?
        }
        failure.into_inner().unwrap_or(Ok(Ok(()))).unwrap_or_else(|panic| panic::resume_unwind(panic))?;
        Ok(queue.into_results())
    }

    pub fn map<J: Send, R: Send>(
        &self,
        jobs: Vec<J>,
        work: impl Fn(J) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if jobs.len() < 2 {
            return jobs.into_iter().map(work).collect();
        }
        self.share(usize::MAX, jobs.len(), jobs, |_, queue| {
            while let Some((ticket, job)) = queue.take() {
                queue.finish(ticket, work(job)?);
            }
            Ok(())
        })
    }

    /// Has every thread make one large allocation, ahead of a read that will make millions of small ones.
    ///
    /// That is when glibc merges the small blocks which were freed to a thread's arena. After a big tree
    /// has been dropped it takes each tens of milliseconds, one after another if they join a read in turn.
    pub fn settle_allocators(&self) -> Result<()> {
        fn settle(_: usize) {
            drop(hint::black_box(Vec::<u8>::with_capacity(4096)));
        }
        offer_to(&self.helpers, &Arc::new(RwLock::new(Some(&settle))))?;
        settle(0);
        Ok(())
    }
}

/// Runs `work` here, and on those of `helpers` that come before this thread is done.
fn together(helpers: &[Helper], work: &(dyn Fn(usize) + Sync)) -> Result<()> {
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
    offer_to(helpers, &offer.0)?;
    work(0);
    Ok(())
}

fn offer_to(helpers: &[Helper], offer: &Arc<Offer>) -> Result<()> {
    for (helper, number) in helpers.iter().zip(1..) {
        if helper.get().is_none() {
            let (sender, offers) = mpsc::channel();
            let thread = thread::Builder::new().name(format!("marshal-{number}"));
            thread.spawn(move || help(number, &offers)).map_err(Error::system("starting a thread"))?;
            // If another transfer was quicker, this thread ends at once.
            _ = helper.set(sender);
        }
        _ = helper.wait().send(offer.clone());
    }
    Ok(())
}

/// Ends when the crew is dropped.
fn help(number: usize, offers: &Receiver<Arc<Offer>>) {
    while let Some(offer) = eagerly(|| offers.try_recv().ok()).or_else(|| offers.recv().ok()) {
        if let Some(held) = offer.try_read()
            && let Some(work) = *held
        {
            work(number);
        }
    }
}

/// Tries for a while without sleeping.
pub fn eagerly<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < PATIENCE => (0..16).for_each(|_| hint::spin_loop()),
            outcome => return outcome,
        }
    }
}
