//! One example or more for each rule that every client can rely on.

use nearcast::{Error, Kind, Kinds, Map, MapOptions, Mode, Reason, Sight, Step, World};

use crate::game::{Game, SEAM, at, open_ground};

#[test]
fn a_view_ends_exactly_at_its_last_block_under_every_preset() {
    let presets = [
        ("blocks", 1152, 1152),
        ("grid", 1152, 1152),
        ("nine-screen", 1472, 896),
        ("tiles", 512, 384),
    ];
    for (preset, width, height) in presets {
        let sight: Sight = preset.parse().unwrap();
        let mut game = Game::sharded(16, &open_ground(), MapOptions::new().sight(sight));
        let player = game.player(1, at(0, 0));
        game.npc(2, at(width - 1, height - 1));
        game.npc(3, at(width, 0));
        game.npc(4, at(0, height));
        game.tick();
        assert_eq!(game.sees(player), [2], "{preset}");
    }
}

#[test]
fn a_margin_keeps_a_jittering_entity_in_view() {
    let mut game = Game::on(&open_ground(), MapOptions::new().sight(Sight::blocks().margin(32)));
    let (player, npc) = (game.player(1, at(0, 0)), game.npc(2, at(1151, 0)));
    game.tick();
    for (x, is_seen) in [(1183, true), (1184, false), (1120, false), (1119, true)] {
        game.world.place(npc, at(x, 0)).unwrap();
        game.tick();
        assert_eq!(game.sees(player) == [2], is_seen, "at {x}");
    }
}

#[test]
fn positions_are_exact_across_the_largest_map() {
    let mut game = Game::on(&Map::new("vast", 1 << 20, 1 << 20).unwrap(), MapOptions::new());
    let (player, npc) = (game.player(1, at(0, 0)), game.npc(2, at(5, 5)));
    game.world.pin(player, npc, true).unwrap();
    game.tick();
    for to in [at(516, 5), at(1028, 5), at(516, 5), at(3, 5), at(1_048_575, 1_048_575), at(0, 0)] {
        game.world.place(npc, to).unwrap();
        game.tick();
        assert_eq!(game.view(player).get(2).unwrap().pos, to);
    }
}

#[test]
fn a_quiet_tick_sends_no_frame() {
    let mut game = Game::new();
    game.player(1, at(100, 100));
    let far = game.npc(2, at(5000, 5000));
    game.tick();
    for tick in 0..300 {
        game.world.place(far, at(5000 + tick, 5000)).unwrap();
        game.tick();
        assert!(game.clients.frames.is_empty());
    }
}

#[test]
fn an_id_spawned_again_is_gone_and_then_appears() {
    let mut game = Game::new();
    let (player, old) = (game.player(1, at(100, SEAM - 10)), game.npc(2, at(100, SEAM - 20)));
    game.tick();
    game.world.despawn(old).unwrap();
    game.spawn(2, Kind::Item, at(100, SEAM + 20));
    game.tick();
    assert_eq!((game.told(player).gone, game.told(player).appear), (vec![2], vec![2]));
    assert_eq!(game.view(player).get(2).unwrap().kind, Kind::Item);
    assert!(matches!(game.world.place(old, at(0, 0)), Err(Error::UnknownEntity { id: 2, .. })));
}

#[test]
fn a_tick_tells_one_move_and_a_teleport_stays_a_teleport() {
    let mut game = Game::new();
    let (player, npc) = (game.player(1, at(100, 100)), game.npc(2, at(200, 100)));
    game.tick();
    game.world.teleport(npc, at(7000, 7000)).unwrap();
    game.world.place(npc, at(210, 100)).unwrap();
    game.tick();
    let moves = game.told(player).moves;
    assert_eq!(moves.len(), 1);
    assert_eq!(
        (moves[0].from, moves[0].to, moves[0].mode),
        (at(200, 100), at(210, 100), Mode::Teleport)
    );
}

#[test]
fn what_came_and_went_within_a_tick_is_never_told() {
    let mut game = Game::new();
    game.player(1, at(100, 100));
    let passer = game.npc(2, at(7000, 7000));
    game.tick();
    let brief = game.npc(3, at(110, 100));
    game.world.despawn(brief).unwrap();
    game.world.place(passer, at(120, 100)).unwrap();
    game.world.place(passer, at(7000, 7000)).unwrap();
    game.tick();
    assert!(game.clients.frames.is_empty());
}

#[test]
fn a_watcher_sees_only_moves_when_a_player_crosses_a_seam() {
    let mut game = Game::new();
    assert_eq!(game.world.seams(game.map), [SEAM]);
    let (watcher, walker) = (game.player(1, at(100, SEAM - 99)), game.player(2, at(100, SEAM - 1)));
    game.tick();
    for y in [SEAM, SEAM - 1, SEAM + 1, SEAM + 2] {
        game.walk(walker, at(100, y));
        game.tick();
        for told in [game.told(watcher), game.told(walker)] {
            assert!(!told.enter && told.gone.is_empty() && told.appear.is_empty());
            assert_eq!(told.moves.iter().map(|step| step.to).collect::<Vec<_>>(), [at(100, y)]);
        }
    }
}

#[test]
fn moving_a_seam_over_players_tells_them_nothing() {
    let mut game = Game::new();
    game.player(1, at(100, SEAM - 10));
    game.player(2, at(100, SEAM + 10));
    game.tick();
    for seam in [384, 7296, SEAM] {
        game.world.set_seams(game.map, &[seam]).unwrap();
        game.tick();
        assert_eq!(game.world.seams(game.map), [seam]);
        assert!(game.clients.frames.is_empty());
    }
}

#[test]
fn an_entity_has_one_owner_and_its_commands_keep_their_order_as_it_migrates() {
    let mut game = Game::sharded(16, &open_ground(), MapOptions::new());
    let player = game.player(1, at(100, 100));
    for round in 1..40 {
        // The step is short enough only after the teleport, and not after a second one.
        let landing = at(100, round * 2777 % 7600);
        game.world.teleport(player, landing).unwrap();
        assert_eq!(game.attempt(player, Mode::Walk, at(108, landing.y + 8)), Ok(()));
        assert_eq!(game.world.query(game.map).unwrap().all(Kinds::ALL).len(), 1);
    }
}

#[test]
fn a_clients_speed_mode_and_position_are_only_requests() {
    let mut game = Game::new();
    let (cheat, watcher) = (game.player(1, at(100, 100)), game.player(2, at(200, 100)));
    game.tick();
    assert_eq!(game.attempt(cheat, Mode::Teleport, at(108, 100)), Err(Reason::NotGranted));
    assert_eq!(game.attempt(cheat, Mode::Walk, at(900, 100)), Err(Reason::TooFar));
    assert!(!game.clients.frames.contains_key(&watcher.id()));
    game.world.step(cheat, Step::new(Mode::Walk, at(108, 100)).speed(u16::MAX)).unwrap();
    game.tick();
    assert_eq!(game.told_move(watcher, cheat).unwrap().speed, 160);
}

#[test]
fn oversized_bytes_are_refused_and_change_nothing() {
    let mut game = Game::new();
    let player = game.player(1, at(100, 100));
    game.tick();
    let bytes = vec![0; 1 << 20];
    assert!(matches!(game.world.set_state(player, &bytes), Err(Error::Limit { .. })));
    let sent = game.world.send(nearcast::Audience::Player(player), &bytes);
    assert!(matches!(sent, Err(Error::Limit { .. })));
    game.tick();
    assert!(game.clients.frames.is_empty());
}

#[test]
fn a_full_queue_refuses_at_once_and_loses_nothing_that_it_took() {
    let builder = World::builder().frames(true).tick(std::time::Duration::from_millis(20));
    let mut game =
        Game::within(builder.real_time().unwrap(), &open_ground(), MapOptions::new().queue(8));
    let player = game.player(1, at(0, 0));
    let mut taken = at(0, 0);
    let refusal = (1..7680 * 7680)
        .map(|n| at(n % 7680, n / 7680))
        .find_map(|to| game.world.place(player, to).inspect(|()| taken = to).err());
    assert_eq!(refusal, Some(Error::Busy));
    game.until(500, |game| {
        game.clients.view(1).is_some_and(|view| view.me().unwrap().pos == taken)
    });
}
