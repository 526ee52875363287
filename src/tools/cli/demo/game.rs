//! The part of the demo that a real game would write: what follows from the world's events.

use std::time::{Duration, Instant};

use super::fair::Fair;
use crate::{Entity, Event, Hazard, Kind, Map, MapId, MapOptions, Rect, World};

/// Where the fire walls go up in turn, in tiles: on a bridge, in the woods, in the ruins' gate.
const FIRES: [(i32, i32, u32, u32); 4] =
    [(99, 59, 2, 3), (38, 24, 18, 2), (116, 89, 2, 4), (118, 52, 2, 14)];
const FIRE_EVERY: Duration = Duration::from_secs(5);
const FIRE_LASTS: Duration = Duration::from_secs(14);

pub(super) struct Game {
    map: Map,
    pub(super) meadow: MapId,
    fair: Fair,
    rng: fastrand::Rng,
    next_fire: Instant,
    fires: usize,
    bots: u32,
    joined: u32,
    pub(super) monsters: u64,
    pub(super) bound: u64,
    pub(super) burnt: u64,
    pub(super) portal_trips: u64,
}

impl Game {
    pub(super) fn open(world: &mut World, bots: u32, walls_hide: bool) -> crate::Result<Game> {
        let (map, cave) = (Map::demo(), Map::demo_cave());
        // Small blocks, so that a window is a good deal smaller than the map and seams move finely.
        let options = MapOptions::new().sight(crate::Sight::new((192, 192), (3, 2))).populate(true);
        let options = options.walls_hide(walls_hide);
        let meadow = world.open_map(&map, options.clone())?;
        world.open_map(&cave, options.shards(1))?;
        let areas = map.spawn_areas().iter().chain(cave.spawn_areas());
        Ok(Game {
            monsters: areas.map(|area| u64::from(area.count())).sum(),
            map,
            meadow,
            fair: Fair::new(meadow),
            rng: fastrand::Rng::new(),
            next_fire: Instant::now(),
            fires: 0,
            bots,
            joined: 0,
            bound: 0,
            burnt: 0,
            portal_trips: 0,
        })
    }

    pub(super) fn play(&mut self, world: &mut World, events: Vec<Event>) {
        let timed = [self.light_fire(world), self.fair.tick(world, &self.map)];
        let outcomes = events.into_iter().map(|event| self.follow(world, event));
        // An entity may have left since its event, which is no fault.
        for refusal in outcomes.chain(timed).filter_map(Result::err) {
            tracing::debug!("{refusal}");
        }
    }

    fn follow(&mut self, world: &mut World, event: Event) -> crate::Result<()> {
        match event {
            Event::Joined { entity } => return self.welcome(world, entity),
            Event::SafeZoneBound { .. } => self.bound += 1,
            Event::Portal { .. } => self.portal_trips += 1,
            Event::HazardHit { entity, .. } => {
                self.burnt += 1;
                let kind = world.query(self.meadow)?.get(entity).map(|found| found.kind());
                match kind {
                    Some(Kind::Monster) => world.kill(entity)?,
                    Some(Kind::Player) => world.recall(entity)?,
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Bots walk at random, so some start where there is something to walk into, and some follow
    /// the fair. People, who come after them, start in the town.
    fn welcome(&mut self, world: &mut World, player: Entity) -> crate::Result<()> {
        self.joined = self.joined.saturating_add(1);
        let town = self.map.regions().iter().find(|it| it.is_safe()).map(|it| it.bounds());
        let start = match self.joined % 20 {
            _ if self.joined > self.bots => town,
            1 => self.map.portals().first().map(|portal| {
                let Rect { x, y, width, height } = portal.area();
                Rect::new(x - 64, y, 64, height.max(width))
            }),
            2..=6 => town,
            7..=16 => {
                self.fair.invite(player);
                None
            }
            _ => None,
        };
        let spot = start.and_then(|area| self.map.terrain().free_spot(&mut self.rng, Some(area)));
        spot.map_or(Ok(()), |spot| world.teleport(player, spot))
    }

    fn light_fire(&mut self, world: &mut World) -> crate::Result<()> {
        if Instant::now() < self.next_fire {
            return Ok(());
        }
        self.fires += 1;
        self.next_fire = Instant::now() + FIRE_EVERY;
        let ((x, y, width, height), (tile, _)) =
            (FIRES[self.fires % FIRES.len()], self.map.tile_size());
        let rect = Rect::new(x * tile as i32, y * tile as i32, width * tile, height * tile);
        let fire = Hazard::new("fire wall", rect, FIRE_LASTS, Duration::from_secs(1));
        world.add_hazard(self.meadow, fire).map(drop)
    }
}
