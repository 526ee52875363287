//! What a script's save holds beside the world, so that its names mean the same after a restore.

use serde::{Deserialize, Serialize};

use super::ops::Names;
use super::playback::Limbo;
use crate::{HazardId, MapId, Save, SaveOptions, World};

const SECTION: &str = "replay";

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Memory {
    /// The map that a line means by naming none. It stays so once closed.
    first_map: Option<String>,
    /// Each one's map, name and id.
    hazards: Vec<(String, String, u64)>,
    limbo_visits: u32,
}

pub(super) fn options(world: &World, names: &Names, limbo: &Limbo) -> SaveOptions {
    let hazard = |((map, name), id): (&(MapId, String), &HazardId)| {
        Some((world.map_name(*map)?, name.clone(), id.0))
    };
    let mut hazards = Vec::from_iter(names.hazards.iter().filter_map(hazard));
    hazards.sort_unstable();
    let first_map = names.first_map.and_then(|map| world.map_name(map));
    let memory = Memory { first_map, hazards, limbo_visits: limbo.visits };
    SaveOptions::new().section(SECTION, serde_json::to_vec(&memory).unwrap_or_default())
}

/// For `world`, which has just been restored from `save`. That may be a server's, which has no names.
pub(super) fn recall(world: &World, save: &Save) -> (Names, Limbo) {
    let kept = save.section(SECTION).and_then(|bytes| serde_json::from_slice(bytes).ok());
    let guess =
        || Memory { first_map: save.map_names().next().map(Into::into), ..Memory::default() };
    let Memory { first_map, hazards, limbo_visits } = kept.unwrap_or_else(guess);
    let hazard = |(map, name, id): (String, _, _)| Some(((world.map(&map)?, name), HazardId(id)));
    let closed = (save.maps() > 0).then_some(MapId::CLOSED);
    let names = Names {
        first_map: first_map.and_then(|name| world.map(&name)).or(closed),
        named_map: None,
        hazards: hazards.into_iter().filter_map(hazard).collect(),
    };
    (names, Limbo::resume(world, limbo_visits))
}
