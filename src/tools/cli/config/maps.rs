//! Reads the maps that the settings ask for, and opens them.

use std::collections::{BTreeMap, BTreeSet};

use super::settings::{Config, GivenKeys, MapConfig, MapSource};
use crate::tools::cli::map::{Trouble, broken_portals, load_all};
use crate::tools::cli::{Context, Failure};
use crate::{Map, MapOptions, Sight};

/// A map that is read and not yet open.
pub(super) struct PlannedMap {
    pub(super) map: Map,
    /// What it is opened as.
    pub(super) name: String,
    pub(super) options: MapOptions,
    /// Its own settings say whether to fill its spawn areas.
    pub(super) sets_populate: bool,
    pub(super) given: GivenKeys,
    /// Where it was asked for.
    pub(super) origin: String,
}

pub(super) fn load(config: &Config) -> Result<Vec<PlannedMap>, Failure> {
    let mut maps = Vec::new();
    for entry in &config.maps {
        maps.extend(load_entry(entry, config).context(&entry.origin)?);
    }
    Ok(maps)
}

fn load_entry(entry: &MapConfig, config: &Config) -> Result<Vec<PlannedMap>, Failure> {
    let maps = match &entry.source {
        Some(MapSource::File(path)) => load_all(&entry.loader, path)?,
        Some(MapSource::Builtin(make)) => vec![make()],
        None => return Err(Failure::new("a map needs `file` or `builtin`")),
    };
    if entry.name.is_some() && maps.len() > 1 {
        return Err(Failure::new(format_args!(
            "`name` is for one map, and `file` holds {}; pick one file, or one `level`",
            maps.len()
        )));
    }
    let sight = match (entry.view, entry.block, entry.radius) {
        (view, None, None) => view.unwrap_or(config.view),
        (None, Some(block), Some(radius)) => Sight::new(block, radius),
        _ => return Err(Failure::new("give a map either `view`, or both `block` and `radius`")),
    };
    let options = entry.options.clone().sight(sight.margin(entry.margin));
    let options = options.populate(entry.populate.unwrap_or(config.populate));
    let plan = |map: Map| {
        let name = entry.name.as_deref().unwrap_or(map.name()).to_owned();
        PlannedMap {
            options: options.clone().name(&name),
            sets_populate: entry.populate.is_some(),
            given: entry.given.clone(),
            origin: entry.origin.clone(),
            name,
            map,
        }
    };
    Ok(maps.into_iter().map(plan).collect())
}

pub(super) fn by_name(maps: &[PlannedMap]) -> Vec<(&str, &Map)> {
    maps.iter().map(|it| (&*it.name, &it.map)).collect()
}

/// A server often opens only a part of a game, so the maps that it lacks take one line for each map.
pub(super) fn warn_of_portals(maps: &[PlannedMap]) {
    let mut closed = BTreeMap::<&str, BTreeSet<&str>>::new();
    for broken in broken_portals(&by_name(maps)).iter().filter(|it| it.portal.is_active()) {
        match broken.trouble {
            Trouble::NoMap => {
                _ = closed.entry(broken.map).or_default().insert(broken.portal.destination_map())
            }
            _ => tracing::warn!("a {broken}"),
        }
    }
    for (map, closed) in closed {
        tracing::warn!(
            "{map}: portals lead to maps that are not open: {:?}",
            Vec::from_iter(closed)
        );
    }
}
