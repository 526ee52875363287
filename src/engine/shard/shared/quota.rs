//! A count with a limit, which any thread takes from.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// It guards no other data, so it needs no ordering and stays out of loom.
#[derive(Default)]
pub(crate) struct Quota(AtomicUsize);

impl Quota {
    /// Counts one more, unless there are `limit` already.
    pub(crate) fn take(&self, limit: usize) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |count| (count < limit).then_some(count + 1)).is_ok()
    }

    pub(crate) fn give_back(&self, count: usize) {
        self.0.fetch_sub(count, Relaxed);
    }
}
