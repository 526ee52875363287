//! `nearcast serve --data` as a child process, and `nearcast save info`.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::peer::{Peer, socket};
use crate::schema::backend::*;
use crate::{PATIENCE, SECRET};

pub fn nearcast() -> Command {
    Command::new(env!("CARGO_BIN_EXE_nearcast"))
}

/// With a tick of 10 ms, and no saves but those that are asked for.
pub fn serve(place: impl AsRef<OsStr>) -> Command {
    let mut command = nearcast();
    command.args(["serve", "--listen", "127.0.0.1:0", "--admin", "0", "--backend", "0"]);
    command.env("NEARCAST_WORLD_TICK", "10ms").env("NEARCAST_WORLD_SAVE_EVERY", "off");
    command.env("NEARCAST_BACKEND_SECRET", SECRET).env("NEARCAST_LOG", "info");
    command.arg("--data").arg(place);
    command
}

pub fn save_info(place: impl AsRef<OsStr>) -> Command {
    let mut command = nearcast();
    command.args(["save", "info", "--json"]).arg(place);
    command
}

#[track_caller]
pub fn json(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// What a command said, which must have ended with status 2.
#[track_caller]
pub fn refusal(command: &mut Command) -> String {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A server that does start says so, and would never end.
    if let Some(line) = BufReader::new(child.stdout.take().unwrap()).lines().next() {
        let _ = (child.kill(), child.wait());
        panic!("it said {line:?}");
    }
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// Oldest first.
pub fn saves_in(folder: &Path) -> Vec<PathBuf> {
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut saves: Vec<_> = files.filter(|it| it.extension() == Some("save".as_ref())).collect();
    saves.sort();
    saves
}

#[track_caller]
pub fn wait_for(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never came about");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Dropping it is `kill -9`.
pub struct Served {
    pub child: Child,
    pub clients: SocketAddr,
    pub admin: SocketAddr,
    pub backend: SocketAddr,
    log: Option<JoinHandle<String>>,
}

impl Served {
    #[track_caller]
    pub fn start(command: &mut Command) -> Served {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stderr = child.stderr.take().unwrap();
        let log = std::thread::spawn(|| std::io::read_to_string(stderr).unwrap());
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().take(3);
        let address =
            |line: String| line.trim_end_matches('/').rsplit([' ', '/']).next()?.parse().ok();
        match lines.filter_map(|line| address(line.ok()?)).collect::<Vec<_>>()[..] {
            [clients, admin, backend] => Served { child, clients, admin, backend, log: Some(log) },
            _ => {
                let _ = (child.kill(), child.wait());
                panic!("it did not start: {}", log.join().unwrap())
            }
        }
    }

    pub fn link(&self) -> (Peer, Welcome<'static>) {
        let mut game = Peer::over(socket(self.backend));
        let welcome = game.greet(true);
        (game, welcome)
    }

    pub fn send_sigterm(&self) {
        let kill = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn stop(self) -> (Option<i32>, String) {
        self.send_sigterm();
        self.end()
    }

    /// Waits for it to end, and gives its status and its log.
    pub fn end(mut self) -> (Option<i32>, String) {
        wait_for(|| self.child.try_wait().unwrap().is_some());
        (self.child.wait().unwrap().code(), self.log.take().unwrap().join().unwrap())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// Asks for a save with these bytes, and waits for what becomes of it.
#[track_caller]
pub fn save(game: &mut Peer, bytes: &str) -> Result<Saved<'static>, &'static str> {
    let (id, began) = (put!(game, 0, Save(SaveArgs { bytes: game.bytes(bytes) })), Instant::now());
    game.flush(false);
    loop {
        let report = game.read();
        assert!(began.elapsed() < PATIENCE && report.close().is_none(), "{report:?}");
        if let Some(saved) = report.saved().filter(|it| it.request() >= id) {
            return Ok(saved);
        } else if let Some(failed) = report.save_failed().filter(|it| it.request() >= id) {
            return Err(failed.text().unwrap());
        }
    }
}

/// The game's own bytes in the save that was restored.
#[track_caller]
pub fn restored_text(welcome: Welcome<'static>) -> &'static str {
    str::from_utf8(welcome.restored().unwrap().bytes().unwrap().bytes()).unwrap()
}
