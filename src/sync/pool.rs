//! Buffers that come back, so that a warm tick allocates nothing. What a burst or a stall added is
//! given back once it has gone unused for a while, or memory would follow the worst moment ever.

use std::collections::VecDeque;

use super::Shared;

/// Values that were handed to other threads. Each is used again once they have all let go of it.
pub(crate) struct Pool<T> {
    lent: VecDeque<Shared<T>>,
    /// The takes in a row at which there were values to spare.
    idle_takes: usize,
}

impl<T> Default for Pool<T> {
    fn default() -> Pool<T> {
        Pool { lent: VecDeque::new(), idle_takes: 0 }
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
        self.shed();
        let free = self.lent.iter().take(4).position(Shared::is_unique)?;
        self.lent.swap_remove_front(free)
    }

    /// Drops a sixteenth of the values, once that many have been spare for several turns of the pool.
    fn shed(&mut self) {
        let spare = 1 + self.lent.len() / 16;
        // They come back in about the order in which they were lent, so one look will do.
        let has_spare = self.lent.get(spare + 1).is_some_and(Shared::is_unique);
        self.idle_takes = if has_spare { self.idle_takes + 1 } else { 0 };
        if self.idle_takes > 32 + 4 * self.lent.len() {
            self.lent.drain(..spare);
            self.idle_takes = 0;
        }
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

/// Emptied values that wait for their next use, the latest first.
pub(crate) struct Spares<T, const MOST: usize> {
    values: Vec<T>,
    /// How many at the bottom no one has asked for in this period.
    unused: usize,
}

impl<T, const MOST: usize> Default for Spares<T, MOST> {
    fn default() -> Self {
        Spares { values: Vec::new(), unused: 0 }
    }
}

impl<T, const MOST: usize> Spares<T, MOST> {
    const PERIOD_TICKS: u64 = 128;

    pub(crate) fn take(&mut self) -> Option<T> {
        self.unused = self.unused.min(self.values.len().saturating_sub(1));
        self.values.pop()
    }

    pub(crate) fn put(&mut self, value: T) {
        if self.values.len() < MOST {
            self.values.push(value);
        }
    }

    /// Call it every tick. Values that are made on one shard and end on another would pile up.
    pub(crate) fn tidy(&mut self, tick: u64) {
        if tick.is_multiple_of(Self::PERIOD_TICKS) {
            self.values.drain(..self.unused);
            self.unused = self.values.len();
        }
    }
}

/// A list that is filled anew each tick. It keeps its capacity, but not that of a burst, such as a
/// mass spawn, which has been over for a while.
#[derive(Debug)]
pub(crate) struct Buffer<T> {
    items: Vec<T>,
    peak: usize,
    last: usize,
    uses: u8,
}

impl<T> Default for Buffer<T> {
    fn default() -> Buffer<T> {
        Buffer { items: Vec::new(), peak: 0, last: 0, uses: 0 }
    }
}

impl<T> Buffer<T> {
    const SMALL_BYTES: usize = 2 << 10;
    const BIG_BYTES: usize = 256 << 10;
    const HUGE_BYTES: usize = 16 << 20;

    /// Empties it.
    pub(crate) fn recycle(&mut self) {
        let used = self.items.len();
        self.items.clear();
        self.keep_room_for(used);
    }

    /// Like `recycle`, for a buffer whose items are only room, of which `used` were needed.
    pub(crate) fn keep_room_for(&mut self, used: usize) {
        if self.items.capacity() * size_of::<T>() > Self::SMALL_BYTES {
            self.trim(used);
        }
    }

    pub(crate) fn copy_from(&mut self, items: &[T])
    where
        T: Copy,
    {
        self.recycle();
        self.items.extend_from_slice(items);
    }

    /// The bigger it is, the sooner and closer it is cut: a short list's length varies more.
    fn trim(&mut self, used: usize) {
        let capacity = self.items.capacity();
        let bytes = capacity * size_of::<T>();
        // A huge one is kept only if two uses in a row needed it.
        let needed = used.min(std::mem::replace(&mut self.last, used));
        let is_far_too_big = bytes >= Self::HUGE_BYTES && capacity > 3 * needed;
        self.peak = if is_far_too_big { needed } else { self.peak.max(used) };
        self.uses += 1;
        let (patience, slack) =
            if bytes > Self::BIG_BYTES { (4, self.peak / 3) } else { (64, self.peak) };
        if self.uses >= patience || is_far_too_big {
            if capacity > self.peak + slack {
                self.items.truncate(self.peak + slack * 3 / 8);
                self.items.shrink_to(self.peak + slack * 3 / 8);
            }
            (self.peak, self.uses) = (0, 0);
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

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_pool_gives_back_what_a_stalled_reader_made_it_add() {
        let mut pool = Pool::<u8>::default();
        let held: Vec<_> = (0..8).map(|_| pool.lend(|_| {})).collect();
        assert_eq!(pool.lent.len(), 8);
        drop(held);
        (0..1000).for_each(|_| drop(pool.lend(|_| {})));
        assert_eq!(pool.lent.len(), 2);
    }

    #[test]
    fn spares_that_no_one_asks_for_are_dropped_and_the_rest_are_kept() {
        let mut spares = Spares::<u8, 16>::default();
        (0..10).for_each(|value| spares.put(value));
        for tick in 1..1000 {
            let taken = [spares.take(), spares.take()];
            taken.into_iter().rev().for_each(|value| spares.put(value.unwrap()));
            spares.tidy(tick);
        }
        assert_eq!(spares.values, [8, 9]);
    }

    #[test]
    fn a_buffer_keeps_its_usual_size_and_forgets_a_burst() {
        for burst in [10_000, 1_000_000, 30_000_000] {
            let mut buffer = Buffer::<u8>::default();
            buffer.copy_from(&vec![0; burst]);
            (0..200).for_each(|_| buffer.copy_from(&[0; 3000]));
            assert!((3000..=6000).contains(&buffer.capacity()), "{burst}: {}", buffer.capacity());
        }
    }
}
