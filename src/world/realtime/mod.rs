//! The driver that ticks by the clock, with a thread for each worker. Workers share no lock and wait
//! only by parking.

mod worker;
mod workers;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};

use self::workers::{Clock, WorkerSlot, Workers};
use super::framer::Framer;
use crate::base::error::{Error, Result};
use crate::engine::shard::{Env, OutletQueue, Report, Shard, Sleepers};
use crate::sync::Shared;
use crate::wire::Batch;

/// Stands in for the clock and the workers, so that a simulation or a model can run the shards' phases
/// in any order.
#[cfg(any(feature = "cli", loom))]
pub(crate) struct ManualDriver {
    #[cfg_attr(loom, allow(dead_code))]
    env: Arc<Env>,
    workers: Arc<Workers>,
    inbox: crate::sync::primitives::Receiver<Box<Shard>>,
}

#[cfg(any(feature = "cli", loom))]
impl ManualDriver {
    pub(crate) fn set_tick(&self, tick: u64) -> crate::engine::shard::Moment {
        self.workers.clock.set.iter().for_each(|set| set.set(tick));
        self.workers.clock.now()
    }

    /// Where the worker with this index keeps its shards while they sleep.
    #[cfg(feature = "cli")]
    pub(crate) fn sleepers(&self, worker: usize) -> Sleepers<Box<Shard>> {
        Sleepers::new(&self.env, worker)
    }

    /// The shards of the maps that were opened since the last call.
    pub(crate) fn take_shards(&self) -> impl Iterator<Item = Box<Shard>> {
        std::iter::from_fn(|| self.inbox.try_recv().ok())
    }
}

/// What only the original world has.
struct Owned {
    threads: Vec<JoinHandle<()>>,
    frames: OutletQueue,
    last_awaited: u64,
    has_reported_loss: bool,
}

pub(super) struct RealTime {
    workers: Arc<Workers>,
    owned: Option<Owned>,
}

impl RealTime {
    fn new(env: &Env, workers: Arc<Workers>) -> Result<RealTime> {
        let frames = env.outlets.open(Box::new(|| ()))?;
        Ok(RealTime {
            workers,
            owned: Some(Owned {
                threads: Vec::new(),
                frames,
                last_awaited: 0,
                has_reported_loss: false,
            }),
        })
    }

    pub(super) fn start(env: &Arc<Env>, count: usize, rebalance: bool) -> Result<RealTime> {
        let tick_ms = env.settings.tick_ms.into();
        let (workers, inboxes) = Workers::new(Clock::new(tick_ms, None), count);
        let mut driver = RealTime::new(env, workers)?;
        for (index, (inbox, framer)) in
            inboxes.into_iter().zip(Framer::for_workers(count)).enumerate()
        {
            let sleepers = Sleepers::new(env, index);
            driver.spawn(format!("nearcast-shard-{index}"), index, move |workers| {
                worker::work(workers, index, inbox, sleepers, framer);
            })?;
        }
        if rebalance && count > 1 {
            let env = Arc::clone(env);
            driver.spawn("nearcast-balance".into(), count, move |workers| {
                worker::balance(workers, &env)
            })?;
        }
        Ok(driver)
    }

    /// The same driver with no thread and no clock: whoever holds the [`ManualDriver`] is both.
    #[cfg(any(feature = "cli", loom))]
    pub(super) fn by_hand(env: &Arc<Env>) -> Result<(RealTime, ManualDriver)> {
        let (tick_ms, set) = (env.settings.tick_ms.into(), Some(Default::default()));
        let (workers, mut inboxes) = Workers::new(Clock::new(tick_ms, set), 1);
        let manual = ManualDriver {
            env: Arc::clone(env),
            workers: Arc::clone(&workers),
            inbox: inboxes.remove(0),
        };
        Ok((RealTime::new(env, workers)?, manual))
    }

    fn spawn(
        &mut self,
        name: String,
        sleeper: usize,
        work: impl FnOnce(&Workers) + Send + 'static,
    ) -> Result<()> {
        let workers = Arc::clone(&self.workers);
        let spawned = thread::Builder::new().name(name).spawn(move || {
            workers.alarm.enlist(sleeper);
            workers.guard(|| work(&workers));
        });
        let handle = spawned.map_err(Error::no_thread)?;
        if let Some(owned) = &mut self.owned {
            owned.threads.push(handle);
        }
        Ok(())
    }

    pub(super) fn share(&self) -> RealTime {
        RealTime { workers: Arc::clone(&self.workers), owned: None }
    }

    /// For a world that has had no map yet: `tick` is the one under way, unless a later one is.
    pub(super) fn skip_to(&self, tick: u64) {
        self.workers.clock.skip_to(tick);
    }

    #[cfg(feature = "cluster")]
    pub(super) fn skip_to_ms(&self, ms: u64) {
        self.workers.clock.skip_to_ms(ms);
    }

    pub(super) fn begun_tick(&self) -> u64 {
        self.workers.clock.now().tick
    }

    #[cfg(feature = "net")]
    pub(super) fn micros(&self) -> u64 {
        let clock = &self.workers.clock;
        let tick = clock.now().tick;
        1000 * tick * clock.tick_ms + clock.start_of(tick).elapsed().as_micros() as u64
    }

    pub(super) fn finished_tick(&self) -> u64 {
        self.workers.finished_tick()
    }

    #[inline]
    pub(super) fn check_running(&self) -> Result<()> {
        if !self.workers.is_stopping() {
            return Ok(());
        }
        let shut_down = || Error::Stopped { cause: "it was shut down".into() };
        Err(self.workers.failure.get().cloned().unwrap_or_else(shut_down))
    }

    /// Whether `add` can hand out one map's shards.
    pub(super) fn check_room(&self) -> Result<()> {
        self.check_running()?;
        self.workers.slots.iter().all(WorkerSlot::has_room).then_some(()).ok_or(Error::Busy)
    }

    /// Gives a map's strips to consecutive workers, from the one that has the fewest shards.
    pub(super) fn add(&mut self, shards: Vec<Shard>) {
        let slots = &self.workers.slots;
        let first = (0..slots.len()).min_by_key(|&it| slots[it].shards.load(Relaxed)).unwrap_or(0);
        for (index, shard) in (first..).zip(shards) {
            let index = index % slots.len();
            shard.strip().worker.set(index as u64);
            slots[index].shards.fetch_add(1, Relaxed);
            // There is room, so this fails only if the worker has ended, and the world with it.
            let _ = slots[index].inbox.try_send(Box::new(shard));
            self.workers.alarm.wake(index);
        }
    }

    pub(super) fn await_tick(
        &mut self,
        env: &Env,
        batches: &mut Vec<Shared<Batch>>,
        read: impl FnMut(&mut Report),
    ) -> Result<()> {
        let (Some(owned), Some(reports)) = (&mut self.owned, &env.reports) else {
            return Err(Error::Invalid("only the original world has ticks, not a clone".into()));
        };
        let workers = &*self.workers;
        if workers.clock.set.is_none() {
            workers.await_finished(owned.last_awaited + 1);
        }
        owned.last_awaited = workers.finished_tick().max(owned.last_awaited + 1);
        if !workers.is_stopping() {
            // Never twice running, or a queue that stays full would never be read again.
            let count = if owned.has_reported_loss { 0 } else { reports.take_lost() };
            owned.has_reported_loss = count > 0;
            if count > 0 {
                return Err(Error::EventsLost { count });
            }
            reports.read_all(read);
            batches.extend(std::iter::from_fn(|| owned.frames.try_recv()));
        }
        self.check_running()
    }

    /// Does nothing for a clone.
    pub(super) fn stop(&mut self) -> Result<()> {
        if let Some(owned) = self.owned.take() {
            self.workers.alarm.stop();
            for thread in owned.threads {
                let _ = thread.join();
            }
        }
        self.workers.failure.get().cloned().map_or(Ok(()), Err)
    }
}

impl Drop for RealTime {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
