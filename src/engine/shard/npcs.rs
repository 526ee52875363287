//! Entities that move by themselves: behaviours, trips and respawns. Each acts on one beat in every
//! 200 ms, picked by its id, and only those that are awake or on a trip are looked at.

use std::cmp::Reverse;

use super::Shard;
use super::parts::flag;
use crate::base::entity::{Face, Mode};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::geom::{Dir, Pos};
use crate::base::limits;
use crate::engine::cells::{Gait, Parts, Seen};
use crate::engine::metrics::RowLoad;
use crate::engine::npc::{Mind, Order, Trip};
use crate::engine::op::EntityOp;
use crate::engine::sight::Survey;

/// The beats that a walker waits for an occupied tile before it gives up.
const PATIENCE: u8 = 10;

impl Shard {
    /// For an entity that has just been given a slot here.
    pub(super) fn join_schedule(&mut self, slot: u32) {
        let body = self.store.body(slot);
        self.schedule.has_behaviours |= body.is(flag::HAS_BEHAVIOUR);
        if body.is(flag::ACTIVE) {
            body.set(flag::ACTIVE, false);
            self.activate(slot);
        }
    }

    fn activate(&mut self, slot: u32) {
        let body = self.store.body(slot);
        if !body.is(flag::ACTIVE) {
            body.set(flag::ACTIVE, true);
            let entity = self.store.entity(slot);
            self.schedule.list(entity.id).push((slot, entity.handle));
        }
    }

    /// Once a beat, wakes those whose block a player has in view. The search starts from the
    /// players, so monsters that none is near cost nothing.
    pub(super) fn wake_monsters(&mut self) {
        let beat = self.schedule.active.len() as u64;
        if !self.schedule.has_behaviours
            || self.now.tick / beat == self.previous_tick / beat && self.previous_tick > 0
            || self.scene.sources.iter().all(|source| source.players == 0)
        {
            return;
        }
        let (radius, state) = (self.instance.grid.radius, &self.store.state);
        let mut columns = std::mem::take(&mut self.schedule.columns);
        for row in &state.rows {
            let (top, bottom) = (row.index - radius.1, row.index + radius.1);
            let near = (0..self.scene.count())
                .flat_map(|it| self.scene.state(it).rows_between(top, bottom));
            columns.clear();
            near.for_each(|row| columns.extend(row.cells.players.iter().map(|it| it.col())));
            columns.sort_unstable();
            columns.dedup();
            let mut next = 0;
            for &col in &columns {
                for member in row.cells.between(next.max(col - radius.0), col + radius.0) {
                    let body = &mut self.store.bodies[member.slot() as usize];
                    if body.flags & (flag::HAS_BEHAVIOUR | flag::ACTIVE) == flag::HAS_BEHAVIOUR {
                        body.set(flag::ACTIVE, true);
                        let id = state.profiles.at(member.slot()).id;
                        self.schedule.list(id).push((member.slot(), body.handle));
                    }
                    body.set(flag::AWAKE, true);
                }
                next = col + radius.0 + 1;
            }
        }
        self.schedule.columns = columns;
    }

    pub(super) fn think(&mut self) {
        if self.instance.occupancy.is_some() {
            return Shard::think_in_turn(std::slice::from_mut(self));
        }
        self.respawn_those_due();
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
            shard.respawn_those_due();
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

    fn respawn_those_due(&mut self) {
        while let Some(&Reverse((tick, slot, handle))) = self.schedule.graves.peek()
            && tick <= self.now.tick
        {
            self.schedule.graves.pop();
            self.respawn(slot, handle);
        }
    }

    /// Says whether the entity stays on its list.
    fn beat(&mut self, slot: u32) -> bool {
        let body = self.store.body(slot);
        let thinks = body.flags & (flag::AWAKE | flag::HAS_BEHAVIOUR | flag::DEAD)
            == flag::AWAKE | flag::HAS_BEHAVIOUR;
        let life = body.life();
        // It left and came back to the same slot, and so is on the list twice.
        if std::mem::replace(&mut life.last_beat, self.now.tick) == self.now.tick {
            return false;
        }
        let is_sent = life.is_sent;
        body.set(flag::AWAKE, false);
        if !thinks && !is_sent {
            body.set(flag::ACTIVE, false);
            return false;
        }
        if self.instance.load.is_some() {
            self.instance.count_work(
                self.instance.grid.block_at(self.store.pos(slot)).row,
                RowLoad::THOUGHT,
            );
        }
        if !is_sent {
            self.decide(slot);
        }
        self.follow_trip(slot);
        true
    }

    fn decide(&mut self, slot: u32) {
        let (instance, terrain) = (&*self.instance, &self.ground.terrain);
        let me = Seen::new(&self.store.state, self.strip, slot);
        let life = self.store.bodies[slot as usize].life();
        let routes = &self.env.routes;
        let around =
            Survey { parts: &self.scene, grid: &instance.grid, routes, map: instance.id.index };
        let seed =
            (me.profile().id.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ self.now.tick).rotate_left(23);
        let mut mind = Mind {
            me,
            home: life.home,
            is_walking: life.trip.target().is_some(),
            is_stuck: std::mem::take(&mut life.is_stuck),
            tick: self.now.tick,
            around: &around,
            terrain,
            cut_corners: instance.rules.cut_corners,
            rng: fastrand::Rng::with_seed(seed),
            order: None,
        };
        if let Some(behaviour) = &mut life.behaviour {
            behaviour.think(&mut mind);
        }
        let pos = me.motion.pos;
        match mind.order {
            None => {}
            Some(Order::Go { to, runs }) => {
                life.runs = runs;
                let (planner, budget) = (&mut self.schedule.planner, limits::BEHAVIOUR_PATH_BUDGET);
                life.is_stuck = life.trip.target() != Some(to)
                    && !life.trip.plan(planner, (terrain, instance.rules), (pos, to), budget);
            }
            Some(Order::Stop) => life.trip.end(),
            Some(Order::Turn(dir)) => {
                life.trip.end();
                let gait = Gait { mode: Mode::Turn, face: Face::Forward, dir: dir as u8, speed: 0 };
                self.stride(slot, pos, gait);
            }
        }
    }

    fn follow_trip(&mut self, slot: u32) {
        let from = self.store.pos(slot);
        let body = &mut self.store.bodies[slot as usize];
        let (speeds, is_rooted) = (body.speeds, body.extra().mover.rooted);
        let life = body.life();
        let mode = if life.runs { Mode::Run } else { Mode::Walk };
        let speed = speeds.of(mode);
        let Some(target) = life.trip.target().filter(|_| !is_rooted && speed > 0) else { return };
        let terms = (&self.ground.terrain, self.instance.rules);
        let stride = (f64::from(speed) * self.schedule.beat_seconds).max(1.0);
        let budget = if life.is_sent { limits::PATH_BUDGET } else { limits::BEHAVIOUR_PATH_BUDGET };
        // A door may have closed, or rounding has brought a straight line too near a wall.
        let next = life.trip.next_step(terms, from, stride).or_else(|| {
            let is_found =
                life.trip.search(&mut self.schedule.planner, terms.0, (from, target), budget);
            is_found.then(|| life.trip.next_step(terms, from, stride)).flatten()
        });
        let Some((to, passed)) = next else { return self.give_up(slot, target) };
        let is_free = self.claim(slot, from, to);
        let life = self.store.body(slot).life();
        life.waited = if is_free { 0 } else { life.waited + 1 };
        if life.waited > PATIENCE {
            return self.give_up(slot, target);
        } else if !is_free {
            return;
        }
        life.trip.pass(passed);
        let arrives = life.trip.target().is_none() && std::mem::take(&mut life.is_sent);
        let entity = self.store.entity(slot);
        if to != from {
            let dir = Dir::code_towards(from, to);
            self.stride(slot, to, Gait { mode, face: Face::Forward, dir, speed });
        }
        if arrives {
            self.emit(Event::Arrived { entity });
        }
    }

    fn give_up(&mut self, slot: u32, to: Pos) {
        let life = self.store.body(slot).life();
        life.trip.end();
        (life.is_stuck, life.waited) = (true, 0);
        if std::mem::take(&mut life.is_sent) {
            self.emit(Event::Refused {
                tag: 0,
                entity: self.store.entity(slot),
                error: Error::NoPath { to },
            });
        }
    }

    pub(super) fn walk_to(&mut self, slot: u32, to: Pos) -> Result<()> {
        self.check_on_map(to)?;
        self.check_alive(slot)?;
        let (mut trip, ends) = (Trip::default(), (self.store.pos(slot), to));
        let terms = (&self.ground.terrain, self.instance.rules);
        if !trip.plan(&mut self.schedule.planner, terms, ends, limits::PATH_BUDGET) {
            return Err(Error::NoPath { to });
        }
        let life = self.store.body(slot).life();
        (life.trip, life.is_sent, life.runs, life.waited) = (trip, true, false, 0);
        self.activate(slot);
        Ok(())
    }

    pub(super) fn kill(&mut self, slot: u32) {
        let body = self.store.body(slot);
        if !body.is(flag::DEAD) {
            let (handle, delay) = (body.handle, body.life().respawn_ticks.unwrap_or(1));
            body.life().respawns_at = self.now.tick + delay;
            self.schedule.graves.push(Reverse((self.now.tick + delay, slot, handle)));
            self.lift_foot(slot);
            self.store.kill(slot);
            self.note(slot, |_| EntityOp::Leave);
        }
    }

    fn respawn(&mut self, slot: u32, handle: u32) {
        let body = self.store.body(slot);
        if body.handle == handle && body.is(flag::DEAD) && body.life().respawns_at <= self.now.tick
        {
            let home = body.life().home;
            self.store.revive(slot, home);
            self.note(slot, |shard| EntityOp::ChangeMap(shard.instance.id, home));
            self.emit(Event::Respawned { entity: self.store.entity(slot) });
            self.set_foot(slot, home);
        }
    }
}
