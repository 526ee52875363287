//! A bot's way to a portal.

use crate::base::geom::{Dir, Pos, Tile};
use crate::map::{Area, Map, Portal};

/// After a search that found no way, a bot wanders for this many steps.
const STEPS_BETWEEN_SEARCHES: u8 = 8;

#[derive(Default)]
pub(super) struct Trip {
    /// The centres of the tiles where it turns, the next one last.
    corners: Vec<Pos>,
    wanders_for: u8,
}

impl Trip {
    /// The bot is not where it thought.
    pub(super) fn abandon(&mut self) {
        *self = Trip::default();
    }

    /// The next step on the way, of at most `reach` on each axis. With none, the bot wanders.
    pub(super) fn step(
        &mut self,
        map: &Map,
        from: Pos,
        reach: impl Fn(Dir) -> i32,
        rng: &mut fastrand::Rng,
    ) -> Option<(Dir, Pos)> {
        if self.corners.is_empty() {
            self.plan(map, from, rng);
        }
        while self.corners.pop_if(|corner| *corner == from).is_some() {}
        let corner = *self.corners.last()?;
        let (dx, dy) = (corner.x - from.x, corner.y - from.y);
        let dir = Dir::ALL.into_iter().find(|dir| dir.offset() == (dx.signum(), dy.signum()))?;
        let length = dx.abs().max(dy.abs());
        let stride = reach(dir).min(length);
        let part = |whole: i32| (i64::from(whole) * i64::from(stride) / i64::from(length)) as i32;
        let to = Pos::new(from.x + part(dx), from.y + part(dy));
        if to == from || !map.can_walk(from, to) {
            self.corners.clear();
            return None;
        }
        Some((dir, to))
    }

    fn plan(&mut self, map: &Map, from: Pos, rng: &mut fastrand::Rng) {
        let start = map.tile_of(from);
        self.wanders_for = self.wanders_for.saturating_sub(1);
        // A portal takes only those who step onto it.
        if self.wanders_for > 0 || portals_on(map, start).next().is_some() {
            return;
        }
        let Some(area) = rng.choice(map.portals()).map(Portal::area) else { return };
        let goal = Pos::new(rng.i32(area.x..=area.last().x), rng.i32(area.y..=area.last().y));
        match map.path(start, map.tile_of(goal)) {
            Some(path) => {
                let tiles = path.waypoints().iter().rev().chain([&start]);
                self.corners.extend(tiles.map(|&tile| map.centre(tile)));
            }
            None => self.wanders_for = STEPS_BETWEEN_SEARCHES,
        }
    }
}

pub(super) fn portals_on(map: &Map, tile: Tile) -> impl Iterator<Item = &Portal> {
    map.portals().iter().filter(move |it| Area::Rect(it.area()).covers(tile, map.tile_size()))
}
