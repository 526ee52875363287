//! The ids in order, for a game that reads them page by page. They are sorted once for all of its
//! pages, and not at all while no one asks.

use std::collections::BTreeSet;
use std::ops::Bound;

use parking_lot::Mutex;

/// Past this many spawns between two pages, the ids are sorted anew.
const MOST_NEWCOMERS: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Listing {
    /// Some may have been freed since.
    sorted: Mutex<BTreeSet<u64>>,
    /// The ids that `sorted` may lack; none if it is not kept up. It has its own lock, so that no
    /// spawn waits for a sort.
    newcomers: Mutex<Option<Vec<u64>>>,
}

impl Listing {
    /// Call it once the id is among those that `page` is given.
    pub(super) fn note(&self, id: u64) {
        let mut newcomers = self.newcomers.lock();
        newcomers.take_if(|ids| ids.len() == MOST_NEWCOMERS);
        newcomers.iter_mut().for_each(|ids| ids.push(id));
    }

    /// The lowest `count` ids after `after`. It looks at `all` only for a listing's first page.
    pub(super) fn page(
        &self,
        (after, count): (Option<u64>, usize),
        all: impl FnOnce() -> BTreeSet<u64>,
    ) -> Vec<u64> {
        let mut sorted = self.sorted.lock();
        let newcomers = self.newcomers.lock().replace(Vec::new());
        match newcomers.filter(|_| after.is_some()) {
            Some(newcomers) => sorted.extend(newcomers),
            None => *sorted = all(),
        }
        let rest =
            sorted.range((after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
        let ids = Vec::from_iter(rest.copied().take(count));
        if ids.len() < count {
            (*sorted, *self.newcomers.lock()) = Default::default();
        }
        ids
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_pages_need_no_sort_and_have_those_who_came_meanwhile() {
        let (listing, unasked) = (Listing::default(), || unreachable!());
        assert_eq!(listing.page((None, 2), || [1, 3, 5, 7].into()), [1, 3]);
        [2, 6].into_iter().for_each(|id| listing.note(id));
        assert_eq!(listing.page((Some(3), 2), unasked), [5, 6]);
        assert_eq!(listing.page((Some(6), 2), unasked), [7]);
        assert_eq!(listing.page((Some(6), 1), || [8, 9].into()), [8]);
        (0..=MOST_NEWCOMERS as u64).for_each(|id| listing.note(id));
        assert_eq!(listing.page((Some(8), 1), || [10].into()), [10]);
    }
}
