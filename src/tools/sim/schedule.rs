//! Plays the clock and the workers: decides who is late in each tick, and who runs when.

use fastrand::Rng;

use super::{Arena, Fault, Game, Tally, ensure};
use crate::engine::shard::{Moment, Shard, Sleepers};
use crate::sync::Owner;
use crate::world::{ManualDriver, World};

const ROUNDS: usize = 4;
const TICKS_A_ROUND: usize = 30;

/// What a shard does next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    ReadClock,
    Begin,
    Publish,
    Finish,
}

struct Runner {
    /// Its one shard is in one of these two.
    awake: Vec<Box<Shard>>,
    sleepers: Sleepers<Box<Shard>>,
    worker: usize,
    sleeps: u64,
    owner: Owner,
    map: usize,
    phase: Phase,
    /// The time that it last read, which may be long past.
    now: Moment,
    /// The first tick in which it is on time again.
    back_at: u64,
    /// The players that it has to make frames for, as far as that is certain.
    players: Vec<usize>,
}

/// How rough one round is: each is a chance in a hundred.
#[derive(Clone, Copy, Default)]
struct Weather {
    /// That a shard falls behind, in a tick.
    lateness: u32,
    /// That a command comes between two phases.
    meddling: u32,
    /// That seams move, in a tick.
    quakes: u32,
    /// That an entity gets a command, in a tick.
    activity: u32,
}

struct Simulation {
    game: Game,
    manual: ManualDriver,
    now: Moment,
    runners: Vec<Runner>,
    /// A bit for each runner that was late in the last tick.
    were_late: u32,
    was_calm: bool,
    /// For each id, a bit for each runner that may have had it since it was last known to be current.
    keepers: Vec<u32>,
}

/// Runs one world from its first spawn to the closing of its maps. The same seed does the same.
pub(crate) fn simulate(seed: u64) -> Result<Tally, Fault> {
    let mut simulation = Simulation::new(Rng::with_seed(seed))?;
    simulation.run().map_err(|fault| format!("tick {}: {fault}", simulation.now.tick).into())
}

impl Simulation {
    fn new(mut rng: Rng) -> Result<Simulation, Fault> {
        let arena = |rng: &mut Rng| Arena {
            columns: rng.i32(3..7),
            rows: rng.i32(5..12),
            radius: rng.i32(1..3),
            strips: rng.usize(1..6),
            queue: [2, 8, 256, 256][rng.usize(..4)],
        };
        let arenas: Vec<Arena> = (0..rng.usize(1..4)).map(|_| arena(&mut rng)).collect();
        let ids = [3, 8, 20, 48][rng.usize(..4)];
        let players = rng.usize(1..=ids.min(10));
        let (world, manual) = World::builder().checksum_every(rng.u32(1..4)).by_hand()?;
        let (game, now) = (Game::new(world, &arenas, (players, ids), rng)?, manual.set_tick(0));
        let runner = |(worker, shard): (usize, Box<Shard>)| Runner {
            owner: shard.owner(),
            map: usize::from(shard.owner().map),
            awake: vec![shard],
            sleepers: manual.sleepers(worker),
            worker,
            sleeps: 0,
            phase: Phase::ReadClock,
            now,
            back_at: 0,
            players: Vec::new(),
        };
        let runners = manual.take_shards().enumerate().map(runner).collect();
        Ok(Simulation {
            game,
            manual,
            now,
            runners,
            were_late: 0,
            was_calm: true,
            keepers: vec![0; ids],
        })
    }

    fn run(&mut self) -> Result<Tally, Fault> {
        for round in 0..ROUNDS {
            let mut pick = |chances: [u32; 4]| chances[self.game.rng.usize(..4)];
            let weather = Weather {
                lateness: pick([0, 3, 10, 40]),
                meddling: pick([0, 0, 20, 60]),
                quakes: pick([0, 5, 20, 100]),
                activity: pick([5, 20, 60, 150]),
            };
            (0..TICKS_A_ROUND).try_for_each(|_| self.tick(weather))?;
            // Half of the worlds are closed in the thick of it.
            if round + 1 < ROUNDS || self.game.rng.bool() {
                self.come_to_rest()?;
            }
        }
        let sleeps = self.runners.iter().map(|runner| runner.sleeps).sum();
        let tally = Tally { sleeps, ..self.game.coverage() };
        self.close()?;
        Ok(tally)
    }

    fn come_to_rest(&mut self) -> Result<(), Fault> {
        let is_moving = |it: &Simulation| {
            !it.was_calm || it.game.tracks.iter().any(|track| !track.is_settled())
        };
        while is_moving(self) {
            self.tick(Weather::default())?;
        }
        self.tick(Weather::default())?;
        self.game.check_at_rest()
    }

    fn happens(&mut self, chance: u32) -> bool {
        self.game.rng.u32(..100) < chance
    }

    fn tick(&mut self, weather: Weather) -> Result<(), Fault> {
        self.now = self.manual.set_tick(self.now.tick + 1);
        self.game.tally.ticks += 1;
        let (ids, late) = (self.keepers.len(), self.choose_late(weather)?);
        for _ in 0..ids as u32 * weather.activity / 20 + 1 {
            if weather.activity > 0 && self.happens(20) {
                self.game.play(ids)?;
            }
        }
        if self.happens(weather.quakes) {
            let map = self.game.rng.usize(..self.game.maps.len());
            self.game.move_seams(map, 2)?;
        }
        let due: Vec<u64> = self.game.tracks.iter().map(|track| track.last().number).collect();

        // Those on time meet: all publish before any finishes. The late ones cut in anywhere.
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for index in 0..self.runners.len() {
            let is_late = late & 1 << index != 0;
            let mut steps = |most| {
                if is_late { self.game.rng.usize(..=most) * self.game.rng.usize(..2) } else { most }
            };
            before.extend(std::iter::repeat_n(index, steps(3)));
            after.extend(std::iter::repeat_n(index, steps(if is_late { 4 } else { 1 })));
        }
        self.interleave(before, weather)?;
        let is_calm = late == 0 && weather.meddling == 0;
        self.fall_due(&due, late | self.were_late, is_calm && self.was_calm);
        self.interleave(after, weather)?;
        (self.were_late, self.was_calm) = (late, is_calm);
        Ok(())
    }

    /// Returns a bit for each runner that is late in this tick. One that is back ends its old tick.
    fn choose_late(&mut self, weather: Weather) -> Result<u32, Fault> {
        let mut late = 0;
        for index in 0..self.runners.len() {
            if self.runners[index].back_at <= self.now.tick && self.happens(weather.lateness) {
                let longest = [1, 2, 4, 16][self.game.rng.usize(..4)];
                self.runners[index].back_at = self.now.tick + self.game.rng.u64(1..=longest);
                self.game.tally.stalls += 1;
            }
            let is_late = self.runners[index].back_at > self.now.tick;
            late |= u32::from(is_late) << index;
            while !is_late && self.runners[index].phase != Phase::ReadClock {
                self.step(index)?;
            }
        }
        Ok(late)
    }

    fn interleave(&mut self, mut steps: Vec<usize>, weather: Weather) -> Result<(), Fault> {
        self.game.rng.shuffle(&mut steps);
        for index in steps {
            if self.happens(weather.meddling) {
                self.game.play(self.keepers.len())?;
            }
            self.step(index)?;
        }
        Ok(())
    }

    /// What was asked before this tick must show in it, unless a late shard had a hand in it.
    fn fall_due(&mut self, due: &[u64], late: u32, is_calm: bool) {
        self.note_keepers();
        for (id, track) in self.game.tracks.iter_mut().enumerate() {
            if is_calm || self.keepers[id] & late == 0 && !track.is_travelling() {
                track.advance(due[id]);
                self.keepers[id] = if track.is_travelling() { u32::MAX } else { 0 };
            }
        }
        self.note_keepers();
    }

    fn runner_of(&self, id: usize) -> Option<usize> {
        let owner = self.game.world.owner_of(self.game.roles[id].entity?)?;
        self.runners.iter().position(|runner| runner.owner == owner)
    }

    fn note_keepers(&mut self) {
        for id in 0..self.keepers.len() {
            let is_travelling = self.game.tracks[id].is_travelling();
            let keeper = self.runner_of(id).filter(|_| !is_travelling);
            self.keepers[id] |= keeper.map_or(u32::MAX, |index| 1 << index);
        }
    }

    fn step(&mut self, index: usize) -> Result<(), Fault> {
        if self.runners[index].phase == Phase::Publish {
            self.note_keepers();
            let is_here = |&id: &usize| self.keepers[id] == 1 << index;
            let players = (0..self.game.clients.len()).filter(is_here).collect();
            self.runners[index].players = players;
        }
        if self.runners[index].advance(self.now) != Phase::Finish {
            return Ok(());
        }
        // No one has published since these frames were made, so a query shows what they must show.
        self.game.observe(self.runners[index].map, |_| 0)?;
        self.game.forget_before(0);
        self.game.collect()?;
        let players = std::mem::take(&mut self.runners[index].players);
        players.into_iter().try_for_each(|id| self.game.check_view(id))
    }

    /// Whatever was under way, closed maps must leave no entity, id or shard behind.
    fn close(&mut self) -> Result<(), Fault> {
        for map in self.game.maps.clone() {
            self.game.world.close_map(map)?;
            let index = self.game.rng.usize(..self.runners.len());
            self.runners[index].advance(self.now);
        }
        for _ in 0..200 {
            self.now = self.manual.set_tick(self.now.tick + 1);
            for runner in &mut self.runners {
                // Enough to end an old tick and then run this one.
                for _ in 0..8 {
                    runner.advance(self.now);
                }
            }
            self.game.world.tick()?;
            self.runners
                .retain(|runner| !runner.awake.first().is_some_and(|shard| shard.is_done()));
        }
        ensure!(self.runners.is_empty(), "{} shards outlive their maps", self.runners.len());
        let held = (0..self.keepers.len() as u64).find(|&id| self.game.world.entity(id).is_some());
        ensure!(held.is_none(), "{held:?} outlives its map");
        Ok(())
    }
}

impl Runner {
    /// Runs its next phase, as a worker would, and says which that was.
    fn advance(&mut self, clock: Moment) -> Phase {
        if self.phase == Phase::ReadClock {
            self.sleepers.begin_tick(clock.tick, &mut self.awake);
        }
        let Some(shard) = self.awake.first_mut() else { return Phase::ReadClock };
        let next = match self.phase {
            Phase::ReadClock if shard.finished_tick() >= clock.tick => Phase::ReadClock,
            Phase::ReadClock => {
                self.now = clock;
                Phase::Begin
            }
            Phase::Begin => {
                shard.begin(self.now);
                Phase::Publish
            }
            Phase::Publish => {
                shard.publish();
                Phase::Finish
            }
            Phase::Finish => {
                shard.finish();
                if shard.may_sleep(self.worker) {
                    self.sleepers.put(self.awake.remove(0));
                    self.sleeps += 1;
                }
                Phase::ReadClock
            }
        };
        std::mem::replace(&mut self.phase, next)
    }
}
