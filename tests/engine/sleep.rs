//! A map with nothing due sleeps, and no one can tell.

use std::time::Duration;

use nearcast::{
    Audience, Entity, Event, Hazard, Kind, Map, MapOptions, Monster, Portal, Rect, Region, Spawn,
    Tile, World,
};

use crate::game::{Game, SEAM, at, open_ground};
use crate::real_time::{eventually, held};

const PATIENCE: usize = 5000;
const TICK: Duration = Duration::from_millis(5);

/// Whether its shards have stopped running, which the time that they have taken shows.
fn is_asleep(game: &mut Game) -> bool {
    let (map, first) = (game.map, game.world.now());
    let busy = |game: &Game| {
        let stats = game.world.stats().into_iter().filter(|it| it.map == map);
        Vec::from_iter(stats.map(|it| (it.busy_time, it.ticks_behind)))
    };
    let before = busy(game);
    game.until(PATIENCE, |game| game.world.now() > first + 2);
    before == busy(game) && before.iter().all(|&(time, behind)| !time.is_zero() && behind == 0)
}

fn fall_asleep(game: &mut Game) {
    eventually(|| is_asleep(game));
}

/// On each driver, with player 1 below the seam and NPC 2 above it, asleep.
fn on_sleeping_maps(test: impl Fn(&mut Game, Entity)) {
    let builder = World::builder().shards(2).tick(TICK).frames(true).rebalance(false);
    for world in [builder.clone().stepped(), builder.real_time()] {
        let mut game = Game::within(world.unwrap(), &open_ground(), MapOptions::new().history(50));
        game.player(1, at(100, SEAM + 100));
        let npc = Spawn::new(2, Kind::Npc, game.map, at(100, SEAM - 8)).respawn_after(200 * TICK);
        let npc = game.world.spawn(npc).unwrap();
        game.until(PATIENCE, |game| held(game, 1, 2).is_some());
        fall_asleep(&mut game);
        test(&mut game, npc);
    }
}

fn await_event(game: &mut Game, is_awaited: impl Fn(&Event) -> bool) {
    assert!((0..PATIENCE).any(|_| game.tick().iter().any(&is_awaited)), "the event never came");
}

#[test]
fn a_sleeping_map_keeps_up_with_the_clock() {
    on_sleeping_maps(|game, npc| {
        let (missed, last) = (game.world.stats()[0].missed_ticks, game.world.now() + 60);
        game.until(PATIENCE, |game| game.world.query(game.map).unwrap().tick() >= last);
        let past = game.world.query_past(game.map, 50).unwrap();
        assert!(past.tick() >= last - 50 && past.get(npc).is_some());
        game.world.place(npc, at(108, SEAM - 8)).unwrap();
        game.until(PATIENCE, |game| held(game, 1, 2) == Some(at(108, SEAM - 8)));
        // A busy host may cost it some, but never all that it slept through.
        assert!(game.world.stats()[0].missed_ticks < missed + 60);
    });
}

#[test]
fn a_message_and_a_door_wake_it() {
    on_sleeping_maps(|game, _| {
        game.world.send(Audience::Map(game.map), b"hello").unwrap();
        game.until(PATIENCE, |game| !game.clients.told(1).messages.is_empty());
        fall_asleep(game);
        game.world.set_tile(game.map, Tile::new(3, 3), true).unwrap();
        let door = |game: &Game| game.clients.view(1).unwrap().tile(Tile::new(3, 3));
        game.until(PATIENCE, |game| door(game) == Some(true));
    });
}

#[test]
fn a_region_a_seam_and_its_closing_wake_it() {
    on_sleeping_maps(|game, _| {
        game.world.add_region(game.map, Region::rect("inn", Rect::new(0, SEAM, 200, 200))).unwrap();
        await_event(game, |event| matches!(event, Event::RegionEnter { .. }));
        fall_asleep(game);
        game.world.set_seams(game.map, &[0]).unwrap();
        game.until(PATIENCE, |game| game.world.stats()[1].entities == 2);
        fall_asleep(game);
        game.world.close_map(game.map).unwrap();
        await_event(game, |event| matches!(event, Event::RegionLeave { .. }));
    });
}

#[test]
fn it_sleeps_until_a_respawn_or_the_end_of_a_hazard() {
    on_sleeping_maps(|game, npc| {
        game.world.kill(npc).unwrap();
        game.until(PATIENCE, |game| held(game, 1, 2).is_none());
        game.until(PATIENCE, |game| held(game, 1, 2).is_some());
        let fire = Hazard::new("fire", Rect::new(300, SEAM, 32, 32), 200 * TICK, TICK);
        game.world.add_hazard(game.map, fire).unwrap();
        let hazards = |game: &Game| game.clients.view(1).unwrap().hazards().count();
        game.until(PATIENCE, |game| hazards(game) == 1);
        game.until(PATIENCE, |game| hazards(game) == 0);
    });
}

#[test]
fn what_is_due_comes_in_its_very_tick() {
    let mut game = Game::new();
    let (player, second) = (game.player(1, at(100, SEAM + 100)), Duration::from_secs(1));
    let npc = Spawn::new(2, Kind::Npc, game.map, at(100, SEAM - 8)).respawn_after(3 * second);
    let npc = game.world.spawn(npc).unwrap();
    game.world.kill(npc).unwrap();
    let fire = Hazard::new("fire", Rect::new(300, SEAM, 32, 32), 5 * second, second);
    game.world.add_hazard(game.map, fire).unwrap();
    game.ticks(30);
    assert!(is_asleep(&mut game));
    game.until(100, |game| game.sees(player) == [2]);
    assert_eq!(game.world.now(), 61);
    game.until(100, |game| game.view(player).hazards().count() == 0);
    assert_eq!(game.world.now(), 101);
}

#[test]
fn it_stays_awake_for_one_who_stands_in_a_hazard_or_sees_a_monster() {
    let mut game = Game::new();
    let (player, second) = (game.player(1, at(100, 100)), Duration::from_secs(1));
    let fire = Hazard::new("fire", Rect::new(96, 96, 32, 32), 5 * second, second);
    game.world.add_hazard(game.map, fire).unwrap();
    let hits = game.ticks(120).into_iter().filter(|it| matches!(it, Event::HazardHit { .. }));
    assert_eq!(hits.count(), 5);

    let monster = Spawn::new(2, Kind::Monster, game.map, at(900, 900)).behaviour(Monster::new());
    game.world.spawn(monster).unwrap();
    assert!((0..20).all(|_| !is_asleep(&mut game)));
    game.world.despawn(player).unwrap();
    fall_asleep(&mut game);
}

#[test]
fn a_traveller_wakes_it() {
    on_sleeping_maps(|game, _| {
        let mut porch = Map::new("porch", 640, 640).unwrap();
        let landing = Tile::new(4, SEAM / 32);
        porch.add_portal(Portal::new(Rect::new(32, 0, 32, 32), "ground", landing)).unwrap();
        let porch = game.world.open_map(&porch, MapOptions::new()).unwrap();
        let guest = game.world.spawn(Spawn::new(3, Kind::Player, porch, at(8, 8))).unwrap();
        game.world.walk_to(guest, at(40, 8)).unwrap();
        game.until(PATIENCE, |game| held(game, 1, 3).is_some());
    });
}

#[test]
fn maps_that_wake_in_any_order_report_in_the_order_of_their_opening() {
    let mut world = World::builder().shards(2).stepped().unwrap();
    let mut ground = Map::new("any", 640, 640).unwrap();
    ground.add_region(Region::rect("inn", Rect::new(320, 0, 320, 640))).unwrap();
    let npcs = Vec::from_iter((0..1500).map(|id| {
        let map = world.open_map(&ground, MapOptions::new().name(id.to_string())).unwrap();
        world.spawn(Spawn::new(id, Kind::Npc, map, at(8, 8))).unwrap()
    }));
    (0..20).for_each(|_| drop(world.tick().unwrap()));
    // Two are awake, so that the batch is split among threads.
    npcs[700..702].iter().for_each(|&npc| world.place(npc, at(16, 8)).unwrap());
    world.place_all(&Vec::from_iter(npcs.iter().rev().map(|&npc| (npc, at(400, 8))))).unwrap();
    let entered = world.tick().unwrap().into_iter().filter_map(|event| match event {
        Event::RegionEnter { entity, .. } => Some(entity),
        _ => None,
    });
    assert_eq!(Vec::from_iter(entered), npcs);
}

#[test]
fn a_map_that_is_closed_in_its_sleep_leaves_the_next_one_alone() {
    let mut game = Game::new();
    fall_asleep(&mut game);
    game.world.close_map(game.map).unwrap();
    game.map = game.world.open_map(&open_ground(), MapOptions::new()).unwrap();
    let npc = game.npc(1, at(8, 8));
    for x in [16, 24] {
        fall_asleep(&mut game);
        game.world.place(npc, at(x, 8)).unwrap();
        assert_eq!(game.pos(npc), at(x, 8));
    }
}
