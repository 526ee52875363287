//! Much data at once: crowds that log in together, huge frames, and last words.

use std::collections::BTreeMap;

use nearcast::client::{Client, CloseCode};
use nearcast::{Audience, Entity, Event, Kind, MapOptions, Mode, Pos, Spawn, Step};

use crate::stage::*;

const CORNER: Pos = Pos::new(100, 100);
const CROWD: u64 = 150;

/// Entities with the largest state, all in one place. Waits until the world has them.
fn heavy(stage: &mut Stage, kind: Kind, count: u64) -> Vec<Entity> {
    let (map, world) = (stage.map, &mut stage.world);
    let spawn = |id| patiently(|| world.spawn(Spawn::new(id, kind, map, CORNER).state(&[7; 4096])));
    let entities = Vec::from_iter((1..=count).map(spawn));
    eventually(|| world.query(map).unwrap().all(kind).len() == entities.len());
    entities
}

/// The most among `clients` whose next `enter` is of one tick. Each must bring the whole crowd.
fn most_in_one_tick(clients: &mut [Client]) -> u64 {
    let mut by_tick = BTreeMap::new();
    for client in clients {
        until(client, |update, _| update.enter);
        assert_eq!(client.view().len() as u64, CROWD - 1);
        *by_tick.entry(client.view().tick()).or_default() += 1;
    }
    by_tick.into_values().max().unwrap()
}

fn a_crowd_that_logs_in_or_refreshes_at_once_gets_whole_views_a_few_at_a_time(way: Way) {
    let mut stage = Stage::new(way);
    heavy(&mut stage, Kind::Player, CROWD);
    let sockets = Vec::from_iter((0..CROWD).map(|_| socket(stage.address)));
    let log_in = |(id, socket)| Client::over(socket, Some(&token(id))).unwrap();
    let mut clients = Vec::from_iter((1..).zip(sockets).map(log_in));
    assert!(most_in_one_tick(&mut clients) <= CROWD * 2 / 3);
    clients.iter_mut().for_each(|client| client.refresh().unwrap());
    assert!(most_in_one_tick(&mut clients) <= CROWD * 2 / 3);
    assert_eq!(stage.server().stats().queued_views(), 0);
}

fn a_crowd_that_changes_map_at_once_is_told_at_once_and_sees_each_other_soon_after(way: Way) {
    let mut stage = Stage::new(way);
    let players = heavy(&mut stage, Kind::Player, CROWD);
    let mut clients = Vec::from_iter((1..=CROWD).map(|id| stage.knock(&token(id))));
    most_in_one_tick(&mut clients);
    let arena = stage.world.open_map(&plain(), MapOptions::new().name("arena")).unwrap();
    players.iter().for_each(|&it| patiently(|| stage.world.change_map(it, arena, CORNER)));
    let mut appeared_by_tick = BTreeMap::<u32, u64>::new();
    for client in &mut clients {
        until(client, |update, view| {
            *appeared_by_tick.entry(update.tick).or_default() += update.appear.len() as u64;
            view.map().unwrap().name == "arena" && view.len() as u64 == CROWD - 1
        });
    }
    assert!(appeared_by_tick.into_values().max().unwrap() < CROWD * CROWD * 2 / 3);
}

fn the_game_hears_of_each_login_that_ends_before_its_turn(way: Way) {
    let mut stage = Stage::new(way);
    heavy(&mut stage, Kind::Player, CROWD);
    (1..=CROWD).for_each(|id| drop(stage.knock(&token(id))));
    let count = |is_it: fn(&Event) -> bool| stage.events(|it| is_it(it).then_some(())).len() as u64;
    eventually(|| count(|event| matches!(event, Event::Left { .. })) == CROWD);
    assert_eq!(count(|event| matches!(event, Event::Joined { .. })), CROWD);
}

fn a_player_that_is_kicked_while_it_walks_is_told_why_first(way: Way) {
    let mut stage = Stage::new(way);
    for id in 1..=5 {
        let mut client = stage.join(id, MIDDLE);
        let player = stage.world.entity(id).unwrap();
        stage.world.send(Audience::Player(player), b"banned until Monday").unwrap();
        stage.world.despawn(player).unwrap();
        client.step(Step::new(Mode::Walk, MIDDLE)).unwrap();
        until(&mut client, |update, _| !update.messages.is_empty());
        assert_eq!(closed(&mut client).code, CloseCode::Despawned);
    }
}

both_ways!(
    a_crowd_that_logs_in_or_refreshes_at_once_gets_whole_views_a_few_at_a_time,
    a_crowd_that_changes_map_at_once_is_told_at_once_and_sees_each_other_soon_after,
    the_game_hears_of_each_login_that_ends_before_its_turn,
    a_player_that_is_kicked_while_it_walks_is_told_why_first,
);

#[test]
fn a_frame_too_large_for_a_link_ends_only_its_own_client() {
    let mut stage = Stage::new(Way::Gateway);
    heavy(&mut stage, Kind::Item, 17_000);
    let mut bystander = stage.join(100_000, Pos::new(4000, 4000));
    stage.spawn(100_001, Kind::Player, CORNER);
    let close = closed(&mut stage.knock(&token(100_001)));
    assert!(close.code == CloseCode::TooLarge && close.text.contains("67108868"), "{close:?}");
    stroll(&mut bystander);
}

#[cfg(unix)]
#[test]
fn more_than_a_link_may_queue_costs_fresh_views_and_not_the_link() {
    let mut stage = Stage::new(Way::Gateway);
    let clients = Vec::from_iter((0..100).map(|_| stage.knock("")));
    let mut clients = Vec::from_iter(clients.into_iter().map(entered));
    stage.gateway.as_ref().unwrap().signal("STOP");
    for _ in 0..192 {
        patiently(|| stage.world.send(Audience::Map(stage.map), &[7; 16 * 1024]));
    }
    eventually(|| stage.server().stats().frames_dropped() > 0);
    stage.gateway.as_ref().unwrap().signal("CONT");
    // A client that lost a frame and got no fresh view would never see its own step.
    for client in clients.iter_mut().rev().step_by(20) {
        stroll(client);
    }
    assert_eq!(stage.server().stats().gateway_links(), 1);
}
