//! Everything around some viewers, gathered once for all of them.

use std::ops::Range;

use super::stage::Stage;
use super::told::Told;
use crate::base::geom::Pos;
use crate::base::simd;
use crate::engine::cells::{Block, Buckets, Grid, Parts, Seen, Spot, Window};
use crate::engine::sight::Lens;
use crate::sync::Place;
use crate::wire;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Entry {
    pub(super) told: Told,
    /// Its last move in the short form, if `has_record`.
    pub(super) record: [u8; 8],
    pub(super) place: Place,
    pub(super) has_record: bool,
    pub(super) favour: u8,
}

/// What an entity is to the viewer at hand. Later viewers have higher marks, so none needs clearing.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    Held = 0,
    /// It has a place that a cap has just given out anew.
    Chosen = 1,
    /// Pinned, or the player itself.
    Exempt = 2,
}

/// The mark of those that the lens does not show.
const HIDDEN: u32 = u32::MAX;
/// Distances on one axis are counted up to this, so that their squares fit.
const FARTHEST: i32 = i16::MAX as i32;
/// A squared distance from here on may be too low.
pub(super) const UNSURE_DISTANCE: i32 = FARTHEST * FARTHEST;

#[inline(always)]
pub(super) fn distance(eye: Pos, x: i32, y: i32) -> i32 {
    let (dx, dy) = ((x - eye.x).abs().min(FARTHEST), (y - eye.y).abs().min(FARTHEST));
    dx * dx + dy * dy
}

#[derive(Default)]
pub(super) struct Crowd {
    window: Option<Window>,
    lens: Option<Lens>,
    /// `NONE`, and then the entities from the top down.
    pub(super) entries: Vec<Entry>,
    /// By field, for vector instructions.
    xs: Vec<i32>,
    ys: Vec<i32>,
    blocks: Vec<Block>,
    layers: Vec<u32>,
    marks: Vec<u32>,
    /// The viewer at hand's lowest mark.
    stamp: u32,
    /// How many the lens shows.
    pub(super) shown: usize,
    /// The indexes of the far-visible ones, and their spots.
    far: Vec<(usize, Spot)>,
    /// The indexes of those that a cap takes first.
    pub(super) favoured: Vec<usize>,
    /// Indexes, by handle, with open addressing. Handles are dense, so they seldom collide.
    table: Vec<u32>,
    by_height: Buckets,
    /// The height of the first bucket, and that of each as a power of two.
    heights: (i32, u32),
    found: [Vec<(i32, Place)>; 2],
}

impl Crowd {
    /// The index of an entry that no lens shows, and that equals no entity.
    pub(super) const NONE: usize = 0;

    pub(super) fn forget(&mut self) {
        self.window = None;
    }

    /// The blocks that are gathered for `lens`. Neighbours with small blocks have the same.
    pub(super) fn window_for(lens: Lens, grid: &Grid) -> Window {
        let (last, Window { left, right, top, bottom }) = ((1 << grid.belt_shift) - 1, lens.window);
        let (right, bottom) =
            (right.min(grid.cols() as i32 - 1) | last, bottom.min(grid.rows() as i32 - 1) | last);
        Window { left: left.max(0) & !last, right, top: top.max(0) & !last, bottom }
    }

    #[inline]
    pub(super) fn look_through(&mut self, stage: &Stage<'_>, lens: Lens) {
        if self.window.is_some() && self.lens == Some(lens) {
            return;
        }
        let window = Crowd::window_for(lens, stage.now.grid);
        if self.window.replace(window) != Some(window) {
            self.gather(stage, window);
        }
        let (marks, all) = (&mut self.marks, self.blocks.iter().zip(&self.layers));
        marks.clear();
        simd::widest(|| {
            marks.extend(
                all.map(
                    |(&block, &layers)| if lens.shows_near(block, layers) { 0 } else { HIDDEN },
                ),
            )
        });
        self.far.iter().filter(|it| lens.shows(it.1)).for_each(|it| marks[it.0] = 0);
        self.shown = marks.iter().filter(|&&mark| mark == 0).count();
        (self.lens, self.stamp) = (Some(lens), 1);
    }

    fn gather(&mut self, stage: &Stage<'_>, window: Window) {
        let (scene, grid, [mut found, mut sorted]) =
            (stage.now.parts, stage.now.grid, std::mem::take(&mut self.found));
        found.clear();
        scene.for_each_in(grid, window, |seen| found.push((seen.motion.pos.y, seen.place)));
        let (top, bottom) =
            found.iter().fold((i32::MAX, 0), |(top, bottom), it| (top.min(it.0), bottom.max(it.0)));
        for seen in stage.now.far_visible() {
            let spot = seen.spot(grid);
            if spot.far_window().overlaps(window) && !window.contains(spot.block) {
                found.push((seen.motion.pos.y, seen.place));
            }
        }
        let top = top.min(bottom);
        self.heights = (top, ((bottom - top) as u32 / 64 + 1).ilog2());
        sorted.clear();
        let (heights, last) = (self.heights, bucket(self.heights, bottom));
        let key = |it: &(i32, Place)| bucket(heights, it.0).min(last);
        self.by_height.sort([&found[..]].into_iter(), (0, last), key, |it| *it, &mut sorted);
        self.fill(sorted.iter().map(|it| scene.at(it.1)), grid);
        self.found = [found, sorted];
    }

    fn fill<'a>(&mut self, all: impl ExactSizeIterator<Item = Seen<'a>>, grid: &Grid) {
        let (count, mut highest) = (all.len() + 1, 0);
        self.clear_table();
        self.entries.resize(count, Entry::default());
        self.xs.resize(count, 0);
        self.ys.resize(count, 0);
        self.blocks.resize(count, Block::NOWHERE);
        self.layers.resize(count, 0);
        self.far.clear();
        self.favoured.clear();
        for (index, seen) in (1..).zip(all) {
            let (profile, motion, spot) = (seen.profile(), seen.motion, seen.spot(grid));
            self.entries[index] = Entry {
                told: Told::of(seen),
                record: wire::short_move(profile.handle, motion),
                place: seen.place,
                has_record: wire::is_short(motion.pos, motion),
                favour: profile.favour(),
            };
            (self.xs[index], self.ys[index]) = (motion.pos.x, motion.pos.y);
            (self.blocks[index], self.layers[index]) = (spot.block, spot.layers);
            highest = highest.max(profile.handle as usize);
            if profile.favour() > 0 {
                self.favoured.push(index);
                self.far.extend((spot.reach > 0).then_some((index, spot)));
            }
        }
        let size = (highest + 1).min(32 * count).max(2 * count).next_power_of_two();
        self.table.resize(self.table.len().max(size), 0);
        let mask = self.table.len() - 1;
        for (index, entry) in (0..).zip(&self.entries).skip(1) {
            let mut at = entry.told.handle() as usize & mask;
            while self.table[at] != 0 {
                at = (at + PROBE) & mask;
            }
            self.table[at] = index;
        }
    }

    fn clear_table(&mut self) {
        let mask = self.table.len().wrapping_sub(1);
        for entry in self.entries.iter().skip(1) {
            let mut at = entry.told.handle() as usize & mask;
            while std::mem::take(&mut self.table[at]) != 0 {
                at = (at + PROBE) & mask;
            }
        }
    }

    pub(super) fn next_viewer(&mut self) {
        self.stamp += 3;
    }

    #[inline(always)]
    pub(super) fn find(&self, handle: u32) -> usize {
        let mask = self.table.len() - 1;
        let mut at = handle as usize & mask;
        loop {
            let index = self.table[at] as usize;
            if (self.entries[index].told.handle() == handle) | (index == Crowd::NONE) {
                return index;
            }
            at = (at + PROBE) & mask;
        }
    }

    /// The index of what a client holds, if that is still there and open. It is then marked as held.
    #[inline(always)]
    pub(super) fn take(&mut self, held: Told) -> usize {
        let index = self.find(held.handle());
        let stays = self.entries[index].told.is_same_entity(held) & self.is_open(index);
        let (index, mark) =
            std::hint::select_unpredictable(stays, (index, self.stamp), (Crowd::NONE, HIDDEN));
        self.marks[index] = mark;
        index
    }

    /// Whether the lens shows it, and the viewer at hand has not marked it.
    #[inline(always)]
    pub(super) fn is_open(&self, index: usize) -> bool {
        self.marks[index] < self.stamp
    }

    #[inline]
    pub(super) fn is(&self, index: usize, mark: Mark) -> bool {
        self.marks[index] == self.stamp + mark as u32
    }

    /// Whether it is open, held or chosen.
    #[inline]
    pub(super) fn competes(&self, index: usize) -> bool {
        self.marks[index] < self.stamp + Mark::Exempt as u32
    }

    /// One that the lens does not show stays hidden.
    #[inline]
    pub(super) fn mark(&mut self, index: usize, mark: Mark) {
        if self.marks[index] != HIDDEN {
            self.marks[index] = self.stamp + mark as u32;
        }
    }

    /// For one that the lens shows.
    #[inline]
    pub(super) fn reopen(&mut self, index: usize) {
        self.marks[index] = 0;
    }

    /// The indexes of all that are within `radius` of `eye`, among others.
    #[inline]
    pub(super) fn around(&self, eye: Pos, radius: i32) -> Range<usize> {
        let first = bucket(self.heights, eye.y - radius);
        let range = self.by_height.range(first, bucket(self.heights, eye.y + radius));
        // The last bucket also has the far-visible ones below it.
        let start = if range.start + 1 == self.entries.len() && !self.far.is_empty() {
            0
        } else {
            range.start
        };
        1 + start..1 + range.end
    }

    /// The squared distance of each in `range`, or the highest number for one that is not open.
    #[inline]
    pub(super) fn measure_open(&self, eye: Pos, range: Range<usize>, out: &mut Vec<i32>) {
        let all =
            self.xs[range.clone()].iter().zip(&self.ys[range.clone()]).zip(&self.marks[range]);
        let stamp = self.stamp;
        out.clear();
        simd::widest(|| {
            out.extend(
                all.map(
                    |((&x, &y), &mark)| if mark < stamp { distance(eye, x, y) } else { i32::MAX },
                ),
            )
        });
    }

    #[inline(always)]
    pub(super) fn distance_to(&self, eye: Pos, index: usize) -> i32 {
        let pos = self.entries[index].told.pos();
        distance(eye, pos.x, pos.y)
    }

    /// What breaks a tie. An index would depend on where the seams are.
    pub(super) fn id(&self, stage: &Stage<'_>, index: usize) -> u64 {
        stage.now.parts.at(self.entries[index].place).profile().id
    }
}

/// Odd, so that it reaches every place of the table, and long, since handles come in runs.
const PROBE: usize = 0x9E37_79B1;

#[inline]
fn bucket((top, shift): (i32, u32), y: i32) -> i32 {
    (y - top).max(0) >> shift
}
