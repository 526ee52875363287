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

/// A list that is filled anew each tick. It keeps its capacity, but not that of a burst, such as a
/// mass spawn, which has been over for a while.
#[derive(Debug)]
pub(crate) struct Buffer<T> {
    items: Vec<T>,
    peak: usize,
    uses: u8,
}

impl<T> Default for Buffer<T> {
    fn default() -> Buffer<T> {
        Buffer { items: Vec::new(), peak: 0, uses: 0 }
    }
}

impl<T> Buffer<T> {
    const SMALL_BYTES: usize = 256 << 10;
    const HUGE_BYTES: usize = 16 << 20;

    /// Empties it.
    pub(crate) fn recycle(&mut self) {
        let (used, capacity) = (self.items.len(), self.items.capacity());
        self.items.clear();
        let bytes = capacity * size_of::<T>();
        if bytes > Self::SMALL_BYTES {
            let is_far_too_big = bytes > Self::HUGE_BYTES && capacity > 3 * used;
            self.peak = if is_far_too_big { used } else { self.peak.max(used) };
            self.uses += 1;
            if self.uses == 4 || is_far_too_big {
                if capacity > self.peak + self.peak / 3 {
                    self.items.shrink_to(self.peak + self.peak / 8);
                }
                (self.peak, self.uses) = (0, 0);
            }
        }
    }
}

impl<T> std::ops::Deref for Buffer<T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        &self.items
    }
}

impl<T> std::ops::DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.items
    }
}
