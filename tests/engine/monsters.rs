//! Entities that move by themselves: behaviours, paths and respawning.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use nearcast::{
    Behaviour, Entity, Error, Event, Kind, Kinds, Map, MapOptions, Mind, Monster, Pos, Spawn, Tile,
};

use crate::game::{Game, SEAM, at, open_ground};

const HOME: Pos = Pos::new(1008, SEAM - 16);

fn spawn(game: &mut Game, id: u64, pos: Pos, behaviour: impl Behaviour) -> Entity {
    game.world.spawn(Spawn::new(id, Kind::Monster, game.map, pos).behaviour(behaviour)).unwrap()
}

/// The steps of `entity` among `events`.
fn steps(events: &[Event], of: Entity) -> Vec<(Pos, Pos)> {
    let step = |event: &Event| match *event {
        Event::Moved { entity, from, to, .. } if entity == of => Some((from, to)),
        _ => None,
    };
    events.iter().filter_map(step).collect()
}

/// Open ground with a wall along the seam, just below [`HOME`].
fn walled() -> Map {
    let mut map = open_ground();
    (28..35).for_each(|x| map.set_blocked(Tile::new(x, 120), true).unwrap());
    map
}

#[derive(Clone, Default)]
struct Counter(Arc<AtomicU32>);

impl Behaviour for Counter {
    fn think(&mut self, _: &mut Mind<'_>) {
        self.0.fetch_add(1, Relaxed);
    }
}

#[test]
fn a_wanderer_stays_near_home_and_its_moves_go_out_in_frames() {
    let mut game = Game::new();
    let player = game.player(1, at(1500, SEAM));
    let monster = spawn(&mut game, 2, HOME, Monster::new().wander(100).chase(0));
    let mut places = std::collections::BTreeSet::new();
    for _ in 0..600 {
        game.tick();
        let pos = game.pos(monster);
        assert!(pos.x.abs_diff(HOME.x).max(pos.y.abs_diff(HOME.y)) <= 100, "{pos:?}");
        assert_eq!(game.view(player).get(2).unwrap().pos, pos);
        places.insert(pos);
    }
    assert!(places.iter().any(|pos| pos.y >= SEAM) && places.len() > 10);
}

#[test]
fn a_monster_chases_the_nearest_player_that_it_can_see_across_a_seam() {
    let mut game = Game::new();
    let hidden = game.player(1, at(HOME.x, HOME.y - 100));
    game.world.set_layers(hidden, 2, 1).unwrap();
    let nearest = game.player(2, at(HOME.x, HOME.y + 200));
    game.player(3, at(HOME.x + 250, HOME.y));
    let monster = spawn(&mut game, 4, HOME, Monster::new().wander(0).chase(300));
    game.until(40, |game| game.pos(monster).distance(game.pos(nearest)) < 64.0);
}

#[test]
fn a_chase_goes_around_a_wall_within_the_monsters_speed() {
    let map = walled();
    let mut game = Game::on(&map, MapOptions::new());
    let prey = at(HOME.x, HOME.y + 96);
    game.player(1, prey);
    let monster = spawn(&mut game, 2, HOME, Monster::new().wander(0).chase(400));
    let steps = steps(&game.until(200, |game| game.pos(monster).distance(prey) < 50.0), monster);
    assert!(steps.iter().all(|&(from, to)| map.can_walk(from, to)));
    let length: u32 = steps.iter().map(|(a, b)| a.x.abs_diff(b.x).max(a.y.abs_diff(b.y))).sum();
    // At 16 px a tick; a step is told as it starts, and lasts four ticks.
    assert!(u64::from(length) <= 16 * (game.world.now() + 4));
}

#[test]
fn a_monster_led_past_its_leash_goes_home() {
    let mut game = Game::new();
    let bait = game.player(1, at(HOME.x, HOME.y + 150));
    let monster = spawn(&mut game, 2, HOME, Monster::new().wander(0).chase(200).leash(300));
    let mut farthest = 0;
    while farthest == 0 || game.pos(monster) != HOME {
        assert!(game.world.now() < 200, "it is at {:?}", game.pos(monster));
        farthest = farthest.max(game.pos(monster).y - HOME.y);
        game.world.place(bait, at(HOME.x, HOME.y + farthest + 150)).unwrap();
        game.tick();
    }
    assert!((300..400).contains(&farthest), "{farthest}");
}

#[test]
fn a_killed_monster_is_gone_and_comes_back_at_home_after_its_delay() {
    let mut game = Game::new();
    let player = game.player(1, at(1500, SEAM));
    let spawn = Spawn::new(2, Kind::Monster, game.map, HOME).respawn_after(Duration::from_secs(1));
    let monster = game.world.spawn(spawn).unwrap();
    game.world.place(monster, at(HOME.x, SEAM + 200)).unwrap();
    game.tick();
    game.world.kill(monster).unwrap();
    game.tick();
    assert_eq!(game.told(player).gone, [2]);
    assert!(game.world.query(game.map).unwrap().get(monster).is_none());
    assert_eq!(game.ticks(18), []);
    let events = game.until(6, |game| game.sees(player) == [2]);
    assert!(matches!(events[..], [Event::Respawned { entity, .. }] if entity == monster));
    assert_eq!(game.view(player).get(2).unwrap().pos, HOME);
}

#[test]
fn a_killed_entity_without_a_delay_stays_gone() {
    let mut game = Game::new();
    let npc = game.npc(1, HOME);
    game.world.kill(npc).unwrap();
    assert_eq!(game.ticks(100), []);
    assert_eq!(game.world.entity(1), None);
}

#[test]
fn a_behaviour_runs_every_200_ms_while_a_player_is_near_and_never_otherwise() {
    let (mut game, thoughts) = (Game::new(), Counter::default());
    let player = game.player(1, at(7000, 7000));
    spawn(&mut game, 2, HOME, thoughts.clone());
    for (pos, expected) in [(at(7000, 7000), 0), (at(HOME.x, SEAM + 700), 10), (at(7000, 100), 0)] {
        game.world.teleport(player, pos).unwrap();
        game.ticks(8);
        thoughts.0.store(0, Relaxed);
        game.ticks(40);
        assert_eq!(thoughts.0.load(Relaxed), expected, "with the player at {pos:?}");
    }
}

#[test]
fn thinking_is_spread_over_the_ticks() {
    let (mut game, thoughts) = (Game::new(), Counter::default());
    game.player(0, HOME);
    for id in 1..=200 {
        spawn(&mut game, id, at(HOME.x + id as i32, HOME.y), thoughts.clone());
    }
    game.ticks(8);
    for _ in 0..4 {
        thoughts.0.store(0, Relaxed);
        game.tick();
        assert!((25..75).contains(&thoughts.0.load(Relaxed)));
    }
}

#[test]
fn a_games_own_behaviour_picks_targets_from_its_view_and_keeps_its_memory_across_seams() {
    struct Collector(Vec<u64>);
    impl Behaviour for Collector {
        fn think(&mut self, me: &mut Mind<'_>) {
            match me.view(Kind::Item).into_iter().find(|item| !self.0.contains(&item.id())) {
                Some(item) if item.pos() == me.pos() => self.0.push(item.id()),
                Some(item) => me.walk_to(item.pos()),
                None => me.walk_to(me.home()),
            }
        }
    }
    let mut game = Game::new();
    game.player(1, at(1200, SEAM));
    let loot = [at(900, SEAM + 100), at(1100, SEAM - 100)];
    (2..).zip(loot).for_each(|(id, pos)| _ = game.spawn(id, Kind::Item, pos));
    let collector = spawn(&mut game, 4, HOME, Collector(Vec::new()));
    for stop in [loot[0], loot[1], HOME] {
        game.until(100, |game| game.pos(collector) == stop);
    }
}

#[test]
fn monsters_do_the_same_on_any_number_of_shards() {
    let run = |shards, occupancy| {
        let map = Map::demo();
        let mut game =
            Game::sharded(shards, &map, MapOptions::new().populate(true).occupancy(occupancy));
        for id in 0..30 {
            let spot = game.world.query(game.map).unwrap().free_spot(id).unwrap();
            game.player(id, spot);
        }
        let moves =
            game.ticks(120).iter().filter(|event| matches!(event, Event::Moved { .. })).count();
        let everyone = game.world.query(game.map).unwrap().all(Kinds::ALL);
        let mut places: Vec<_> = everyone.iter().map(|found| (found.id(), found.pos())).collect();
        places.sort_unstable();
        (moves, places)
    };
    for occupancy in [false, true] {
        let one = run(1, occupancy);
        assert!(one.0 > 100);
        assert!(
            [2, 7].into_iter().all(|shards| run(shards, occupancy) == one),
            "occupancy: {occupancy}"
        );
    }
}

#[test]
fn walk_to_takes_any_entity_around_a_wall_with_no_player_near() {
    let map = walled();
    let mut game = Game::on(&map, MapOptions::new());
    let (npc, target) = (game.npc(1, HOME), at(HOME.x, HOME.y + 70));
    game.world.walk_to(npc, target).unwrap();
    let mut events = game.until(200, |game| game.pos(npc) == target);
    events.extend(game.ticks(8));
    assert!(steps(&events, npc).iter().all(|&(from, to)| map.can_walk(from, to)));
    assert!(matches!(events.last(), Some(Event::Arrived { entity, .. }) if *entity == npc));
}

#[test]
fn walk_to_refuses_an_unreachable_target_at_once() {
    let mut map = open_ground();
    (0..240).for_each(|x| map.set_blocked(Tile::new(x, 120), true).unwrap());
    let mut game = Game::on(&map, MapOptions::new());
    let npc = game.npc(1, HOME);
    assert!(matches!(game.world.walk_to(npc, at(HOME.x, SEAM + 64)), Err(Error::NoPath { .. })));
    game.world.set_tile(game.map, Tile::new(40, 120), false).unwrap();
    assert_eq!(game.world.walk_to(npc, at(HOME.x, SEAM + 64)), Ok(()));
}

#[test]
fn a_door_shut_on_the_way_is_not_walked_through() {
    let mut game = Game::new();
    let npc = game.npc(1, at(HOME.x, HOME.y - 200));
    game.world.walk_to(npc, at(HOME.x, HOME.y + 200)).unwrap();
    game.ticks(4);
    (28..35).for_each(|x| game.world.set_tile(game.map, Tile::new(x, 120), true).unwrap());
    let (map, steps) = (walled(), steps(&game.ticks(200), npc));
    assert!(!steps.is_empty() && steps.iter().all(|&(from, to)| map.can_walk(from, to)));
}
