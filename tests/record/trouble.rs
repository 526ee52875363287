//! Disks that are full or hang, shards that stall, and servers that are killed.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nearcast::client::Client;
use nearcast::{Behaviour, Kind, Map, MapOptions, Mind, Pos, Recording, Spawn, World};

use crate::{Tape, replay};

fn wait_until(mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(60), "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}

struct Serve(Child);

impl Serve {
    /// A server that records to `file`, and its address.
    fn start(file: &Path) -> (Serve, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nearcast"));
        command.args(["serve", "--listen", "127.0.0.1:0", "--record"]).arg(file);
        let mut serve =
            Serve(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(serve.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        (serve, line.trim().strip_prefix("listening on ").unwrap().into())
    }
}

impl Drop for Serve {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

#[test]
fn a_killed_servers_recording_replays_and_outlives_the_restart() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("night.jsonl");
    let (serve, address) = Serve::start(&file);
    let client = Client::connect(address, None).unwrap();
    let enter = format!(r#""to":{},"enter""#, client.view().me().unwrap().id);
    let has_enter =
        |file| replay(std::fs::read(file).unwrap(), 1).is_ok_and(|it| it.contains(&enter));
    wait_until(|| has_enter(&file));
    drop(serve);

    let _again = Serve::start(&file);
    assert!(has_enter(&folder.path().join("night.jsonl.1")));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_stops_the_recording_and_not_the_server() {
    let (mut serve, address) = Serve::start(Path::new("/dev/full"));
    let mut log = BufReader::new(serve.0.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    let error = log.find(|line| line.contains("the recording has stopped")).unwrap();
    assert!(error.contains("No space left"), "{error}");
    assert!(Client::connect(address, None).unwrap().view().is_exact());
}

#[test]
fn a_writer_that_hangs_stops_the_recording_and_not_the_world() {
    let (mut world, tape) = (World::builder().stepped().unwrap(), Tape::default());
    let hang = tape.0.lock();
    let recording = Recording::start(&world, tape.clone()).unwrap();
    let map = world.open_map(&Map::demo(), MapOptions::new()).unwrap();
    let player = world.spawn(Spawn::new(1, Kind::Player, map, Pos::new(8, 8))).unwrap();
    while recording.error().is_none() {
        assert!(world.now() < 100, "the backlog has no limit");
        (0..1000).for_each(|_| world.set_state(player, &[0; 4096]).unwrap());
        world.tick().unwrap();
    }
    assert!(recording.finish().unwrap_err().to_string().contains("keep up"));
    world.place(player, Pos::new(9, 9)).unwrap();
    world.tick().unwrap();
    assert_eq!(world.frames().count(), 1);
    drop(hang);
}

/// Holds its shard up while the test holds the tape's lock.
struct Staller(Tape, std::sync::mpsc::Sender<()>);

impl Behaviour for Staller {
    fn think(&mut self, _: &mut Mind<'_>) {
        let _ = self.1.send(());
        drop(self.0.0.lock());
    }
}

#[test]
fn a_stalled_shard_is_marked_late_and_holds_no_tick_back() {
    let mut world = World::builder().shards(2).tick(Duration::from_millis(10)).real_time().unwrap();
    let (tape, gate, (stalls, stalled)) =
        (Tape::default(), Tape::default(), std::sync::mpsc::channel());
    let _recording = Recording::start(&world, tape.clone()).unwrap();
    let map = world.open_map(&Map::new("tall", 512, 8192).unwrap(), MapOptions::new()).unwrap();
    let spawn = |id, kind, y| Spawn::new(id, kind, map, Pos::new(8, y));
    let closed = gate.0.lock();
    world.spawn(spawn(1, Kind::Player, 8)).unwrap();
    world.spawn(spawn(2, Kind::Monster, 8).behaviour(Staller(gate.clone(), stalls))).unwrap();
    stalled.recv().unwrap();
    world.spawn(spawn(3, Kind::Player, 8000)).unwrap();
    wait_until(|| replay(tape.text(), 1).unwrap().contains(r#""to":3,"enter""#));
    let output = replay(tape.text(), 1).unwrap();
    let next_line = output.lines().skip_while(|line| !line.contains(r#""to":3"#)).nth(1);
    assert!(next_line.unwrap().contains(r#""late""#), "{output}");
    drop(closed);
}
