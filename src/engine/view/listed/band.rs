//! Those of a census who are in some rows, from left to right, and the test that picks out one viewer's.

use std::ops::Range;

use crate::engine::cells::{Buckets, Grid, Spot};
use crate::engine::sight::{Lens, Stance};
use crate::engine::view::census::{Census, Changed, Odd, Side, Still};
use crate::map::Vista;

/// A bucket is 2 to this power of pixels wide.
const SHIFT: u32 = 5;

#[derive(Default)]
pub(super) struct Strung<T> {
    picked: Vec<T>,
    all: Vec<T>,
    by_x: Buckets,
}

impl<T: Copy + Default> Strung<T> {
    fn fill(
        &mut self,
        from: &[T],
        is_wanted: impl Fn(&T) -> bool,
        x: impl Fn(&T) -> i32 + Copy,
        grid: &Grid,
    ) {
        self.picked.clear();
        self.picked.extend(from.iter().filter(|it| is_wanted(it)));
        self.all.clear();
        let buckets = (0, grid.size().0 as i32 >> SHIFT);
        self.by_x.sort(
            [&self.picked[..]].into_iter(),
            buckets,
            move |it| x(it) >> SHIFT,
            |it| *it,
            &mut self.all,
        );
    }

    /// All with an x in `span`, among others.
    #[inline]
    pub(super) fn within(&self, span: &Range<i32>) -> &[T] {
        &self.all[self.by_x.range(span.start >> SHIFT, span.end.max(span.start) >> SHIFT)]
    }
}

#[derive(Default)]
pub(super) struct Band {
    rows: Option<(i32, i32)>,
    pub(super) still: Strung<Still>,
    pub(super) changed: Strung<Changed>,
    pub(super) odd: Vec<Odd>,
}

impl Band {
    pub(super) fn forget(&mut self) {
        self.rows = None;
    }

    /// Makes sure that it has all who are or were in `rows`.
    #[inline]
    pub(super) fn gather(&mut self, census: &Census, rows: (i32, i32), grid: &Grid) {
        if self.rows.replace(rows) != Some(rows) {
            self.fill(census, rows, grid);
        }
    }

    fn fill(&mut self, census: &Census, (top, bottom): (i32, i32), grid: &Grid) {
        let (shift, stride) = (grid.belt_shift, census.stride_rows);
        let has = |side: &Side| (top..=bottom).contains(&side.row());
        let still = census.still.between(top >> shift, bottom >> shift);
        self.still.fill(still, |it| has(&it.side), |it| it.x, grid);
        let changed = census.changed.between((top - stride) >> shift, (bottom + stride) >> shift);
        self.changed.fill(changed, |it| has(&it.was) | has(&it.is), |it| it.x, grid);
        let matters = |(spot, _): &(Spot, Stance)| spot.far_window().has_any_row((top, bottom));
        self.odd.clear();
        self.odd.extend(census.odd.iter().filter(|it| it.was.iter().chain(&it.is).any(matters)));
    }
}

/// A lens and a set of cells as one test.
pub(super) struct Filter {
    /// The window's first and last block, as a [`Side`] has them.
    corners: [u64; 2],
    sees: u32,
    /// By row modulo 64.
    cells: [u64; 64],
}

impl Default for Filter {
    fn default() -> Filter {
        Filter { corners: [0; 2], sees: 0, cells: [0; 64] }
    }
}

impl Filter {
    /// `vista` covers the window, and is none on open ground. Returns the columns that it has.
    #[inline]
    pub(super) fn set(&mut self, Lens { window, sees }: Lens, vista: Option<&Vista>) -> u64 {
        let corner = |col: i32, row: i32| col.max(0) as u64 | (row.max(0) as u64) << 32;
        self.corners = [corner(window.left, window.top), corner(window.right, window.bottom)];
        self.sees = sees;
        match vista {
            Some(vista) => vista.spread_out(&mut self.cells),
            None => {
                self.cells.fill(u64::MAX);
                u64::MAX
            }
        }
    }

    /// Who passes cannot be predicted, so it has no branch.
    #[inline(always)]
    pub(super) fn shows(&self, side: &Side) -> bool {
        const SIGNS: u64 = 1 << 31 | 1 << 63;
        let outside =
            side.block.wrapping_sub(self.corners[0]) | self.corners[1].wrapping_sub(side.block);
        let [x, y] = side.cell;
        (outside & SIGNS == 0)
            & (side.layers & self.sees != 0)
            & (self.cells[usize::from(y & 63)] >> (x & 63) & 1 != 0)
    }
}
