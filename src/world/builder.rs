//! A world's settings.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use super::handle::{Driver, World};
use super::realtime::RealTime;
use super::stepped::Stepped;
use crate::base::error::{Error, Result, within_limit};
use crate::base::limits;
use crate::engine::shard::{Env, JobSize, Reports, Settings};

/// A map that is only slow, with a step every few ticks, keeps its buffers.
const QUIET_TICKS: u64 = 8;
/// The workers that a simulation or a model may play.
#[cfg(any(feature = "cli", loom))]
const WORKERS_BY_HAND: usize = if cfg!(loom) { 2 } else { 32 };

/// Sets up a [`World`]. End with [`stepped`](Self::stepped) or [`real_time`](Self::real_time).
#[derive(Clone, Debug)]
#[must_use]
pub struct WorldBuilder {
    shards: usize,
    threads: Option<usize>,
    tick: Duration,
    rebalance: bool,
    event_limit: usize,
    checksum_every: u32,
    frames: bool,
    jobs: Option<JobSize>,
}

impl World {
    /// The settings for a new world.
    pub fn builder() -> WorldBuilder {
        WorldBuilder::new()
    }
}

impl Default for WorldBuilder {
    fn default() -> WorldBuilder {
        WorldBuilder::new()
    }
}

impl WorldBuilder {
    fn new() -> WorldBuilder {
        WorldBuilder {
            shards: 1,
            threads: None,
            tick: Duration::from_millis(50),
            rebalance: true,
            event_limit: 1 << 20,
            checksum_every: 100,
            frames: false,
            jobs: None,
        }
    }

    /// Into how many strips a big map is cut: 1 by default, 255 at most.
    pub fn shards(self, shards: usize) -> WorldBuilder {
        WorldBuilder { shards, ..self }
    }

    /// The threads that run shards. By default, one for each shard; when stepped, no more than
    /// there are cores, and the caller's is one of them. One with nothing to do helps to make the
    /// others' frames, so a crowd can use more threads than its map has shards.
    pub fn threads(self, threads: usize) -> WorldBuilder {
        WorldBuilder { threads: Some(threads), ..self }
    }

    /// A tick's length in whole milliseconds: 50 by default, 10,000 at most.
    pub fn tick(self, tick: Duration) -> WorldBuilder {
        WorldBuilder { tick, ..self }
    }

    /// Whether seams, and small maps between workers, move by themselves. On by default.
    pub fn rebalance(self, rebalance: bool) -> WorldBuilder {
        WorldBuilder { rebalance, ..self }
    }

    /// In real time, how many unread events are kept before [`Error::EventsLost`]: 1,048,576 by
    /// default. Every 64 bytes of a client's message count as one more.
    pub fn event_limit(self, event_limit: usize) -> WorldBuilder {
        WorldBuilder { event_limit, ..self }
    }

    /// About one frame in this many carries a checksum of the view: 100 by default, 0 for none.
    pub fn checksum_every(self, frames: u32) -> WorldBuilder {
        WorldBuilder { checksum_every: frames, ..self }
    }

    /// In real time, whether [`World::frames`] has frames for the players that no server has
    /// taken. Off by default. A stepped world always has them.
    pub fn frames(self, frames: bool) -> WorldBuilder {
        WorldBuilder { frames, ..self }
    }

    /// Cuts frames into jobs of this size, whatever the threads.
    #[cfg(any(feature = "cli", loom))]
    pub(crate) fn jobs(self, size: JobSize) -> WorldBuilder {
        WorldBuilder { jobs: Some(size), ..self }
    }

    /// A world that advances when [`World::tick`] is called, and is deterministic.
    pub fn stepped(self) -> Result<World> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = self.threads.unwrap_or(self.shards.min(cores));
        let env = Arc::new(Env::new(self.settings(true, threads)?, None, 1));
        let driver = Stepped::new(&env, threads, self.rebalance)?;
        Ok(World::new(env, self.shards, Driver::Stepped(Box::new(driver))))
    }

    /// A world that ticks by the clock, on threads of its own.
    pub fn real_time(self) -> Result<World> {
        let reports = Some(Reports::new(self.event_limit));
        let workers = self.threads.unwrap_or(self.shards);
        let env = Arc::new(Env::new(self.settings(self.frames, workers)?, reports, workers));
        let driver = RealTime::start(&env, workers, self.rebalance)?;
        Ok(World::new(env, self.shards, Driver::RealTime(driver)))
    }

    /// A real-time world whose clock and shards are the caller's to run.
    #[cfg(any(feature = "cli", loom))]
    pub(crate) fn by_hand(self) -> Result<(World, super::ManualDriver)> {
        let reports = Some(Reports::new(self.event_limit));
        // So that short runs have maps fall asleep.
        let settings = Settings { quiet_ticks: 1, ..self.settings(true, 1)? };
        let env = Arc::new(Env::new(settings, reports, WORKERS_BY_HAND));
        let (driver, manual) = RealTime::by_hand(&env)?;
        Ok((World::new(env, self.shards, Driver::RealTime(driver)), manual))
    }

    fn settings(&self, frames_for_game: bool, threads: usize) -> Result<Settings> {
        let tick_ms = self.tick.as_millis();
        if self.shards == 0 || threads == 0 {
            return Err(Error::Invalid("a world needs at least one shard and one thread".into()));
        }
        // Rounding would give the game another rate than it asked for, in silence.
        if tick_ms == 0 || !self.tick.subsec_nanos().is_multiple_of(1_000_000) {
            let text = format!("a tick lasts whole milliseconds, at least 1, not {:?}", self.tick);
            return Err(Error::Invalid(text));
        }
        within_limit("the number of shards", self.shards, limits::SHARDS)?;
        within_limit("the number of threads", threads, limits::SHARDS)?;
        let tick_ms = u32::try_from(tick_ms).unwrap_or(u32::MAX);
        within_limit("a tick's length in ms", tick_ms as usize, limits::TICK_MS)?;
        Ok(Settings {
            tick_ms,
            checksum_every: self.checksum_every,
            frames_for_game,
            quiet_ticks: QUIET_TICKS,
            jobs: self.jobs.unwrap_or(JobSize::for_workers(threads)),
        })
    }
}
