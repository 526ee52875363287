//! A spectator has no body.

use std::time::Duration;

use nearcast::{
    Event, Eye, Found, Hazard, Kinds, MapOptions, Mode, Portal, Pos, Reason, Rect, Region, Tile,
};

use crate::game::{Game, at, open_ground};

const FAR: Eye = Eye::At(Pos::new(7000, 7000));

#[test]
fn a_spectator_takes_up_no_tile_and_comes_back_beside_one_that_is_taken() {
    let mut game = Game::walled(&[], MapOptions::new().occupancy(true));
    let (player, ghost) = (game.player(1, at(336, 336)), game.player(2, at(368, 336)));
    game.world.spectate(ghost, FAR).unwrap();
    assert_eq!(game.attempt(player, Mode::Walk, at(368, 336)), Ok(()));
    game.world.spectate(ghost, Eye::Own).unwrap();
    assert_eq!(game.pos(ghost).distance(game.pos(player)), 32.0);
    assert_eq!(game.attempt(player, Mode::Walk, game.pos(ghost)), Err(Reason::Occupied));
    assert_eq!(game.attempt(player, Mode::Walk, at(336, 336)), Ok(()));
    assert_eq!(game.attempt(ghost, Mode::Walk, at(368, 336)), Ok(()));
}

#[test]
fn a_spectator_touches_no_region_hazard_or_portal() {
    let (mut map, plate) = (open_ground(), Rect::new(64, 0, 32, 32));
    map.add_region(Region::rect("plate", plate).safe(true)).unwrap();
    map.add_portal(Portal::new(plate, "ground", Tile::new(50, 50))).unwrap();
    let mut game = Game::on(&map, MapOptions::new());
    let ghost = game.player(1, at(48, 16));
    game.world.spectate(ghost, FAR).unwrap();
    let second = Duration::from_secs(1);
    game.world.add_hazard(game.map, Hazard::new("fire", plate, second, second / 10)).unwrap();
    game.walk(ghost, at(80, 16));
    game.world.add_region(game.map, Region::rect("late", plate)).unwrap();
    assert!(matches!(game.ticks(30)[..], [Event::Moved { .. }]));
}

#[test]
fn spectating_leaves_a_region_and_its_end_enters_it() {
    let mut game = Game::new();
    game.world.add_region(game.map, Region::rect("hall", Rect::new(0, 0, 96, 96))).unwrap();
    let player = game.player(1, at(48, 48));
    game.tick();
    game.world.spectate(player, FAR).unwrap();
    assert!(matches!(game.tick()[..], [Event::RegionLeave { .. }]));
    game.world.spectate(player, Eye::Own).unwrap();
    assert!(matches!(game.tick()[..], [Event::RegionEnter { .. }]));
}

#[test]
fn a_fixed_eye_ends_with_its_map_and_the_spectator_stays_unseen() {
    let mut game = Game::new();
    let ghost = game.player(1, at(48, 48));
    game.world.spectate(ghost, FAR).unwrap();
    game.map = game.world.open_map(&open_ground(), MapOptions::new().name("next")).unwrap();
    let local = game.player(2, at(60, 60));
    game.world.change_map(ghost, game.map, at(48, 48)).unwrap();
    game.tick();
    assert_eq!((game.sees(ghost), game.sees(local)), (vec![2], vec![]));
}

#[test]
fn a_question_about_a_place_marks_a_spectator_but_not_one_who_is_only_hidden() {
    let mut game = Game::new();
    let (ghost, thief) = (game.player(1, at(48, 48)), game.player(2, at(50, 48)));
    game.world.set_layers(thief, 0, 1).unwrap();
    for (eye, marks) in [(FAR, [true, false]), (Eye::Own, [false, false])] {
        game.world.spectate(ghost, eye).unwrap();
        let found = game.world.query(game.map).unwrap().nearest(at(0, 48), 9, Kinds::ALL);
        assert_eq!(Vec::from_iter(found.iter().map(Found::is_spectator)), marks);
    }
}
