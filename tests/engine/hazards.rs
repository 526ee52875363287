//! Fire walls.

use std::time::Duration;

use nearcast::{Event, Hazard, HazardId, Kind, Mode, Rect, Step};

use crate::game::{Game, SEAM, at};

const AREA: Rect = Rect::new(992, SEAM - 32, 96, 64);

/// Lives for 50 ticks, and hits every 20.
fn light_fire(game: &mut Game) -> HazardId {
    let fire = Hazard::new("fire", AREA, Duration::from_millis(2500), Duration::from_secs(1));
    game.world.add_hazard(game.map, fire.owner(77).look(5)).unwrap()
}

/// Ends the tick, and gives who was hit in it.
fn hits(game: &mut Game) -> Vec<u64> {
    let victim = |event| match event {
        Event::HazardHit { entity, name, owner, .. } => {
            assert_eq!((&*name, owner), ("fire", Some(77)));
            Some(entity.id())
        }
        _ => None,
    };
    game.tick().into_iter().filter_map(victim).collect()
}

#[test]
fn a_hazard_hits_who_stands_in_it_at_its_rate_until_it_ends() {
    let mut game = Game::new();
    game.npc(1, at(1000, SEAM));
    game.spawn(2, Kind::Item, at(1000, SEAM));
    game.npc(3, at(991, SEAM));
    light_fire(&mut game);
    let hit: Vec<_> =
        (0..80).map(|tick| (tick, hits(&mut game))).filter(|hit| !hit.1.is_empty()).collect();
    assert_eq!(hit, [(0, vec![1]), (20, vec![1]), (40, vec![1])]);
}

#[test]
fn a_hazard_hits_who_runs_through_it_but_not_who_teleports_over_it() {
    let mut game = Game::new();
    let [runner, jumper] = [1, 2].map(|id| game.player(id, at(1000, SEAM - 50)));
    light_fire(&mut game);
    game.world.step(runner, Step::new(Mode::Run, at(1000, SEAM + 50))).unwrap();
    game.world.teleport(jumper, at(1000, SEAM + 50)).unwrap();
    assert_eq!(hits(&mut game), [1]);
}

#[test]
fn dancing_over_a_seam_or_the_edge_does_not_change_the_rate() {
    for spots in [[at(1000, SEAM), at(1000, SEAM - 1)], [at(992, SEAM), at(991, SEAM)]] {
        let mut game = Game::new();
        let dancer = game.player(1, spots[1]);
        light_fire(&mut game);
        let is_hit = |tick: &usize| {
            game.walk(dancer, spots[tick % 2]);
            !hits(&mut game).is_empty()
        };
        assert_eq!((0..80).filter(is_hit).collect::<Vec<_>>(), [0, 20, 40]);
    }
}

#[test]
fn clients_in_sight_see_a_hazard_come_and_go() {
    let mut game = Game::new();
    let (near, far) = (game.player(1, at(1000, SEAM - 500)), game.player(2, at(7000, 7000)));
    game.tick();
    let fire = light_fire(&mut game).get();
    game.tick();
    let seen = game.view(near).hazard(fire).unwrap();
    assert_eq!((seen.rect, seen.look), (AREA, 5));
    assert_eq!((game.sees(near).len(), game.view(far).hazards().count()), (0, 0));
    game.world.teleport(far, at(1000, SEAM + 500)).unwrap();
    game.world.teleport(near, at(7000, 100)).unwrap();
    game.tick();
    assert_eq!((game.told(far).hazards, game.told(near).hazards_gone), (vec![fire], vec![fire]));
    game.ticks(48);
    assert!(game.view(far).hazard(fire).is_some());
    game.tick();
    assert_eq!(game.told(far).hazards_gone, [fire]);
}

#[test]
fn a_removed_hazard_hits_no_more() {
    let mut game = Game::new();
    let player = game.player(1, at(1000, SEAM));
    let fire = light_fire(&mut game);
    assert_eq!(hits(&mut game), [1]);
    game.world.remove_hazard(game.map, fire).unwrap();
    assert!((0..50).all(|_| hits(&mut game).is_empty()));
    assert_eq!(game.view(player).hazards().count(), 0);
}
