//! Walls, doors and occupancy.

use std::collections::BTreeSet;

use nearcast::{Kind, Map, MapOptions, Mode, Reason, Tile};

use crate::game::{Game, SEAM, at, open_ground};

#[test]
fn a_thin_wall_stops_all_but_a_teleport() {
    let mut game = Game::walled(&[(11, 10)], MapOptions::new());
    let player = game.player(1, at(336, 336));
    game.world.grant(player, Mode::Charge, 100).unwrap();
    for mode in [Mode::Walk, Mode::Run, Mode::Charge] {
        assert_eq!(game.attempt(player, mode, at(400, 336)), Err(Reason::Blocked));
    }
    game.world.grant(player, Mode::Teleport, 100).unwrap();
    assert_eq!(game.attempt(player, Mode::Teleport, at(368, 336)), Err(Reason::Blocked));
    assert_eq!(game.attempt(player, Mode::Teleport, at(400, 336)), Ok(()));
}

#[test]
fn a_corner_is_cut_only_where_the_map_allows_it() {
    for (cut_corners, verdict) in [(false, Err(Reason::Blocked)), (true, Ok(()))] {
        let mut game = Game::walled(&[(11, 10)], MapOptions::new().cut_corners(cut_corners));
        let player = game.player(1, at(336, 336));
        assert_eq!(game.attempt(player, Mode::Walk, at(368, 368)), verdict);
    }
}

#[test]
fn walls_hold_on_tiles_that_are_not_square() {
    let mut map = Map::with_tiles("narrow", 640, 640, (16, 48)).unwrap();
    map.set_blocked(Tile::new(2, 1), true).unwrap();
    let mut game = Game::on(&map, MapOptions::new());
    let player = game.player(1, at(40, 0));
    assert_eq!(game.attempt(player, Mode::Walk, at(40, 47)), Ok(()));
    assert_eq!(game.attempt(player, Mode::Walk, at(40, 48)), Err(Reason::Blocked));
}

#[test]
fn a_door_across_a_seam_holds_at_once_and_clients_are_told() {
    let mut game = Game::new();
    let (player, door) = (game.player(1, at(1008, SEAM - 16)), Tile::new(31, 120));
    game.tick();
    for (is_shut, verdict) in [(true, Err(Reason::Blocked)), (false, Ok(()))] {
        game.world.set_tile(game.map, door, is_shut).unwrap();
        assert_eq!(game.attempt(player, Mode::Walk, at(1008, SEAM + 16)), verdict);
        assert_eq!(game.view(player).tile(door), Some(is_shut));
    }
}

#[test]
fn a_newcomer_and_a_traveller_learn_of_a_door_shut_earlier() {
    let mut game = Game::new();
    let (traveller, door) = (game.player(1, at(7000, 7000)), Tile::new(3, 3));
    game.tick();
    game.world.set_tile(game.map, door, true).unwrap();
    game.ticks(50);
    let newcomer = game.player(2, at(10, 10));
    game.world.teleport(traveller, at(10, 10)).unwrap();
    game.tick();
    assert_eq!([newcomer, traveller].map(|player| game.view(player).tile(door)), [Some(true); 2]);
}

#[test]
fn a_door_off_the_map_is_refused() {
    let mut game = Game::new();
    for tile in [Tile::new(-1, 0), Tile::new(240, 0), Tile::new(0, i32::MAX)] {
        assert!(game.world.set_tile(game.map, tile, true).is_err());
    }
}

#[test]
fn the_earlier_step_wins_a_tile_across_a_seam_and_items_do_not_block() {
    let mut game = Game::walled(&[], MapOptions::new().occupancy(true));
    let (late, early) = (game.player(1, at(1008, SEAM - 16)), game.player(2, at(1008, SEAM + 48)));
    let prize = at(1008, SEAM + 16);
    game.spawn(3, Kind::Item, prize);
    game.walk(early, prize);
    assert_eq!(game.attempt(late, Mode::Walk, prize), Err(Reason::Occupied));
    assert_eq!(game.attempt(early, Mode::Walk, at(1009, SEAM + 17)), Ok(()));
}

#[test]
fn a_tile_is_free_only_once_every_stacked_actor_has_left() {
    let mut game = Game::walled(&[], MapOptions::new().occupancy(true));
    let elsewhere =
        game.world.open_map(&open_ground(), MapOptions::new().name("elsewhere")).unwrap();
    let (player, tile) = (game.player(1, at(16, 16)), at(48, 16));
    let stack = [2, 3, 4].map(|id| game.npc(id, tile));
    game.world.despawn(stack[0]).unwrap();
    game.world.teleport(stack[1], at(5000, 5000)).unwrap();
    assert_eq!(game.attempt(player, Mode::Walk, tile), Err(Reason::Occupied));
    game.world.change_map(stack[2], elsewhere, tile).unwrap();
    assert_eq!(game.attempt(player, Mode::Walk, tile), Ok(()));
}

#[test]
fn a_jostling_crowd_never_has_two_actors_on_a_tile() {
    let (mut game, mut rng) =
        (Game::walled(&[], MapOptions::new().occupancy(true)), fastrand::Rng::with_seed(1));
    let crowd: Vec<_> =
        (0..36).map(|n| game.npc(n as u64, at(n % 6 * 32, SEAM - 96 + n / 6 * 32))).collect();
    for _ in 0..100 {
        for &actor in &crowd {
            let from = game.pos(actor);
            let to = at(from.x + rng.i32(-32..=24), from.y + rng.i32(-32..=32));
            game.walk(actor, at(to.x, to.y.clamp(SEAM - 96, SEAM + 96)));
        }
        game.tick();
        let tiles: BTreeSet<_> = crowd
            .iter()
            .map(|&actor| game.pos(actor))
            .map(|pos| (pos.x / 32, pos.y / 32))
            .collect();
        assert_eq!(tiles.len(), crowd.len());
    }
}

#[test]
fn corners_are_alike_in_all_directions() {
    let centre = at(336, 336);
    for (dx, dy) in [(1, 1), (1, -1), (-1, 1), (-1, -1)] {
        let (beside, other) = ((10 + dx, 10), (10, 10 + dy));
        let along = |px: i32| at(centre.x + dx * px, centre.y + dy * px);
        for (walls, has_gap) in [(&[beside][..], true), (&[other], true), (&[beside, other], false)]
        {
            for cuts in [false, true] {
                let game = Game::walled(walls, MapOptions::new().cut_corners(cuts));
                let query = game.world.query(game.map).unwrap();
                for (from, to) in [(0, 32), (8, 24), (-64, 96), (32, 0)] {
                    let (from, to) = (along(from), along(to));
                    assert_eq!(query.can_walk(from, to), cuts && has_gap, "{walls:?} {from:?}");
                    assert_eq!(query.line_of_sight(from, to), has_gap, "{walls:?} {from:?}");
                }
            }
        }
    }
}

#[test]
fn line_of_sight_is_the_same_both_ways_even_from_a_closed_door() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let walls: Vec<_> = (0..25).map(|_| (rng.i32(0..12), rng.i32(0..12))).collect();
    let game = Game::walled(&walls, MapOptions::new());
    let query = game.world.query(game.map).unwrap();
    for round in 0..50_000 {
        // Coarse points meet corners often.
        let grain = [1, 8, 16][round % 3];
        let [a, b] =
            [(); 2].map(|()| at(rng.i32(0..384) / grain * grain, rng.i32(0..384) / grain * grain));
        assert_eq!(query.line_of_sight(a, b), query.line_of_sight(b, a), "{a:?} {b:?}");
    }
}

#[test]
fn a_step_passes_through_an_actor_unless_actors_are_solid() {
    for (solid, verdict) in [(false, Ok(())), (true, Err(Reason::Occupied))] {
        let mut game = Game::walled(&[], MapOptions::new().occupancy(true).solid_actors(solid));
        let (player, _) = (game.player(1, at(48, 48)), game.npc(2, at(80, 48)));
        assert_eq!(game.attempt(player, Mode::Walk, at(112, 48)), verdict);
        game.world.grant(player, Mode::Teleport, 200).unwrap();
        assert_eq!(game.attempt(player, Mode::Teleport, at(144, 48)), Ok(()));
    }
}

#[test]
fn with_occupancy_by_layer_only_those_that_it_sees_are_in_an_actors_way() {
    let (left, right) = (at(48, 48), at(80, 48));
    for (by_layer, verdict) in [(false, Err(Reason::Occupied)), (true, Ok(()))] {
        let options = MapOptions::new().occupancy(true).occupancy_by_layer(by_layer);
        let mut game = Game::walled(&[], options);
        let (guard, thief) = (game.player(1, left), game.player(2, right));
        assert_eq!(game.attempt(guard, Mode::Walk, right), Err(Reason::Occupied));
        game.world.set_layers(thief, 2, 3).unwrap();
        assert_eq!(game.attempt(thief, Mode::Walk, left), Err(Reason::Occupied));
        assert_eq!(game.attempt(guard, Mode::Walk, right), verdict);
        assert_eq!(game.attempt(thief, Mode::Walk, left), verdict);
    }
}
