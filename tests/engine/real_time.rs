//! The same basics on the real-time driver. Nothing here depends on how long a tick takes.

use std::time::{Duration, Instant};

use nearcast::{Error, Event, Kinds, Map, MapOptions, Mode, Pos, Rect, Region, Shape, Tile, World};

use crate::game::{Game, SEAM, at, open_ground};

const PATIENCE: usize = 5000;

#[track_caller]
pub fn eventually(mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done() {
        assert!(Instant::now() < deadline, "still not so after a minute");
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn live_game(shards: usize) -> Game {
    let builder = World::builder().shards(shards).tick(Duration::from_millis(5)).frames(true);
    Game::within(builder.real_time().unwrap(), &open_ground(), MapOptions::new())
}

/// Where the client of `player` has `id`.
pub fn held(game: &Game, player: u64, id: u64) -> Option<Pos> {
    Some(game.clients.view(player)?.get(id)?.pos)
}

fn await_event(game: &mut Game, is_awaited: impl Fn(&Event) -> bool) {
    assert!((0..PATIENCE).any(|_| game.tick().iter().any(&is_awaited)), "the event never came");
}

#[test]
fn players_see_each_other_come_cross_a_seam_and_go() {
    let mut game = live_game(2);
    game.player(1, at(100, SEAM + 100));
    let walker = game.player(2, at(100, SEAM - 8));
    game.until(PATIENCE, |game| held(game, 1, 2).and(held(game, 2, 1)).is_some());
    for y in [SEAM + 8, SEAM - 8, SEAM + 9] {
        game.walk(walker, at(100, y));
        game.until(PATIENCE, |game| {
            assert!(held(game, 1, 2).and(held(game, 2, 1)).is_some(), "one of them flickered");
            held(game, 1, 2) == Some(at(100, y))
        });
    }
    game.world.despawn(walker).unwrap();
    game.until(PATIENCE, |game| held(game, 1, 2).is_none());
}

#[test]
fn commands_keep_their_order_through_migrations() {
    let mut game = live_game(4);
    let player = game.player(1, at(0, 0));
    let mut events = Vec::new();
    for round in 0..60 {
        let y = round * 2777 % 7600;
        game.world.teleport(player, at(round, y)).unwrap();
        game.walk(player, at(round, y + 1));
        if round % 3 == 0 {
            events.extend(game.tick());
        }
    }
    eventually(|| {
        events.extend(game.tick());
        events.len() >= 60
    });
    let column = |event: &Event| match event {
        Event::Moved { to, mode: Mode::Walk, .. } => to.x,
        other => panic!("{other:?}"),
    };
    assert_eq!(events.iter().map(column).collect::<Vec<_>>(), (0..60).collect::<Vec<_>>());
}

#[test]
fn a_churning_crowd_ends_with_exact_views() {
    let (mut game, mut rng) = (live_game(4), fastrand::Rng::with_seed(1));
    let mut anywhere = move || at(rng.i32(0..2000), rng.i32(0..7680));
    let mut crowd: Vec<_> =
        (0..40).map(|id| (id, anywhere())).map(|(id, pos)| (game.player(id, pos), pos)).collect();
    for round in 0..60 {
        for (entity, pos) in crowd.iter_mut().skip(round % 3).step_by(3) {
            *pos = if round % 4 == 0 { anywhere() } else { at(pos.x, (pos.y + 200) % 7680) };
            game.world.place(*entity, *pos).unwrap();
        }
        if round % 10 == 0 {
            game.world.set_seams(game.map, &[anywhere().y, anywhere().y, anywhere().y]).unwrap();
        }
        game.tick();
    }
    game.until(PATIENCE, |game| {
        crowd.iter().all(|&(viewer, eye)| {
            crowd.iter().all(|&(other, pos)| {
                let is_near =
                    (eye.x / 384 - pos.x / 384).abs().max((eye.y / 384 - pos.y / 384).abs()) <= 2;
                held(game, viewer.id(), other.id()) == is_near.then_some(pos)
            })
        })
    });
}

#[test]
fn a_door_and_a_region_take_effect() {
    let mut game = live_game(2);
    let (player, door) = (game.player(1, at(1008, SEAM - 16)), Tile::new(31, 120));
    game.world
        .add_region(game.map, Region::rect("porch", Rect::new(1024, SEAM - 32, 32, 32)))
        .unwrap();
    game.world.set_tile(game.map, door, true).unwrap();
    game.until(PATIENCE, |game| {
        game.clients.view(1).is_some_and(|view| view.tile(door) == Some(true))
    });
    game.walk(player, at(1008, SEAM + 16));
    await_event(&mut game, |event| matches!(event, Event::Corrected { .. }));
    game.walk(player, at(1030, SEAM - 16));
    await_event(&mut game, |event| matches!(event, Event::RegionEnter { .. }));
}

#[test]
fn a_change_of_map_is_gone_here_and_enter_there() {
    let mut game = live_game(2);
    let cellar =
        game.world.open_map(&Map::new("cellar", 640, 480).unwrap(), MapOptions::new()).unwrap();
    game.player(1, at(100, 100));
    let traveller = game.player(2, at(110, 100));
    game.until(PATIENCE, |game| held(game, 1, 2).is_some());
    game.world.change_map(traveller, cellar, at(5, 5)).unwrap();
    game.until(PATIENCE, |game| held(game, 1, 2).is_none() && held(game, 2, 2) == Some(at(5, 5)));
    assert_eq!(game.view(traveller).map().unwrap().name, "cellar");
}

#[test]
fn a_refusal_comes_back_from_the_call_or_as_an_event() {
    let mut game = live_game(2);
    let npc = game.npc(1, at(0, 0));
    match game.world.place(npc, at(-1, 0)) {
        Err(error) => assert!(matches!(error, Error::OffMap { .. })),
        Ok(()) => await_event(&mut game, |event| {
            matches!(event, Event::Refused { error: Error::OffMap { .. }, .. })
        }),
    }
}

#[test]
fn another_thread_commands_and_queries_the_world_until_it_is_shut_down() {
    let mut game = live_game(2);
    let (npc, map) = (game.npc(1, at(100, 100)), game.map);
    let mut clone = game.world.try_clone().unwrap();
    let thread = std::thread::spawn(move || {
        clone.teleport(npc, at(100, 7000)).unwrap();
        eventually(|| {
            let query = clone.query(map).unwrap();
            query.tick() > 0 && query.within(Shape::circle(at(100, 7000), 1), Kinds::ALL).len() == 1
        });
        clone
    });
    let mut clone = thread.join().unwrap();
    game.world.shutdown().unwrap();
    assert!(matches!(clone.place(npc, at(0, 0)), Err(Error::Stopped { .. })));
}

#[test]
fn a_party_that_is_sent_home_as_its_dungeon_closes_takes_every_call_and_arrives() {
    let mut game = live_game(2);
    let (town, inn) = (game.map, Rect::new(0, 0, 96, 96));
    game.world.add_region(town, Region::rect("inn", inn).safe(true)).unwrap();
    let (sent, recalled) = (game.player(1, at(16, 16)), game.player(2, at(16, 16)));
    game.until(PATIENCE, |game| held(game, 1, 2).is_some());
    for round in 0..10 {
        game.map = game.world.open_map(&open_ground(), MapOptions::new().name("dungeon")).unwrap();
        let boss = game.npc(3, at(16, 16));
        for player in [sent, recalled] {
            game.world.change_map(player, game.map, at(16, 16)).unwrap();
        }
        game.until(PATIENCE, |game| held(game, 1, 3).and(held(game, 2, 3)).is_some());

        game.world.change_map(sent, town, at(500, 16)).unwrap();
        game.world.recall(recalled).unwrap();
        game.world.close_map(game.map).unwrap();
        assert_eq!((game.world.map_of(sent), game.world.entity(2)), (Some(town), Some(recalled)));
        assert_eq!(game.world.entity(3), None);
        assert!(matches!(game.world.root(boss, true), Err(Error::UnknownEntity { id: 3, .. })));
        let end = at(600, round);
        [sent, recalled].into_iter().for_each(|player| game.world.place(player, end).unwrap());
        game.until(PATIENCE, |game| [held(game, 1, 2), held(game, 2, 1)] == [Some(end); 2]);
    }
}
