//! A fair that moves between the north and the south, so that the seams have a crowd to follow.

use std::time::{Duration, Instant};

use crate::{Entity, Map, MapId, Rect, Region, World};

const NAME: &str = "fair";
/// Where it is held in turn, in pixels: by the northern road, and by the southern one.
const GROUNDS: [Rect; 2] = [Rect::new(2304, 384, 640, 576), Rect::new(2112, 2880, 704, 576)];
const FIRST_AFTER: Duration = Duration::from_secs(3);
const STAYS: Duration = Duration::from_secs(15);
/// More would cost more than a demo should, since they all see each other.
const MOST_VISITORS: usize = 200;
const ARRIVALS_A_TICK: usize = 4;

pub(super) struct Fair {
    meadow: MapId,
    visitors: Vec<Entity>,
    /// The visitors that have yet to come to the present ground.
    awaited: Vec<Entity>,
    times_held: usize,
    next_move: Instant,
    rng: fastrand::Rng,
}

impl Fair {
    pub(super) fn new(meadow: MapId) -> Fair {
        Fair {
            meadow,
            visitors: Vec::new(),
            awaited: Vec::new(),
            times_held: 0,
            next_move: Instant::now() + FIRST_AFTER,
            rng: fastrand::Rng::new(),
        }
    }

    pub(super) fn invite(&mut self, bot: Entity) {
        if self.visitors.len() < MOST_VISITORS {
            self.visitors.push(bot);
            self.awaited.extend((self.times_held > 0).then_some(bot));
        }
    }

    /// Moves on when it is time, and brings a few more visitors over.
    pub(super) fn tick(&mut self, world: &mut World, map: &Map) -> crate::Result<()> {
        if Instant::now() >= self.next_move {
            self.move_on(world)?;
        }
        for bot in self.awaited.split_off(self.awaited.len().saturating_sub(ARRIVALS_A_TICK)) {
            let ground = self.ground();
            let spot = map.terrain().free_spot(&mut self.rng, Some(ground));
            if let Some(spot) = spot.filter(|_| world.map_of(bot) == Some(self.meadow)) {
                world.teleport(bot, spot)?;
            }
        }
        Ok(())
    }

    fn move_on(&mut self, world: &mut World) -> crate::Result<()> {
        self.next_move = Instant::now() + STAYS;
        if self.times_held > 0 {
            world.remove_region(self.meadow, NAME)?;
        }
        self.times_held += 1;
        self.awaited.clone_from(&self.visitors);
        world.add_region(self.meadow, Region::rect(NAME, self.ground()))
    }

    fn ground(&self) -> Rect {
        GROUNDS[self.times_held.saturating_sub(1) % GROUNDS.len()]
    }
}
