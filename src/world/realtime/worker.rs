//! The loops of a real-time world's threads: a worker's ticks, and the balancer's rounds.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::workers::{WorkerSlot, Workers};
use crate::engine::shard::{Env, Moment, Shard, Sleepers};
use crate::sync::primitives::{Ordering, Receiver};
use crate::world::balance::{self, SeamBalancer, WorkerBalancer};
use crate::world::framer::Framer;

pub(super) fn work(
    workers: &Workers,
    index: usize,
    inbox: Receiver<Box<Shard>>,
    sleepers: Sleepers<Box<Shard>>,
    framer: Framer,
) {
    Worker {
        workers,
        index,
        inbox,
        shards: Vec::new(),
        sleepers,
        framer,
        waiting: Vec::new(),
        next_searcher: 0,
    }
    .run();
}

/// A shard that has published this tick but not finished it.
struct Waiting {
    index: usize,
    /// Its `busy_nanos` before the tick.
    busy_before: u64,
    /// Once it has made its frames: until when it waits for the jobs that others have stolen.
    jobs_due: Option<Instant>,
}

struct Worker<'a> {
    workers: &'a Workers,
    index: usize,
    inbox: Receiver<Box<Shard>>,
    /// Those that are awake.
    shards: Vec<Box<Shard>>,
    sleepers: Sleepers<Box<Shard>>,
    framer: Framer,
    waiting: Vec<Waiting>,
    /// The shard whose turn it is to search for a path.
    next_searcher: usize,
}

impl Worker<'_> {
    fn run(&mut self) {
        let workers = self.workers;
        while !workers.is_stopping() {
            let (slot, known) = (&workers.slots[self.index], self.shards.len());
            self.shards.extend(self.inbox.try_iter());
            // Always the clock's tick: those that were missed are not made up for.
            let now = workers.clock.now();
            self.sleepers.begin_tick(now.tick, &mut self.shards);
            if self.shards[known..].iter().any(|shard| is_awaited(shard)) {
                self.shards.sort_by_key(|shard| !is_awaited(shard));
            }
            self.publish_all(now);
            self.finish_all(now.tick);
            if slot.finished.swap(now.tick, Ordering::Release) < now.tick {
                self.search_paths(now.tick);
                self.let_go();
                self.framer.tidy(now.tick);
            }
            self.help_or_sleep(workers.clock.start_of(now.tick + 1));
        }
    }

    /// Runs one job of another worker's, or else sleeps until it is woken. Neither begins after `until`.
    fn help_or_sleep(&mut self, until: Instant) {
        let (workers, is_idle) = (self.workers, &self.workers.slots[self.index].is_idle);
        if let Some(victim) = (Instant::now() < until).then(|| self.framer.steal()).flatten() {
            return workers.alarm.wake(victim);
        }
        is_idle.store(true, Ordering::Relaxed);
        workers.alarm.sleep(until.saturating_duration_since(Instant::now()));
        is_idle.store(false, Ordering::Relaxed);
    }

    fn publish_all(&mut self, now: Moment) {
        let due =
            self.shards.iter_mut().enumerate().filter(|(_, it)| it.finished_tick() < now.tick);
        let (clock, mut start) = (&self.workers.clock, Instant::now());
        for (index, shard) in due {
            let busy_before = shard.gauges().busy_nanos.get();
            shard.ration_searches();
            shard.begin(now);
            shard.publish();
            count_time(shard, &mut start);
            if is_awaited(shard) {
                shard.note_delay(start.saturating_duration_since(clock.start_of(now.tick)));
                if shard.ends_a_wait() {
                    let others = shard.instance().strips.iter().map(|it| it.worker.get() as usize);
                    others
                        .filter(|&it| it != self.index)
                        .for_each(|it| self.workers.alarm.wake(it));
                }
            }
            self.waiting.push(Waiting { index, busy_before, jobs_due: None });
        }
    }

    fn finish_all(&mut self, tick: u64) {
        let (workers, me) = (self.workers, self.index);
        let (middle, quarter) = (workers.clock.middle_of(tick), workers.clock.tick_length() / 4);
        while !self.waiting.is_empty() {
            let mut start = Instant::now();
            self.waiting.retain_mut(|Waiting { index, busy_before, jobs_due }| {
                let shard = &mut self.shards[*index];
                if jobs_due.is_none() {
                    if start < middle && !workers.is_stopping() && !shard.is_met() {
                        return true;
                    }
                    if self.framer.make_frames(shard, |_| workers.call_thief(me)) > 0 {
                        count_time(shard, &mut start);
                        self.framer.run_own();
                        start = Instant::now();
                    }
                }
                let due = *jobs_due.get_or_insert(start + quarter);
                if !shard.take_back() && start < due && !workers.is_stopping() {
                    return true;
                }
                shard.end_tick();
                count_time(shard, &mut start);
                shard.gauges().tick_nanos.set(shard.gauges().busy_nanos.get() - *busy_before);
                false
            });
            // No one says so when a sleeping shard passes the tick, hence the look in between.
            let look = |it: &Waiting| it.jobs_due.unwrap_or(middle.min(start + quarter));
            if let Some(until) = self.waiting.iter().map(look).min() {
                self.help_or_sleep(until);
            }
        }
    }

    /// Spends what is left of the tick's first half on the searches that wait, shard by shard in turn.
    /// One is done however late it is, so that none waits for ever.
    fn search_paths(&mut self, tick: u64) {
        let (deadline, mut idle) = (self.workers.clock.middle_of(tick), 0);
        while idle < self.shards.len() {
            self.next_searcher = (self.next_searcher + 1) % self.shards.len();
            let has_searched = self.shards[self.next_searcher].search_next();
            idle = if has_searched { 0 } else { idle + 1 };
            if has_searched && Instant::now() >= deadline {
                break;
            }
        }
    }

    /// Drops the shards of closed maps, passes on those that the balancer wants elsewhere, and puts
    /// idle ones to sleep. The rest keep their order.
    fn let_go(&mut self) {
        let (workers, index) = (self.workers, self.index);
        let elsewhere = |shard: &Shard| {
            let wanted = shard.strip().worker.get() as usize;
            (wanted != index && workers.slots[wanted].has_room()).then_some(wanted)
        };
        let fate = Cell::new(Fate::Ends);
        let leaves = |shard: &mut Box<Shard>| {
            fate.set(match elsewhere(shard) {
                _ if shard.is_done() => Fate::Ends,
                Some(wanted) => Fate::Moves(wanted),
                None if shard.may_sleep(index) => Fate::Sleeps,
                None => return false,
            });
            true
        };
        let mut refused = Vec::new();
        for shard in self.shards.extract_if(.., leaves) {
            match fate.get() {
                Fate::Ends => drop(workers.slots[index].shards.fetch_sub(1, Ordering::Relaxed)),
                Fate::Sleeps => self.sleepers.put(shard),
                Fate::Moves(wanted) => match workers.slots[wanted].inbox.try_send(shard) {
                    Ok(()) => {
                        workers.slots[index].shards.fetch_sub(1, Ordering::Relaxed);
                        workers.slots[wanted].shards.fetch_add(1, Ordering::Relaxed);
                        workers.alarm.wake(wanted);
                    }
                    Err(full) => refused.push(full.into_inner()),
                },
            }
        }
        self.shards.append(&mut refused);
    }
}

/// Why a worker stops running a shard.
#[derive(Clone, Copy)]
enum Fate {
    Ends,
    Sleeps,
    Moves(usize),
}

/// Adds the time since `start` to the shard's, and starts anew.
fn count_time(shard: &Shard, start: &mut Instant) {
    let began = std::mem::replace(start, Instant::now());
    shard.gauges().busy_nanos.add((*start - began).as_nanos() as u64);
}

/// Whether other workers wait for it, so that it should go first.
fn is_awaited(shard: &Shard) -> bool {
    shard.instance().strips.len() > 1
}

pub(super) fn balance(workers: &Workers, env: &Env) {
    let (mut seams, mut maps) = (SeamBalancer::default(), WorkerBalancer::default());
    let period = Duration::from_millis(balance::TICKS * workers.clock.tick_ms);
    while !workers.is_stopping() {
        workers.alarm.sleep(period);
        let (atlas, tick) = (env.atlas.load(), workers.clock.now().tick);
        let is_on_time = |it: &WorkerSlot| it.finished.load(Ordering::Acquire) + 2 >= tick;
        seams.run(&atlas);
        maps.run(&atlas, workers.slots.iter().map(is_on_time), period);
    }
}
