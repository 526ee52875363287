//! What one walker must keep off: walls, and perhaps other actors and safe zones.

use crate::base::geom::{Pos, Tile};
use crate::base::tile_class::Crosses;
use crate::engine::movement::{Ground, Rules};
use crate::map::Terrain;
use crate::sync::{Footprint, Occupancy};

/// Why a walk cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// Walls or safe zones.
    Ground,
    /// Other actors, who may yet move.
    Actors,
}

#[derive(Clone, Copy)]
pub(crate) struct Way<'a> {
    pub(crate) ground: &'a Ground,
    /// As it is for this walker.
    terrain: &'a Terrain,
    pub(crate) rules: Rules,
    /// Where the walker stands.
    pub(crate) from: Pos,
    pub(crate) crowd: Option<(&'a Occupancy, Footprint)>,
    shuns_safe_zones: bool,
}

impl<'a> Way<'a> {
    pub(crate) fn new(ground: &'a Ground, rules: Rules, from: Pos) -> Way<'a> {
        Way { ground, terrain: &ground.terrain, rules, from, crowd: None, shuns_safe_zones: false }
    }

    pub(crate) fn crossing(self, crosses: Crosses) -> Way<'a> {
        Way { terrain: self.ground.terrain.crossing(crosses), ..self }
    }

    pub(crate) fn among(self, crowd: Option<(&'a Occupancy, Footprint)>) -> Way<'a> {
        Way { crowd, ..self }
    }

    /// One that is in a safe zone already must be free to walk out of it.
    pub(crate) fn shunning_safe_zones(self, shuns: bool) -> Way<'a> {
        let shuns_safe_zones = shuns && self.ground.has_zones() && !self.is_safe(self.from);
        Way { shuns_safe_zones, ..self }
    }

    pub(crate) fn terrain(&self) -> &'a Terrain {
        self.terrain
    }

    pub(crate) fn start(&self) -> Tile {
        self.terrain().tile_of(self.from)
    }

    pub(crate) fn is_safe(&self, pos: Pos) -> bool {
        self.ground.is_safe(self.terrain().tile_of(pos))
    }

    pub(crate) fn has_only_walls(&self) -> bool {
        self.crowd.is_none() && !self.shuns_safe_zones
    }

    /// What keeps the walker off a tile of the map, walls aside.
    pub(crate) fn obstacle_on(&self, tile: Tile) -> Option<Obstacle> {
        if self.shuns_safe_zones && self.ground.is_safe(tile) {
            return Some(Obstacle::Ground);
        }
        let is_taken = self.crowd.is_some_and(|(occupancy, print)| occupancy.is_taken(tile, print));
        (is_taken && tile != self.start()).then_some(Obstacle::Actors)
    }

    /// The obstacles on the straight line to a point of the map, with their tiles.
    pub(crate) fn obstacles_to(&self, to: Pos) -> impl Iterator<Item = (Tile, Obstacle)> {
        let tiles = self.terrain().tiles_on(self.from, to);
        tiles.filter_map(|tile| Some((tile, self.obstacle_on(tile)?)))
    }

    pub(crate) fn has_no_wall_to(&self, to: Pos) -> bool {
        self.terrain().is_clear(self.from, to, self.rules.cut_corners)
    }

    pub(crate) fn is_open_to(&self, to: Pos) -> bool {
        self.has_no_wall_to(to) && (self.has_only_walls() || self.obstacles_to(to).next().is_none())
    }

    /// Whether a step may end at `to` by passing over other actors, as a client's may.
    pub(crate) fn can_hop_to(&self, to: Pos) -> bool {
        let end = self.terrain().tile_of(to);
        !self.rules.solid_actors
            && self.obstacles_to(to).next().is_some()
            && self.obstacles_to(to).all(|(tile, it)| it == Obstacle::Actors && tile != end)
    }

    /// Whether `tile` is one step from `other`, with no wall's corner between them.
    pub(crate) fn are_neighbours(&self, tile: Tile, other: Tile) -> bool {
        let is_free = |x, y| !self.terrain().is_blocked(Tile::new(x, y));
        tile.x.abs_diff(other.x).max(tile.y.abs_diff(other.y)) <= 1
            && is_free(tile.x, other.y)
            && is_free(other.x, tile.y)
    }
}
