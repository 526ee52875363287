//! A bounded queue that takes memory only for what is in it. A bounded channel allocates all of its
//! slots at once, which thousands of idle maps cannot afford.

use crate::sync::primitives::{self, Receiver, Sender, TrySendError};

pub(crate) struct Queue<T> {
    sender: Sender<T>,
    room: usize,
}

impl<T> Queue<T> {
    pub(crate) fn new(room: usize) -> (Queue<T>, Receiver<T>) {
        let (sender, receiver) = primitives::unbounded();
        (Queue { sender, room }, receiver)
    }

    /// Threads that send at the same instant may each take the last place.
    pub(crate) fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        if self.len() >= self.room {
            return Err(TrySendError::Full(value));
        }
        self.sender.try_send(value)
    }

    /// The value is dropped if the receiver has been.
    pub(crate) fn send_past_limit(&self, value: T) {
        let _ = self.sender.try_send(value);
    }

    pub(crate) fn len(&self) -> usize {
        self.sender.len()
    }
}
