//! Questions about a map's state: who is in sight of whom, and who is in an area.

use smallvec::SmallVec;

use super::{Found, Lens, Vantage, Verdict, Walls, is_pinnable, shares_layer};
use crate::base::entity::{Entity, Kind, Kinds};
use crate::base::geom::Pos;
use crate::base::limits;
use crate::base::shape::{Form, Shape};
use crate::engine::cells::{Eye, Grid, Motion, Parts, Seen, Spot};
use crate::sync::{Place, Routes};

pub(crate) struct Survey<'a, P: ?Sized> {
    pub(crate) parts: &'a P,
    pub(crate) grid: &'a Grid,
    pub(crate) routes: &'a Routes,
    pub(crate) map: u16,
    /// None unless they hide, or if it is not asked who sees whom.
    pub(crate) walls: Option<Walls<'a>>,
}

impl<'a, P: Parts + ?Sized> Survey<'a, P> {
    #[inline]
    pub(crate) fn find(&self, entity: Entity) -> Option<Seen<'a>> {
        self.parts.find(self.routes, self.map, entity)
    }

    /// The point that `viewer` sees from, and what it sees from there.
    #[inline]
    pub(crate) fn eye(&self, viewer: Seen<'_>) -> (Pos, Lens) {
        let of = |seen: Seen<'_>| (seen.motion.pos, self.grid.block_of(seen.motion));
        let (pos, block) = match viewer.profile().traits().eye {
            Eye::Own => of(viewer),
            Eye::At(pos) => (pos, self.grid.block_nearest(pos)),
            Eye::Through(other) => self.find(other).map_or_else(|| of(viewer), of),
        };
        (pos, Lens::of(viewer.profile(), block, self.grid))
    }

    /// The entities that `viewer` has pinned and that are on its map.
    #[inline]
    pub(crate) fn pinned(&self, viewer: Seen<'a>) -> impl Iterator<Item = Seen<'a>> {
        let found = viewer.profile().traits().pins.iter().filter_map(|&pin| self.find(pin));
        found.filter(|seen| is_pinnable(seen.profile()))
    }

    #[inline]
    pub(crate) fn verdict(&self, viewer: Seen<'_>, subject: Seen<'_>) -> Verdict {
        let own = self.own_verdict(viewer, subject);
        let shows = |it: Seen<'_>| {
            it.profile().handle == subject.profile().handle
                || self.own_verdict(it, subject).is_in_view()
        };
        let may_borrow = viewer.profile().lookout().is_some() && !own.sees();
        Verdict { is_shared: may_borrow && self.lookouts(viewer).any(shows), ..own }
    }

    fn own_verdict(&self, viewer: Seen<'_>, subject: Seen<'_>) -> Verdict {
        let (eye, lens) = self.eye(viewer);
        let verdict = Verdict::of((viewer.profile(), lens), subject, self.grid);
        let hides = |it: Vantage<'_>| !it.shows_entity(subject.motion.pos, subject.profile());
        let is_behind_wall = verdict.is_in_range() && self.vantage(viewer, eye).is_some_and(hides);
        Verdict { is_behind_wall, ..verdict }
    }

    /// What walls leave in sight of a viewer whose eye is at `eye`. None if they do not hide.
    #[inline]
    pub(crate) fn vantage(&self, viewer: Seen<'_>, eye: Pos) -> Option<Vantage<'a>> {
        self.walls.map(|it| it.vantage(it.stance(self.grid.nearest(eye), viewer.profile())))
    }

    /// The whole rule, caps aside.
    pub(crate) fn sees(&self, viewer: Seen<'_>, subject: Seen<'_>) -> bool {
        self.verdict(viewer, subject).sees()
    }

    /// The far-visible entities.
    pub(crate) fn far_visible(&self) -> impl Iterator<Item = Seen<'a>> {
        let parts = self.parts;
        let of_strip = move |strip| {
            parts
                .state(strip)
                .far_visible
                .iter()
                .map(move |&slot| parts.at(Place::new(strip, slot)))
        };
        (0..parts.count()).flat_map(of_strip).filter(move |&seen| parts.counts(seen))
    }

    /// Visits each entity that `lens` shows, once.
    #[inline]
    pub(crate) fn for_each_shown(&self, lens: Lens, mut visit: impl FnMut(Seen<'a>)) {
        self.parts.for_each_in(self.grid, lens.window, |seen| {
            if shares_layer(lens.sees, seen.profile().layers) {
                visit(seen);
            }
        });
        let is_only_far = |spot: Spot| lens.shows(spot) && !lens.window.contains(spot.block);
        self.far_visible().filter(|seen| is_only_far(seen.spot(self.grid))).for_each(visit);
    }

    /// Visits each entity that `viewer` sees, once.
    pub(crate) fn for_each_visible(&self, viewer: Seen<'a>, mut visit: impl FnMut(Seen<'a>)) {
        let own = viewer.profile().handle;
        let mut visit = |seen: Seen<'a>| {
            if seen.profile().handle != own {
                visit(seen);
            }
        };
        if viewer.profile().lookout().is_some() {
            let mut places = Vec::new();
            self.list_shared_sight(viewer, &mut places);
            places.iter().for_each(|&place| visit(self.parts.at(place)));
            return self
                .pinned(viewer)
                .filter(|it| places.binary_search(&it.place).is_err())
                .for_each(visit);
        }
        self.for_each_in_own_sight(viewer, &mut visit);
        self.pinned(viewer)
            .filter(|&seen| !self.own_verdict(viewer, seen).is_in_view())
            .for_each(visit);
    }

    /// Visits those that its lens shows and no wall hides. It may be one of them.
    #[inline]
    fn for_each_in_own_sight(&self, viewer: Seen<'_>, visit: impl FnMut(Seen<'a>)) {
        let (eye, lens) = self.eye(viewer);
        self.for_each_seen_from(self.vantage(viewer, eye), lens, visit);
    }

    #[inline]
    pub(crate) fn for_each_seen_from(
        &self,
        vantage: Option<Vantage<'_>>,
        lens: Lens,
        mut visit: impl FnMut(Seen<'a>),
    ) {
        self.for_each_shown(lens, |seen| {
            if vantage.as_ref().is_none_or(|it| it.shows_entity(seen.motion.pos, seen.profile())) {
                visit(seen);
            }
        });
    }

    /// Visits each entity that sees `subject`, once.
    pub(crate) fn for_each_viewer(&self, subject: Seen<'a>, mut visit: impl FnMut(Seen<'a>)) {
        let far = subject.profile().traits().far_visible.unwrap_or(0);
        let radius = (self.grid.radius.0.max(far), self.grid.radius.1.max(far));
        let around = self.grid.block_of(subject.motion).window(radius);
        self.parts.for_each_in(self.grid, around, |seen| {
            if !seen.profile().traits().is_far_sighted() && self.sees(seen, subject) {
                visit(seen);
            }
        });
        for strip in 0..self.parts.count() {
            let slots = self.parts.state(strip).far_sighted.iter();
            (slots.map(|&slot| self.parts.at(Place::new(strip, slot))))
                .filter(|&seen| self.parts.counts(seen) && self.sees(seen, subject))
                .for_each(&mut visit);
        }
    }

    #[inline]
    pub(crate) fn for_each_within(&self, shape: &Shape, kinds: Kinds, visit: impl FnMut(Seen<'a>)) {
        let (grid, window) = (self.grid, self.grid.blocks_around(shape.bounds()));
        let is_kind = |motion: &Motion| kinds.has_code(motion.kind_code());
        match shape.0 {
            // The usual shape, without the choice of shape in the loop.
            Form::Circle { centre, radius } if grid.contains(centre) => {
                let test = |motion: &Motion| {
                    let (dx, dy) =
                        (i64::from(motion.pos.x - centre.x), i64::from(motion.pos.y - centre.y));
                    ((dx * dx + dy * dy) as u64 <= u64::from(radius).pow(2)) & is_kind(motion)
                };
                self.parts.for_each_where(grid, window, test, visit);
            }
            _ => self.parts.for_each_where(
                grid,
                window,
                |it| shape.contains(it.pos) & is_kind(it),
                visit,
            ),
        }
    }

    /// Like [`Survey::for_each_within`], for all whose bodies reach into the shape.
    #[inline]
    pub(crate) fn for_each_touching(
        &self,
        shape: &Shape,
        kinds: Kinds,
        mut visit: impl FnMut(Seen<'a>),
    ) {
        let widest = self.parts.widest_body();
        if widest == 0 {
            return self.for_each_within(shape, kinds, visit);
        }
        let (first, last) = shape.bounds_within(widest);
        let may_touch = |it: &Motion| {
            (first.x..=last.x).contains(&it.pos.x)
                & (first.y..=last.y).contains(&it.pos.y)
                & kinds.has_code(it.kind_code())
        };
        let window = self.grid.blocks_around((first, last));
        self.parts.for_each_where(self.grid, window, may_touch, |seen| {
            if shape.touches(seen.motion.pos, seen.body()) {
                visit(seen);
            }
        });
    }

    /// Like a circle query for players, without looking at anything else.
    pub(crate) fn for_each_player_near(
        &self,
        pos: Pos,
        range: u32,
        mut visit: impl FnMut(Seen<'a>),
    ) {
        let circle = Shape::circle(pos, range);
        let window = self.grid.blocks_around(circle.bounds());
        let mut consider = |seen: Seen<'a>| {
            if circle.contains(seen.motion.pos) && self.parts.counts(seen) {
                visit(seen);
            }
        };
        for strip in 0..self.parts.count() {
            let state = self.parts.state(strip);
            state.players_in(window).for_each(|(_, slot)| consider(Seen::new(state, strip, slot)));
        }
        let in_transit = self.parts.in_transit().iter().map(|&place| self.parts.at(place));
        in_transit.filter(|seen| seen.motion.kind() == Kind::Player).for_each(consider);
    }

    /// By the distance to their bodies, then to their middles, and then by id.
    pub(crate) fn nearest(
        &self,
        pos: Pos,
        count: usize,
        kinds: Kinds,
        counts: impl Fn(&Found) -> bool,
    ) -> Vec<Found> {
        let (width, height) = self.grid.size();
        let farthest = pos.distance(Pos::default()) + f64::from(width) + f64::from(height);
        let (mut radius, mut found) = (self.grid.block_size().0.max(32) / 2, Vec::new());
        loop {
            let circle = Shape::circle(pos, radius);
            self.for_each_touching(&circle, kinds, |seen| found.push(Found::new(seen)));
            found.retain(&counts);
            if found.len() >= count || f64::from(radius) >= farthest {
                found.sort_unstable_by_key(|found| {
                    // The bits of numbers from 0 up are in their order.
                    let gap = (found.pos().distance(pos) - f64::from(found.body())).max(0.0);
                    (gap.to_bits(), found.pos().distance_squared(pos), found.id())
                });
                found.truncate(count);
                return found;
            }
            found.clear();
            radius = radius.saturating_mul(2);
        }
    }
}

/// Shared sight: the lookouts of a group see each other, and all that any of them sees by itself.
impl<'a, P: Parts + ?Sized> Survey<'a, P> {
    /// Those who lend `viewer` their sight. It may be one of them.
    fn lookouts(&self, viewer: Seen<'_>) -> impl Iterator<Item = Seen<'a>> + use<'a, P> {
        let (parts, mut all) = (self.parts, SmallVec::<[(u64, Place); 16]>::new());
        if let Some((group, _)) = viewer.profile().lookout() {
            for strip in 0..parts.count() {
                let listed = &parts.state(strip).lookouts;
                let own = listed[listed.partition_point(|it| it.0.0 < group)..].iter();
                let own = own
                    .take_while(|it| it.0.0 == group)
                    .map(|it| parts.at(Place::new(strip, it.1)));
                let able = own.filter(|&it| parts.counts(it) && is_pinnable(it.profile()));
                all.extend(able.take(limits::LOOKOUTS).map(|it| (it.profile().id, it.place)));
            }
        }
        all.sort_unstable();
        all.into_iter().take(limits::LOOKOUTS).map(move |it| parts.at(it.1))
    }

    /// Makes `places` those of all that a lookout sees, pins aside, sorted. It may be among them.
    pub(crate) fn list_shared_sight(&self, viewer: Seen<'a>, places: &mut Vec<Place>) {
        places.clear();
        self.for_each_in_own_sight(viewer, |seen| places.push(seen.place));
        for lookout in self.lookouts(viewer).filter(|it| it.place != viewer.place) {
            places.push(lookout.place);
            self.for_each_in_own_sight(lookout, |seen| places.push(seen.place));
        }
        places.sort_unstable();
        places.dedup();
    }
}
