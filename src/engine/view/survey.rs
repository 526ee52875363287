//! Questions about a map's state: the rules of sight, and searches by area.

use crate::base::entity::{Entity, Kind, Kinds};
use crate::base::geom::{Dir, Pos};
use crate::base::shape::{Form, Shape};
use crate::engine::cells::{Eye, Grid, Motion, Parts, Seen, Window};
use crate::sync::{Place, Routes};

/// An entity as a query found it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    entity: Entity,
    pos: Pos,
    kind: Kind,
    dir: u8,
}

impl Found {
    #[inline]
    pub(crate) fn new(seen: Seen<'_>) -> Found {
        let motion = seen.motion;
        let (entity, kind) = (seen.profile().entity(), motion.kind());
        Found { entity, pos: motion.pos, kind, dir: motion.dir_code() }
    }

    /// The entity, to give it commands.
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The game's id for it.
    pub fn id(&self) -> u64 {
        self.entity.id
    }

    /// What it is.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Where it is.
    pub fn pos(&self) -> Pos {
        self.pos
    }

    /// Where it looks.
    pub fn dir(&self) -> Option<Dir> {
        Dir::from_index(self.dir)
    }
}

pub(crate) struct Survey<'a, P: ?Sized> {
    pub(crate) parts: &'a P,
    pub(crate) grid: &'a Grid,
    pub(crate) routes: &'a Routes,
    pub(crate) map: u16,
}

impl<'a, P: Parts + ?Sized> Survey<'a, P> {
    #[inline]
    pub(crate) fn find(&self, entity: Entity) -> Option<Seen<'a>> {
        self.parts.find(self.routes, self.map, entity)
    }

    /// The point that `viewer` sees from, and the blocks that it sees.
    pub(crate) fn eye(&self, viewer: Seen<'_>) -> (Pos, Window) {
        let traits = viewer.profile().traits();
        let of = |seen: Seen<'_>| (seen.motion.pos, self.grid.block_of(seen.motion));
        let (pos, block) = match traits.eye {
            Eye::Own => of(viewer),
            Eye::At(pos) => (pos, self.grid.block_nearest(pos)),
            Eye::Through(other) => self.find(other).map_or_else(|| of(viewer), of),
        };
        (pos, block.window(traits.radius.unwrap_or(self.grid.radius)))
    }

    /// The entities that `viewer` has pinned and that are on its map.
    #[inline]
    pub(crate) fn pinned(&self, viewer: Seen<'a>) -> impl Iterator<Item = Seen<'a>> {
        let found = viewer.profile().traits().pins.iter().filter_map(|&pin| self.find(pin));
        found.filter(|seen| !seen.profile().is_spectator())
    }

    /// The whole rule, caps aside.
    pub(crate) fn sees(&self, viewer: Seen<'_>, subject: Seen<'_>) -> bool {
        let (traits, profile) = (viewer.profile().traits(), subject.profile());
        let (block, window) = (self.grid.block_of(subject.motion), self.eye(viewer).1);
        let reaches = |radius| block.window((radius, radius)).contains(window.centre());
        let is_near = window.contains(block) || profile.traits().far_visible.is_some_and(reaches);
        viewer.profile().handle != profile.handle
            && (is_near && profile.layers & traits.sees != 0
                || traits.pins.contains(&profile.entity()) && !profile.is_spectator())
    }

    /// Visits each entity that `viewer` sees, once.
    pub(crate) fn for_each_visible(&self, viewer: Seen<'a>, mut visit: impl FnMut(Seen<'a>)) {
        let (sees, window) = (viewer.profile().traits().sees, self.eye(viewer).1);
        let own = viewer.profile().handle;
        let shows =
            |seen: Seen<'_>| seen.profile().handle != own && seen.profile().layers & sees != 0;
        let in_window = |seen: Seen<'_>| window.contains(self.grid.block_of(seen.motion));
        self.parts.for_each_in(self.grid, window, |seen| {
            if shows(seen) {
                visit(seen);
            }
        });
        let pins = &viewer.profile().traits().pins;
        self.parts.for_each_beacon(self.grid, |seen, reach| {
            let is_pinned = pins.contains(&seen.profile().entity());
            if shows(seen) && reach.contains(window.centre()) && !in_window(seen) && !is_pinned {
                visit(seen);
            }
        });
        self.pinned(viewer).filter(|&seen| !(shows(seen) && in_window(seen))).for_each(visit);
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
            for row in state.rows_between(window.top, window.bottom) {
                let players = &row.cells.players;
                let from_left = &players[players.partition_point(|it| it.col() < window.left)..];
                let inside = from_left.iter().take_while(|it| it.col() <= window.right);
                inside.for_each(|player| consider(Seen::new(state, strip, player.slot())));
            }
        }
        let in_transit = self.parts.in_transit().iter().map(|&place| self.parts.at(place));
        in_transit.filter(|seen| seen.motion.kind() == Kind::Player).for_each(consider);
    }

    /// Nearest first, and ties to the lower id.
    pub(crate) fn nearest(&self, pos: Pos, count: usize, kinds: Kinds) -> Vec<Found> {
        let (width, height) = self.grid.size();
        let farthest = pos.distance(Pos::default()) + f64::from(width) + f64::from(height);
        let (mut radius, mut found) = (self.grid.block_size().0.max(32) / 2, Vec::new());
        loop {
            let circle = Shape::circle(pos, radius);
            self.for_each_within(&circle, kinds, |seen| found.push(Found::new(seen)));
            if found.len() >= count || f64::from(radius) >= farthest {
                found.sort_unstable_by_key(|found| (found.pos.distance_squared(pos), found.id()));
                found.truncate(count);
                return found;
            }
            found.clear();
            radius = radius.saturating_mul(2);
        }
    }
}
