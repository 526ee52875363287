//! What the game is told.

use nearcast::{Error, Event, MapOptions, Mode, Reason, World};

use crate::game::{Game, SEAM, at, open_ground};

#[test]
fn steps_and_corrections_come_in_order_and_the_games_own_moves_are_not_echoed() {
    let mut game = Game::new();
    let player = game.player(1, at(100, SEAM - 4));
    game.walk(player, at(100, SEAM + 4));
    game.walk(player, at(100, 0));
    game.world.place(player, at(100, 100)).unwrap();
    game.walk(player, at(100, 108));
    let events = game.tick();
    let [
        Event::Moved { from, to, mode: Mode::Walk, .. },
        Event::Corrected { pos, reason: Reason::TooFar, .. },
        Event::Moved { to: last, .. },
    ] = events[..]
    else {
        panic!("{events:?}");
    };
    assert_eq!(
        [from, to, pos, last],
        [at(100, SEAM - 4), at(100, SEAM + 4), at(100, SEAM + 4), at(100, 108)]
    );
}

#[test]
fn a_watching_npc_hears_of_each_enter_and_leave_once() {
    let mut game = Game::new();
    let (guard, player) = (game.npc(1, at(100, SEAM - 4)), game.player(2, at(100, 7000)));
    game.world.watch(guard, true).unwrap();
    let news = |game: &mut Game| -> Vec<(bool, u64)> {
        let change = |event| match event {
            Event::ViewEnter { viewer, entity, .. } if viewer == guard => (true, entity.id()),
            Event::ViewLeave { viewer, entity, .. } if viewer == guard => (false, entity.id()),
            other => panic!("{other:?}"),
        };
        game.ticks(2).into_iter().map(change).collect()
    };
    assert_eq!(news(&mut game), []);
    game.world.teleport(player, at(100, SEAM + 100)).unwrap();
    assert_eq!(news(&mut game), [(true, 2)]);
    game.world.place(guard, at(100, SEAM + 4)).unwrap();
    assert_eq!(news(&mut game), []);
    game.world.set_layers(player, 2, 1).unwrap();
    assert_eq!(news(&mut game), [(false, 2)]);
    game.world.set_layers(player, 1, 1).unwrap();
    assert_eq!(news(&mut game), [(true, 2)]);
    game.world.despawn(player).unwrap();
    assert_eq!(news(&mut game), [(false, 2)]);
}

#[test]
fn a_game_that_stops_reading_is_told_how_many_events_it_lost() {
    const STEPS: i32 = 200;
    let builder = World::builder().event_limit(10).tick(std::time::Duration::from_millis(2));
    let mut game = Game::within(builder.real_time().unwrap(), &open_ground(), MapOptions::new());
    let npc = game.npc(1, at(0, 0));
    (1..=STEPS).for_each(|x| game.walk(npc, at(x / 2, 0)));
    crate::real_time::eventually(|| {
        let query = game.world.query(game.map).unwrap();
        query.get(npc).is_some_and(|found| found.pos().x == STEPS / 2)
    });
    let (mut read, mut lost) = (0, 0);
    crate::real_time::eventually(|| {
        match game.world.tick() {
            Ok(events) => read += events.len() as u64,
            Err(Error::EventsLost { count, .. }) => lost += count,
            Err(other) => panic!("{other}"),
        }
        read + lost >= STEPS as u64
    });
    assert_eq!(read + lost, STEPS as u64);
    assert!(lost > 0);
}

#[test]
fn a_stepped_world_gives_the_same_events_in_the_same_order_on_any_number_of_threads() {
    use nearcast::{Kind, Map, Monster, Pos, Sight, Spawn};

    let run = |threads: usize| {
        let mut world = World::builder().shards(8).threads(threads).stepped().unwrap();
        let options = MapOptions::new().shards(8).sight(Sight::new((64, 64), (8, 8)));
        let map = world.open_map(&Map::new("a", 512, 512).unwrap(), options).unwrap();
        world.spawn(Spawn::new(0, Kind::Player, map, Pos::new(0, 0))).unwrap();
        for id in 1..200 {
            let monster = Spawn::new(id, Kind::Monster, map, Pos::new(256, 56 + 2 * id as i32));
            world.spawn(monster.behaviour(Monster::new().chase(0))).unwrap();
        }
        (0..80).flat_map(|_| world.tick().unwrap()).collect::<Vec<_>>()
    };
    let alone = run(1);
    assert!(alone.len() > 500);
    assert!(alone == run(4));
}

#[test]
fn a_game_that_lost_events_gets_them_again_though_they_keep_coming() {
    let builder = World::builder().event_limit(10).tick(std::time::Duration::from_millis(20));
    let mut game = Game::within(builder.real_time().unwrap(), &open_ground(), MapOptions::new());
    let npc = game.npc(1, at(0, 0));
    let (turn, start) = (nearcast::Step::new(nearcast::Mode::Turn, at(0, 0)), game.world.now());
    crate::real_time::eventually(|| {
        let _ = game.world.step(npc, turn);
        game.world.now() > start + 20
    });
    assert!(matches!(game.world.tick(), Err(Error::EventsLost { .. })));
    (0..20).for_each(|_| game.world.step(npc, turn).unwrap());
    let sent = game.world.now();
    crate::real_time::eventually(|| game.world.now() > sent + 2);
    assert!(game.world.tick().is_ok());
}
