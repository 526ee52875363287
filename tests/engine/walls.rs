//! Maps whose walls hide.

use fastrand::Rng;
use nearcast::{
    Audience, Event, Kind, Map, MapOptions, Monster, Pos, Projectile, Restore, Shape, Spawn, Tile,
    TileClass, Wants, World,
};

use crate::game::{Game, at, open_ground};
use crate::model::for_seeds;
use crate::wall_rules::Maze;

fn hiding() -> MapOptions {
    MapOptions::new().walls_hide(true)
}

fn centre(x: i32, y: i32) -> Pos {
    at(32 * x + 16, 32 * y + 16)
}

/// A wall down column 20, from the map's edge to this row.
fn wall_to(end: i32) -> Vec<(i32, i32)> {
    Vec::from_iter((0..=end).map(|y| (20, y)))
}

#[test]
fn the_four_rules_hold_on_random_maps_as_players_move_and_doors_swing() {
    const TILES: i32 = 40;
    for_seeds(10, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let tile = rng.choice([(32, 32), (16, 24), (7, 32)]).unwrap();
        let size = (TILES as u32 * tile.0, TILES as u32 * tile.1);
        let mut map = Map::with_tiles("rubble", size.0, size.1, tile).unwrap();
        let any_tile = |rng: &mut Rng| Tile::new(rng.i32(0..TILES), rng.i32(0..TILES));
        let any_class =
            |rng: &mut Rng| TileClass::from_code(rng.u8(..14)).unwrap_or(TileClass::Wall);
        for _ in 0..rng.i32(20..70) {
            let (start, (dx, dy)) = (any_tile(rng), (rng.i32(0..=1), rng.i32(-1..=1)));
            let class = any_class(rng);
            for along in 0..rng.i32(1..14) {
                _ = map
                    .set_tile_class(Tile::new(start.x + along * dx, start.y + along * dy), class);
            }
        }
        let anywhere = |rng: &mut Rng| at(rng.i32(0..size.0 as i32), rng.i32(0..size.1 as i32));
        let (across, down) = rng.choice([(1, 1), (1, 1), (4, 3), (12, 12)]).unwrap();
        let radius = [(rng.u32(1..24) / across).max(1), (rng.u32(1..24) / down).max(1)];
        let view = ((across * tile.0, down * tile.1), radius.into());
        let mut spots = Vec::from_iter((0..60).map(|_| anywhere(rng)));
        let mut maze = Maze::new(&map, view, rng.choice([0, 32, 100, 9999]).unwrap(), &spots);
        let mut blind = 0;
        for _ in 0..4 {
            let tally = maze.check();
            blind += tally.hidden + tally.shown;
            for id in (0..60).filter(|it| it % 4 != 3) {
                let near = |at: i32, size: u32, rng: &mut Rng| {
                    (at + rng.i32(-40..=40)).clamp(0, size as i32 - 1)
                };
                let step = at(near(spots[id].x, size.0, rng), near(spots[id].y, size.1, rng));
                spots[id] = if id % 8 == 0 { anywhere(rng) } else { step };
                maze.place(id, spots[id]);
            }
            (0..6).for_each(|_| maze.set_tile(any_tile(rng), any_class(rng)));
            maze.set_radius(rng.usize(..60), (rng.u32(0..3), rng.u32(0..40)));
        }
        assert!(blind > 0, "no wall was ever in the way");
    });
}

#[test]
fn a_wall_one_tile_thick_shuts_off_even_along_a_diagonal() {
    let diagonal = Vec::from_iter((0..=200).map(|x| (x, 200 - x)));
    let mut game = Game::walled(&diagonal, hiding().look_ahead(192));
    // Both share a cell, and touch at a corner.
    let pairs = [(100, 99, 101, 100), (99, 100, 100, 101), (98, 100, 102, 100)];
    for (id, (x, y, far_x, far_y)) in (0..).step_by(2).zip(pairs) {
        game.player(id, centre(x, y));
        game.player(id + 1, centre(far_x, far_y));
    }
    game.tick();
    for id in 0..6 {
        let others = (0..6).filter(|&other| other != id && other % 2 == id % 2);
        assert_eq!(game.sees(game.world.entity(id).unwrap()), Vec::from_iter(others));
    }
}

#[test]
fn a_look_ahead_shows_one_who_is_about_to_come_round_a_corner() {
    let first_shown = |look_ahead| {
        let mut game = Game::walled(&wall_to(40), hiding().look_ahead(look_ahead));
        let (guard, thief) = (game.player(1, centre(16, 41)), game.npc(2, centre(21, 20)));
        (20..=41).find(|&row| {
            game.world.place(thief, centre(21, row)).unwrap();
            game.tick();
            !game.sees(guard).is_empty()
        })
    };
    let [none, usual, far] = [0, 32, 128].map(|it| first_shown(it).unwrap());
    assert!(far + 3 <= usual && usual < none, "{far}, {usual}, {none}");
}

#[test]
fn nothing_flickers_while_two_pace_by_a_pillar() {
    for (left, side) in [(20, 1), (21, 1), (20, 2), (21, 2), (21, 3)] {
        let pillar = (0..side * side).map(|it| (left + it % side, left + it / side));
        let mut game = Game::walled(&Vec::from_iter(pillar), hiding());
        let (a, b) = (game.player(1, centre(left - 2, 15)), game.player(2, centre(left + 5, 27)));
        for step in 0..48 {
            game.world.place(a, at(32 * left - 48, 480 + 8 * step)).unwrap();
            game.world.place(b, at(32 * left + 176, 480 + (24 * step) % 384)).unwrap();
            game.tick();
            assert_eq!(game.sees(a), [2], "a pillar of {side} at {left}, step {step}");
        }
    }
}

#[test]
fn a_door_counts_in_its_tick_and_water_hides_nothing() {
    let mut game = Game::walled(&wall_to(239), hiding());
    let (player, guard) = (game.player(1, centre(18, 9)), game.npc(2, centre(22, 9)));
    game.world.watch(guard, true).unwrap();
    assert_eq!(game.tick(), []);
    use TileClass::*;
    for (class, shows) in
        [(Ground, true), (Door, false), (Water, true), (Thicket, false), (Fence, true)]
    {
        game.world.set_tile_class(game.map, Tile::new(20, 9), class).unwrap();
        let events = game.tick();
        assert_eq!(game.sees(player).len(), usize::from(shows), "{class:?}");
        assert_eq!(matches!(events[..], [Event::ViewEnter { .. }]), shows);
        assert_eq!(matches!(events[..], [Event::ViewLeave { .. }]), !shows);
        assert_eq!(game.view(player).tile_class(Tile::new(20, 9)), Some(class));
    }
}

#[test]
fn only_pins_and_area_messages_pass_a_wall() {
    let mut game = Game::walled(&wall_to(239), hiding());
    let (player, other) = (game.player(1, centre(18, 9)), game.npc(2, centre(22, 9)));
    game.world.set_far_visible(other, Some(9)).unwrap();
    game.tick();
    game.world.set_state(other, b"wounded").unwrap();
    game.world.send(Audience::Viewers(other), b"a shout").unwrap();
    game.world
        .send(Audience::Area(game.map, Shape::circle(centre(22, 9), 200)), b"a bang")
        .unwrap();
    game.tick();
    let heard = Vec::from_iter(game.told(player).messages.iter().map(|it| it.bytes.to_vec()));
    assert_eq!((game.sees(player), heard), (vec![], vec![b"a bang".to_vec()]));
    game.world.pin(player, other, true).unwrap();
    game.tick();
    assert_eq!(game.sees(player), [2]);
}

#[test]
fn a_monster_does_not_notice_one_whom_a_wall_hides() {
    for walls_hide in [false, true] {
        let mut game = Game::walled(&wall_to(16), MapOptions::new().walls_hide(walls_hide));
        game.player(1, centre(18, 9));
        let spawn = Spawn::new(2, Kind::Monster, game.map, centre(22, 9));
        game.world.spawn(spawn.behaviour(Monster::new())).unwrap();
        let runs = |it: &Event| matches!(it, Event::Moved { mode: nearcast::Mode::Run, .. });
        assert_eq!(game.ticks(20).iter().any(runs), !walls_hide);
    }
}

#[test]
fn a_projectile_is_told_from_where_it_comes_into_sight() {
    let mut game = Game::walled(&wall_to(16), hiding().look_ahead(0));
    let player = game.player(1, centre(18, 4));
    game.world.set_wants(player, Wants::PROJECTILES).unwrap();
    game.tick();
    let at_the_wall = Projectile::new(centre(21, 4), (-8000, 0), 900);
    let past_its_end = Projectile::new(centre(30, 8), (-1000, 1000), 900);
    let [_, id] = [at_the_wall, past_its_end].map(|it| game.world.launch(game.map, it).unwrap());
    let mut told = Vec::new();
    for _ in 0..20 {
        game.tick();
        let view = game.view(player);
        told.extend(
            game.told(player).projectiles.iter().map(|&it| view.projectile(it).unwrap().to_owned()),
        );
    }
    let [only] = &told[..] else { panic!("{told:?}") };
    assert_eq!((only.id, only.lasts), (id.get(), None));
    assert!(only.from.y > 16 * 32, "{only:?}");
}

#[test]
fn when_a_projectile_is_gone_says_nothing_of_a_hidden_victim() {
    let story = |victim: Option<Pos>| {
        let mut game = Game::walled(&wall_to(16), hiding().look_ahead(0));
        let player = game.player(1, centre(18, 4));
        game.world.set_wants(player, Wants::PROJECTILES).unwrap();
        if let Some(pos) = victim {
            let victim = game.npc(2, pos);
            game.world.set_body(victim, 16).unwrap();
        }
        game.tick();
        game.world.launch(game.map, Projectile::new(centre(16, 20), (1000, 0), 900)).unwrap();
        let (mut gones, mut hits) = (Vec::new(), 0);
        for tick in 0..22 {
            let events = game.tick();
            hits += events.iter().filter(|it| matches!(it, Event::ProjectileHit { .. })).count();
            gones.extend(game.told(player).projectiles_gone.iter().map(|it| (tick, it.end)));
            assert!(game.sees(player).is_empty());
        }
        assert_eq!(hits, usize::from(victim.is_some()));
        gones
    };
    let missed = story(None);
    assert!(matches!(missed[..], [(_, None)]), "{missed:?}");
    for column in [28, 31, 40] {
        assert_eq!(story(Some(centre(column, 20))), missed, "a victim in column {column}");
    }
}

#[test]
fn a_projectile_that_passes_behind_a_wall_is_gone_and_then_told_again() {
    let wall = Vec::from_iter((10..=16).map(|y| (20, y)));
    let mut game = Game::walled(&wall, hiding().look_ahead(0));
    let player = game.player(1, centre(14, 13));
    game.world.set_wants(player, Wants::PROJECTILES).unwrap();
    game.world.launch(game.map, Projectile::new(centre(23, 2), (0, 800), 800)).unwrap();
    let mut held = Vec::from_iter((0..24).map(|_| {
        game.tick();
        game.view(player).projectiles().count()
    }));
    held.dedup();
    assert_eq!(held, [1, 0, 1, 0]);
}

#[test]
fn a_ward_shows_its_group_what_is_behind_a_wall_and_far_away() {
    let mut game = Game::walled(&wall_to(239), hiding());
    let (player, ward) =
        (game.player(1, centre(18, 9)), game.spawn(2, Kind::Decoration, centre(90, 200)));
    let foe = game.npc(3, centre(95, 200));
    for it in [player, ward] {
        game.world.set_group(it, 7).unwrap();
        game.world.share_sight(it, true).unwrap();
    }
    game.world.send(Audience::Viewers(foe), b"a shout").unwrap();
    game.tick();
    assert_eq!((game.sees(player), game.told(player).messages.len()), (vec![2, 3], 1));
    game.world.despawn(ward).unwrap();
    game.tick();
    assert!(game.sees(player).is_empty());
}

#[test]
fn the_options_are_saved_and_read_back() {
    let mut game = Game::on(&open_ground(), hiding().look_ahead(70));
    game.tick();
    let (save, mut world) = (game.world.save().unwrap(), World::builder().stepped().unwrap());
    let map = world.restore(&save, &Restore::new()).unwrap().maps[0];
    let info = world.read_map(map).unwrap();
    assert_eq!((info.walls_hide, info.look_ahead), (true, 70));
}
