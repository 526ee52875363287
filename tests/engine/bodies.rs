//! Entities with a radius. The model checks what queries make of them.

use std::time::Duration;

use nearcast::{Event, Hazard, Kind, Kinds, Rect, Restore, Shape, Spawn, World};

use crate::game::{Game, SEAM, at};

fn hits(game: &mut Game) -> Vec<u64> {
    let victim = |event| match event {
        Event::HazardHit { entity, .. } => Some(entity.id()),
        _ => None,
    };
    game.tick().into_iter().filter_map(victim).collect()
}

fn light_fire(game: &mut Game) {
    let (area, long) = (Rect::new(992, SEAM, 32, 32), Duration::from_secs(60));
    game.world.add_hazard(game.map, Hazard::new("fire", area, long, long)).unwrap();
}

#[test]
fn a_hazard_hits_a_body_that_reaches_into_it_from_across_a_seam() {
    let mut game = Game::new();
    // Its nearest pixel is 300 px across and 400 px down.
    let dragon = Spawn::new(1, Kind::Monster, game.map, at(692, SEAM - 400)).body(499);
    let dragon = game.world.spawn(dragon).unwrap();
    light_fire(&mut game);
    assert!(hits(&mut game).is_empty());
    game.world.set_body(dragon, 500).unwrap();
    assert_eq!(hits(&mut game), [1]);
}

#[test]
fn a_hazard_hits_a_body_that_grazes_it_on_its_way() {
    let mut game = Game::new();
    light_fire(&mut game);
    for (id, body) in [(1, 39), (2, 40)] {
        let spawn = Spawn::new(id, Kind::Npc, game.map, at(500, SEAM - 40)).body(body);
        let walker = game.world.spawn(spawn).unwrap();
        game.world.place(walker, at(1500, SEAM - 40)).unwrap();
    }
    assert_eq!(hits(&mut game), [2]);
}

#[test]
fn a_body_migrates_is_saved_and_is_bounded() {
    let mut game = Game::new();
    let dragon = game.npc(1, at(1000, SEAM - 10));
    game.world.set_body(dragon, 2048).unwrap();
    assert!(game.world.set_body(dragon, 2049).is_err());
    assert!(game.world.spawn(Spawn::new(2, Kind::Npc, game.map, at(0, 0)).body(2049)).is_err());
    game.world.place(dragon, at(1000, SEAM + 10)).unwrap();
    game.ticks(3);
    let mut later = World::builder().stepped().unwrap();
    let map = later.restore(&game.world.save().unwrap(), &Restore::new()).unwrap().maps[0];
    for query in [game.world.query(game.map).unwrap(), later.query(map).unwrap()] {
        let found = query.within(Shape::circle(at(3050, SEAM + 10), 2), Kinds::ALL);
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.body())), [2048]);
    }
    assert_eq!(game.world.read_entity(dragon).unwrap().body, 2048);
}
