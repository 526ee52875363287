//! A `Player` on real sockets: prediction, the clock, terrain, and coming back after a loss.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use nearcast::__private::lag::Proxy;
use nearcast::client::{ClientError, CloseCode, Player, Terrain};
use nearcast::{Event, Kind, Map, MapOptions, Mode, Pos, Server, Tile, TileClass, TokenKey, Wants};

use crate::process::NEARCAST;
use crate::stage::*;

both_ways!(
    a_player_gets_the_walls_walks_among_them_and_says_what_it_saw,
    a_ticket_gets_a_player_back_until_a_later_login,
    a_guest_is_kept_for_its_ticket_unless_it_says_farewell,
);

fn proxy(server: SocketAddr, round_trip_ms: u64) -> Proxy {
    Proxy::start(server, Duration::from_millis(round_trip_ms), Duration::ZERO).unwrap()
}

#[track_caller]
pub fn play_until(player: &mut Player, mut holds: impl FnMut(&mut Player) -> bool) {
    eventually(|| {
        while let Some((update, _)) = player.poll().unwrap() {
            assert_eq!((&update.violation, update.correction), (&None, None));
        }
        holds(player)
    });
}

fn come_back(player: &mut Player, proxy: &Proxy) {
    play_until(player, |player| player.view().ticket().is_some());
    proxy.cut();
    play_until(player, |player| !player.is_connected());
    play_until(player, |player| player.is_connected());
}

/// The ticks that the game has been told that players were looking at.
pub fn seen_ticks(stage: &Stage) -> Vec<Option<u64>> {
    stage.events(|event| match event {
        Event::Message { seen_tick, .. } => Some(*seen_tick),
        _ => None,
    })
}

fn yard() -> Map {
    let mut map = Map::new("yard", 4096, 4096).unwrap();
    map.set_tile_class(Tile::new(65, 64), TileClass::Fence).unwrap();
    map
}

fn in_the_yard(stage: &mut Stage) {
    stage.map = stage.world.open_map(&yard(), MapOptions::new()).unwrap();
    stage.spawn(7, Kind::Player, MIDDLE);
}

fn walk_to_the_fence(player: &mut Player) {
    play_until(player, |player| {
        player.walk((1.0, 0.0), Mode::Walk, Duration::from_millis(5));
        player.view().me().unwrap().pos == Pos::new(65 * 32 - 1, MIDDLE.y)
    });
    assert_eq!(player.view().class_at(Tile::new(65, 64)), Some(TileClass::Fence));
}

fn a_player_gets_the_walls_walks_among_them_and_says_what_it_saw(way: Way) {
    let mut stage = Stage::new(way);
    in_the_yard(&mut stage);
    let proxy = proxy(stage.address, 80);
    let mut player = Player::builder().token(token(7)).connect(proxy.address()).unwrap();
    walk_to_the_fence(&mut player);
    play_until(&mut player, |player| player.round_trip().is_some());
    assert!(player.round_trip() >= Some(Duration::from_millis(79)));
    play_until(&mut player, |player| (player.server_tick() - stage.world.now() as f64).abs() < 2.0);

    let seen = player.seen_tick().round() as u64;
    player.send(b"fire").unwrap();
    eventually(|| seen_ticks(&stage) == [Some(seen)]);
    stage.join(8, MIDDLE).send(b"fire").unwrap();
    eventually(|| seen_ticks(&stage) == [Some(seen), None]);
}

#[test]
fn a_server_may_keep_its_terrain_back_and_a_shipped_one_still_serves() {
    let mut stage = Stage::with(Way::Direct, MapOptions::new(), |it| it.send_terrain(false));
    in_the_yard(&mut stage);
    let builder = Player::builder().token(token(7));
    let player = builder.clone().connect(stage.address).unwrap();
    assert!(!player.view().wants().contains(Wants::TERRAIN));
    assert_eq!(player.view().class_at(Tile::new(65, 64)), None);

    let shipped = Terrain::from_bytes(&yard().export_terrain()).unwrap();
    walk_to_the_fence(&mut builder.terrain(shipped).connect(stage.address).unwrap());
}

fn a_ticket_gets_a_player_back_until_a_later_login(way: Way) {
    let mut stage = Stage::with(way, MapOptions::new(), |it| it.grace(Duration::MAX));
    stage.spawn(7, Kind::Player, MIDDLE);
    let (proxy, asked) = (proxy(stage.address, 0), Arc::new(AtomicU32::new(0)));
    let count = Arc::clone(&asked);
    let tokens = move || Ok(token(7 + u64::from(count.fetch_add(1, Relaxed))));
    let mut player = Player::builder().tokens(tokens).connect(proxy.address()).unwrap();
    come_back(&mut player, &proxy);
    come_back(&mut player, &proxy);
    assert_eq!((player.view().me().unwrap().id, asked.load(Relaxed)), (7, 1));
    play_until(&mut player, |player| {
        player.walk((0.0, 1.0), Mode::Walk, Duration::from_millis(5));
        player.view().me().unwrap().pos.y > MIDDLE.y
    });

    let ticket = player.view().ticket().unwrap().to_owned();
    let forged = format!("{}AAAA", &ticket[..ticket.len() - 4]);
    assert_eq!(closed(&mut stage.knock(&forged)).code, CloseCode::Login);
    proxy.cut();
    let mut later = stage.join(7, MIDDLE);
    let mut end = None;
    eventually(|| {
        end = player.poll().err();
        end.is_some()
    });
    assert!(matches!(end, Some(ClientError::Closed(it)) if it.code == CloseCode::Replaced));
    stroll(&mut later);
}

#[test]
fn a_players_ticket_ends_with_the_login_secret_and_a_reload_brings_a_new_one() {
    let mut stage = Stage::new(Way::Direct);
    stage.spawn(7, Kind::Player, MIDDLE);
    let proxy = proxy(stage.address, 0);
    let mut player = Player::builder().token(token(7)).connect(proxy.address()).unwrap();
    play_until(&mut player, |player| player.view().ticket().is_some());
    let old = player.view().ticket().unwrap().to_owned();

    let settings = Server::builder().listen(LOOPBACK).logins(TokenKey::new([7; 32]).unwrap());
    stage.server().reload(&settings.grace(Duration::MAX), Duration::ZERO).unwrap();
    play_until(&mut player, |player| player.view().ticket() != Some(old.as_str()));
    assert_eq!(closed(&mut stage.knock(&old)).code, CloseCode::Login);
    // Its token is no longer good either, so only the new ticket can bring it back.
    come_back(&mut player, &proxy);
}

#[test]
fn past_the_grace_period_the_game_is_asked_for_a_fresh_token() {
    let mut stage = Stage::with(Way::Direct, MapOptions::new(), |it| it.grace(Duration::ZERO));
    stage.spawn(7, Kind::Player, MIDDLE);
    let (proxy, asked) = (proxy(stage.address, 0), Arc::new(AtomicU32::new(0)));
    let count = Arc::clone(&asked);
    let tokens = move || {
        count.fetch_add(1, Relaxed);
        Ok(token(7))
    };
    let mut player = Player::builder().tokens(tokens).connect(proxy.address()).unwrap();
    play_until(&mut player, |player| player.view().ticket().is_some());
    proxy.cut();
    eventually(|| stage.world.entity(7).is_none());
    stage.spawn(7, Kind::Player, Pos::new(9, 9));
    play_until(&mut player, |player| player.pos() == Pos::new(9, 9));
    assert_eq!(asked.load(Relaxed), 2);
}

#[test]
fn a_player_dials_again_only_for_as_long_as_it_was_told_to() {
    let stage = Stage::new(Way::Direct);
    for patience in [Duration::ZERO, Duration::from_secs(2)] {
        let (proxy, dials) = (proxy(stage.address, 0), Arc::new(AtomicU32::new(0)));
        let (address, count) = (proxy.address(), Arc::clone(&dials));
        let only_once = move || match count.fetch_add(1, Relaxed) {
            0 => TcpStream::connect(address).inspect(|it| it.set_nonblocking(true).unwrap()),
            _ => Err(ErrorKind::ConnectionRefused.into()),
        };
        let mut player = Player::builder().reconnect_for(patience).over(only_once).unwrap();
        assert_eq!(player.view().wants().contains(Wants::RESUME), !patience.is_zero());
        let lost = Instant::now();
        proxy.cut();
        eventually(|| player.poll().is_err());
        assert!(lost.elapsed() >= patience && !player.is_connected());
        assert_eq!(dials.load(Relaxed) > 1, !patience.is_zero());
    }
}

fn a_guest_is_kept_for_its_ticket_unless_it_says_farewell(way: Way) {
    let stage = Stage::new(way);
    let proxy = proxy(stage.address, 0);
    let mut player = Player::builder().connect(proxy.address()).unwrap();
    let id = player.view().me().unwrap().id;
    come_back(&mut player, &proxy);
    assert_eq!(player.view().me().unwrap().id, id);
    drop(player);
    // No grace period lies between the two.
    let is_left = |event: &Event| matches!(event, Event::Left { .. }).then_some(());
    eventually(|| stage.events(is_left).len() == 2 || stage.world.entity(id).is_none());
    let left_in = stage.world.now();
    eventually(|| stage.world.entity(id).is_none());
    assert!(stage.world.now() - left_in < 35);
}

#[test]
fn the_lag_command_plays_through_its_proxy() {
    let args = ["lag", "--seconds", "2", "--round-trip", "40", "--jitter", "10", "--json"];
    let output = std::process::Command::new(NEARCAST).args(args).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!([&report["violations"], &report["backwards"], &report["corrections"]], [0; 3]);
    assert!(report["round_trip_ms"].as_f64() > Some(29.0), "{report}");
}
