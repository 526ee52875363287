//! Metrics, health and what the live map reads.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use base64::Engine;
use nearcast::client::Client;
use nearcast::{Behaviour, Kind, Map, MapOptions, Mind, Mode, Pos, Server, Spawn, Step, Tile};

use crate::http::*;

/// The sum of a metric's samples whose line has `part` in it.
fn total(answer: &Answer, name: &str, part: &str) -> f64 {
    let is_sample =
        |line: &&str| line.split(['{', ' ']).next() == Some(&format!("nearcast_{name}"));
    let lines = answer.text().lines().filter(is_sample).filter(|line| line.contains(part));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

#[test]
fn metrics_count_what_happened_and_the_manual_lists_each() {
    let mut it = Watched::plain();
    let server =
        Server::builder().listen(([127, 0, 0, 1], 0)).guests(it.map).start(&it.world).unwrap();
    it.admin.watch(&server);
    let player = it.spawn(1, Kind::Player, 100, 100);
    it.world.step(player, Step::new(Mode::Walk, Pos::new(4000, 100))).unwrap();
    it.world.teleport(player, Pos::new(100, 8000)).unwrap();
    let _stays = Client::connect(server.addresses()[0], None).unwrap();
    drop(Client::connect(server.addresses()[0], None).unwrap());

    let metrics = get_until(it.address, "/metrics", |answer| {
        let exact = [
            ("players", "map=\"plain\"", 2.0),
            ("corrections_total", "too_far", 1.0),
            ("corrections_total", "", 1.0),
            ("connections", "", 1.0),
            ("accepted_connections_total", "", 2.0),
            ("disconnects_total", "lost", 1.0),
        ];
        let risen = ["migrations_total", "busy_seconds_total", "sent_bytes_total", "ticks_total"];
        exact.iter().all(|(name, part, value)| total(answer, name, part) == *value)
            && risen.iter().all(|name| total(answer, name, "") > 0.0)
    });
    for declared in metrics.text().lines().filter_map(|line| line.strip_prefix("# TYPE nearcast_"))
    {
        let name = format!("`{}`", declared.split(' ').next().unwrap());
        assert!(include_str!("../../docs/operations.md").contains(&name), "{name}");
    }
}

#[test]
fn a_maps_name_stays_inside_its_label_and_its_part_of_a_path() {
    let it = Watched::new(&Map::new("a\"} 1\nb\\/é?", 640, 640).unwrap(), MapOptions::new());
    let line = r#"nearcast_entities{map="a\"} 1\nb\\/é?",shard="0"} 0"#;
    assert!(get(it.address, "/metrics").text().lines().any(|it| it == line));
    let map = get(it.address, "/api/maps/a%22%7D%201%0Ab%5C%2F%C3%A9%3F").json();
    assert_eq!(map["size"][0], 640);
}

/// Holds its shard until the sender is dropped, or panics when it sends.
struct Stall(Receiver<()>);

impl Behaviour for Stall {
    fn think(&mut self, _: &mut Mind<'_>) {
        assert!(self.0.recv().is_err(), "a bug in the game");
    }
}

#[test]
fn health_fails_while_a_shard_is_stalled_and_for_good_after_a_panic() {
    let mut it = Watched::plain();
    it.spawn(1, Kind::Player, 100, 8000);
    let mut stall = |id| {
        let (sender, receiver) = channel();
        let monster = Spawn::new(id, Kind::Monster, it.map, Pos::new(120, 8000));
        it.world.spawn(monster.behaviour(Stall(receiver))).unwrap();
        sender
    };
    let says = |status, text: &str| {
        get_until(it.address, "/healthz", |it| it.status == status && it.text().contains(text));
    };
    says(200, "ok");
    let stalled = stall(2);
    says(503, "shard 1 of map \"plain\"");
    assert!(total(&get(it.address, "/metrics"), "ticks_behind", "shard=\"1\"") > 0.0);
    drop(stalled);
    says(200, "ok");
    stall(3).send(()).unwrap();
    says(503, "a bug in the game");
}

#[test]
fn only_addresses_localhost_and_listed_names_are_answered() {
    let it = Watched::plain();
    for host in ["127.0.0.1", "[::1]:80", "[::1]", "LOCALHOST:7480", "game-1.internal.:80"] {
        assert_eq!(get_as(it.address, host, "/api/maps").status, 200, "{host}");
    }
    for host in ["rebound.example", "localhost.rebound.example:80", "127.0.0.1.example", ""] {
        for path in ["/", "/metrics", "/api/maps", "/api/play"] {
            assert_eq!(get_as(it.address, host, path).status, 403, "{host}{path}");
        }
        assert_eq!(get_as(it.address, host, "/healthz").text(), "ok\n");
    }
    let page = get(it.address, "/");
    assert!(page.head.contains("default-src 'none'") && page.head.contains("script-src 'sha256-"));
}

#[test]
fn bad_requests_are_refused_with_their_cause() {
    let it = Watched::plain();
    let long = format!("GET /{} HTTP/1.1\r\n\r\n", "a".repeat(100_000));
    for (request, status) in
        [("\0\x01\r\n\r\n", 400), ("POST / HTTP/1.1\r\n\r\n", 405), (&long, 431)]
    {
        assert_eq!(send(it.address, request).status, status);
    }
    for (path, status, cause) in [
        ("/api/maps/nowhere", 404, "nowhere"),
        ("/api/maps/%ff%", 404, "no map"),
        ("/api/maps/plain/entities?left=1e9", 400, "1e9"),
        ("/api/maps/plain/handles/7", 404, "left the map"),
        ("/api/entities/-1", 400, "-1"),
        ("/api/entities/77/sees/78", 404, "78"),
        ("/../Cargo.toml", 404, "no such page"),
    ] {
        let answer = get(it.address, path);
        assert!(
            answer.status == status && answer.text().contains(cause),
            "{path}: {}",
            answer.text()
        );
    }
    for odd in ["entities?left=2147483647&right=-2147483648&top=-5&bottom=-9", "terrain?most=0"] {
        assert_eq!(get(it.address, &format!("/api/maps/plain/{odd}")).status, 200);
    }
}

#[test]
fn idle_connections_keep_no_one_out_and_one_connection_takes_many_requests() {
    let it = Watched::plain();
    let mut idle: Vec<_> = (0..100).map(|_| TcpStream::connect(it.address).unwrap()).collect();
    let twice = "HEAD /healthz HTTP/1.1\r\n\r\nGET /api/maps HTTP/1.0\r\nHost: localhost\r\n\r\n";
    let answer = send(it.address, twice);
    assert!(answer.text().starts_with("HTTP/1.0 200") && answer.text().contains("plain"));
    idle[0].set_read_timeout(Some(PATIENCE / 6)).unwrap();
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0, "the oldest made room");

    idle[99].write_all(b"GET /he").unwrap();
    drop(it.admin);
    assert!(!matches!(idle[99].read(&mut [0]), Ok(1)), "dropping it ends the rest");
}

#[test]
fn a_head_has_its_limits_and_a_body_is_never_taken_for_a_request() {
    let it = Watched::plain();
    let status = |headers: String| {
        send(it.address, &format!("GET /healthz HTTP/1.0\r\n{headers}\r\n")).status
    };
    let cookie = |bytes| format!("Cookie: {}\r\n", "a".repeat(bytes));
    assert_eq!([status(cookie(32_000)), status(cookie(33_000))], [200, 431]);
    assert_eq!([100, 101].map(|count| status("A: b\r\n".repeat(count))), [200, 431]);

    let inner = "GET /healthz HTTP/1.1\r\n\r\n";
    let outer = format!("GET /healthz HTTP/1.1\r\nContent-Length: {}\r\n\r\n{inner}", inner.len());
    assert_eq!(send(it.address, &outer).text(), "ok\n");
    let head = send(it.address, "HEAD /healthz HTTP/1.0\r\n\r\n");
    assert!(head.head.contains("Content-Length: 3\r\n") && head.body.is_empty());

    let mut half_closed = TcpStream::connect(it.address).unwrap();
    half_closed.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    half_closed.shutdown(Shutdown::Write).unwrap();
    assert!(std::io::read_to_string(half_closed).unwrap().contains("nearcast_ticks_total"));
}

#[test]
fn it_starts_and_stops_inside_a_callers_own_runtime() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let it = Watched::plain();
        assert_eq!(get(it.address, "/metrics").status, 200);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn it_accepts_again_after_the_descriptors_were_used_up() {
    use crate::process::{NEARCAST, Process};
    let serve = ["serve", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"];
    let mut server = Process::start(std::process::Command::new(NEARCAST).args(serve));
    let address = server.live_map();
    let before = server.limit_descriptors(0);
    let mut check = TcpStream::connect(address).unwrap();
    check.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    check.set_read_timeout(Some(PATIENCE / 200)).unwrap();
    assert!(check.read(&mut [0]).is_err(), "the descriptors were not used up");
    server.limit_descriptors(before);
    check.set_read_timeout(Some(PATIENCE)).unwrap();
    assert!(std::io::read_to_string(check).unwrap().contains("Content-Length"));
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes[4 * index..][..4].try_into().unwrap())
}

#[test]
fn the_feed_lists_up_to_20_000_entities_and_counts_more_by_cell() {
    let map = Map::new("wide", 1 << 20, 1 << 20).unwrap();
    let mut it = Watched::new(&map, MapOptions::new().queue(1 << 15));
    for id in 0..20_000 {
        it.spawn(id, Kind::Item, id as i32 % 200 * 20, id as i32 / 200 * 20);
    }
    let path = "/api/maps/wide/entities";
    let dots = get_until(it.address, path, |feed| word(&feed.body, 1) == 20_000).body;
    assert_eq!((word(&dots, 4), dots.len()), (0, 28 + 9 * 20_000));

    it.spawn(u64::MAX, Kind::Monster, (1 << 20) - 1, 1_000_000);
    let density = get_until(it.address, path, |feed| word(&feed.body, 1) == 20_001).body;
    let counts: Vec<_> =
        density[28..].chunks(2).map(|it| u16::from_le_bytes([it[0], it[1]])).collect();
    let (cell, columns) = (word(&density, 4), word(&density, 5));
    assert_eq!(counts.len() as u32, columns * word(&density, 6));
    assert_eq!((counts[0], counts[((1_000_000 / cell + 1) * columns - 1) as usize]), (20_000, 1));

    let corner = get(it.address, &format!("{path}?left=5000")).body;
    let place = (1_000_000_u64 << 20 | ((1 << 20) - 1)).to_le_bytes();
    assert_eq!((corner[28] >> 4, &corner[32..]), (Kind::Monster as u8, &place[..5]));
    let id = get(it.address, &format!("/api/maps/wide/handles/{}", word(&corner, 7) >> 8)).json();
    assert_eq!(id["id"], u64::MAX.to_string());
}

#[test]
fn the_terrain_has_each_wall_and_follows_doors() {
    let map = Map::demo();
    let mut it = Watched::new(&map, MapOptions::new());
    let (door, before) = (Tile::new(50, 50), get(it.address, "/api/maps/meadow").json());
    it.world.set_tile(it.map, door, true).unwrap();
    get_until(it.address, "/api/maps/meadow", |now| {
        now.json()["terrainRevision"] != before["terrainRevision"]
    });
    let terrain = get(it.address, "/api/maps/meadow/terrain").json();
    let walls =
        base64::prelude::BASE64_STANDARD.decode(terrain["walls"].as_str().unwrap()).unwrap();
    assert_eq!(8 * walls.len(), 160 * 120);
    for index in 0..160 * 120 {
        let tile = Tile::new(index as i32 % 160, index as i32 / 160);
        assert_eq!(walls[index / 8] >> (index % 8) & 1 == 1, map.is_blocked(tile) || tile == door);
    }
}
