//! Walks along a path: those that the game orders, and those that behaviours choose.

use super::Shard;
use super::parts::flag;
use crate::base::entity::{Face, Mode};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::geom::{Dir, Pos};
use crate::base::limits;
use crate::engine::cells::Gait;
use crate::engine::npc::{Effort, Obstacle, Progress, Route, Trip, Way};

/// The beats that a walker waits for other actors to make way before it gives up.
const PATIENCE: u8 = 10;

impl Shard {
    pub(super) fn walk_to(&mut self, slot: u32, to: Pos) -> Result<()> {
        self.check_on_map(to)?;
        self.check_alive(slot)?;
        self.check_afoot(slot)?;
        let way = Way::new(&self.ground, self.instance.rules, self.store.pos(slot))
            .crossing(self.crosses(slot));
        let mut trip = Trip::default();
        let route = trip.plan(&mut self.schedule.planner, &way, to, Effort::Rationed);
        if route == Route::None {
            return Err(Error::NoPath { to });
        }
        self.halt(slot);
        let life = self.store.body(slot).life();
        (life.trip, life.is_sent, life.runs, life.waited) = (trip, true, false, 0);
        if route == Route::Postponed {
            self.postpone_search(slot);
        }
        self.activate(slot);
        Ok(())
    }

    /// Ends an entity's walk, for a move that makes the path useless.
    #[inline]
    pub(super) fn halt(&mut self, slot: u32) {
        if let Some(life) = self.store.body(slot).life_if_any() {
            life.trip.end();
            life.awaits_search = false;
            if std::mem::take(&mut life.is_sent) {
                self.emit(Event::Halted { entity: self.store.entity(slot) });
            }
        }
    }

    pub(super) fn follow_trip(&mut self, slot: u32) {
        let (from, print, crosses) =
            (self.store.pos(slot), self.footprint(slot), self.crosses(slot));
        let body = &mut self.store.bodies[slot as usize];
        let (speeds, is_rooted) = (body.speeds, body.extra().mover.rooted);
        let life = body.life();
        let mode = if life.runs { Mode::Run } else { Mode::Walk };
        let speed = speeds.of(mode);
        let can_move = !is_rooted && speed > 0 && !life.awaits_search;
        let Some(target) = life.trip.target().filter(|_| can_move) else { return };
        let way = Way::new(&self.ground, self.instance.rules, from)
            .crossing(crosses)
            .among(self.instance.occupancy.as_ref().zip(print))
            .shunning_safe_zones(life.shuns_safe_zones && !life.is_sent);
        let stride = (f64::from(speed) * self.schedule.beat_seconds).max(1.0);
        let (is_sent, effort) = (life.is_sent, life.effort());
        match life.trip.advance(&mut self.schedule.planner, &way, stride, effort) {
            Progress::Step(to, passed) if self.claim(slot, (from, to), mode) => {
                let dir = Dir::code_towards(from, to);
                self.walk_on(slot, (to, passed), Gait { mode, face: Face::Forward, dir, speed });
            }
            Progress::Postponed => self.postpone_search(slot),
            Progress::Beside if !is_sent => self.halt(slot),
            Progress::Blocked(Obstacle::Ground) => self.give_up(slot, target, Obstacle::Ground),
            Progress::Step(..) | Progress::Beside | Progress::Blocked(Obstacle::Actors) => {
                let life = self.store.body(slot).life();
                life.waited = life.waited.saturating_add(1);
                if life.waited > PATIENCE {
                    self.give_up(slot, target, Obstacle::Actors);
                }
            }
        }
    }

    fn walk_on(&mut self, slot: u32, (to, passed): (Pos, usize), gait: Gait) {
        let (entity, from) = (self.store.entity(slot), self.store.pos(slot));
        let life = self.store.body(slot).life();
        life.waited = 0;
        let arrives = life.trip.pass(to, passed) && std::mem::take(&mut life.is_sent);
        if to != from {
            self.prepare_to_face(slot, (from, to));
            self.stride(slot, to, gait);
        }
        if arrives {
            self.emit(Event::Arrived { entity });
        }
    }

    fn give_up(&mut self, slot: u32, to: Pos, obstacle: Obstacle) {
        let life = self.store.body(slot).life();
        (life.stuck_at, life.waited) = (Some(obstacle), 0);
        if life.is_sent {
            let entity = self.store.entity(slot);
            self.emit(Event::Refused { tag: 0, entity, error: Error::NoPath { to } });
        }
        self.halt(slot);
    }

    /// For a driver with a clock, before each tick: the game's searches that the ration does not cover
    /// wait for [`Shard::search_next`].
    pub(crate) fn ration_searches(&mut self) {
        self.schedule.planner.ration = Some(limits::PATH_RATION);
    }

    pub(super) fn postpone_search(&mut self, slot: u32) {
        let body = self.store.body(slot);
        body.life().awaits_search = true;
        if !body.is(flag::IN_SEARCH_QUEUE) {
            body.set(flag::IN_SEARCH_QUEUE, true);
            self.schedule.searches.push_back((slot, body.handle));
        }
    }

    /// Does the search that has waited longest, and says whether there was one.
    pub(crate) fn search_next(&mut self) -> bool {
        while let Some((slot, handle)) = self.schedule.searches.pop_front() {
            let (from, body) = (self.store.pos(slot), &mut self.store.bodies[slot as usize]);
            if body.handle != handle {
                continue;
            }
            body.set(flag::IN_SEARCH_QUEUE, false);
            let crosses = body.crosses();
            let life = body.life();
            let is_due = std::mem::take(&mut life.awaits_search);
            let Some(to) = life.trip.target().filter(|_| is_due) else { continue };
            let way = Way::new(&self.ground, self.instance.rules, from).crossing(crosses);
            if life.trip.search(&mut self.schedule.planner, &way, to, Effort::Full) == Route::None {
                self.give_up(slot, to, Obstacle::Ground);
            }
            return true;
        }
        false
    }
}
