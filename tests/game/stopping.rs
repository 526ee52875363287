//! What the last save holds of a link that was stopped.

use std::net::SocketAddr;
use std::time::Duration;

use nearcast::Kind::{Item, Player};
use nearcast::client::Client;
use nearcast::{Backend, Map, MapOptions, Pos, Restore, Server, TokenKey, World};

use crate::peer::{Peer, hello_with, socket};
use crate::schema::backend::*;
use crate::stage::wait_for;
use crate::{PATIENCE, SECRET, TICK};

/// Nothing reads the world's events but the test.
fn start() -> (World, Server, Backend) {
    let mut world = World::builder().tick(TICK).real_time().unwrap();
    world.open_map(&Map::new("plain", 4096, 4096).unwrap(), MapOptions::new()).unwrap();
    let loopback = SocketAddr::from(([127, 0, 0, 1], 0));
    let server = Server::builder().listen(loopback).logins(TokenKey::new(SECRET).unwrap());
    let server = server.grace(Duration::ZERO).start(&world).unwrap();
    let backend = Backend::builder(loopback, SECRET).start(&world).unwrap();
    (world, server, backend)
}

fn expire(world: &mut World, server: &Server, id: u64) {
    world.spawn(nearcast::Spawn::new(id, Player, world.maps()[0], Pos::new(100, 200))).unwrap();
    let token = TokenKey::new(SECRET).unwrap().issue(id, PATIENCE);
    drop(Client::connect(server.addresses()[0], Some(&token)).unwrap());
    wait_for(|| world.entity(id).is_none());
}

#[test]
fn the_last_save_has_the_expiries_that_were_unread_and_those_that_the_game_left_undone() {
    let (mut world, server, backend) = start();
    let mut game = Peer::link(backend.address());
    expire(&mut world, &server, 1);
    wait_for(|| {
        let events = world.tick().unwrap();
        let has_expired = events.iter().any(|it| matches!(it, nearcast::Event::Expired { .. }));
        backend.forward(world.now(), events);
        has_expired
    });
    game.event(EventKind::Expired, 1);
    expire(&mut world, &server, 2);
    backend.suspend(server, &mut world).unwrap();
    let save = world.save().unwrap();

    for (repeats, owed) in [(false, &[2][..]), (true, &[1, 2])] {
        let mut world = World::builder().tick(TICK).real_time().unwrap();
        world.restore(&save, &Restore::new()).unwrap();
        let backend = Backend::builder(([127, 0, 0, 1], 0), SECRET).start(&world).unwrap();
        let mut game = Peer::over(socket(backend.address()));
        game.write(&hello_with(SECRET, HelloArgs { version: 1, repeats, ..HelloArgs::default() }));
        game.settle();
        assert!(game.events.iter().all(|it| it.kind() == EventKind::Expired));
        assert_eq!(Vec::from_iter(game.events.iter().map(|it| it.entity())), owed);
    }
}

#[test]
fn a_batch_that_has_begun_is_finished_before_the_link_stops() {
    let (world, _server, backend) = start();
    let mut game = Peer::link(backend.address());
    game.spawn((1, "plain"), Item, 40, 40);
    (0..4).for_each(|_| _ = put!(game, 0, Settle(SettleArgs {})));
    game.spawn((2, "plain"), Item, 80, 80);
    game.flush(false);
    wait_for(|| world.entity(1).is_some());
    backend.shutdown().unwrap();
    assert!(world.entity(2).is_some());
}
