//! Several maps at once: changes of map, portals and instances.

use nearcast::{
    Error, Event, Kind, Kinds, Map, MapOptions, Mode, Portal, Rect, Region, Spawn, Tile,
};

use crate::game::{Game, at, open_ground};

fn with_portal_to(destination: &str) -> Game {
    let mut map = open_ground();
    map.add_portal(Portal::new(Rect::new(128, 96, 32, 32), destination, Tile::new(2, 3))).unwrap();
    Game::on(&map, MapOptions::new())
}

fn cellar() -> Map {
    Map::new("cellar", 640, 480).unwrap()
}

#[test]
fn leaving_a_map_and_coming_back_in_one_tick_is_gone_and_appear() {
    let mut game = Game::new();
    let cellar = game.world.open_map(&cellar(), MapOptions::new()).unwrap();
    let (watcher, traveller) = (game.player(1, at(100, 100)), game.player(2, at(110, 100)));
    game.tick();
    game.world.change_map(traveller, cellar, at(5, 5)).unwrap();
    game.world.change_map(traveller, game.map, at(110, 100)).unwrap();
    game.tick();
    assert_eq!((game.told(watcher).gone, game.told(watcher).appear), (vec![2], vec![2]));
    assert!(game.told(traveller).enter);
    assert_eq!(game.sees(traveller), [1]);
}

#[test]
fn a_portal_takes_a_player_to_its_tile_on_the_other_map_and_leaves_an_npc() {
    let mut game = with_portal_to("cellar");
    let cellar = game.world.open_map(&cellar(), MapOptions::new()).unwrap();
    let (player, npc) = (game.player(1, at(112, 112)), game.npc(2, at(112, 112)));
    game.tick();
    game.walk(player, at(140, 112));
    game.walk(npc, at(140, 112));
    let events = game.ticks(2);
    let is_passage = |event: &&Event| matches!(event, Event::Portal { entity, from, to, .. } if (*entity, *from, *to) == (player, game.map, cellar));
    assert_eq!(events.iter().filter(is_passage).count(), 1);
    assert_eq!(game.view(player).map().unwrap().name, "cellar");
    assert_eq!(game.view(player).me().unwrap().pos, at(80, 112));
    assert_eq!((game.sees(player).len(), game.world.map_of(npc)), (0, Some(game.map)));
}

#[test]
fn a_portal_to_a_map_that_is_not_open_is_plain_ground() {
    let mut game = with_portal_to("nowhere");
    let player = game.player(1, at(112, 112));
    assert_eq!(game.attempt(player, Mode::Walk, at(140, 112)), Ok(()));
    game.ticks(2);
    assert_eq!(game.pos(player), at(140, 112));
}

#[test]
fn arriving_on_a_portal_does_not_send_a_player_back() {
    let mut game = with_portal_to("cellar");
    let mut map = cellar();
    map.add_portal(Portal::new(Rect::new(64, 96, 32, 32), "ground", Tile::new(4, 3))).unwrap();
    let cellar = game.world.open_map(&map, MapOptions::new()).unwrap();
    let player = game.player(1, at(112, 112));
    game.walk(player, at(140, 112));
    for _ in 0..5 {
        game.tick();
        assert_eq!(game.world.map_of(player), Some(cellar));
    }
}

#[test]
fn instances_of_one_map_keep_their_own_entities_and_doors() {
    let (mut game, door) = (Game::new(), Tile::new(1, 0));
    let [first, second] = [1, 2].map(|id| {
        let map =
            game.world.open_map(&cellar(), MapOptions::new().name(format!("cellar-{id}"))).unwrap();
        game.world.spawn(Spawn::new(id, Kind::Player, map, at(16, 16))).unwrap()
    });
    game.world.set_tile(game.world.map("cellar-1").unwrap(), door, true).unwrap();
    assert!(game.attempt(first, Mode::Walk, at(48, 16)).is_err());
    assert_eq!(game.attempt(second, Mode::Walk, at(48, 16)), Ok(()));
    assert!(game.sees(first).is_empty() && game.sees(second).is_empty());
}

#[test]
fn closing_a_map_despawns_all_on_it_and_frees_its_name() {
    let mut game = Game::new();
    let old = game.world.open_map(&cellar(), MapOptions::new()).unwrap();
    let again = game.world.open_map(&cellar(), MapOptions::new());
    assert!(matches!(again, Err(Error::DuplicateMap { .. })));
    let [stayer, leaver] =
        [1, 2].map(|id| game.world.spawn(Spawn::new(id, Kind::Player, old, at(5, 5))).unwrap());
    game.tick();
    game.world.change_map(leaver, game.map, at(5, 5)).unwrap();
    game.world.close_map(old).unwrap();
    let new = game.world.open_map(&cellar(), MapOptions::new()).unwrap();
    game.tick();
    assert_eq!((game.world.entity(stayer.id()), game.world.map_of(leaver)), (None, Some(game.map)));
    assert_eq!(game.world.change_map(leaver, old, at(5, 5)), Err(Error::UnknownMap));
    assert!(game.world.query(new).unwrap().all(Kinds::ALL).is_empty());
    assert_eq!(game.view(leaver).map().unwrap().name, "ground");
}

#[test]
fn walkers_from_more_maps_than_a_queue_holds_all_come_through_their_portals_at_once() {
    let mut game = Game::new();
    let mut map = cellar();
    map.add_portal(Portal::new(Rect::new(128, 96, 32, 32), "ground", Tile::new(2, 3))).unwrap();
    let mut send_off = |n: u64| {
        let instance = game.world.open_map(&map, MapOptions::new().name(n.to_string())).unwrap();
        // Ids that are equal modulo 4 walk in the same tick.
        let spawn = nearcast::Spawn::new(4 * n, nearcast::Kind::Player, instance, at(112, 112));
        let player = game.world.spawn(spawn).unwrap();
        game.world.walk_to(player, at(140, 112)).unwrap();
        player
    };
    let players: Vec<_> = (0..100).map(&mut send_off).collect();
    game.until(10, |game| game.world.map_of(players[0]) == Some(game.map));
    for (x, &player) in (0..).zip(&players) {
        game.world.place(player, at(x, 7)).unwrap();
        assert_eq!(game.pos(player), at(x, 7));
    }
}

#[test]
fn a_step_ends_at_a_portal_and_touches_nothing_behind_it() {
    let mut game = with_portal_to("cellar");
    let cellar = game.world.open_map(&cellar(), MapOptions::new()).unwrap();
    let vault = Region::rect("vault", Rect::new(192, 96, 32, 32)).safe(true);
    game.world.add_region(game.map, vault).unwrap();
    let player = game.player(1, at(100, 100));
    game.walk(player, at(200, 100));
    assert_eq!(game.world.map_of(player), Some(cellar));
    assert!(game.world.recall(player).is_err(), "it was bound to the vault");
}

#[test]
fn occupancy_on_too_many_tiles_is_refused_at_once() {
    let dust = Map::with_tiles("dust", 1 << 20, 1 << 20, (1, 1)).unwrap();
    let opened = Game::new().world.open_map(&dust, MapOptions::new().occupancy(true));
    assert!(matches!(opened, Err(Error::Limit { .. })), "{opened:?}");
}

#[test]
fn despawning_another_worlds_entity_harms_no_one_here() {
    let (mut here, mut there) = (Game::new(), Game::new());
    let (native, stranger) = (here.npc(1, at(5, 5)), there.npc(2, at(5, 5)));
    assert!(matches!(here.world.despawn(stranger), Err(Error::UnknownEntity { id: 2, .. })));
    assert_eq!(here.world.entity(1), Some(native));
}
