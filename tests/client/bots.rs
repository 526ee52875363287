//! The bots against a real server: they pass an honest one, and catch frames that were tampered with.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Output};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use nearcast::__private::bots::{Bots, Counters, Gait, Options, Report};
use nearcast::{Map, MapId, MapOptions, Portal, Rect, Server, Sight, Tile, TokenKey, World};
use serde_json::Value;

use crate::PATIENCE;
use crate::schema::frame::{Frame, size_prefixed_root_as_frame};

const SECRET: &str = "a secret that is only for these tests";
const NO_CHECKSUMS: u32 = 0;
/// Under the walk speed, and all the steps that a bot lets go unanswered fit the server's allowance,
/// so that no stall of the machine can cause a correction.
const GAIT: Gait = Gait { stride: 2, every: 1, euclidean: false };

struct Stage {
    server: Server,
    world: World,
    maps: Vec<Map>,
    first: MapId,
}

impl Stage {
    fn new(maps: Vec<Map>, sight: Sight, checksum_every: u32) -> Stage {
        let world = World::builder().tick(Duration::from_millis(20)).checksum_every(checksum_every);
        let mut world = world.real_time().unwrap();
        let open = |map| world.open_map(map, MapOptions::new().sight(sight).shards(3)).unwrap();
        let first = maps.iter().map(open).collect::<Vec<_>>()[0];
        let server = Server::builder().listen(([127, 0, 0, 1], 0)).guests(first);
        let server = server.logins(TokenKey::new(SECRET).unwrap()).start(&world).unwrap();
        Stage { server, world, maps, first }
    }

    /// Everyone sees everyone.
    fn room(checksum_every: u32) -> Stage {
        Stage::new(vec![Map::new("room", 640, 640).unwrap()], Sight::blocks(), checksum_every)
    }

    fn options(&self, count: usize) -> Options {
        let options = Options::new(self.server.addresses()[0], count);
        Options { maps: self.maps.clone(), gait: GAIT, threads: 2, settle: PATIENCE, ..options }
    }

    fn run(&mut self, options: Options, is_enough: impl Fn(Counters) -> bool) -> Report {
        let (count, began) = (options.count as u64, Instant::now());
        let bots = Bots::start(options).unwrap();
        while bots.counters().connected < count || !is_enough(bots.counters()) {
            assert!(began.elapsed() < PATIENCE, "{:?}", bots.counters());
            self.world.tick().unwrap();
        }
        bots.finish()
    }

    /// Six bots behind a proxy that takes `field` out of frames.
    fn tampered(&self, field: u16, how_often: HowOften) -> Options {
        let address = proxy(self.server.addresses()[0], field, how_often);
        Options { address, settle: Duration::from_millis(500), ..self.options(6) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum HowOften {
    Once,
    Always,
}

/// Makes `appear` or `moves` absent, by clearing its entry in the frame's vtable. False if it was not there.
fn remove_field(frame: &mut [u8], field: u16) -> bool {
    let read = size_prefixed_root_as_frame(frame).unwrap();
    let appears = read.appear().is_some_and(|list| !list.is_empty());
    // A move beside an appear may say nothing new, and then no one could miss it.
    let moves = read.moves().is_some_and(|list| !list.is_empty()) && !appears;
    let is_there = if field == Frame::VT_APPEAR { appears } else { moves };
    let table = read._tab.loc();
    let vtable =
        table as i64 - i64::from(i32::from_le_bytes(*frame[table..].first_chunk().unwrap()));
    if is_there {
        frame[vtable as usize + usize::from(field)..][..2].fill(0);
    }
    is_there
}

fn proxy(server: SocketAddr, field: u16, how_often: HowOften) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let done = Arc::new(AtomicBool::new(false));
    let pass_frames = move |mut from: TcpStream, mut to: TcpStream| -> std::io::Result<()> {
        loop {
            let mut frame = vec![0; 4];
            from.read_exact(&mut frame)?;
            frame.resize(4 + u32::from_le_bytes(frame[..].try_into().unwrap()) as usize, 0);
            from.read_exact(&mut frame[4..])?;
            let mut tampered = frame.clone();
            let is_due = remove_field(&mut tampered, field)
                && (how_often == HowOften::Always || !done.swap(true, SeqCst));
            to.write_all(if is_due { &tampered } else { &frame })?;
        }
    };
    thread::spawn(move || {
        for mut near in listener.incoming().map(Result::unwrap) {
            let mut far = TcpStream::connect(server).unwrap();
            let (from, to) = (far.try_clone().unwrap(), near.try_clone().unwrap());
            let pass_frames = pass_frames.clone();
            thread::spawn(move || pass_frames(from, to));
            thread::spawn(move || {
                let _ = std::io::copy(&mut near, &mut far);
                far.shutdown(Shutdown::Both)
            });
        }
    });
    address
}

#[track_caller]
fn assert_found(report: &Report, words: &str) {
    assert!(report.counters.violations > 0, "{:?}", report.counters);
    assert!(report.problems.iter().any(|problem| problem.contains(words)), "{:?}", report.problems);
}

#[test]
fn an_honest_server_passes_through_walls_doors_portals_seams_and_a_margin() {
    let maps = [("east", "west", 160), ("west", "east", 128)].map(|(name, other, side)| {
        let mut map = Map::with_tiles(name, side, side, (8, 8)).unwrap();
        (2..12).for_each(|y| map.set_blocked(Tile::new(5, y), true).unwrap());
        map.add_portal(Portal::new(Rect::new(96, 0, 8, 64), other, Tile::new(1, 14))).unwrap();
        map
    });
    let mut stage = Stage::new(maps.into(), Sight::new((24, 24), (1, 1)).margin(3), 5);
    // Doors that the bots' copy of the map does not have.
    (0..14).for_each(|x| stage.world.set_tile(stage.first, Tile::new(x, 12), true).unwrap());
    let report =
        stage.run(stage.options(40), |so_far| so_far.map_changes >= 5 && so_far.steps > 4000);
    assert_eq!(report.problems, [""; 0]);
    let Counters { violations, corrections, dropped, checksums, .. } = report.counters;
    assert_eq!((violations, corrections, dropped, report.views.len()), (0, 0, 0, 40));
    assert!(checksums > 0 && report.latency_p99.is_some());
    assert!((1..40 * 39 / 2).contains(&report.sightings), "{} sightings", report.sightings);
}

#[test]
fn a_dropped_appear_is_caught_at_the_strangers_first_move() {
    let mut stage = Stage::room(NO_CHECKSUMS);
    let options = stage.tampered(Frame::VT_APPEAR, HowOften::Once);
    assert_found(&stage.run(options, |so_far| so_far.violations > 0), "unknown_handle");
}

#[test]
fn a_dropped_appear_of_one_who_never_moves_is_caught_by_the_final_check() {
    let mut stage = Stage::room(NO_CHECKSUMS);
    let options = stage.tampered(Frame::VT_APPEAR, HowOften::Always);
    let options = Options { gait: Gait { stride: 0, ..GAIT }, ..options };
    let report = stage.run(options, |_| true);
    assert_found(&report, "does not hold");
    assert_eq!((report.counters.violations, report.sightings), (6 * 5, 0));
}

#[test]
fn lost_moves_are_caught_by_the_final_check() {
    let mut stage = Stage::room(NO_CHECKSUMS);
    let options = stage.tampered(Frame::VT_MOVES, HowOften::Always);
    assert_found(&stage.run(options, |so_far| so_far.steps > 60), "never answered");
}

#[test]
fn one_lost_move_is_caught_by_the_checksum_and_healed() {
    let mut stage = Stage::room(1);
    let options = Options { settle: PATIENCE, ..stage.tampered(Frame::VT_MOVES, HowOften::Once) };
    let report = stage.run(options, |so_far| so_far.violations > 0);
    assert_found(&report, "checksum");
    assert_eq!(report.sightings, 6 * 5);
}

fn command(address: SocketAddr, arguments: &[&str]) -> (Output, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nearcast"));
    command.args(["bots", "--json", "--seconds", "0.5", "--count", "3", "--connect"]);
    let output = command.arg(address.to_string()).args(arguments).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, stderr)
}

#[test]
fn the_command_reports_in_json_and_exits_1_on_a_violation() {
    let stage =
        Stage::new(vec![Map::demo(), Map::demo_cave()], Sight::new((4096, 4096), (2, 2)), 20);
    let honest = stage.server.addresses()[0];
    let lying = proxy(honest, Frame::VT_APPEAR, HowOften::Once);
    for (address, status) in [(honest, 0), (lying, 1)] {
        let (output, stderr) = command(address, &[]);
        assert_eq!(output.status.code(), Some(status), "{stderr}");
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((&result["connected"], &result["dropped"]), (&3.into(), &0.into()));
        assert_eq!(result["violations"] != 0, status == 1);
        for key in ["frames", "moves_seen", "latency_p50_ms", "latency_p99_ms"] {
            assert!(result[key].as_f64().unwrap() > 0.0, "{key}");
        }
    }
}

#[test]
fn the_command_exits_2_when_it_can_check_nothing() {
    let stage = Stage::room(NO_CHECKSUMS);
    let (address, folder) = (stage.server.addresses()[0], tempfile::tempdir().unwrap());
    let (forged, short) = (folder.path().join("forged"), folder.path().join("short"));
    std::fs::write(&forged, "a\nb\nc\n").unwrap();
    std::fs::write(&short, "\u{feff}\r\na\r\n\r\nb\r\n").unwrap();
    let cases: [(&[&str], &str); 4] = [
        (&[], "give its file with --map"),
        (&["--map", "missing.map"], "missing.map"),
        (&["--tokens", forged.to_str().unwrap()], "closed the connection (login)"),
        (&["--tokens", short.to_str().unwrap()], "has 2 tokens for 3 bots"),
    ];
    for (arguments, words) in cases {
        let (output, stderr) = command(address, arguments);
        assert_eq!(output.status.code(), Some(2), "{stderr}");
        assert!(stderr.contains(words), "{stderr}");
    }
}
