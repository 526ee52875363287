//! Starts and ends the game's tasks. In between, `npcs` gives each its beats.

use super::Shard;
use super::parts::flag;
use crate::base::entity::{Face, Kind, Mode};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::geom::{Dir, Pos};
use crate::base::task::{Goal, Task, TaskEnd};
use crate::engine::cells::Gait;
use crate::engine::npc::Errand;

impl Shard {
    pub(super) fn set_task(&mut self, slot: u32, task: Option<Task>) -> Result<()> {
        let Some(task) = task else {
            self.drop_task(slot);
            return Ok(());
        };
        self.check_alive(slot)?;
        task.route.iter().try_for_each(|&point| self.check_on_map(point))?;
        let entity = self.store.entity(slot);
        if task.other == Some(entity) {
            let (id, goal) = (entity.id, task.goal.name());
            return Err(Error::Invalid(format!("entity {id} cannot {goal} itself")));
        }
        self.halt(slot);
        let (pos, dir) = (self.store.pos(slot), task.dir);
        let is_wild = self.store.state.motions.at(slot).kind() == Kind::Monster
            && !self.ground.is_safe(self.ground.terrain.tile_of(pos));
        let life = self.store.body(slot).life();
        // Only one with a behaviour or a respawn is given a home when it comes onto the map.
        if life.behaviour.is_none() && life.respawn_ticks.is_none() && life.errand.is_none() {
            (life.home, life.is_wild) = (pos, is_wild);
        }
        (life.stuck_at, life.waited) = (None, 0);
        life.errand = Some(Box::new(Errand::new(task)));
        self.activate(slot);
        dir.into_iter().for_each(|dir| self.turn(slot, dir));
        Ok(())
    }

    pub(super) fn turn(&mut self, slot: u32, dir: Dir) {
        let gait = Gait { mode: Mode::Turn, face: Face::Forward, dir: dir as u8, speed: 0 };
        self.prepare_to_face(slot, (Pos::default(), dir.offset().into()));
        self.stride(slot, self.store.pos(slot), gait);
    }

    /// Hands the entity back to its behaviour, and says whether it had a task.
    fn drop_task(&mut self, slot: u32) -> bool {
        let body = self.store.body(slot);
        let Some(life) = body.life_if_any().filter(|it| it.errand.is_some()) else { return false };
        (life.errand, life.stuck_at) = (None, None);
        if !life.is_sent {
            life.trip.end();
            life.awaits_search = false;
        }
        if let Some(behaviour) = &mut life.behaviour {
            behaviour.task_ended();
            life.stays_awake = true;
        }
        if body.is(flag::HAS_BEHAVIOUR) {
            self.activate(slot);
        }
        true
    }

    pub(super) fn end_task(&mut self, slot: u32, cause: TaskEnd) {
        if self.drop_task(slot) {
            self.emit(Event::TaskEnded { entity: self.store.entity(slot), cause });
        }
    }

    /// For one that is new to the map: a route is of the last.
    #[inline]
    pub(super) fn end_patrol(&mut self, slot: u32) {
        let errand = self.store.body(slot).life_if_any().and_then(|life| life.errand.as_deref());
        if errand.is_some_and(|it| it.task.goal == Goal::Patrol) {
            self.end_task(slot, TaskEnd::Left);
        }
    }
}
