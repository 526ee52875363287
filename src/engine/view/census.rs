//! Where walls hide: everyone near a shard's players, as it was in the last picture and as it is now.
//!
//! It compares the two scenes and reads no changes, so a late shard makes no difference to it.

use rustc_hash::FxHashMap;

use super::told::Told;
use crate::engine::cells::{Buckets, Parts, Scene, Seen, Spot, State, Window, news};
use crate::engine::sight::{Cover, Stance, Survey};
use crate::sync::{Buffer, Place};
use crate::wire;

/// In pixels. Who moves further in a tick is not found by where it ends.
pub(super) const STRIDE: i32 = 64;

/// All that the rule asks of an entity that goes by its cell, in a form that is quick to test.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Side {
    /// The column, and above it the row.
    pub(super) block: u64,
    /// None if no one can see it.
    pub(super) layers: u32,
    /// The column and the row, modulo 64.
    pub(super) cell: [u8; 2],
}

impl Side {
    #[inline]
    fn of((spot, stance): (Spot, Stance)) -> Side {
        Side {
            block: spot.block.col as u64 | (spot.block.row as u64) << 32,
            layers: if stance.cover == Cover::Whole { 0 } else { spot.layers },
            cell: [stance.cell.x as u8 & 63, stance.cell.y as u8 & 63],
        }
    }

    #[inline]
    pub(super) fn row(&self) -> i32 {
        (self.block >> 32) as i32
    }
}

/// One to which nothing has happened.
#[derive(Clone, Copy, Default)]
pub(super) struct Still {
    pub(super) side: Side,
    pub(super) x: i32,
    pub(super) who: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Changed {
    pub(super) was: Side,
    pub(super) is: Side,
    /// Its short move, if that is all that a client lacks who holds it; else zeros.
    pub(super) step: [u8; 8],
    pub(super) x: i32,
    pub(super) who: u32,
}

/// One that is far-visible, has jumped, or does not go by its cell.
#[derive(Clone, Copy)]
pub(super) struct Odd {
    pub(super) was: Option<(Spot, Stance)>,
    pub(super) is: Option<(Spot, Stance)>,
    pub(super) is_still: bool,
    pub(super) who: u32,
}

#[derive(Default)]
pub(super) struct Census {
    /// The runs of block rows that it covers, rising.
    runs: Vec<(i32, i32)>,
    /// How many rows a stride crosses.
    pub(super) stride_rows: i32,
    /// Whether a door may have changed what anyone sees.
    pub(super) has_new_doors: bool,
    /// By `who`: how a client holds it, and where this scene has it.
    pub(super) people: Buffer<(Told, Place)>,
    pub(super) still: ByBelt<Still>,
    pub(super) changed: ByBelt<Changed>,
    pub(super) odd: Buffer<Odd>,
    /// Of those in this scene, by handle. It is filled only in a tick that has mail.
    pub(super) places: FxHashMap<u32, Place>,
    /// Those whose slots do not have them in the other scene: the identity, the scene, and the place.
    strays: Buffer<((u32, u32), bool, Place)>,
}

#[derive(Default)]
pub(super) struct ByBelt<T> {
    unsorted: Buffer<T>,
    sorted: Buffer<T>,
    belts: Buckets,
}

impl<T: Copy + Default> ByBelt<T> {
    pub(super) fn between(&self, first: i32, last: i32) -> &[T] {
        &self.sorted[self.belts.range(first, last)]
    }

    fn sort(&mut self, belt: impl Fn(&T) -> i32 + Copy) {
        self.belts.drain_sorted(&mut self.unsorted, belt, &mut self.sorted);
    }
}

type Surveys<'s, 'a> = [&'s Survey<'a, Scene>; 2];

impl Census {
    /// For the players of the shard with the state `own`.
    pub(super) fn take(
        &mut self,
        surveys: Surveys<'_, '_>,
        own: &State,
        [has_new_doors, has_mail]: [bool; 2],
    ) {
        let [before, now] = surveys;
        self.has_new_doors = has_new_doors;
        self.choose_rows(now, own);
        self.people.recycle();
        self.odd.recycle();
        self.places.clear();
        let runs = std::mem::take(&mut self.runs);
        for_each_in(now, &runs, |seen| {
            if has_mail {
                self.places.insert(seen.profile().handle, seen.place);
            }
            match twin(seen, before.parts) {
                Some(then) => self.add(surveys, Some(then), Some(seen)),
                None => self.strays.push((Told::of(seen).identity(), true, seen.place)),
            }
        });
        for_each_in(before, &runs, |then| match twin(then, now.parts) {
            Some(seen) if is_in(&runs, seen.spot(now.grid)) => {}
            Some(seen) => self.add(surveys, Some(then), Some(seen)),
            None => self.strays.push((Told::of(then).identity(), false, then.place)),
        });
        self.runs = runs;
        self.add_strays(surveys);
        let shift = now.grid.belt_shift;
        self.still.sort(move |it| it.side.row() >> shift);
        self.changed.sort(move |it| it.is.row() >> shift);
    }

    /// Whether it has all who are or were in these rows.
    pub(super) fn covers(&self, (top, bottom): (i32, i32)) -> bool {
        let run = self.runs.get(self.runs.partition_point(|run| run.1 < bottom));
        run.is_some_and(|run| run.0 <= top)
    }

    fn choose_rows(&mut self, now: &Survey<'_, Scene>, own: &State) {
        let (grid, last) = (now.grid, (1 << now.grid.belt_shift) - 1);
        self.stride_rows = (STRIDE as u32).div_ceil(grid.block_size().1) as i32;
        let reach = ((grid.radius.1 + last) & !last) + self.stride_rows;
        self.runs.clear();
        for belt in own.belts.iter().filter(|belt| !belt.cells.players.is_empty()) {
            let (top, bottom) = (belt.top - reach, belt.top + last + reach);
            match self.runs.last_mut() {
                Some(run) if top <= run.1 + 1 => run.1 = bottom,
                _ => self.runs.push((top, bottom)),
            }
        }
    }

    /// Those who came, went or migrated.
    fn add_strays(&mut self, surveys @ [before, now]: Surveys<'_, '_>) {
        let mut strays = std::mem::take(&mut self.strays);
        strays.sort_unstable();
        for copies in strays.chunk_by(|a, b| a.0 == b.0) {
            let place = |is_new| copies.iter().find(|it| it.1 == is_new).map(|it| it.2);
            self.add(
                surveys,
                place(false).map(|it| before.parts.at(it)),
                place(true).map(|it| now.parts.at(it)),
            );
        }
        strays.recycle();
        self.strays = strays;
    }

    #[inline(always)]
    fn add(
        &mut self,
        [before, now]: Surveys<'_, '_>,
        then: Option<Seen<'_>>,
        seen: Option<Seen<'_>>,
    ) {
        let Some(((last, old_walls), walls)) = seen.or(then).zip(before.walls).zip(now.walls)
        else {
            return;
        };
        let both = then.zip(seen);
        let held = both.map_or_else(|| Told::of(last), |(then, seen)| Told::before(then, seen));
        let (what, who) = (held.news(last), self.people.len() as u32);
        self.people.push((held, last.place));

        let is = seen.map(|it| (it.spot(now.grid), walls.stance(it.motion.pos, it.profile())));
        let was = then.map(|it| {
            let is_same = what == 0
                && !self.has_new_doors
                && it.profile().traits().radius == last.profile().traits().radius;
            let known = is.filter(|_| is_same).map(|it| it.1);
            (
                it.spot(now.grid),
                known.unwrap_or_else(|| old_walls.stance(it.motion.pos, it.profile())),
            )
        });
        let is_odd = |it: &(Spot, Stance)| it.0.reach > 0 || it.1.cover == Cover::ByLine;
        let has_jumped = was.zip(is).is_some_and(|(was, is)| {
            (held.pos().x - last.motion.pos.x).abs() > STRIDE
                || (was.0.block.row - is.0.block.row).abs() > self.stride_rows
        });
        let is_still = what == 0 && was == is;
        if has_jumped || was.as_ref().is_some_and(is_odd) || is.as_ref().is_some_and(is_odd) {
            return self.odd.push(Odd { was, is, is_still, who });
        }
        let (x, Some(side)) = (last.motion.pos.x, is.or(was).map(Side::of)) else { return };
        if is_still {
            return self.still.unsorted.push(Still { side, x, who });
        }
        let [was, is] = [was, is].map(|it| it.map_or(Side { layers: 0, ..side }, Side::of));
        let is_step = what == news::SHORT_MOVE;
        let step = if is_step { wire::short_move(held.handle(), last.motion) } else { [0; 8] };
        self.changed.unsorted.push(Changed { was, is, step, x, who });
    }
}

fn is_in(runs: &[(i32, i32)], spot: Spot) -> bool {
    let run = runs.get(runs.partition_point(|run| run.1 < spot.block.row));
    spot.reach > 0 || run.is_some_and(|run| run.0 <= spot.block.row)
}

/// Visits all in these runs of rows, and all who are far-visible.
#[inline(always)]
fn for_each_in<'a>(
    survey: &Survey<'a, Scene>,
    runs: &[(i32, i32)],
    mut visit: impl FnMut(Seen<'a>),
) {
    for &(top, bottom) in runs {
        survey.parts.for_each_in(
            survey.grid,
            Window { top, bottom, ..Window::EVERYWHERE },
            &mut visit,
        );
    }
    for seen in survey.far_visible() {
        let spot = seen.spot(survey.grid);
        if spot.reach > 0 && !is_in(runs, Spot { reach: 0, ..spot }) {
            visit(seen);
        }
    }
}

/// The same entity in the same slot of another scene.
#[inline(always)]
fn twin<'a>(seen: Seen<'_>, other: &'a Scene) -> Option<Seen<'a>> {
    let state = &other.sources.get(seen.place.strip())?.state;
    let (own, its) = (seen.profile(), state.profiles.get(seen.place.slot())?);
    let twin = ((own.handle, own.life) == (its.handle, its.life)).then(|| other.at(seen.place));
    twin.filter(|&it| other.counts(it))
}
