//! Where one bot goes next, and which of its steps the server has yet to echo.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::tally::Tally;
use super::trail::Trail;
use super::trip::Trip;
use crate::base::entity::{Mode, Step};
use crate::base::geom::{Dir, Pos};
use crate::client::{MapInfo, Update, View};
use crate::map::Map;

/// A bot turns at one step in this many.
const TURN_ODDS: u8 = 16;
/// With this many steps unanswered a bot waits, as a player would.
const STEPS_IN_FLIGHT: usize = 64;

/// How bots walk. A stride is cut short to what the bot's speed allows.
#[derive(Clone, Copy, Debug)]
pub struct Gait {
    /// Pixels a step.
    pub stride: u32,
    /// Ticks from one step to the next.
    pub every: u32,
    /// The server measures straight lines, so a diagonal stride must be shorter.
    pub euclidean: bool,
}

impl Default for Gait {
    fn default() -> Gait {
        Gait { stride: 32, every: 4, euclidean: false }
    }
}

impl Gait {
    pub(super) fn period(self, map: &MapInfo) -> Duration {
        map.tick.saturating_mul(self.every).max(Duration::from_millis(1))
    }

    fn reach(self, dir: Dir, speed: u16, period: Duration) -> i32 {
        let allowed = u128::from(speed) * period.as_millis() / 1000;
        let reach =
            allowed.min(self.stride.into()).min(crate::base::limits::MAP_SIDE.into()) as i32;
        let is_diagonal = dir as u8 % 2 == 1;
        if self.euclidean && is_diagonal { reach * 70 / 99 } else { reach }
    }
}

pub(super) struct Walker {
    rng: fastrand::Rng,
    heading: Dir,
    /// The bot's own copy, with the doors that it has been told of.
    terrain: Option<Map>,
    /// The map and the reset number that the steps in flight were sent under.
    sent_under: Option<(String, u32)>,
    in_flight: VecDeque<(Pos, Instant)>,
    /// Its last step into a portal of this map. One to another host is echoed before it takes the bot.
    at_portal: Option<([Pos; 2], Instant)>,
    trail: Trail,
    /// None for a bot that only wanders.
    trip: Option<Trip>,
}

impl Walker {
    pub(super) fn new(seed: u64, seeks_portals: bool) -> Walker {
        let mut rng = fastrand::Rng::with_seed(seed);
        let heading = Dir::ALL[rng.usize(..8)];
        Walker {
            rng,
            heading,
            terrain: None,
            sent_under: None,
            in_flight: VecDeque::new(),
            at_portal: None,
            trail: Trail::default(),
            trip: seeks_portals.then(Trip::default),
        }
    }

    pub(super) fn knows_the_way(&self) -> bool {
        self.terrain.is_some()
    }

    /// The target of the last step, if the server has not answered it.
    pub(super) fn awaited(&self) -> Option<Pos> {
        self.in_flight.back().map(|(to, _)| *to)
    }

    pub(super) fn observe(
        &mut self,
        update: &Update,
        view: &View,
        maps: &[Map],
        tally: &mut Tally,
    ) {
        let (Some(map), Some(me)) = (view.map(), view.me()) else { return };
        if update.enter {
            let asked = self.in_flight.iter().map(|(to, _)| *to);
            let asked = self.at_portal.iter().flat_map(|it| it.0).chain(asked);
            self.trail.arrive((&map.name, me), asked, self.terrain.as_ref(), tally);
        }
        if update.enter || update.moves.iter().any(|told| told.id == me.id) {
            self.trail.stand(me.pos);
            // Two steps in one tick are echoed as one move, to the second's target.
            let answered = self.in_flight.iter().position(|(to, _)| *to == me.pos);
            for (_, sent) in self.in_flight.drain(..answered.map_or(0, |last| last + 1)) {
                tally.echoes.note(sent.elapsed());
            }
        }
        let (name, reset) = self.sent_under.get_or_insert_with(|| (map.name.clone(), view.reset()));
        if update.enter && *name != map.name {
            tally.counters.map_changes += 1;
            self.at_portal.take().into_iter().for_each(|it| tally.portals.note(it.1.elapsed()));
            name.clone_from(&map.name);
            self.in_flight.clear();
        }
        if std::mem::replace(reset, view.reset()) != view.reset() {
            self.in_flight.clear();
            self.trip.iter_mut().for_each(Trip::abandon);
        }
        if update.enter {
            self.trip.iter_mut().for_each(Trip::abandon);
            self.terrain = terrain_of(map, maps).cloned();
            if self.terrain.is_none() {
                let (name, (width, height)) = (&map.name, map.size);
                tally.problem(format_args!(
                    "bots stand still on {name:?} ({width} x {height} px); give its file with --map"
                ));
            }
        }
        if let Some(terrain) = &mut self.terrain {
            for (tile, blocked) in &update.tiles {
                // The view has checked that the tile is on a map of this size.
                let _ = terrain.set_blocked(*tile, *blocked);
            }
        }
    }

    /// A step that the server has no reason to refuse, if there is one.
    pub(super) fn step(&mut self, view: &View, gait: Gait) -> Option<Step> {
        let (terrain, period) = (self.terrain.as_ref()?, gait.period(view.map()?));
        let told = view.me()?.pos;
        let from = self.awaited().unwrap_or(told);
        if self.in_flight.len() >= STEPS_IN_FLIGHT && from != told {
            return None;
        }
        let reach = |dir| gait.reach(dir, view.speeds().walk, period);
        if let Some(trip) = &mut self.trip
            && let Some((dir, to)) = trip.step(terrain, from, reach, &mut self.rng)
        {
            return Some(self.send(dir, (from, to)));
        }
        let mut choices = Dir::ALL;
        self.rng.shuffle(&mut choices);
        let straight_on = (self.rng.u8(..TURN_ODDS) != 0).then_some(self.heading);
        let (dir, to) = straight_on.into_iter().chain(choices).find_map(|dir| {
            let ((dx, dy), reach) = (dir.offset(), reach(dir));
            let to = Pos::new(from.x + dx * reach, from.y + dy * reach);
            (to != from && terrain.can_walk(from, to)).then_some((dir, to))
        })?;
        Some(self.send(dir, (from, to)))
    }

    fn send(&mut self, dir: Dir, (from, to): (Pos, Pos)) -> Step {
        if let Some(map) = &self.terrain {
            let is_portal = |tile| super::trip::portals_on(map, tile).next().is_some();
            let mut tiles = map.terrain().tiles_on(from, to);
            if !tiles.next().is_some_and(is_portal) && tiles.any(is_portal) {
                self.at_portal = Some(([from, to], Instant::now()));
            }
        }
        self.heading = dir;
        self.in_flight.push_back((to, Instant::now()));
        Step::new(Mode::Walk, to).dir(dir)
    }
}

/// An instance goes by a name of its own, so the size decides and the name only breaks a tie.
fn terrain_of<'a>(info: &MapInfo, maps: &'a [Map]) -> Option<&'a Map> {
    maps.iter()
        .filter(|map| (map.width(), map.height()) == info.size && map.tile_size() == info.tile)
        .min_by_key(|map| map.name() != info.name)
}
