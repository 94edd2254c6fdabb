//! The jobs that threads share, and their results.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

pub struct Queue<J, R> {
    state: Mutex<State<J, R>>,
    changed: Condvar,
}

struct State<J, R> {
    jobs: VecDeque<J>,
    /// Also the next ticket.
    taken: usize,
    done: Vec<(usize, R)>,
    is_closed: bool,
}

impl<J, R> Queue<J, R> {
    pub fn new(jobs: Vec<J>) -> Self {
        let done = Vec::with_capacity(jobs.len());
        let state = State { jobs: jobs.into(), taken: 0, done, is_closed: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn has_jobs(&self) -> bool {
        !self.state.lock().jobs.is_empty()
    }

    /// As `has_jobs`, but it waits while those that are under way could still add some.
    /// The caller must have finished its own.
    pub fn wait_for_jobs(&self) -> bool {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| {
            state.jobs.is_empty() && state.done.len() < state.taken && !state.is_closed
        });
        !state.jobs.is_empty()
    }

    /// The next job, with the ticket to `finish` it with.
    pub fn take(&self) -> Option<(usize, J)> {
        let mut state = self.state.lock();
        let job = state.jobs.pop_front()?;
        state.taken += 1;
        Some((state.taken - 1, job))
    }

    /// For a job that has found another, before it is finished.
    pub fn add(&self, job: J) {
        let mut state = self.state.lock();
        if !state.is_closed {
            state.jobs.push_back(job);
            self.changed.notify_one();
        }
    }

    pub fn finish(&self, ticket: usize, result: R) {
        let mut state = self.state.lock();
        state.done.push((ticket, result));
        if state.done.len() == state.taken {
            self.changed.notify_all();
        }
    }

    /// Drops the jobs that are left, after one has failed.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        state.jobs.clear();
        self.changed.notify_all();
    }

    /// In the order of their jobs.
    pub fn into_results(self) -> Vec<R> {
        let State { jobs, mut done, .. } = self.state.into_inner();
        assert!(jobs.is_empty(), "the workers have left jobs undone");
        done.sort_unstable_by_key(|(ticket, _)| *ticket);
        done.into_iter().map(|(_, result)| result).collect()
    }
}
