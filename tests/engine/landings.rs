//! Where the engine puts an actor: portals, recalls, respawns, spawn areas and knock-backs.

use std::collections::BTreeSet;
use std::time::Duration;

use nearcast::{
    Dir, Entity, Event, Kind, Map, MapOptions, Portal, Pos, Rect, Region, Ride, Spawn, SpawnArea,
    Tile,
};

use crate::game::{Game, SEAM, at, open_ground};

const START: Pos = Pos::new(336, 336);
const TARGET: Pos = Pos::new(176, 176);

fn crowded() -> MapOptions {
    MapOptions::new().occupancy(true)
}

/// Open ground with a portal, right of [`START`], to [`TARGET`] on the map of this name.
fn with_portal(to: &str) -> Map {
    let mut map = open_ground();
    map.add_portal(Portal::new(Rect::new(352, 320, 32, 32), to, Tile::new(5, 5))).unwrap();
    map
}

fn take_portal(game: &mut Game, id: u64) -> Entity {
    let player = game.player(id, START);
    game.walk(player, at(368, 336));
    game.tick();
    player
}

fn mortal(game: &mut Game, id: u64, home: Pos) -> Entity {
    let spawn = Spawn::new(id, Kind::Monster, game.map, home);
    game.world.spawn(spawn.respawn_after(Duration::from_millis(100))).unwrap()
}

fn monsters(game: &Game) -> Vec<Pos> {
    game.world.query(game.map).unwrap().all(Kind::Monster).iter().map(|it| it.pos()).collect()
}

#[test]
fn a_portal_into_a_wall_ends_beside_it() {
    let (mut game, mut cave) = (Game::on(&with_portal("cave"), MapOptions::new()), open_ground());
    (0..9).for_each(|n| cave.set_blocked(Tile::new(4 + n % 3, 4 + n / 3), true).unwrap());
    let id = game.world.open_map(&cave, MapOptions::new().name("cave")).unwrap();
    let player = take_portal(&mut game, 1);
    assert_eq!((game.world.map_of(player), game.pos(player).distance(TARGET)), (Some(id), 64.0));
}

#[test]
fn a_portal_gives_each_player_a_tile_of_its_own_and_holds_none_back() {
    for to in ["ground", "cave"] {
        let mut game = Game::on(&with_portal(to), crowded());
        game.world.open_map(&open_ground(), crowded().name("cave")).unwrap();
        let party: Vec<_> = (1..=5).map(|id| take_portal(&mut game, id)).collect();
        let spots: BTreeSet<_> = party.iter().map(|&player| game.pos(player)).collect();
        assert!(spots.len() == 5 && spots.iter().all(|it| it.distance(TARGET) <= 32.0));
        party.into_iter().for_each(|player| game.world.despawn(player).unwrap());
        let latecomer = take_portal(&mut game, 6);
        assert_eq!(game.pos(latecomer), TARGET);
    }
}

#[test]
fn who_lands_on_which_tile_behind_a_portal_does_not_depend_on_the_seams() {
    let run = |shards| {
        // Both portals end beside the cave's seam, one on each side of it.
        let mut map = open_ground();
        for (top, row) in [(0, SEAM / 32), (SEAM, SEAM / 32 - 1)] {
            let strip = Rect::new(64, top, 32, SEAM as u32);
            map.add_portal(Portal::new(strip, "cave", Tile::new(5, row))).unwrap();
        }
        let mut game = Game::sharded(shards, &map, MapOptions::new());
        let cave = crowded().name("cave").shards(shards);
        let cave = game.world.open_map(&open_ground(), cave).unwrap();
        // Ids that are 4 apart walk in the same tick.
        let party =
            [3, 7, 1, 5, 0, 6, 2, 4].map(|n| game.player(4 * n, at(48, 7000 - 900 * n as i32)));
        game.tick();
        for player in party {
            game.world.walk_to(player, at(200, game.pos(player).y)).unwrap();
        }
        game.ticks(10);
        assert!(party.iter().all(|&player| game.world.map_of(player) == Some(cave)));
        party.map(|player| game.pos(player))
    };
    assert_eq!(BTreeSet::from(run(1)).len(), 8);
    assert_eq!([run(2), run(7)], [run(1), run(1)]);
}

#[test]
fn stairs_keep_a_player_in_its_instance() {
    let map = with_portal("ground");
    let mut game = Game::on(&map, MapOptions::new());
    game.map = game.world.open_map(&map, MapOptions::new().name("second")).unwrap();
    let player = take_portal(&mut game, 1);
    assert_eq!((game.world.map_of(player), game.pos(player)), (Some(game.map), TARGET));
}

#[test]
fn recall_skips_closed_maps_and_lands_on_a_free_tile_of_the_zone() {
    let mut game = Game::walled(&[], crowded());
    let dungeon = game.world.open_map(&open_ground(), crowded().name("dungeon")).unwrap();
    for map in [game.map, dungeon] {
        let inn = Region::rect("inn", Rect::new(0, 0, 96, 32)).safe(true);
        game.world.add_region(map, inn).unwrap();
    }
    let player = game.player(1, at(16, 16));
    game.world.change_map(player, dungeon, at(16, 16)).unwrap();
    game.world.change_map(player, game.map, START).unwrap();
    game.world.close_map(dungeon).unwrap();
    game.npc(2, at(48, 16));
    game.world.set_tile(game.map, Tile::new(2, 0), true).unwrap();
    for _ in 0..2 {
        game.world.recall(player).unwrap();
        assert_eq!(game.pos(player), at(16, 16));
    }
}

#[test]
fn a_monster_comes_back_beside_a_home_that_is_taken_walled_up_or_safe() {
    let changes: [fn(&mut Game); 3] = [
        |game| _ = game.npc(1, START),
        |game| game.world.set_tile(game.map, Tile::new(10, 10), true).unwrap(),
        |game| {
            let camp = Region::rect("camp", Rect::new(320, 320, 32, 32)).safe(true);
            game.world.add_region(game.map, camp).unwrap();
        },
    ];
    for change in changes {
        let mut game = Game::walled(&[], crowded());
        let monster = mortal(&mut game, 9, START);
        game.world.kill(monster).unwrap();
        change(&mut game);
        game.ticks(4);
        assert_eq!(game.pos(monster).distance(START), 32.0);
    }
}

#[test]
fn a_monster_with_no_room_in_its_den_comes_back_when_there_is() {
    let mut game = Game::walled(&[(9, 10), (11, 10), (10, 9), (10, 11)], crowded());
    let monster = mortal(&mut game, 9, START);
    game.world.kill(monster).unwrap();
    let squatter = game.npc(1, START);
    assert_eq!(game.ticks(50), []);
    game.world.despawn(squatter).unwrap();
    assert!(matches!(game.ticks(21)[..], [Event::Respawned { .. }]));
    assert_eq!(game.pos(monster), START);
}

#[test]
fn who_respawns_on_which_tile_does_not_depend_on_the_seams() {
    let run = |shards| {
        let mut game = Game::sharded(shards, &open_ground(), crowded());
        let pack: Vec<_> = (0..8).map(|id| mortal(&mut game, 8 - id, at(336, SEAM))).collect();
        for (y, &monster) in (0..).step_by(900).zip(&pack) {
            game.world.teleport(monster, at(16, y)).unwrap();
        }
        game.ticks(2);
        pack.iter().for_each(|&monster| game.world.kill(monster).unwrap());
        game.ticks(4);
        pack.iter().map(|&monster| game.pos(monster)).collect::<Vec<_>>()
    };
    assert_eq!(run(1).into_iter().collect::<BTreeSet<_>>().len(), 8);
    assert_eq!([run(2), run(7)], [run(1), run(1)]);
}

#[test]
fn a_spawn_area_fills_its_own_free_tiles_first_and_none_in_a_safe_zone() {
    let (area, town) = (Rect::new(320, 320, 128, 128), Rect::new(320, 0, 64, 640));
    for count in [8, 12] {
        let mut map = open_ground();
        map.add_region(Region::rect("town", town).safe(true)).unwrap();
        map.add_spawn_area(SpawnArea::new("rats", count).within(area)).unwrap();
        let spots: BTreeSet<_> =
            monsters(&Game::on(&map, crowded().populate(true))).into_iter().collect();
        assert_eq!(spots.len(), count as usize);
        assert_eq!(spots.iter().filter(|&&it| area.contains(it)).count(), 8);
        assert!(!spots.iter().any(|&it| town.contains(it)));
    }
}

#[test]
fn a_spawn_area_in_a_wall_puts_its_monsters_beside_it() {
    let mut map = open_ground();
    (0..9).for_each(|n| map.set_blocked(Tile::new(4 + n % 3, 4 + n / 3), true).unwrap());
    map.add_spawn_area(SpawnArea::new("bats", 3).within(Rect::new(160, 160, 32, 32))).unwrap();
    let spots = monsters(&Game::on(&map, MapOptions::new().populate(true)));
    assert!(spots.len() == 3 && spots.iter().all(|it| it.distance(TARGET) == 64.0), "{spots:?}");
}

#[test]
fn a_free_spot_has_no_actor_on_it() {
    let mut game = Game::on(&Map::new("closet", 96, 96).unwrap(), crowded());
    let spots: BTreeSet<_> = (0..9)
        .map(|id| {
            let spot = game.world.query(game.map).unwrap().free_spot(7).unwrap();
            game.player(id, spot);
            spot
        })
        .collect();
    assert_eq!(spots.len(), 9);
}

#[test]
fn a_knock_back_ends_on_no_actor_and_passes_no_solid_one() {
    for (solid, distance, end) in [(false, 64, 383), (false, 96, 432), (true, 96, 383)] {
        let mut game = Game::walled(&[], crowded().solid_actors(solid));
        let (pushed, _) = (game.npc(1, START), game.npc(2, at(400, 336)));
        game.world.knock_back(pushed, Dir::Right, distance).unwrap();
        assert_eq!(game.pos(pushed), at(end, 336));
    }
}

#[test]
fn a_rider_that_gets_off_in_a_wall_leaves_it_by_the_nearer_side() {
    // The wall covers 160 to 191 across, and 96 to 127 down.
    for (seat, landing) in [
        (at(170, 97), at(176, 80)),
        (at(170, 126), at(176, 144)),
        (at(161, 110), at(144, 112)),
        (at(190, 110), at(208, 112)),
    ] {
        let mut game = Game::walled(&[(5, 3)], MapOptions::new());
        let (cart, rider) = (game.npc(1, at(9, 9)), game.npc(2, at(9, 9)));
        game.world.attach(rider, Ride::on(cart).offset(seat.x - 9, seat.y - 9)).unwrap();
        game.world.detach(rider).unwrap();
        assert_eq!(game.pos(rider), landing);
    }
}
