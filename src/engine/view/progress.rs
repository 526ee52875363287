//! How the last picture leads to this one. It is worked out once for all of a shard's frames.

use super::census::Census;
use super::ground::GroundNews;
use super::mail::Mailbag;
use super::picture::Picture;
use super::projectiles::ProjectileNews;
use super::rides::RideNews;
use crate::base::wants::Wants;
use crate::engine::cells::{FarChange, Grid, Parts, Scene, Snapshot, Spot, State, Touches};
use crate::engine::sight::Survey;
use crate::sync::Place;

/// What became of a strip's snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Advance {
    Same,
    /// Its changes lead from the last snapshot to this one.
    Next,
    /// They do not, since this shard or that one was late.
    Skipped,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct StripProgress {
    pub(super) advance: Advance,
    /// Nothing was skipped, and in neither scene is one of its entities between two owners.
    is_settled: bool,
    /// The first and last row in which it has anything, or had until this tick.
    pub(super) rows: (i32, i32),
}

#[derive(Default)]
pub(crate) struct Progress {
    pub(super) strips: Vec<StripProgress>,
    /// The runs of rows in which the snapshots' changes are not all that happened. They rise, and are
    /// empty unless a shard is late.
    unsure: Vec<(i32, i32)>,
    /// Every far-visible entity. One that stood still is in the same spot before and after.
    pub(super) far: Vec<FarChange>,
    pub(super) ground: GroundNews,
    pub(super) mail: Mailbag,
    pub(super) rides: RideNews,
    pub(super) projectiles: ProjectileNews,
    /// Only where walls hide.
    pub(super) census: Census,
}

impl Progress {
    /// `survey` is of the picture `now`, and no viewer wants more than `wanted`.
    pub(crate) fn compare(
        &mut self,
        [before, now]: [&Picture; 2],
        survey: &Survey<'_, Scene>,
        wanted: Wants,
    ) {
        let (old, grid) = (&*before.scene, survey.grid);
        self.compare_strips(old, &now.scene, grid);
        self.unsure.clear();
        let is_late = self.is_late();
        if is_late {
            self.find_unsure_rows(old, &now.scene, grid);
        }
        self.list_far_visible(survey);
        self.ground.compare(before, now, grid);
        if wanted.contains(Wants::RIDES) {
            self.rides.compare(old, &now.scene, grid);
        }
        if wanted.contains(Wants::PROJECTILES) {
            self.projectiles.compare(old, &now.scene, grid);
        }
        let held = is_late.then_some(Survey { parts: old, ..*survey });
        self.mail.collect(
            (held.as_ref(), survey),
            |strip| old.serial(strip),
            |strip| self.strips[strip].is_settled,
        );
    }

    /// Call it after `compare` where walls hide, with the state of the shard itself.
    pub(crate) fn take_census(&mut self, surveys: [&Survey<'_, Scene>; 2], own: &State) {
        self.census.take(surveys, own, [self.ground.new_doors > 0, !self.mail.is_empty()]);
    }

    /// Whether anything has happened that the snapshots' changes do not say.
    pub(super) fn is_late(&self) -> bool {
        self.strips.iter().any(|strip| !strip.is_settled)
    }

    /// Lets go of what it shares with snapshots.
    pub(crate) fn release(&mut self) {
        self.mail.release();
    }

    fn compare_strips(&mut self, before: &Scene, now: &Scene, grid: &Grid) {
        self.strips.clear();
        for (strip, source) in now.sources.iter().enumerate() {
            let advance = match source.serial - before.serial(strip) {
                0 => Advance::Same,
                // An entity that it has already lost to another made two hops in our one tick.
                1 if now.superseded().iter().all(|it| it.strip() != strip) => Advance::Next,
                _ => Advance::Skipped,
            };
            let is_settled = advance != Advance::Skipped;
            self.strips.push(StripProgress { advance, is_settled, rows: rows_of(source, grid) });
        }
        for place in between_owners(before).chain(between_owners(now)) {
            self.strips[place.strip()].is_settled = false;
        }
    }

    #[cold]
    fn find_unsure_rows(&mut self, before: &Scene, now: &Scene, grid: &Grid) {
        let (unsure, strips) = (&mut self.unsure, &self.strips);
        let is_skipped = |strip: usize| strips[strip].advance == Advance::Skipped;
        let around = |spot: Spot| (spot.block.row - spot.reach, spot.block.row + spot.reach);
        for scene in [before, now] {
            let rows_of = |place| around(scene.at(place).spot(grid));
            unsure.extend(between_owners(scene).map(rows_of));
            for (strip, source) in scene.sources.iter().enumerate() {
                let ghosts =
                    source.ghosts.iter().filter(|it| is_skipped(strip) || is_skipped(it.to.into()));
                unsure.extend(ghosts.map(|it| rows_of(Place::new(strip, it.slot))));
                let adopted = source.adoptions.iter().filter(|it| is_skipped(it.from.into()));
                unsure.extend(adopted.map(|it| around(it.spot)));
                if is_skipped(strip) {
                    let (state, last) = (&source.state, (1 << grid.belt_shift) - 1);
                    unsure.extend(state.belts.iter().map(|belt| (belt.top, belt.top + last)));
                    unsure.extend(
                        state.far_visible.iter().map(|&slot| rows_of(Place::new(strip, slot))),
                    );
                }
            }
        }
        unsure.sort_unstable();
        unsure.dedup_by(|next, run| {
            let joins = next.0 <= run.1 + 1;
            run.1 = if joins { run.1.max(next.1) } else { run.1 };
            joins
        });
    }

    fn list_far_visible(&mut self, now: &Survey<'_, Scene>) {
        self.far.clear();
        let sources = now.parts.sources.iter().zip(&self.strips);
        for (source, _) in sources.filter(|(_, it)| it.advance == Advance::Next) {
            self.far.extend_from_slice(&source.far_changes);
        }
        for seen in now.far_visible() {
            let (spot, place, handle) = (seen.spot(now.grid), seen.place, seen.profile().handle);
            if spot.reach > 0 && self.published_touches(now.parts, place) == 0 {
                self.far.push(FarChange { from: spot, to: spot, place, handle, news: 0 });
            }
        }
    }

    /// Whether the snapshots' changes are all that happened in these rows.
    #[inline]
    pub(super) fn is_sure(&self, (top, bottom): (i32, i32)) -> bool {
        self.unsure.is_empty() || {
            let next = self.unsure.partition_point(|run| run.1 < top);
            self.unsure.get(next).is_none_or(|run| run.0 > bottom)
        }
    }

    /// What the changes of its strip, if they are in use, say of the entity at `place`.
    #[inline]
    pub(super) fn published_touches(&self, now: &Scene, place: Place) -> u8 {
        match self.strips[place.strip()].advance {
            Advance::Next => now.sources[place.strip()].touches.of(place.slot()),
            Advance::Same | Advance::Skipped => 0,
        }
    }

    /// What may have happened to the entity that was at `place` in the last scene.
    #[inline]
    pub(super) fn touches(&self, now: &Scene, place: Place) -> u8 {
        if self.strips[place.strip()].is_settled {
            self.published_touches(now, place)
        } else {
            Touches::OTHER
        }
    }
}

fn between_owners(scene: &Scene) -> impl Iterator<Item = Place> {
    scene.in_transit().iter().chain(scene.superseded()).copied()
}

fn rows_of(source: &Snapshot, grid: &Grid) -> (i32, i32) {
    let (belts, changes, last) = (&source.state.belts, &source.changes, (1 << grid.belt_shift) - 1);
    let tops = belts.first().into_iter().chain(belts.last()).map(|belt| belt.top);
    let rows =
        changes.first().into_iter().chain(changes.last()).map(|change| change.at.row & !last);
    tops.chain(rows)
        .fold((i32::MAX, i32::MIN), |(top, bottom), row| (top.min(row), bottom.max(row + last)))
}
