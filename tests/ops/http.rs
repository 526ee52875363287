//! A plain HTTP client, and a world with an admin listener to point it at.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use nearcast::{Admin, Entity, Kind, Map, MapId, MapOptions, Pos, Spawn, World};
use serde_json::Value;

pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("{}", self.text()))
    }
}

pub fn send(address: SocketAddr, request: &str) -> Answer {
    let (mut stream, mut bytes) = (TcpStream::connect(address).unwrap(), Vec::new());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_end(&mut bytes).unwrap();
    let body = bytes.split_off(bytes.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
    let head = String::from_utf8(bytes).unwrap();
    Answer { status: head[9..12].parse().unwrap(), head, body }
}

pub fn get_as(address: SocketAddr, host: &str, path: &str) -> Answer {
    send(address, &format!("GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"))
}

pub fn get(address: SocketAddr, path: &str) -> Answer {
    get_as(address, &address.to_string(), path)
}

/// Asks until the answer is right, and fails with the last one.
#[track_caller]
pub fn get_until(address: SocketAddr, path: &str, is_right: impl Fn(&Answer) -> bool) -> Answer {
    let began = Instant::now();
    loop {
        let answer = get(address, path);
        if is_right(&answer) {
            return answer;
        }
        assert!(began.elapsed() < PATIENCE, "{path}: {}", String::from_utf8_lossy(&answer.body));
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub struct Watched {
    pub world: World,
    pub map: MapId,
    pub admin: Admin,
    pub address: SocketAddr,
}

impl Watched {
    pub fn new(map: &Map, options: MapOptions) -> Watched {
        let mut world =
            World::builder().shards(2).tick(Duration::from_millis(20)).real_time().unwrap();
        let map = world.open_map(map, options).unwrap();
        let admin = Admin::builder(([127, 0, 0, 1], 0)).allow_host("Game-1.internal");
        let admin = admin.stall_after(Duration::from_millis(300)).start(&world).unwrap();
        Watched { world, map, address: admin.address(), admin }
    }

    pub fn plain() -> Watched {
        Watched::new(&Map::new("plain", 8192, 8192).unwrap(), MapOptions::new())
    }

    pub fn spawn(&mut self, id: u64, kind: Kind, x: i32, y: i32) -> Entity {
        self.world.spawn(Spawn::new(id, kind, self.map, Pos::new(x, y))).unwrap()
    }
}
