//! What a request gave, before it is encoded.

use std::sync::Arc;

use crate::base::geom::Pos;
use crate::engine::movement::Ground;
use crate::engine::sight::Found;
use crate::map::SpawnArea;
use crate::net::member::Horizon;
use crate::wire::generated::backend::Detour;
use crate::world::{EntityInfo, MapInfo, ProjectileInfo};

/// About the most that one answer may hold.
pub(super) const ANSWER_BYTES: usize = 16 << 20;

/// The parts that a request does not fill are empty.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) tick: u64,
    pub(super) entities: Vec<EntityRow>,
    pub(super) more: bool,
    pub(super) yes: bool,
    pub(super) distance: Option<f64>,
    pub(super) points: Vec<Pos>,
    pub(super) hazard: u64,
    pub(super) projectile: u64,
    pub(super) maps: Vec<MapRow>,
    pub(super) warnings: Vec<String>,
    /// With the names of their maps.
    pub(super) settings: Vec<(EntityInfo, String)>,
    /// Only for a cluster's gateway, which gets an answer to every request.
    pub(super) relay: Option<Relay>,
}

#[derive(Default)]
pub(super) struct Relay {
    pub(super) detour: Detour,
    /// Ids, maps and revisions, as in the schema's `Location`.
    pub(super) located: Vec<(u64, Arc<str>, u64)>,
    pub(super) horizon: Horizon,
}

pub(super) struct EntityRow {
    pub(super) id: u64,
    /// None while no map shows it.
    pub(super) found: Option<Found>,
    pub(super) state: Vec<u8>,
    pub(super) map: Option<String>,
    pub(super) connected: bool,
}

impl EntityRow {
    /// At least its encoded length.
    pub(super) fn weight(&self) -> usize {
        80 + self.state.len() + self.map.as_ref().map_or(0, String::len)
    }
}

pub(super) struct MapRow {
    pub(super) name: String,
    pub(super) size: (u32, u32),
    pub(super) tile: (u32, u32),
    pub(super) contents: Option<Contents>,
}

pub(super) struct Contents {
    pub(super) ground: Ground,
    pub(super) tick: u64,
    pub(super) seams: Vec<i32>,
    /// Each with the ids of its monsters.
    pub(super) spawn_areas: Vec<(SpawnArea, Vec<u64>)>,
    pub(super) opening: Option<MapInfo>,
    pub(super) walls: Vec<u8>,
    pub(super) classes: Vec<u8>,
    pub(super) projectiles: Vec<ProjectileInfo>,
}
