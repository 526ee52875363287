//! Water, fences and doors, and who may cross them.

use nearcast::TileClass::{Door, Fence, Ground, Wall, Water};
use nearcast::{
    Crosses, Dir, Event, Kind, Map, MapOptions, Mode, Monster, Portal, Pos, Reason, Rect, Restore,
    Spawn, Tile, TileClass, World,
};

use crate::game::{Game, at};

/// A river runs down the fourth column, and turns right along the bottom.
fn river() -> Map {
    let text = "height 4\nwidth 8\nclass water W\nclass door D\nclass fence #\nmap
        ...W..D.
        ...W..@@
        ...W..#.
        ...WWWWW";
    Map::from_bytes("river", text.as_bytes()).unwrap()
}

fn centre(x: i32, y: i32) -> Pos {
    at(32 * x + 16, 32 * y + 16)
}

#[test]
fn a_step_crosses_only_what_its_entity_may() {
    let mut game = Game::on(&river(), MapOptions::new());
    let player = game.player(1, centre(2, 0));
    assert_eq!(game.attempt(player, Mode::Run, centre(3, 0)), Err(Reason::Blocked));
    game.world.set_crosses(player, Water).unwrap();
    assert_eq!(game.attempt(player, Mode::Run, centre(3, 0)), Ok(()));
    assert_eq!(game.attempt(player, Mode::Run, centre(4, 0)), Err(Reason::Blocked));
    game.world.set_crosses(player, Ground | Door).unwrap();
    assert_eq!(game.attempt(player, Mode::Run, centre(7, 0)), Ok(()));
    assert_eq!(game.attempt(player, Mode::Run, centre(7, 1)), Err(Reason::Blocked));
}

#[test]
fn a_boat_is_sent_along_the_river_and_pushed_no_further_than_its_bank() {
    let mut game = Game::on(&river(), MapOptions::new());
    let boat = Spawn::new(1, Kind::Npc, game.map, centre(3, 0)).crosses(Water);
    let boat = game.world.spawn(boat).unwrap();
    assert!(game.world.walk_to(boat, centre(4, 0)).is_err());
    game.world.walk_to(boat, centre(7, 3)).unwrap();
    for event in game.until(200, |game| game.pos(boat) == centre(7, 3)) {
        if let Event::Moved { to, .. } = event {
            assert_eq!(river().tile_class(river().tile_of(to)), Water);
        }
    }
    game.world.knock_back(boat, Dir::Left, 500).unwrap();
    assert_eq!(game.pos(boat), at(96, 112));
}

#[test]
fn a_monster_that_swims_chases_across_the_river_and_no_other_does() {
    let mut game = Game::on(&river(), MapOptions::new().aggro_needs_sight(true));
    game.player(1, centre(0, 0));
    let [wolf, otter] = [(2, Ground.into()), (3, Ground | Water)].map(|(id, crosses)| {
        let spawn = Spawn::new(id, Kind::Monster, game.map, centre(5, 0)).crosses(crosses);
        game.world.spawn(spawn.behaviour(Monster::new().wander(0))).unwrap()
    });
    game.until(200, |game| game.pos(otter).x < 96);
    assert_eq!(game.pos(wolf), centre(5, 0));
}

#[test]
fn a_boat_comes_through_a_portal_onto_the_nearest_water() {
    let mut map = river();
    map.add_portal(Portal::new(Rect::new(96, 32, 32, 32), "river", Tile::new(1, 3))).unwrap();
    let mut game = Game::on(&map, MapOptions::new());
    let boat = game.player(1, centre(3, 0));
    game.world.set_crosses(boat, Water).unwrap();
    game.walk(boat, centre(3, 1));
    assert_eq!(game.pos(boat), centre(3, 3));
}

#[test]
fn a_door_that_is_shut_again_is_a_door_also_after_a_save() {
    let mut game = Game::on(&river(), MapOptions::new());
    let (ghost, door, gap) = (game.player(1, centre(5, 0)), Tile::new(6, 0), Tile::new(0, 0));
    game.world.set_crosses(ghost, Ground | Door).unwrap();
    game.world.set_tile_class(game.map, gap, Fence).unwrap();
    game.world.set_tile_class(game.map, Tile::new(3, 0), Wall).unwrap();
    game.tick();
    assert_eq!(game.view(ghost).tile_class(gap), Some(Fence));
    [door, gap].into_iter().for_each(|tile| game.world.set_tile(game.map, tile, false).unwrap());

    let mut later = World::builder().stepped().unwrap();
    let map = later.restore(&game.world.save().unwrap(), &Restore::new()).unwrap().maps[0];
    assert_eq!(later.read_entity(later.entity(1).unwrap()).unwrap().crosses, Ground | Door);
    [door, gap].into_iter().for_each(|tile| later.set_tile(map, tile, true).unwrap());
    let doors = [(Tile::new(3, 0), Wall), (door, Door), (gap, Fence)];
    assert_eq!(later.read_map(map).unwrap().door_classes, doors);
    assert_eq!(later.query(map).unwrap().tile_class(Tile::new(3, 1)), Water);
}

/// What is worked out for a mask, and mended door by door, is what a map of plain walls gives.
#[test]
fn each_mask_has_the_lines_and_paths_of_a_map_with_just_its_walls() {
    const SIDE: i32 = 130;
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut game = Game::on(&Map::new("patches", 4150, 4150).unwrap(), MapOptions::new());
    let masks =
        [Crosses::SEE_THROUGH, Water.into(), Ground | Wall, Water | Fence | Door, Crosses::ALL];
    for _ in 0..3 {
        // Around a corner where four chunks meet, and at the map's edge.
        for _ in 0..25 {
            let (left, top) = (rng.i32(52..72), [rng.i32(52..72), SIDE - 6][rng.usize(..2)]);
            let class = [Water, TileClass::from_code(rng.u8(..8)).unwrap()][rng.usize(..2)];
            for (x, y) in (0..rng.i32(1..7)).flat_map(|y| (0..5).map(move |x| (x, y))) {
                game.world.set_tile_class(game.map, Tile::new(left + x, top + y), class).unwrap();
            }
        }
        for mask in masks {
            let query = game.world.query(game.map).unwrap().crossing(mask);
            let letter =
                |x, y| if mask.contains(query.tile_class(Tile::new(x, y))) { '.' } else { '@' };
            let rows = (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| letter(x, y)).chain(['\n']));
            let text = format!("height {SIDE}\nwidth {SIDE}\nmap\n{}", String::from_iter(rows));
            let plain = Map::from_bytes("plain", text.as_bytes()).unwrap();
            let plain = Game::on(&plain, MapOptions::new());
            let plain = plain.world.query(plain.map).unwrap();
            for _ in 0..150 {
                let top = [50, 50, SIDE - 26][rng.usize(..3)];
                let [a, b] = [(); 2].map(|()| centre(rng.i32(50..78), rng.i32(top..top + 26)));
                assert_eq!(query.can_walk(a, b), plain.can_walk(a, b), "{mask:?} {a:?} {b:?}");
                assert_eq!(query.path(a, b), plain.path(a, b), "{mask:?} {a:?} {b:?}");
                if mask == Crosses::SEE_THROUGH {
                    assert_eq!(query.line_of_sight(a, b), plain.line_of_sight(a, b), "{a:?} {b:?}");
                }
            }
            let spot = query.free_spot(rng.u64(..)).unwrap();
            assert!(mask.contains(query.tile_class(Tile::new(spot.x / 32, spot.y / 32))));
        }
    }
}
