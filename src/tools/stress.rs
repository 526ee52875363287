//! The simulation's game and checks, on real threads and the real clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::base::limits;
use crate::engine::npc::{Behaviour, Mind};
use crate::engine::shard::{Instance, JobSize};
use crate::tools::sim::{Arena, Fault, Game, Tally, ensure};
use crate::world::World;

const PLAYERS: usize = 16;
/// The ids that get every kind of command, the players among them.
const CAST: usize = 160;
/// In the first half of a round, and in the second: with few under way, the checks are at their sharpest.
const COMMANDS_A_TICK: [usize; 2] = [40, 3];
const TICKS_A_ROUND: u64 = 300;
/// A shard that publishes nothing for this long has hung.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub(crate) seed: u64,
    pub(crate) shards: usize,
    pub(crate) tick: Duration,
    /// The entities that only teleport about the big map.
    pub(crate) swarm: usize,
    /// The seams sweep over the swarm, which seldom teleports. A migration then takes far less checking.
    pub(crate) sweeps: bool,
}

/// The next nap in microseconds, for whichever shard comes for it first; and the naps taken.
#[derive(Default)]
struct Naps {
    next: AtomicU64,
    taken: AtomicU64,
}

struct Napper(Arc<Naps>);

impl Behaviour for Napper {
    fn think(&mut self, _: &mut Mind<'_>) {
        let micros = self.0.next.swap(0, Relaxed);
        if micros > 0 {
            self.0.taken.fetch_add(1, Relaxed);
            std::thread::sleep(Duration::from_micros(micros));
        }
    }
}

pub(crate) struct Stress {
    game: Game,
    plan: Plan,
    instances: Vec<Arc<Instance>>,
    naps: Arc<Naps>,
    ticks_played: u64,
    /// Each shard's count of missed ticks at the last look.
    missed: Vec<u64>,
}

impl Stress {
    pub(crate) fn start(plan: Plan) -> Result<Stress, Fault> {
        let Plan { shards, swarm, .. } = plan;
        let arena = |tiles, block, radius, shards, queue| Arena {
            tiles,
            block,
            radius,
            margin: 0,
            shards,
            queue,
            is_safe: false,
            has_wall: false,
            has_poses: false,
        };
        let arenas = [
            arena([80, 12 * shards as u16], [64, 64], [1, 1], shards, 2 * swarm + 256),
            // Strips thinner than a view, small blocks, and queues that fill.
            arena([9, 16], [16, 16], [7, 9], shards.min(8), 8),
            Arena {
                margin: 12,
                is_safe: true,
                has_wall: true,
                has_poses: true,
                ..arena([9, 8], [64, 64], [1, 1], shards.min(2), 256)
            },
        ];
        let builder =
            World::builder().shards(shards).tick(plan.tick).checksum_every(1).jobs(JobSize::TINY);
        let (world, rng) = (builder.frames(true).real_time()?, Rng::with_seed(plan.seed));
        let mut game = Game::new(world, &arenas, (PLAYERS, CAST + swarm), rng)?;
        game.insists_on_checksums = true;
        let naps = Arc::new(Naps::default());
        let shared = Arc::clone(&naps);
        game.dress = Box::new(move |spawn| match spawn.id as usize {
            PLAYERS..CAST => spawn.behaviour(Napper(Arc::clone(&shared))),
            _ => spawn,
        });
        Ok(Stress {
            instances: game.instances(),
            game,
            plan,
            naps,
            ticks_played: 0,
            missed: Vec::new(),
        })
    }

    pub(crate) fn coverage(&self) -> Tally {
        let (ticks, stalls) = (self.game.world.now(), self.naps.taken.load(Relaxed));
        Tally { ticks, stalls, ..self.game.coverage() }
    }

    /// Gives one tick's commands, and checks what has come back. Now and then the world comes to rest.
    pub(crate) fn play(&mut self) -> Result<(), Fault> {
        let game = &mut self.game;
        let half = (2 * self.ticks_played / TICKS_A_ROUND % 2) as usize;
        (0..COMMANDS_A_TICK[half]).try_for_each(|_| game.play(CAST))?;
        game.chatter(CAST)?;
        // Seams that stay near have each shard soon reach the most memory that it will need.
        let (one_in, chance, reach) = if self.plan.sweeps { (64, 100, 4) } else { (4, 60, 1) };
        for id in CAST..CAST + self.plan.swarm {
            if game.rng.u8(..one_in) == 0 {
                game.scatter(id)?;
            }
        }
        for (map, chance, reach) in [(0, chance, reach), (1, 5, 4)] {
            if game.rng.u8(..100) < chance {
                game.move_seams(map, reach)?;
            }
        }
        if game.rng.u8(..25) == 0 {
            let longest = self.plan.tick.as_micros() as u64 * [1, 2, 4, 16][game.rng.usize(..4)];
            self.naps.next.store(game.rng.u64(longest / 2..=longest), Relaxed);
        }
        self.ticks_played += 1;
        if self.ticks_played.is_multiple_of(TICKS_A_ROUND) {
            self.rest()
        } else {
            self.listen().map(drop)
        }
    }

    /// Waits for a tick and checks it. Returns a tick before which every frame has been read.
    fn listen(&mut self) -> Result<u64, Fault> {
        let published = self.instances.iter().flat_map(|instance| instance.published_ticks());
        let oldest = published.min().unwrap_or(0);
        self.game.collect()?;
        for map in 0..self.instances.len() {
            let ids = if map == 0 { CAST + self.plan.swarm } else { CAST };
            // The clock is at most a tick ahead of the last finished one.
            self.game.observe_first(ids, map, |world| world.now() + 2)?;
        }
        self.game.forget_before(oldest.saturating_sub(1));
        self.excuse_long_stalls();
        let behind = self.game.world.now().saturating_sub(oldest);
        let patience = PATIENCE.as_millis() / self.plan.tick.as_millis();
        ensure!(u128::from(behind) < patience, "a shard has been silent since tick {oldest}");
        Ok(oldest)
    }

    /// A post waits only so long for a player, and a busy host can hold shards up for longer.
    fn excuse_long_stalls(&mut self) {
        let missed: Vec<u64> = self.game.world.stats().iter().map(|it| it.missed_ticks).collect();
        let longest = missed.iter().zip(&self.missed).map(|(now, before)| now - before).max();
        if longest > Some(limits::POST_TICKS / 4) {
            self.game.forgive_posts();
        }
        self.missed = missed;
    }

    /// Waits until every shard has run a whole tick that began after this call.
    fn lap(&mut self) -> Result<(), Fault> {
        let begun = self.game.world.now() + 1;
        while self.listen()? <= begun {}
        let published = self.game.world.now() + 1;
        while self.listen()? <= published {}
        Ok(())
    }

    /// Stops giving commands until all are applied, and then checks everything exactly.
    pub(crate) fn rest(&mut self) -> Result<(), Fault> {
        let mut laps = 0..PATIENCE.as_millis() / self.plan.tick.as_millis() / 4;
        while self.game.is_waiting() {
            ensure!(laps.next().is_some(), "a respawn or the end of a walk never came");
            self.lap()?;
        }
        // One lap to send a migrant, one to adopt it and publish, and one for all to read that.
        let laps = self.game.most_departures() + 3;
        (0..laps).try_for_each(|_| self.lap())?;
        self.game.settle();
        for laps in 0.. {
            if !self.game.is_catching_up(laps) {
                break;
            }
            self.lap()?;
        }
        let tick = self.game.world.now();
        self.lap()?;
        self.game.check_at_rest(tick)
    }

    /// Closes every map with commands under way. That must leave no entity or id behind.
    pub(crate) fn close(&mut self) -> Result<(), Fault> {
        (0..COMMANDS_A_TICK[0]).try_for_each(|_| self.game.play(CAST))?;
        self.game.move_seams(0, 4)?;
        let start = Instant::now();
        for map in 0..self.instances.len() {
            self.game.close_map(map)?;
            self.game.world.tick()?;
        }
        while !self.instances.iter().all(|instance| instance.is_retired()) {
            ensure!(start.elapsed() < PATIENCE, "an entity outlives its map");
            self.game.world.tick()?;
        }
        self.game.check_ids_are_free()
    }

    pub(crate) fn stop(self) -> Result<(), Fault> {
        Ok(self.game.world.shutdown()?)
    }
}
