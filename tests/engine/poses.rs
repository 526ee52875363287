//! Height and yaw. The model has the rest.

use std::time::Duration;

use nearcast::{
    Entity, Error, Kind, Kinds, MapOptions, Mode, Pose, Reason, Restore, Ride, Shape, Spawn, Step,
    Wants, World,
};

use crate::game::{Game, at, open_ground};

fn hill(options: MapOptions) -> (Game, Entity) {
    let mut game = Game::on(&open_ground(), options.pose(true));
    let player = game.player(1, at(500, 500));
    game.world.set_wants(player, Wants::POSE).unwrap();
    game.tick();
    (game, player)
}

/// Gives the reason of the correction, if one came.
fn climb(game: &mut Game, player: Entity, mode: Mode, z: i16) -> Option<Reason> {
    game.world.step(player, Step::new(mode, game.pos(player)).z(z)).unwrap();
    game.tick();
    let (correction, pose) =
        (game.told(player).correction, game.world.find(player).unwrap().pose());
    assert_eq!(game.view(player).me().unwrap().pose, pose);
    assert_eq!(pose.z() == z, correction.is_none());
    correction.map(|it| it.reason)
}

#[test]
fn a_client_climbs_within_the_maps_range_and_at_its_rate() {
    let (mut game, player) = hill(MapOptions::new().z_range(-10, 300).z_rate(100));
    assert_eq!(climb(&mut game, player, Mode::Walk, -11), Some(Reason::Outside));
    assert_eq!(climb(&mut game, player, Mode::Walk, 121), Some(Reason::TooFar));
    assert_eq!(climb(&mut game, player, Mode::Walk, 120), None);
    assert_eq!(climb(&mut game, player, Mode::Turn, 130), Some(Reason::TooFar));
    assert_eq!(climb(&mut game, player, Mode::Turn, 130), None);
    assert_eq!(climb(&mut game, player, Mode::Teleport, 300), Some(Reason::NotGranted));
    game.world.grant(player, Mode::Teleport, 160).unwrap();
    assert_eq!(climb(&mut game, player, Mode::Teleport, 300), Some(Reason::TooFar));
    assert_eq!(climb(&mut game, player, Mode::Teleport, 290), None);

    game.world.set_pose(player, Some(1000), None).unwrap();
    game.ticks(30);
    assert_eq!(climb(&mut game, player, Mode::Walk, 1001), Some(Reason::Outside));
    assert_eq!(climb(&mut game, player, Mode::Walk, 990), None);
    game.world.root(player, true).unwrap();
    assert_eq!(climb(&mut game, player, Mode::Walk, 989), Some(Reason::TooFar));
}

#[test]
fn a_save_keeps_the_maps_limits_and_what_a_client_has_climbed() {
    let (mut game, player) = hill(MapOptions::new().z_range(0, 300).z_rate(100));
    assert_eq!(climb(&mut game, player, Mode::Walk, 120), None);
    let (save, heights) =
        (game.world.save().unwrap(), game.world.read_map(game.map).unwrap().heights);
    game.world = World::builder().stepped().unwrap();
    game.map = game.world.restore(&save, &Restore::new()).unwrap().maps[0];
    assert_eq!(game.world.read_map(game.map).unwrap().heights, heights);
    let player = game.world.entity(1).unwrap();
    assert_eq!(climb(&mut game, player, Mode::Walk, 140), Some(Reason::TooFar));
    assert_eq!(game.view(player).map().unwrap().heights, Some(heights));
}

#[test]
fn a_move_costs_four_bytes_more_and_nothing_for_a_client_that_did_not_ask() {
    let bytes_for = |movers: u64| {
        let (mut game, _) = hill(MapOptions::new());
        game.player(2, at(500, 500));
        let npcs = Vec::from_iter((0..movers).map(|it| game.npc(10 + it, at(600, 600))));
        game.tick();
        npcs.iter()
            .for_each(|&it| game.world.place_posed(it, at(608, 600), Pose::new(9, 9.0)).unwrap());
        game.tick();
        [1, 2].map(|id| game.clients.frames[&id].len())
    };
    let (few, many) = (bytes_for(10), bytes_for(110));
    assert_eq!([many[0] - few[0], many[1] - few[1], few[1]], [1200, 800, 32 + 80]);
}

#[test]
fn level_of_detail_tells_turns_on_the_spot_however_many_it_has_held_back() {
    for turns in 1..=8 {
        let (mut game, player) = hill(MapOptions::new());
        let npcs =
            Vec::from_iter((0..60).map(|it| game.npc(10 + it as u64, at(510 + 12 * it, 500))));
        game.world.set_detail(player, true).unwrap();
        for turn in 0..=turns {
            npcs.iter().for_each(|&it| game.world.set_pose(it, Some(turn), None).unwrap());
            game.tick();
        }
        game.ticks(8);
        assert!(game.view(player).entities().all(|it| it.pose.z() == turns), "{turns} turns");
    }
}

#[test]
fn one_that_walks_by_itself_looks_where_it_goes_and_respawns_as_it_came() {
    let (mut game, player) = hill(MapOptions::new());
    let (home, delay) = (Pose::new(40, 10.0), Duration::from_millis(50));
    let wolf = Spawn::new(2, Kind::Monster, game.map, at(600, 600)).pose(home).respawn_after(delay);
    let wolf = game.world.spawn(wolf).unwrap();
    game.world.walk_to(wolf, at(400, 800)).unwrap();
    game.until(20, |game| game.pos(wolf) != at(600, 600));
    game.world.set_pose(wolf, Some(70), None).unwrap();
    game.until(99, |game| game.pos(wolf) == at(400, 800));
    assert_eq!(game.view(player).get(2).unwrap().pose, Pose::new(70, 225.0));
    game.world.kill(wolf).unwrap();
    game.ticks(3);
    assert_eq!(game.view(player).get(2).unwrap().pose, home);
}

#[test]
fn riders_take_their_carriers_yaw_as_it_changes_map_and_keep_their_own_through_a_save() {
    let (mut game, player) = hill(MapOptions::new());
    let options = MapOptions::new().name("peak").pose(true);
    let peak = game.world.open_map(&open_ground(), options).unwrap();
    let (horse, flag) = (game.npc(2, at(500, 500)), game.npc(3, at(500, 500)));
    game.world.attach(player, Ride::on(horse)).unwrap();
    game.world.attach(flag, Ride::on(player)).unwrap();
    let held = |game: &Game| [1, 2, 3].map(|id| game.view(player).get(id).unwrap().pose);

    let pose = Pose::new(30, 90.0);
    game.world.change_map_posed(horse, peak, at(100, 100), pose).unwrap();
    game.tick();
    assert_eq!(held(&game), [pose; 3]);
    game.world.set_pose(player, None, Some(10.0)).unwrap();
    game.world.change_map(horse, game.map, at(100, 100)).unwrap();
    game.tick();
    assert_eq!(held(&game), [pose; 3]);

    game.world.set_pose(flag, None, Some(10.0)).unwrap();
    game.tick();
    let (save, mut world) = (game.world.save().unwrap(), World::builder().stepped().unwrap());
    world.restore(&save, &Restore::new()).unwrap();
    assert_eq!(world.find(world.entity(3).unwrap()).unwrap().pose(), Pose::new(30, 10.0));
}

#[test]
fn a_query_may_bound_heights() {
    let (mut game, _) = hill(MapOptions::new());
    for (id, z) in [(2, -1), (3, 50), (4, 100), (5, 101)] {
        let npc = Spawn::new(id, Kind::Npc, game.map, at(500 + 100 * id as i32, 500));
        game.world.spawn(npc.pose(Pose::new(z, 0.0))).unwrap();
    }
    let query = game.world.query(game.map).unwrap().z_range(1, 100);
    let near = query.within(Shape::circle(at(500, 500), 999), Kinds::ALL);
    for found in [near, query.all(Kinds::ALL), query.nearest(at(500, 500), 2, Kinds::ALL)] {
        let mut ids = Vec::from_iter(found.iter().map(|it| it.id()));
        ids.sort_unstable();
        assert_eq!(ids, [3, 4]);
    }
}

#[test]
fn an_empty_range_and_a_pose_on_a_flat_map_are_refused() {
    let mut game = Game::new();
    let npc = game.npc(1, at(5, 5));
    assert!(matches!(game.world.set_pose(npc, Some(1), None), Err(Error::Invalid(_))));
    let options = MapOptions::new().name("pit").pose(true).z_range(1, 0);
    assert!(matches!(game.world.open_map(&open_ground(), options), Err(Error::Invalid(_))));
}
