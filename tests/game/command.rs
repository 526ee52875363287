//! `nearcast serve --backend`.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use crate::SECRET;
use crate::peer::Peer;
use crate::schema::backend::*;

fn nearcast(command: &str) -> Command {
    let mut nearcast = Command::new(env!("CARGO_BIN_EXE_nearcast"));
    nearcast.args([command, "--listen", "127.0.0.1:0"]).env_remove("NEARCAST_BACKEND_SECRET");
    nearcast
}

/// Dropping it kills it.
pub struct Served {
    child: Child,
    pub clients: SocketAddr,
    pub backend: SocketAddr,
}

impl Served {
    /// With logins and a backend link, and a tick of 10 ms.
    pub fn start() -> Served {
        Served::with(&[])
    }

    pub fn with(flags: &[&str]) -> Served {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("\u{feff}{SECRET}\r\n")).unwrap();
        let mut serve = nearcast("serve");
        serve.args(flags).args([
            "--set",
            "world.tick=10ms",
            "--backend",
            "0",
            "--backend-secret-file",
        ]);
        serve.arg(file.path()).env("NEARCAST_LOGIN_SECRET", SECRET).env("NEARCAST_LOG", "off");
        let mut child = serve.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let [clients, backend] = ["listening on ", "backend on "].map(|start| {
            lines.next().unwrap().unwrap().strip_prefix(start).unwrap().parse().unwrap()
        });
        Served { child, clients, backend }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn a_game_can_open_instances_of_the_maps_that_serve_has() {
    let served = Served::start();
    assert!(served.backend.ip().is_loopback());
    let mut game = Peer::link(served.backend);
    put!(game, "cave-2", OpenMap(OpenMapArgs { source: game.text("cave"), populate: true }));
    game.settle();
    let monsters = game.list(0);
    assert!(!monsters.is_empty() && monsters.iter().all(|it| it.map() == Some("cave-2")));
}

#[test]
fn a_backend_listener_and_its_secret_need_each_other() {
    let cases = [
        (["--backend", "0"], "give --backend-secret-file or set NEARCAST_BACKEND_SECRET"),
        (["--backend-secret-file", "secret"], "there is no backend listener"),
    ];
    for (flags, cause) in cases {
        let output = nearcast("check").args(flags).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}
