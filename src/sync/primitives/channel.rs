//! A stand-in for `crossbeam-channel`, which loom cannot run: a bounded queue behind loom's mutex.
//! The models take the real crate's word that it is such a queue.

use std::collections::VecDeque;
use std::sync::Arc;

use loom::sync::{Mutex, MutexGuard};

pub(crate) struct End<T> {
    queue: Arc<Mutex<VecDeque<T>>>,
    room: usize,
}

pub(crate) type Sender<T> = End<T>;
pub(crate) type Receiver<T> = End<T>;

pub(crate) enum TrySendError<T> {
    Full(T),
    #[expect(dead_code, reason = "no model drops a receiver early")]
    Disconnected(T),
}

impl<T> TrySendError<T> {
    pub(crate) fn into_inner(self) -> T {
        let (TrySendError::Full(value) | TrySendError::Disconnected(value)) = self;
        value
    }
}

pub(crate) fn bounded<T>(room: usize) -> (Sender<T>, Receiver<T>) {
    let queue = Arc::new(Mutex::new(VecDeque::new()));
    (End { queue: Arc::clone(&queue), room }, End { queue, room })
}

pub(crate) fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    bounded(usize::MAX)
}

impl<T> Clone for End<T> {
    fn clone(&self) -> End<T> {
        End { queue: Arc::clone(&self.queue), room: self.room }
    }
}

impl<T> End<T> {
    fn lock(&self) -> MutexGuard<'_, VecDeque<T>> {
        self.queue.lock().expect("a panic ends the model")
    }

    pub(crate) fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        let mut queue = self.lock();
        if queue.len() == self.room {
            return Err(TrySendError::Full(value));
        }
        queue.push_back(value);
        Ok(())
    }

    pub(crate) fn try_recv(&self) -> Result<T, ()> {
        self.lock().pop_front().ok_or(())
    }

    pub(crate) fn try_iter(&self) -> impl Iterator<Item = T> {
        std::iter::from_fn(|| self.try_recv().ok())
    }

    pub(crate) fn len(&self) -> usize {
        self.lock().len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}
