//! The threads that share a transfer's work.

use std::sync::OnceLock;

use parking_lot::Mutex;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// The calling thread and its helpers. They are not rayon's global pool, so that a transfer
/// never queues behind the application's own parallel work.
pub struct Crew {
    threads: usize,
    helpers: OnceLock<ThreadPool>,
}

impl Crew {
    pub const fn new(threads: usize) -> Self {
        Self { threads, helpers: OnceLock::new() }
    }

    /// Gives `jobs` out in order to as many workers as they keep busy, and returns the results in
    /// order. A worker gets its number and the queue, and hands each result back to the queue.
    pub fn share<J: Send, R: Send>(
        &self,
        jobs: Vec<J>,
        worker: impl Fn(usize, &Queue<J, R>) -> Result<()> + Sync,
    ) -> Result<Vec<R>> {
        // Waking a thread costs about as much as a job, so it must have two to gain by.
        let workers = self.threads.min(jobs.len() / 2);
        let queue = Queue {
            done: Mutex::new(Vec::with_capacity(jobs.len())),
            jobs: Mutex::new(jobs.into_iter().enumerate()),
        };
        let failure = OnceLock::new();
        let work = |number| {
            if let Err(error) = worker(number, &queue) {
                *queue.jobs.lock() = Vec::new().into_iter().enumerate();
                failure.get_or_init(|| error);
            }
        };
        if workers > 1 {
            self.helpers()?.in_place_scope(|scope| {
                for number in 1..workers {
                    scope.spawn(move |_| work(number));
                }
                work(0);
            });
        } else {
            work(0);
        }
        if let Some(error) = failure.into_inner() {
            return Err(error);
        }
        let mut done = queue.done.into_inner();
        done.sort_unstable_by_key(|(ticket, _)| *ticket);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }

    pub fn map<J: Send, R: Send>(
        &self,
        jobs: Vec<J>,
        work: impl Fn(J) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.share(jobs, |_, queue| {
            while let Some((ticket, job)) = queue.take() {
                queue.finish(ticket, work(job)?);
            }
            Ok(())
        })
    }

    fn helpers(&self) -> Result<&ThreadPool> {
        if let Some(helpers) = self.helpers.get() {
            return Ok(helpers);
        }
        let helpers = ThreadPoolBuilder::new()
            .num_threads(self.threads - 1)
            .thread_name(|number| format!("marshal-{number}"))
            .build()
            .map_err(std::io::Error::other)
            .map_err(Error::system("starting threads"))?;
        Ok(self.helpers.get_or_init(|| helpers))
    }
}

pub struct Queue<J, R> {
    jobs: Mutex<std::iter::Enumerate<std::vec::IntoIter<J>>>,
    done: Mutex<Vec<(usize, R)>>,
}

impl<J, R> Queue<J, R> {
    pub fn is_empty(&self) -> bool {
        self.jobs.lock().len() == 0
    }

    pub fn take(&self) -> Option<(usize, J)> {
        self.jobs.lock().next()
    }

    pub fn finish(&self, ticket: usize, result: R) {
        self.done.lock().push((ticket, result));
    }
}
