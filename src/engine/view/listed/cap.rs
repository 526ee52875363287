//! Which of a crowd a player gets to see.
//!
//! Under a cap the places go first to the closest, then to the favoured, then to those that the client
//! holds and that are within twice the distance of the last of the `cap` nearest, and last to the
//! nearest of the rest. Few places change hands in a tick, so the last choice is mended where it can be.

use std::cmp::Reverse;
use std::ops::Range;

use crate::base::geom::Pos;
use crate::base::{limits, simd};
use crate::engine::view::crowd::{Crowd, Mark, Taken, UNSURE_DISTANCE};
use crate::engine::view::stage::Stage;
use crate::engine::view::told::Told;

/// The changes after which choosing anew is quicker.
const MOST_CHANGES: usize = 24;

/// A squared distance, an id, and an index into the crowd.
type Rank = (u64, u64, usize);

/// Who is wanted: an entry for each that the client holds, in its list's order, and then the newcomers.
#[derive(Default)]
pub(super) struct Choice {
    /// The index into the crowd, or `Crowd::NONE` for one that goes.
    pub(super) wanted: Vec<u32>,
    /// The squared distance, or -1 for one that goes.
    pub(super) distances: Vec<i32>,
    count: usize,
    /// The entries of those that a cap has taken their places from.
    pub(super) dropped: Vec<u32>,
    /// While a choice is mended, the entries of the favoured, who have no distance above.
    favoured: Vec<(usize, i32)>,
    /// The crowd's indexes that were searched, and the distance of each that is open.
    searched: Range<usize>,
    open: Vec<i32>,
    ranks: [Vec<Rank>; 2],
    near: Vec<i32>,
}

/// What a choice is made from.
pub(super) struct Field<'a, 'stage> {
    pub(super) stage: &'a Stage<'stage>,
    pub(super) crowd: &'a mut Crowd,
    pub(super) eye: Pos,
}

impl Field<'_, '_> {
    fn rank(&self, index: usize) -> Rank {
        (
            self.crowd.entries[index].told.pos().distance_squared(self.eye),
            self.crowd.id(self.stage, index),
            index,
        )
    }
}

impl Choice {
    /// Starts with those that the client holds and still sees, as `Crowd::take_all` finds them.
    pub(super) fn keep<const STEPS: bool>(
        &mut self,
        field: &mut Field<'_, '_>,
        told: &mut [Told],
        taken: &mut Taken,
    ) {
        self.wanted.resize(told.len(), 0);
        self.distances.resize(told.len(), 0);
        self.dropped.clear();
        self.count = field.crowd.take_all::<STEPS>(
            (told, field.eye),
            (&mut self.wanted, &mut self.distances),
            taken,
        );
    }

    fn add(&mut self, field: &mut Field<'_, '_>, index: usize, mark: Mark) {
        field.crowd.mark(index, mark);
        self.wanted.push(index as u32);
        self.distances.push(field.crowd.distance_to(field.eye, index));
        self.count += 1;
    }

    fn drop(&mut self, crowd: &mut Crowd, entry: usize) {
        crowd.reopen(self.wanted[entry] as usize);
        (self.wanted[entry], self.distances[entry]) = (Crowd::NONE as u32, -1);
        self.dropped.push(entry as u32);
        self.count -= 1;
    }

    /// Makes it `cap` of the `others` in sight, or all of them.
    pub(super) fn fill(&mut self, field: &mut Field<'_, '_>, cap: usize, others: usize) {
        if cap < others {
            let is_mended = self.mend(field, cap).is_some();
            self.favoured.drain(..).for_each(|(entry, distance)| self.distances[entry] = distance);
            if !is_mended {
                self.choose_anew(field, cap);
            }
        } else if self.count < others {
            for index in field.crowd.in_sight.clone() {
                if field.crowd.is_open(index) {
                    self.add(field, index, Mark::Held);
                }
            }
        }
    }

    /// Gives out places one by one. None if that would not do.
    fn mend(&mut self, field: &mut Field<'_, '_>, cap: usize) -> Option<()> {
        let closest = cap.min(limits::ALWAYS_EXACT);
        (cap > 0 && self.count.abs_diff(cap) <= MOST_CHANGES / 2).then_some(())?;
        self.seat_favoured(field, cap - closest)?;
        // One is too far if `cap` others are within half its distance.
        let half = |distance: i32| (distance + 3) / 4;
        let mut farthest = simd::highest(&self.distances);
        (farthest < UNSURE_DISTANCE).then_some(())?;
        let mut within_half = self.count_nearer(half(farthest));
        let is_enough = self.count >= cap && within_half >= closest;
        let mut searched = if is_enough { half(farthest) } else { farthest.max(1) };
        self.search(field, searched);
        for _ in 0..MOST_CHANGES {
            let mut added = None;
            if self.count <= cap {
                let (nearest, open_within_half) =
                    simd::lowest_and_count(&self.open, half(farthest));
                if self.count < cap && nearest > searched {
                    searched =
                        if nearest < i32::MAX { nearest } else { searched.saturating_mul(4) };
                    (searched < UNSURE_DISTANCE).then_some(())?;
                    self.search(field, searched);
                    continue;
                }
                let is_close = || nearest <= searched && self.count_nearer(nearest) < closest;
                if !(self.count < cap || within_half + open_within_half >= cap || is_close()) {
                    return Some(());
                }
                let at = pick(&self.open, nearest, |at| {
                    Reverse(field.crowd.id(field.stage, self.searched.start + at))
                });
                self.open[at] = i32::MAX;
                self.add(field, self.searched.start + at, Mark::Held);
                (added, farthest) = (Some(self.wanted.len() - 1), farthest.max(nearest));
            }
            if self.count > cap {
                let entry = pick(&self.distances, farthest, |it| {
                    field.crowd.id(field.stage, self.wanted[it] as usize)
                });
                self.drop(field.crowd, entry);
                if added == Some(entry) {
                    return Some(());
                }
                farthest = simd::highest(&self.distances);
            }
            within_half = self.count_nearer(half(farthest));
        }
        None
    }

    /// Gives each of the favoured a place that it keeps at any distance, if there is room for all.
    #[inline]
    fn seat_favoured(&mut self, field: &mut Field<'_, '_>, room: usize) -> Option<()> {
        if field.crowd.favoured.is_empty() {
            return Some(());
        }
        (field.crowd.favoured.iter().filter(|&&it| field.crowd.competes(it)).count() <= room)
            .then_some(())?;
        for at in 0..field.crowd.favoured.len() {
            if field.crowd.is_open(field.crowd.favoured[at]) {
                self.add(field, field.crowd.favoured[at], Mark::Held);
            }
        }
        for (entry, &index) in self.wanted.iter().enumerate() {
            if field.crowd.entries[index as usize].favour > 0 {
                self.favoured.push((entry, std::mem::replace(&mut self.distances[entry], -1)));
            }
        }
        Some(())
    }

    /// How many of the wanted have a squared distance below `limit`.
    #[inline]
    fn count_nearer(&self, limit: i32) -> usize {
        simd::count_below(&self.distances, limit)
            + self.favoured.iter().filter(|it| it.1 < limit).count()
    }

    #[inline]
    fn search(&mut self, field: &Field<'_, '_>, distance: i32) {
        self.searched = field.crowd.around(field.eye, (distance as f32).sqrt() as i32 + 2);
        field.crowd.measure_open(field.eye, self.searched.clone(), &mut self.open);
    }

    fn choose_anew(&mut self, field: &mut Field<'_, '_>, cap: usize) {
        let [mut nearest, mut others] = std::mem::take(&mut self.ranks);
        find_nearest(field, cap, &mut nearest);
        let (held, mut room) = (self.wanted.len(), cap);
        let mut give = |this: &mut Choice, field: &mut Field<'_, '_>, ranks: &[Rank]| {
            for &(_, _, index) in ranks {
                if room > 0 && !field.crowd.is(index, Mark::Chosen) {
                    room -= 1;
                    if field.crowd.is_open(index) {
                        this.add(field, index, Mark::Chosen)
                    } else {
                        field.crowd.mark(index, Mark::Chosen)
                    }
                }
            }
        };
        give(self, field, &nearest[..cap.min(limits::ALWAYS_EXACT)]);

        others.clear();
        others.extend(
            field
                .crowd
                .favoured
                .iter()
                .filter(|&&it| field.crowd.competes(it))
                .map(|&it| field.rank(it)),
        );
        others.sort_unstable_by_key(|&rank| (Reverse(field.crowd.entries[rank.2].favour), rank));
        give(self, field, &others);

        others.clear();
        let too_far = 4 * nearest.last().map_or(0, |rank| rank.0);
        let kept =
            self.wanted[..held].iter().map(|&it| it as usize).filter(|&it| it != Crowd::NONE);
        others.extend(kept.map(|it| field.rank(it)).filter(|rank| rank.0 <= too_far));
        others.sort_unstable();
        give(self, field, &others);
        give(self, field, &nearest);

        for entry in 0..held {
            if field.crowd.is(self.wanted[entry] as usize, Mark::Held) {
                self.drop(field.crowd, entry);
            }
        }
        self.ranks = [nearest, others];
    }

    /// The squared distance within which the closest of the wanted are. `guess` is about that.
    pub(super) fn close_distance(&mut self, guess: i32) -> i32 {
        let Some(last) = self.count.min(limits::ALWAYS_EXACT).checked_sub(1) else { return 0 };
        let mut limit = guess.saturating_add(guess / 4 + 1);
        while limit < i32::MAX && simd::count_below(&self.distances, limit) <= last {
            limit = limit.saturating_add(limit / 2 + 64);
        }
        self.near.resize(self.distances.len(), 0);
        let mut count = 0;
        for &distance in &self.distances {
            self.near[count] = distance;
            count += usize::from((distance as u32) < limit as u32);
        }
        let near = &mut self.near[..count];
        if count > last + 16 {
            return *near.select_nth_unstable(last).1;
        }
        // Few are too many, so the farthest are struck out.
        for _ in last + 1..count {
            near[simd::position(near, simd::highest(near)).unwrap_or(0)] = -1;
        }
        simd::highest(near)
    }
}

/// The index of the one among those that equal `value` whose `key` is highest.
#[inline]
fn pick<K: Ord>(values: &[i32], value: i32, key: impl Fn(usize) -> K) -> usize {
    let next = |from: usize| Some(from + simd::position(&values[from..], value)?);
    let all = std::iter::successors(next(0), |&at| next(at + 1));
    all.reduce(|best, at| if key(at) > key(best) { at } else { best }).unwrap_or(0)
}

/// Fills `found` with the `count` nearest of those that compete for places, nearest first. There are more.
fn find_nearest(field: &Field<'_, '_>, count: usize, found: &mut Vec<Rank>) {
    found.clear();
    let mut radius: u64 = 64;
    while found.len() < count {
        found.clear();
        let is_within = |&index: &usize| {
            field.crowd.competes(index)
                & (field.crowd.entries[index].told.pos().distance_squared(field.eye)
                    <= radius * radius)
        };
        found.extend(
            field
                .crowd
                .around(field.eye, radius as i32)
                .filter(is_within)
                .map(|index| field.rank(index)),
        );
        radius += if 3 * found.len() < count { radius } else { radius / 2 };
    }
    found.sort_unstable();
    found.truncate(count);
}
