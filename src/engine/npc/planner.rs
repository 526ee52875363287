//! Finding routes, and rationing the work that it takes.

use super::detour::Detours;
use crate::base::geom::{Pos, Tile};
use crate::base::limits;
use crate::map::{Pathfinder, Search, Terrain};

/// How much work a search may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    /// A behaviour's, which may search five times a second.
    Brief,
    /// The game's, out of what is left of the tick's ration.
    Rationed,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Found,
    None,
    /// The ration did not cover the search.
    Postponed,
}

#[derive(Default)]
pub(crate) struct Planner {
    finder: Pathfinder,
    pub(super) detours: Detours,
    pub(super) tiles: Vec<Tile>,
    /// The work left for the game's searches in this tick. None for no limit.
    pub(crate) ration: Option<u32>,
}

impl Planner {
    /// Replaces `waypoints` with a way round the walls, the last one first. It goes by tile centres,
    /// where no rounding can make a step touch a wall.
    pub(super) fn search(
        &mut self,
        terrain: &Terrain,
        (from, to): (Pos, Pos),
        effort: Effort,
        waypoints: &mut Vec<Pos>,
    ) -> Route {
        waypoints.clear();
        if !terrain.contains(to) {
            return Route::None;
        }
        let ration = self.ration.as_mut().filter(|_| effort == Effort::Rationed);
        let budget = match (&ration, effort) {
            (Some(left), _) => **left,
            (None, Effort::Brief) => limits::BEHAVIOUR_PATH_BUDGET,
            (None, _) => limits::PATH_BUDGET,
        };
        let (start, goal) = (terrain.tile_of(from), terrain.tile_of(to));
        let search = self.finder.find(terrain, start, goal, budget, &mut self.tiles);
        if let Some(left) = ration {
            *left = left.saturating_sub(self.finder.work());
            if search == Search::OverBudget {
                return Route::Postponed;
            }
        }
        if !matches!(search, Search::Found { .. }) {
            return Route::None;
        }
        waypoints.push(to);
        waypoints.extend(self.tiles.iter().rev().chain([&start]).map(|&tile| terrain.centre(tile)));
        waypoints.dedup();
        Route::Found
    }
}
