//! Carries out commands.

use super::body::{Body, flag};
use super::store::Migrant;
use super::{Action, Command, LinkAction, Outcome, OutletId, Settings, Shard, Spawn};
use crate::base::entity::{Entity, Kind};
use crate::base::error::{Error, Result, within_limit};
use crate::base::event::Event;
use crate::base::geom::Dir;
use crate::base::limits;
use crate::engine::cells::{Eye, Motion, Post, Profile};
use crate::engine::view::Viewer;

impl Shard {
    /// Takes a command that was counted as in flight, and applies it now or once its entity is here.
    pub(super) fn receive(&mut self, command: Command) {
        let entity = command.entity;
        let tag = if let Action::Tagged(tag, _) = command.action { tag } else { 0 };
        let result = match (self.slot_of(entity), command.action) {
            (Some(slot), action) => self.apply(slot, action),
            (None, Action::Spawn(spawn))
                if spawn.follows.is_none_or(|last| self.env.routes.is_gone(last)) =>
            {
                self.spawn(entity, *spawn);
                Ok(())
            }
            (None, Action::Post(post)) if entity.handle == 0 => return self.new_posts.push(*post),
            // The game did not ask, so it gets no refusal.
            #[cfg(feature = "admin")]
            (None, Action::Probe(_)) if self.env.routes.is_dead(entity) => Ok(()),
            (None, _) if self.env.routes.is_dead(entity) => {
                Err(Error::UnknownEntity { id: entity.id })
            }
            (None, action) => return self.border.hold(Command { entity, action }),
        };
        self.env.routes.delivered(entity.handle);
        if let Err(error) = result {
            self.emit(Event::Refused { entity, error, tag });
        }
    }

    fn slot_of(&self, entity: Entity) -> Option<u32> {
        let slot = self.env.routes.place(entity.handle).slot();
        let body = self.store.bodies.get(slot as usize)?;
        (body.handle == entity.handle && entity.handle != 0).then_some(slot)
    }

    /// For a message to an area or a map, from a driver that calls the shard directly.
    pub(crate) fn post(&mut self, post: Post) {
        self.new_posts.push(post);
    }

    /// The spawn was checked, and the instance has admitted it.
    pub(crate) fn spawn(&mut self, entity: Entity, spawn: Spawn) {
        let motion = Motion::new(spawn.kind, spawn.pos, Dir::code(spawn.dir));
        let mut profile = Profile::new(entity);
        if spawn.state.is_some() || spawn.layers != (1, 1) {
            profile.edit_traits(|traits| {
                (traits.state, (traits.is_in, traits.sees)) = (spawn.state, spawn.layers);
            });
        }
        let mut body = Body { handle: entity.handle, speeds: spawn.speeds, ..Body::default() };
        body.set(flag::PLAYER, spawn.kind == Kind::Player);
        body.set(flag::ACTOR, spawn.kind.is_actor());
        body.set(flag::HAS_BEHAVIOUR, spawn.behaviour.is_some());
        if body.is(flag::PLAYER) {
            link_to_game(&mut body, entity, &self.env.settings);
        }
        if spawn.behaviour.is_some() || spawn.respawn_after.is_some() {
            body.life().behaviour = spawn.behaviour;
            body.life().respawn_ticks = spawn.respawn_after.map(|it| self.env.ticks_in(it).max(1));
        }
        if self.journal.is_some() {
            let spawn = Box::new((motion, profile.clone(), body.speeds));
            self.write_note(entity, Outcome::Spawn(spawn));
        }
        self.arrive(Migrant { motion, profile, body });
    }

    pub(crate) fn apply(&mut self, slot: u32, action: Action) -> Result<()> {
        let note = self.outcome_of(slot, &action);
        match action {
            Action::Spawn(_) => unreachable!("a spawn names a handle that no shard holds"),
            Action::Despawn => self.despawn(slot, false),
            Action::Kill => self.kill(slot),
            Action::Step(step) => self.step(slot, &step)?,
            Action::Place(to) => self.place(slot, to)?,
            Action::Teleport(to) => self.teleport(slot, to)?,
            #[cfg(feature = "cli")]
            Action::Move(to, gait) => self.repeat_move(slot, to, gait)?,
            #[cfg(feature = "cli")]
            Action::Correct(reason) => self.correct(slot, reason),
            Action::ChangeMap(instance, to) => self.change_map(slot, instance, to)?,
            Action::KnockBack(dir, distance) => self.knock_back(slot, dir, distance)?,
            Action::WalkTo(to) => self.walk_to(slot, to)?,
            Action::Recall => self.recall(slot)?,
            Action::Speeds(speeds) => {
                let body = self.store.body(slot);
                let old = std::mem::replace(&mut body.speeds, speeds);
                body.extra().mover.speeds_change(old, self.now.ms);
                self.tell(slot, |viewer| viewer.tell_speeds = true);
            }
            Action::Root(on) => {
                self.store.body(slot).extra().mover.rooted = on;
                self.tell(slot, |viewer| viewer.tell_speeds = true);
            }
            Action::Grant(mode, range) => self.store.body(slot).extra().mover.grant(mode, range),
            Action::State(state) => self.store.restate(slot, state),
            Action::Layers { is_in, sees } => {
                self.store.edit_traits(slot, |traits| (traits.is_in, traits.sees) = (is_in, sees));
            }
            Action::Pin(other, on) => self.pin(slot, other, on)?,
            Action::Priority(priority) => self.store.edit_profile(slot).priority = priority,
            Action::Radius(radius) => self.store.edit_traits(slot, |it| it.radius = radius),
            Action::FarVisible(radius) => {
                self.store.edit_traits(slot, |it| it.far_visible = radius)
            }
            Action::Eye(eye) => {
                if let Eye::At(pos) = eye {
                    self.check_on_map(pos)?;
                }
                self.store.edit_traits(slot, |traits| traits.eye = eye);
            }
            Action::Watch(on) => self.set_watching(slot, on),
            Action::Cap(cap) => self.tell_player(slot, |it| it.limits_mut().cap = cap)?,
            Action::Detail(on) => self.tell_player(slot, |it| it.limits_mut().detail = on)?,
            Action::Budget(bytes) => self.tell_player(slot, |it| it.limits_mut().budget = bytes)?,
            Action::Refresh => self.tell_player(slot, Viewer::restart)?,
            Action::Tell(order, bytes) => {
                // With no client there is no one to keep it for.
                let has_client =
                    self.store.body(slot).flags & (flag::LINKED | flag::MUTED) == flag::LINKED;
                self.tell_player(slot, |viewer| {
                    if has_client {
                        viewer.post(order, bytes);
                    }
                })?;
            }
            Action::Post(post) => self.new_posts.push(*post),
            Action::Link(action) => self.link(slot, action)?,
            #[cfg(feature = "admin")]
            Action::Probe(answer) => drop(answer.set(self.store.body(slot).holding())),
            Action::Tagged(_, action) => self.apply(slot, *action)?,
        }
        if let Some((entity, outcome)) = note {
            self.write_note(entity, outcome);
        }
        Ok(())
    }

    /// Changes what a player's next frame says. Other entities have no frames.
    pub(super) fn tell(&mut self, slot: u32, change: impl FnOnce(&mut Viewer)) {
        let body = self.store.body(slot);
        if body.is(flag::PLAYER) {
            body.set(flag::OWN_FRAME, true);
            change(&mut body.extra().viewer);
            self.output.is_due = true;
        }
    }

    fn tell_player(&mut self, slot: u32, change: impl FnOnce(&mut Viewer)) -> Result<()> {
        if !self.store.body(slot).is(flag::PLAYER) {
            let id = self.store.entity(slot).id;
            return Err(Error::Invalid(format!("entity {id} is no player, so it has no client")));
        }
        self.tell(slot, change);
        Ok(())
    }

    fn pin(&mut self, slot: u32, other: Entity, on: bool) -> Result<()> {
        let routes = &self.env.routes;
        let mut pins = self.store.state.profiles.at(slot).traits().pins.clone();
        pins.retain(|&pin| pin != other && !routes.is_dead(pin));
        if on && other != self.store.entity(slot) {
            pins.insert(pins.partition_point(|pin| pin.handle < other.handle), other);
            within_limit("the number of a viewer's pins", pins.len(), limits::PINS)?;
        }
        self.store.edit_traits(slot, |traits| traits.pins = pins);
        Ok(())
    }

    fn link(&mut self, slot: u32, action: LinkAction) -> Result<()> {
        let entity = self.store.entity(slot);
        let start_afresh = |viewer: &mut Viewer| {
            viewer.restart();
            viewer.forget_link();
        };
        match action {
            LinkAction::Attach(outlet, address) => {
                self.tell_player(slot, start_afresh)?;
                let body = self.store.body(slot);
                (body.outlet, body.address) = (outlet.index(), address);
                body.flags = body.flags & !flag::MUTED | flag::LINKED;
                self.emit(Event::Joined { entity });
            }
            LinkAction::Detach(outlet, address) => {
                let body = self.store.body(slot);
                if (body.outlet, body.address) == (outlet.index(), address) {
                    link_to_game(body, entity, &self.env.settings);
                    self.tell(slot, start_afresh);
                    self.emit(Event::Left { entity });
                }
            }
            LinkAction::Expire => {
                let (map, pos) = (self.instance.id, self.store.pos(slot));
                self.despawn(slot, false);
                self.emit(Event::Expired { entity, map, pos });
            }
            LinkAction::Pause(on) => self.tell(slot, |it| it.limits_mut().paused = on),
            LinkAction::Budget(bytes) => self.tell(slot, |it| it.limits_mut().link_budget = bytes),
            LinkAction::Message(bytes) => self.emit(Event::Message { entity, bytes: bytes.into() }),
        }
        Ok(())
    }

    fn despawn(&mut self, slot: u32, is_orphan: bool) {
        let entity = self.store.entity(slot);
        self.note(slot, |_| Outcome::Despawn);
        let Migrant { body, .. } = self.depart(slot);
        if body.is(flag::LINKED) && body.outlet != OutletId::GAME.index() {
            self.output.end(body.outlet, body.address);
        }
        self.env.routes.bury(entity.handle);
        self.retiring.push((entity, is_orphan));
        self.instance.dismiss();
    }

    pub(super) fn despawn_all(&mut self) {
        for slot in 0..self.store.bodies.len() as u32 {
            if self.store.body(slot).handle != 0 {
                self.despawn(slot, true);
            }
        }
    }
}

fn link_to_game(body: &mut Body, entity: Entity, settings: &Settings) {
    (body.outlet, body.address) = (OutletId::GAME.index(), entity.id);
    body.set(flag::MUTED, false);
    body.set(flag::LINKED, settings.frames_for_game);
}
