//! Restoring onto maps that have changed since.

use nearcast::*;

use crate::restored;

#[test]
fn new_walls_and_options_win_and_what_the_game_did_stays() {
    let mut old = Map::new("yard", 640, 640).unwrap();
    old.set_blocked(Tile::new(9, 9), true).unwrap();
    old.add_region(Region::rect("old", Rect::new(0, 0, 64, 64))).unwrap();
    old.add_spawn_area(SpawnArea::new("rat", 2).within(Rect::new(0, 320, 64, 64))).unwrap();
    let mut world = World::builder().stepped().unwrap();
    let map = world.open_map(&old, MapOptions::new().populate(true)).unwrap();
    let second = world.open_map(&old, MapOptions::new().name("second")).unwrap();
    world.set_tile(map, Tile::new(5, 5), true).unwrap();
    let cast =
        [(Kind::Npc, 16, 16), (Kind::Item, 16, 16), (Kind::Npc, 300, 300), (Kind::Item, 630, 9)];
    for (id, (kind, x, y)) in (1..).zip(cast) {
        world.spawn(Spawn::new(id, kind, map, Pos::new(x, y))).unwrap();
    }
    world.spawn(Spawn::new(5, Kind::Npc, map, Pos::new(16, 48))).unwrap();
    world.spawn(Spawn::new(6, Kind::Npc, second, Pos::new(16, 16))).unwrap();
    world.tick().unwrap();

    let mut new = Map::new("yard", 480, 640).unwrap();
    [(0, 0), (9, 9)].into_iter().for_each(|(x, y)| new.set_blocked(Tile::new(x, y), true).unwrap());
    new.add_spawn_area(SpawnArea::new("rat", 9)).unwrap();
    let options = Restore::new().map(&new, MapOptions::new().populate(true).occupancy(true));
    let (mut world, mut report) = restored(&world.save().unwrap(), &options);
    report.moved.sort_unstable();
    assert_eq!((report.moved, report.entities.len()), (vec![1, 4, 6], 8));
    let places = [1, 2, 3, 4, 5, 6].map(|id| world.find(world.entity(id).unwrap()).unwrap().pos());
    let due = [(48, 16), (16, 16), (300, 300), (479, 9), (16, 48), (16, 48)];
    assert!(places[0] != places[4] && places[0].x < 96 && places[0].y < 96);
    assert_eq!(places[1..], due.map(|(x, y)| Pos::new(x, y))[1..]);
    assert!(!new.is_blocked(new.tile_of(places[0])));
    let [first, second] = [0, 1].map(|index| world.read_map(report.maps[index]).unwrap());
    assert_eq!((first.occupancy, second.occupancy), (true, false));
    assert_eq!(first.doors, [(Tile::new(5, 5), true)]);
    let events = world.tick().unwrap();
    assert_eq!(events.iter().filter(|it| matches!(it, Event::RegionLeave { .. })).count(), 3);
}
