//! How workers sleep, are woken, and learn that the world stops.

use std::time::Duration;

use once_cell::race::OnceBox;

use crate::sync::primitives::{self, AtomicBool, Ordering, Thread};

struct Sleeper {
    thread: OnceBox<Thread>,
    is_enlisted: AtomicBool,
}

pub(crate) struct Alarm {
    sleepers: Box<[Sleeper]>,
    is_stopping: AtomicBool,
}

impl Alarm {
    pub(crate) fn new(sleepers: usize) -> Alarm {
        let sleeper = |_| Sleeper { thread: OnceBox::new(), is_enlisted: AtomicBool::new(false) };
        Alarm {
            sleepers: (0..sleepers).map(sleeper).collect(),
            is_stopping: AtomicBool::new(false),
        }
    }

    /// Makes the calling thread the one that `wake(index)` wakes.
    pub(crate) fn enlist(&self, index: usize) {
        let sleeper = &self.sleepers[index];
        sleeper.thread.get_or_init(|| Box::new(primitives::current()));
        sleeper.is_enlisted.store(true, Ordering::Release);
        // With the fence in `stop`: either that finds this thread, or this thread finds the stop.
        primitives::fence(Ordering::SeqCst);
    }

    /// Returns at once if the thread was woken since it last slept.
    pub(crate) fn sleep(&self, at_most: Duration) {
        primitives::park_timeout(at_most);
    }

    pub(crate) fn wake(&self, index: usize) {
        let sleeper = &self.sleepers[index];
        // Pairs with the Release in `enlist`.
        if sleeper.is_enlisted.load(Ordering::Acquire) {
            sleeper.thread.get().into_iter().for_each(Thread::unpark);
        }
    }

    pub(crate) fn stop(&self) {
        self.is_stopping.store(true, Ordering::Release);
        primitives::fence(Ordering::SeqCst);
        (0..self.sleepers.len()).for_each(|index| self.wake(index));
    }

    #[inline]
    pub(crate) fn is_stopping(&self) -> bool {
        // Pairs with the Release in `stop`: who sees it finds the cause, if one was noted.
        self.is_stopping.load(Ordering::Acquire)
    }
}
