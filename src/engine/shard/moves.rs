//! The ways in which an entity comes, moves and goes.

use std::sync::Arc;

use super::footing::Landing;
use super::parts::{Migrant, flag};
use super::shared::Goal;
use super::zones::Contact;
use super::{Instance, Shard};
use crate::base::entity::{Face, Kind, MapId, Mode, Reason, Step};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::geom::{Dir, Pos};
use crate::base::limits;
use crate::base::pose::Posing;
use crate::engine::cells::{Eye, Gait};
use crate::engine::movement::Approval;
use crate::engine::op::EntityOp;
use crate::engine::saved::SafeZone;
use crate::engine::view::Viewer;
use crate::sync::Place;

impl Shard {
    #[inline]
    pub(super) fn check_on_map(&self, pos: Pos) -> Result<()> {
        if self.instance.grid.contains(pos) { Ok(()) } else { Err(Error::OffMap { pos }) }
    }

    #[inline]
    pub(super) fn check_alive(&mut self, slot: u32) -> Result<()> {
        #[cold]
        fn dead(id: u64) -> Error {
            Error::Invalid(format!("entity {id} was killed, and cannot move until it respawns"))
        }
        if self.store.body(slot).is(flag::DEAD) {
            Err(dead(self.store.entity(slot).id))
        } else {
            Ok(())
        }
    }

    /// Takes in an entity that is new to the map.
    pub(super) fn arrive(&mut self, mut migrant: Migrant) -> u32 {
        let pos = migrant.motion.pos;
        if let Some(life) = migrant.body.life_if_any() {
            (life.home, life.home_pose) = (pos, migrant.pose);
            life.is_wild = migrant.motion.kind() == Kind::Monster
                && !self.ground.is_safe(self.ground.terrain.tile_of(pos));
        }
        let slot = self.admit(migrant, true);
        self.end_patrol(slot);
        self.edit_viewer(slot, Viewer::restart);
        self.tell_rules(slot);
        self.set_foot(slot, pos);
        slot
    }

    pub(super) fn admit(&mut self, migrant: Migrant, is_new: bool) -> u32 {
        let (handle, flags) = (migrant.body.handle, migrant.body.flags);
        let slot = self.store.insert(migrant, is_new);
        self.env.routes.settle(handle, Place::new(self.strip, slot));
        self.store.body(slot).set(flag::OWN_FRAME, true);
        self.store.body(slot).set(flag::OVERDUE, false);
        if flags & flag::MUTED != 0 {
            self.output.note_muted(self.store.body(slot).outlet);
        }
        if flags & flag::TIED != 0 && self.boarding_of(slot).is_some() {
            self.border.boarders.push(self.store.entity(slot));
        }
        if let Some(carrier) = self.ride_of(slot).and_then(|ride| self.find(ride.carrier)) {
            self.store.set_carrier(slot, carrier);
        }
        self.join_schedule(slot);
        self.go_on_expecting(slot);
        slot
    }

    pub(super) fn set_foot(&mut self, slot: u32, pos: Pos) {
        if self.store.body(slot).is(flag::ACTOR) {
            self.enter_tile(pos, self.footprint(slot));
            self.touch_zones(slot, (pos, pos), Contact::Stands);
        }
    }

    pub(super) fn lift_foot(&mut self, slot: u32) {
        if self.store.body(slot).flags & (flag::ACTOR | flag::DEAD) == flag::ACTOR {
            self.leave_tile(self.store.pos(slot), self.footprint(slot));
            self.leave_regions(slot, |_| true);
        }
    }

    /// Takes a spectator's body off the ground, or puts it back: beside its spot, if that is taken.
    pub(super) fn set_embodied(&mut self, slot: u32, on: bool) -> Result<()> {
        let on = on && self.store.state.motions.at(slot).kind().is_actor();
        if !on {
            self.lift_foot(slot);
        }
        let (pos, body) = (self.store.pos(slot), self.store.body(slot));
        let returns = on && !body.is(flag::ACTOR | flag::DEAD);
        body.set(flag::ACTOR, on);
        if !returns {
            return Ok(());
        }
        let print = self.footprint(slot);
        let room = print.and_then(|_| self.reserve(pos, self.seeker(slot, None), |_| true));
        let to = room.as_ref().map_or(pos, |room| room.pos);
        if to == pos {
            self.set_foot(slot, pos);
        } else {
            self.enter_tile(pos, print);
            self.teleport(slot, to)?;
        }
        room.into_iter().for_each(|room| self.release(room));
        Ok(())
    }

    /// Takes an entity off the map.
    pub(super) fn depart(&mut self, slot: u32) -> Migrant {
        self.halt(slot);
        self.lift_foot(slot);
        self.pack_news(slot);
        self.store.remove(slot)
    }

    /// A move of the game's own, which may stack actors.
    #[inline(always)]
    pub(super) fn force(
        &mut self,
        slot: u32,
        to: Pos,
        contact: Contact,
        gait: impl FnOnce(Pos) -> Gait,
    ) -> Pos {
        let from = self.store.put(slot, to, gait);
        self.note_move(slot);
        if (self.instance.occupancy.is_some() || self.ground.has_zones())
            && self.store.body(slot).is(flag::ACTOR)
        {
            self.force_foot(slot, (from, to), contact);
        }
        if self.is_tied(slot) {
            self.carry(slot, contact);
        }
        from
    }

    fn force_foot(&mut self, slot: u32, (from, to): (Pos, Pos), contact: Contact) {
        let print = self.footprint(slot);
        self.enter_tile(to, print);
        self.leave_tile(from, print);
        self.touch_zones(slot, (from, to), contact);
    }

    #[inline(always)]
    pub(crate) fn place(&mut self, slot: u32, to: Pos) -> Result<()> {
        self.place_as(slot, to, (Mode::Walk, 0))
    }

    /// With a `speed` of 0, the entity's own.
    #[inline(always)]
    pub(super) fn place_as(
        &mut self,
        slot: u32,
        to: Pos,
        (mode, speed): (Mode, u16),
    ) -> Result<()> {
        self.check_on_map(to)?;
        self.check_alive(slot)?;
        self.check_afoot(slot)?;
        let body = self.store.body(slot);
        let speed = if speed == 0 { body.speeds.of(mode) } else { speed };
        if body.is(flag::ACTIVE | flag::HAS_BEHAVIOUR) {
            self.halt(slot);
        }
        self.force(slot, to, Contact::Passes, |from| Gait {
            mode,
            face: Face::Forward,
            dir: Dir::code_towards(from, to),
            speed,
        });
        Ok(())
    }

    pub(super) fn teleport(&mut self, slot: u32, to: Pos) -> Result<()> {
        self.check_on_map(to)?;
        self.check_alive(slot)?;
        self.leave_carrier(slot);
        let gait = Gait { mode: Mode::Teleport, face: Face::Forward, dir: Dir::NONE, speed: 0 };
        self.force(slot, to, Contact::Stands, |_| gait);
        self.overrule(slot);
        Ok(())
    }

    pub(super) fn repeat_move(&mut self, slot: u32, to: Pos, gait: Gait) -> Result<()> {
        self.check_on_map(to)?;
        self.check_alive(slot)?;
        self.halt(slot);
        let contact = if gait.mode == Mode::Teleport { Contact::Stands } else { Contact::Passes };
        self.force(slot, to, contact, |_| gait);
        Ok(())
    }

    pub(super) fn correct(&mut self, slot: u32, reason: Reason) {
        self.overrule(slot);
        self.edit_viewer(slot, |viewer| viewer.correction = Some(reason));
        self.note(slot, |_| EntityOp::Correct(reason));
    }

    pub(super) fn knock_back(&mut self, slot: u32, dir: Dir, distance: u32) -> Result<()> {
        self.check_alive(slot)?;
        self.check_afoot(slot)?;
        let (from, (dx, dy), rules) = (self.store.pos(slot), dir.offset(), self.instance.rules);
        let unit = rules.distance(Pos::default(), Pos::new(dx, dy));
        let along = (f64::from(distance.min(limits::MAP_SIDE)) / unit) as i32;
        let aim = Pos::new(from.x + dx * along, from.y + dy * along);
        let to = self.terrain_for(slot).reach(from, aim, rules.cut_corners);
        let to = self.short_of_actors(slot, (from, to));
        let (mode, speed) = (Mode::Charge, self.store.body(slot).speeds.of(Mode::Charge));
        self.emit(Event::Moved { entity: self.store.entity(slot), from, to, mode });
        self.force(slot, to, Contact::Passes, |_| Gait {
            mode,
            face: Face::Backward,
            dir: Dir::NONE,
            speed,
        });
        self.overrule(slot);
        Ok(())
    }

    /// The last point of a push along one of the eight directions that other actors leave free.
    fn short_of_actors(&self, slot: u32, (from, to): (Pos, Pos)) -> Pos {
        let Some((occupancy, print)) = self.instance.occupancy.as_ref().zip(self.footprint(slot))
        else {
            return to;
        };
        let (terrain, rules) = (self.terrain_for(slot), self.instance.rules);
        let (dx, dy) = ((to.x - from.x).signum(), (to.y - from.y).signum());
        let point = |px: i32| Pos::new(from.x + dx * px, from.y + dy * px);
        let is_free = |pos: Pos| {
            let tile = terrain.tile_of(pos);
            tile == terrain.tile_of(from) || !occupancy.is_taken(tile, print)
        };
        let mut last = from.chebyshev(to) as i32;
        if rules.solid_actors {
            last = (1..=last).take_while(|&px| is_free(point(px))).last().unwrap_or(0);
        }
        let is_end = |&pos: &Pos| is_free(pos) && !terrain.is_blocked(terrain.tile_of(pos));
        (1..=last).rev().map(point).find(is_end).unwrap_or(from)
    }

    pub(super) fn grant(&mut self, slot: u32, mode: Mode, range: u32, ms: Option<u32>) {
        let until_ms = ms.map_or(u64::MAX, |ms| self.now.ms + u64::from(ms));
        self.store.body(slot).extra().mover.grant(mode, range, until_ms);
        self.retell_rules(slot);
    }

    /// The entity is not where its client or its path had it: steps on their way no longer count.
    pub(super) fn overrule(&mut self, slot: u32) {
        self.halt(slot);
        self.void_steps(slot);
        if self.is_tied(slot) {
            self.overrule_pilots(slot);
        }
    }

    pub(super) fn void_steps(&mut self, slot: u32) {
        let mover = &mut self.store.body(slot).extra().mover;
        mover.reset = mover.reset.wrapping_add(1);
        self.edit_viewer(slot, |viewer| viewer.tell_reset = true);
    }

    pub(super) fn change_map(
        &mut self,
        slot: u32,
        map: MapId,
        (to, posing): (Pos, Posing),
    ) -> Result<()> {
        let instance = self.env.atlas.load().get(map).cloned().ok_or(Error::UnknownMap)?;
        let posing = (posing, instance.rules.pose);
        self.with_pose(slot, posing, |it| it.move_to_map(slot, instance, to, Landing::Exact))
    }

    pub(super) fn move_to_map(
        &mut self,
        slot: u32,
        instance: Arc<Instance>,
        to: Pos,
        landing: Landing,
    ) -> Result<()> {
        if instance.id == self.instance.id {
            if landing == Landing::Exact {
                return self.teleport(slot, to);
            }
            self.leave_carrier(slot);
            let room = self.reserve_landing(to, self.seeker(slot, Some(self.store.pos(slot))));
            let teleported = self.teleport(slot, room.pos);
            self.release(room);
            return teleported;
        }
        self.check_alive(slot)?;
        if !instance.grid.contains(to) {
            return Err(Error::OffMap { pos: to });
        }
        if self.is_tied(slot) {
            return self.move_group_to_map(slot, instance, (to, landing));
        }
        if !instance.admit() {
            return Err(Error::UnknownMap);
        }
        self.overrule(slot);
        self.note(slot, |_| EntityOp::Leave);
        let mut migrant = self.depart(slot);
        migrant.leave_for(to, landing == Landing::WhereFree);
        self.border.see_off([migrant], instance);
        Ok(())
    }

    pub(super) fn recall(&mut self, slot: u32) -> Result<()> {
        let (atlas, id) = (self.env.atlas.load(), self.store.entity(slot).id);
        let zones = self.store.body(slot).life_if_any().map_or(&[][..], |life| &life.safe_zones);
        if zones.is_empty() {
            return Err(Error::Invalid(format!("entity {id} has not entered a safe zone yet")));
        }
        let is_in_cluster = self.env.abroad.get().is_some();
        let latest_first = Vec::from_iter(zones.iter().rev().cloned());
        for SafeZone { map, map_name, pos } in latest_first {
            // A map that has been on another host has a new id.
            let by_name = || atlas.named(&map_name).filter(|_| map.is_none() || is_in_cluster);
            if let Some(instance) = map.and_then(|it| atlas.get(it)).or_else(by_name) {
                let pos = instance.grid.nearest(pos);
                return self.move_to_map(slot, Arc::clone(instance), pos, Landing::WhereFree);
            } else if self.is_abroad(&map_name) {
                self.go_abroad(slot, &map_name, Goal::Near(pos));
                return Ok(());
            }
        }
        Err(Error::UnknownMap)
    }

    pub(super) fn step(&mut self, slot: u32, step: &Step) -> Result<()> {
        self.check_alive(slot)?;
        let current = self.store.body(slot).extra().mover.reset;
        if step.reset.is_some_and(|reset| reset != current) {
            return Ok(());
        }
        // Before the step, which may take the player off the map.
        if step.number != 0 {
            self.answer_step(slot, step.number);
        }
        match self.ride_of(slot) {
            Some(_) => self.step_aboard(slot, step),
            None => self.take_step(slot, step, slot),
        }
        Ok(())
    }

    /// All that decides on a step, but for other actors.
    #[inline]
    pub(super) fn judge_step(&mut self, slot: u32, step: &Step) -> Result<Approval, Reason> {
        let rules = self.instance.rules;
        let climb = rules.posing_of(step).z.map(|to| (self.store.pose(slot).z, to, step.mode));
        let (from, body) = (self.store.pos(slot), self.store.body(slot));
        let (speeds, mover) = (body.speeds, &body.extra().mover);
        let flat = mover.check((from, speeds), step, (&self.ground.terrain, rules), self.now.ms);
        match climb {
            Some(climb) => mover.check_climb(flat, climb, rules.heights, self.now.ms),
            None => flat,
        }
    }

    /// `sender` is the entity itself, or a rider that steers it.
    #[inline]
    pub(super) fn take_step(&mut self, slot: u32, step: &Step, sender: u32) {
        let (from, now_ms) = (self.store.pos(slot), self.now.ms);
        let checked = self.judge_step(slot, step).and_then(|approval| {
            self.claim(slot, (from, step.to), step.mode).then_some(approval).ok_or(Reason::Occupied)
        });
        match checked {
            Ok(approval) => {
                self.store.body(slot).extra().mover.commit(&approval, now_ms);
                self.halt(slot);
                if matches!(step.mode, Mode::Charge | Mode::Teleport) {
                    self.retell_rules(slot);
                }
                if step.mode == Mode::Teleport {
                    self.overrule(slot);
                }
                self.prepare_pose(slot, self.instance.rules.posing_of(step));
                self.stride(slot, step.to, approval.gait);
            }
            Err(reason) => self.refuse_step(sender, reason),
        }
    }

    pub(super) fn refuse_step(&mut self, slot: u32, reason: Reason) {
        self.correct(slot, reason);
        self.gauges().corrections[reason as usize].add(1);
        let (entity, pos) = (self.store.entity(slot), self.store.pos(slot));
        self.emit(Event::Corrected { entity, pos, reason });
    }

    /// Viewers get only a tick's last move, and could not draw a turn that covers ground.
    #[inline]
    pub(super) fn shown_as(&mut self, slot: u32, gait: Gait) -> Gait {
        match gait.mode {
            Mode::Turn if self.store.has_moved(slot) => {
                Gait { dir: gait.dir, ..self.store.state.motions.at(slot).gait() }
            }
            _ => gait,
        }
    }

    /// A move of the entity's own, to a tile that it has claimed. A portal may take it off the map.
    pub(super) fn stride(&mut self, slot: u32, to: Pos, gait: Gait) {
        let shown = self.shown_as(slot, gait);
        let from = self.store.put(slot, to, |_| shown);
        self.note_move(slot);
        self.emit(Event::Moved { entity: self.store.entity(slot), from, to, mode: gait.mode });
        let contact = if gait.mode == Mode::Teleport { Contact::Stands } else { Contact::Walks };
        if self.is_tied(slot) {
            self.carry(slot, contact);
        }
        if self.ground.has_zones() && self.store.body(slot).is(flag::ACTOR) {
            self.touch_zones(slot, (from, to), contact);
        }
    }
}

impl Migrant {
    /// Readies it for a spot on another map, or with `seeks_room` for a free tile near that.
    pub(super) fn leave_for(&mut self, to: Pos, seeks_room: bool) {
        (self.motion.pos, self.motion.lag) = (to, [0; 2]);
        self.profile.begin_new_life();
        self.body.set(flag::AWAKE, false);
        self.body.set(flag::SEEKS_ROOM, seeks_room);
        self.body.extra().mover.end_grants();
        // A point of this map means nothing on the next. It stays a spectator, seeing from where it is.
        if matches!(self.profile.traits().eye, Eye::At(_)) {
            let eye = Eye::Through(self.profile.entity());
            self.profile.edit_traits(|traits| traits.eye = eye);
        }
    }
}
