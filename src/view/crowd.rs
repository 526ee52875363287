//! Everything in one window, gathered once for all the listed viewers that look through it.

use super::Stage;
use super::viewer::Told;
use crate::cells::{Buckets, Parts, Seen, Window};
use crate::geom::Pos;
use crate::handoff::Place;

/// What an entity is to the viewer at hand.
pub(super) mod mark {
    pub(crate) const OWN: u8 = 1;
    pub(crate) const PINNED: u8 = 2;
    pub(crate) const HELD: u8 = 4;
    pub(crate) const WANTED: u8 = 8;
    /// Among the nearest, which are never late.
    pub(crate) const CLOSE: u8 = 16;
}

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) told: Told,
    pub(super) place: Place,
    pub(super) layers: u32,
    pub(super) priority: u8,
}

impl Candidate {
    fn of(seen: Seen<'_>) -> Candidate {
        let profile = seen.profile();
        // Far-visible entities would lose every place under a cap to nearer ones.
        let priority = profile.priority.max(u8::from(profile.traits().far_visible.is_some()));
        Candidate { told: Told::of(seen), place: seen.place, layers: profile.layers, priority }
    }
}

/// A candidate's squared distance and its index, which sort nearest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u64);

impl Rank {
    #[inline]
    pub(super) fn new(eye: Pos, pos: Pos, index: u32) -> Rank {
        let (dx, dy) = (i64::from(pos.x - eye.x), i64::from(pos.y - eye.y));
        Rank(((dx * dx + dy * dy) as u64).min((1 << 40) - 1) << 24 | u64::from(index))
    }

    #[inline]
    pub(super) fn distance_squared(self) -> u64 {
        self.0 >> 24
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize & 0xFF_FFFF
    }
}

#[derive(Clone, Copy, Default)]
struct Spot {
    pos: Pos,
    layers: u32,
    index: u32,
}

#[derive(Default)]
pub(super) struct Crowd {
    window: Option<Window>,
    /// Those in the window, then those that only the viewer at hand has in sight.
    pub(super) all: Vec<Candidate>,
    pub(super) marks: Vec<u8>,
    pub(super) in_window: usize,
    /// Those in the window that have a priority.
    pub(super) favoured: Vec<u32>,
    /// Those that the viewer at hand has pinned.
    pub(super) pinned: Vec<u32>,
    /// Open addressing by handle: the handle and the index, or 0.
    table: Vec<(u32, u32)>,
    /// Those in the window by cell of a fine grid; empty until a search needs it.
    spots: Vec<Spot>,
    unsorted: Vec<Spot>,
    cells: Buckets,
    origin: Pos,
    last_cell: (i32, i32),
    shift: u32,
}

#[inline]
fn hash(handle: u32) -> usize {
    (u64::from(handle).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 36) as usize
}

impl Crowd {
    pub(super) fn forget(&mut self) {
        self.window = None;
    }

    /// Gets ready for the next viewer.
    pub(super) fn gather(&mut self, stage: &Stage<'_>, window: Window) {
        if self.window.replace(window) != Some(window) {
            self.all.clear();
            self.spots.clear();
            let all = &mut self.all;
            stage
                .now
                .parts
                .for_each_in(stage.now.grid, window, |seen| all.push(Candidate::of(seen)));
            self.in_window = self.all.len();
            self.index();
        }
        self.all.truncate(self.in_window);
        self.pinned.clear();
        self.marks.clear();
        self.marks.resize(self.in_window, 0);
    }

    fn index(&mut self) {
        self.favoured.clear();
        self.table.clear();
        self.table.resize((3 * self.all.len() + 1).next_power_of_two(), (0, 0));
        let mask = self.table.len() - 1;
        for (index, candidate) in (0..).zip(&self.all) {
            let mut at = hash(candidate.told.handle) & mask;
            while self.table[at].0 != 0 {
                at = (at + 1) & mask;
            }
            self.table[at] = (candidate.told.handle, index);
            if candidate.priority > 0 {
                self.favoured.push(index);
            }
        }
    }

    #[inline]
    pub(super) fn index_of(&self, handle: u32) -> Option<usize> {
        let mask = self.table.len() - 1;
        let mut at = hash(handle) & mask;
        loop {
            match self.table[at] {
                (found, index) if found == handle => return Some(index as usize),
                (0, _) => break,
                _ => at = (at + 1) & mask,
            }
        }
        (self.in_window..self.all.len()).find(|&index| self.all[index].told.handle == handle)
    }

    /// Marks `seen`, which may be outside the window.
    pub(super) fn include(&mut self, seen: Seen<'_>, marks: u8) {
        let index = self.index_of(seen.profile().handle).unwrap_or_else(|| {
            self.all.push(Candidate::of(seen));
            self.marks.push(0);
            self.all.len() - 1
        });
        self.marks[index] |= marks;
        if marks & mark::PINNED != 0 {
            self.pinned.push(index as u32);
        }
    }

    /// Whether it is seen by the usual rule, and so counts against a cap.
    #[inline]
    pub(super) fn competes(&self, index: usize, sees: u32) -> bool {
        (self.all[index].layers & sees != 0) & (self.marks[index] & (mark::OWN | mark::PINNED) == 0)
    }

    #[inline]
    pub(super) fn rank(&self, eye: Pos, index: usize) -> Rank {
        Rank::new(eye, self.all[index].told.pos, index as u32)
    }

    /// Fills `found` with competitors in no order: all of them, or at least the `count` nearest.
    /// `reach` is a guess at how far those go.
    pub(super) fn around(
        &mut self,
        (eye, sees): (Pos, u32),
        count: usize,
        reach: u32,
        found: &mut Vec<Rank>,
    ) {
        found.clear();
        let mut unsearched = 0;
        if self.in_window > 2 * count + 32 {
            if self.spots.is_empty() {
                self.build_grid();
            }
            let mut radius = reach.max(1 << self.shift);
            while !self.search((eye, sees), radius, found) && found.len() < count {
                radius += radius / 2 + 1;
            }
            unsearched = self.in_window;
        }
        let rest = (unsearched..self.all.len()).filter(|&index| self.competes(index, sees));
        found.extend(rest.map(|index| self.rank(eye, index)));
    }

    fn build_grid(&mut self) {
        let spot =
            |(index, it): (u32, &Candidate)| Spot { pos: it.told.pos, layers: it.layers, index };
        self.unsorted.clear();
        self.unsorted.extend((0..).zip(&self.all[..self.in_window]).map(spot));
        let (mut low, mut high) = (self.unsorted[0].pos, self.unsorted[0].pos);
        for Spot { pos, .. } in &self.unsorted {
            low = Pos::new(low.x.min(pos.x), low.y.min(pos.y));
            high = Pos::new(high.x.max(pos.x), high.y.max(pos.y));
        }
        // One to four in a cell, were they spread evenly over a square.
        let side = low.chebyshev(high) / (self.in_window as u32).isqrt();
        let shift = side.next_power_of_two().trailing_zeros();
        let last = ((high.x - low.x) >> shift, (high.y - low.y) >> shift);
        (self.origin, self.last_cell, self.shift) = (low, last, shift);
        let cell = |Spot { pos, .. }: &Spot| {
            ((pos.y - low.y) >> shift) * (last.0 + 1) + ((pos.x - low.x) >> shift)
        };
        let cells = (0, (last.0 + 1) * (last.1 + 1) - 1);
        self.cells.sort([&self.unsorted[..]].into_iter(), cells, cell, |it| *it, &mut self.spots);
    }

    /// Finds the competitors within `radius`, and says whether that is certainly all of them.
    fn search(&self, (eye, sees): (Pos, u32), radius: u32, found: &mut Vec<Rank>) -> bool {
        let span = |centre: i32, origin: i32, last: i32| {
            let cell = |pixel: i32| (pixel - origin) >> self.shift;
            (cell(centre - radius as i32).max(0), cell(centre + radius as i32).min(last))
        };
        let (left, right) = span(eye.x, self.origin.x, self.last_cell.0);
        let (top, bottom) = span(eye.y, self.origin.y, self.last_cell.1);
        let is_all = (left, top, (right, bottom)) == (0, 0, self.last_cell);
        let limit = if is_all { u64::MAX } else { u64::from(radius).pow(2) };
        found.clear();
        for row in (top..bottom + 1).filter(|_| left <= right) {
            let first = row * (self.last_cell.0 + 1);
            let spots = &self.spots[self.cells.range(first + left, first + right)];
            let mut kept = found.len();
            found.resize(kept + spots.len(), Rank::default());
            // Written always and kept sometimes: a branch here would often be mispredicted.
            for spot in spots {
                let rank = Rank::new(eye, spot.pos, spot.index);
                found[kept] = rank;
                kept += usize::from(
                    (rank.distance_squared() <= limit)
                        & (spot.layers & sees != 0)
                        & (self.marks[spot.index as usize] & (mark::OWN | mark::PINNED) == 0),
                );
            }
            found.truncate(kept);
        }
        is_all
    }
}
