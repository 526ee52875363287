//! What to tell the author of a Tiled map in which no walls were found.

use std::collections::BTreeSet;

use super::layers::Placed;
use super::model::first_given;
use super::tilesets::Tilesets;
use crate::map::load::common::names::{listed, quoted_list, sounds_solid, words};
use crate::map::load::common::{Draft, Origin, as_truth};

/// Names the map's layers, and the flags for whatever in it sounds like a wall.
pub(super) fn warn(draft: &mut Draft<'_>, layers: &[Placed<'_>], tilesets: &Tilesets) {
    let flags: BTreeSet<String> = likely(layers, tilesets).flat_map(|it| it.flags()).collect();
    // An empty layer of walls, or a marked tile that is not used, says that open ground is meant.
    let is_meant = layers.iter().any(|placed| placed.walls.is_some())
        || tilesets.traits().any(|it| matches!(it.given, Some((_, true))));
    if is_meant && flags.is_empty() {
        return;
    }
    let names = quoted_list(layers.iter().map(|placed| &*placed.layer.name));
    draft.warn(format!("no walls were found, so the map is open ground; its layers are {names}"));
    draft.warn(if flags.is_empty() {
        "if it has walls, name them with --collision-layer NAME or --collision-property NAME".into()
    } else {
        format!("for what look like walls, use {}", listed(flags, " "))
    });
}

fn likely<'a>(
    layers: &'a [Placed<'_>],
    tilesets: &'a Tilesets,
) -> impl Iterator<Item = Origin> + 'a {
    let named = layers.iter().filter(|it| it.walls.is_none() && sounds_solid(&it.layer.name));
    let tiles = tilesets.traits().filter(|it| it.given.is_none() && it.common.is_none());
    let tiles = tiles.flat_map(|tile| {
        let class = tile.class().map(|class| ("class", class));
        tile.properties().iter().chain(class).filter_map(mark).map(Origin::Tiles)
    });
    let objects = layers.iter().filter(|it| !sounds_solid(&it.layer.name));
    let objects = objects.flat_map(|it| &it.layer.objects).flat_map(|object| {
        let class = first_given([&object.kind, &object.class]).filter(|it| sounds_solid(it));
        let marks = object.properties.iter().filter_map(mark).chain(class.map(str::to_owned));
        marks.map(|mark| Origin::Objects { mark, layer: String::new() })
    });
    named.map(|it| Origin::Layer(it.layer.name.clone())).chain(tiles).chain(objects)
}

/// The mark that would pick a property which sounds like a wall's.
fn mark((name, value): (&str, &str)) -> Option<String> {
    let sounds_free =
        || words(name).iter().any(|it| ["walkable", "passable", "walk"].contains(&&**it));
    match as_truth(value) {
        Some(true) => sounds_solid(name).then(|| name.to_owned()),
        Some(false) => sounds_free().then(|| format!("{name}={value}")),
        None => (sounds_solid(name) && !value.is_empty()
            || sounds_solid(value) && value.len() < 24)
            .then(|| format!("{name}={value}")),
    }
}
