//! Following a path, one straight step at a time.

use crate::base::geom::{Pos, Tile};
use crate::engine::movement::Rules;
use crate::map::{Pathfinder, Search, Terrain};

/// The rest of an entity's way.
#[derive(Debug, Default)]
pub(crate) struct Trip {
    /// The last one first.
    waypoints: Vec<Pos>,
}

#[derive(Default)]
pub(crate) struct Planner {
    finder: Pathfinder,
    tiles: Vec<Tile>,
}

impl Trip {
    pub(crate) fn target(&self) -> Option<Pos> {
        self.waypoints.first().copied()
    }

    pub(crate) fn end(&mut self) {
        self.waypoints.clear();
    }

    /// The waypoints in the order walked.
    pub(crate) fn into_waypoints(mut self) -> Vec<Pos> {
        self.waypoints.reverse();
        self.waypoints
    }

    /// Heads straight for `to` if nothing is in the way, and searches otherwise.
    pub(crate) fn plan(
        &mut self,
        planner: &mut Planner,
        (terrain, rules): (&Terrain, Rules),
        (from, to): (Pos, Pos),
        budget: u32,
    ) -> bool {
        if terrain.contains(to) && terrain.is_clear(from, to, rules.cut_corners) {
            self.waypoints.clear();
            self.waypoints.push(to);
            return true;
        }
        self.search(planner, terrain, (from, to), budget)
    }

    /// Goes by tile centres, where no rounding can make a step touch a wall.
    pub(crate) fn search(
        &mut self,
        planner: &mut Planner,
        terrain: &Terrain,
        (from, to): (Pos, Pos),
        budget: u32,
    ) -> bool {
        self.waypoints.clear();
        if !terrain.contains(to) {
            return false;
        }
        let (start, goal) = (terrain.tile_of(from), terrain.tile_of(to));
        let search = planner.finder.find(terrain, start, goal, budget, &mut planner.tiles);
        if !matches!(search, Search::Found { .. }) {
            return false;
        }
        let tiles = planner.tiles.iter().rev().chain([&start]);
        self.waypoints.push(to);
        self.waypoints.extend(tiles.map(|&tile| terrain.centre(tile)));
        self.waypoints.dedup();
        true
    }

    /// The farthest point within `stride` along the way that a straight step reaches, and how many
    /// waypoints that passes. None if the way is blocked.
    pub(crate) fn next_step(
        &self,
        (terrain, rules): (&Terrain, Rules),
        from: Pos,
        mut stride: f64,
    ) -> Option<(Pos, usize)> {
        let (mut at, mut best) = (from, None);
        for (passed, &waypoint) in self.waypoints.iter().rev().enumerate() {
            let distance = rules.distance(at, waypoint);
            let share = (stride / distance).min(1.0);
            let part = |from: i32, to: i32| from + (f64::from(to - from) * share).round() as i32;
            at = Pos::new(part(at.x, waypoint.x), part(at.y, waypoint.y));
            if !terrain.is_clear(from, at, rules.cut_corners) {
                break;
            }
            best = Some((at, passed + usize::from(at == waypoint)));
            stride -= distance;
            if stride <= 0.0 {
                break;
            }
        }
        best
    }

    pub(crate) fn pass(&mut self, waypoints: usize) {
        self.waypoints.truncate(self.waypoints.len() - waypoints);
    }
}
