//! From the game's ids to handles. Only the game's and the servers' threads use this, never a shard.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use dashmap::{DashMap, Entry};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::away::Away;
use crate::base::entity::Entity;
use crate::base::error::{Error, Result, within_limit};
use crate::base::limits;
use crate::sync::{Owner, Routes};

/// The ticks that a freed handle rests. Views are right without this, since a frame's `gone` comes
/// before its `appear`; it keeps an entity findable in the snapshots of the last few ticks.
const REST_TICKS: u64 = if cfg!(loom) { 0 } else { 8 };
/// In a directory value, above the handle.
const RESPAWNS: u32 = 1 << 31;

/// An id in halves, so that an entry needs no padding.
type Key = [u32; 2];

fn key(id: u64) -> Key {
    [id as u32, (id >> 32) as u32]
}

#[derive(Default)]
struct Handles {
    used: u32,
    /// With the tick in which each was found free.
    resting: VecDeque<(u64, u32)>,
}

/// In real time: entities that were despawned, but that a shard may still show.
#[derive(Default)]
struct Leavers {
    by_id: FxHashMap<u64, Entity>,
    /// How many were left by the last sweep.
    swept: usize,
}

/// Whoever keeps a cluster's ids unique. It is called on the threads that command the world.
pub(crate) trait Registrar: Send + Sync {
    fn spawned_player(&self, id: u64);
    fn despawned(&self, entity: Entity);
    /// They have gone with their map, or to another world.
    fn orphaned(&self, entities: &[Entity]);
    fn closed_map(&self);
}

#[derive(Default)]
pub(crate) struct Directory {
    pub(super) registrar: OnceLock<Arc<dyn Registrar>>,
    leavers: Mutex<Leavers>,
    ids: DashMap<Key, u32>,
    handles: Mutex<Handles>,
    away: Mutex<Away>,
    #[cfg(feature = "net")]
    listing: super::listing::Listing,
}

impl Directory {
    /// Gives `id` a handle, and has `start` tell the owner before any other thread can look it up.
    /// An entity for which `is_live` fails no longer holds its id. One that `returns` from a save
    /// gets the handle that was kept for it, if one was.
    pub(crate) fn register(
        &self,
        routes: &Routes,
        (id, respawns, returns): (u64, bool, bool),
        (owner, tick): (Owner, u64),
        is_live: impl FnOnce(Entity) -> bool,
        start: impl FnOnce(Entity) -> Result<()>,
    ) -> Result<Entity> {
        let entry = self.ids.entry(key(id));
        if let Entry::Occupied(held) = &entry
            && is_live(routes.current(id, held.get() & !RESPAWNS))
        {
            return Err(Error::DuplicateId { id });
        }
        let kept = if returns { self.away.lock().take(id) } else { None };
        let entity = match kept {
            Some(kept) => routes.reopen(kept, owner),
            None => routes.open(id, self.take_handle(routes, tick)?, owner),
        };
        if let Err(error) = start(entity) {
            if kept.is_some() {
                self.away.lock().keep(routes, entity);
            } else {
                routes.bury(entity.handle);
                routes.free(entity.handle);
            }
            return Err(error);
        }
        entry.insert(entity.handle | if respawns { RESPAWNS } else { 0 });
        #[cfg(feature = "net")]
        self.listing.note(id);
        Ok(entity)
    }

    /// The entity that has this id, or else the one that will if it comes from a save.
    pub(crate) fn expect(&self, routes: &Routes, id: u64, tick: u64) -> Result<Entity> {
        // Held, so that the id is not registered meanwhile.
        let entry = self.ids.entry(key(id));
        if let Entry::Occupied(held) = &entry {
            let entity = routes.current(id, held.get() & !RESPAWNS);
            if !routes.is_dead(entity) {
                return Ok(entity);
            }
        }
        let mut away = self.away.lock();
        if let Some(entity) = away.get(id) {
            return Ok(entity);
        }
        let entity = routes.open(id, self.take_handle(routes, tick)?, Owner { map: 0, strip: 0 });
        away.keep(routes, entity);
        Ok(entity)
    }

    /// For an entity that is about to become an orphan, and may return.
    pub(crate) fn note_going_away(&self, entity: Entity) {
        self.away.lock().going.insert(entity.id, entity);
    }

    /// Takes back [`Directory::note_going_away`].
    pub(crate) fn note_staying(&self, entity: Entity) {
        self.away.lock().going.remove(&entity.id);
    }

    /// Does nothing outside a cluster.
    pub(crate) fn note_carrier(&self, rider: u64, carrier: Option<u64>) {
        if self.registrar.get().is_some() {
            let carriers = &mut self.away.lock().carriers;
            match carrier {
                Some(carrier) => carriers.insert(rider, carrier),
                None => carriers.remove(&rider),
            };
        }
    }

    /// All that may be under a rider, down to the one on foot.
    #[cfg(feature = "net")]
    pub(crate) fn carriers_of(&self, rider: u64) -> Vec<u64> {
        let carriers = &self.away.lock().carriers;
        let chain = std::iter::successors(carriers.get(&rider), |id| carriers.get(id));
        chain.take(limits::RIDE_CHAIN).copied().collect()
    }

    /// The entity for which a handle is kept, or is about to be.
    pub(crate) fn away(&self, routes: &Routes, id: u64) -> Option<Entity> {
        self.get(routes, id).filter(|&it| !routes.has_ended(it)).or_else(|| {
            let away = self.away.lock();
            away.going.get(&id).copied().or(away.get(id))
        })
    }

    pub(crate) fn is_going_away(&self, id: u64) -> bool {
        self.away.lock().going.contains_key(&id)
    }

    fn take_handle(&self, routes: &Routes, tick: u64) -> Result<u32> {
        let mut handles = self.handles.lock();
        handles.resting.extend(routes.take_freed().map(|handle| (tick, handle)));
        let is_last = handles.used as usize == limits::ENTITIES;
        if let Some((_, handle)) =
            handles.resting.pop_front_if(|it| is_last || it.0 + REST_TICKS <= tick)
        {
            return Ok(handle);
        }
        within_limit("the number of entities", handles.used as usize + 1, limits::ENTITIES)?;
        handles.used += 1;
        Ok(handles.used)
    }

    /// Call it from `unregister`'s `end`, so that the id's next `register` finds it.
    pub(crate) fn note_leaver(&self, routes: &Routes, entity: Entity) {
        let mut leavers = self.leavers.lock();
        if leavers.by_id.len() > 2 * leavers.swept + 64 {
            leavers.by_id.retain(|_, leaver| !routes.is_gone(*leaver));
            leavers.swept = leavers.by_id.len();
        }
        leavers.by_id.insert(entity.id, entity);
    }

    pub(crate) fn leaver(&self, id: u64) -> Option<Entity> {
        self.leavers.lock().by_id.get(&id).copied()
    }

    pub(crate) fn get(&self, routes: &Routes, id: u64) -> Option<Entity> {
        self.ids.get(&key(id)).map(|held| routes.current(id, *held & !RESPAWNS))
    }

    #[cfg(feature = "net")]
    pub(crate) fn ids(&self, after: Option<u64>, count: usize) -> Vec<u64> {
        let id = |key: &Key| u64::from(key[1]) << 32 | u64::from(key[0]);
        self.listing.page((after, count), || self.ids.iter().map(|held| id(held.key())).collect())
    }

    pub(crate) fn respawns(&self, entity: Entity) -> bool {
        self.ids.get(&key(entity.id)).is_some_and(|held| *held == entity.handle | RESPAWNS)
    }

    /// Has `end` tell the owner, and frees the id. The entry stays locked meanwhile, or the handle
    /// could be freed and given out while the id still leads to it.
    pub(crate) fn unregister(
        &self,
        entity: Entity,
        end: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        match self.ids.entry(key(entity.id)) {
            Entry::Occupied(held) if held.get() & !RESPAWNS == entity.handle => {
                end()?;
                held.remove();
                self.note_carrier(entity.id, None);
                Ok(())
            }
            // Another world's entity may have the handle of one of ours, whose id would dangle.
            _ => Err(Error::UnknownEntity { id: entity.id }),
        }
    }

    /// For entities that went with their map, or to another world.
    pub(crate) fn forget_orphans(
        &self,
        routes: &Routes,
        orphans: &mut Vec<Entity>,
        going_away: &mut Vec<Entity>,
    ) {
        going_away.drain(..).for_each(|entity| self.note_going_away(entity));
        self.registrar.get().filter(|_| !orphans.is_empty()).inspect(|it| it.orphaned(orphans));
        for orphan in orphans.drain(..) {
            self.ids.remove_if(&key(orphan.id), |_, held| held & !RESPAWNS == orphan.handle);
            if !self.away.lock().see_off(routes, orphan) {
                routes.free(orphan.handle);
            }
        }
    }
}
