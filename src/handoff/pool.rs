//! Buffers that come back, so that a warm tick allocates nothing.

use std::collections::VecDeque;

use super::Shared;

/// Values that were handed to other threads. Each is used again once they have all let go of it.
pub(crate) struct Pool<T> {
    lent: VecDeque<Shared<T>>,
}

impl<T> Default for Pool<T> {
    fn default() -> Pool<T> {
        Pool { lent: VecDeque::new() }
    }
}

impl<T> Pool<T> {
    /// Remembers `value`. Beyond `most`, the oldest is left to its last reader to free.
    pub(crate) fn put(&mut self, value: Shared<T>, most: usize) {
        if self.lent.len() >= most {
            self.lent.pop_front();
        }
        self.lent.push_back(value);
    }

    /// One of the oldest values, if no one else holds it.
    pub(crate) fn take(&mut self) -> Option<Shared<T>> {
        let free = self.lent.iter().take(4).position(Shared::is_unique)?;
        self.lent.swap_remove_front(free)
    }

    /// Has `empty` drop whatever the returned values still hold, which may free others in turn.
    pub(crate) fn sweep(&mut self, empty: impl FnMut(&mut T)) {
        self.lent.iter_mut().filter_map(Shared::get_mut).for_each(empty);
    }
}

impl<T: Default> Pool<T> {
    /// A value that `fill` has written, and that is not in the pool.
    pub(crate) fn fill(&mut self, fill: impl FnOnce(&mut T)) -> Shared<T> {
        let mut value = self.take().unwrap_or_default();
        fill(Shared::get_mut(&mut value).expect("a value out of the pool has one holder"));
        value
    }

    /// Like [`Pool::fill`], and the value comes back by itself.
    pub(crate) fn lend(&mut self, fill: impl FnOnce(&mut T)) -> Shared<T> {
        let value = self.fill(fill);
        self.put(Shared::clone(&value), 8);
        value
    }
}

/// Empty lists that keep their capacity.
pub(crate) struct Spares<T>(Vec<Vec<T>>);

impl<T> Default for Spares<T> {
    fn default() -> Spares<T> {
        Spares(Vec::new())
    }
}

impl<T> Spares<T> {
    const MOST: usize = 256;

    pub(crate) fn take(&mut self) -> Vec<T> {
        self.0.pop().unwrap_or_default()
    }

    pub(crate) fn put(&mut self, mut list: Vec<T>) {
        if self.0.len() < Self::MOST && list.capacity() > 0 {
            list.clear();
            self.0.push(list);
        }
    }
}
