//! Rules of visibility, and views in a crowd.

use nearcast::{Audience, Dir, Entity, Eye, Kind, Mode, Spawn, Step};

use crate::game::{Game, SEAM, at};

/// A player on the seam, and NPCs 1 to `count` in a line that leads away from it, 4 px apart.
fn queue_of(count: i32) -> (Game, Entity, Vec<Entity>) {
    let mut game = Game::new();
    let player = game.player(0, at(1000, SEAM));
    let queue = (1..=count).map(|n| game.npc(n as u64, at(1000 + 4 * n, SEAM - 1))).collect();
    (game, player, queue)
}

#[test]
fn a_hidden_entity_leaves_no_byte_in_a_frame() {
    const SECRET: &[u8] = b"secret";
    let mut game = Game::new();
    let player = game.player(1, at(1000, SEAM));
    let id = u64::from_le_bytes(*b"assassin");
    let spawn =
        Spawn::new(id, Kind::Player, game.map, at(1000, SEAM - 9)).state(SECRET).layers(2, 1);
    let hidden = game.world.spawn(spawn).unwrap();
    game.tick();
    let first = &game.clients.frames[&player.id()];
    assert!(!first.windows(6).any(|bytes| bytes == SECRET || bytes == b"assass"));
    for y in [SEAM + 9, SEAM - 9] {
        game.world.place(hidden, at(1000, y)).unwrap();
        game.world.set_state(hidden, SECRET).unwrap();
        game.world.send(Audience::Viewers(hidden), SECRET).unwrap();
        game.tick();
        assert!(!game.clients.frames.contains_key(&player.id()));
    }
}

#[test]
fn a_pin_ends_with_its_entity() {
    let mut game = Game::new();
    let (player, pet) = (game.player(1, at(0, 0)), game.npc(2, at(7000, 7000)));
    game.world.pin(player, pet, true).unwrap();
    game.tick();
    assert_eq!(game.sees(player), [2]);
    game.world.despawn(pet).unwrap();
    for _ in 0..10 {
        let stranger = game.npc(2, at(7000, 7000));
        game.tick();
        assert!(game.sees(player).is_empty());
        game.world.despawn(stranger).unwrap();
    }
}

#[test]
fn a_spectator_follows_another_across_the_map_unseen() {
    let mut game = Game::new();
    let (spectator, star) = (game.player(1, at(0, 0)), game.player(2, at(50, 50)));
    game.npc(3, at(7000, 7000));
    game.world.spectate(spectator, Eye::Through(star)).unwrap();
    game.tick();
    assert_eq!((game.sees(spectator), game.sees(star)), (vec![2], vec![]));
    game.world.teleport(star, at(7100, 7100)).unwrap();
    game.tick();
    assert_eq!(game.sees(spectator), [2, 3]);
    game.world.despawn(star).unwrap();
    game.tick();
    assert!(!game.sees(spectator).contains(&2));
}

#[test]
fn the_edge_of_a_capped_view_does_not_churn() {
    let (mut game, player, queue) = queue_of(60);
    game.world.set_cap(player, Some(30)).unwrap();
    game.tick();
    let first = game.sees(player);
    for tick in 0..20 {
        game.world.place(queue[29], at(1120 + 12 * (tick % 2), SEAM - 1)).unwrap();
        game.tick();
        assert_eq!(game.sees(player), first);
    }
}

#[test]
fn a_priority_wins_a_place_in_a_capped_view_but_not_from_the_nearest() {
    let (mut game, player, queue) = queue_of(60);
    game.world.set_cap(player, Some(25)).unwrap();
    queue[35..].iter().for_each(|&npc| game.world.set_priority(npc, 200).unwrap());
    game.tick();
    assert_eq!(game.sees(player), (1..=20).chain(36..=40).collect::<Vec<_>>());
}

#[test]
fn far_entities_update_less_often_and_stop_at_their_true_place() {
    let (mut game, player, queue) = queue_of(200);
    game.world.set_detail(player, true).unwrap();
    game.tick();
    let (near, far) = (queue[0], queue[199]);
    let mut told = [0, 0];
    for tick in 1..=41 {
        game.world
            .place_all(&[(near, at(1004, SEAM - tick % 2)), (far, at(1800, SEAM - tick))])
            .unwrap();
        game.tick();
        told =
            [0, 1].map(|n| told[n] + usize::from(game.told_move(player, [near, far][n]).is_some()));
    }
    assert!(told[0] == 41 && (1..=21).contains(&told[1]), "{told:?}");
    game.until(20, |game| game.view(player).get(200).unwrap().pos == at(1800, SEAM - 41));
}

#[test]
fn under_a_budget_a_crowd_arrives_nearest_first_over_several_ticks() {
    let (mut game, player, _) = queue_of(200);
    game.world.set_budget(player, Some(600)).unwrap();
    game.tick();
    assert!(game.sees(player).len() < 50);
    game.until(40, |game| {
        let seen = game.sees(player);
        assert_eq!(seen, (1..=seen.len() as u64).collect::<Vec<_>>());
        let bytes = game.clients.frames[&player.id()].len();
        assert!(bytes <= 600 + 128, "{bytes} bytes");
        seen.len() == 200
    });
}

#[test]
fn under_a_budget_no_stream_of_nearer_entities_keeps_a_far_one_waiting() {
    let (mut game, player, _) = queue_of(20);
    game.world.set_budget(player, Some(256)).unwrap();
    let far = game.npc(100, at(1700, SEAM));
    let waited = (0..40).position(|tick| {
        for id in 1000 + 10 * tick..1010 + 10 * tick {
            let spawn = Spawn::new(id, Kind::Item, game.map, at(1200, SEAM)).state(&[0; 30]);
            game.world.spawn(spawn).unwrap();
        }
        game.tick();
        game.sees(player).contains(&far.id())
    });
    assert!(waited.is_some_and(|ticks| ticks > 0), "{waited:?}");
    assert!(game.sees(player).len() < 21 + 10 * waited.unwrap(), "nearer ones still wait");
}

#[test]
fn a_usual_move_takes_eight_bytes() {
    let (mut game, player, queue) = queue_of(200);
    game.tick();
    let [few, many] = [100, 200].map(|count| {
        queue[..count].iter().for_each(|&npc| game.world.place(npc, at(1400, SEAM - 2)).unwrap());
        game.tick();
        game.clients.frames[&player.id()].len()
    });
    assert_eq!((many - few) / 100, 8);
}

#[test]
fn frames_carry_a_checksum_from_time_to_time() {
    let (mut game, player, queue) = queue_of(3);
    let is_checked = |tick: &i32| {
        game.world.place(queue[0], at(1000, SEAM - tick % 2)).unwrap();
        game.tick();
        game.told(player).checked
    };
    assert!((5..=20).contains(&(0..1000).filter(is_checked).count()));
}

#[test]
fn a_tie_at_the_edge_of_a_capped_view_goes_to_the_lower_id() {
    let (mut game, player, _) = queue_of(20);
    (21..=40).rev().for_each(|id| _ = game.npc(id, at(1000, SEAM + [-300, 300][id as usize % 2])));
    for cap in [35, 33, 25, 28] {
        game.world.set_cap(player, Some(cap)).unwrap();
        game.tick();
        assert_eq!(game.sees(player), (1..=cap.into()).collect::<Vec<u64>>());
    }
}

#[test]
fn any_number_of_moves_on_the_spot_reaches_a_viewer_with_rules() {
    let (mut game, player, queue) = queue_of(2);
    let (npc, spot) = (queue[0], game.pos(queue[0]));
    game.world.set_cap(player, Some(1)).unwrap();
    game.tick();
    (0..256)
        .for_each(|_| game.world.step(npc, Step::new(Mode::Turn, spot).dir(Dir::Left)).unwrap());
    game.tick();
    assert_eq!(game.told_move(player, npc).map(|told| told.dir), Some(Some(Dir::Left)));
    (0..256).for_each(|_| game.world.teleport(npc, spot).unwrap());
    game.tick();
    assert_eq!(game.told_move(player, npc).map(|told| told.mode), Some(Mode::Teleport));
}

#[test]
fn any_number_of_states_in_one_tick_reaches_a_capped_viewer() {
    let (mut game, player, queue) = queue_of(2);
    game.world.set_cap(player, Some(1)).unwrap();
    game.tick();
    (0..1 << 16).for_each(|_| game.world.set_state(queue[0], b"new").unwrap());
    game.tick();
    assert_eq!(&*game.view(player).get(1).unwrap().state, b"new");
}

#[test]
fn any_number_of_turns_that_a_budget_delays_ends_in_the_true_direction() {
    let (mut game, player, queue) = queue_of(30);
    let (npc, spot) = (queue[29], game.pos(queue[29]));
    game.tick();
    // This state uses up the budget of some 250 ticks.
    game.world.set_budget(player, Some(64)).unwrap();
    game.world.set_state(queue[25], &[1; 4096]).unwrap();
    game.tick();
    for _ in 0..64 {
        game.world.step(npc, Step::new(Mode::Turn, spot).dir(Dir::Left)).unwrap();
        game.tick();
        assert!(game.told_move(player, npc).is_none());
    }
    game.until(300, |game| game.view(player).get(30).unwrap().dir == Some(Dir::Left));
}
