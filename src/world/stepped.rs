//! The driver that advances when told. Between ticks the caller's thread has the shards to itself,
//! so a command is a plain call.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::balance::{self, SeamBalancer};
use super::framer::Framer;
use super::roster::{Roster, Whereabouts, is_same_map};
use crate::base::entity::Entity;
use crate::base::error::{Error, Result};
use crate::base::geom::Pos;
use crate::engine::shard::{Action, Command, Env, Moment, Report, Shard};
use crate::sync::{Crew, Round, Share, Shared};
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
    /// Those of entities that are gone, or whose maps sleep.
    others: Vec<(Entity, Pos)>,
}

pub(super) struct Stepped {
    roster: Roster,
    tick_ms: u64,
    pub(super) crew: Crew,
    /// One for each thread. The mutex is never locked: a deque is not `Sync`, and a `World` is.
    framers: Mutex<Vec<Framer>>,
    finished: u64,
    sorted: Vec<Sorted>,
    balancer: Option<SeamBalancer>,
    failure: Option<Error>,
}

/// Maps in one piece go untimed: there can be thousands, each idle for less than the clock takes.
fn timed<T>(shard: &mut Shard, phase: impl FnOnce(&mut Shard) -> T) -> T {
    let start = (shard.instance().strips.len() > 1).then(Instant::now);
    let result = phase(shard);
    start.inspect(|start| shard.gauges().busy_nanos.add(start.elapsed().as_nanos() as u64));
    result
}

/// One thread's part of a tick, from the publish to the end. It helps the others once its own
/// frames are made.
fn run_shards(mut shards: Share<'_, Shard>, framer: &mut Framer, round: &Round<'_>, tick: u64) {
    shards.items().for_each(|(_, shard)| timed(shard, Shard::publish));
    round.meet(1, || false);
    let mut has_lent = false;
    for (_, shard) in shards.items() {
        let announce = |index| {
            if index == 0 {
                round.wake_all()
            }
        };
        if timed(shard, |shard| framer.make_frames(shard, announce)) == 0 {
            timed(shard, Shard::end_tick);
        } else {
            // For one that took the first job, and has parked since.
            round.wake_all();
            framer.run_own();
            timed(shard, Shard::take_back);
            has_lent = true;
        }
    }
    round.meet(2, || framer.steal().inspect(|_| round.wake_all()).is_some());
    for (_, shard) in shards.items().filter(|it| has_lent && it.1.finished_tick() < tick) {
        round.wait_until(|| shard.take_back());
        timed(shard, Shard::end_tick);
    }
    framer.tidy(tick);
}

#[inline]
fn check_open(shard: &Shard, id: impl FnOnce() -> u64) -> Result<()> {
    if shard.instance().is_closed() { Err(Error::UnknownEntity { id: id() }) } else { Ok(()) }
}

impl Stepped {
    pub(super) fn new(env: &Arc<Env>, threads: usize, rebalance: bool) -> Result<Stepped> {
        Ok(Stepped {
            roster: Roster::new(env),
            tick_ms: env.settings.tick_ms.into(),
            crew: Crew::new(threads).map_err(Error::no_thread)?,
            framers: Mutex::new(Framer::for_workers(threads).collect()),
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

    /// The tick that is this many after the last finished one.
    pub(super) fn moment(&self, ahead: u64) -> Moment {
        let tick = self.finished + ahead;
        Moment { tick, ms: tick * self.tick_ms }
    }

    /// For a world that has had no map yet.
    pub(super) fn skip_to(&mut self, tick: u64) {
        self.finished = self.finished.max(tick);
    }

    pub(super) fn add(&mut self, shards: Vec<Shard>) {
        self.roster.add(shards, self.moment(1));
    }

    #[inline]
    pub(super) fn shards_of(&self, map: u16) -> &[Shard] {
        self.roster.shards_of(map)
    }

    /// It wakes the map.
    pub(super) fn shards_of_mut(&mut self, map: u16) -> &mut [Shard] {
        self.roster.wake(map, self.moment(1))
    }

    /// The entity's shard, awake, and its slot there.
    #[inline]
    fn shard_of(&mut self, env: &Env, entity: Entity) -> Result<(&mut Shard, u32)> {
        let mut found = self.roster.index.locate(env, entity);
        if let Whereabouts::Asleep(map) = found {
            self.shards_of_mut(map);
            found = self.roster.index.locate(env, entity);
        }
        let Whereabouts::Awake(index, slot) = found else {
            return Err(Error::UnknownEntity { id: entity.id });
        };
        let shard = &mut self.roster.awake[index];
        check_open(shard, || entity.id).map(|()| (shard, slot))
    }

    #[inline]
    pub(super) fn apply(&mut self, env: &Env, Command { entity, action }: Command) -> Result<()> {
        self.check_running()?;
        let (shard, slot) = self.shard_of(env, entity)?;
        shard.apply(slot, action)?;
        if let Some(owner) = shard.send_traveller() {
            self.shards_of_mut(owner.map)[usize::from(owner.strip)].adopt();
        }
        Ok(())
    }

    /// Gives `rider` to the shard of `carrier`, if they are on one map.
    pub(super) fn bring_together(
        &mut self,
        env: &Env,
        rider: Entity,
        carrier: Entity,
    ) -> Result<()> {
        self.check_running()?;
        let (from, to) =
            (self.shard_of(env, rider)?.0.owner(), self.shard_of(env, carrier)?.0.owner());
        if from.map == to.map && from != to {
            Shard::bring_over(
                self.shards_of_mut(to.map),
                rider,
                (from.strip.into(), to.strip.into()),
            );
        }
        Ok(())
    }

    /// An id has one frame a tick. So if it was spawned again as a player in the tick of its despawn, the
    /// new holder gets the old one's messages, and the old one no last frame.
    pub(super) fn forward_last_messages(
        &mut self,
        env: &Env,
        holder: impl Fn(u64) -> Option<Entity>,
    ) {
        let mut heirs = BTreeMap::new();
        for id in self.roster.awake.iter().flat_map(|it| it.leaving_ids()) {
            heirs.extend(holder(id).map(|entity| (id, entity)));
        }
        heirs.retain(|_, entity| {
            self.shard_of(env, *entity).is_ok_and(|(shard, slot)| shard.is_player(slot))
        });
        let mut leavers = Vec::new();
        for shard in self.roster.awake.iter_mut() {
            shard.take_leavers(|id| heirs.contains_key(&id), &mut leavers);
        }
        for leaver in leavers {
            for (order, bytes) in leaver.viewer.inbox.messages() {
                let (entity, action) = (heirs[&leaver.id], Action::Message(order, bytes.into()));
                // Only an inbox at its limit refuses, and the tick has no one to tell of that.
                let _ = self.apply(env, Command { entity, action });
            }
        }
    }

    fn place_each(&mut self, env: &Env, moves: &[(Entity, Pos)]) -> Result<()> {
        let (mut refusal, mut at) = (None, 0);
        while let Some(&(first, _)) = moves.get(at) {
            let shard = match self.shard_of(env, first) {
                Ok((shard, _)) => shard,
                Err(error) => {
                    refusal.get_or_insert(error);
                    at += 1;
                    continue;
                }
            };
            // The shard is found and checked once for each run of its entities.
            let (routes, owner) = (&env.routes, shard.owner());
            while let Some(&(entity, to)) = moves.get(at)
                && let Some((_, slot)) = routes.locate(entity).filter(|it| it.0 == owner)
            {
                moves
                    .get(at + AHEAD)
                    .inspect(|it| shard.prefetch(routes.place(it.0.handle).slot()));
                if let Err(error) = shard.place(slot, to) {
                    refusal.get_or_insert(error);
                }
                at += 1;
            }
        }
        refusal.map_or(Ok(()), Err)
    }

    pub(super) fn place_all(&mut self, env: &Env, moves: &[(Entity, Pos)]) -> Result<()> {
        self.check_running()?;
        let (maps, shards) = (&self.roster.index, &mut self.roster.awake[..]);
        if shards.len() <= 1 || moves.len() < PARALLEL_MOVES {
            return self.place_each(env, moves);
        }
        // Routing is split by position in the batch and applying by shard, so neither is serial, and
        // each shard's memory is gone through in one run.
        let (count, share) = (shards.len(), moves.len().div_ceil(self.sorted.len()));
        self.crew.for_each(&mut self.sorted, |index, sorted| {
            sorted.by_shard.resize_with(count, Vec::new);
            sorted.by_shard.iter_mut().for_each(Vec::clear);
            for &(entity, to) in moves.chunks(share).nth(index).unwrap_or_default() {
                match maps.locate(env, entity) {
                    Whereabouts::Awake(shard, slot) => sorted.by_shard[shard].push((slot, to)),
                    Whereabouts::Asleep(_) | Whereabouts::Gone => sorted.others.push((entity, to)),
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
        let others = Vec::from_iter(self.sorted.iter_mut().flat_map(|it| it.others.drain(..)));
        self.place_each(env, &others).and(first_refusal.into_inner().map_or(Ok(()), Err))
    }

    pub(super) fn tick(
        &mut self,
        env: &Env,
        batches: &mut Vec<Shared<Batch>>,
        mut read: impl FnMut(&mut Report),
    ) -> Result<()> {
        self.check_running()?;
        let (now, next) = (self.moment(1), self.moment(2));
        let (crew, roster) = (&mut self.crew, &mut self.roster);
        let ran = catch_unwind(AssertUnwindSafe(|| {
            roster.begin_tick(now);
            let shards = &mut roster.awake;
            for strips in shards.chunk_by_mut(is_same_map).filter(|strips| strips.len() > 1) {
                if strips[0].instance().occupancy.is_some() {
                    Shard::think_in_turn(strips);
                }
            }
            let is_for_all = shards.len() > 1 || shards.iter().any(Shard::has_work_to_share);
            let framers = self.framers.get_mut();
            let framers = if is_for_all { &mut framers[..] } else { &mut framers[..1] };
            crew.share(shards, framers, |shards, framer, round| {
                run_shards(shards, framer, round, now.tick)
            });
            for shard in shards.iter_mut() {
                batches.extend(shard.take_frames());
                read(shard.report());
                // In turn, or the order of adoption, and so of events, would be the threads' luck.
                shard.send_convoys();
            }
            roster.end_tick();
            let shards = &mut roster.awake;
            // The next tick begins at once, so that commands and queries find the migrants adopted.
            crew.for_each(shards, |_, shard| {
                shard.hold_landings();
                timed(shard, |it| it.begin(next));
            });
            shards.chunk_by_mut(is_same_map).for_each(Shard::land_in_turn);
        }));
        self.failure = ran.err().map(|panic| Error::panicked(&*panic));
        self.finished += 1;
        if let Some(balancer) = &mut self.balancer
            && self.finished.is_multiple_of(balance::TICKS)
        {
            balancer.run(&env.atlas.load());
        }
        self.check_running()
    }
}
