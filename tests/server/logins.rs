//! Tokens, second logins and the grace period.

use std::time::Duration;

use nearcast::client::{CloseCode, View};
use nearcast::{Event, Kind, MapOptions, Pos, Server, TokenKey};

use crate::process::GATEWAY_SECRET;
use crate::stage::*;

both_ways!(
    a_forged_expired_or_borrowed_token_lets_no_one_in,
    a_second_login_replaces_the_first_whose_close_does_it_no_harm,
    a_player_stays_for_the_grace_period_and_comes_back_to_a_fresh_view,
    a_player_that_does_not_come_back_is_despawned,
    a_player_that_the_game_despawns_is_told_so,
);

fn with_grace(way: Way, grace: Duration) -> Stage {
    Stage::with(way, MapOptions::new(), |server| server.grace(grace))
}

fn leaves(stage: &Stage) -> usize {
    stage.events(|event| matches!(event, Event::Left { .. }).then_some(())).len()
}

fn a_forged_expired_or_borrowed_token_lets_no_one_in(way: Way) {
    let mut stage = Stage::new(way);
    let mut victim = stage.join(2, MIDDLE);
    stage.spawn(1, Kind::Player, MIDDLE);
    let item = stage.spawn(4, Kind::Item, MIDDLE);
    eventually(|| stage.world.query(stage.map).unwrap().get(item).is_some());
    let forger = TokenKey::new("some other sixteen bytes").unwrap();
    let cases = [
        (forger.issue(2, Duration::from_secs(600)), "signature is wrong"),
        (token(1).replacen("v1.1.", "v1.2.", 1), "signature is wrong"),
        (key().issue(2, Duration::ZERO), "expired"),
        ("2".to_owned(), "not of the form"),
        (token(3), "not in the world"),
        (token(4), "not a player"),
    ];
    for (token, cause) in cases {
        let close = closed(&mut stage.knock(&token));
        assert!(close.code == CloseCode::Login && close.text.contains(cause), "{close:?}");
    }
    let moved_to = stroll(&mut stage.join(1, MIDDLE));
    until_view(&mut victim, |view| view.get(1).is_some_and(|other| other.pos == moved_to));
    assert_eq!(victim.view().me().unwrap().pos, MIDDLE);
}

fn a_second_login_replaces_the_first_whose_close_does_it_no_harm(way: Way) {
    // With no grace period, a close that counted against the player would despawn it at once.
    let mut stage = with_grace(way, Duration::ZERO);
    let mut current = stage.join(1, MIDDLE);
    for round in 0..6 {
        let mut old = std::mem::replace(&mut current, stage.join(1, MIDDLE));
        if round % 2 == 0 {
            assert_eq!(closed(&mut old).code, CloseCode::Replaced);
        }
        drop(old);
        eventually(|| stage.server().stats().connections() == 1);
        stroll(&mut current);
    }
    assert_eq!(stage.server().stats().sessions(), 1);
}

fn a_player_stays_for_the_grace_period_and_comes_back_to_a_fresh_view(way: Way) {
    let mut stage = with_grace(way, Duration::MAX);
    let leaver = stage.spawn(10, Kind::Npc, MIDDLE);
    let mut client = stage.join(1, MIDDLE);
    let left_at = stroll(&mut client);
    drop(client);
    eventually(|| leaves(&stage) == 1);
    stage.world.despawn(leaver).unwrap();
    stage.spawn(11, Kind::Npc, MIDDLE);
    let mut client = entered(stage.knock(&token(1)));
    assert_eq!(client.view().me().unwrap().pos, left_at);
    until_view(&mut client, |view| view.entities().map(|seen| seen.id).eq([11]));
    stroll(&mut client);
}

fn a_player_that_does_not_come_back_is_despawned(way: Way) {
    let mut stage = with_grace(way, Duration::from_millis(300));
    let mut watcher = stage.join(1, MIDDLE);
    let client = stage.join(2, MIDDLE);
    until_view(&mut watcher, |view| view.get(2).is_some());
    drop(client);
    until_view(&mut watcher, View::is_empty);
    let ends = || {
        stage.events(|event| match event {
            Event::Left { entity, .. } => Some(("left", entity.id())),
            Event::Expired { entity, map, pos, .. } if (*map, *pos) == (stage.map, MIDDLE) => {
                Some(("expired", entity.id()))
            }
            _ => None,
        })
    };
    eventually(|| ends() == [("left", 2), ("expired", 2)]);
    assert_eq!(closed(&mut stage.knock(&token(2))).code, CloseCode::Login);
    assert_eq!(stage.server().stats().sessions(), 1);
}

fn a_player_that_the_game_despawns_is_told_so(way: Way) {
    let mut stage = Stage::new(way);
    let mut client = stage.join(1, MIDDLE);
    stage.world.despawn(stage.world.entity(1).unwrap()).unwrap();
    assert_eq!(closed(&mut client).code, CloseCode::Despawned);
    stroll(&mut stage.join(1, MIDDLE));
}

#[test]
fn an_old_grace_period_does_not_end_a_new_session() {
    let mut stage = with_grace(Way::Direct, Duration::from_secs(2));
    drop(stage.join(1, MIDDLE));
    eventually(|| leaves(&stage) == 1);
    let mut returned = stage.join(1, MIDDLE);
    // This one's grace period began later, so once it has run out the first has too.
    drop(stage.join(2, MIDDLE));
    eventually(|| stage.world.entity(2).is_none());
    stroll(&mut returned);
}

#[test]
fn of_logins_that_race_exactly_one_is_left() {
    let mut stage = with_grace(Way::Direct, Duration::ZERO);
    stage.spawn(1, Kind::Player, MIDDLE);
    let mut clients: Vec<_> = (0..12).map(|_| stage.knock(&token(1))).collect();
    eventually(|| {
        clients.retain_mut(|client| client.poll().is_ok());
        clients.len() == 1 && clients[0].view().me().is_some()
    });
    stroll(&mut clients[0]);
    assert_eq!(stage.disconnects("replaced"), 11);
}

#[test]
fn a_reconnect_in_the_middle_of_a_migration_gets_an_exact_view() {
    let mut stage = Stage::new(Way::Direct);
    let seam = stage.world.seams(stage.map)[0];
    let sides = [Pos::new(500, seam - 1), Pos::new(500, seam)];
    // Each landmark is in view from one side of the seam only.
    stage.spawn(10, Kind::Npc, Pos::new(500, seam - 3 * 384));
    stage.spawn(11, Kind::Npc, Pos::new(500, seam + 3 * 384 - 1));
    let player = stage.spawn(1, Kind::Player, sides[1]);
    let mut client = stage.join(1, sides[1]);
    for round in 0..16 {
        let side = round % 2;
        stage.world.place(player, sides[side]).unwrap();
        // The login lands in each part of the tick of the crossing, and of the next.
        std::thread::sleep(Duration::from_millis(6 * round as u64));
        drop(client);
        client = entered(stage.knock(&token(1)));
        until_view(&mut client, |view| {
            view.me().unwrap().pos == sides[side]
                && view.entities().map(|seen| seen.id).eq([10 + side as u64])
        });
    }
    stroll(&mut client);
}

#[test]
fn a_server_with_logins_alone_lets_no_guest_in_and_prints_no_secret() {
    let mut stage = Stage::new(Way::Direct);
    let builder =
        Server::builder().listen(LOOPBACK).logins(key()).gateway(LOOPBACK, GATEWAY_SECRET);
    let printed = format!("{builder:?}");
    assert!(!printed.contains("a secret") && !printed.contains("97, 32, 115"), "{printed}");
    let server = builder.start(&stage.world).unwrap();
    stage.address = server.addresses()[0];
    assert_eq!(closed(&mut stage.knock("")).code, CloseCode::Login);
    stroll(&mut stage.join(1, MIDDLE));
}
