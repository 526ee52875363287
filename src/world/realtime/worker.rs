//! The loops of a real-time world's threads: a worker's ticks, and the balancer's rounds.

use std::time::{Duration, Instant};

use super::workers::{POLL, WorkerSlot, Workers};
use crate::engine::shard::{Env, Moment, Shard};
use crate::sync::primitives::{Ordering, Receiver};
use crate::world::balance::{self, SeamBalancer, WorkerBalancer};

pub(super) fn work(workers: &Workers, index: usize, inbox: Receiver<Box<Shard>>) {
    Worker { workers, index, inbox, shards: Vec::new(), waiting: Vec::new() }.run();
}

struct Worker<'a> {
    workers: &'a Workers,
    index: usize,
    inbox: Receiver<Box<Shard>>,
    shards: Vec<Box<Shard>>,
    /// The shards that have published this tick but not finished it, and the time that took.
    waiting: Vec<(usize, Duration)>,
}

impl Worker<'_> {
    fn run(&mut self) {
        let workers = self.workers;
        while !workers.is_stopping() {
            while let Ok(shard) = self.inbox.try_recv() {
                // Those that other workers wait for go first.
                let is_awaited = shard.instance().strips.len() > 1;
                self.shards.insert(if is_awaited { 0 } else { self.shards.len() }, shard);
            }
            // Always the clock's tick: those that were missed are not made up for.
            let now = workers.clock.now();
            self.publish_all(now);
            self.finish_all(now.tick);
            workers.slots[self.index].finished.store(now.tick, Ordering::Release);
            self.let_go();
            let next = workers.clock.start_of(now.tick + 1);
            workers.alarm.sleep(next.saturating_duration_since(Instant::now()));
        }
    }

    fn publish_all(&mut self, now: Moment) {
        let due =
            self.shards.iter_mut().enumerate().filter(|(_, it)| it.finished_tick() < now.tick);
        let mut start = Instant::now();
        for (index, shard) in due {
            shard.begin(now);
            shard.publish();
            if shard.instance().strips.len() > 1 && shard.is_met() {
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

    /// Drops the shards of closed maps, and passes on those that the balancer wants elsewhere.
    fn let_go(&mut self) {
        for index in (0..self.shards.len()).rev() {
            let wanted = self.shards[index].strip().worker.get() as usize;
            let other = &self.workers.slots[wanted];
            if self.shards[index].is_done() {
                self.shards.remove(index);
            } else if wanted != self.index && other.has_room() {
                match other.inbox.try_send(self.shards.remove(index)) {
                    Ok(()) => self.workers.alarm.wake(wanted),
                    Err(refused) => self.shards.insert(index, refused.into_inner()),
                }
            }
        }
    }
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
