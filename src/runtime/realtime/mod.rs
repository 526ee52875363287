//! The driver that ticks by the clock, with a thread for each worker. Workers share no lock and wait
//! only by parking.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::balance::{self, SeamBalancer, WorkerBalancer};
use crate::error::{Error, Result};
use crate::handoff::{Alarm, Shared};
use crate::metrics::Gauge;
use crate::shard::{Env, Moment, OutletQueue, Report, Shard};
use crate::sync::{self, AtomicU64, Ordering, Receiver, Sender};
use crate::wire::Batch;

/// The shards that may be on their way to a worker. The last half is kept for one map's opening.
const INBOX: usize = 1024;
/// How often a wait for other threads is checked, should no one end it.
const POLL: Duration = Duration::from_millis(1);

struct Clock {
    start: Instant,
    tick_ms: u64,
    /// The tick, if it is set by hand.
    set: Option<Gauge>,
}

impl Clock {
    fn now(&self) -> Moment {
        let elapsed = || self.start.elapsed().as_millis() as u64;
        let ms = self.set.as_ref().map_or_else(elapsed, |tick| tick.get() * self.tick_ms);
        Moment { tick: ms / self.tick_ms, ms }
    }

    fn start_of(&self, tick: u64) -> Instant {
        self.start + Duration::from_millis(tick * self.tick_ms)
    }

    fn middle_of(&self, tick: u64) -> Instant {
        self.start_of(tick) + Duration::from_micros(500 * self.tick_ms)
    }
}

struct WorkerLink {
    inbox: Sender<Box<Shard>>,
    finished: CachePadded<AtomicU64>,
}

impl WorkerLink {
    fn has_room(&self) -> bool {
        self.inbox.len() < INBOX / 2
    }
}

/// What the workers and every clone of the world share.
struct Host {
    clock: Clock,
    workers: Box<[WorkerLink]>,
    /// Wakes the workers by their index, and after them the balancer.
    alarm: Alarm,
    failure: OnceLock<Error>,
}

impl Host {
    fn new(clock: Clock, workers: usize) -> (Arc<Host>, Vec<Receiver<Box<Shard>>>) {
        let link = |_| {
            let (inbox, receiver) = sync::bounded(INBOX);
            (WorkerLink { inbox, finished: CachePadded::new(AtomicU64::new(0)) }, receiver)
        };
        let (links, inboxes): (Vec<_>, Vec<_>) = (0..workers).map(link).unzip();
        let (alarm, failure) = (Alarm::new(workers + 1), OnceLock::new());
        (Arc::new(Host { clock, workers: links.into(), alarm, failure }), inboxes)
    }

    fn is_stopping(&self) -> bool {
        self.alarm.is_stopping()
    }

    /// A stalled worker holds this back by less than a tick.
    fn finished_tick(&self) -> u64 {
        let tick = self.clock.now().tick;
        let is_done = self.workers.iter().all(|it| it.finished.load(Ordering::Acquire) >= tick);
        if is_done { tick } else { tick.saturating_sub(1) }
    }

    fn await_finished(&self, tick: u64) {
        let mut pause = POLL / 8;
        thread::sleep(self.clock.start_of(tick).saturating_duration_since(Instant::now()));
        while self.finished_tick() < tick && !self.is_stopping() {
            thread::sleep(pause);
            pause = (2 * pause).min(POLL);
        }
    }

    /// Runs a thread's work, and stops the world if it panics.
    fn guard(&self, work: impl FnOnce()) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
            let error = self.failure.get_or_init(|| Error::panicked(&*panic));
            tracing::error!("{error}");
            self.alarm.stop();
        }
    }
}

struct Worker<'a> {
    host: &'a Host,
    index: usize,
    inbox: Receiver<Box<Shard>>,
    shards: Vec<Box<Shard>>,
    /// The shards that have published this tick but not finished it, and the time that took.
    waiting: Vec<(usize, Duration)>,
}

impl Worker<'_> {
    fn run(&mut self) {
        let host = self.host;
        while !host.is_stopping() {
            while let Ok(shard) = self.inbox.try_recv() {
                // Those that other workers wait for go first.
                let is_awaited = shard.site().strips.len() > 1;
                self.shards.insert(if is_awaited { 0 } else { self.shards.len() }, shard);
            }
            // Always the clock's tick: those that were missed are not made up for.
            let now = host.clock.now();
            self.publish_all(now);
            self.finish_all(now.tick);
            host.workers[self.index].finished.store(now.tick, Ordering::Release);
            self.let_go();
            let next = host.clock.start_of(now.tick + 1);
            host.alarm.sleep(next.saturating_duration_since(Instant::now()));
        }
    }

    fn publish_all(&mut self, now: Moment) {
        let due =
            self.shards.iter_mut().enumerate().filter(|(_, it)| it.finished_tick() < now.tick);
        let mut start = Instant::now();
        for (index, shard) in due {
            shard.begin(now);
            shard.publish();
            if shard.site().strips.len() > 1 && shard.is_met() {
                let others = shard.site().strips.iter().map(|strip| strip.worker.get() as usize);
                others.filter(|&it| it != self.index).for_each(|it| self.host.alarm.wake(it));
            }
            let end = Instant::now();
            self.waiting.push((index, end - std::mem::replace(&mut start, end)));
        }
    }

    fn finish_all(&mut self, tick: u64) {
        let deadline = self.host.clock.middle_of(tick);
        while !self.waiting.is_empty() {
            let mut start = Instant::now();
            let is_over = start >= deadline || self.host.is_stopping();
            self.waiting.retain(|&(index, so_far)| {
                let shard = &mut self.shards[index];
                if !is_over && !shard.is_met() {
                    return true;
                }
                shard.finish();
                let end = Instant::now();
                let nanos = (so_far + (end - std::mem::replace(&mut start, end))).as_nanos() as u64;
                shard.gauges().tick_nanos.set(nanos);
                shard.gauges().busy_nanos.add(nanos);
                false
            });
            if !self.waiting.is_empty() {
                self.host.alarm.sleep(deadline.saturating_duration_since(Instant::now()).min(POLL));
            }
        }
    }

    /// Drops the shards of closed maps, and passes on those that the balancer wants elsewhere.
    fn let_go(&mut self) {
        for index in (0..self.shards.len()).rev() {
            let wanted = self.shards[index].strip().worker.get() as usize;
            let other = &self.host.workers[wanted];
            if self.shards[index].is_done() {
                self.shards.remove(index);
            } else if wanted != self.index && other.has_room() {
                match other.inbox.try_send(self.shards.remove(index)) {
                    Ok(()) => self.host.alarm.wake(wanted),
                    Err(refused) => self.shards.insert(index, refused.into_inner()),
                }
            }
        }
    }
}

fn balance(host: &Host, env: &Env) {
    let (mut seams, mut workers) = (SeamBalancer::default(), WorkerBalancer::default());
    let period = Duration::from_millis(balance::TICKS * host.clock.tick_ms);
    while !host.is_stopping() {
        host.alarm.sleep(period);
        let (atlas, tick) = (env.atlas.load(), host.clock.now().tick);
        let is_on_time = |it: &WorkerLink| it.finished.load(Ordering::Acquire) + 2 >= tick;
        seams.run(&atlas);
        workers.run(&atlas, host.workers.iter().map(is_on_time), period);
    }
}

/// Stands in for the clock and the workers, so that a simulation or a model can run the shards' phases
/// in any order.
#[cfg(any(feature = "cli", loom))]
pub(crate) struct Crank {
    host: Arc<Host>,
    inbox: Receiver<Box<Shard>>,
}

#[cfg(any(feature = "cli", loom))]
impl Crank {
    pub(crate) fn set_tick(&self, tick: u64) -> Moment {
        self.host.clock.set.iter().for_each(|set| set.set(tick));
        self.host.clock.now()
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
    host: Arc<Host>,
    owned: Option<Owned>,
}

impl RealTime {
    fn new(env: &Env, host: Arc<Host>) -> Result<RealTime> {
        let frames = env.outlets.open(Box::new(|| ()))?;
        Ok(RealTime {
            host,
            owned: Some(Owned {
                threads: Vec::new(),
                frames,
                last_awaited: 0,
                has_reported_loss: false,
            }),
        })
    }

    pub(super) fn start(env: &Arc<Env>, workers: usize, rebalance: bool) -> Result<RealTime> {
        let tick_ms = env.settings.tick_ms.into();
        let (host, inboxes) =
            Host::new(Clock { start: Instant::now(), tick_ms, set: None }, workers);
        let mut driver = RealTime::new(env, host)?;
        for (index, inbox) in inboxes.into_iter().enumerate() {
            driver.spawn(format!("nearcast-shard-{index}"), index, move |host| {
                Worker { host, index, inbox, shards: Vec::new(), waiting: Vec::new() }.run();
            })?;
        }
        if rebalance && workers > 1 {
            let env = Arc::clone(env);
            driver.spawn("nearcast-balance".into(), workers, move |host| balance(host, &env))?;
        }
        Ok(driver)
    }

    /// The same driver with no thread and no clock: whoever holds the [`Crank`] is both.
    #[cfg(any(feature = "cli", loom))]
    pub(super) fn by_hand(env: &Arc<Env>) -> Result<(RealTime, Crank)> {
        let (tick_ms, set) = (env.settings.tick_ms.into(), Some(Gauge::default()));
        let (host, mut inboxes) = Host::new(Clock { start: Instant::now(), tick_ms, set }, 1);
        let crank = Crank { host: Arc::clone(&host), inbox: inboxes.remove(0) };
        Ok((RealTime::new(env, host)?, crank))
    }

    fn spawn(
        &mut self,
        name: String,
        sleeper: usize,
        work: impl FnOnce(&Host) + Send + 'static,
    ) -> Result<()> {
        let host = Arc::clone(&self.host);
        let spawned = thread::Builder::new().name(name).spawn(move || {
            host.alarm.enlist(sleeper);
            host.guard(|| work(&host));
        });
        let handle = spawned.map_err(Error::no_thread)?;
        if let Some(owned) = &mut self.owned {
            owned.threads.push(handle);
        }
        Ok(())
    }

    pub(super) fn share(&self) -> RealTime {
        RealTime { host: Arc::clone(&self.host), owned: None }
    }

    pub(super) fn begun_tick(&self) -> u64 {
        self.host.clock.now().tick
    }

    pub(super) fn finished_tick(&self) -> u64 {
        self.host.finished_tick()
    }

    #[inline]
    pub(super) fn check_running(&self) -> Result<()> {
        if !self.host.is_stopping() {
            return Ok(());
        }
        let shut_down = || Error::Stopped { cause: "it was shut down".into() };
        Err(self.host.failure.get().cloned().unwrap_or_else(shut_down))
    }

    /// Whether `add` can hand out one map's shards.
    pub(super) fn check_room(&self) -> Result<()> {
        self.check_running()?;
        self.host.workers.iter().all(WorkerLink::has_room).then_some(()).ok_or(Error::Busy)
    }

    /// Gives a map's strips to consecutive workers, from the one that has the fewest shards.
    pub(super) fn add(&mut self, env: &Env, shards: Vec<Shard>) {
        let (workers, new) = (&self.host.workers, shards[0].site().id);
        let mut counts = vec![0; workers.len()];
        for site in env.atlas.load().open_sites().filter(|site| site.id != new) {
            site.strips.iter().for_each(|strip| counts[strip.worker.get() as usize] += 1);
        }
        let first = (0..workers.len()).min_by_key(|&index| counts[index]).unwrap_or(0);
        for (index, shard) in (first..).zip(shards) {
            let index = index % workers.len();
            shard.strip().worker.set(index as u64);
            // There is room, so this fails only if the worker has ended, and the world with it.
            let _ = workers[index].inbox.try_send(Box::new(shard));
            self.host.alarm.wake(index);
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
        let host = &*self.host;
        if host.clock.set.is_none() {
            host.await_finished(owned.last_awaited + 1);
        }
        owned.last_awaited = host.finished_tick().max(owned.last_awaited + 1);
        if !host.is_stopping() {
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
            self.host.alarm.stop();
            for thread in owned.threads {
                let _ = thread.join();
            }
        }
        self.host.failure.get().cloned().map_or(Ok(()), Err)
    }
}

impl Drop for RealTime {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
