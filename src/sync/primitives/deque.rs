//! A stand-in for `crossbeam-deque`, which loom cannot run: a deque behind loom's mutex. The models
//! take the real crate's word that it is such a deque.

use std::collections::VecDeque;
use std::sync::Arc;

use loom::sync::{Mutex, MutexGuard};

pub(crate) struct End<T>(Arc<Mutex<VecDeque<T>>>);

pub(crate) type Worker<T> = End<T>;
pub(crate) type Stealer<T> = End<T>;

pub(crate) enum Steal<T> {
    Success(T),
    Empty,
    #[expect(dead_code, reason = "a mutex loses no race")]
    Retry,
}

impl<T> End<T> {
    fn lock(&self) -> MutexGuard<'_, VecDeque<T>> {
        self.0.lock().expect("a panic ends the model")
    }

    pub(crate) fn new_lifo() -> Worker<T> {
        End(Arc::new(Mutex::new(VecDeque::new())))
    }

    pub(crate) fn stealer(&self) -> Stealer<T> {
        End(Arc::clone(&self.0))
    }

    pub(crate) fn push(&self, value: T) {
        self.lock().push_back(value);
    }

    pub(crate) fn pop(&self) -> Option<T> {
        self.lock().pop_back()
    }

    pub(crate) fn steal(&self) -> Steal<T> {
        self.lock().pop_front().map_or(Steal::Empty, Steal::Success)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }
}
