//! The ways in which an entity comes, moves and goes.

use std::sync::Arc;

use super::parts::{Migrant, flag};
use super::zones::Contact;
use super::{Instance, Shard};
use crate::base::entity::{Face, MapId, Mode, Reason, Step};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::geom::{Dir, Pos};
use crate::base::limits;
use crate::engine::cells::Gait;
use crate::engine::op::EntityOp;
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
    pub(super) fn arrive(&mut self, mut migrant: Migrant) {
        let pos = migrant.motion.pos;
        if let Some(life) = migrant.body.life_if_any() {
            life.home = pos;
        }
        let slot = self.admit(migrant, true);
        self.edit_viewer(slot, Viewer::restart);
        self.set_foot(slot, pos);
    }

    pub(super) fn admit(&mut self, migrant: Migrant, is_new: bool) -> u32 {
        let (handle, flags) = (migrant.body.handle, migrant.body.flags);
        let slot = self.store.insert(migrant, is_new);
        self.env.routes.settle(handle, Place::new(self.strip, slot));
        self.store.body(slot).set(flag::OWN_FRAME, true);
        if flags & flag::MUTED != 0 {
            self.output.note_muted(self.store.body(slot).outlet);
        }
        self.join_schedule(slot);
        slot
    }

    pub(super) fn set_foot(&mut self, slot: u32, pos: Pos) {
        if self.store.body(slot).is(flag::ACTOR) {
            if let Some(occupancy) = &self.instance.occupancy {
                occupancy.enter(self.ground.terrain.tile_of(pos));
            }
            self.touch_zones(slot, (pos, pos), Contact::Stands);
        }
    }

    pub(super) fn lift_foot(&mut self, slot: u32) {
        if self.store.body(slot).flags & (flag::ACTOR | flag::DEAD) == flag::ACTOR {
            if let Some(occupancy) = &self.instance.occupancy {
                occupancy.leave(self.ground.terrain.tile_of(self.store.pos(slot)));
            }
            self.leave_regions(slot, |_| true);
        }
        self.store.body(slot).halt();
    }

    /// Takes an entity off the map.
    pub(super) fn depart(&mut self, slot: u32) -> Migrant {
        self.lift_foot(slot);
        self.store.remove(slot)
    }

    /// A move of the game's own, which may stack actors.
    #[inline]
    fn force(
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
        from
    }

    fn force_foot(&mut self, slot: u32, (from, to): (Pos, Pos), contact: Contact) {
        if let Some(occupancy) = &self.instance.occupancy {
            occupancy.enter(self.ground.terrain.tile_of(to));
            occupancy.leave(self.ground.terrain.tile_of(from));
        }
        self.touch_zones(slot, (from, to), contact);
    }

    #[inline]
    pub(crate) fn place(&mut self, slot: u32, to: Pos) -> Result<()> {
        self.check_on_map(to)?;
        self.check_alive(slot)?;
        let body = self.store.body(slot);
        if body.is(flag::ACTIVE | flag::HAS_BEHAVIOUR) {
            body.halt();
        }
        let speed = body.speeds.walk;
        self.force(slot, to, Contact::Passes, |from| Gait {
            mode: Mode::Walk,
            face: Face::Forward,
            dir: Dir::code_towards(from, to),
            speed,
        });
        Ok(())
    }

    pub(super) fn teleport(&mut self, slot: u32, to: Pos) -> Result<()> {
        self.check_on_map(to)?;
        self.check_alive(slot)?;
        let gait = Gait { mode: Mode::Teleport, face: Face::Forward, dir: Dir::NONE, speed: 0 };
        self.force(slot, to, Contact::Stands, |_| gait);
        self.overrule(slot);
        Ok(())
    }

    pub(super) fn repeat_move(&mut self, slot: u32, to: Pos, gait: Gait) -> Result<()> {
        self.check_on_map(to)?;
        self.check_alive(slot)?;
        self.store.body(slot).halt();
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
        let (from, (dx, dy), rules) = (self.store.pos(slot), dir.offset(), self.instance.rules);
        let unit = rules.distance(Pos::default(), Pos::new(dx, dy));
        let along = (f64::from(distance.min(limits::MAP_SIDE)) / unit) as i32;
        let aim = Pos::new(from.x + dx * along, from.y + dy * along);
        let to = self.ground.terrain.reach(from, aim, rules.cut_corners);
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

    /// The entity is not where its client or its path had it: steps on their way no longer count.
    fn overrule(&mut self, slot: u32) {
        let body = self.store.body(slot);
        body.halt();
        let mover = &mut body.extra().mover;
        mover.reset = mover.reset.wrapping_add(1);
        self.edit_viewer(slot, |viewer| viewer.tell_reset = true);
    }

    pub(super) fn change_map(&mut self, slot: u32, map: MapId, to: Pos) -> Result<()> {
        let instance = self.env.atlas.load().get(map).cloned().ok_or(Error::UnknownMap)?;
        self.move_to_map(slot, instance, to)
    }

    pub(super) fn move_to_map(
        &mut self,
        slot: u32,
        instance: Arc<Instance>,
        to: Pos,
    ) -> Result<()> {
        if instance.id == self.instance.id {
            return self.teleport(slot, to);
        }
        self.check_alive(slot)?;
        if !instance.grid.contains(to) {
            return Err(Error::OffMap { pos: to });
        }
        if !instance.admit() {
            return Err(Error::UnknownMap);
        }
        self.overrule(slot);
        self.note(slot, |_| EntityOp::Leave);
        let mut migrant = self.depart(slot);
        (migrant.motion.pos, migrant.motion.lag) = (to, [0; 2]);
        migrant.profile.begin_new_life();
        migrant.body.set(flag::AWAKE, false);
        self.border.see_off(migrant, instance);
        Ok(())
    }

    pub(super) fn recall(&mut self, slot: u32) -> Result<()> {
        let Some((map, pos)) = self.store.body(slot).life_if_any().and_then(|it| it.safe_zone)
        else {
            let id = self.store.entity(slot).id;
            return Err(Error::Invalid(format!("entity {id} has not entered a safe zone yet")));
        };

        self.change_map(slot, map, pos)
    }

    pub(super) fn step(&mut self, slot: u32, step: &Step) -> Result<()> {
        self.check_alive(slot)?;
        let (from, now_ms) = (self.store.pos(slot), self.now.ms);
        let body = self.store.body(slot);
        let speeds = body.speeds;
        let mover = &body.extra().mover;
        if step.reset.is_some_and(|reset| reset != mover.reset) {
            return Ok(());
        }
        let terms = (&self.ground.terrain, self.instance.rules);
        let checked = mover.check((from, speeds), step, terms, now_ms).and_then(|approval| {
            if self.claim(slot, from, step.to) { Ok(approval) } else { Err(Reason::Occupied) }
        });
        match checked {
            Ok(approval) => {
                let body = self.store.body(slot);
                body.extra().mover.commit(&approval, now_ms);
                body.halt();
                if step.mode == Mode::Teleport {
                    self.overrule(slot);
                }
                self.stride(slot, step.to, approval.gait);
            }
            Err(reason) => {
                self.correct(slot, reason);
                self.gauges().corrections[reason as usize].add(1);
                self.emit(Event::Corrected { entity: self.store.entity(slot), pos: from, reason });
            }
        }
        Ok(())
    }

    /// Whether the entity may end a step on the tile of `to`. If so, the tile is now its own.
    pub(super) fn claim(&self, slot: u32, from: Pos, to: Pos) -> bool {
        let terrain = &self.ground.terrain;
        self.instance.occupancy.as_ref().is_none_or(|occupancy| {
            !self.store.bodies[slot as usize].is(flag::ACTOR)
                || occupancy.claim(terrain.tile_of(from), terrain.tile_of(to))
        })
    }

    /// A move of the entity's own, to a tile that it has claimed. A portal may take it off the map.
    pub(super) fn stride(&mut self, slot: u32, to: Pos, gait: Gait) {
        let from = self.store.put(slot, to, |_| gait);
        self.note_move(slot);
        self.emit(Event::Moved { entity: self.store.entity(slot), from, to, mode: gait.mode });
        if self.ground.has_zones() && self.store.body(slot).is(flag::ACTOR) {
            let contact =
                if gait.mode == Mode::Teleport { Contact::Stands } else { Contact::Walks };
            self.touch_zones(slot, (from, to), contact);
        }
    }
}
