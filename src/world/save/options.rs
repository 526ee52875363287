//! What the game says about a save, and about a restore.

use std::collections::HashMap;
use std::sync::Arc;

use crate::base::entity::MapId;
use crate::engine::npc::{Behaviour, Brain, Monster};
use crate::engine::shard::Scope;
use crate::map::Map;
use crate::world::map_options::MapOptions;

/// What a save holds beside the world.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SaveOptions {
    pub(super) request: u64,
    pub(super) game_bytes: Vec<u8>,
    pub(super) sections: Vec<(String, Vec<u8>)>,
    pub(super) scope: Scope,
}

impl SaveOptions {
    /// Nothing but the world.
    pub fn new() -> SaveOptions {
        SaveOptions::default()
    }

    /// The game's own number for the last thing that it has asked of the world. After a restore, it
    /// tells the game which of the changes in its database the world has lost.
    pub fn request(self, request: u64) -> SaveOptions {
        SaveOptions { request, ..self }
    }

    /// Bytes of the game's own, 64 MiB at most.
    pub fn game_bytes(self, bytes: impl Into<Vec<u8>>) -> SaveOptions {
        SaveOptions { game_bytes: bytes.into(), ..self }
    }
}

impl SaveOptions {
    /// Bytes that a part of the server keeps for itself.
    pub(crate) fn section(mut self, name: &str, bytes: Vec<u8>) -> SaveOptions {
        self.sections.push((name.into(), bytes));
        self
    }

    /// Saves only these maps, with whoever is on the way to them.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    pub(crate) fn only(mut self, maps: &[MapId]) -> SaveOptions {
        self.scope.maps = Some(maps.iter().copied().collect());
        self
    }

    /// Closes these of the saved maps at the cut, so that they can go on in another world.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    pub(crate) fn closing(mut self, maps: &[MapId]) -> SaveOptions {
        self.scope.closing = maps.iter().copied().collect();
        self
    }
}

type Maker = Arc<dyn Fn(&[u8]) -> Option<Brain> + Send + Sync>;

/// How to restore a save: which behaviours there are, and what has changed since.
#[derive(Clone)]
#[must_use]
pub struct Restore {
    behaviours: HashMap<String, Maker>,
    /// By the map's own name.
    maps: HashMap<String, Map>,
    /// By the name under which a map is open, with the map that they came with.
    instances: HashMap<String, (Map, MapOptions)>,
    shards: Option<usize>,
}

impl Restore {
    /// Restores all as it was saved. Of behaviours, it knows [`Monster`].
    pub fn new() -> Restore {
        let (behaviours, maps, instances) = Default::default();
        Restore { behaviours, maps, instances, shards: None }
            .behaviour(Monster::SAVED_AS, Monster::restore)
    }

    /// Has `make` restore the behaviours whose [`Behaviour::save`] returned `name`, from the bytes that
    /// it wrote. If it returns none, the entity comes back without one.
    pub fn behaviour<B: Behaviour>(
        mut self,
        name: impl Into<String>,
        make: impl Fn(&[u8]) -> Option<B> + Send + Sync + 'static,
    ) -> Restore {
        self.behaviours.insert(name.into(), Arc::new(move |bytes| make(bytes).map(Brain::new)));
        self
    }

    /// Puts `map` in place of the saved one in each of its instances, and `options` in place of those
    /// of the instance that they name. What the game has done to the map stays: doors, hazards, and
    /// regions added or removed. An actor that is in a new wall moves to the nearest free tile.
    ///
    /// It never populates, and does not open a map that the save lacks. A map that a game made or
    /// altered over the backend link stays as it was saved.
    pub fn map(mut self, map: &Map, options: MapOptions) -> Restore {
        let name = options.name.clone().unwrap_or_else(|| map.name().into());
        self.maps.insert(map.name().into(), map.clone());
        self.instances.insert(name, (map.clone(), options));
        self
    }

    /// Cuts every map into this many strips, whatever its [`MapOptions::shards`] was.
    pub fn shards(self, shards: usize) -> Restore {
        Restore { shards: Some(shards), ..self }
    }

    pub(super) fn brain(&self, name: &str, bytes: &[u8]) -> Option<Brain> {
        self.behaviours.get(name)?(bytes)
    }

    /// What to open in place of the instance `name` of a saved map.
    pub(super) fn choose(
        &self,
        name: &str,
        (map, options): (&Map, MapOptions),
    ) -> (Map, MapOptions) {
        let (map, options) = match self.instances.get(name) {
            _ if map.is_games => (map.clone(), options),
            Some(newer) => newer.clone(),
            None => (self.maps.get(map.name()).unwrap_or(map).clone(), options),
        };
        let shards = self.shards.or(options.shards);
        (map, MapOptions { shards, ..options.name(name) })
    }
}

impl Default for Restore {
    fn default() -> Restore {
        Restore::new()
    }
}

impl std::fmt::Debug for Restore {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = out.debug_struct("Restore");
        fields.field("behaviours", &self.behaviours.keys()).field("maps", &self.instances.keys());
        fields.finish_non_exhaustive()
    }
}
