//! Each open map's spawn areas, and which of them a monster came from.

use std::sync::Arc;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::base::entity::{Entity, MapId};
use crate::map::SpawnArea;

pub(crate) struct Population {
    pub(crate) areas: Vec<SpawnArea>,
    /// The monsters that filled them, each with its area's index. Both ids and indices rise.
    pub(crate) monsters: Vec<(Entity, usize)>,
}

impl Population {
    fn area_of(&self, monster: Entity) -> Option<&SpawnArea> {
        let found = self.monsters.binary_search_by_key(&monster.id(), |it| it.0.id()).ok()?;
        let (entity, area) = self.monsters[found];
        (entity == monster).then(|| &self.areas[area])
    }
}

/// Used only on callers' threads.
#[derive(Default)]
pub(crate) struct Populations(RwLock<FxHashMap<MapId, Arc<Population>>>);

impl Populations {
    pub(super) fn insert(&self, map: MapId, population: Population) {
        if !population.areas.is_empty() {
            self.0.write().insert(map, Arc::new(population));
        }
    }

    pub(super) fn remove(&self, map: MapId) {
        self.0.write().remove(&map);
    }

    pub(super) fn of(&self, map: MapId) -> Option<Arc<Population>> {
        self.0.read().get(&map).cloned()
    }

    /// `likely` is the map that the monster is on, which it may have come to from another.
    pub(super) fn area_of(&self, monster: Entity, likely: Option<MapId>) -> Option<SpawnArea> {
        let all = self.0.read();
        let mut populations = likely.and_then(|map| all.get(&map)).into_iter().chain(all.values());
        populations.find_map(|population| population.area_of(monster)).cloned()
    }
}
