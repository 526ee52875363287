//! Carries out commands.

use super::Shard;
use super::parts::{Body, Migrant, flag};
use super::shared::{Action, Command, LinkAction, OutletId, Settings};
use crate::base::entity::{Entity, Kind};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::geom::Dir;
use crate::base::tile_class::Crosses;
use crate::base::wants::Wants;
use crate::engine::cells::{Motion, Profile};
use crate::engine::op::{EntityOp, Op, Spawn};
use crate::engine::view::Viewer;

impl Shard {
    /// Takes a command that was counted as in flight, and applies it now or once its entity is here.
    pub(super) fn receive(&mut self, command: Command) {
        let entity = command.entity;
        let tag = if let Action::Tagged(tag, _) = command.action { tag } else { 0 };
        let result = match (self.slot_of(entity), command.action) {
            (_, Action::Cut(era)) => return self.cut(era),
            (_, Action::Copy(era)) => return self.copy_when_here(entity, era),
            (_, Action::Shot(shot)) => {
                let refused =
                    self.shoot(shot).err().map(|error| Event::Refused { entity, error, tag });
                return self.report.events.extend(refused);
            }
            (Some(slot), action) => self.apply(slot, action),
            // Also one that was evicted meanwhile: it has been counted, so it must go with its map.
            (None, Action::Spawn(mut spawn)) => {
                let is_early =
                    |it: &Spawn| it.follows.is_some_and(|last| !self.env.routes.is_gone(last));
                if is_early(&spawn) || spawn.riders.iter().any(is_early) {
                    return self.border.hold(Command { entity, action: Action::Spawn(spawn) });
                }
                let riders = std::mem::take(&mut spawn.riders);
                self.spawn(entity, *spawn);
                if !riders.is_empty() {
                    self.spawn_riders(riders);
                }
                Ok(())
            }
            (None, Action::Broadcast(message)) => {
                let (order, listeners, bytes) = *message;
                let refused = self.broadcast(order, listeners, &bytes).err();
                return self.report.events.extend(refused.map(|error| Event::Refused {
                    entity,
                    error,
                    tag,
                }));
            }
            // The game did not ask, so it gets no refusal.
            #[cfg(feature = "admin")]
            (None, Action::Probe(_)) if self.env.routes.is_dead(entity) => Ok(()),
            (None, Action::HandOut(..)) if self.env.routes.is_dead(entity) => Ok(()),
            (None, action) if self.env.routes.is_dead(entity) => self.too_late(entity, action),
            (None, action) => return self.border.hold(Command { entity, action }),
        };
        self.env.routes.delivered(entity.handle);
        if let Err(error) = result {
            self.emit(Event::Refused { entity, error, tag });
        }
    }

    /// For a command whose entity is no more. The server cannot know that a rider, or one on a closing
    /// map, is about to go to another host, and what its client asks then is no fault of the game's.
    #[cold]
    fn too_late(&mut self, entity: Entity, action: Action) -> Result<()> {
        let unknown = Err(Error::UnknownEntity { id: entity.id });
        match action {
            _ if self.env.routes.has_ended(entity) => return unknown,
            Action::Link(LinkAction::Message(bytes, seen)) => {
                let seen_tick = self.recent_tick(seen);
                self.emit(Event::Message { entity, bytes: bytes.into(), seen_tick });
            }
            Action::Link(_) | Action::Op(EntityOp::Step(_) | EntityOp::Refresh) => {}
            _ => return unknown,
        }
        Ok(())
    }

    pub(super) fn slot_of(&self, entity: Entity) -> Option<u32> {
        let slot = self.env.routes.place(entity.handle).slot();
        let body = self.store.bodies.get(slot as usize)?;
        (body.handle == entity.handle && entity.handle != 0).then_some(slot)
    }

    /// The spawn was checked, and the instance has admitted it.
    pub(crate) fn spawn(&mut self, entity: Entity, spawn: Spawn) {
        if let Some(saved) = spawn.saved {
            return self.restore(entity, *saved, spawn.behaviour);
        }
        self.journal.write(|| Op::Spawn(Box::new(spawn.inert(entity))));
        let motion = Motion::new(spawn.kind, spawn.pos, Dir::code(spawn.dir));
        let mut profile = Profile::new(entity);
        if spawn.layers != (1, 1) {
            profile.edit_traits(|traits| (traits.is_in, traits.sees) = spawn.layers);
        }
        if spawn.body > 0 {
            profile.edit_traits(|traits| traits.body = spawn.body as u16);
        }
        let mut body = Body { handle: entity.handle, speeds: spawn.speeds, ..Body::default() };
        if spawn.crosses != Crosses::GROUND {
            body.extra().mover.crosses = spawn.crosses;
        }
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
        let bytes = (spawn.state.map_or_else(Vec::new, |it| it.to_vec()), 0);
        self.arrive(Migrant {
            motion,
            profile,
            body,
            bytes,
            slots: (Vec::new(), 0),
            pose: spawn.pose,
        });
    }

    #[inline]
    pub(crate) fn apply(&mut self, slot: u32, action: Action) -> Result<()> {
        match action {
            Action::Op(op) => {
                let kept = (self.journal.is_open() && op.is_recorded()).then(|| op.clone());
                self.apply_op(slot, op)?;
                kept.into_iter().for_each(|op| self.note(slot, |_| op));
            }
            Action::Spawn(_) => unreachable!("a spawn names a handle that no shard holds"),
            Action::Message(order, bytes) => self.message_player(slot, order, &bytes)?,
            Action::Letter(order, bytes) => self.store.post_about(slot, order, &bytes)?,
            Action::Broadcast(_) | Action::Shot(_) => unreachable!("these name no entity"),
            Action::Cut(_) | Action::Copy(_) => unreachable!("a save sends these itself"),
            Action::HandOut(answer, is_taken) => self.hand_out(slot, &answer, is_taken),
            Action::Link(action) => self.link(slot, action)?,
            #[cfg(feature = "admin")]
            Action::Probe(answer) => drop(answer.set(self.store.body(slot).holding())),
            Action::Tagged(tag, action) => {
                let is_attach = matches!(*action, Action::Op(EntityOp::Attach(_)));
                self.tag = tag;
                let applied = self.apply(slot, *action);
                self.tag = 0;
                applied?;
                if is_attach {
                    self.tag_boarding(slot, tag);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn apply_op(&mut self, slot: u32, op: EntityOp) -> Result<()> {
        match op {
            EntityOp::Despawn => self.despawn(slot, false),
            EntityOp::Kill => self.kill(slot),
            EntityOp::Step(step) => self.step(slot, &step)?,
            EntityOp::Place(to, posing) => {
                self.with_pose(slot, (posing, self.instance.rules.pose), |it| it.place(slot, to))?
            }
            EntityOp::PlaceAs(to, mode, speed, posing) => {
                self.with_pose(slot, (posing, self.instance.rules.pose), |it| {
                    it.place_as(slot, to, (mode, speed))
                })?
            }
            EntityOp::Teleport(to, posing) => {
                self.with_pose(slot, (posing, self.instance.rules.pose), |it| {
                    it.teleport(slot, to)
                })?
            }
            EntityOp::ChangeMap(map, to, posing) => self.change_map(slot, map, (to, posing))?,
            EntityOp::Recall => self.recall(slot)?,
            EntityOp::KnockBack(dir, distance) => self.knock_back(slot, dir, distance)?,
            EntityOp::WalkTo(to) => self.walk_to(slot, to)?,
            EntityOp::SetTask(task) => self.set_task(slot, task.map(|it| *it))?,
            EntityOp::Grant(mode, range, ms) => self.grant(slot, mode, range, ms),
            EntityOp::Pin(other, on) => self.pin(slot, other, on)?,
            EntityOp::Spectate(eye) => self.spectate(slot, eye)?,
            EntityOp::Refresh => self.edit_player(slot, Viewer::refresh)?,
            EntityOp::Wants(wants) => self.set_wants(slot, wants)?,
            EntityOp::Attach(ride) => self.attach(slot, *ride)?,
            EntityOp::Detach => self.detach(slot),
            EntityOp::Set(setting) => self.set(slot, setting)?,
            EntityOp::Move(to, gait, posing) => {
                let posing = (posing, self.instance.rules.pose);
                self.with_pose(slot, posing, |it| it.repeat_move(slot, to, gait))?
            }
            EntityOp::Correct(reason) => self.correct(slot, reason),
            EntityOp::Leave => return Err(Error::Invalid("only a replay can do that".into())),
        }
        Ok(())
    }

    /// Changes what a player's next frame says. Other entities have no frames.
    pub(super) fn edit_viewer(&mut self, slot: u32, change: impl FnOnce(&mut Viewer)) {
        let body = self.store.body(slot);
        if body.is(flag::PLAYER) {
            body.edit_viewer(change);
            self.output.is_due = true;
        }
    }

    pub(super) fn edit_player(
        &mut self,
        slot: u32,
        change: impl FnOnce(&mut Viewer),
    ) -> Result<()> {
        if !self.store.body(slot).is(flag::PLAYER) {
            let id = self.store.entity(slot).id;
            return Err(Error::Invalid(format!("entity {id} is no player, so it has no client")));
        }
        self.edit_viewer(slot, change);
        Ok(())
    }

    fn set_wants(&mut self, slot: u32, wants: Wants) -> Result<()> {
        if self.store.body(slot).outlet != OutletId::GAME.index() {
            let id = self.store.entity(slot).id;
            return Err(Error::Invalid(format!("entity {id} has a client, whose hello decides")));
        }
        self.edit_player(slot, Viewer::refresh)?;
        self.store.set_wants(slot, wants);
        self.tell_rules(slot);
        Ok(())
    }

    /// For a player whose view has just been restarted.
    pub(super) fn take_wants(&mut self, slot: u32, wants: Wants) {
        if self.store.set_wants(slot, wants) != wants {
            self.note(slot, |_| EntityOp::Wants(wants));
        }
        self.tell_rules(slot);
    }

    fn link(&mut self, slot: u32, action: LinkAction) -> Result<()> {
        let entity = self.store.entity(slot);
        match action {
            LinkAction::Attach(outlet, address, wants) => {
                self.edit_player(slot, Viewer::change_client)?;
                let body = self.store.body(slot);
                (body.outlet, body.address) = (outlet.index(), address);
                body.flags = body.flags & !flag::MUTED | flag::LINKED;
                if !self.greet_client(slot) {
                    self.store.body(slot).extra().mover.end_grants();
                }
                self.take_wants(slot, wants);
                self.note(slot, |_| EntityOp::Refresh);
                self.emit(Event::Joined { entity });
            }
            LinkAction::Detach(outlet, address) => {
                let body = self.store.body(slot);
                if (body.outlet, body.address) == (outlet.index(), address) {
                    link_to_game(body, entity, &self.env.settings);
                    self.edit_viewer(slot, Viewer::change_client);
                    self.take_wants(slot, Wants::NONE);
                    self.emit(Event::Left { entity });
                }
            }
            LinkAction::Reset(reset) => {
                self.store.body(slot).extra().mover.reset = reset;
                self.missed_by(slot).into_iter().for_each(|missed| missed.is_client_back = true);
            }
            LinkAction::Expire => {
                let (map, pos) = (self.instance.id, self.store.pos(slot));
                self.despawn(slot, false);
                self.emit(Event::Expired { entity, map, pos });
            }
            LinkAction::Pause(on) => self.edit_viewer(slot, |it| it.limits_mut().paused = on),
            LinkAction::Budget(bytes) => {
                self.edit_viewer(slot, |it| it.limits_mut().link_budget = bytes)
            }
            LinkAction::Message(bytes, seen) => {
                let seen_tick = self.recent_tick(seen);
                self.emit(Event::Message { entity, bytes: bytes.into(), seen_tick });
            }
            LinkAction::Errand(errand) => self.edit_viewer(slot, |it| it.asides().take(*errand)),
        }
        Ok(())
    }

    pub(super) fn despawn(&mut self, slot: u32, is_orphan: bool) {
        // An orphan's riders go with it.
        let riders = if is_orphan { Vec::new() } else { self.break_ties(slot) };
        let mut migrant = self.depart(slot);
        self.keep_last_messages(&mut migrant);
        self.retire(&migrant, is_orphan);
        self.set_down(riders);
    }

    /// Ends an entity that is off the map.
    pub(super) fn retire(&mut self, Migrant { body, profile, .. }: &Migrant, is_orphan: bool) {
        let entity = profile.entity();
        self.journal.write(|| Op::Entity(entity, EntityOp::Despawn));
        if body.is(flag::LINKED) && body.outlet != OutletId::GAME.index() {
            self.output.end(entity.handle, body.outlet, body.address);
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

pub(super) fn link_to_game(body: &mut Body, entity: Entity, settings: &Settings) {
    (body.outlet, body.address) = (OutletId::GAME.index(), entity.id);
    body.set(flag::MUTED, false);
    body.set(flag::LINKED, settings.frames_for_game);
}
