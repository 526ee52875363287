//! A real-time world with a server and a backend link, and a thread that forwards its ticks.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Instant;

use nearcast::client::{Client, Update, View};
use nearcast::{Backend, BackendBuilder, Map, MapOptions, Server, TokenKey, World};

use crate::peer::Peer;
use crate::{PATIENCE, SECRET, TICK};

/// Its one map is `plain`, of 4,096 px a side, in two shards.
pub struct Stage {
    pub world: World,
    pub backend: Arc<Backend>,
    pub server: Server,
    is_over: Arc<AtomicBool>,
    ticker: Option<JoinHandle<()>>,
}

impl Stage {
    pub fn new() -> Stage {
        Stage::with(|backend| backend)
    }

    pub fn with(set_up: impl FnOnce(BackendBuilder) -> BackendBuilder) -> Stage {
        let mut owner = World::builder().tick(TICK).shards(2).rebalance(false).real_time().unwrap();
        let map = Map::new("plain", 4096, 4096).unwrap();
        owner.open_map(&map, MapOptions::new()).unwrap();
        let loopback = SocketAddr::from(([127, 0, 0, 1], 0));
        let server = Server::builder().listen(loopback).logins(TokenKey::new(SECRET).unwrap());
        let backend = set_up(Backend::builder(loopback, SECRET).offer(&map));
        let mut stage = Stage {
            world: owner.try_clone().unwrap(),
            backend: Arc::new(backend.start(&owner).unwrap()),
            server: server.start(&owner).unwrap(),
            is_over: Arc::default(),
            ticker: None,
        };
        let (backend, is_over) = (Arc::clone(&stage.backend), Arc::clone(&stage.is_over));
        stage.ticker = Some(std::thread::spawn(move || {
            while !is_over.load(Relaxed) {
                let events = owner.tick().unwrap();
                backend.forward(owner.now(), events);
            }
        }));
        stage
    }

    pub fn link(&self) -> Peer {
        Peer::link(self.backend.address())
    }

    pub fn client(&self, id: u64) -> Client {
        let token = TokenKey::new(SECRET).unwrap().issue(id, PATIENCE);
        Client::connect(self.server.addresses()[0], Some(&token)).unwrap()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.is_over.store(true, Relaxed);
        let _ = self.ticker.take().map(JoinHandle::join);
    }
}

#[track_caller]
pub fn wait_for(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never came to pass");
        std::thread::sleep(TICK / 4);
    }
}

/// Reads frames until one of which `holds` is true.
#[track_caller]
pub fn frame(client: &mut Client, holds: impl Fn(&Update, &View) -> bool) {
    wait_for(|| client.wait(TICK).unwrap().is_some_and(|(update, view)| holds(update, view)));
}
