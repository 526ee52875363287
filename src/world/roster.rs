//! A stepped world's shards: those that run, side by side, and those that sleep.

use std::ops::Range;
use std::sync::Arc;

use crate::base::entity::Entity;
use crate::engine::shard::{Env, Moment, Shard, Sleepers};

/// A stepped world has one bell, whatever its threads.
const WORKER: usize = 0;

pub(super) struct Roster {
    /// Those of one map are together, in the order of their strips.
    pub(super) awake: Vec<Shard>,
    pub(super) index: Index,
    /// Whether `awake` has the maps in the order of their opening, which is that of their events.
    is_in_order: bool,
    sleepers: Sleepers<Shard>,
}

/// Where each map's shards are among the awake ones, by its index. Empty for a map that sleeps.
#[derive(Default)]
pub(super) struct Index(Vec<Range<usize>>);

pub(super) enum Whereabouts {
    /// The index of its shard, and its slot there.
    Awake(usize, u32),
    Asleep(u16),
    Gone,
}

impl Index {
    #[inline]
    fn of(&self, map: u16) -> Range<usize> {
        self.0.get(usize::from(map)).cloned().unwrap_or_default()
    }

    #[inline]
    pub(super) fn locate(&self, env: &Env, entity: Entity) -> Whereabouts {
        let Some((owner, slot)) = env.routes.locate(entity) else { return Whereabouts::Gone };
        match self.of(owner.map).nth(owner.strip.into()) {
            Some(shard) => Whereabouts::Awake(shard, slot),
            None => Whereabouts::Asleep(owner.map),
        }
    }

    /// A retired map is left out: a later one may have its index.
    fn enter(&mut self, shards: &[Shard], from: usize) {
        for (at, shard) in shards.iter().enumerate().skip(from) {
            if shard.owner().strip == 0 && !shard.instance().is_retired() {
                let map = usize::from(shard.owner().map);
                self.0.resize(self.0.len().max(map + 1), 0..0);
                self.0[map] = at..at + shard.instance().strips.len();
            }
        }
    }

    fn strike_out(&mut self, shards: &[Shard]) {
        for shard in shards {
            if let Some(range) = self.0.get_mut(usize::from(shard.owner().map)) {
                *range = 0..0;
            }
        }
    }
}

pub(super) fn is_same_map(a: &Shard, b: &Shard) -> bool {
    a.instance().id == b.instance().id
}

impl Roster {
    pub(super) fn new(env: &Arc<Env>) -> Roster {
        let sleepers = Sleepers::new(env, WORKER);
        Roster { awake: Vec::new(), index: Index::default(), is_in_order: true, sleepers }
    }

    /// Between ticks every awake shard has begun the `coming` one.
    pub(super) fn add(&mut self, shards: Vec<Shard>, coming: Moment) {
        let known = self.awake.len();
        self.awake.extend(shards);
        self.begin_from(known, coming);
    }

    fn begin_from(&mut self, known: usize, coming: Moment) {
        self.awake[known..].iter_mut().for_each(|shard| shard.begin(coming));
        self.enter_from(known);
    }

    fn enter_from(&mut self, known: usize) {
        self.is_in_order &= self.awake[known.saturating_sub(1)..].is_sorted_by_key(opening);
        self.index.enter(&self.awake, known);
    }

    #[inline]
    pub(super) fn shards_of(&self, map: u16) -> &[Shard] {
        let range = self.index.of(map);
        if range.is_empty() { self.sleepers.shards_of(map) } else { &self.awake[range] }
    }

    /// The map's shards, which it wakes if need be.
    pub(super) fn wake(&mut self, map: u16, coming: Moment) -> &mut [Shard] {
        if self.index.of(map).is_empty() {
            let known = self.awake.len();
            self.sleepers.wake(map, &mut self.awake);
            self.begin_from(known, coming);
        }
        &mut self.awake[self.index.of(map)]
    }

    /// Wakes those that have a part in the tick, and puts all in order.
    pub(super) fn begin_tick(&mut self, now: Moment) {
        let known = self.awake.len();
        self.sleepers.begin_tick(now.tick, &mut self.awake);
        self.begin_from(known, now);
        if !std::mem::replace(&mut self.is_in_order, true) {
            self.index.strike_out(&self.awake);
            self.awake.sort_by_cached_key(opening);
            self.index.enter(&self.awake, 0);
        }
    }

    /// Once the convoys are sent: drops the closed maps, puts idle ones to sleep, and wakes those
    /// that a convoy is for.
    pub(super) fn end_tick(&mut self) {
        let mut leaving = Vec::new();
        for shards in self.awake.chunk_by_mut(is_same_map) {
            let instance = shards[0].instance().id;
            let votes = shards.iter_mut().map(|shard| shard.may_sleep(WORKER));
            let has_won = votes.fold(false, |has_won, vote| has_won | vote);
            if has_won && shards[0].instance().sleep.is_asleep()
                || shards.iter().all(Shard::is_done)
            {
                leaving.push(instance.serial);
            }
        }
        if !leaving.is_empty() {
            leaving.sort_unstable();
            self.index.strike_out(&self.awake);
            let leaves = |shard: &mut Shard| leaving.binary_search(&opening(shard)).is_ok();
            let idle = self.awake.extract_if(.., leaves).filter(|it| !it.instance().is_closed());
            idle.for_each(|shard| self.sleepers.put(shard));
            if self.awake.capacity() > 4 * self.awake.len() {
                self.awake.shrink_to(2 * self.awake.len());
            }
            self.index.enter(&self.awake, 0);
        }
        let known = self.awake.len();
        self.sleepers.answer_bell(&mut self.awake);
        self.enter_from(known);
    }
}

fn opening(shard: &Shard) -> u32 {
    shard.instance().id.serial
}
