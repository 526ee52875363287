//! Arrows: what they hit, what stops them, and what clients are told.

use std::time::Duration;

use nearcast::ProjectileEnd::{Hit, Range, Removed, Wall};
use nearcast::{
    Error, Event, Kind, MapOptions, Pos, Projectile, ProjectileEnd, ProjectileId, Restore, Ride,
    Tile, TileClass, Wants, World,
};

use crate::game::{Game, SEAM, SIDE, at, open_ground};

/// It flies 50 px a tick, to the right.
fn arrow(from: Pos) -> Projectile {
    Projectile::new(from, (1000, 0), 1000).radius(10)
}

fn launch(game: &mut Game, projectile: Projectile) -> ProjectileId {
    game.world.launch(game.map, projectile).unwrap()
}

fn hits(events: &[Event]) -> Vec<(u64, Pos)> {
    let hit = |event: &Event| match *event {
        Event::ProjectileHit { entity, pos, .. } => Some((entity.id(), pos)),
        _ => None,
    };
    events.iter().filter_map(hit).collect()
}

fn ends(events: &[Event]) -> Vec<(ProjectileEnd, Pos)> {
    let end = |event: &Event| match *event {
        Event::ProjectileEnded { cause, pos, .. } => Some((cause, pos)),
        _ => None,
    };
    events.iter().filter_map(end).collect()
}

#[test]
fn it_passes_water_and_ends_at_a_wall_the_edge_or_its_range() {
    let mut game = Game::walled(&[(20, 3)], MapOptions::new());
    game.world.set_tile_class(game.map, Tile::new(10, 3), TileClass::Water).unwrap();
    game.npc(1, at(700, 100));
    let bullet = Projectile::new(at(100, 100), (32_767, 0), 5000).radius(10);
    for (projectile, end) in [
        (bullet, (Wall, at(639, 100))),
        (bullet.crosses(TileClass::Ground), (Wall, at(319, 100))),
        (arrow(at(7600, 9)), (Wall, at(SIDE as i32 - 1, 9))),
        (Projectile::new(at(100, 900), (3000, 4000), 615), (Range, at(469, 1392))),
    ] {
        launch(&mut game, projectile);
        let events = game.ticks(4);
        assert_eq!((hits(&events), ends(&events)), (vec![], vec![end]));
    }
}

#[test]
fn hits_come_in_the_order_in_which_they_happen_on_any_number_of_shards() {
    for shards in [1, 2, 7] {
        let mut game = Game::sharded(shards, &open_ground(), MapOptions::new());
        for (id, x, y) in [(1, 100, 4500), (2, 100, 3500), (3, 900, 3700), (4, 100, 4600)] {
            game.npc(id, at(x, y));
        }
        let down = |x| Projectile::new(at(x, 3000), (0, 32_000), 3000).radius(10);
        launch(&mut game, down(100).pierces(1));
        launch(&mut game, down(900));
        let events = game.tick();
        assert_eq!(hits(&events), [(2, at(100, 3490)), (3, at(900, 3690)), (1, at(100, 4490))]);
        assert_eq!(ends(&events), [(Hit, at(900, 3690)), (Hit, at(100, 4490))]);
    }
}

#[test]
fn it_hits_who_runs_across_its_way_but_not_who_teleports_or_comes_too_late() {
    let mut game = Game::new();
    let [runner, jumper, late] = [(1, 125, 30), (2, 1125, 30), (3, 2105, 60)]
        .map(|(id, x, gap)| game.npc(id, at(x, SEAM - gap)));
    game.tick();
    [100, 1100, 2100].into_iter().for_each(|x| _ = launch(&mut game, arrow(at(x, SEAM))));
    game.world.place(runner, at(125, SEAM + 30)).unwrap();
    game.world.teleport(jumper, at(1125, SEAM + 30)).unwrap();
    game.world.place(late, at(2105, SEAM)).unwrap();
    assert_eq!(Vec::from_iter(hits(&game.ticks(3)).iter().map(|it| it.0)), [1]);
}

#[test]
fn it_spares_its_owner_with_its_mount_and_other_layers_and_kinds() {
    let mut game = Game::new();
    let [archer, horse, ghost, giant] =
        [(1, 100, 100), (2, 100, 100), (3, 200, 100), (4, 900, 400)]
            .map(|(id, x, y)| game.npc(id, at(x, y)));
    game.spawn(5, Kind::Item, at(300, 100));
    game.world.attach(archer, Ride::on(horse)).unwrap();
    game.world.set_layers(ghost, 2, 2).unwrap();
    game.world.set_body(giant, 490).unwrap();
    launch(&mut game, arrow(at(100, 100)).owner(1));
    assert_eq!(hits(&game.ticks(12)), [(4, at(500, 100))]);
}

#[test]
fn a_viewer_that_asks_is_told_once_and_never_of_a_start_that_it_cannot_see() {
    let mut game = Game::new();
    // Their windows begin at 0 and at 1152.
    let [near, far, deaf] =
        [(1, 800), (2, 2000), (3, 800)].map(|(id, x)| game.player(id, at(x, 300)));
    [near, far].into_iter().for_each(|it| game.world.set_wants(it, Wants::PROJECTILES).unwrap());
    game.npc(4, at(1500, 100));
    game.tick();
    let id = launch(&mut game, arrow(at(1000, 100)).look(7)).get();
    let mut frames = [(); 3].map(|()| Vec::new());
    for tick in 1..=20 {
        game.tick();
        for (player, frames) in [near, far, deaf].into_iter().zip(&mut frames) {
            let told = game.told(player);
            let new = told.projectiles.iter().map(|&id| *game.view(player).projectile(id).unwrap());
            frames.extend(
                new.map(|it| format!("{tick}: {} {:?} {:?}", it.from.x, it.delay, it.lasts)),
            );
            assert!(
                told.projectiles_gone
                    .iter()
                    .all(|it| (it.id, it.end) == (id, Some((Hit, at(1490, 100)))))
            );
            frames.extend(told.projectiles_gone.iter().map(|_| format!("{tick}: gone")));
        }
    }
    assert_eq!(
        frames,
        [&["1: 1000 0ns Some(1s)", "11: gone"][..], &["4: 1152 2ms None", "11: gone"], &[]]
    );
}

#[test]
fn a_budget_spreads_a_volley_over_ticks() {
    let mut game = Game::new();
    let player = game.player(1, at(800, 300));
    game.world.set_wants(player, Wants::PROJECTILES).unwrap();
    game.world.set_budget(player, Some(512)).unwrap();
    game.tick();
    (0..40).for_each(|x| _ = launch(&mut game, Projectile::new(at(x, 0), (0, 20), 900)));
    for held in (4..=40).step_by(4) {
        game.tick();
        assert_eq!(game.view(player).projectiles().count(), held);
    }
}

#[test]
fn it_goes_on_after_a_save_and_does_not_hit_again_whom_it_has_pierced() {
    let mut game = Game::new();
    let wide = game.npc(1, at(300, 100));
    game.world.set_body(wide, 150).unwrap();
    game.npc(2, at(800, 100));
    let id = launch(&mut game, arrow(at(100, 100)).pierces(1).owner(9).look(4));
    assert_eq!(hits(&game.ticks(3)), [(1, at(140, 100))]);
    let flying = game.world.read_projectiles(game.map).unwrap();
    assert_eq!((flying[0].id, flying[0].pos), (id, at(250, 100)));

    let mut world = World::builder().tick(Duration::from_millis(20)).stepped().unwrap();
    let map =
        world.restore(&game.world.save().unwrap(), &Restore::new().shards(3)).unwrap().maps[0];
    assert_eq!(world.read_projectiles(map).unwrap(), flying);
    let events = Vec::from_iter((0..40).flat_map(|_| world.tick().unwrap()));
    assert_eq!(
        (hits(&events), ends(&events)),
        (vec![(2, at(790, 100))], vec![(Hit, at(790, 100))])
    );
}

#[test]
fn a_launch_past_a_limit_is_refused_and_an_end_makes_room() {
    let mut game = Game::new();
    let (map, from) = (game.map, at(100, 100));
    let mut refusal = |projectile| game.world.launch(map, projectile).unwrap_err();
    assert!(matches!(refusal(arrow(at(-1, 0))), Error::OffMap { .. }));
    assert!(matches!(refusal(Projectile::new(from, (0, 0), 9)), Error::Invalid(_)));
    assert!(matches!(
        refusal(Projectile::new(from, (i32::MIN, 0), 9)),
        Error::Limit { limit: 32_767, .. }
    ));
    assert!(matches!(refusal(Projectile::new(from, (1, 0), u32::MAX)), Error::Limit { .. }));
    assert!(matches!(refusal(arrow(from).radius(2049)), Error::Limit { .. }));
    let all = Vec::from_iter((0..65_536).map(|_| launch(&mut game, arrow(from))));
    assert!(matches!(game.world.launch(map, arrow(from)), Err(Error::Limit { limit: 65_536, .. })));
    (0..2).for_each(|_| game.world.remove_projectile(map, all[5]).unwrap());
    launch(&mut game, arrow(from));
    assert!(game.world.launch(map, arrow(from)).is_err());
    assert_eq!(ends(&game.tick()), [(Removed, from)]);
}
