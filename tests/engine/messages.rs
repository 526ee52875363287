//! No message is lost to a despawn, a budget or a spectator's body.

use nearcast::{Audience, Entity, Eye, Map, MapOptions, Pos, Shape};

use crate::game::{Game, SEAM, at};

/// The last tick's messages to `player`, each with the id that it is about.
fn heard(game: &Game, player: Entity) -> Vec<(Option<u64>, String)> {
    let messages = game.told(player).messages.into_iter();
    messages.map(|it| (it.about, String::from_utf8(it.bytes.to_vec()).unwrap())).collect()
}

fn about_no_one(texts: &[&str]) -> Vec<(Option<u64>, String)> {
    texts.iter().map(|text| (None, text.to_string())).collect()
}

fn around(game: &Game, pos: Pos) -> Audience {
    Audience::Area(game.map, Shape::circle(pos, 100))
}

#[test]
fn last_words_reach_those_who_saw_the_speaker_and_are_about_no_entity() {
    for cap in [None, Some(1)] {
        let mut game = Game::new();
        let (near, far) = (game.player(1, at(1000, SEAM)), game.player(2, at(5000, SEAM)));
        let speaker = game.npc(3, at(1000, SEAM - 1));
        game.npc(4, at(1100, SEAM));
        game.world.set_cap(near, cap).unwrap();
        game.tick();
        game.world.send(Audience::Viewers(speaker), b"argh").unwrap();
        game.world.despawn(speaker).unwrap();
        game.tick();
        assert_eq!(game.told(near).gone, [3]);
        assert_eq!((heard(&game, near), heard(&game, far)), (about_no_one(&["argh"]), vec![]));
    }
}

#[test]
fn last_words_reach_a_viewer_whose_budget_delayed_the_speaker_but_not_one_whose_cap_hid_it() {
    let mut game = Game::new();
    let (slow, capped) = (game.player(0, at(1000, SEAM)), game.player(201, at(1000, SEAM)));
    let queue = Vec::from_iter((1..=200).map(|n| game.npc(n as u64, at(1000 + 4 * n, SEAM - 1))));
    game.world.set_budget(slow, Some(256)).unwrap();
    game.world.set_cap(capped, Some(10)).unwrap();
    game.tick();
    assert!(!game.sees(slow).contains(&200));
    game.world.set_cap(capped, None).unwrap();
    game.world.send(Audience::Viewers(queue[199]), b"argh").unwrap();
    game.world.despawn(queue[199]).unwrap();
    game.tick();
    assert_eq!((heard(&game, slow), heard(&game, capped)), (about_no_one(&["argh"]), vec![]));
}

#[test]
fn a_last_frame_has_no_message_from_a_map_that_the_client_never_entered() {
    let mut game = Game::new();
    let cave = Map::new("cave", 512, 512).unwrap();
    let cave = game.world.open_map(&cave, MapOptions::new()).unwrap();
    let player = game.player(1, at(1000, 1000));
    game.tick();
    game.world.change_map(player, cave, at(8, 8)).unwrap();
    game.world.send(Audience::Map(cave), b"to the cave").unwrap();
    game.world.send(Audience::Player(player), b"the reason").unwrap();
    game.world.despawn(player).unwrap();
    game.tick();
    assert_eq!(heard(&game, player), about_no_one(&["the reason"]));
}

#[test]
fn a_kicked_player_gets_one_last_frame_with_what_was_sent_before() {
    let mut game = Game::new();
    let player = game.player(1, at(1000, SEAM));
    game.tick();
    game.world.send(Audience::Map(game.map), b"to all").unwrap();
    game.world.send(Audience::Player(player), b"the reason").unwrap();
    game.world.send(around(&game, at(1000, SEAM - 50)), b"near").unwrap();
    game.world.send(around(&game, at(1200, SEAM)), b"far").unwrap();
    game.world.despawn(player).unwrap();
    game.world.send(Audience::Map(game.map), b"too late").unwrap();
    game.tick();
    assert_eq!(heard(&game, player), about_no_one(&["to all", "the reason", "near"]));
    game.tick();
    assert!(game.clients.frames.is_empty());
}

#[test]
fn an_id_spawned_again_in_the_same_tick_gets_its_messages_in_its_one_frame() {
    let mut game = Game::new();
    let player = game.player(1, at(1000, 1000));
    game.tick();
    game.world.send(Audience::Player(player), b"before").unwrap();
    game.world.despawn(player).unwrap();
    let player = game.player(1, at(1000, 7000));
    game.world.send(Audience::Player(player), b"after").unwrap();
    game.tick();
    assert_eq!(game.world.frames().count(), 1);
    assert_eq!(heard(&game, player), about_no_one(&["before", "after"]));
}

#[test]
fn a_player_whose_id_goes_to_an_npc_still_gets_its_last_frame() {
    let mut game = Game::new();
    let player = game.player(1, at(1000, 1000));
    game.tick();
    game.world.send(Audience::Player(player), b"the reason").unwrap();
    game.world.despawn(player).unwrap();
    game.npc(1, at(1000, 1000));
    game.tick();
    assert_eq!(heard(&game, player), about_no_one(&["the reason"]));
}

#[test]
fn a_message_about_an_entity_that_a_budget_delays_brings_its_appear() {
    let mut game = Game::new();
    let player = game.player(0, at(1000, SEAM));
    let queue = Vec::from_iter((1..=200).map(|n| game.npc(n as u64, at(1000 + 4 * n, SEAM - 1))));
    game.world.set_budget(player, Some(256)).unwrap();
    game.tick();
    game.world.send(Audience::Viewers(queue[199]), b"hello").unwrap();
    game.tick();
    assert_eq!(heard(&game, player), [(Some(200), "hello".into())]);
    assert!(game.told(player).appear.contains(&200) && !game.sees(player).contains(&199));
}

#[test]
fn a_spectator_hears_at_its_eye_and_not_at_its_body() {
    let (body, far) = (at(1000, 1000), at(7000, 7000));
    let mut game = Game::new();
    let (player, other) = (game.player(1, body), game.npc(2, far));
    for (eye, text) in [(Eye::At(far), "far"), (Eye::Own, "body"), (Eye::Through(other), "far")] {
        game.world.spectate(player, eye).unwrap();
        // The frame in which the eye changes, and a usual one.
        for _ in 0..2 {
            game.world.send(around(&game, body), b"body").unwrap();
            game.world.send(around(&game, far), b"far").unwrap();
            game.tick();
            assert_eq!(heard(&game, player), about_no_one(&[text]), "{eye:?}");
        }
    }
}
