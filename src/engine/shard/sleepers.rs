//! The shards that one worker keeps but does not run. Every driver puts them to sleep through this.

use std::borrow::BorrowMut;
use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Env, Shard};

struct SleepingMap<S> {
    alarm_tick: u64,
    /// Those of its shards that this worker has, in the order in which they were put here.
    shards: Vec<S>,
}

pub(crate) struct Sleepers<S> {
    env: Arc<Env>,
    worker: usize,
    /// By the map's index.
    maps: FxHashMap<u16, SleepingMap<S>>,
    alarms: BTreeSet<(u64, u16)>,
}

impl<S: BorrowMut<Shard>> Sleepers<S> {
    pub(crate) fn new(env: &Arc<Env>, worker: usize) -> Sleepers<S> {
        Sleepers { env: Arc::clone(env), worker, maps: Default::default(), alarms: BTreeSet::new() }
    }

    /// For a shard whose map [`Shard::may_sleep`] has just found asleep.
    pub(crate) fn put(&mut self, mut sleeper: S) {
        let shard: &mut Shard = sleeper.borrow_mut();
        let (index, alarm_tick) = (shard.owner().map, shard.alarm_tick());
        shard.fall_asleep();
        let new = || SleepingMap { alarm_tick, shards: Vec::new() };
        let map = self.maps.entry(index).or_insert_with(new);
        self.alarms.remove(&(map.alarm_tick, index));
        map.alarm_tick = map.alarm_tick.min(alarm_tick);
        self.alarms.insert((map.alarm_tick, index));
        map.shards.reserve_exact(1);
        map.shards.push(sleeper);
    }

    pub(crate) fn shards_of(&self, map: u16) -> &[S] {
        self.maps.get(&map).map_or(&[], |map| &map.shards)
    }

    /// Moves a map's shards to `awake`, if they sleep here.
    pub(crate) fn wake(&mut self, index: u16, awake: &mut Vec<S>) {
        let Some(mut map) = self.maps.remove(&index) else { return };
        self.alarms.remove(&(map.alarm_tick, index));
        let slept_through = self.env.bells[self.worker].passed();
        map.shards.iter_mut().for_each(|shard| shard.borrow_mut().wake_up(slept_through));
        awake.append(&mut map.shards);
    }

    /// Wakes the maps that someone has rung for.
    pub(crate) fn answer_bell(&mut self, awake: &mut Vec<S>) {
        let env = Arc::clone(&self.env);
        env.bells[self.worker].answer(|map| self.wake(map, awake));
    }

    /// Wakes those that have a part in `tick`. The others are done with it.
    pub(crate) fn begin_tick(&mut self, tick: u64, awake: &mut Vec<S>) {
        while let Some(&(_, map)) = self.alarms.first().filter(|alarm| alarm.0 <= tick) {
            self.wake(map, awake);
        }
        self.answer_bell(awake);
        self.env.bells[self.worker].pass(tick);
        if let Some(journals) = self.env.journals.get().filter(|_| !self.maps.is_empty()) {
            journals.finish_tick(tick);
        }
    }
}
