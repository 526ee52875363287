//! Who gets a link, and how one ends.

use std::time::Duration;

use nearcast::{Backend, Kind, Map, MapOptions, World};

use crate::peer::{Peer, hello, socket};
use crate::schema::backend::*;
use crate::schema::frame::CloseCode;
use crate::stage::{Stage, wait_for};
use crate::{SECRET, TICK};

fn first_words(stage: &Stage, bytes: &[u8]) -> (CloseCode, &'static str) {
    let mut peer = Peer::over(socket(stage.backend.address()));
    peer.write(bytes);
    let reason = peer.closed();
    assert_eq!((peer.tick, peer.answers.len()), (0, 0), "a stranger was told something");
    reason
}

#[test]
fn a_stranger_is_told_why_changes_nothing_and_does_not_disturb_the_game() {
    let stage = Stage::new();
    let mut game = stage.link();
    game.spawn((1, "plain"), Kind::Npc, 0, 0);
    let spawn = game.take_batch(true);
    for secret in ["", &SECRET[..20], &format!("{SECRET}!")] {
        let words = [hello(1, secret, false), spawn.clone()].concat();
        assert_eq!(first_words(&stage, &words), (CloseCode::Login, "the secret is wrong"));
    }
    assert_eq!(first_words(&stage, &spawn).0, CloseCode::Malformed);
    assert_eq!(first_words(&stage, &hello(2, SECRET, false)).0, CloseCode::Version);
    assert_eq!(first_words(&stage, &4096_u32.to_le_bytes()).0, CloseCode::TooLarge);
    game.settle();
    assert!(game.list(0).is_empty());
}

#[test]
fn silent_strangers_time_out_and_cannot_keep_the_game_out() {
    let hasty = Stage::with(|backend| backend.hello_timeout(TICK));
    assert_eq!(first_words(&hasty, &[1]).0, CloseCode::Timeout);
    let stage = Stage::with(|backend| backend.hello_timeout(Duration::MAX));
    let _crowd: Vec<_> = (0..100).map(|_| socket(stage.backend.address())).collect();
    stage.link().settle();
}

#[test]
fn a_batch_may_follow_the_hello_at_once_and_be_cut_anywhere() {
    let stage = Stage::new();
    let mut game = Peer::over(socket(stage.backend.address()));
    game.spawn((1, "plain"), Kind::Npc, 0, 0);
    let bytes = [hello(1, SECRET, false), game.take_batch(false)].concat();
    let (most, rest) = bytes.split_at(bytes.len() - 20);
    game.write(most);
    game.until(|game| game.tick > 0);
    rest.chunks(3).for_each(|piece| game.write(piece));
    game.until(|game| game.answers.contains_key(&1));
    assert!(stage.world.entity(1).is_some());
}

#[test]
fn a_malformed_batch_ends_the_link_after_those_before_it_and_does_nothing() {
    let stage = Stage::new();
    let garbage = [&8_u32.to_le_bytes()[..], &[0xFF; 8]].concat();
    let cases = [
        (garbage, CloseCode::Malformed),
        (vec![0; 4], CloseCode::Malformed),
        (hello(1, SECRET, false), CloseCode::Malformed),
        (((16 << 20) + 1_u32).to_le_bytes().to_vec(), CloseCode::TooLarge),
    ];
    for (id, (bad, code)) in (1..).zip(cases) {
        let mut game = stage.link();
        let before = (game.spawn((id, "plain"), Kind::Npc, 0, 0), game.take_batch(false));
        let after = (game.spawn((100, "plain"), Kind::Npc, 0, 0), game.take_batch(false));
        game.write(&[before.1, bad, after.1].concat());
        assert_eq!(game.closed().0, code);
        assert_eq!(Vec::from_iter(game.answers.into_keys()), [before.0]);
        assert!(stage.world.entity(id).is_some() && stage.world.entity(100).is_none());
    }
}

#[test]
fn damaged_batches_are_refused_or_answered_and_never_panic() {
    let stage = Stage::new();
    let mut game = stage.link();
    let (here, there) = (Point::new(40, 50), Point::new(300, 200));
    game.spawn((1, "plain"), Kind::Player, 5, 5);
    put!(game, 1, Step(StepArgs { to: Some(&here) }));
    put!(game, 1, KnockBack(KnockBackArgs { dir: 3, distance: 90 }));
    put!(game, 1, Tell(TellArgs { to: Audience::Area, area: game.circle(&here, 70) }));
    let area = Rect::new(1, 1, 99, 99);
    put!(
        game,
        1,
        AddHazard(AddHazardArgs { name: game.text("a"), rect: Some(&area), lasts_ms: 99 })
    );
    put!(game, 1, Query(QueryArgs { question: Question::Path, at: Some(&here), to: Some(&there) }));
    put!(game, 1, Query(QueryArgs { question: Question::Within, shape: game.circle(&here, 99) }));
    put!(game, 1, ReadMap(ReadMapArgs {}));
    put!(game, 0, ListEntities(ListEntitiesArgs { count: 5 }));
    put!(game, 1, Despawn(DespawnArgs {}));
    let sound = game.take_batch(false);

    let mut world = World::builder().stepped().unwrap();
    world.open_map(&Map::new("plain", 512, 512).unwrap(), MapOptions::new()).unwrap();
    let (mut random, mut answered) = (fastrand::Rng::with_seed(5), 0);
    for _ in 0..3000 {
        let mut batch = sound.clone();
        for _ in 0..random.usize(1..4) {
            batch[random.usize(..sound.len())] = random.u8(..);
        }
        if let Ok(report) = nearcast::__private::answer_batch(&mut world, &batch) {
            flatbuffers::size_prefixed_root::<Report>(&report).unwrap();
            answered += 1;
        }
        world.tick().unwrap();
    }
    assert!((100..2900).contains(&answered), "{answered}");
}

#[test]
fn a_second_backend_replaces_the_first_and_a_shutdown_is_announced() {
    let world = World::builder().tick(TICK).real_time().unwrap();
    let backend = Backend::builder(([127, 0, 0, 1], 0), SECRET).start(&world).unwrap();
    let (mut first, mut second) = (Peer::link(backend.address()), Peer::link(backend.address()));
    assert_eq!(first.closed().0, CloseCode::Replaced);
    drop(first);
    second.settle();
    backend.forward_lost(7);
    backend.forward(12, Vec::new());
    backend.shutdown().unwrap();
    assert_eq!((second.closed().0, second.missed, second.tick), (CloseCode::Shutdown, 7, 12));
}

/// Has a client's messages pile up for a game that reads nothing, until the link is given up.
fn neglect(stage: &Stage) -> &'static str {
    let mut game = stage.link();
    let ids = 1..=8;
    ids.clone().for_each(|id| _ = game.spawn((id, "plain"), Kind::Player, 0, 0));
    game.settle();
    let mut clients = Vec::from_iter(ids.map(|id| stage.client(id)));
    wait_for(|| {
        // New connections, for a new allowance: the kernel's buffers hold megabytes.
        for client in &mut clients {
            *client = stage.client(client.view().me().unwrap().id);
            (0..20).for_each(|_| client.send(&[7; 16_000]).unwrap());
        }
        std::thread::sleep(5 * TICK);
        !stage.backend.is_linked()
    });
    let (code, text) = game.closed();
    assert_eq!(code, CloseCode::Slow);
    assert!(stage.link().missed >= game.events.len() as u64);
    text
}

#[test]
fn a_backend_that_stops_reading_is_told_which_limit_it_met() {
    let text = neglect(&Stage::with(|backend| backend.backlog_bytes(100_000)));
    assert!(text.ends_with("over the limit of 100000"), "{text}");
    let text = neglect(&Stage::with(|backend| backend.stall_timeout(10 * TICK)));
    assert!(text.ends_with("it has taken nothing for 100ms"), "{text}");
}

#[test]
fn wrong_settings_are_refused_at_the_start() {
    let start = |world: World, secret: &str| {
        Backend::builder(([127, 0, 0, 1], 0), secret).start(&world).unwrap_err().to_string()
    };
    assert!(start(World::builder().real_time().unwrap(), "short").contains("at least 16 bytes"));
    assert!(start(World::builder().stepped().unwrap(), SECRET).contains("real-time"));
}

#[cfg(feature = "tls")]
#[test]
fn the_link_works_over_tls() {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let tls = nearcast::Tls::from_pem(made.cert.pem(), made.signing_key.serialize_pem()).unwrap();
    let stage = Stage::with(|backend| backend.tls(tls));
    let mut roots = rustls::RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    #[allow(deprecated, reason = "it lacks post-quantum key exchange")]
    let config =
        rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let session = rustls::ClientConnection::new(config.into(), "localhost".try_into().unwrap());
    let stream = rustls::StreamOwned::new(session.unwrap(), socket(stage.backend.address()));
    let mut game = Peer::over(stream);
    game.greet(false);
    game.spawn((1, "plain"), Kind::Npc, 3, 4);
    game.settle();
    assert_eq!(game.pos(1), (3, 4));
}
