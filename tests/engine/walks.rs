//! Walks along a path: round other actors, how they end, and how their searches wait in real time.

use std::collections::BTreeMap;
use std::time::Duration;

use nearcast::{
    Behaviour, Dir, Entity, Event, Kind, Map, MapOptions, Mind, Pos, Spawn, Tile, World,
};

use crate::game::{Game, at};

const START: Pos = Pos::new(336, 336);
const GOAL: Pos = Pos::new(656, 336);

/// How walks ended: true for an arrival.
fn ends(events: &[Event]) -> Vec<bool> {
    let end = |event: &Event| match event {
        Event::Arrived { .. } => Some(true),
        Event::Halted { .. } => Some(false),
        _ => None,
    };
    events.iter().filter_map(end).collect()
}

#[test]
fn a_walk_gets_through_any_scatter_of_actors_without_sharing_a_tile() {
    for seed in 0..40 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut game = Game::walled(&[], MapOptions::new().occupancy(true).solid_actors(true));
        let tiles: Vec<_> = (0..30).map(|_| (rng.i32(12..19), rng.i32(5..16))).collect();
        (100..).zip(&tiles).for_each(|(id, &(x, y))| _ = game.npc(id, at(x * 32, y * 32)));
        let walker = game.npc(1, at(rng.i32(300..380), rng.i32(200..500)));
        game.world.set_speeds(walker, rng.u16(40..400), 400).unwrap();
        game.world.walk_to(walker, GOAL).unwrap();
        let events = game.until(1000, |game| {
            let pos = game.pos(walker);
            assert!(!tiles.contains(&(pos.x / 32, pos.y / 32)), "seed {seed}");
            pos == GOAL
        });
        assert_eq!(ends(&events), [true], "seed {seed}");
    }
}

#[test]
fn a_run_to_a_taken_tile_ends_beside_it() {
    struct Runner;
    impl Behaviour for Runner {
        fn think(&mut self, me: &mut Mind<'_>) {
            assert!(!me.is_stuck());
            me.run_to(GOAL);
        }
    }
    for run in [50, 320, 900] {
        let mut game = Game::walled(&[], MapOptions::new().occupancy(true));
        game.player(1, GOAL);
        let spawn = Spawn::new(2, Kind::Npc, game.map, START).speeds(50, run);
        let runner = game.world.spawn(spawn.behaviour(Runner)).unwrap();
        game.ticks(160);
        assert_eq!((game.pos(runner).x / 32, game.ticks(60)), (19, vec![]));
    }
}

#[test]
fn a_walk_to_a_taken_tile_waits_beside_it_for_a_while() {
    for leaves in [false, true] {
        let mut game = Game::walled(&[], MapOptions::new().occupancy(true));
        let (walker, other) = (game.npc(1, START), game.npc(2, GOAL));
        game.world.walk_to(walker, GOAL).unwrap();
        assert!(ends(&game.ticks(50)).is_empty());
        assert_eq!(game.pos(walker), at(624, 336));
        if leaves {
            game.world.despawn(other).unwrap();
        }
        assert_eq!(ends(&game.ticks(50)), [leaves]);
    }
}

#[test]
fn a_walk_that_is_cut_short_ends_with_one_event() {
    let cuts: [fn(&mut Game, Entity); 7] = [
        |game, it| game.world.place(it, at(16, 16)).unwrap(),
        |game, it| game.world.teleport(it, at(16, 16)).unwrap(),
        |game, it| game.world.knock_back(it, Dir::Up, 10).unwrap(),
        |game, it| game.walk(it, game.pos(it)),
        |game, it| game.world.walk_to(it, at(7000, 336)).unwrap(),
        |game, it| game.world.kill(it).unwrap(),
        |game, _| game.world.set_tile(game.map, Tile::new(20, 10), true).unwrap(),
    ];
    for cut in cuts {
        let mut game = Game::new();
        let walker = game.npc(1, START);
        game.world.walk_to(walker, GOAL).unwrap();
        game.ticks(8);
        cut(&mut game, walker);
        assert_eq!(ends(&game.ticks(100)), [false]);
    }
}

#[test]
fn searches_that_wait_their_turn_in_real_time_are_all_done_across_migrations() {
    let (mut map, mut rng) = (Map::new("rubble", 4096, 4096).unwrap(), fastrand::Rng::with_seed(1));
    for _ in 0..3000 {
        map.set_blocked(Tile::new(rng.i32(2..126), rng.i32(2..126)), true).unwrap();
    }
    let world = World::builder().shards(2).tick(Duration::from_millis(10)).real_time().unwrap();
    let mut game = Game::within(world, &map, MapOptions::new());
    let mut goals = BTreeMap::new();
    for id in 0..100 {
        let spawn = Spawn::new(id, Kind::Npc, game.map, at(16, 16)).speeds(60_000, 60_000);
        let (walker, goal) = (game.world.spawn(spawn).unwrap(), at(4080 - 32 * id as i32, 16));
        game.world.teleport(walker, at(2000, 4080)).unwrap();
        game.world.walk_to(walker, goal).unwrap();
        goals.insert(id, goal);
    }
    // Every walker has made a step, so its search is done.
    for _ in 0..6000 {
        for event in game.tick() {
            match event {
                Event::Moved { entity, .. } => _ = goals.remove(&entity.id()),
                Event::Arrived { .. } => {}
                other => panic!("{other:?}"),
            }
        }
        if goals.is_empty() {
            return;
        }
    }
    panic!("{} walks never began", goals.len());
}
