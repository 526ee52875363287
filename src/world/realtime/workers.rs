//! What a real-time world's threads share: the clock, the way to each worker, and the stop.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use crate::base::error::Error;
use crate::engine::metrics::Gauge;
use crate::engine::shard::{Moment, Shard};
use crate::sync::Alarm;
use crate::sync::primitives::{self, AtomicU64, Ordering, Receiver, Sender};

/// The shards that may be on their way to a worker. The last half is kept for one map's opening.
const INBOX: usize = 1024;
/// How often a wait for the end of a tick is checked.
const POLL: Duration = Duration::from_millis(1);

pub(super) struct Clock {
    pub(super) start: Instant,
    pub(super) tick_ms: u64,
    /// The tick, if it is set by hand.
    pub(super) set: Option<Gauge>,
    /// The time that it has jumped over.
    skipped_ms: Gauge,
}

impl Clock {
    pub(super) fn new(tick_ms: u64, set: Option<Gauge>) -> Clock {
        Clock { start: Instant::now(), tick_ms, set, skipped_ms: Gauge::default() }
    }

    /// For a world that has had no map yet.
    pub(super) fn skip_to(&self, tick: u64) {
        let ticks = tick.saturating_sub(self.now().tick);
        match &self.set {
            Some(set) => set.add(ticks),
            None => self.skipped_ms.add(ticks * self.tick_ms),
        }
    }

    /// Likewise, to a moment within a tick.
    #[cfg(feature = "cluster")]
    pub(super) fn skip_to_ms(&self, ms: u64) {
        self.skipped_ms.add(ms.saturating_sub(self.now().ms));
    }

    pub(super) fn now(&self) -> Moment {
        let elapsed = || self.start.elapsed().as_millis() as u64 + self.skipped_ms.get();
        let ms = self.set.as_ref().map_or_else(elapsed, |tick| tick.get() * self.tick_ms);
        Moment { tick: ms / self.tick_ms, ms }
    }

    pub(super) fn start_of(&self, tick: u64) -> Instant {
        self.start
            + Duration::from_millis((tick * self.tick_ms).saturating_sub(self.skipped_ms.get()))
    }

    pub(super) fn tick_length(&self) -> Duration {
        Duration::from_millis(self.tick_ms)
    }

    pub(super) fn middle_of(&self, tick: u64) -> Instant {
        self.start_of(tick) + Duration::from_micros(500 * self.tick_ms)
    }
}

pub(super) struct WorkerSlot {
    pub(super) inbox: Sender<Box<Shard>>,
    /// How many it has, awake or asleep. It only advises where a new map goes.
    pub(super) shards: AtomicUsize,
    pub(super) finished: CachePadded<AtomicU64>,
    /// It is parked, and no one has woken it for a job. It only advises whom to wake.
    pub(super) is_idle: AtomicBool,
}

impl WorkerSlot {
    pub(super) fn has_room(&self) -> bool {
        self.inbox.len() < INBOX / 2
    }
}

/// What the workers and every clone of the world share.
pub(super) struct Workers {
    pub(super) clock: Clock,
    pub(super) slots: Box<[WorkerSlot]>,
    /// Wakes the workers by their index, and after them the balancer.
    pub(super) alarm: Alarm,
    pub(super) failure: OnceLock<Error>,
}

impl Workers {
    pub(super) fn new(clock: Clock, workers: usize) -> (Arc<Workers>, Vec<Receiver<Box<Shard>>>) {
        let slot = |_| {
            let (inbox, receiver) = primitives::bounded(INBOX);
            let finished = CachePadded::new(AtomicU64::new(0));
            (
                WorkerSlot { inbox, shards: AtomicUsize::new(0), finished, is_idle: false.into() },
                receiver,
            )
        };
        let (slots, inboxes): (Vec<_>, Vec<_>) = (0..workers).map(slot).unzip();
        let (alarm, failure) = (Alarm::new(workers + 1), OnceLock::new());
        (Arc::new(Workers { clock, slots: slots.into(), alarm, failure }), inboxes)
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.alarm.is_stopping()
    }

    /// Wakes the next idle worker after `index`, if there is one, to steal a job.
    pub(super) fn call_thief(&self, index: usize) {
        let is_idle = |&other: &usize| {
            let flag = &self.slots[other].is_idle;
            flag.load(Ordering::Relaxed) && flag.swap(false, Ordering::Relaxed)
        };
        let thief = (index + 1..self.slots.len()).chain(0..index).find(is_idle);
        thief.into_iter().for_each(|thief| self.alarm.wake(thief));
    }

    /// A stalled worker holds this back by less than a tick.
    pub(super) fn finished_tick(&self) -> u64 {
        let tick = self.clock.now().tick;
        let is_done = self.slots.iter().all(|it| it.finished.load(Ordering::Acquire) >= tick);
        if is_done { tick } else { tick.saturating_sub(1) }
    }

    pub(super) fn await_finished(&self, tick: u64) {
        let mut pause = POLL / 8;
        thread::sleep(self.clock.start_of(tick).saturating_duration_since(Instant::now()));
        while self.finished_tick() < tick && !self.is_stopping() {
            thread::sleep(pause);
            pause = (2 * pause).min(POLL);
        }
    }

    /// Runs a thread's work, and stops the world if it panics.
    pub(super) fn guard(&self, work: impl FnOnce()) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
            let error = self.failure.get_or_init(|| Error::panicked(&*panic));
            tracing::error!("{error}");
            self.alarm.stop();
        }
    }
}

#[cfg(all(test, feature = "cluster", not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_skip_to_the_middle_of_a_tick_moves_the_start_of_every_tick() {
        const HOUR: u64 = 3_600_000;
        let clock = Clock::new(HOUR, None);
        clock.skip_to(6);
        clock.skip_to_ms(7 * HOUR + HOUR / 4);
        assert_eq!(clock.now().tick, 7);
        let left = clock.start_of(8).duration_since(Instant::now()).as_secs();
        assert!((40 * 60..=45 * 60).contains(&left), "{left} s");
        clock.skip_to_ms(HOUR);
        assert_eq!(clock.now().tick, 7);
    }
}
