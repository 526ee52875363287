//! Following a path, one straight step at a time.

use super::planner::{Effort, Planner, Route};
use super::way::{Obstacle, Way};
use crate::base::geom::{Pos, Tile};

/// The tiles of its route that a walker looks over for actors and safe zones, beyond its next step.
const LOOK_AHEAD: usize = 16;
/// The open tiles in a row after which a detour joins the route again.
const CLEARANCE: usize = 3;
/// The tiles of its route that a detour may replace.
const LONGEST_BYPASS: usize = 64;

/// The rest of an entity's way.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trip {
    pub(crate) target: Option<Pos>,
    /// The last one first. Where actors are in the way they end short of the target, and the rest is
    /// planned from there.
    pub(crate) waypoints: Vec<Pos>,
    /// Whether the route has been looked over since it was planned.
    pub(crate) is_surveyed: bool,
}

/// What a walker does on one beat.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Progress {
    /// A step to this point, which passes this many waypoints.
    Step(Pos, usize),
    /// It stands next to the target's tile, which is taken.
    Beside,
    Blocked(Obstacle),
    /// It needs a search that the ration does not cover.
    Postponed,
}

/// A stretch of the route with an obstacle on it.
struct Bypass {
    obstacle: Obstacle,
    end: Tile,
    /// The waypoints that are still to come at `end`.
    waypoints_left: usize,
}

impl Trip {
    pub(crate) fn target(&self) -> Option<Pos> {
        self.target
    }

    pub(crate) fn end(&mut self) {
        self.target = None;
        self.waypoints.clear();
    }

    /// For a map that may have shrunk: ends it if its target is off the map, and plans anew if its way is.
    pub(crate) fn keep_within(&mut self, is_on_map: impl Fn(Pos) -> bool) {
        self.target.take_if(|target| !is_on_map(*target));
        if self.target.is_none() || !self.waypoints.iter().all(|&it| is_on_map(it)) {
            self.waypoints.clear();
        }
    }

    /// The waypoints in the order walked.
    pub(crate) fn into_waypoints(mut self) -> Vec<Pos> {
        self.waypoints.reverse();
        self.waypoints
    }

    /// Heads straight for `to` if no wall is in the way, and searches otherwise.
    pub(crate) fn plan(
        &mut self,
        planner: &mut Planner,
        way: &Way<'_>,
        to: Pos,
        effort: Effort,
    ) -> Route {
        if !way.has_no_wall_to(to) {
            return self.search(planner, way, to, effort);
        }
        self.waypoints.clear();
        self.waypoints.push(to);
        (self.target, self.is_surveyed) = (Some(to), false);
        Route::Found
    }

    pub(crate) fn search(
        &mut self,
        planner: &mut Planner,
        way: &Way<'_>,
        to: Pos,
        effort: Effort,
    ) -> Route {
        let route = planner.search(way.terrain(), (way.from, to), effort, &mut self.waypoints);
        (self.target, self.is_surveyed) = ((route != Route::None).then_some(to), false);
        route
    }

    /// Works out the next step of at most `stride` px, and plans anew if the way has closed.
    pub(crate) fn advance(
        &mut self,
        planner: &mut Planner,
        way: &Way<'_>,
        stride: f64,
        effort: Effort,
    ) -> Progress {
        let Some(target) = self.target else { return Progress::Blocked(Obstacle::Ground) };
        let past_walls = |trip: &Trip| trip.next_step(way, stride, Way::has_no_wall_to);
        let mut route = Route::Found;
        if self.waypoints.is_empty() {
            route = self.plan(planner, way, target, effort);
        }
        let mut step = past_walls(self);
        // A door may have closed, or rounding has brought a straight line too near a wall.
        if step.is_none() && route == Route::Found {
            route = self.search(planner, way, target, effort);
            step = past_walls(self);
        }
        match step {
            Some((to, passed)) if way.has_only_walls() => Progress::Step(to, passed),
            Some(step) => self.dodge(planner, way, stride, step),
            None if route == Route::Postponed => Progress::Postponed,
            None => Progress::Blocked(Obstacle::Ground),
        }
    }

    /// Takes `step` if no actor or safe zone is in the way, and goes round them otherwise.
    fn dodge(
        &mut self,
        planner: &mut Planner,
        way: &Way<'_>,
        stride: f64,
        (to, passed): (Pos, usize),
    ) -> Progress {
        // A new route is looked over at once. A chaser plans on every beat, and would otherwise turn
        // back towards the obstacle after each step round it.
        let was_surveyed = std::mem::replace(&mut self.is_surveyed, true);
        if was_surveyed && way.is_open_to(to) {
            return Progress::Step(to, passed);
        }
        let look_ahead = LOOK_AHEAD + way.terrain().tiles_on(way.from, to).count();
        if let Some(bypass) = self.bypass(way, look_ahead) {
            let is_found = planner.detours.find(way, bypass.end, &mut planner.tiles);
            if !is_found && bypass.obstacle == Obstacle::Ground {
                return Progress::Blocked(Obstacle::Ground);
            }
            if planner.tiles.is_empty() {
                self.is_surveyed = false;
                let is_last = self.target.map(|it| way.terrain().tile_of(it)) == Some(bypass.end);
                return match is_found && is_last {
                    true => Progress::Beside,
                    false if way.can_hop_to(to) => Progress::Step(to, passed),
                    false => Progress::Blocked(Obstacle::Actors),
                };
            }
            let rejoins = planner.tiles[0] == bypass.end;
            self.waypoints.truncate(if rejoins { bypass.waypoints_left } else { 0 });
            self.waypoints.extend(planner.tiles.iter().map(|&tile| way.terrain().centre(tile)));
            if self.waypoints.last().is_some_and(|&first| !way.is_open_to(first)) {
                self.waypoints.push(way.terrain().centre(way.start()));
            }
            self.waypoints.dedup();
        }
        match self.next_step(way, stride, Way::is_open_to) {
            Some((to, passed)) => Progress::Step(to, passed),
            // Rounding has bent the step onto a tile beside the route.
            None => {
                self.waypoints.push(way.terrain().centre(way.start()));
                let step = self.next_step(way, stride, Way::is_open_to);
                self.waypoints.pop();
                step.filter(|&(to, _)| to != way.from)
                    .map_or(Progress::Blocked(Obstacle::Actors), |(to, _)| Progress::Step(to, 0))
            }
        }
    }

    /// The first stretch with an obstacle, if one begins within `look_ahead` tiles.
    fn bypass(&self, way: &Way<'_>, look_ahead: usize) -> Option<Bypass> {
        let mut at = way.from;
        let mut tiles = self.waypoints.iter().enumerate().rev().flat_map(|(index, &waypoint)| {
            let leg = way.terrain().tiles_on(std::mem::replace(&mut at, waypoint), waypoint);
            leg.skip(1).map(move |tile| (tile, index + 1))
        });
        let mut bypass = tiles.by_ref().take(look_ahead).find_map(|(end, waypoints_left)| {
            Some(Bypass { obstacle: way.obstacle_on(end)?, end, waypoints_left })
        })?;
        let mut open = 0;
        for (end, waypoints_left) in tiles.take(LONGEST_BYPASS) {
            bypass = Bypass { end, waypoints_left, ..bypass };
            open = if way.obstacle_on(end).is_none() { open + 1 } else { 0 };
            if open == CLEARANCE {
                break;
            }
        }
        Some(bypass)
    }

    /// The farthest point within `stride` along the way that a straight step reaches, and how many
    /// waypoints that passes. None if the way is blocked.
    fn next_step<'a>(
        &self,
        way: &Way<'a>,
        mut stride: f64,
        reaches: impl Fn(&Way<'a>, Pos) -> bool,
    ) -> Option<(Pos, usize)> {
        let (mut at, mut best) = (way.from, None);
        for (passed, &waypoint) in self.waypoints.iter().rev().enumerate() {
            let distance = way.rules.distance(at, waypoint);
            let share = (stride / distance).min(1.0);
            let part = |from: i32, to: i32| from + (f64::from(to - from) * share).round() as i32;
            at = Pos::new(part(at.x, waypoint.x), part(at.y, waypoint.y));
            if !reaches(way, at) {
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

    /// Takes note of a step to `to`, and says whether it ends the trip.
    pub(crate) fn pass(&mut self, to: Pos, waypoints: usize) -> bool {
        self.waypoints.truncate(self.waypoints.len() - waypoints);
        self.target.take_if(|target| *target == to && self.waypoints.is_empty()).is_some()
    }
}
