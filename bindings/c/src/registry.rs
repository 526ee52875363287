//! Handles. They are numbers that are looked up, never pointers, so a stale one is only an error.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use nearcast::{Entity, HazardId, Map, MapId, Pos, Recording, World};
use rustc_hash::FxHashMap;

use crate::events::Inbox;
use crate::spawn_areas::{SpawnArea, spawn_areas_of};
use crate::status::{Fault, NcStatus, Outcome, guard};

/// A world. 0 is none.
pub type NcWorld = u64;
/// An open map. 0 is none.
pub type NcMap = u64;
/// A spawned entity, on whatever map. 0 is none. It is not the game's id.
pub type NcEntity = u64;

/// The low bits of an entity's handle: its slot. The engine holds no more entities than these count.
const SLOT_BITS: u32 = 24;

static WORLDS: RwLock<BTreeMap<NcWorld, Arc<Mutex<Option<Game>>>>> = RwLock::new(BTreeMap::new());

/// One count for all kinds of handle and all worlds, so that none passes for another.
pub(crate) fn new_handle() -> u64 {
    static SERIAL: AtomicU64 = AtomicU64::new(1);
    SERIAL.fetch_add(1, Relaxed) << SLOT_BITS
}

/// A world, and what its C caller holds of it.
pub(crate) struct Game {
    pub(crate) world: World,
    /// After `world`, so that it ends last.
    pub(crate) recording: Option<Recording>,
    pub(crate) entities: Entities,
    pub(crate) maps: FxHashMap<NcMap, MapId>,
    pub(crate) spawn_areas: FxHashMap<NcMap, Vec<SpawnArea>>,
    /// By number, with a tick by which each is over.
    pub(crate) hazards: FxHashMap<u64, (HazardId, u64)>,
    pub(crate) inbox: Inbox,
    pub(crate) moves: Vec<(Entity, Pos)>,
}

impl Game {
    pub(crate) fn register(world: World) -> NcWorld {
        let (recording, entities, maps, spawn_areas, hazards, inbox, moves) = Default::default();
        let game = Game { world, recording, entities, maps, spawn_areas, hazards, inbox, moves };
        let (handle, game) = (new_handle(), Arc::new(Mutex::new(Some(game))));
        WORLDS.write().unwrap_or_else(PoisonError::into_inner).insert(handle, game);
        handle
    }

    /// Waits for a call that is under way on another thread.
    pub(crate) fn unregister(handle: NcWorld) -> Outcome<Game> {
        let game = WORLDS.write().unwrap_or_else(PoisonError::into_inner).remove(&handle);
        let game = game.and_then(|it| it.lock().unwrap_or_else(PoisonError::into_inner).take());
        game.ok_or_else(unknown_world)
    }

    /// Gives a handle to a map that was just opened or restored from `source`.
    pub(crate) fn add_map(&mut self, map: MapId, source: &Map) -> NcMap {
        let handle = new_handle();
        self.maps.insert(handle, map);
        self.spawn_areas.insert(handle, spawn_areas_of(source));
        handle
    }

    pub(crate) fn map(&self, handle: NcMap) -> Outcome<MapId> {
        Ok(*self.maps.get(&handle).ok_or(nearcast::Error::UnknownMap)?)
    }
}

fn unknown_world() -> Fault {
    Fault::new(NcStatus::UnknownWorld, "unknown world: it was destroyed or never created")
}

pub(crate) fn with_game(handle: NcWorld, call: impl FnOnce(&mut Game) -> Outcome) -> NcStatus {
    guard(|| {
        let game = WORLDS.read().unwrap_or_else(PoisonError::into_inner).get(&handle).cloned();
        let game = game.ok_or_else(unknown_world)?;
        let broken =
            |_| Fault::new(NcStatus::Stopped, "an earlier call panicked; destroy the world");
        call(game.lock().map_err(broken)?.as_mut().ok_or_else(unknown_world)?)
    })
}

/// One call of the world's about one entity.
pub(crate) fn command(
    world: NcWorld,
    entity: NcEntity,
    call: impl FnOnce(&mut World, Entity) -> nearcast::Result<()>,
) -> NcStatus {
    with_game(world, |game| Ok(call(&mut game.world, game.entities.get(entity)?)?))
}

#[derive(Default)]
pub(crate) struct Entities {
    /// The handle is 0 in a free slot.
    slots: Vec<(NcEntity, Entity)>,
    free: Vec<usize>,
    by_id: FxHashMap<u64, NcEntity>,
}

fn slot_of(handle: NcEntity) -> usize {
    handle as usize % (1 << SLOT_BITS)
}

impl Entities {
    pub(crate) fn add(&mut self, entity: Entity) -> NcEntity {
        self.remove(entity.id());
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Default::default());
            self.slots.len() - 1
        });
        let handle = new_handle() | slot as u64;
        self.slots[slot] = (handle, entity);
        self.by_id.insert(entity.id(), handle);
        handle
    }

    #[inline]
    pub(crate) fn get(&self, handle: NcEntity) -> Outcome<Entity> {
        let held = self.slots.get(slot_of(handle)).filter(|it| it.0 == handle && handle != 0);
        let unknown = "unknown entity handle: it was despawned, or is not of this world";
        held.map(|it| it.1).ok_or_else(|| Fault::new(NcStatus::UnknownEntity, unknown))
    }

    pub(crate) fn find(&self, id: u64) -> Option<NcEntity> {
        self.by_id.get(&id).copied()
    }

    pub(crate) fn remove(&mut self, id: u64) {
        if let Some(slot) = self.by_id.remove(&id).map(slot_of) {
            self.slots[slot].0 = 0;
            self.free.push(slot);
        }
    }

    /// Forgets those that went with a map.
    pub(crate) fn sweep(&mut self, world: &World) {
        for slot in 0..self.slots.len() {
            let (handle, entity) = self.slots[slot];
            if handle != 0 && world.map_of(entity).is_none() {
                self.remove(entity.id());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_error_and_leaves_a_world_that_can_only_be_destroyed() {
        let [world, other] = [(); 2].map(|()| Game::register(World::builder().stepped().unwrap()));
        assert_eq!(with_game(world, |_| panic!("a bug")), NcStatus::Stopped);
        assert_eq!(crate::nc_tick(world, None), NcStatus::Stopped);
        assert_eq!(crate::nc_tick(other, None), NcStatus::Ok);
        assert_eq!(crate::nc_world_destroy(world), NcStatus::Ok);
    }
}
