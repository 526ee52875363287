//! What the game has entities keep doing.

use std::time::{Duration, Instant};

use nearcast::{
    Dir, Entity, Error, Event, Kind, Map, MapOptions, Mode, Monster, Pos, Rect, Region, Restore,
    Ride, Spawn, Task, TaskEnd, Tile, World,
};

use crate::game::{Game, SEAM, at, open_ground};

fn ends(events: &[Event]) -> Vec<TaskEnd> {
    let end = |event: &Event| match *event {
        Event::TaskEnded { cause, .. } => Some(cause),
        _ => None,
    };
    events.iter().filter_map(end).collect()
}

fn stops(events: &[Event]) -> Vec<Pos> {
    let stop = |event: &Event| match *event {
        Event::Moved { to, .. } => Some(to),
        _ => None,
    };
    events.iter().filter_map(stop).collect()
}

fn wolf(game: &mut Game, pos: Pos) -> Entity {
    let spawn = Spawn::new(9, Kind::Monster, game.map, pos).respawn_after(Duration::from_secs(1));
    game.world.spawn(spawn.behaviour(Monster::new().wander(0))).unwrap()
}

#[test]
fn a_follower_goes_round_a_wall_and_over_a_seam_with_no_player_near() {
    let wall = Vec::from_iter((0..9).map(|x| (x, SEAM / 32)));
    let mut game = Game::walled(&wall, MapOptions::new().occupancy(true));
    let (pet, owner) = (game.npc(1, at(50, SEAM - 40)), game.npc(2, at(50, SEAM + 60)));
    game.world.set_task(pet, Task::follow(owner, 120)).unwrap();
    game.ticks(120);
    assert!(game.pos(pet).y > SEAM + 31 && game.pos(pet).distance(game.pos(owner)) <= 120.0);

    game.world.set_body(owner, 30).unwrap();
    game.world.place(owner, at(600, SEAM + 300)).unwrap();
    game.ticks(120);
    assert!((145.0..=150.0).contains(&game.pos(pet).distance(game.pos(owner))));
    game.world.despawn(owner).unwrap();
    assert_eq!(ends(&game.ticks(4)), [TaskEnd::Lost]);
}

#[test]
fn a_follower_that_is_sent_after_its_leader_goes_on_and_one_that_is_not_gives_up() {
    let mut game = Game::new();
    let cave =
        game.world.open_map(&Map::new("cave", 640, 640).unwrap(), MapOptions::new()).unwrap();
    let [owner, pet, stray] = [1, 2, 3].map(|id| game.npc(id, at(50, 50)));
    [pet, stray]
        .into_iter()
        .for_each(|it| game.world.set_task(it, Task::follow(owner, 0)).unwrap());
    game.world.change_map(owner, cave, at(300, 300)).unwrap();
    game.ticks(8);
    game.world.change_map(pet, cave, at(100, 100)).unwrap();
    assert_eq!(ends(&game.ticks(40)), [TaskEnd::Lost]);
    assert_eq!((game.pos(pet), game.world.read_entity(stray).unwrap().task), (at(300, 300), None));
}

#[test]
fn one_who_flees_runs_along_a_wall_until_it_is_far_enough() {
    let mut game = Game::new();
    let (deer, hunter) = (game.npc(1, at(20, 600)), game.player(2, at(80, 610)));
    game.world.set_task(deer, Task::flee(hunter, 300).runs(true)).unwrap();
    let events = game.ticks(60);
    assert!(matches!(events[0], Event::Moved { mode: Mode::Run, .. }));
    assert!((300.0..400.0).contains(&game.pos(deer).distance(game.pos(hunter))));
    assert_eq!(game.ticks(20), []);
}

#[test]
fn a_patrol_goes_round_skips_what_it_cannot_reach_and_ends_with_no_way_at_all() {
    let mut game = Game::walled(&[(20, 20)], MapOptions::new());
    let (guard, route) = (game.npc(1, at(100, 100)), [at(132, 100), at(650, 650), at(132, 132)]);
    game.world.set_task(guard, Task::patrol(&route)).unwrap();
    assert_eq!(stops(&game.ticks(28))[..4], [route[0], route[2], route[0], route[2]]);
    game.world.set_task(guard, Task::patrol(&route[1..2])).unwrap();
    assert_eq!(ends(&game.ticks(40)), [TaskEnd::NoPath]);
}

#[test]
fn a_target_is_chased_past_nearer_players_and_the_leash_sends_the_monster_home() {
    let mut game = Game::new();
    let (wolf, tank) = (wolf(&mut game, at(1000, 1000)), game.player(1, at(1400, 1000)));
    let healer = game.player(2, at(1000, 1100));
    game.world.set_task(wolf, Task::target(tank, 600)).unwrap();
    game.ticks(60);
    assert!(game.pos(wolf).distance(game.pos(tank)) <= 48.0);
    game.world.set_body(wolf, 100).unwrap();
    game.world.teleport(tank, at(1600, 1000)).unwrap();
    game.ticks(60);
    assert!((140.0..=148.0).contains(&game.pos(wolf).distance(game.pos(tank))));

    game.world.despawn(healer).unwrap();
    game.world.teleport(tank, at(7000, 1000)).unwrap();
    assert_eq!(ends(&game.ticks(100)), [TaskEnd::Leash]);
    assert_eq!(game.pos(wolf), at(1000, 1000));
}

#[test]
fn a_target_in_a_safe_zone_is_given_up() {
    let mut game = Game::new();
    game.world
        .add_region(game.map, Region::rect("inn", Rect::new(0, 0, 96, 96)).safe(true))
        .unwrap();
    let (wolf, hero) = (wolf(&mut game, at(300, 50)), game.player(1, at(50, 50)));
    game.world.set_task(wolf, Task::target(hero, 0)).unwrap();
    assert_eq!(ends(&game.ticks(40)), [TaskEnd::NoPath]);
    assert_eq!(game.pos(wolf), at(300, 50));
}

#[test]
fn stop_and_face_hold_a_behaviour_back_until_the_task_is_ended() {
    let mut game = Game::new();
    let (wolf, hero) = (wolf(&mut game, at(300, 300)), game.player(1, at(500, 300)));
    game.world.walk_to(wolf, at(900, 900)).unwrap();
    game.world.set_task(wolf, Task::stop()).unwrap();
    assert!(matches!(game.ticks(20)[..], [Event::Halted { .. }]));
    for (task, dir) in [(Task::face_dir(Dir::Up), Dir::Up), (Task::face(hero), Dir::Right)] {
        game.world.set_task(wolf, task).unwrap();
        assert_eq!(stops(&game.ticks(20)), [at(300, 300)]);
        assert_eq!(game.view(hero).get(9).unwrap().dir, Some(dir));
    }
    game.world.set_task(wolf, None).unwrap();
    game.until(40, |game| game.pos(wolf).distance(game.pos(hero)) <= 48.0);
    game.world.set_task(wolf, Task::stop()).unwrap();
    game.world.kill(wolf).unwrap();
    assert_eq!(ends(&game.tick()), [TaskEnd::Left]);
}

#[test]
fn a_task_waits_for_a_walk_and_while_the_entity_rides() {
    let mut game = Game::new();
    let (guard, cart) = (game.npc(1, at(100, 100)), game.npc(2, at(300, 100)));
    game.world.set_task(guard, Task::patrol(&[at(100, 100)])).unwrap();
    game.world.walk_to(guard, at(164, 100)).unwrap();
    assert_eq!(stops(&game.ticks(30)), [132, 164, 132, 100].map(|x| at(x, 100)));
    game.world.attach(guard, Ride::on(cart)).unwrap();
    assert_eq!(stops(&game.ticks(12)), []);
    game.world.detach(guard).unwrap();
    game.until(40, |game| game.pos(guard) == at(100, 100));
}

#[test]
fn a_restored_world_goes_on_with_its_tasks_step_for_step() {
    let mut game = Game::walled(&[(5, 3), (5, 4)], MapOptions::new());
    let [guard, dog] = [1, 2].map(|id| game.npc(id, at(100, 100)));
    game.world.set_task(guard, Task::patrol(&[at(300, 110), at(300, 300), at(90, 90)])).unwrap();
    game.world.set_task(dog, Task::follow(guard, 20).runs(true)).unwrap();
    game.ticks(45);
    let mut restored = World::builder().stepped().unwrap();
    restored.restore(&game.world.save().unwrap(), &Restore::new()).unwrap();
    let again = Vec::from_iter((0..80).flat_map(|_| restored.tick().unwrap()));
    assert!(stops(&again).len() > 30);
    assert_eq!(stops(&again), stops(&game.ticks(80)));
}

#[test]
fn a_task_that_makes_no_sense_is_refused() {
    let mut game = Game::new();
    let (npc, other) = (game.npc(1, at(9, 9)), game.npc(2, at(9, 9)));
    let mut refusal = |task| game.world.set_task(npc, task).unwrap_err();
    assert!(matches!(refusal(Task::patrol(&[at(-1, 0)])), Error::OffMap { .. }));
    assert!(matches!(refusal(Task::patrol(&[at(1, 1); 1025])), Error::Limit { .. }));
    assert!(matches!(refusal(Task::follow(other, u32::MAX)), Error::Limit { .. }));
    assert!(matches!(refusal(Task::face(Entity::default())), Error::UnknownEntity { .. }));
    for task in [Task::patrol(&[]), Task::flee(other, 0), Task::follow(npc, 5)] {
        assert!(matches!(refusal(task), Error::Invalid(_)));
    }
}

#[test]
fn in_real_time_a_task_wakes_its_map_and_finds_a_long_way_over_a_seam() {
    let mut map = open_ground();
    (0..239).for_each(|x| map.set_blocked(Tile::new(x, SEAM / 32), true).unwrap());
    let mut world = World::builder().shards(2).tick(Duration::from_millis(2)).real_time().unwrap();
    let map = world.open_map(&map, MapOptions::new().shards(2)).unwrap();
    let spawn = |id, y| Spawn::new(id, Kind::Npc, map, at(7000, y)).speeds(4000, 4000);
    let [pet, owner] =
        [(1, SEAM - 50), (2, SEAM + 80)].map(|(id, y)| world.spawn(spawn(id, y)).unwrap());
    (0..150).for_each(|_| drop(world.tick().unwrap()));
    world.set_task(pet, Task::follow(owner, 0)).unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while !stops(&world.tick().unwrap()).contains(&at(7000, SEAM + 80)) {
        assert!(Instant::now() < deadline, "it never came");
    }
}

#[test]
fn a_place_is_shown_in_the_mode_and_at_the_speed_given() {
    let mut game = Game::new();
    let (hero, npc) = (game.player(1, at(9, 9)), game.npc(2, at(50, 50)));
    game.tick();
    for (x, mode, speed, shown) in [(60, Mode::Run, 0, 320), (90, Mode::Charge, 900, 900)] {
        game.world.place_as(npc, at(x, 50), mode, speed).unwrap();
        game.tick();
        let step = game.told_move(hero, npc).unwrap();
        assert_eq!((step.mode, step.speed), (mode, shown));
    }
    assert!(game.world.place_as(npc, at(9, 9), Mode::Teleport, 0).is_err());
}
