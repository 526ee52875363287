//! A shard's part in a save of a running world. `shared/era.rs` has the outline.
//!
//! Each entity is copied after its last command from before the cut, and before its first from after.
//! For one that is not here at the cut, an [`Action::Copy`] waits in line among its commands.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use rustc_hash::FxHashSet;

use super::Shard;
use super::shared::{Action, Command, Copied, Entities, Era};
use crate::base::entity::Entity;
use crate::engine::saved::HandedOut;

impl Shard {
    /// Whether a cut is on its way to it.
    pub(super) fn awaits_cut(&self) -> bool {
        self.instance.era() > self.border.era.number
    }

    pub(super) fn is_saving(&self) -> bool {
        self.awaits_cut() || self.border.era.is_saving()
    }

    pub(super) fn cut(&mut self, next: Arc<Era>) {
        let era = std::mem::replace(&mut self.border.era, next);
        let copy = |entity| Command { entity, action: Action::Copy(Arc::clone(&era)) };
        for traveller in self.border.travellers.values_mut() {
            traveller
                .commands
                .extend(traveller.members.iter().map(|it| copy(it.0.profile.entity())));
        }
        let mut awaited = Vec::from_iter(self.border.early.iter().map(|it| it.entity));
        for command in &self.border.early {
            if let Action::Spawn(spawn) = &command.action {
                awaited.extend(spawn.riders.iter().map(|it| it.entity));
            }
        }
        awaited.sort_unstable();
        awaited.dedup();
        self.border.early.extend(awaited.into_iter().map(copy));
        if let Some(scope) = era.scope_with(self.instance.id) {
            self.send_copy(&era, Entities::OfShard(Box::new(self.copy_all(self.now))));
            let closes = scope.closing.contains(&self.instance.id);
            for slot in (0..self.store.bodies.len() as u32).filter(|_| closes) {
                if self.store.body(slot).handle != 0 {
                    self.send_away(slot);
                }
            }
        }
        // Convoys from shards that made the cut sooner have waited for it.
        self.adopt();
    }

    /// A rider's route may have led here long before its convoy came. Then it has commands from before the
    /// cut here too, and is copied after those.
    pub(super) fn drop_early_copies(&self, carried: &mut Vec<Command>) {
        let is_copy = |it: &Command| matches!(it.action, Action::Copy(_));
        let in_line = || self.border.early.iter().filter(|it| is_copy(it));
        carried.retain(|it| !is_copy(it) || in_line().all(|other| other.entity != it.entity));
    }

    /// For those who have just come in a convoy that left before the cut.
    pub(super) fn copy_latecomers(&mut self, era: &Arc<Era>, latecomers: Vec<Entity>) {
        let in_line = self.border.early.iter().filter(|it| matches!(it.action, Action::Copy(_)));
        let in_line = FxHashSet::from_iter(in_line.map(|it| it.entity));
        for entity in latecomers.into_iter().filter(|it| !in_line.contains(it)) {
            // A command for a carrier or a rider can change the other, so they are copied together.
            let slot = self.slot_of(entity).filter(|_| !in_line.is_empty());
            let lead = slot.and_then(|it| self.chain_from(it).last());
            let group = lead.map(|it| self.group_of(it)).unwrap_or_default();
            let is_groups_copy = |it: &Command| {
                matches!(it.action, Action::Copy(_))
                    && group.iter().any(|&member| self.store.entity(member) == it.entity)
            };
            match self.border.early.iter().position(is_groups_copy) {
                Some(at) => {
                    let action = Action::Copy(Arc::clone(era));
                    self.border.early.insert(at, Command { entity, action });
                }
                None => self.copy_when_here(entity, Arc::clone(era)),
            }
        }
    }

    pub(super) fn copy_when_here(&mut self, entity: Entity, era: Arc<Era>) {
        match (self.slot_of(entity), era.scope_with(self.instance.id)) {
            (Some(slot), Some(scope)) => {
                self.send_copy(&era, Entities::Latecomer(Box::new(self.copy_one(slot, self.now))));
                if scope.closing.contains(&self.instance.id) {
                    self.send_away(slot);
                }
            }
            (None, _) if !self.env.routes.is_dead(entity) => {
                self.border.hold(Command { entity, action: Action::Copy(era) });
            }
            _ => {}
        }
    }

    fn send_copy(&self, era: &Era, entities: Entities) {
        era.send(Copied { map: self.instance.id, tick: self.now.tick, entities });
    }

    /// Despawns one that goes on with its map in another world, in its regions and on its walk.
    fn send_away(&mut self, slot: u32) {
        let events = self.report.events.len();
        self.report.away.push(self.store.entity(slot));
        self.env.routes.send_abroad(self.store.entity(slot).handle);
        self.despawn(slot, true);
        self.report.events.truncate(events);
    }

    /// Answers with a copy of an entity and of all who ride it, which leave the world if it `is_taken`.
    pub(super) fn hand_out(&mut self, slot: u32, answer: &Sender<HandedOut>, is_taken: bool) {
        let group = self.group_of(slot);
        if is_taken {
            self.env.routes.send_abroad(self.store.entity(slot).handle);
            self.leave_carrier(slot);
            for &member in &group {
                self.call_off_boarding(member);
                self.halt(member);
                self.leave_regions(member, |_| true);
            }
        }
        let (map, map_name) = (self.instance.id, Arc::clone(&self.instance.name));
        let riders = group[1..].iter().map(|&it| self.copy_one(it, self.now)).collect();
        // Whoever asked may have stopped waiting.
        drop(answer.send(HandedOut {
            map,
            map_name,
            saved: self.copy_one(slot, self.now),
            riders,
        }));
        if is_taken {
            self.despawn(slot, true);
            group[1..].iter().for_each(|&rider| self.send_away(rider));
        }
    }
}
