//! The tasks that threads share, and their results.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

pub struct Queue<T, R> {
    state: Mutex<State<T, R>>,
    changed: Condvar,
}

struct State<T, R> {
    tasks: VecDeque<T>,
    /// One for each task that has been taken. A ticket is an index here.
    results: Vec<Option<R>>,
    finished: usize,
    is_closed: bool,
}

impl<T, R> Queue<T, R> {
    pub fn new(tasks: Vec<T>) -> Self {
        let results = Vec::with_capacity(tasks.len());
        let state = State { tasks: tasks.into(), results, finished: 0, is_closed: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn has_tasks(&self) -> bool {
        !self.state.lock().tasks.is_empty()
    }

    /// As `has_tasks`, but waits while running tasks could still add more. The caller must have finished its
    /// own tasks, or it would wait for itself.
    pub fn wait_for_tasks(&self) -> bool {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| {
            state.tasks.is_empty() && state.finished < state.results.len() && !state.is_closed
        });
        !state.tasks.is_empty()
    }

    /// The next task, with the ticket to `finish` it with.
    pub fn take(&self) -> Option<(usize, T)> {
        let mut state = self.state.lock();
        let task = state.tasks.pop_front()?;
        state.results.push(None);
        Some((state.results.len() - 1, task))
    }

    /// Adds a task. Only a running task may call this, before its `finish`, so that waiting threads have not
    /// left.
    pub fn add(&self, task: T) {
        let mut state = self.state.lock();
        if !state.is_closed {
            state.tasks.push_back(task);
            self.changed.notify_one();
        }
    }

    pub fn finish(&self, ticket: usize, result: R) {
        let mut state = self.state.lock();
        state.results[ticket] = Some(result);
        state.finished += 1;
        if state.finished == state.results.len() {
            self.changed.notify_all();
        }
    }

    /// Drops the tasks that are left, after one has failed.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        state.tasks.clear();
        self.changed.notify_all();
    }

    /// The results, in the order of their tasks.
    pub fn into_results(self) -> Vec<R> {
        let State { tasks, results, .. } = self.state.into_inner();
        assert!(tasks.is_empty(), "the workers have left tasks undone");
        // `collect` would grow it, perhaps in a helper's arena (see `arenas::own_vec`).
        let mut finished = Vec::with_capacity(results.len());
        finished.extend(results.into_iter().flatten());
        finished
    }
}
