//! Plays the clock and the workers, as a schedule's lines tell it to.
//!
//! Any list of lines is a schedule that real workers could have: what the lines leave open is done in
//! the plain order when the tick ends.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::arena::Arena;
use super::game::Game;
use super::saves::Cut;
use super::{Fault, ensure};
use crate::engine::shard::{Job, JobSize, Moment, Shard, Sleepers};
use crate::engine::view::Composer;
use crate::sync::Owner;
use crate::world::{ManualDriver, World};

/// The ticks in which a world that is left alone must have applied every command.
const PATIENCE: usize = 200;

/// What a shard does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    ReadClock,
    Begin,
    Publish,
    Finish,
}

/// The world that a run plays in.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Setup {
    /// The lowest of the ids.
    pub(super) players: usize,
    pub(super) ids: usize,
    pub(super) checksum_every: u32,
    /// Whether frames are cut into jobs.
    #[serde(default)]
    pub(super) has_jobs: bool,
    pub(super) maps: Vec<Arena>,
}

/// A line of a script that is no op of the world's.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Line {
    Sim(Setup),
    /// From the next tick that begins, the shard does only what `run` lines make it do.
    Late {
        map: usize,
        shard: u8,
        ticks: u8,
    },
    /// The shard goes on until it has done this phase.
    Run {
        map: usize,
        shard: u8,
        phase: Phase,
    },
    /// The thief of this one of the shard's next jobs sends its frames, and then stalls.
    Steal {
        map: usize,
        shard: u8,
        job: u8,
        ticks: u8,
    },
    Echo {
        id: usize,
    },
    /// Starts a save, unless one is under way.
    Save,
    /// The shards that are on time finish the tick.
    Tick,
    Rest,
    Close,
}

pub(super) struct Runner {
    /// Its one shard is in one of these two.
    awake: Vec<Box<Shard>>,
    sleepers: Sleepers<Box<Shard>>,
    worker: usize,
    owner: Owner,
    pub(super) map: usize,
    pub(super) strip: u8,
    phase: Phase,
    /// The time that it last read, which may be long past.
    now: Moment,
    /// The first tick in which it is on time again.
    pub(super) back_at: u64,
    /// The viewers that it has to bring up to date, as far as that is certain.
    viewers: Vec<usize>,
    composer: Composer,
    /// Which of its next jobs is stolen, and for how many ticks.
    theft: Option<(u8, u8)>,
    /// Each with the tick in which it comes back.
    stolen: Vec<(u64, Box<Job>)>,
}

/// The tick that is under way.
struct Tick {
    /// A bit for each runner that is late.
    late: u32,
    /// One for each that has a job overdue, which holds up changes of map and the reuse of ids.
    robbed: u32,
    /// For each id, its last fact from before the tick. None once the shards have met.
    due: Option<Vec<u64>>,
    /// No shard is late, and no command has come between two phases.
    is_calm: bool,
}

pub(super) struct Simulation {
    pub(super) game: Game,
    manual: ManualDriver,
    pub(super) now: Moment,
    pub(super) runners: Vec<Runner>,
    tick: Option<Tick>,
    /// A bit for each runner that was late in the last tick.
    were_late: u32,
    was_calm: bool,
    /// For each id, a bit for each runner that may have had it since it was last known to be current.
    keepers: Vec<u32>,
    cut: Option<Cut>,
}

impl Simulation {
    pub(super) fn new(setup: &Setup, rng: Rng) -> Result<Simulation, Fault> {
        let Setup { players, ids, checksum_every, has_jobs, ref maps } = *setup;
        let shards = maps.iter().fold(0, |all, it| it.shards.saturating_add(all));
        ensure!((1..=32).contains(&shards), "a simulation takes 1 to 32 shards in all");
        ensure!(
            players <= ids && ids <= 1000,
            "a simulation takes up to 1,000 ids, the players among them"
        );
        ensure!(maps.iter().all(|it| it.tiles[0] >= 3), "a map must be at least 3 tiles wide");
        let jobs = if has_jobs { JobSize::TINY } else { JobSize::for_workers(1) };
        let (world, manual) =
            World::builder().checksum_every(checksum_every).jobs(jobs).by_hand()?;
        let (mut game, now) = (Game::new(world, maps, (players, ids), rng)?, manual.set_tick(0));
        game.insists_on_checksums = checksum_every == 1;
        let runner = |(worker, shard): (usize, Box<Shard>)| Runner {
            owner: shard.owner(),
            map: shard.owner().map.into(),
            strip: shard.owner().strip,
            awake: vec![shard],
            sleepers: manual.sleepers(worker),
            worker,
            phase: Phase::ReadClock,
            now,
            back_at: 0,
            viewers: Vec::new(),
            composer: Composer::default(),
            theft: None,
            stolen: Vec::new(),
        };
        let (runners, keepers) =
            (manual.take_shards().enumerate().map(runner).collect(), vec![0; ids]);
        Ok(Simulation {
            game,
            manual,
            now,
            runners,
            tick: None,
            were_late: 0,
            was_calm: true,
            keepers,
            cut: None,
        })
    }

    pub(super) fn perform(&mut self, line: Line) -> Result<(), Fault> {
        if let Some(script) = &mut self.game.script {
            script.push(serde_json::to_string(&line)?);
        }
        let index =
            |map, strip| self.runners.iter().position(|it| (it.map, it.strip) == (map, strip));
        match line {
            Line::Sim(_) => Ok(()),
            Line::Late { map, shard, ticks } => {
                if let Some(index) = index(map, shard) {
                    self.runners[index].back_at = self.now.tick + 1 + u64::from(ticks);
                    self.game.tally.stalls += 1;
                }
                Ok(())
            }
            Line::Run { map, shard, phase } => {
                index(map, shard).map_or(Ok(()), |it| self.run(it, phase))
            }
            Line::Steal { map, shard, job, ticks } => {
                if let Some(index) = index(map, shard) {
                    self.runners[index].theft = Some((job, ticks));
                }
                Ok(())
            }
            Line::Echo { id } => self.command(|game| game.echo(id)),
            Line::Save => {
                self.check_save()?;
                self.cut = Cut::make(&mut self.game)?.or(self.cut.take());
                Ok(())
            }
            Line::Tick => self.end_tick(),
            Line::Rest => self.come_to_rest(),
            Line::Close => self.close(),
        }
    }

    fn check_save(&mut self) -> Result<(), Fault> {
        let Some(cut) = self.cut.take_if(|cut| cut.is_ready()) else { return Ok(()) };
        self.game.tally.saves += 1;
        cut.check()
    }

    /// Lets the game give commands, which may come between two phases.
    pub(super) fn command(
        &mut self,
        give: impl FnOnce(&mut Game) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.tick.iter_mut().for_each(|tick| tick.is_calm = false);
        give(&mut self.game)
    }

    /// Moves the clock on, unless a tick is under way, and returns a bit for each runner that is late.
    /// One that is back first ends its old tick.
    fn begin_tick(&mut self) -> Result<u32, Fault> {
        if let Some(tick) = &self.tick {
            return Ok(tick.late);
        }
        self.now = self.manual.set_tick(self.now.tick + 1);
        self.game.tally.ticks += 1;
        let (mut late, mut robbed) = (0, 0);
        for index in 0..self.runners.len() {
            robbed |= u32::from(self.runners[index].return_jobs(self.now.tick)) << index;
            let is_late = self.runners[index].back_at > self.now.tick;
            late |= u32::from(is_late) << index;
            while !is_late && self.runners[index].phase != Phase::ReadClock {
                self.step(index)?;
            }
        }
        let due = Some(self.game.tracks.iter().map(|track| track.last().number).collect());
        self.tick = Some(Tick { late, robbed, due, is_calm: late | robbed == 0 });
        Ok(late)
    }

    /// One that is back from a stall ends its old tick by itself, before the next begins.
    pub(super) fn next_phase(&self, index: usize) -> Phase {
        let runner = &self.runners[index];
        let starts_afresh = self.tick.is_none() && runner.back_at <= self.now.tick + 1;
        if starts_afresh { Phase::ReadClock } else { runner.phase }
    }

    fn run(&mut self, index: usize, until: Phase) -> Result<(), Fault> {
        let is_late = self.begin_tick()? & 1 << index != 0;
        if !is_late && until == Phase::Finish {
            self.meet()?;
        }
        loop {
            let phase = self.runners[index].phase;
            if !is_late && phase > until {
                return Ok(());
            }
            self.step(index)?;
            // One that is asleep, or has finished this tick, gets no further.
            if phase == until || self.runners[index].phase == phase {
                return Ok(());
            }
        }
    }

    /// Those on time meet: all publish before any finishes. The late ones cut in anywhere.
    fn meet(&mut self) -> Result<(), Fault> {
        let Some(tick) = &mut self.tick else { return Ok(()) };
        let (Some(due), late, is_calm) = (tick.due.take(), tick.late, tick.is_calm) else {
            return Ok(());
        };
        let robbed = tick.robbed;
        self.run_all(!late, Phase::Publish)?;
        self.fall_due(&due, late | robbed | self.were_late, is_calm && self.was_calm);
        Ok(())
    }

    fn run_all(&mut self, runners: u32, until: Phase) -> Result<(), Fault> {
        let mut chosen = (0..self.runners.len()).filter(|index| runners & 1 << index != 0);
        chosen.try_for_each(|index| self.run(index, until))
    }

    fn end_tick(&mut self) -> Result<(), Fault> {
        let late = self.begin_tick()?;
        self.meet()?;
        self.run_all(!late, Phase::Finish)?;
        let tick = self.tick.take();
        self.were_late = late | tick.as_ref().map_or(0, |it| it.robbed);
        self.was_calm = tick.is_some_and(|it| it.is_calm);
        Ok(())
    }

    fn come_to_rest(&mut self) -> Result<(), Fault> {
        self.runners.iter_mut().for_each(|runner| runner.theft = None);
        self.end_tick()?;
        let stall = self.runners.iter().map(|it| it.back_at.saturating_sub(self.now.tick)).max();
        let mut ticks = 0..PATIENCE + stall.unwrap_or(0) as usize;
        while !self.was_calm || self.game.tracks.iter().any(|track| !track.is_settled()) {
            ensure!(
                ticks.next().is_some(),
                "the world does not come to rest; {:?}",
                self.game.outcomes
            );
            self.end_tick()?;
        }
        for ticks in 1.. {
            self.end_tick()?;
            if !self.game.is_catching_up(ticks) {
                break;
            }
        }
        self.check_save()?;
        self.game.check_at_rest(self.now.tick)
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
            let Runner { stolen, awake, .. } = &self.runners[index];
            let is_overdue = |it| !stolen.is_empty() && awake[0].is_overdue(it);
            let is_here = |&id: &usize| {
                self.keepers[id] == 1 << index
                    && !self.game.roles[id].entity.is_some_and(is_overdue)
            };
            self.runners[index].viewers = (0..self.keepers.len()).filter(is_here).collect();
        }
        if self.runners[index].advance(self.now) != Phase::Finish {
            return Ok(());
        }
        self.game.tally.sleeps += u64::from(self.runners[index].awake.is_empty());
        // No one has published since these frames were made, so a query shows what they must show.
        self.game.observe(self.runners[index].map, |_| 0)?;
        self.game.forget_before(0);
        self.game.collect()?;
        let viewers = std::mem::take(&mut self.runners[index].viewers);
        self.game.check_views(&viewers, false)
    }

    /// Whatever was under way, closed maps must leave no entity, id or shard behind.
    fn close(&mut self) -> Result<(), Fault> {
        self.cut.iter_mut().for_each(Cut::note_closing);
        for number in 0..self.game.maps.len() {
            self.game.close_map(number)?;
            let index = (number + self.now.tick as usize) % self.runners.len();
            self.runners[index].advance(self.now);
        }
        for _ in 0..200 {
            self.now = self.manual.set_tick(self.now.tick + 1);
            for runner in &mut self.runners {
                runner.return_jobs(self.now.tick);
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
        self.check_save()?;
        ensure!(self.cut.is_none(), "a save never ends");
        self.game.check_ids_are_free()
    }
}

impl Runner {
    /// Sends home the jobs that are due, and says whether its shard has yet to take any in.
    fn return_jobs(&mut self, tick: u64) -> bool {
        self.stolen.extract_if(.., |it| it.0 <= tick).for_each(|(_, job)| job.go_home(0));
        self.awake.first().is_some_and(|shard| shard.has_overdue_jobs())
    }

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
                let mut jobs = Vec::new();
                shard.make_frames(&mut self.composer, &mut |job| jobs.push(job));
                jobs.iter_mut().rev().for_each(|job| job.run(&mut self.composer));
                if let Some((index, ticks)) = self.theft.take_if(|_| !jobs.is_empty()) {
                    let job = jobs.remove(usize::from(index) % jobs.len());
                    self.stolen.push((clock.tick + u64::from(ticks), job));
                }
                jobs.into_iter().for_each(|job| job.go_home(0));
                shard.end_tick();
                self.composer.tidy(self.now.tick);
                if shard.may_sleep(self.worker) {
                    self.sleepers.put(self.awake.remove(0));
                }
                Phase::ReadClock
            }
        };
        std::mem::replace(&mut self.phase, next)
    }
}
