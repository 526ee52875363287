//! The one place that switches to loom. Whatever threads share on the tick path comes from here.

#[cfg(not(loom))]
pub(crate) use {
    crossbeam_channel::{Receiver, Sender, TrySendError, bounded},
    std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering, fence},
    std::thread::{Thread, current, park_timeout},
};

/// Pins this thread: nothing that it loads from a snapshot cell is freed until the guard drops.
pub(crate) fn pin() -> crossbeam_epoch::Guard {
    crossbeam_epoch::pin()
}
