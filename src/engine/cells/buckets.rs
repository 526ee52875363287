//! Sorting by a row or column number, at a cost that follows the items and not the map's size.

use std::ops::Range;

use crate::sync::Buffer;

/// Scratch for a counting sort, which then serves as an index of the result.
#[derive(Debug, Default)]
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
        key: impl Fn(&T) -> i32 + Copy,
        value: impl Fn(&T) -> V + Copy,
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
            self.keys.extend(lists.clone().flatten().map(key));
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
        let starts_of_keys = &mut starts[2..];
        for list in lists.clone() {
            count_keys(list, move |item| (key(item) - lowest) as usize, starts_of_keys);
        }
        add_up(starts);
        for list in lists {
            scatter(
                list,
                move |item| ((key(item) - lowest) as usize, value(item)),
                &mut starts[1..],
                out,
            );
        }
    }

    /// Which of the items just sorted have a key in `first..=last`.
    #[inline(always)]
    pub(crate) fn range(&self, first: i32, last: i32) -> Range<usize> {
        let Some(end) = self.starts.len().checked_sub(1) else {
            return self.sparse_range(first, last);
        };
        let start = |key: i32| self.starts[((key - self.lowest).max(0) as usize).min(end)] as usize;
        start(first)..start(last + 1)
    }

    fn sparse_range(&self, first: i32, last: i32) -> Range<usize> {
        let before = |bound: i32| self.keys.partition_point(|&key| key < bound);
        before(first)..before(last + 1)
    }

    /// Replaces `out` with `items` in the order of their keys, and empties `items`.
    pub(crate) fn drain_sorted<T: Copy + Default>(
        &mut self,
        items: &mut Buffer<T>,
        key: impl Fn(&T) -> i32 + Copy,
        out: &mut Buffer<T>,
    ) {
        let widen = |(low, high): (i32, i32), key: i32| (low.min(key), high.max(key));
        let span = items.iter().map(key).fold((i32::MAX, i32::MIN), widen);
        out.recycle();
        self.sort(std::iter::once(&items[..]), span, key, |item| *item, out);
        items.recycle();
    }
}

/// Not inlined, so that the compiler knows that the slices do not overlap.
#[inline(never)]
fn count_keys<T>(items: &[T], key: impl Fn(&T) -> usize, counts: &mut [u32]) {
    items.iter().for_each(|item| counts[key(item)] += 1);
}

#[inline(never)]
fn scatter<T, V>(items: &[T], entry: impl Fn(&T) -> (usize, V), next: &mut [u32], out: &mut [V]) {
    for (key, value) in items.iter().map(entry) {
        out[next[key] as usize] = value;
        next[key] += 1;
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
