//! The driver that advances when told. Between ticks the caller's thread has the shards to itself,
//! so a command is a plain call.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use super::balance::{self, SeamBalancer};
use crate::base::entity::Entity;
use crate::base::error::{Error, Result};
use crate::base::geom::Pos;
use crate::engine::shard::{Command, Env, Moment, Report, Shard};
use crate::sync::{Crew, Shared};
use crate::wire::Batch;

/// Below this many moves, waking the threads costs more than it saves.
const PARALLEL_MOVES: usize = 1024;

/// How many moves ahead an entity's memory is prefetched.
const AHEAD: usize = 12;

/// One thread's part of a batch of moves, by shard.
#[derive(Default)]
#[repr(align(128))]
struct Sorted {
    by_shard: Vec<Vec<(u32, Pos)>>,
    refusal: Option<Error>,
}

pub(super) struct Stepped {
    /// Those of one map are together, in the order of their strips.
    shards: Vec<Shard>,
    /// Each map's shards, by its index.
    maps: Vec<Range<usize>>,
    pub(super) crew: Crew,
    finished: u64,
    sorted: Vec<Sorted>,
    balancer: Option<SeamBalancer>,
    failure: Option<Error>,
}

fn moment(env: &Env, tick: u64) -> Moment {
    Moment { tick, ms: tick * u64::from(env.settings.tick_ms) }
}

/// Maps in one piece go untimed: there can be thousands, each idle for less than the clock takes.
fn timed(shard: &mut Shard, phase: impl FnOnce(&mut Shard)) {
    let start = (shard.instance().strips.len() > 1).then(Instant::now);
    phase(shard);
    start.inspect(|start| shard.gauges().busy_nanos.add(start.elapsed().as_nanos() as u64));
}

/// The index of the entity's shard, and its slot there.
#[inline]
fn locate(env: &Env, maps: &[Range<usize>], entity: Entity) -> Result<(usize, u32)> {
    let found = env.routes.locate(entity);
    let (owner, slot) = found.ok_or(Error::UnknownEntity { id: entity.id })?;
    Ok((maps[usize::from(owner.map)].start + usize::from(owner.strip), slot))
}

#[inline]
fn check_open(shard: &Shard, id: impl FnOnce() -> u64) -> Result<()> {
    if shard.instance().is_closed() { Err(Error::UnknownEntity { id: id() }) } else { Ok(()) }
}

impl Stepped {
    pub(super) fn new(threads: usize, rebalance: bool) -> Result<Stepped> {
        Ok(Stepped {
            shards: Vec::new(),
            maps: Vec::new(),
            crew: Crew::new(threads).map_err(Error::no_thread)?,
            finished: 0,
            sorted: (0..threads).map(|_| Sorted::default()).collect(),
            balancer: rebalance.then(SeamBalancer::default),
            failure: None,
        })
    }

    pub(super) fn finished_tick(&self) -> u64 {
        self.finished
    }

    #[inline]
    pub(super) fn check_running(&self) -> Result<()> {
        self.failure.as_ref().map_or(Ok(()), |error| Err(error.clone()))
    }

    pub(super) fn add(&mut self, env: &Env, mut shards: Vec<Shard>) {
        shards.iter_mut().for_each(|shard| shard.begin(moment(env, self.finished + 1)));
        self.shards.append(&mut shards);
        self.index_maps();
    }

    /// A later map that has taken over a retired one's index overwrites it.
    fn index_maps(&mut self) {
        self.maps.clear();
        for (index, shard) in self.shards.iter().enumerate().filter(|(_, it)| it.owner().strip == 0)
        {
            let map = usize::from(shard.owner().map);
            self.maps.resize(self.maps.len().max(map + 1), 0..0);
            self.maps[map] = index..index + shard.instance().strips.len();
        }
    }

    #[inline]
    pub(super) fn shards_of(&self, map: u16) -> &[Shard] {
        self.maps.get(usize::from(map)).map_or(&[], |range| &self.shards[range.clone()])
    }

    pub(super) fn shards_of_mut(&mut self, map: u16) -> &mut [Shard] {
        &mut self.shards[self.maps[usize::from(map)].clone()]
    }

    #[inline]
    pub(super) fn apply(&mut self, env: &Env, Command { entity, action }: Command) -> Result<()> {
        self.check_running()?;
        let (index, slot) = locate(env, &self.maps, entity)?;
        let shard = &mut self.shards[index];
        check_open(shard, || entity.id)?;
        shard.apply(slot, action)?;
        if let Some(owner) = shard.send_traveller() {
            self.shards_of_mut(owner.map)[usize::from(owner.strip)].adopt();
        }
        Ok(())
    }

    pub(super) fn place_all(&mut self, env: &Env, moves: &[(Entity, Pos)]) -> Result<()> {
        self.check_running()?;
        let (maps, shards) = (&self.maps[..], &mut self.shards[..]);
        let mut refusal = None;
        if shards.len() == 1 || moves.len() < PARALLEL_MOVES {
            for (at, &(entity, to)) in moves.iter().enumerate() {
                if let Some((coming, _)) = moves.get(at + AHEAD)
                    && let [only] = &*shards
                {
                    only.prefetch(env.routes.place(coming.handle).slot());
                }
                let placed = locate(env, maps, entity).and_then(|(index, slot)| {
                    check_open(&shards[index], || entity.id)?;
                    shards[index].place(slot, to)
                });
                if let Err(error) = placed {
                    refusal.get_or_insert(error);
                }
            }
            return refusal.map_or(Ok(()), Err);
        }
        // Routing is split by position in the batch and applying by shard, so neither is serial, and
        // each shard's memory is gone through in one run.
        let (count, share) = (shards.len(), moves.len().div_ceil(self.sorted.len()));
        self.crew.for_each(&mut self.sorted, |index, sorted| {
            sorted.by_shard.resize_with(count, Vec::new);
            sorted.by_shard.iter_mut().for_each(Vec::clear);
            for &(entity, to) in moves.chunks(share).nth(index).unwrap_or_default() {
                match locate(env, maps, entity) {
                    Ok((shard, slot)) => sorted.by_shard[shard].push((slot, to)),
                    Err(error) => sorted.refusal = sorted.refusal.take().or(Some(error)),
                }
            }
        });
        let (sorted, first_refusal) = (&self.sorted, std::sync::OnceLock::new());
        self.crew.for_each(shards, |index, shard| {
            for moves in sorted.iter().map(|sorted| &sorted.by_shard[index]) {
                for (at, &(slot, to)) in moves.iter().enumerate() {
                    moves.get(at + AHEAD).inspect(|coming| shard.prefetch(coming.0));
                    let is_open = check_open(shard, || shard.id_in(slot));
                    if let Err(error) = is_open.and_then(|()| shard.place(slot, to)) {
                        first_refusal.get_or_init(|| error);
                    }
                }
            }
        });
        self.sorted.iter_mut().for_each(|it| refusal = refusal.take().or(it.refusal.take()));
        refusal.or(first_refusal.into_inner()).map_or(Ok(()), Err)
    }

    pub(super) fn tick(
        &mut self,
        env: &Env,
        batches: &mut Vec<Shared<Batch>>,
        mut read: impl FnMut(&mut Report),
    ) -> Result<()> {
        self.check_running()?;
        let (crew, shards) = (&mut self.crew, &mut self.shards);
        let next = moment(env, self.finished + 2);
        let ran = catch_unwind(AssertUnwindSafe(|| {
            for strips in self.maps.iter().filter(|strips| strips.len() > 1) {
                if shards[strips.start].instance().occupancy.is_some() {
                    Shard::think_in_turn(&mut shards[strips.clone()]);
                }
            }
            crew.for_each(shards, |_, shard| timed(shard, Shard::publish));
            crew.for_each(shards, |_, shard| timed(shard, Shard::finish));
            for shard in shards.iter_mut() {
                batches.extend(shard.take_frames());
                read(shard.report());
                // In turn, or the order of adoption, and so of events, would be the threads' luck.
                shard.send_convoys();
            }
            // The next tick begins at once, so that commands and queries find the migrants adopted.
            crew.for_each(shards, |_, shard| timed(shard, |it| it.begin(next)));
            // More maps than a queue holds may have sent travellers to one.
            while shards.iter().any(Shard::has_unsent_convoys) {
                shards.iter_mut().for_each(Shard::send_convoys);
                shards.iter_mut().for_each(Shard::adopt);
            }
        }));
        self.failure = ran.err().map(|panic| Error::panicked(&*panic));
        self.finished += 1;
        self.drop_closed_maps();
        if let Some(balancer) = &mut self.balancer
            && self.finished.is_multiple_of(balance::TICKS)
        {
            balancer.run(&env.atlas.load());
        }
        self.check_running()
    }

    fn drop_closed_maps(&mut self) {
        let mut end = self.shards.len();
        let count = end;
        while end > 0 {
            let start = end - self.shards[end - 1].instance().strips.len();
            if self.shards[start..end].iter().all(Shard::is_done) {
                self.shards.drain(start..end);
            }
            end = start;
        }
        if self.shards.len() < count {
            self.index_maps();
        }
    }
}
