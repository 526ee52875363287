//! The built-in monster among walls, leashes, safe zones and other actors.

use std::collections::BTreeSet;
use std::time::Duration;

use nearcast::{Entity, Event, Eye, Kind, MapOptions, Monster, Pos, Rect, Region, Spawn, Tile};

use crate::game::{Game, at};

const HOME: Pos = Pos::new(336, 336);

fn guard() -> Monster {
    Monster::new().wander(0)
}

fn spawn(game: &mut Game, id: u64, pos: Pos, monster: Monster) -> Entity {
    let spawn = Spawn::new(id, Kind::Monster, game.map, pos).behaviour(monster);
    game.world.spawn(spawn.respawn_after(Duration::from_secs(1))).unwrap()
}

fn add_town(game: &mut Game, rect: Rect) {
    game.world.add_region(game.map, Region::rect("town", rect).safe(true)).unwrap();
}

fn column(x: i32, rows: std::ops::RangeInclusive<i32>) -> Vec<(i32, i32)> {
    rows.map(|y| (x, y)).collect()
}

#[track_caller]
fn reaches(game: &mut Game, monster: Entity, prey: Entity) -> Vec<Event> {
    game.until(200, |game| game.pos(monster).distance(game.pos(prey)) <= 48.0)
}

#[track_caller]
fn comes_to_rest(game: &mut Game) {
    game.ticks(200);
    assert_eq!(game.ticks(200), []);
}

fn entered(events: &[Event], who: Entity) -> bool {
    events.iter().any(|it| matches!(it, Event::RegionEnter { entity, .. } if *entity == who))
}

#[test]
fn a_chase_goes_on_where_the_way_round_a_wall_leads_out_of_range() {
    let mut game = Game::walled(&column(11, 7..=13), MapOptions::new());
    let (prey, monster) = (game.player(1, at(586, 336)), spawn(&mut game, 9, HOME, guard()));
    reaches(&mut game, monster, prey);
    comes_to_rest(&mut game);
}

#[test]
fn a_player_who_outruns_a_monster_is_let_go() {
    let mut game = Game::new();
    let (prey, monster) = (game.player(1, at(500, 336)), spawn(&mut game, 9, HOME, guard()));
    reaches(&mut game, monster, prey);
    game.world.place(prey, at(900, 336)).unwrap();
    game.until(20, |game| game.pos(monster) == HOME);
}

#[test]
fn a_player_beyond_the_leash_is_left_alone() {
    let mut game = Game::new();
    game.player(1, at(576, 336));
    spawn(&mut game, 9, HOME, guard().leash(100));
    assert_eq!(game.ticks(100), []);
}

#[test]
fn a_way_longer_than_the_leash_is_tried_once_and_again_when_a_door_opens() {
    let mut game = Game::walled(&column(11, 0..=25), MapOptions::new());
    let prey = game.player(1, at(432, 336));
    let monster = spawn(&mut game, 9, HOME, guard().leash(200));
    comes_to_rest(&mut game);
    assert_eq!(game.pos(monster), HOME);
    game.world.set_tile(game.map, Tile::new(11, 10), false).unwrap();
    reaches(&mut game, monster, prey);
}

#[test]
fn a_monster_goes_for_the_player_that_it_can_reach_however_many_are_nearer() {
    let cell = [column(12, 9..=11), column(14, 9..=11), vec![(13, 9), (13, 11)]].concat();
    let mut game = Game::walled(&cell, MapOptions::new());
    (100..130).for_each(|id| _ = game.player(id, at(432, 336)));
    let (prey, monster) = (game.player(2, at(144, 336)), spawn(&mut game, 9, HOME, guard()));
    reaches(&mut game, monster, prey);
    comes_to_rest(&mut game);
}

#[test]
fn a_monster_gives_up_a_player_who_hides_spectates_or_reaches_a_safe_zone() {
    let escapes: [fn(&mut Game, Entity); 3] = [
        |game, prey| game.world.set_layers(prey, 2, 3).unwrap(),
        |game, prey| game.world.spectate(prey, Eye::At(HOME)).unwrap(),
        |game, _| add_town(game, Rect::new(544, 320, 32, 32)),
    ];
    for escape in escapes {
        let mut game = Game::new();
        let (prey, monster) = (game.player(1, at(560, 336)), spawn(&mut game, 9, HOME, guard()));
        reaches(&mut game, monster, prey);
        escape(&mut game, prey);
        comes_to_rest(&mut game);
        assert_eq!(game.pos(monster), HOME);
    }
}

#[test]
fn a_chase_and_the_way_home_lead_round_a_safe_zone() {
    for occupancy in [false, true] {
        let mut game = Game::walled(&[], MapOptions::new().occupancy(occupancy));
        add_town(&mut game, Rect::new(384, 224, 128, 256));
        let (prey, monster) = (game.player(1, at(560, 336)), spawn(&mut game, 9, HOME, guard()));
        assert!(!entered(&reaches(&mut game, monster, prey), monster));
        game.world.despawn(prey).unwrap();
        assert!(!entered(&game.until(200, |game| game.pos(monster) == HOME), monster));
    }
}

#[test]
fn a_monster_does_not_pace_before_a_safe_zone_that_closes_the_way() {
    let mut game = Game::walled(&[], MapOptions::new());
    add_town(&mut game, Rect::new(448, 0, 32, 7680));
    game.player(1, at(560, 336));
    let monster = spawn(&mut game, 9, HOME, guard());
    assert!(!entered(&game.ticks(100), monster));
    comes_to_rest(&mut game);
}

#[test]
fn only_one_that_was_spawned_in_a_safe_zone_strolls_in_it() {
    let mut game = Game::new();
    add_town(&mut game, Rect::new(352, 0, 640, 640));
    game.player(1, at(80, 80));
    let wild = spawn(&mut game, 8, HOME, Monster::new().chase(0));
    let tame = spawn(&mut game, 9, at(656, 336), Monster::new().chase(0));
    let events = game.ticks(600);
    assert!(!entered(&events, wild));
    assert!(game.pos(wild) != HOME && game.pos(tame) != at(656, 336));
}

#[test]
fn a_monster_gets_home_with_no_player_left_to_see_it_even_if_it_is_knocked_back() {
    let mut game = Game::new();
    let (prey, monster) = (game.player(1, at(576, 336)), spawn(&mut game, 9, HOME, guard()));
    reaches(&mut game, monster, prey);
    game.world.despawn(prey).unwrap();
    game.ticks(8);
    game.world.knock_back(monster, nearcast::Dir::Down, 200).unwrap();
    game.until(60, |game| game.pos(monster) == HOME);
}

#[test]
fn a_monster_shut_out_of_its_home_returns_when_the_door_opens() {
    let den = [column(9, 9..=11), vec![(10, 9), (10, 11), (11, 9), (11, 11)]].concat();
    let mut game = Game::walled(&den, MapOptions::new());
    let (prey, monster) = (game.player(1, at(560, 336)), spawn(&mut game, 9, HOME, guard()));
    reaches(&mut game, monster, prey);
    game.world.set_tile(game.map, Tile::new(11, 10), true).unwrap();
    game.world.teleport(prey, at(1000, 900)).unwrap();
    assert_eq!(game.ticks(100), []);
    game.world.set_tile(game.map, Tile::new(11, 10), false).unwrap();
    game.until(400, |game| game.pos(monster) == HOME);
}

#[test]
fn a_monster_is_awake_however_a_player_sees_it() {
    const FAR: Pos = Pos::new(3000, 4000);
    let ways: [fn(&mut Game, Entity, Entity); 5] = [
        |game, player, _| game.world.spectate(player, Eye::At(FAR)).unwrap(),
        |game, player, monster| game.world.spectate(player, Eye::Through(monster)).unwrap(),
        |game, player, _| game.world.set_radius(player, Some((12, 12))).unwrap(),
        |game, _, monster| game.world.set_far_visible(monster, Some(12)).unwrap(),
        |game, player, monster| game.world.pin(player, monster, true).unwrap(),
    ];
    for show in ways {
        let mut game = Game::new();
        let player = game.player(1, at(80, 80));
        let monster = spawn(&mut game, 9, FAR, Monster::new().chase(0));
        assert_eq!(game.ticks(100), []);
        show(&mut game, player, monster);
        game.until(600, |game| game.pos(monster) != FAR);
    }
}

#[test]
fn chasers_come_to_rest_around_their_prey_each_on_a_spot_of_its_own() {
    for (occupancy, count) in [(false, 20), (true, 8)] {
        let mut game = Game::walled(&[], MapOptions::new().occupancy(occupancy));
        let prey = at(560, 336);
        game.player(1, prey);
        let pack: Vec<_> = (0..count).map(|n| spawn(&mut game, 10 + n, HOME, guard())).collect();
        comes_to_rest(&mut game);
        let spots: BTreeSet<_> = pack.iter().map(|&monster| game.pos(monster)).collect();
        assert_eq!(spots.len(), pack.len());
        for &spot in &spots {
            assert!(spot.distance(prey) <= 64.0, "{spots:?}");
            assert!(spots.iter().all(|&other| other == spot || other.distance(spot) >= 8.0));
        }
    }
}

#[test]
fn more_chasers_than_there_is_room_for_come_to_rest_too() {
    for occupancy in [false, true] {
        let mut game = Game::walled(&[], MapOptions::new().occupancy(occupancy));
        game.player(1, at(560, 336));
        (10..50).for_each(|id| _ = spawn(&mut game, id, HOME, guard()));
        comes_to_rest(&mut game);
    }
}

#[test]
fn a_slow_chaser_gets_round_a_row_of_actors_while_its_prey_moves() {
    let mut game = Game::walled(&[], MapOptions::new().occupancy(true));
    (7..=13).for_each(|y| _ = game.npc(100 + y as u64, at(400, y * 32 + 16)));
    let (prey, monster) = (game.player(1, at(528, 336)), spawn(&mut game, 9, HOME, guard()));
    game.world.set_speeds(monster, 60, 60).unwrap();
    let has_reached = (0..400).any(|tick| {
        game.world.place(prey, at(528 + tick % 5, 336)).unwrap();
        game.tick();
        game.pos(monster).distance(game.pos(prey)) <= 64.0
    });
    assert!(has_reached, "it is at {:?}", game.pos(monster));
}

#[test]
fn a_wall_hides_a_player_only_where_the_map_says_so_and_only_until_the_chase_begins() {
    for needs_sight in [false, true] {
        let options = MapOptions::new().aggro_needs_sight(needs_sight);
        let mut game = Game::walled(&column(12, 8..=12), options);
        let (prey, monster) = (game.player(1, at(464, 336)), spawn(&mut game, 9, HOME, guard()));
        if needs_sight {
            assert_eq!(game.ticks(60), []);
            game.world.place(prey, at(336, 560)).unwrap();
            game.until(20, |game| game.pos(monster) != HOME);
            game.world.place(prey, at(464, 336)).unwrap();
        }
        reaches(&mut game, monster, prey);
    }
}

#[test]
fn a_monster_killed_while_rooted_can_move_when_it_is_back() {
    let mut game = Game::new();
    let (prey, monster) = (game.player(1, at(560, 336)), spawn(&mut game, 9, HOME, guard()));
    game.world.root(monster, true).unwrap();
    game.world.kill(monster).unwrap();
    game.ticks(21);
    reaches(&mut game, monster, prey);
}

#[test]
fn a_monster_walks_out_of_a_safe_zone_that_it_was_pushed_into_or_that_was_laid_over_it() {
    for town in [Rect::new(0, 0, 288, 640), Rect::new(0, 0, 448, 640)] {
        let mut game = Game::new();
        game.player(1, at(900, 900));
        let monster = spawn(&mut game, 9, HOME, guard());
        add_town(&mut game, town);
        game.world.knock_back(monster, nearcast::Dir::Left, 128).unwrap();
        assert!(town.contains(game.pos(monster)));
        comes_to_rest(&mut game);
        let end = if town.contains(HOME) { at(464, 336) } else { HOME };
        assert_eq!(game.pos(monster), end);
    }
}
