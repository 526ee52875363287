//! The handles that are kept for entities in other worlds. Pins and eyes go on naming such a handle, and
//! so take effect again when its entity comes.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::base::entity::Entity;
use crate::base::limits;
use crate::sync::Routes;

#[derive(Default)]
pub(super) struct Away {
    /// By id: those that a shard may still hold.
    pub(super) going: FxHashMap<u64, Entity>,
    /// By id, with their numbers in `order`.
    kept: FxHashMap<u64, (Entity, u64)>,
    /// Ids, oldest first. Some have come since.
    order: VecDeque<(u64, u64)>,
    count: u64,
    /// In a cluster, by a rider's id: the carrier that it last came on, or was told to ride. It may have
    /// got off since.
    pub(super) carriers: FxHashMap<u64, u64>,
}

impl Away {
    pub(super) fn get(&self, id: u64) -> Option<Entity> {
        self.kept.get(&id).map(|it| it.0)
    }

    pub(super) fn take(&mut self, id: u64) -> Option<Entity> {
        self.kept.remove(&id).map(|it| it.0)
    }

    /// For an entity whose handle no shard holds.
    pub(super) fn keep(&mut self, routes: &Routes, entity: Entity) {
        routes.park(entity);
        self.count += 1;
        self.order.push_back((entity.id, self.count));
        self.kept.insert(entity.id, (entity, self.count)).inspect(|older| give_up(routes, older.0));
    }

    /// Keeps an orphan's handle if it is going away, and says whether it is.
    pub(super) fn see_off(&mut self, routes: &Routes, orphan: Entity) -> bool {
        if self.going.get(&orphan.id) != Some(&orphan) {
            self.carriers.remove(&orphan.id);
            return false;
        }
        self.going.remove(&orphan.id);
        self.keep(routes, orphan);
        while self.order.len() > limits::AWAY
            && let Some((id, number)) = self.order.pop_front()
        {
            if self.kept.get(&id).is_some_and(|it| it.1 == number) {
                self.carriers.remove(&id);
                self.take(id).inspect(|&oldest| give_up(routes, oldest));
            }
        }
        true
    }
}

fn give_up(routes: &Routes, entity: Entity) {
    routes.bury(entity.handle);
    routes.free(entity.handle);
}
