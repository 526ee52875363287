//! Sorting by a row or column number, at a cost that follows the items and not the map's size.

use std::ops::Range;

use crate::sync::Buffer;

/// Scratch for a counting sort, which then serves as an index of the result.
#[derive(Default)]
pub(crate) struct Buckets {
    /// Where the items of each key from `lowest` up begin; empty if the keys were too sparse.
    starts: Vec<u32>,
    lowest: i32,
    /// The key of each item, if there are no `starts`.
    keys: Vec<i32>,
}

impl Buckets {
    /// Appends to `out` the `value` of each item in `lists`, in the order of their keys, which lie in
    /// `lowest..=highest`. Equal keys keep their order.
    #[inline]
    pub(crate) fn sort<'a, T: 'a, V: Copy + Default>(
        &mut self,
        lists: impl Iterator<Item = &'a [T]> + Clone,
        (lowest, highest): (i32, i32),
        key: impl Fn(&T) -> i32,
        value: impl Fn(&T) -> V,
        out: &mut Vec<V>,
    ) {
        let count: usize = lists.clone().map(<[T]>::len).sum();
        self.starts.clear();
        self.keys.clear();
        if count == 0 {
            return;
        }
        let base = out.len();
        out.resize(base + count, V::default());
        let out = &mut out[base..];
        let span = (highest - lowest + 1) as usize;
        if span > 32 * count + 256 {
            self.keys.extend(lists.clone().flatten().map(&key));
            self.keys.sort_unstable();
            // Each run of equal keys counts its filled places at its own first index.
            self.starts.resize(count, 0);
            for item in lists.flatten() {
                let first = self.keys.partition_point(|&other| other < key(item));
                out[first + self.starts[first] as usize] = value(item);
                self.starts[first] += 1;
            }
            return self.starts.clear();
        }
        self.lowest = lowest;
        // Counted two places up and filled one place up, so that each entry ends as a start.
        self.starts.resize(span + 2, 0);
        let starts = &mut self.starts[..];
        for list in lists.clone() {
            list.iter().for_each(|item| starts[(key(item) - lowest) as usize + 2] += 1);
        }
        add_up(starts);
        for list in lists {
            for item in list {
                let next = &mut starts[(key(item) - lowest) as usize + 1];
                out[*next as usize] = value(item);
                *next += 1;
            }
        }
    }

    /// Makes this the index of items that are in order already, with keys in `0..span`.
    pub(crate) fn index_sorted(&mut self, keys: impl ExactSizeIterator<Item = i32>, span: i32) {
        self.starts.clear();
        self.keys.clear();
        if span as usize > 16 * keys.len() {
            return self.keys.extend(keys);
        }
        self.lowest = 0;
        self.starts.resize(span as usize + 1, 0);
        keys.for_each(|key| self.starts[key as usize + 1] += 1);
        add_up(&mut self.starts);
    }

    /// Which of the items just sorted have a key in `first..=last`.
    #[inline]
    pub(crate) fn range(&self, first: i32, last: i32) -> Range<usize> {
        if self.starts.is_empty() {
            let before = |bound: i32| self.keys.partition_point(|&key| key < bound);
            return before(first)..before(last + 1);
        }
        let end = self.starts.len() as i32 - 1;
        let start = |key: i32| self.starts[(key - self.lowest).max(0).min(end) as usize] as usize;
        start(first)..start(last + 1)
    }

    /// Replaces `out` with `items` in the order of their keys, and empties `items`.
    pub(crate) fn drain_sorted<T: Copy + Default>(
        &mut self,
        items: &mut Buffer<T>,
        key: impl Fn(&T) -> i32,
        out: &mut Buffer<T>,
    ) {
        let widen = |(low, high): (i32, i32), key: i32| (low.min(key), high.max(key));
        let span = items.iter().map(&key).fold((i32::MAX, i32::MIN), widen);
        out.recycle();
        self.sort(std::iter::once(&items[..]), span, key, |item| *item, out);
        items.recycle();
    }
}

#[inline]
fn add_up(counts: &mut [u32]) {
    let mut sum = 0;
    for count in counts {
        sum += *count;
        *count = sum;
    }
}
