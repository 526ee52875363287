//! Entities that move by themselves: behaviours, tasks and respawns. Each acts on one beat in every
//! 200 ms, picked by its id, and only those that are awake, on a task or on a trip are looked at.

use std::cmp::Reverse;
use std::time::Duration;

use super::Shard;
use super::parts::flag;
use crate::base::event::Event;
use crate::base::task::TaskEnd;
use crate::engine::cells::Seen;
use crate::engine::metrics::RowLoad;
use crate::engine::npc::{Mind, Obstacle, Order, Route, Way};
use crate::engine::op::EntityOp;
use crate::engine::sight::{Survey, Walls};

/// How long one that found no room to respawn waits before it looks again.
const RESPAWN_RETRY: Duration = Duration::from_secs(1);

impl Shard {
    /// For an entity that has just been given a slot here.
    pub(super) fn join_schedule(&mut self, slot: u32) {
        let body = self.store.body(slot);
        self.schedule.has_behaviours |= body.is(flag::HAS_BEHAVIOUR);
        if body.is(flag::ACTIVE) {
            body.set(flag::ACTIVE, false);
            self.activate(slot);
        }
        let body = self.store.body(slot);
        if body.is(flag::IN_SEARCH_QUEUE) {
            body.set(flag::IN_SEARCH_QUEUE, false);
            if body.life().awaits_search {
                self.postpone_search(slot);
            }
        }
    }

    pub(super) fn activate(&mut self, slot: u32) {
        let body = self.store.body(slot);
        if !body.is(flag::ACTIVE) {
            body.set(flag::ACTIVE, true);
            let entity = self.store.entity(slot);
            self.schedule.list(entity.id).push((slot, entity.handle));
        }
    }

    pub(super) fn think(&mut self) {
        if self.instance.occupancy.is_some() {
            return Shard::think_in_turn(std::slice::from_mut(self));
        }
        while let Some((slot, handle)) = self.next_due_grave() {
            self.respawn(slot, handle);
        }
        let mut list = std::mem::take(self.schedule.list(self.now.tick));
        list.retain(|&(slot, handle)| self.store.body(slot).handle == handle && self.beat(slot));
        *self.schedule.list(self.now.tick) = list;
    }

    /// Runs this tick's beats of one map's `shards`, unless they have run, in the order of the ids.
    /// Who wins a tile then does not depend on where the seams are.
    pub(crate) fn think_in_turn(shards: &mut [Shard]) {
        let tick = shards[0].now.tick;
        if shards[0].schedule.took_turns_in == tick || shards[0].instance.is_closed() {
            return;
        }
        let mut turns = std::mem::take(&mut shards[0].schedule.turns);
        for (index, shard) in shards.iter_mut().enumerate() {
            shard.schedule.took_turns_in = tick;
            while let Some(entry) = shard.next_due_grave() {
                turns.push((shard.store.entity(entry.0).id, index, entry));
            }
        }
        turns.sort_unstable();
        turns.drain(..).for_each(|(_, index, (slot, handle))| shards[index].respawn(slot, handle));
        for (index, shard) in shards.iter_mut().enumerate() {
            for (slot, handle) in shard.schedule.list(tick).drain(..) {
                if shard.store.body(slot).handle == handle {
                    turns.push((shard.store.entity(slot).id, index, (slot, handle)));
                }
            }
        }
        turns.sort_unstable();
        for (_, index, entry) in turns.drain(..) {
            if shards[index].beat(entry.0) {
                shards[index].schedule.list(tick).push(entry);
            }
        }
        shards[0].schedule.turns = turns;
    }

    fn next_due_grave(&mut self) -> Option<(u32, u32)> {
        let graves = &mut self.schedule.graves;
        graves.peek().filter(|&&Reverse((tick, ..))| tick <= self.now.tick)?;
        graves.pop().map(|Reverse((_, slot, handle))| (slot, handle))
    }

    /// Says whether the entity stays on its list.
    fn beat(&mut self, slot: u32) -> bool {
        let body = self.store.body(slot);
        let can_think = body.flags & (flag::HAS_BEHAVIOUR | flag::DEAD) == flag::HAS_BEHAVIOUR;
        let is_seen = body.is(flag::AWAKE);
        let life = body.life();
        let thinks = match &life.errand {
            Some(errand) => errand.task.needs_thought(),
            None => can_think && (is_seen || life.stays_awake),
        };
        // It left and came back to the same slot, and so is on the list twice.
        if std::mem::replace(&mut life.last_beat, self.now.tick) == self.now.tick {
            return false;
        }
        let (is_sent, awaits_search) = (life.is_sent, life.awaits_search);
        body.set(flag::AWAKE, false);
        if !thinks && !is_sent {
            body.set(flag::ACTIVE, false);
            return false;
        }
        if !is_sent && self.is_led(slot) {
            return true;
        }
        if self.instance.load.is_some() {
            self.instance.count_work(
                self.instance.grid.block_at(self.store.pos(slot)).row,
                RowLoad::THOUGHT,
            );
        }
        if !is_sent && !awaits_search {
            self.decide(slot);
        }
        self.follow_trip(slot);
        true
    }

    fn decide(&mut self, slot: u32) {
        let (instance, print, crosses) =
            (&*self.instance, self.footprint(slot), self.crosses(slot));
        let me = Seen::new(&self.store.state, self.strip, slot);
        let life = self.store.bodies[slot as usize].life();
        let (routes, pos) = (&self.env.routes, me.motion.pos);
        let around = Survey {
            parts: &*self.picture.scene,
            grid: &instance.grid,
            routes,
            map: instance.id.index,
            walls: Walls::of(&instance.grid, &self.ground.terrain),
        };
        let way = Way::new(&self.ground, instance.rules, pos).crossing(crosses);
        let seed =
            (me.profile().id.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ self.now.tick).rotate_left(23);
        let mut mind = Mind {
            me,
            home: life.home,
            target: life.trip.target(),
            stuck_at: life.stuck_at.take(),
            is_wild: life.is_wild,
            tick: self.now.tick,
            around: &around,
            way: way.among(instance.occupancy.as_ref().zip(print)),
            rng: fastrand::Rng::with_seed(seed),
            order: None,
            stays_awake: false,
            shuns_safe_zones: false,
        };
        let effort = life.effort();
        match (&mut life.errand, &mut life.behaviour) {
            (Some(errand), _) => {
                if let Err(cause) = errand.think(&mut mind) {
                    return self.end_task(slot, cause);
                }
            }
            (None, Some(behaviour)) => behaviour.think(&mut mind),
            (None, None) => {}
        }
        (life.stays_awake, life.shuns_safe_zones) = (mind.stays_awake, mind.shuns_safe_zones);
        match mind.order {
            None => {}
            Some(Order::Go { to, runs }) => {
                life.runs = runs;
                let planner = &mut self.schedule.planner;
                if life.trip.target() != Some(to) {
                    match life.trip.plan(planner, &way, to, effort) {
                        Route::Found => {}
                        Route::None => life.stuck_at = Some(Obstacle::Ground),
                        Route::Postponed => self.postpone_search(slot),
                    }
                }
            }
            Some(Order::Stop) => life.trip.end(),
            Some(Order::Turn(dir)) => {
                life.trip.end();
                self.turn(slot, dir);
            }
        }
    }

    pub(super) fn kill(&mut self, slot: u32) {
        if self.store.body(slot).is(flag::DEAD) {
            return;
        }
        let riders = self.break_ties(slot);
        self.halt(slot);
        self.end_task(slot, TaskEnd::Left);
        self.lift_foot(slot);
        self.set_down(riders);
        let extra = self.store.body(slot).extra();
        extra.mover.rooted = false;
        extra.mover.end_grants();
        let life = self.store.body(slot).life();
        (life.stuck_at, life.waited) = (None, 0);
        life.burns.clear();
        let delay = life.respawn_ticks.unwrap_or(1);
        self.bury_for(slot, delay);
        self.store.kill(slot);
        self.note(slot, |_| EntityOp::Leave);
    }

    pub(super) fn bury_for(&mut self, slot: u32, ticks: u64) {
        let (body, until) = (self.store.body(slot), self.now.tick + ticks);
        body.life().respawns_at = until;
        self.schedule.graves.push(Reverse((until, slot, body.handle)));
    }

    /// An actor comes back beside its home if that is walled up or taken, or has become a safe zone.
    fn respawn(&mut self, slot: u32, handle: u32) {
        let body = self.store.body(slot);
        if body.handle != handle || !body.is(flag::DEAD) || body.life().respawns_at > self.now.tick
        {
            return;
        }
        let (mut pos, is_wild, mut room) = (body.life().home, body.life().is_wild, None);
        if body.is(flag::ACTOR) {
            let suits = |tile| !(is_wild && self.ground.is_safe(tile));
            let Some(found) = self.reserve(pos, self.seeker(slot, None), suits) else {
                return self.bury_for(slot, self.env.ticks_in(RESPAWN_RETRY));
            };
            (pos, room) = (found.pos, Some(found));
        }
        let pose = self.store.body(slot).life().home_pose;
        self.prepare_pose(slot, pose.into());
        self.store.revive(slot, pos);
        self.note(slot, |shard| EntityOp::ChangeMap(shard.instance.id, pos, shard.noted(pose)));
        self.emit(Event::Respawned { entity: self.store.entity(slot) });
        self.set_foot(slot, pos);
        self.tell_rules(slot);
        room.into_iter().for_each(|room| self.release(room));
    }
}
