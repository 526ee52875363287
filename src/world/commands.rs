//! Spawning and moving entities.

use std::time::Duration;

use super::handle::{Driver, World};
use crate::base::entity::{Entity, Kind, MapId, Mode, Step};
use crate::base::error::{Error, Result};
use crate::base::geom::{Dir, Pos};
use crate::base::pose::Posing;
use crate::base::slot::Slot;
use crate::base::task::Task;
use crate::base::tile_class::Crosses;
use crate::engine::op::{EntityOp, Setting, Spawn};
use crate::engine::shard::{Action, Command, Instance};

impl World {
    /// Puts a new entity on a map.
    pub fn spawn(&mut self, spawn: Spawn) -> Result<Entity> {
        self.refresh_atlas();
        let (instance, core, tick) = (self.instance(spawn.map)?, &*self.core, self.next_tick());
        let driver = &mut self.driver;
        core.spawn(&instance, tick, spawn, |strip, entity, spawn| match driver {
            Driver::Stepped(driver) => {
                driver.check_running()?;
                driver.shards_of_mut(instance.id.index)[strip].spawn(entity, spawn);
                Ok(())
            }
            Driver::RealTime(driver) => {
                driver.check_running()?;
                core.env.routes.reserve(entity)?;
                // One that returns from another world is its id's last holder itself.
                let follows = core.directory.leaver(entity.id).filter(|&last| last != entity);
                let spawn = Spawn { follows, ..spawn };
                instance.enqueue(strip, Command { entity, action: Action::Spawn(Box::new(spawn)) })
            }
        })
    }

    /// Removes an entity for good. Its id is free at once; in real time, its next holder appears
    /// only after this one is gone, which can take a tick more.
    pub fn despawn(&mut self, entity: Entity) -> Result<()> {
        self.apply_to(entity, EntityOp::Despawn)
    }

    /// Takes an entity off its map until its [`Spawn::respawn_after`] is over; without one, this
    /// is [`World::despawn`].
    pub fn kill(&mut self, entity: Entity) -> Result<()> {
        self.apply_to(entity, EntityOp::Kill)
    }

    /// A client's request, which is checked. A refusal is no error: the client gets a correction,
    /// and the game an [`Event::Corrected`](crate::Event::Corrected).
    pub fn step(&mut self, entity: Entity, step: Step) -> Result<()> {
        self.apply_to(entity, EntityOp::Step(step))
    }

    /// The game's own move, with no check of speed or walls. It is shown as a walk, and the entity
    /// looks the way that it went.
    pub fn place(&mut self, entity: Entity, to: Pos) -> Result<()> {
        self.apply_to(entity, EntityOp::Place(to, Posing::KEEP))
    }

    /// [`World::place`], shown as a walk, a run or a charge at `speed` px/s; with 0, at the entity's own
    /// for that mode.
    pub fn place_as(&mut self, entity: Entity, to: Pos, mode: Mode, speed: u16) -> Result<()> {
        self.apply_to(entity, EntityOp::place(to, mode, speed, Posing::KEEP))
    }

    /// [`World::place`] for many, on all of a stepped world's threads. A refused move does not
    /// stop the others; one of the refusals is returned.
    pub fn place_all(&mut self, moves: &[(Entity, Pos)]) -> Result<()> {
        if let Driver::Stepped(driver) = &mut self.driver {
            return driver.place_all(&self.core.env, moves);
        }
        moves.iter().map(|&(entity, to)| self.place(entity, to)).fold(Ok(()), Result::and)
    }

    /// Puts an entity elsewhere on its map. Steps that its client sent before are dropped.
    pub fn teleport(&mut self, entity: Entity, to: Pos) -> Result<()> {
        self.apply_to(entity, EntityOp::Teleport(to, Posing::KEEP))
    }

    /// Teleports an entity to any map. In real time, it arrives on another one a tick after it left.
    pub fn change_map(&mut self, entity: Entity, map: MapId, to: Pos) -> Result<()> {
        self.apply_to(entity, EntityOp::ChangeMap(map, to, Posing::KEEP))
    }

    /// Teleports a player to the last safe zone that it entered on a map that is still open. It lands
    /// on a free tile.
    pub fn recall(&mut self, player: Entity) -> Result<()> {
        self.apply_to(player, EntityOp::Recall)
    }

    /// Pushes an entity up to `distance` px, until a wall or the map's edge stops it. With occupancy it
    /// ends on no other actor's tile.
    pub fn knock_back(&mut self, entity: Entity, dir: Dir, distance: u32) -> Result<()> {
        self.apply_to(entity, EntityOp::KnockBack(dir, distance))
    }

    /// Sends an entity along the shortest path at its walk speed, and with occupancy round other
    /// actors. Its behaviour waits meanwhile. The walk ends with [`Event::Arrived`](crate::Event::Arrived)
    /// or [`Event::Halted`](crate::Event::Halted). In real time, a long search waits its turn.
    pub fn walk_to(&mut self, entity: Entity, to: Pos) -> Result<()> {
        self.apply_to(entity, EntityOp::WalkTo(to))
    }

    /// Has an entity follow, flee, patrol, face, chase or stand still, whether or not a player is near.
    /// It ends any walk, and replaces any other task. The entity's behaviour waits until the task is
    /// ended with `None`, or the world ends it with [`Event::TaskEnded`](crate::Event::TaskEnded).
    pub fn set_task(&mut self, entity: Entity, task: impl Into<Option<Task>>) -> Result<()> {
        self.apply_to(entity, EntityOp::SetTask(task.into().map(Box::new)))
    }

    /// Sets an entity's speeds in px/s. Steps at the old ones still pass for a second, or for up to
    /// two if the speeds change again meanwhile, but cover at most a second's way in all.
    pub fn set_speeds(&mut self, entity: Entity, walk: u16, run: u16) -> Result<()> {
        self.set(entity, Setting::SetSpeeds { walk, run })
    }

    /// Holds an entity where it is, or lets it go. It can still turn, and the game can move it.
    /// [`World::kill`] lets it go too.
    pub fn root(&mut self, entity: Entity, on: bool) -> Result<()> {
        self.set(entity, Setting::Root { on })
    }

    /// Sets the classes of tile that an entity may cross by a step, a walk or a knock-back, and on which
    /// the engine may land it. It stays where it is, and can step off a tile that it may not cross.
    pub fn set_crosses(&mut self, entity: Entity, classes: impl Into<Crosses>) -> Result<()> {
        self.set(entity, Setting::SetCrosses { crosses: classes.into() })
    }

    /// Gives an entity a round body of up to 2,048 px in radius, which queries, hazards and projectiles
    /// count. With 0 it is a point again. Walls, occupancy, regions and sight go by its middle.
    pub fn set_body(&mut self, entity: Entity, radius: u32) -> Result<()> {
        self.set(entity, Setting::SetBody { radius })
    }

    /// Allows an entity's client one charge, or one teleport, of up to `range` px. The grant ends when
    /// the entity changes map or is killed, and when a client logs in to it.
    pub fn grant(&mut self, entity: Entity, mode: Mode, range: u32) -> Result<()> {
        self.apply_to(entity, EntityOp::Grant(mode, range, None))
    }

    /// [`World::grant`], which also ends once `lifetime` is over: after 49 days at most.
    pub fn grant_for(
        &mut self,
        entity: Entity,
        mode: Mode,
        range: u32,
        lifetime: Duration,
    ) -> Result<()> {
        let ms = lifetime.as_millis().try_into().unwrap_or(u32::MAX);
        self.apply_to(entity, EntityOp::Grant(mode, range, Some(ms)))
    }

    /// Replaces the game's own bytes about an entity. Its viewers get the update, and later ones
    /// get the latest with its appear.
    pub fn set_state(&mut self, entity: Entity, bytes: &[u8]) -> Result<()> {
        let state = self.share_bytes(bytes);
        self.set(entity, Setting::SetState { state })
    }

    /// Replaces one slot of an entity's state; no bytes empty it. It is sent by itself, to those of the
    /// slot's readers who have the entity in view and want [`Wants::SLOTS`](crate::Wants::SLOTS). All of an
    /// entity's slots together hold 4,096 bytes.
    pub fn set_slot(&mut self, entity: Entity, slot: Slot, bytes: &[u8]) -> Result<()> {
        let (Slot { readers, number }, state) = (slot, self.share_bytes(bytes));
        self.set(entity, Setting::SetSlot { readers, number, state })
    }

    /// Puts an entity in the group with this number of the game's own, or with 0 in none. The players of
    /// a group get the [`Slot::group`] slots of its members, and lose them when either leaves.
    pub fn set_group(&mut self, entity: Entity, group: u32) -> Result<()> {
        self.set(entity, Setting::SetGroup { group })
    }
}

impl super::handle::Core {
    /// Checks a spawn, gives it a handle, and has `start` pass it to the strip where it stands.
    pub(super) fn spawn(
        &self,
        instance: &Instance,
        tick: u64,
        spawn: Spawn,
        start: impl FnOnce(usize, Entity, Spawn) -> Result<()>,
    ) -> Result<Entity> {
        spawn.check()?;
        if !instance.grid.contains(spawn.pos) {
            return Err(Error::OffMap { pos: spawn.pos });
        }
        if !instance.admit() {
            return Err(Error::UnknownMap);
        }
        let (env, strip) =
            (&*self.env, spawn.strip.unwrap_or_else(|| instance.strip_at(spawn.pos)));
        let is_live =
            |other| env.routes.keeps_id(other, |it| env.atlas.load().at(it.map).is_none());
        let (who, to) = (
            (spawn.id, spawn.respawn_after.is_some(), spawn.saved.is_some()),
            (instance.owner(strip), tick),
        );
        let is_new_player = spawn.kind == Kind::Player && spawn.saved.is_none();
        let registrar = self.directory.registrar.get().filter(|_| is_new_player);
        self.directory
            .register(&env.routes, who, to, is_live, |entity| start(strip, entity, spawn))
            .inspect(|entity| registrar.into_iter().for_each(|it| it.spawned_player(entity.id)))
            .inspect_err(|_| instance.dismiss())
    }
}
