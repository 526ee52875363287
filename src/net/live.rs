//! Settings that a reload replaces while threads use them.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::RwLock;

/// Each clone keeps the value that it last saw, and reads that with no lock.
#[derive(Debug)]
pub(crate) struct Live<T> {
    newest: Arc<RwLock<Arc<T>>>,
    seen: Arc<T>,
}

impl<T> Live<T> {
    pub(crate) fn new(value: T) -> Live<T> {
        let seen = Arc::new(value);
        Live { newest: Arc::new(RwLock::new(Arc::clone(&seen))), seen }
    }

    pub(crate) fn newest(&self) -> Arc<T> {
        Arc::clone(&self.newest.read())
    }

    pub(crate) fn update(&self, change: impl FnOnce(&T) -> T) {
        let mut newest = self.newest.write();
        *newest = Arc::new(change(&newest));
    }

    /// Takes up the newest value, and says whether that is another.
    pub(crate) fn refresh(&mut self) -> bool {
        let newest = self.newest.read();
        let is_other = !Arc::ptr_eq(&newest, &self.seen);
        if is_other {
            self.seen = Arc::clone(&newest);
        }
        is_other
    }
}

impl<T> Clone for Live<T> {
    fn clone(&self) -> Live<T> {
        Live { newest: Arc::clone(&self.newest), seen: Arc::clone(&self.seen) }
    }
}

impl<T> Deref for Live<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.seen
    }
}
