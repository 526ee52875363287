//! Maps that Tiled itself saved.

use std::path::Path;

use nearcast::{Map, Tile};

fn walls(map: &Map) -> Vec<bool> {
    let (columns, rows) = map.tiles();
    let tiles = (0..rows as i32).flat_map(|y| (0..columns as i32).map(move |x| Tile::new(x, y)));
    tiles.map(|tile| map.is_blocked(tile)).collect()
}

pub fn the_mana_world_maps_have_their_walls_portals_and_monsters(data: &Path) {
    let load = |name: &str| Map::load(data.join(format!("manaworld/maps/{name}.tmx")));
    let mut joined = 0;
    for (name, tiles, blocked, portals, monsters, everywhere) in [
        ("007-1", (144, 124), 14_090, 4, 126, 11),
        ("008-1", (162, 120), 14_822, 8, 136, 11),
        ("009-1", (117, 75), 7377, 12, 14, 1),
    ] {
        let map = load(name).unwrap();
        let areas = || map.spawn_areas().iter();
        assert_eq!(
            (map.tiles(), map.blocked_count(), map.portals().len()),
            (tiles, blocked, portals)
        );
        assert_eq!(areas().map(|area| area.count()).sum::<u32>(), monsters);
        assert_eq!(areas().filter(|area| area.rect().is_none()).count(), everywhere);
        assert_eq!(map.warnings(), [""; 0]);
        for portal in map.portals() {
            if let Ok(destination) = load(portal.destination_map()) {
                assert!(!destination.is_blocked(portal.destination()));
                joined += 1;
            }
        }
    }
    assert_eq!(joined, 12);
}

pub fn every_encoding_of_a_sample_gives_the_same_walls(data: &Path) {
    let load = |name: &str| {
        let path = data.join(format!("tiled/tiled_{name}.tmx"));
        walls(&Map::loader().collision_layer("tile layer 1").load(path).unwrap())
    };
    let expected = load("csv");
    assert_eq!(expected.iter().filter(|&&is_wall| is_wall).count(), 161);
    for name in ["", "_gzip", "_zlib", "_zstandard", "_external"] {
        assert_eq!(load(&format!("base64{name}")), expected, "{name}");
    }
}

pub fn the_other_samples_have_their_extent_and_tiles(data: &Path) {
    for (file, layer, tiles, blocked) in [
        ("tiled_xml.tmx", "Tile Layer 1", (100, 100), 70),
        ("tiled_base64_zlib_infinite.tmx", "Background", (64, 64), 2304),
        ("tiled_flipped.tmx", "Tile Layer 1", (2, 2), 4),
        ("tiled_group_layers.tmx", "tile-3", (8, 8), 9),
        ("tiled_object_groups.tmx", "group", (10, 10), 0),
        ("json/all_layer_types/map.json", "Tile Layer 1", (8, 6), 48),
        ("json/b64_gzip/map.json", "Tile Layer 1", (8, 6), 48),
        ("json/b64_zlib/map.json", "Tile Layer 1", (8, 6), 48),
        // Its offset of 5 columns and 4 rows moves its 8 x 6 tiles beyond its chunks.
        ("json/infinite_map/map.json", "Tile Layer 1", (13, 10), 48),
    ] {
        let map = Map::loader().collision_layer(layer).load(data.join("tiled").join(file)).unwrap();
        assert_eq!((map.tiles(), map.blocked_count()), (tiles, blocked), "{file}");
    }
}
