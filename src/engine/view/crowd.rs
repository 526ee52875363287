//! Everything around some viewers, gathered once for all of them.

use std::ops::Range;

use super::stage::Stage;
use super::stances::Stances;
use super::told::Told;
use crate::base::geom::Pos;
use crate::base::simd;
use crate::engine::cells::{Block, Buckets, Grid, Parts, Seen, Spot, Window};
use crate::engine::sight::{Lens, Vantage};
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
    pub(super) rides: bool,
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

/// What has become of the entries of a client's list.
#[derive(Default)]
pub(super) struct Taken {
    /// The short moves that were made of them.
    pub(super) records: Vec<[u8; 8]>,
    /// The indexes in the list, rising, of the others that have changed or gone.
    pub(super) busy: Vec<u32>,
}

/// The mark of those that the lens does not show.
const HIDDEN: u32 = u32::MAX;
/// Distances on one axis are counted up to this, so that their squares fit.
const FARTHEST: i32 = i16::MAX as i32;
/// Greater squared distances count as this.
pub(super) const UNSURE_DISTANCE: i32 = FARTHEST * FARTHEST;

/// The squared distance, up to `UNSURE_DISTANCE`.
#[inline(always)]
fn near_distance(eye: Pos, pos: Pos) -> i32 {
    let (dx, dy) = (i64::from(pos.x - eye.x), i64::from(pos.y - eye.y));
    (dx * dx + dy * dy).min(UNSURE_DISTANCE.into()) as i32
}

#[derive(Default)]
pub(super) struct Crowd {
    window: Option<Window>,
    lens: Option<Lens>,
    /// `NONE`, and then the entities from left to right.
    pub(super) entries: Vec<Entry>,
    /// By field, for vector instructions.
    xs: Vec<i32>,
    ys: Vec<i32>,
    blocks: Vec<Block>,
    layers: Vec<u32>,
    marks: Vec<u32>,
    /// Only where walls hide.
    stances: Stances,
    /// The viewer at hand's lowest mark.
    stamp: u32,
    /// The indexes of all that the lens shows, among others.
    pub(super) in_sight: Range<usize>,
    /// How many the lens shows.
    pub(super) shown: usize,
    /// The indexes of the far-visible ones, and their spots.
    far: Vec<(usize, Spot)>,
    /// The indexes of those that a cap takes first.
    pub(super) favoured: Vec<usize>,
    /// Indexes, by handle, with open addressing. Handles are dense, so they seldom collide.
    table: Vec<u32>,
    by_x: Buckets,
    /// The width of a bucket, as a power of two.
    shift: u32,
    found: [Vec<(i32, Place)>; 2],
}

impl Crowd {
    /// The index of an entry that no lens shows, and that equals no entity.
    pub(super) const NONE: usize = 0;

    pub(super) fn forget(&mut self) {
        self.window = None;
    }

    /// Makes sure that those in `window` are gathered, and the far-visible ones that are seen from there.
    pub(super) fn gather(&mut self, stage: &Stage<'_>, window: Window) {
        if self.window.replace(window) == Some(window) {
            return;
        }
        let (scene, grid, found) = (stage.now.parts, stage.now.grid, &mut self.found[0]);
        found.clear();
        scene.for_each_in(grid, window, |seen| found.push((seen.motion.pos.x, seen.place)));
        for seen in stage.now.far_visible() {
            let spot = seen.spot(grid);
            if spot.far_window().overlaps(window) && !window.contains(spot.block) {
                found.push((seen.motion.pos.x, seen.place));
            }
        }
        self.arrange(stage);
    }

    /// Gathers exactly these, for one viewer who sees them all.
    pub(super) fn show_exactly(&mut self, stage: &Stage<'_>, places: &[Place]) {
        self.found[0].clear();
        self.found[0].extend(places.iter().map(|&it| (stage.now.parts.at(it).motion.pos.x, it)));
        self.arrange(stage);
        self.marks[1..].fill(0);
        (self.window, self.in_sight, self.shown, self.stamp) =
            (None, 1..1 + places.len(), places.len(), 1);
    }

    /// Makes entries of those who were found.
    fn arrange(&mut self, stage: &Stage<'_>) {
        let (scene, grid, [found, mut sorted]) =
            (stage.now.parts, stage.now.grid, std::mem::take(&mut self.found));
        let (left, right) =
            found.iter().fold((i32::MAX, 0), |(left, right), it| (left.min(it.0), right.max(it.0)));
        // A few in each bucket, were they spread evenly.
        let shift = (8 * (right - left).max(0) as u32 / (found.len() as u32 + 1) + 1).ilog2();
        sorted.clear();
        self.by_x.sort(
            [&found[..]].into_iter(),
            (left >> shift, right >> shift),
            move |it| it.0 >> shift,
            |it| *it,
            &mut sorted,
        );
        self.fill(sorted.iter().map(|it| scene.at(it.1)), grid, scene.has_riders());
        if let Some(walls) = &stage.now.walls {
            let all = sorted.iter().map(|it| scene.at(it.1));
            self.stances.fill(all.map(|seen| walls.stance(seen.motion.pos, seen.profile())));
        }
        (self.found, self.shift, self.lens, self.in_sight) = ([found, sorted], shift, None, 0..0);
        self.marks.clear();
        self.marks.resize(self.entries.len(), HIDDEN);
    }

    /// Gets ready for the viewers with this lens, whose window was gathered.
    #[inline]
    pub(super) fn look_through(&mut self, lens: Lens, grid: &Grid) {
        if self.lens.replace(lens) != Some(lens) {
            self.show_near(lens, grid.pixels_in(lens.window));
            self.show_far(lens, None);
        }
    }

    /// Likewise for one viewer among walls that hide.
    #[inline]
    pub(super) fn look_past_walls(&mut self, (lens, vantage): (Lens, &Vantage<'_>), grid: &Grid) {
        let corners = grid.pixels_in(lens.window);
        self.lens = None;
        self.show_near(lens, corners);
        let judge = (vantage, vantage.screen(corners));
        self.shown = self.stances.hide(judge, self.in_sight.clone(), &mut self.marks);
        self.show_far(lens, Some(vantage));
    }

    #[inline]
    fn show_near(&mut self, lens: Lens, [first, last]: [Pos; 2]) {
        self.marks[self.in_sight.clone()].fill(HIDDEN);
        let near = self.between(first.x, last.x);
        let (blocks, layers, marks) =
            (&self.blocks[near.clone()], &self.layers[near.clone()], &mut self.marks[near.clone()]);
        self.shown = simd::widest(
            #[inline(always)]
            || hide(lens, (blocks, layers), marks),
        );
        (self.in_sight, self.stamp) = (near, 1);
    }

    #[inline]
    fn show_far(&mut self, lens: Lens, vantage: Option<&Vantage<'_>>) {
        let passes = |index: usize| vantage.is_none_or(|it| it.shows(self.stances.at(index)));
        for &(index, _) in self.far.iter().filter(|it| lens.shows(it.1) && passes(it.0)) {
            self.shown += usize::from(std::mem::take(&mut self.marks[index]) == HIDDEN);
            self.in_sight = self.in_sight.start.min(index)..self.in_sight.end.max(index + 1);
        }
    }

    #[inline]
    fn between(&self, left: i32, right: i32) -> Range<usize> {
        let range = self.by_x.range(left >> self.shift, right >> self.shift);
        1 + range.start..1 + range.end
    }

    fn fill<'a>(
        &mut self,
        all: impl ExactSizeIterator<Item = Seen<'a>>,
        grid: &Grid,
        has_riders: bool,
    ) {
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
                rides: has_riders && profile.traits().ride.is_some(),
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
        find(&self.table, &self.entries, handle)
    }

    /// Marks as held those of `told` that are still there and open, and returns how many. For each entry
    /// it gives the index and the squared distance, or `NONE` and -1. With `STEPS` it brings those that
    /// only walked up to date. This loop is most of a capped viewer's cost.
    #[inline(never)]
    pub(super) fn take_all<const STEPS: bool>(
        &mut self,
        (told, eye): (&mut [Told], Pos),
        (indexes, distances): (&mut [u32], &mut [i32]),
        taken: &mut Taken,
    ) -> usize {
        let (table, entries, stamp, count) =
            (&self.table[..], &self.entries[..], self.stamp, told.len());
        let (marks, indexes, distances) =
            (&mut self.marks[..entries.len()], &mut indexes[..count], &mut distances[..count]);
        taken.records.resize(count, [0; 8]);
        taken.busy.resize(count, 0);
        let (records, busy) = (&mut taken.records[..], &mut taken.busy[..]);
        let (mut moved, mut listed, mut gone) = (0, 0, 0);
        for (at, held) in told.iter_mut().enumerate() {
            let index = find(table, entries, held.handle());
            let now = &entries[index];
            let is_there = marks[index] < stamp;
            // Who has moved cannot be predicted, so each is written and some are kept, without a branch.
            if STEPS && is_there && held.is_a_step_from(now.told) && now.has_record {
                records[moved] = now.record;
                moved += usize::from(held.take_step(now.told));
            } else if is_there && held.is_same_entity(now.told) {
                busy[listed] = at as u32;
                listed += usize::from(held.differs(now.told));
            } else {
                (indexes[at], distances[at], busy[listed]) = (Crowd::NONE as u32, -1, at as u32);
                (listed, gone) = (listed + 1, gone + 1);
                continue;
            }
            (marks[index], indexes[at], distances[at]) =
                (stamp, index as u32, near_distance(eye, now.told.pos()));
        }
        taken.records.truncate(moved);
        taken.busy.truncate(listed);
        count - gone
    }

    /// Marks what a client holds as held, and returns its index, if it is still there and open.
    pub(super) fn take(&mut self, held: Told) -> usize {
        let index = self.find(held.handle());
        if !(self.is_open(index) && held.is_same_entity(self.entries[index].told)) {
            return Crowd::NONE;
        }
        self.mark(index, Mark::Held);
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
        let near = self.between(eye.x - radius, eye.x + radius);
        let start = near.start.max(self.in_sight.start);
        start..near.end.min(self.in_sight.end).max(start)
    }

    /// The squared distance of each in `range`, or the highest number for one that is not open.
    #[inline]
    pub(super) fn measure_open(&self, eye: Pos, range: Range<usize>, out: &mut Vec<i32>) {
        let (xs, ys, marks) =
            (&self.xs[range.clone()], &self.ys[range.clone()], &self.marks[range]);
        out.resize(xs.len(), 0);
        let (out, stamp) = (&mut out[..], self.stamp);
        simd::widest(
            #[inline(always)]
            || measure((eye, stamp), (xs, ys, marks), out),
        );
    }

    #[inline]
    pub(super) fn distance_to(&self, eye: Pos, index: usize) -> i32 {
        near_distance(eye, self.entries[index].told.pos())
    }

    /// What breaks a tie. An index would depend on where the seams are.
    pub(super) fn id(&self, stage: &Stage<'_>, index: usize) -> u64 {
        stage.now.parts.at(self.entries[index].place).profile().id
    }
}

/// Odd, so that it reaches every place of the table, and long, since handles come in runs.
const PROBE: usize = 0x9E37_79B1;

#[inline(always)]
fn find(table: &[u32], entries: &[Entry], handle: u32) -> usize {
    let mask = table.len() - 1;
    let mut at = handle as usize & mask;
    loop {
        let index = table[at] as usize;
        if entries[index].told.handle() == handle || index == Crowd::NONE {
            return index;
        }
        at = (at + PROBE) & mask;
    }
}

/// Returns how many `lens` shows.
#[inline(always)]
fn hide(lens: Lens, (blocks, layers): (&[Block], &[u32]), marks: &mut [u32]) -> usize {
    let mut shown = 0;
    for ((mark, &block), &layers) in marks.iter_mut().zip(blocks).zip(layers) {
        let is_shown = u32::from(lens.shows_near(block, layers));
        *mark = is_shown.wrapping_sub(1);
        shown += is_shown;
    }
    shown as usize
}

#[inline(always)]
fn measure((eye, stamp): (Pos, u32), (xs, ys, marks): (&[i32], &[i32], &[u32]), out: &mut [i32]) {
    for (((out, &x), &y), &mark) in out.iter_mut().zip(xs).zip(ys).zip(marks) {
        let (dx, dy) = ((x - eye.x).abs().min(FARTHEST), (y - eye.y).abs().min(FARTHEST));
        *out = (dx * dx + dy * dy).min(UNSURE_DISTANCE) | if mark < stamp { 0 } else { i32::MAX };
    }
}
