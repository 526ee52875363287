//! Regions and safe zones.

use nearcast::{Event, Mode, Rect, Region, Step};

use crate::game::{Game, SEAM, at};

/// Ends the tick, and gives its region events as `+entered`, `-left` and `!bound`.
fn crossings(game: &mut Game) -> Vec<String> {
    let name = |event| match event {
        Event::RegionEnter { name, .. } => Some(format!("+{name}")),
        Event::RegionLeave { name, .. } => Some(format!("-{name}")),
        Event::SafeZoneBound { name, .. } => Some(format!("!{name}")),
        _ => None,
    };
    game.tick().into_iter().filter_map(name).collect()
}

fn with_regions(regions: impl IntoIterator<Item = Region>) -> Game {
    let mut game = Game::new();
    regions.into_iter().for_each(|region| game.world.add_region(game.map, region).unwrap());
    game
}

fn town() -> Region {
    Region::rect("town", Rect::new(960, SEAM - 128, 256, 256))
}

#[test]
fn a_region_crossed_within_one_step_is_entered_and_left() {
    let mut game = with_regions([Region::rect("gate", Rect::new(992, SEAM, 32, 32))]);
    let player = game.player(1, at(1000, SEAM - 20));
    game.world.step(player, Step::new(Mode::Run, at(1000, SEAM + 60))).unwrap();
    assert_eq!(crossings(&mut game), ["+gate", "-gate"]);
    game.world.teleport(player, at(1000, SEAM - 20)).unwrap();
    assert!(crossings(&mut game).is_empty());
}

#[test]
fn spawn_teleport_change_of_map_and_despawn_enter_and_leave() {
    let mut game = with_regions([town()]);
    let cave =
        game.world.open_map(&nearcast::Map::demo_cave(), nearcast::MapOptions::new()).unwrap();
    let npc = game.npc(1, at(1000, SEAM));
    assert_eq!(crossings(&mut game), ["+town"]);
    game.world.teleport(npc, at(10, 10)).unwrap();
    game.world.teleport(npc, at(1000, SEAM)).unwrap();
    assert_eq!(crossings(&mut game), ["-town", "+town"]);
    game.world.change_map(npc, cave, at(0, 0)).unwrap();
    assert_eq!(crossings(&mut game), ["-town"]);
    game.world.change_map(npc, game.map, at(1000, SEAM - 1)).unwrap();
    assert_eq!(crossings(&mut game), ["+town"]);
    game.world.despawn(npc).unwrap();
    assert_eq!(crossings(&mut game), ["-town"]);
}

#[test]
fn crossing_a_seam_inside_a_region_is_no_event() {
    let mut game = with_regions([town().safe(true)]);
    let player = game.player(1, at(1000, SEAM - 4));
    game.tick();
    for y in [SEAM + 4, SEAM - 4] {
        game.walk(player, at(1000, y));
        assert!(crossings(&mut game).is_empty());
    }
}

#[test]
fn a_batch_of_the_games_moves_enters_regions_too() {
    let mut game = with_regions([town()]);
    let npc = game.npc(1, at(950, SEAM));
    game.tick();
    game.world.place_all(&[(npc, at(970, SEAM))]).unwrap();
    assert_eq!(crossings(&mut game), ["+town"]);
}

#[test]
fn overlapping_regions_and_polygons_are_told_apart() {
    let triangle = Region::polygon("triangle", &[at(0, 0), at(320, 0), at(0, 320)]);
    let mut game = with_regions([triangle, Region::rect("square", Rect::new(64, 64, 256, 256))]);
    let npc = game.npc(1, at(16, 16));
    assert_eq!(crossings(&mut game), ["+triangle"]);
    game.walk(npc, at(80, 80));
    assert_eq!(crossings(&mut game), ["+square"]);
    game.world.step(npc, Step::new(Mode::Run, at(240, 240))).unwrap();
    assert_eq!(crossings(&mut game), ["-triangle"]);
}

#[test]
fn a_region_added_or_removed_under_an_actor_is_entered_or_left() {
    let mut game = Game::new();
    game.npc(1, at(1000, SEAM));
    game.spawn(2, nearcast::Kind::Item, at(1000, SEAM));
    game.tick();
    game.world.add_region(game.map, town()).unwrap();
    assert_eq!(crossings(&mut game), ["+town"]);
    game.world.remove_region(game.map, "town").unwrap();
    assert_eq!(crossings(&mut game), ["-town"]);
}

#[test]
fn recall_sends_a_player_to_the_last_safe_zone_even_from_another_map() {
    let camp = Rect::new(0, 0, 64, 64);
    let mut game = with_regions([town().safe(true), Region::rect("camp", camp).safe(true)]);
    let cave =
        game.world.open_map(&nearcast::Map::demo_cave(), nearcast::MapOptions::new()).unwrap();
    let player = game.player(1, at(500, 500));
    assert!(game.world.recall(player).is_err());
    game.world.teleport(player, at(1000, SEAM)).unwrap();
    assert_eq!(crossings(&mut game), ["+town", "!town"]);
    game.world.teleport(player, at(10, 10)).unwrap();
    game.world.change_map(player, cave, at(0, 0)).unwrap();
    game.tick();
    game.world.recall(player).unwrap();
    game.tick();
    assert_eq!(game.view(player).map().unwrap().name, "ground");
    assert!(camp.contains(game.pos(player)));
}

#[test]
fn among_hundreds_of_regions_each_actor_is_in_exactly_those_that_cover_it() {
    let (mut game, mut rng) = (Game::new(), fastrand::Rng::with_seed(1));
    let spot = |rng: &mut fastrand::Rng| at(rng.i32(0..2000), SEAM + rng.i32(-1000..1000));
    let npcs = Vec::from_iter((0..100).map(|id| game.npc(id, spot(&mut rng))));
    let (mut regions, mut inside) = (Vec::new(), std::collections::BTreeSet::new());
    for number in 0..600 {
        let (corner, side) = (spot(&mut rng), 32 << rng.u32(..5));
        let rect = Rect::new(corner.x / 32 * 32, corner.y / 32 * 32, side, side);
        game.world.place(npcs[number % 100], spot(&mut rng)).unwrap();
        game.world.add_region(game.map, Region::rect(number.to_string(), rect)).unwrap();
        regions.push((number.to_string(), rect));
        if number % 3 == 0 {
            let (name, _) = regions.swap_remove(rng.usize(..regions.len()));
            game.world.remove_region(game.map, &name).unwrap();
        }
        if number % 10 != 0 {
            continue;
        }
        for event in game.tick() {
            assert!(match event {
                Event::RegionEnter { entity, name, .. } =>
                    inside.insert((entity, name.to_string())),
                Event::RegionLeave { entity, name, .. } =>
                    inside.remove(&(entity, name.to_string())),
                _ => true,
            });
        }
        let covering = npcs.iter().flat_map(|&npc| {
            let pos = game.pos(npc);
            regions.iter().filter(move |it| it.1.contains(pos)).map(move |it| (npc, it.0.clone()))
        });
        assert_eq!(inside, covering.collect());
    }
}
