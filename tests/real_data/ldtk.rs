//! Projects that LDtk itself saved.

use std::path::Path;

use nearcast::{Map, Tile};

const PLATFORMER: &str = "Typical_2D_platformer_example";
const FEATURES: &str = "Test_file_for_API_showing_all_features";

pub fn the_sample_levels_have_their_published_figures(folder: &Path) {
    for (file, level, tiles, walls, values) in [
        ("Entities", "Entities_demo", (51, 29), 1069, &[("walls", 1069)][..]),
        (
            PLATFORMER,
            "Your_typical_2D_platformer",
            (53, 21),
            636,
            &[("dirt", 441), ("stone", 195), ("ladder", 21)],
        ),
        (PLATFORMER, "Top", (42, 22), 712, &[("dirt", 579), ("stone", 133), ("ladder", 7)]),
        (FEATURES, "Everything", (43, 36), 36, &[("walls", 36)]),
        (FEATURES, "Autolayer", (16, 16), 132, &[("walls", 132)]),
    ] {
        let (path, loader) = (folder.join(format!("ldtk/{file}.ldtk")), Map::loader().level(level));
        let map = loader.load(&path).unwrap();
        assert_eq!((map.name(), map.tiles(), map.tile_size()), (level, tiles, (16, 16)));
        assert_eq!((map.blocked_count(), map.warnings()), (walls, &[][..]), "{level}");
        for &(value, count) in values {
            let map = loader.clone().collision_property(value).load(&path).unwrap();
            assert_eq!(map.blocked_count(), count, "{value} in {level}");
        }
    }
}

pub fn the_samples_entities_become_regions_and_portals(folder: &Path) {
    let load =
        |file: &str| Map::loader().load_all(folder.join(format!("ldtk/{file}.ldtk"))).unwrap();
    let levels = load(FEATURES);
    let regions: Vec<_> = levels[0].regions().iter().map(|region| region.name()).collect();
    assert_eq!((levels.len(), regions), (4, vec!["RectRegion", "CircleRegion"]));

    let demo = &load("Entities")[0];
    let [there, back] = demo.portals() else { panic!("{:?}", demo.portals()) };
    assert_eq!((back.destination_map(), back.destination()), ("Entities_demo", Tile::new(5, 15)));
    assert!(back.area().contains(demo.centre(there.destination())));
}
