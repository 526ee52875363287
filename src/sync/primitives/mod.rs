//! The one place that switches to loom. Whatever threads share on the tick path comes from here.

#[cfg(loom)]
mod channel;
#[cfg(loom)]
mod deque;
#[cfg(loom)]
pub(crate) mod epoch;
#[cfg(loom)]
mod thread;

#[cfg(loom)]
pub(crate) use {
    channel::{Receiver, Sender, TrySendError, bounded, unbounded},
    deque::{Steal, Stealer, Worker},
    epoch::{Guard, follow, pin},
    loom::sync::atomic::{
        AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, Ordering, fence,
    },
    loom::thread::yield_now,
    thread::{Builder, JoinHandle, Thread, current, park, park_timeout},
};
#[cfg(not(loom))]
pub(crate) use {
    crossbeam_channel::{Receiver, Sender, TrySendError, bounded, unbounded},
    crossbeam_deque::{Steal, Stealer, Worker},
    crossbeam_epoch::{Guard, pin},
    std::sync::atomic::{
        AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, Ordering, fence,
    },
    std::thread::{Builder, JoinHandle, Thread, current, park, park_timeout, yield_now},
};

/// Marks where a pointer out of a snapshot cell is followed, so that a model can watch.
#[cfg(not(loom))]
#[inline]
pub(crate) fn follow<T>(_: *const T) {}
