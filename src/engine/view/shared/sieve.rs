//! Finds, among the changes in reach of a belt, the few that are news to one class.
//!
//! Most changes are crossings within a window, which are no news. With small blocks nearly every move
//! is one, so they are tested eight at a time.

use wide::i32x8;

use crate::engine::cells::{Buckets, Change};
use crate::engine::sight::{Lens, WideLens};
use crate::engine::view::nearby::ones;

const LANES: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum Kinds {
    All,
    Leaving,
    Arriving,
}

/// The fields of eight changes.
struct Group {
    rows: i32x8,
    layers: i32x8,
    other_cols: i32x8,
    other_rows: i32x8,
    /// None for a change with news, so that no lens shows its other side.
    other_layers: i32x8,
    /// A bit for each that leaves.
    leaving: u32,
}

impl Group {
    #[inline]
    fn of(changes: &[Change; LANES]) -> Group {
        let lanes = |field: fn(&Change) -> i32| i32x8::from_array(changes.each_ref().map(field));
        Group {
            rows: lanes(|it| it.at.row),
            layers: lanes(|it| it.layers as i32),
            other_cols: lanes(|it| it.other.col),
            other_rows: lanes(|it| it.other.row),
            other_layers: lanes(|it| if it.news() == 0 { it.other_layers as i32 } else { 0 }),
            leaving: lanes(|it| -i32::from(it.leaves())).to_bitmask(),
        }
    }
}

#[derive(Default)]
pub(super) struct Sieve {
    /// By column.
    changes: Vec<Change>,
    by_column: Buckets,
    groups: Vec<Group>,
}

impl Sieve {
    pub(super) fn fill<'a>(
        &mut self,
        lists: impl Iterator<Item = &'a [Change]> + Clone,
        cols: u32,
    ) {
        self.changes.clear();
        self.by_column.sort(
            lists,
            (0, cols as i32 - 1),
            |it| it.at.col,
            |it| *it,
            &mut self.changes,
        );
        self.changes.resize(self.changes.len().next_multiple_of(LANES), Change::default());
        self.groups.clear();
        self.groups.extend(self.changes.as_chunks().0.iter().map(Group::of));
    }

    /// Visits the changes whose own side `here` shows, unless `there` shows their other side and they
    /// bring no news.
    #[inline(always)]
    pub(super) fn for_each(
        &self,
        (here, there): (Lens, Lens),
        kinds: Kinds,
        mut visit: impl FnMut(&Change),
    ) {
        let range = self.by_column.range(here.window.left, here.window.right);
        let mut start = range.start;
        while start < range.end {
            let (first, here, there) = (start / LANES, WideLens::of(here), WideLens::of(there));
            let end = range.end.min(first * LANES + 64);
            let mut mask = 0;
            for it in self.groups[first..end.div_ceil(LANES)].iter().rev() {
                let is_hidden = here.hides_in_its_columns(it.rows, it.layers);
                let is_new = there.hides_near((it.other_cols, it.other_rows), it.other_layers);
                let passes = (!is_hidden & is_new).to_bitmask()
                    & match kinds {
                        Kinds::All => u32::MAX,
                        Kinds::Leaving => it.leaving,
                        Kinds::Arriving => !it.leaving,
                    };
                mask = mask << LANES | u64::from(passes);
            }
            let mask = mask >> (start % LANES) & u64::MAX >> (64 - (end - start));
            for index in ones(mask) {
                visit(&self.changes[start + index]);
            }
            start = end;
        }
    }
}
