//! The loops of a real-time world's threads: a worker's ticks, and the balancer's rounds.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::workers::{POLL, WorkerSlot, Workers};
use crate::engine::shard::{Env, Moment, Shard, Sleepers};
use crate::sync::primitives::{Ordering, Receiver};
use crate::world::balance::{self, SeamBalancer, WorkerBalancer};

pub(super) fn work(
    workers: &Workers,
    index: usize,
    inbox: Receiver<Box<Shard>>,
    sleepers: Sleepers<Box<Shard>>,
) {
    Worker {
        workers,
        index,
        inbox,
        shards: Vec::new(),
        sleepers,
        waiting: Vec::new(),
        next_searcher: 0,
    }
    .run();
}

struct Worker<'a> {
    workers: &'a Workers,
    index: usize,
    inbox: Receiver<Box<Shard>>,
    /// Those that are awake.
    shards: Vec<Box<Shard>>,
    sleepers: Sleepers<Box<Shard>>,
    /// The shards that have published this tick but not finished it, and the time that took.
    waiting: Vec<(usize, Duration)>,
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
            }
            let next = workers.clock.start_of(now.tick + 1);
            workers.alarm.sleep(next.saturating_duration_since(Instant::now()));
        }
    }

    fn publish_all(&mut self, now: Moment) {
        let due =
            self.shards.iter_mut().enumerate().filter(|(_, it)| it.finished_tick() < now.tick);
        let mut start = Instant::now();
        for (index, shard) in due {
            shard.ration_searches();
            shard.begin(now);
            shard.publish();
            if is_awaited(shard) && shard.is_met() {
                let others =
                    shard.instance().strips.iter().map(|strip| strip.worker.get() as usize);
                others.filter(|&it| it != self.index).for_each(|it| self.workers.alarm.wake(it));
            }
            let end = Instant::now();
            self.waiting.push((index, end - std::mem::replace(&mut start, end)));
        }
    }

    fn finish_all(&mut self, tick: u64) {
        let deadline = self.workers.clock.middle_of(tick);
        while !self.waiting.is_empty() {
            let mut start = Instant::now();
            let is_over = start >= deadline || self.workers.is_stopping();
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
                self.workers
                    .alarm
                    .sleep(deadline.saturating_duration_since(Instant::now()).min(POLL));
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
