use nearcast::{Error, Map, Pos, Rect, Region, Tile};

use crate::{all_tiles, picture};

#[test]
fn a_map_may_end_in_the_middle_of_a_tile() {
    let map = Map::new("odd", 70, 33).unwrap();
    assert_eq!(map.tiles(), (3, 2));
    assert_eq!(map.centre(Tile::new(2, 1)), Pos::new(69, 32));
    assert!(map.can_walk(Pos::new(0, 0), Pos::new(69, 32)));
    assert!(!map.can_walk(Pos::new(0, 0), Pos::new(70, 32)));
}

#[test]
fn a_wall_changes_one_instance_only() {
    let original = Map::new("inn", 96, 32).unwrap();
    let mut instance = original.clone();
    instance.set_blocked(Tile::new(1, 0), true).unwrap();
    instance.set_blocked(Tile::new(1, 0), true).unwrap();
    assert_eq!((picture(&original), original.blocked_count()), ("...".into(), 0));
    assert_eq!((picture(&instance), instance.blocked_count()), (".#.".into(), 1));
    assert!(!instance.can_walk(Pos::new(31, 9), Pos::new(64, 9)));
}

#[test]
fn senseless_sizes_and_shapes_are_refused() {
    assert!(matches!(Map::new("wide", (1 << 20) + 1, 9), Err(Error::Limit { .. })));
    assert!(matches!(Map::new("n".repeat(256), 9, 9), Err(Error::Limit { .. })));
    assert!(matches!(Map::new("flat", 9, 0), Err(Error::Invalid(_))));
    assert!(matches!(Map::with_tiles("dust", 9, 9, (0, 1)), Err(Error::Invalid(_))));

    let mut map = Map::new("inn", 96, 32).unwrap();
    assert!(map.set_blocked(Tile::new(3, 0), true).is_err());
    assert!(map.add_region(Region::rect("thin", Rect::new(0, 0, 0, 9))).is_err());
    for points in [2, 4097] {
        assert!(map.add_region(Region::polygon("odd", &vec![Pos::new(0, 0); points])).is_err());
    }
    assert_eq!(map.regions(), []);
}

#[test]
fn the_built_in_maps_are_connected_within_and_to_each_other() {
    let (meadow, cave) = (Map::demo(), Map::demo_cave());
    for (here, there) in [(&meadow, &cave), (&cave, &meadow)] {
        let arrival = there.portals()[0].destination();
        assert_eq!(there.portals()[0].destination_map(), here.name());
        let free: Vec<Tile> = all_tiles(here).filter(|&tile| !here.is_blocked(tile)).collect();
        assert!(free.iter().step_by(23).all(|&tile| here.path(arrival, tile).is_some()));

        let room =
            |rect: Rect| free.iter().filter(|&&tile| rect.contains(here.centre(tile))).count();
        let exit = here.portals()[0].area();
        assert!(room(exit) == 4 && !exit.contains(here.centre(arrival)));
        for area in here.spawn_areas() {
            assert!(room(area.rect().unwrap()) > 4 * area.count() as usize, "{}", area.name());
        }
    }
    assert!(meadow.regions().iter().any(Region::is_safe));
}
