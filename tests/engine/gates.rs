//! Portals at which the game decides, and portals that come and go.

use nearcast::{Error, Event, Map, MapOptions, Portal, Rect, Ride, Tile};

use crate::game::{Game, at};

const DOORWAY: Rect = Rect { x: 128, y: 96, width: 64, height: 32 };

fn knocks(events: &[Event]) -> Vec<(u64, Option<u64>, &str)> {
    let knock = |event| match event {
        &Event::AtPortal { entity, pilot, ref portal, .. } => {
            Some((entity.id(), pilot.map(|it| it.id()), portal.name()))
        }
        _ => None,
    };
    events.iter().filter_map(knock).collect()
}

fn with_cave(portal: Portal) -> (Game, nearcast::MapId) {
    let mut game = Game::new();
    let cave =
        game.world.open_map(&Map::new("cave", 640, 640).unwrap(), MapOptions::new()).unwrap();
    game.world.add_portal(game.map, portal).unwrap();
    (game, cave)
}

fn stairs() -> Portal {
    Portal::new(DOORWAY, "cave", Tile::new(2, 2)).named("stairs")
}

#[test]
fn a_gate_moves_nobody_and_asks_once_each_time_that_one_steps_in() {
    let (mut game, cave) = with_cave(stairs().gated(true));
    let hero = game.player(1, at(120, 100));
    for (x, asks) in [(170, true), (150, false), (120, false), (130, true)] {
        game.walk(hero, at(x, 100));
        let events = game.tick();
        assert_eq!(knocks(&events), Vec::from_iter(asks.then_some((1, None, "stairs"))), "at {x}");
        assert_eq!(game.pos(hero), at(x, 100));
    }
    game.world.change_map(hero, cave, at(80, 80)).unwrap();
    game.tick();
    assert_eq!(game.view(hero).map().unwrap().name, "cave");
}

#[test]
fn a_gate_locks_the_portal_under_it_until_it_is_removed() {
    let (mut game, cave) = with_cave(stairs());
    game.world.add_portal(game.map, Portal::gate("lock", DOORWAY)).unwrap();
    let hero = game.player(1, at(120, 100));
    game.walk(hero, at(130, 100));
    assert_eq!(knocks(&game.tick()), [(1, None, "lock")]);
    game.world.remove_portal(game.map, "lock").unwrap();
    [at(120, 100), at(130, 100)].into_iter().for_each(|to| game.walk(hero, to));
    assert_eq!(knocks(&game.tick()), []);
    assert_eq!(game.world.map_of(hero), Some(cave));
}

#[test]
fn the_game_hears_of_an_npc_at_any_portal_and_of_who_steers_at_a_gate() {
    let (mut game, _) = with_cave(stairs());
    let horse = game.npc(2, at(100, 100));
    game.world.walk_to(horse, at(230, 100)).unwrap();
    assert_eq!(knocks(&game.ticks(30)), [(2, None, "stairs")]);
    assert_eq!(game.pos(horse), at(230, 100));

    game.world.add_portal(game.map, Portal::gate("toll", Rect::new(256, 96, 32, 32))).unwrap();
    let hero = game.player(1, at(230, 100));
    game.world.attach(hero, Ride::on(horse).steers(true)).unwrap();
    game.walk(hero, at(260, 100));
    assert_eq!(knocks(&game.tick()), [(2, Some(1), "toll")]);
}

#[test]
fn a_portal_without_a_name_or_off_the_map_is_refused() {
    let mut game = Game::new();
    for portal in [stairs().named(""), Portal::gate("far", Rect::new(-64, 0, 32, 32))] {
        assert!(matches!(game.world.add_portal(game.map, portal), Err(Error::Invalid(_))));
    }
    assert!(matches!(game.world.remove_portal(game.map, ""), Err(Error::Invalid(_))));
    assert_eq!(game.world.read_map(game.map).unwrap().portals, []);
}
