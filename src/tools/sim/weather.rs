//! Makes up a run from a seed: the world, who is late in each tick, and who runs when.

use fastrand::Rng;

use super::arena::Arena;
use super::schedule::{Line, Setup, Simulation};
use super::{Fault, Tally};

const ROUNDS: usize = 4;
const TICKS_A_ROUND: usize = 30;

/// How rough one round is: each is a chance in a hundred.
#[derive(Clone, Copy)]
struct Weather {
    /// That a shard falls behind, in a tick.
    lateness: u32,
    /// That the thief of one of a shard's jobs stalls, in a tick.
    theft: u32,
    /// That a command comes between two phases.
    meddling: u32,
    /// That seams move, in a tick.
    quakes: u32,
    /// That an entity gets a command, in a tick.
    activity: u32,
}

/// Runs one world from its first spawn to the closing of its maps. The same seed does the same.
pub(crate) fn simulate(seed: u64) -> Result<Tally, Fault> {
    let (_, mut simulation) = Simulation::from_seed(seed)?;
    simulation.guard(Simulation::play)
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Simulation {
    pub(super) fn from_seed(seed: u64) -> Result<(Setup, Simulation), Fault> {
        let mut rng = Rng::with_seed(seed);
        let ids = pick(&mut rng, &[3, 8, 8, 20, 20, 48, 72]);
        let count = if ids > 48 { 1 } else { rng.usize(1..4) };
        let arena = |_| {
            let views =
                [([64, 64], [1, 1]), ([64, 64], [2, 2]), ([16, 16], [7, 5]), ([48, 24], [1, 4])];
            let (block, radius) = pick(&mut rng, &views);
            Arena {
                tiles: [rng.u16(7..14), rng.u16(10..24)],
                block,
                radius,
                margin: pick(&mut rng, &[0, 0, 0, 8, 20]),
                shards: rng.usize(1..6),
                queue: pick(&mut rng, &[2, 8, 256, 256]),
                is_safe: rng.u8(..3) == 0,
                has_wall: rng.u8(..4) == 0,
                has_poses: rng.bool(),
            }
        };
        let maps = (0..count).map(arena).collect();
        // A frame with a checksum is made another way than one without.
        let (players, checksum_every) = (rng.usize(1..=ids.min(10)), pick(&mut rng, &[1, 1, 3]));
        let setup = Setup { players, ids, checksum_every, has_jobs: seed % 2 == 1, maps };
        Simulation::new(&setup, rng).map(|simulation| (setup, simulation))
    }

    /// Runs `body`, and adds the tick to its fault. A panic is a fault too.
    pub(super) fn guard<T>(
        &mut self,
        body: impl FnOnce(&mut Simulation) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| body(self)));
        let outcome = outcome.unwrap_or_else(|_| Err("a shard panicked".into()));
        outcome.map_err(|fault| format!("tick {}: {fault}", self.now.tick).into())
    }

    pub(super) fn play(&mut self) -> Result<Tally, Fault> {
        for round in 0..ROUNDS {
            let rng = &mut self.game.rng;
            let weather = Weather {
                lateness: pick(rng, &[0, 3, 10, 40]),
                theft: pick(rng, &[0, 5, 30]),
                meddling: pick(rng, &[0, 0, 20, 60]),
                quakes: pick(rng, &[0, 5, 20, 100]),
                activity: pick(rng, &[5, 20, 60, 150]),
            };
            (0..TICKS_A_ROUND).try_for_each(|_| self.play_tick(weather))?;
            // Half of the worlds are closed in the thick of it.
            if round + 1 < ROUNDS || self.game.rng.bool() {
                self.perform(Line::Rest)?;
            }
        }
        let mut tally = self.game.coverage();
        self.game.tally = Tally::default();
        self.perform(Line::Close)?;
        tally.add(&self.game.tally);
        Ok(tally)
    }

    fn happens(&mut self, chance: u32) -> bool {
        self.game.rng.u32(..100) < chance
    }

    fn play_tick(&mut self, weather: Weather) -> Result<(), Fault> {
        for index in 0..self.runners.len() {
            if self.runners[index].back_at <= self.now.tick + 1 && self.happens(weather.lateness) {
                let longest = pick(&mut self.game.rng, &[1, 2, 4, 16]);
                let (runner, ticks) = (&self.runners[index], self.game.rng.u8(1..=longest));
                self.perform(Line::Late { map: runner.map, shard: runner.strip, ticks })?;
            }
            if self.happens(weather.theft) {
                let (runner, rng) = (&self.runners[index], &mut self.game.rng);
                let (job, ticks) = (rng.u8(..3), pick(rng, &[1, 2, 3, 8]));
                self.perform(Line::Steal { map: runner.map, shard: runner.strip, job, ticks })?;
            }
        }
        for _ in 0..self.game.roles.len() as u32 * weather.activity / 20 + 1 {
            if self.happens(20) {
                self.meddle()?;
            }
        }
        if self.happens(weather.quakes) {
            let map = self.game.rng.usize(..self.game.maps.len());
            self.command(|game| game.move_seams(map, 2))?;
        }
        // Who runs before the shards meet, and who after.
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (index, runner) in self.runners.iter().enumerate() {
            let (is_late, rng) = (runner.back_at > self.now.tick + 1, &mut self.game.rng);
            let mut steps = |most| if is_late { rng.usize(..=most) * rng.usize(..2) } else { most };
            before.extend(std::iter::repeat_n(index, steps(3)));
            after.extend(std::iter::repeat_n(index, steps(if is_late { 4 } else { 1 })));
        }
        self.interleave(before, weather)?;
        self.interleave(after, weather)?;
        self.perform(Line::Tick)
    }

    fn interleave(&mut self, mut steps: Vec<usize>, weather: Weather) -> Result<(), Fault> {
        self.game.rng.shuffle(&mut steps);
        for index in steps {
            if self.happens(weather.meddling) {
                self.meddle()?;
            }
            let (runner, phase) = (&self.runners[index], self.next_phase(index));
            self.perform(Line::Run { map: runner.map, shard: runner.strip, phase })?;
        }
        Ok(())
    }

    fn meddle(&mut self) -> Result<(), Fault> {
        let ids = self.game.roles.len();
        if self.game.rng.u32(..20 * ids as u32) == 0 {
            return self.perform(Line::Save);
        }
        if self.happens(6) {
            let id = self.game.rng.usize(..ids);
            return self.perform(Line::Echo { id });
        }
        self.command(|game| game.play(ids))
    }
}
