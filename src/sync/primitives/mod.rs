//! The one place that switches to loom. Whatever threads share on the tick path comes from here.

#[cfg(loom)]
mod channel;
#[cfg(loom)]
pub(crate) mod epoch;

#[cfg(loom)]
pub(crate) use {
    channel::{Receiver, Sender, TrySendError, bounded},
    epoch::{Guard, follow, pin},
    loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering, fence},
    loom::thread::{Thread, current},
};
#[cfg(not(loom))]
pub(crate) use {
    crossbeam_channel::{Receiver, Sender, TrySendError, bounded},
    crossbeam_epoch::{Guard, pin},
    std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering, fence},
    std::thread::{Thread, current, park_timeout},
};

/// Marks where a pointer out of a snapshot cell is followed, so that a model can watch.
#[cfg(not(loom))]
#[inline]
pub(crate) fn follow<T>(_: *const T) {}

/// No time passes in a model, so a wake-up that is lost shows as a deadlock.
#[cfg(loom)]
pub(crate) fn park_timeout(_: std::time::Duration) {
    loom::thread::park();
}
