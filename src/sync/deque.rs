//! Each worker's jobs, of which the others steal the oldest.

use std::sync::Arc;

use crate::sync::primitives::{Steal, Stealer, Worker};

pub(crate) struct Deque<T> {
    own: Worker<T>,
    index: usize,
    all: Arc<[Stealer<T>]>,
}

impl<T> Deque<T> {
    pub(crate) fn for_workers(count: usize) -> impl Iterator<Item = Deque<T>> {
        let workers = Vec::from_iter((0..count).map(|_| Worker::new_lifo()));
        let all = Arc::from_iter(workers.iter().map(Worker::stealer));
        workers.into_iter().enumerate().map(move |(index, own)| Deque {
            own,
            index,
            all: Arc::clone(&all),
        })
    }

    pub(crate) fn push(&self, job: T) {
        self.own.push(job);
    }

    /// Its own newest. With none left, each of its jobs has been started.
    pub(crate) fn pop(&self) -> Option<T> {
        self.own.pop()
    }

    /// Another worker's oldest, and that worker's index. Only one, so that a thief that stalls holds
    /// up no more than that.
    pub(crate) fn steal(&self) -> Option<(usize, T)> {
        let others = (self.index + 1..self.all.len()).chain(0..self.index);
        others.filter(|&victim| !self.all[victim].is_empty()).find_map(|victim| {
            loop {
                match self.all[victim].steal() {
                    Steal::Success(job) => return Some((victim, job)),
                    Steal::Empty => return None,
                    Steal::Retry => {}
                }
            }
        })
    }
}
