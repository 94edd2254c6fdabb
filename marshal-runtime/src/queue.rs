//! The tasks that threads share, and their results.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

pub struct Queue<T, R> {
    state: Mutex<State<T, R>>,
    changed: Condvar,
}

struct State<T, R> {
    tasks: VecDeque<T>,
    /// How many tasks have been taken, which is also the next ticket.
    taken: usize,
    done: Vec<(usize, R)>,
    is_closed: bool,
}

impl<T, R> Queue<T, R> {
    pub fn new(tasks: Vec<T>) -> Self {
        let done = Vec::with_capacity(tasks.len());
        let state = State { tasks: tasks.into(), taken: 0, done, is_closed: false };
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
            state.tasks.is_empty() && state.done.len() < state.taken && !state.is_closed
        });
        !state.tasks.is_empty()
    }

    /// The next task, with the ticket to `finish` it with.
    pub fn take(&self) -> Option<(usize, T)> {
        let mut state = self.state.lock();
        let task = state.tasks.pop_front()?;
        state.taken += 1;
        Some((state.taken - 1, task))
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
        state.done.push((ticket, result));
        if state.done.len() == state.taken {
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
        let State { tasks, mut done, .. } = self.state.into_inner();
        assert!(tasks.is_empty(), "the workers have left tasks undone");
        done.sort_unstable_by_key(|(ticket, _)| *ticket);
        done.into_iter().map(|(_, result)| result).collect()
    }
}
