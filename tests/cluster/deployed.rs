//! A cluster as it is deployed: on S3, with TLS and WebSocket, reloaded and recorded.

use std::fs;
use std::io::{self, Cursor, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;

use nearcast::{Kind, Tile, TileClass};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::game::Player;
use crate::peer::{Peer, socket};
use crate::rig::{HOSTS, NEARCAST, Rig, map_file, until};
use crate::schema::backend::*;
use crate::screen::Screen;
use crate::seaweed::Seaweed;

pub fn maps_move_and_fail_over_through_a_bucket() {
    let s3 = Seaweed::start();
    let mut rig = Rig::bare();
    rig.s3 = Some(s3);
    let mut rig = rig.filled();
    let mut game = rig.game();
    game.make(1, "m1", Kind::Player);
    game.make(2, "m0", Kind::Npc);
    let player = Player::join(rig.gateways[1].clients, 1);
    assert!(game.save());
    game.teleport(1, "m0");
    player.plays_on("m0");
    rig.hosts.remove("a");
    until("m0 has a new host", || rig.host_of("m0").filter(|it| it != "a"));
    player.plays_on("m0");
    game.finds(&[(1, "m0"), (2, "m0")]);
}

type Secure = StreamOwned<ClientConnection, TcpStream>;

/// A WebSocket as a byte stream.
struct Messages(WebSocket<Secure>, Cursor<Vec<u8>>);

fn as_io(error: tungstenite::Error) -> io::Error {
    if let tungstenite::Error::Io(error) = error { error } else { io::Error::other(error) }
}

impl Read for Messages {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.1.position() == self.1.get_ref().len() as u64 {
            if let Message::Binary(bytes) = self.0.read().map_err(as_io)? {
                self.1 = Cursor::new(bytes.into());
            }
        }
        self.1.read(buffer)
    }
}

impl Write for Messages {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(Message::binary(bytes.to_vec())).map(|()| bytes.len()).map_err(as_io)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().map_err(as_io)
    }
}

/// With a wall on this tile.
fn walled_map(name: &str, wall: Tile) -> Value {
    let mut map = map_file(name);
    let data = Vec::from_iter((0..64 * 64).map(|at| u8::from(at == wall.y * 64 + wall.x)));
    let walls = json!({ "type": "tilelayer", "name": "collision", "width": 64, "height": 64, "data": data });
    map["layers"].as_array_mut().unwrap().push(walls);
    map
}

pub fn hosts_with_tls_reload_and_record() {
    let mut rig = Rig::bare();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let [cert, key, record] =
        ["cert", "key", "HOST.jsonl"].map(|it| rig.path(it).display().to_string());
    fs::write(&cert, identity.cert.pem()).unwrap();
    fs::write(&key, identity.signing_key.serialize_pem()).unwrap();
    let tls = [format!("--tls-cert={cert}"), format!("--tls-key={key}")];
    rig.host_flags = [&tls[..], &[format!("--record={record}")]].concat();
    rig.gateway_flags = [&tls[..], &[format!("--server-ca={cert}")]].concat();
    let mut roots = RootCertStore::empty();
    roots.add(identity.cert.der().clone()).unwrap();
    #[allow(deprecated)]
    let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let config = Arc::new(config);
    let secure = move |socket: TcpStream| {
        let name = socket.peer_addr().unwrap().ip().into();
        Secure::new(ClientConnection::new(Arc::clone(&config), name).unwrap(), socket)
    };

    // The hosts join while the gateways and the game look on, and that is no cause for a warning.
    (0..2).for_each(|_| rig.start_gateway());
    rig.start_host("a");
    let mut game = Peer::over(secure(socket(rig.gateways[0].backend)));
    game.greet(true);
    HOSTS[1..].iter().for_each(|name| rig.start_host(name));
    rig.spread();
    game.make(1, "m0", Kind::Player);
    game.make(2, "m0", Kind::Npc);
    put!(game, 2, Attach(AttachArgs { carrier: 1, dx: 5 }));
    game.settle();
    let screen = Screen::over([0, 1].map(|it| rig.gateways[it].websocket), 1, move |socket| {
        Messages(
            tungstenite::client("wss://127.0.0.1/", secure(socket)).unwrap().0,
            Cursor::default(),
        )
    });
    screen.plays_on("m0");
    screen.enters("m1", || game.teleport(1, "m1"));
    for name in HOSTS.iter().chain(&["gateways"]) {
        let log = rig.log(name);
        let mut warnings = log.lines().filter(|it| it.contains("WARN"));
        assert_eq!(warnings.find(|it| !it.contains("walls") && !it.contains("descriptor")), None);
    }

    let wall = Tile::new(30, 50);
    fs::write(rig.path("maps/m1.tmj"), walled_map("m1", wall).to_string()).unwrap();
    fs::write(rig.path("maps/new.tmj"), map_file("new").to_string()).unwrap();
    rig.hosts
        .values()
        .chain(rig.gateways.iter().map(|it| &it.process))
        .for_each(|it| it.signal("HUP"));
    until("all have reloaded", || {
        HOSTS.iter().all(|name| rig.log(name).contains("reloaded the settings")).then_some(())
    });
    let sees_the_wall = || {
        screen.until("it has the new wall", |it| {
            it.player.view().class_at(wall) == Some(TileClass::Wall)
        });
    };
    sees_the_wall();
    screen.enters("m1", || drop(rig.operate(&["move", "m1", "c"])));
    sees_the_wall();
    screen.enters("m1", || drop(rig.operate(&["move", "m1", "b"])));
    until("the new map runs", || rig.host_of("new"));
    rig.operate(&["move", "new", "a"]);
    screen.enters("new", || game.teleport(1, "new"));
    assert_eq!(screen.connections(), 1);

    // Each host's recording has the player's stays there, with its rider.
    let last_tick = game.tick;
    game.until(|game| game.tick > last_tick + 10);
    rig.hosts.values().for_each(|host| host.signal("TERM"));
    rig.hosts.values_mut().for_each(|host| assert!(host.0.wait().unwrap().success()));
    for (host, stays) in [("a", &["m0", "new"][..]), ("b", &["m1"]), ("c", &["m1"])] {
        let mut replay = Command::new(NEARCAST);
        let replay = replay.arg("replay").arg(rig.path(&format!("{host}.jsonl"))).output().unwrap();
        assert!(replay.status.success(), "{replay:?}");
        let lines = str::from_utf8(&replay.stdout).unwrap().lines();
        let lines = Vec::from_iter(lines.map(|it| serde_json::from_str::<Value>(it).unwrap()));
        assert_eq!(lines.iter().find(|it| !it["error"].is_null()), None);
        for map in stays {
            let is_it = |it: &Value| it["enter"]["map"] == *map && it["appear"][0]["id"] == 2;
            assert!(lines.iter().any(is_it), "{host} has no stay on {map}: {lines:?}");
        }
    }
}
