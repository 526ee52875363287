//! The queries about terrain, and the limits of history. The model covers those about entities.

use nearcast::{Kinds, MapOptions, Shape, Tile};

use crate::game::{Game, SEAM, at, open_ground};

#[test]
fn a_shut_door_blocks_walking_and_sight_and_bends_the_path() {
    let mut game = Game::new();
    let (from, to) = (at(1008, SEAM - 16), at(1008, SEAM + 48));
    for is_shut in [false, true, false] {
        game.world.set_tile(game.map, Tile::new(31, 120), is_shut).unwrap();
        let query = game.world.query(game.map).unwrap();
        assert_eq!([query.can_walk(from, to), query.line_of_sight(from, to)], [!is_shut; 2]);
        let path = [vec![from], query.path(from, to).unwrap()].concat();
        assert_eq!(path.last(), Some(&to));
        assert!(path.windows(2).all(|leg| query.can_walk(leg[0], leg[1])));
    }
}

#[test]
fn distance_spans_seams_and_ends_with_an_entity() {
    let mut game = Game::new();
    let (a, b) = (game.npc(1, at(0, SEAM - 20)), game.npc(2, at(30, SEAM + 20)));
    assert_eq!(game.world.query(game.map).unwrap().distance(a, b), Some(50.0));
    game.world.despawn(b).unwrap();
    assert_eq!(game.world.query(game.map).unwrap().distance(a, b), None);
}

#[test]
fn a_free_spot_is_never_in_a_wall() {
    let map = nearcast::Map::demo();
    let game = Game::on(&map, MapOptions::new());
    let query = game.world.query(game.map).unwrap();
    assert!((0..200).all(|seed| !map.is_blocked(map.tile_of(query.free_spot(seed).unwrap()))));
}

#[test]
fn history_reaches_as_far_as_it_was_asked_to_and_is_off_by_default() {
    for (options, kept) in [(MapOptions::new(), 0), (MapOptions::new().history(5), 5)] {
        let mut game = Game::on(&open_ground(), options);
        game.ticks(20);
        assert!((1..=kept).all(|ticks_ago| game.world.query_past(game.map, ticks_ago).is_ok()));
        assert!(game.world.query_past(game.map, kept + 1).is_err());
    }
}

#[test]
fn shapes_at_the_limits_of_their_numbers_find_what_they_cover() {
    let mut game = Game::new();
    game.npc(1, at(10, 10));
    let (low, high) = (at(i32::MIN, i32::MIN), at(i32::MAX, i32::MAX));
    let query = game.world.query(game.map).unwrap();
    let count = |shape| query.within(shape, Kinds::ALL).len();
    assert_eq!([Shape::circle(low, u32::MAX), Shape::line(low, high, 0)].map(count), [1, 1]);
    assert_eq!([Shape::circle(high, 9), Shape::cone(low, high, 9, f32::NAN)].map(count), [0, 0]);
    assert_eq!(query.nearest(low, usize::MAX, Kinds::ALL).len(), 1);
    assert!(
        !query.can_walk(low, high) && query.on_tile(Tile::new(i32::MAX, -1), Kinds::ALL).is_empty()
    );
}

#[test]
fn the_past_keeps_those_who_have_since_crossed_seams_changed_map_or_gone() {
    let mut game = Game::sharded(4, &open_ground(), MapOptions::new().history(60));
    let cave = game.world.open_map(&nearcast::Map::demo_cave(), MapOptions::new()).unwrap();
    let npcs = [1, 2, 3].map(|id| game.npc(id, at(100 * id as i32, SEAM + 8)));
    let viewer = game.player(4, at(7000, 100));
    game.world.pin(viewer, npcs[1], true).unwrap();
    game.tick();
    for seams in [[0, 384, 768], [6000, 6400, 6800], [0, 5000, 6000]] {
        game.world.set_seams(game.map, &seams).unwrap();
        game.ticks(3);
    }
    game.world.change_map(npcs[1], cave, at(8, 8)).unwrap();
    game.world.despawn(npcs[2]).unwrap();
    // Long enough for a newcomer to get the handle.
    for id in 10..30 {
        game.tick();
        game.npc(id, at(8, 8));
    }
    for ticks_ago in 20..game.world.now() as u32 {
        let past = game.world.query_past(game.map, ticks_ago).unwrap();
        let places = npcs.map(|npc| past.get(npc).map(|found| found.pos()));
        assert_eq!(places, [100, 200, 300].map(|x| Some(at(x, SEAM + 8))), "{ticks_ago}");
        assert_eq!(past.view(viewer, Kinds::ALL).len(), 1);
    }
}
