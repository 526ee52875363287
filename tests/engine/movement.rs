//! Steps: the time allowance, grants, corrections, and the game's hold over them.

use std::time::Duration;

use nearcast::{Dir, Event, Face, MapOptions, Mode, Pos, Reason, Step, Tile};

use crate::game::{Game, SEAM, at, open_ground};

const START: Pos = Pos::new(1000, 1000);

fn lone_player(options: MapOptions) -> (Game, nearcast::Entity) {
    let mut game = Game::on(&open_ground(), options);
    let player = game.player(1, START);
    game.tick();
    (game, player)
}

fn corrections(events: &[Event]) -> usize {
    events.iter().filter(|event| matches!(event, Event::Corrected { .. })).count()
}

#[test]
fn watchers_get_every_mode_face_and_direction() {
    let (mut game, player) = lone_player(MapOptions::new());
    let watcher = game.player(2, at(1100, 1000));
    game.tick();
    for (mode, stride) in
        [(Mode::Turn, 0), (Mode::Walk, 4), (Mode::Run, 8), (Mode::Charge, 9), (Mode::Teleport, 9)]
    {
        for face in [Face::Forward, Face::Backward, Face::Jump] {
            for dir in Dir::ALL {
                let (from, (dx, dy)) = (game.pos(player), dir.offset());
                let to = at(from.x + dx * stride, from.y + dy * stride);
                if matches!(mode, Mode::Charge | Mode::Teleport) {
                    game.world.grant(player, mode, 20).unwrap();
                }
                game.world.step(player, Step::new(mode, to).face(face).dir(dir)).unwrap();
                game.tick();
                let told = game.told_move(watcher, player).unwrap();
                assert_eq!((told.to, told.mode, told.face, told.dir), (to, mode, face, Some(dir)));
            }
        }
    }
}

#[test]
fn a_slower_speed_than_allowed_is_shown_as_asked() {
    let (mut game, player) = lone_player(MapOptions::new());
    for (mode, asked, shown) in [(Mode::Walk, 90, 90), (Mode::Run, 0, 320), (Mode::Run, 321, 320)] {
        let to = at(game.pos(player).x + 1, START.y);
        game.world.step(player, Step::new(mode, to).speed(asked)).unwrap();
        game.tick();
        assert_eq!(game.told_move(player, player).unwrap().speed, shown);
    }
}

#[test]
fn a_turn_that_changes_position_is_too_far() {
    let (mut game, player) = lone_player(MapOptions::new());
    assert_eq!(game.attempt(player, Mode::Turn, at(1001, 1000)), Err(Reason::TooFar));
}

#[test]
fn extreme_targets_are_outside_in_every_mode() {
    let (mut game, player) = lone_player(MapOptions::new().euclidean(true));
    for mode in (0..).map_while(Mode::from_code) {
        for to in [at(-1, 0), at(7680, 0), at(i32::MIN, i32::MIN), at(i32::MAX, i32::MAX)] {
            assert_eq!(game.attempt(player, mode, to), Err(Reason::Outside));
        }
    }
}

#[test]
fn a_diagonal_costs_more_only_under_euclidean_distance() {
    for (euclidean, verdict) in [(false, Ok(())), (true, Err(Reason::TooFar))] {
        let (mut game, player) = lone_player(MapOptions::new().euclidean(euclidean));
        assert_eq!(game.attempt(player, Mode::Walk, at(1180, 1180)), verdict);
    }
}

#[test]
fn standing_still_does_not_buy_a_sprint() {
    let (mut game, player) = lone_player(MapOptions::new());
    game.ticks(400);
    assert_eq!(game.attempt(player, Mode::Walk, at(1300, 1000)), Err(Reason::TooFar));
    assert_eq!(game.attempt(player, Mode::Run, at(1300, 1000)), Ok(()));
}

#[test]
fn an_honest_client_that_lags_and_bursts_is_never_corrected() {
    let mut game = Game::sharded(16, &open_ground(), MapOptions::new());
    let (player, mut y) = (game.player(1, at(100, 0)), 0);
    for _ in 0..45 {
        assert_eq!(corrections(&game.ticks(20)), 0);
        for _ in 0..20 {
            y += 8;
            game.walk(player, at(100, y));
        }
    }
    assert_eq!(game.pos(player), at(100, y));
}

#[test]
fn a_client_at_twice_its_speed_is_corrected_within_two_seconds() {
    let mut game = Game::new();
    let cheat = game.player(1, at(100, SEAM - 100));
    let caught_in = (1..=40)
        .find(|tick| game.attempt(cheat, Mode::Walk, at(100, SEAM - 100 + 16 * tick)).is_err());
    assert!(caught_in.is_some());
}

#[test]
fn crossing_seams_does_not_refill_the_allowance() {
    let mut game = Game::new();
    let cheat = game.player(1, at(100, SEAM - 20));
    let sides = [at(100, SEAM + 20), at(100, SEAM - 20)];
    assert!((0..10).any(|step| game.attempt(cheat, Mode::Walk, sides[step % 2]).is_err()));
}

#[test]
fn a_grant_covers_one_accepted_step_of_its_mode_within_its_range() {
    for (mode, other) in [(Mode::Charge, Mode::Teleport), (Mode::Teleport, Mode::Charge)] {
        let (mut game, player) = lone_player(MapOptions::new());
        game.world.grant(player, mode, 600).unwrap();
        assert_eq!(game.attempt(player, other, at(1010, 1000)), Err(Reason::NotGranted));
        assert_eq!(game.attempt(player, mode, at(1601, 1000)), Err(Reason::TooFar));
        assert_eq!(game.attempt(player, mode, at(1600, 1000)), Ok(()));
        assert_eq!(game.attempt(player, mode, START), Err(Reason::NotGranted));
    }
}

#[test]
fn one_refusal_never_becomes_a_storm() {
    let (mut game, player) = lone_player(MapOptions::new());
    let old = game.view(player).reset();
    for x in [5000, 5008, 5016] {
        game.world.step(player, Step::new(Mode::Walk, at(x, 1000)).reset(old)).unwrap();
    }
    assert_eq!(corrections(&game.tick()), 1);
    game.world.step(player, Step::new(Mode::Walk, at(1008, 1000)).reset(old)).unwrap();
    assert_eq!(game.tick(), []);
    let new = game.view(player).reset();
    game.world.step(player, Step::new(Mode::Walk, at(1004, 1000)).reset(new)).unwrap();
    assert_eq!(game.pos(player), at(1004, 1000));
}

#[test]
fn a_step_sent_before_a_teleport_is_dropped_in_silence() {
    let (mut game, player) = lone_player(MapOptions::new());
    let old = game.view(player).reset();
    game.world.teleport(player, at(1000, 6000)).unwrap();
    game.world.step(player, Step::new(Mode::Walk, at(1008, 1000)).reset(old)).unwrap();
    assert_eq!(game.tick(), []);
    assert_eq!(game.view(player).me().unwrap().pos, at(1000, 6000));
    assert!(game.view(player).reset() > old);
}

#[test]
fn a_correction_gives_the_last_good_position_and_direction() {
    let (mut game, player) = lone_player(MapOptions::new());
    game.world.step(player, Step::new(Mode::Walk, at(1008, 1000)).dir(Dir::Right)).unwrap();
    game.world.step(player, Step::new(Mode::Walk, at(1008, 3000)).dir(Dir::Down)).unwrap();
    game.tick();
    let correction = game.told(player).correction.unwrap();
    assert_eq!((correction.pos, correction.dir), (at(1008, 1000), Some(Dir::Right)));
}

#[test]
fn a_slow_spares_steps_on_their_way_and_then_holds() {
    let (mut game, player) = lone_player(MapOptions::new());
    game.world.set_speeds(player, 16, 32).unwrap();
    let stride =
        |game: &mut Game| game.attempt(player, Mode::Walk, at(game.pos(player).x + 8, 1000));
    (0..10).for_each(|_| assert_eq!(stride(&mut game), Ok(())));
    assert_eq!((game.view(player).speeds().walk, game.view(player).speeds().run), (16, 32));
    assert!((0..60).any(|_| stride(&mut game).is_err()));
}

#[test]
fn a_haste_holds_at_once() {
    let (mut game, player) = lone_player(MapOptions::new());
    game.world.set_speeds(player, 5000, 6000).unwrap();
    assert_eq!(game.attempt(player, Mode::Walk, at(1000, 6000)), Ok(()));
    assert_eq!(game.told_move(player, player).unwrap().speed, 5000);
}

#[test]
fn a_rooted_player_can_turn_but_not_leave_until_freed() {
    let (mut game, player) = lone_player(MapOptions::new());
    game.world.root(player, true).unwrap();
    game.ticks(40);
    assert_eq!(game.attempt(player, Mode::Walk, at(1001, 1000)), Err(Reason::TooFar));
    assert_eq!(game.attempt(player, Mode::Turn, START), Ok(()));
    game.world.root(player, false).unwrap();
    assert_eq!(game.attempt(player, Mode::Walk, at(1008, 1000)), Ok(()));
}

#[test]
fn a_knock_back_goes_its_length_or_until_a_wall_stops_it() {
    let mut game = Game::new();
    let player = game.player(1, at(1008, SEAM - 50));
    game.world.set_tile(game.map, Tile::new(31, 125), true).unwrap();
    game.tick();
    let old = game.view(player).reset();
    game.world.knock_back(player, Dir::Down, 100).unwrap();
    game.tick();
    assert_eq!(game.view(player).me().unwrap().pos, at(1008, SEAM + 50));
    assert!(game.view(player).reset() > old, "steps from the old place must not count");
    game.world.knock_back(player, Dir::Down, 500).unwrap();
    assert!((124 * 32..125 * 32).contains(&game.pos(player).y), "{:?}", game.pos(player));
    game.world.knock_back(player, Dir::Left, u32::MAX).unwrap();
    assert!((0..32).contains(&game.pos(player).x), "{:?}", game.pos(player));
}

#[test]
fn a_slow_that_is_set_again_and_again_still_takes_hold() {
    let (mut game, player) = lone_player(MapOptions::new());
    let caught_in = (0..60).find(|tick| {
        game.world.set_speeds(player, 16 + tick % 2, 32).unwrap();
        game.attempt(player, Mode::Walk, at(game.pos(player).x + 8, 1000)).is_err()
    });
    assert!(caught_in.is_some_and(|tick| tick >= 20), "{caught_in:?}");
}

#[test]
fn a_slow_walker_gets_from_tile_to_tile_and_no_faster() {
    let (mut game, player) = lone_player(MapOptions::new());
    game.world.set_speeds(player, 16, 16).unwrap();
    game.ticks(40);
    assert_eq!(game.attempt(player, Mode::Walk, at(1033, 1000)), Err(Reason::TooFar));
    let taken = (0..400)
        .filter(|_| {
            let to = at(game.pos(player).x + 32, 1000);
            game.attempt(player, Mode::Walk, to).is_ok()
        })
        .count();
    assert!((10..=11).contains(&taken), "{taken} tiles in 20 s");
}

#[test]
fn the_end_of_a_crawl_forgives_the_tile_that_it_overdrew() {
    let (mut game, player) = lone_player(MapOptions::new());
    game.world.set_speeds(player, 1, 1).unwrap();
    game.ticks(40);
    assert_eq!(game.attempt(player, Mode::Walk, at(1032, 1000)), Ok(()));
    game.world.set_speeds(player, 160, 320).unwrap();
    game.tick();
    assert_eq!(game.attempt(player, Mode::Walk, at(1040, 1000)), Ok(()));
}

#[test]
fn after_a_stop_only_a_seconds_steps_pass_however_often_it_is_set() {
    let (mut game, player) = lone_player(MapOptions::new());
    for _ in 0..80 {
        game.world.set_speeds(player, 0, 0).unwrap();
        for _ in 0..8 {
            let to = at(game.pos(player).x + 16, 1000);
            game.world.step(player, Step::new(Mode::Run, to)).unwrap();
        }
        game.tick();
    }
    assert_eq!(game.pos(player), at(1320, 1000));
}

#[test]
fn a_claimed_speed_far_below_the_true_one_is_not_shown() {
    let (mut game, player) = lone_player(MapOptions::new());
    let mut shown = |strides: &[i32], asked| {
        for stride in strides {
            let to = at(game.pos(player).x + stride, 1000);
            game.world.step(player, Step::new(Mode::Walk, to).speed(asked)).unwrap();
        }
        game.tick();
        game.told_move(player, player).unwrap().speed
    };
    assert_eq!(shown(&[120], 1), 100);
    assert_eq!([shown(&[8], 1), shown(&[7, 1], 20), shown(&[4], 70)], [160, 160, 70]);
}

#[test]
fn a_turn_after_a_move_in_one_tick_is_shown_as_that_move_looking_the_new_way() {
    let (mut game, player) = lone_player(MapOptions::new());
    game.world.step(player, Step::new(Mode::Run, at(1064, 1000)).dir(Dir::Right)).unwrap();
    game.world.step(player, Step::new(Mode::Turn, at(1064, 1000)).dir(Dir::Up)).unwrap();
    game.tick();
    let told = game.told_move(player, player).unwrap();
    assert_eq!((told.mode, told.speed, told.dir), (Mode::Run, 320, Some(Dir::Up)));
}

#[test]
fn a_grant_ends_with_its_lifetime_and_with_a_change_of_map() {
    for (ticks, verdict) in [(9, Ok(())), (10, Err(Reason::NotGranted))] {
        let (mut game, player) = lone_player(MapOptions::new());
        game.world.grant_for(player, Mode::Charge, 99, Duration::from_millis(500)).unwrap();
        game.ticks(ticks);
        assert_eq!(game.attempt(player, Mode::Charge, at(1050, 1000)), verdict);
    }
    let (mut game, player) = lone_player(MapOptions::new());
    let next = game.world.open_map(&open_ground(), MapOptions::new().name("next")).unwrap();
    game.world.grant(player, Mode::Teleport, 99).unwrap();
    game.world.change_map(player, next, START).unwrap();
    assert_eq!(game.attempt(player, Mode::Teleport, at(1050, 1000)), Err(Reason::NotGranted));
}

#[cfg(feature = "net")]
#[test]
fn a_grant_ends_at_a_login() {
    use nearcast::{Server, TokenKey, client::Client};

    let mut game = crate::real_time::live_game(1);
    let key = TokenKey::new("a secret for this test alone").unwrap();
    let server = Server::builder().listen(([127, 0, 0, 1], 0)).logins(key.clone());
    let server = server.start(&game.world).unwrap();
    let player = game.player(1, START);
    game.world.grant(player, Mode::Teleport, 99).unwrap();
    let token = key.issue(1, Duration::from_secs(60));
    let _client = Client::connect(server.addresses()[0], Some(&token)).unwrap();
    game.world.step(player, Step::new(Mode::Teleport, at(1050, 1000))).unwrap();
    let is_verdict = |it: &Event| matches!(it, Event::Moved { .. } | Event::Corrected { .. });
    let verdict = (0..5000).flat_map(|_| game.world.tick().unwrap()).find(is_verdict);
    assert!(matches!(verdict, Some(Event::Corrected { reason: Reason::NotGranted, .. })));
}
