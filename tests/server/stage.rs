//! A running world with a server, and ways to wait on its clients.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nearcast::client::{Client, ClientError, Close, Update, View};
use nearcast::{
    Entity, Error, Event, Kind, Map, MapId, MapOptions, Mode, Pos, Server, ServerBuilder, Spawn,
    Step, TokenKey, World,
};
use parking_lot::Mutex;

use crate::process::{GATEWAY_SECRET, Process, gateway_command};

pub const LOOPBACK: ([u8; 4], u16) = ([127, 0, 0, 1], 0);
pub const MIDDLE: Pos = Pos::new(2048, 2048);
const PATIENCE: Duration = Duration::from_secs(90);

/// How clients reach the server. They must not be able to tell.
#[derive(Clone, Copy, Debug)]
pub enum Way {
    Direct,
    Gateway,
}

/// Makes two tests of a function that takes a [`Way`].
macro_rules! both_ways {
    ($($(#[$meta:meta])* $name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            $(#[$meta])*
            fn direct() {
                super::$name(crate::stage::Way::Direct);
            }

            #[test]
            $(#[$meta])*
            fn through_a_gateway() {
                super::$name(crate::stage::Way::Gateway);
            }
        }
    )*};
}
pub(crate) use both_ways;

pub struct Stage {
    pub gateway: Option<Process>,
    pub server: Option<Server>,
    pub world: World,
    pub map: MapId,
    pub address: SocketAddr,
    events: Arc<Mutex<Vec<Event>>>,
    over: Arc<AtomicBool>,
    game: Option<JoinHandle<()>>,
}

pub fn plain() -> Map {
    Map::new("plain", 4096, 4096).unwrap()
}

pub fn token(id: u64) -> String {
    key().issue(id, Duration::from_secs(600))
}

pub fn key() -> TokenKey {
    TokenKey::new("a secret for logins in tests").unwrap()
}

impl Stage {
    /// An empty map on two shards, with guests and logins.
    pub fn new(way: Way) -> Stage {
        Stage::with(way, MapOptions::new(), |server| server)
    }

    pub fn with(
        way: Way,
        options: MapOptions,
        adjust: impl FnOnce(ServerBuilder) -> ServerBuilder,
    ) -> Stage {
        let mut owner = World::builder().shards(2).rebalance(false).real_time().unwrap();
        let map = owner.open_map(&plain(), options).unwrap();
        let mut server = Server::builder().listen(LOOPBACK).io_threads(2).guests(map).logins(key());
        if let Way::Gateway = way {
            server = server.gateway(LOOPBACK, GATEWAY_SECRET);
        }
        let server = adjust(server).start(&owner).unwrap();
        let gateway = matches!(way, Way::Gateway)
            .then(|| Process::start(&mut gateway_command(server.gateway_address().unwrap())));
        let mut stage = Stage {
            address: gateway.as_ref().map_or(server.addresses()[0], |gateway| gateway.address),
            gateway,
            server: Some(server),
            world: owner.try_clone().unwrap(),
            map,
            events: Arc::default(),
            over: Arc::default(),
            game: None,
        };
        let (events, over) = (Arc::clone(&stage.events), Arc::clone(&stage.over));
        stage.game = Some(thread::spawn(move || {
            while !over.load(Relaxed) {
                let batch = owner.tick().unwrap();
                events.lock().extend(batch);
            }
        }));
        stage
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    pub fn disconnects(&self, reason: &str) -> u64 {
        self.server().stats().disconnects().find(|(name, _)| *name == reason).unwrap().1
    }

    /// What `pick` finds among all the events so far.
    pub fn events<T>(&self, pick: impl FnMut(&Event) -> Option<T>) -> Vec<T> {
        self.events.lock().iter().filter_map(pick).collect()
    }

    pub fn spawn(&mut self, id: u64, kind: Kind, pos: Pos) -> Entity {
        patiently(|| self.world.spawn(Spawn::new(id, kind, self.map, pos)))
    }

    /// Connects, and waits for nothing.
    pub fn knock(&self, token: &str) -> Client {
        Client::over(socket(self.address), Some(token)).unwrap()
    }

    /// Logs in as the player with this id, spawned at `pos` if it is not there.
    pub fn join(&mut self, id: u64, pos: Pos) -> Client {
        if self.world.entity(id).is_none() {
            self.spawn(id, Kind::Player, pos);
        }
        entered(self.knock(&token(id)))
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        (self.gateway, self.server) = (None, None);
        self.over.store(true, Relaxed);
        let game = self.game.take().unwrap().join();
        assert!(game.is_ok() || thread::panicking());
    }
}

/// A socket whose reads wait a moment at most.
pub fn socket(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_nodelay(true).unwrap();
    stream.set_read_timeout(Some(Duration::from_millis(5))).unwrap();
    stream
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

/// Calls into the world until its queue has room.
#[track_caller]
pub fn patiently<T>(mut call: impl FnMut() -> nearcast::Result<T>) -> T {
    let mut outcome = Err(Error::Busy);
    eventually(|| {
        outcome = call();
        !matches!(outcome, Err(Error::Busy))
    });
    outcome.unwrap()
}

/// Reads what has come, which must keep the rules. Says whether it stopped at a frame that `wanted`.
#[track_caller]
pub fn read<S: Read + Write>(
    client: &mut Client<S>,
    mut wanted: impl FnMut(&Update, &View) -> bool,
) -> bool {
    while let Some((update, view)) = client.poll().unwrap() {
        assert_eq!(update.violation, None);
        if wanted(update, view) {
            return true;
        }
    }
    false
}

#[track_caller]
pub fn until<S: Read + Write>(
    client: &mut Client<S>,
    mut wanted: impl FnMut(&Update, &View) -> bool,
) {
    eventually(|| read(client, &mut wanted));
}

/// Waits until the view, perhaps as it is, satisfies `wanted`.
#[track_caller]
pub fn until_view<S: Read + Write>(client: &mut Client<S>, wanted: impl Fn(&View) -> bool) {
    eventually(|| wanted(client.view()) || read(client, |_, view| wanted(view)));
}

#[track_caller]
pub fn entered<S: Read + Write>(mut client: Client<S>) -> Client<S> {
    until(&mut client, |update, _| update.enter);
    client
}

/// Takes a step and waits for its echo, which shows that the whole path works. Gives the target.
#[track_caller]
pub fn stroll<S: Read + Write>(client: &mut Client<S>) -> Pos {
    let from = client.view().me().unwrap().pos;
    let to = Pos::new(from.x ^ 1, from.y);
    client.step(Step::new(Mode::Walk, to)).unwrap();
    until_view(client, |view| view.me().unwrap().pos == to);
    to
}

/// Reads to the end, and gives the server's reason.
#[track_caller]
pub fn closed<S: Read + Write>(client: &mut Client<S>) -> Close {
    let mut close = None;
    eventually(|| {
        loop {
            match client.poll() {
                Ok(Some(_)) => {}
                Ok(None) => return false,
                Err(ClientError::Closed(reason)) => return close.replace(reason).is_none(),
                Err(error) => panic!("closed with no reason: {error}"),
            }
        }
    });
    close.unwrap()
}
