//! Everything in one window, gathered once for all the listed viewers that look through it.

use super::Stage;
use super::viewer::Told;
use crate::base::geom::Pos;
use crate::engine::cells::{Buckets, Parts, Seen, Window};
use crate::sync::Place;
use crate::wire;

/// What an entity is to the viewer at hand.
pub(super) mod mark {
    pub(crate) const OWN: u8 = 1;
    pub(crate) const HELD: u8 = 2;
    pub(crate) const WANTED: u8 = 4;
    /// Pinned, or among the nearest: never late.
    pub(crate) const CLOSE: u8 = 8;
}

#[derive(Clone, Copy, Default)]
pub(super) struct Candidate {
    pub(super) told: Told,
    pub(super) layers: u32,
    /// Its last move in the short form, or zeros if that has none.
    record: [u8; 8],
}

impl Candidate {
    fn of(seen: Seen<'_>) -> Candidate {
        let (profile, motion) = (seen.profile(), seen.motion);
        let is_short = wire::is_short(motion.pos, motion);
        let record = if is_short { wire::short_move(profile.handle, motion) } else { [0; 8] };
        Candidate { told: Told::of(seen), layers: profile.layers, record }
    }

    /// The short move that brings a client up to date, if one is enough.
    #[inline]
    pub(super) fn step_from(&self, held: &Told) -> Option<[u8; 8]> {
        let is_enough = !held.missed_more_than_steps(&self.told)
            & wire::is_near(held.pos, self.told.pos)
            & (self.record != [0; 8]);
        is_enough.then_some(self.record)
    }
}

/// A candidate's squared distance and its index, which sort nearest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u64);

impl Rank {
    #[inline]
    pub(super) fn new(eye: Pos, pos: Pos, index: usize) -> Rank {
        let (dx, dy) = (i64::from(pos.x - eye.x), i64::from(pos.y - eye.y));
        Rank(((dx * dx + dy * dy) as u64).min((1 << 40) - 1) << 24 | index as u64)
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

/// Who looks, and from where.
#[derive(Clone, Copy)]
pub(super) struct Gaze {
    pub(super) eye: Pos,
    pub(super) sees: u32,
}

/// A fine grid over the window's entities, which are stored in the order of its cells.
#[derive(Default)]
struct Cells {
    index: Buckets,
    origin: Pos,
    last: (i32, i32),
    shift: u32,
    /// By field and as floats, so that counting is done four at a time on any x86-64.
    xs: Vec<f32>,
    ys: Vec<f32>,
    layers: Vec<u32>,
}

impl Cells {
    fn sort(&mut self, spots: &[(Pos, u32)], sorted: &mut Vec<(Pos, u32)>) {
        let (mut low, mut high) = spots.first().map_or_else(Default::default, |it| (it.0, it.0));
        for (pos, _) in spots {
            low = Pos::new(low.x.min(pos.x), low.y.min(pos.y));
            high = Pos::new(high.x.max(pos.x), high.y.max(pos.y));
        }
        // One to four in a cell, were they spread evenly over a square.
        let side = low.chebyshev(high) / (spots.len() as u32).isqrt().max(1);
        let shift = side.next_power_of_two().trailing_zeros();
        let last = ((high.x - low.x) >> shift, (high.y - low.y) >> shift);
        (self.origin, self.last, self.shift) = (low, last, shift);
        let cell = |(pos, _): &(Pos, u32)| {
            ((pos.y - low.y) >> shift) * (last.0 + 1) + ((pos.x - low.x) >> shift)
        };
        sorted.clear();
        let cells = (0, (last.0 + 1) * (last.1 + 1) - 1);
        self.index.sort([spots].into_iter(), cells, cell, |it| *it, sorted);
    }

    /// For each row of cells, those stored in the cells that a square around `eye` touches.
    #[inline]
    fn around(&self, eye: Pos, radius: u32) -> impl Iterator<Item = std::ops::Range<usize>> {
        let span = |centre: i32, origin: i32, last: i32| {
            let cell = |pixel: i32| (pixel - origin) >> self.shift;
            (cell(centre - radius as i32).max(0), cell(centre + radius as i32).min(last))
        };
        let (left, right) = span(eye.x, self.origin.x, self.last.0);
        let (top, bottom) = span(eye.y, self.origin.y, self.last.1);
        let rows = if left <= right { top..bottom + 1 } else { 0..0 };
        rows.map(|row| row * (self.last.0 + 1))
            .map(move |at| self.index.range(at + left, at + right))
    }
}

#[derive(Default)]
pub(super) struct Crowd {
    window: Option<Window>,
    /// Those in the window, then those that only the viewer at hand has in sight.
    pub(super) all: Vec<Candidate>,
    pub(super) places: Vec<Place>,
    pub(super) marks: Vec<u8>,
    pub(super) in_window: usize,
    /// The indexes and priorities of those that have one.
    pub(super) favoured: Vec<(u32, u8)>,
    /// Open addressing by handle: an index plus one, or 0. Handles are dense, so with room to
    /// spare their low bits seldom collide.
    table: Vec<u32>,
    cells: Cells,
    spots: [Vec<(Pos, u32)>; 2],
}

/// No two positions on a map are farther apart.
pub(super) const FARTHEST: u32 = 1 << 21;

fn probes(handle: u32, size: usize) -> impl Iterator<Item = usize> {
    let step = handle.wrapping_mul(0x9E37_79B9) >> 8 | 1;
    (0u32..).map(move |n| handle.wrapping_add(n.wrapping_mul(step)) as usize & (size - 1))
}

impl Crowd {
    pub(super) fn forget(&mut self) {
        self.window = None;
    }

    /// Gets ready for the next viewer.
    pub(super) fn gather(&mut self, stage: &Stage<'_>, window: Window) {
        if self.window.replace(window) != Some(window) {
            self.fill(stage, window);
        }
        self.all.truncate(self.in_window);
        self.places.truncate(self.in_window);
        self.favoured.truncate(self.favoured.partition_point(|it| it.0 < self.in_window as u32));
        self.marks.clear();
        self.marks.resize(self.in_window, 0);
    }

    fn fill(&mut self, stage: &Stage<'_>, window: Window) {
        let (scene, [mut spots, mut sorted]) = (stage.now.parts, std::mem::take(&mut self.spots));
        spots.clear();
        scene.for_each_in(stage.now.grid, window, |seen| {
            seen.prefetch_profile();
            spots.push((seen.motion.pos, seen.place.bits()));
        });
        self.cells.sort(&spots, &mut sorted);
        self.all.clear();
        self.places.clear();
        self.favoured.clear();
        sorted.iter().for_each(|&(_, place)| self.push(scene.at(Place::from_bits(place))));
        (self.in_window, self.spots) = (self.all.len(), [spots, sorted]);

        let Cells { xs, ys, layers, .. } = &mut self.cells;
        xs.clear();
        xs.extend(self.all.iter().map(|it| it.told.pos.x as f32));
        ys.clear();
        ys.extend(self.all.iter().map(|it| it.told.pos.y as f32));
        layers.clear();
        layers.extend(self.all.iter().map(|it| it.layers));
        self.table.clear();
        self.table.resize((6 * self.all.len() + 1).next_power_of_two(), 0);
        for (entry, candidate) in (1..).zip(&self.all) {
            let mut probes = probes(candidate.told.handle, self.table.len());
            if let Some(free) = probes.find(|&at| self.table[at] == 0) {
                self.table[free] = entry;
            }
        }
    }

    fn push(&mut self, seen: Seen<'_>) {
        let profile = seen.profile();
        // Far-visible entities would lose every place under a cap to nearer ones.
        let priority = profile.priority.max(u8::from(profile.is_far_visible()));
        if priority > 0 {
            self.favoured.push((self.all.len() as u32, priority));
        }
        self.all.push(Candidate::of(seen));
        self.places.push(seen.place);
    }

    /// Where `handle` most likely is; any number if it is not in the window.
    #[inline]
    pub(super) fn guess(&self, handle: u32) -> u32 {
        self.table[handle as usize & (self.table.len() - 1)].wrapping_sub(1)
    }

    #[inline]
    pub(super) fn index_of(&self, handle: u32, guess: u32) -> Option<usize> {
        match self.all.get(guess as usize) {
            Some(candidate) if candidate.told.handle == handle => Some(guess as usize),
            _ => self.probe(handle),
        }
    }

    fn probe(&self, handle: u32) -> Option<usize> {
        let entries = probes(handle, self.table.len()).map(|at| self.table[at] as usize);
        let in_window = entries.map_while(|entry| entry.checked_sub(1));
        let mut indexes = in_window.chain(self.in_window..self.all.len());
        indexes.find(|&index| self.all[index].told.handle == handle)
    }

    /// Marks `seen`, which may be outside the window, and returns its index.
    pub(super) fn include(&mut self, seen: Seen<'_>, marks: u8) -> usize {
        let index = self.probe(seen.profile().handle).unwrap_or_else(|| {
            self.push(seen);
            self.marks.push(0);
            self.all.len() - 1
        });
        self.marks[index] |= marks;
        index
    }

    /// The scene's state of those that the viewer at hand should hold.
    pub(super) fn wanted(&self) -> impl Iterator<Item = &Told> {
        let marked = self.all.iter().zip(&self.marks);
        marked.filter(|(_, marks)| **marks & mark::WANTED != 0).map(|(it, _)| &it.told)
    }

    /// Whether it is seen by the usual rule, and has no place yet.
    #[inline]
    pub(super) fn is_open(&self, index: usize, sees: u32) -> bool {
        (self.all[index].layers & sees != 0) & (self.marks[index] & (mark::OWN | mark::WANTED) == 0)
    }

    #[inline]
    pub(super) fn rank(&self, eye: Pos, index: usize) -> Rank {
        Rank::new(eye, self.all[index].told.pos, index)
    }

    /// Fills `found` with open ones in no order: all of them, or at least the `count` nearest.
    /// `radius` is a guess at how far those go.
    pub(super) fn search(&self, gaze: Gaze, count: usize, mut radius: u32, found: &mut Vec<Rank>) {
        loop {
            let (limit, mut kept, mut looked_at) = (u64::from(radius).pow(2), 0, 0);
            for cells in self.cells.around(gaze.eye, radius) {
                looked_at += cells.len();
                if found.len() < looked_at {
                    found.resize(looked_at + 64, Rank::default());
                }
                // Written always and kept sometimes: a branch here would often be mispredicted.
                for index in cells {
                    let rank = self.rank(gaze.eye, index);
                    found[kept] = rank;
                    kept += usize::from(
                        (rank.distance_squared() <= limit) & self.is_open(index, gaze.sees),
                    );
                }
            }
            if kept >= count || radius >= FARTHEST {
                found.truncate(kept);
                break;
            }
            let wider = radius + radius / 2 + (1 << self.cells.shift) / 2 + 1;
            radius = if looked_at == self.in_window { FARTHEST } else { wider.min(FARTHEST) };
        }
        let beyond = (self.in_window..self.all.len()).filter(|&it| self.is_open(it, gaze.sees));
        found.extend(beyond.map(|index| self.rank(gaze.eye, index)));
    }

    /// At least the number that the viewer can see within `radius`.
    pub(super) fn count_within(&self, gaze: Gaze, radius: u32) -> usize {
        let Cells { xs, ys, layers, .. } = &self.cells;
        // The extra pixel is more than floats can lose.
        let (x, y, limit) = (gaze.eye.x as f32, gaze.eye.y as f32, (radius as f32 + 1.0).powi(2));
        let count = |cells: std::ops::Range<usize>| -> u32 {
            let all = xs[cells.clone()].iter().zip(&ys[cells.clone()]).zip(&layers[cells]);
            all.map(|((px, py), layers)| {
                let distance_squared = (px - x) * (px - x) + (py - y) * (py - y);
                u32::from((distance_squared <= limit) & (layers & gaze.sees != 0))
            })
            .sum()
        };
        self.cells.around(gaze.eye, radius).map(count).sum::<u32>() as usize + self.all.len()
            - self.in_window
    }
}
